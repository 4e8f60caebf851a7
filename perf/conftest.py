"""The fixtures of every benchmark: a library, a handle and `race`."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator
from typing import Any

import pytest
import torch  # Before zdnn, so that both use one OpenMP runtime and one team of threads.

import zdnn
from conformance.harness import Session
from conformance.harness.memory import HostMemory

from .race import Race


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--seconds", type=float, default=0.6, help="time to spend on each race")


@pytest.fixture(scope="session")
def cudnn() -> zdnn.Library:
    return zdnn.Library()


@pytest.fixture
def handle(cudnn: zdnn.Library) -> Iterator[Any]:
    yield cudnn.create()


@pytest.fixture
def session(cudnn: zdnn.Library) -> Iterator[Session]:
    opened = Session(cudnn, HostMemory(), "benchmark")
    yield opened
    opened.close()


@pytest.fixture
def race(benchmark: Any, request: pytest.FixtureRequest) -> Race:
    torch.manual_seed(0)
    clock = pkgutil.resolve_name(str(request.config.getoption("benchmark_timer")))
    return Race(benchmark, request.config.getoption("--seconds"), clock)
