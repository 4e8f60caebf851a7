import pytest

from conformance.harness import Session
from conformance.harness.memory import HostMemory
from zdnn import Library


@pytest.fixture(scope="session")
def library(pytestconfig):
    """zdnn's own, or with the conformance suite's --library a sanitizer's build of it."""
    return Library(pytestconfig.getoption("library", None))


@pytest.fixture
def cudnn(library, request):
    session = Session(library, HostMemory(), request.node.name)
    yield session
    session.run(lambda: None)  # Inspects the guard bands.
    session.close()


def pytest_configure(config):
    """Helpers come from the conformance suite's test files, whose marks only its own conftest declares."""
    for mark in ("zdnn_only", "unrecorded", "memory"):
        config.addinivalue_line("markers", mark)
