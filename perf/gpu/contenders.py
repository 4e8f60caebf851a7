"""Starts a worker for each contender, and sends it requests: one line of JSON each way."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

PEERS = ("cudnn", "off")
ZDNN_SETTINGS = {
    "zdnn": {"ZDNN_CUDA_PROFILE": "nvidia"},
    "zdnn-zluda": {"ZDNN_CUDA_PROFILE": "zluda"},
    "zdnn-no-cublas": {"ZDNN_CUDA_PROFILE": "nvidia", "ZDNN_CUBLAS": "off"},
}
CONTENDERS = (*PEERS, *ZDNN_SETTINGS)
DEFAULT_CONTENDERS = (*PEERS, "zdnn", "zdnn-zluda")


@dataclass
class Contender:
    name: str
    process: subprocess.Popen[bytes]

    @property
    def is_zdnn(self) -> bool:
        return self.name in ZDNN_SETTINGS


def ask_all(contenders: Sequence[Contender], request: str, **arguments: Any) -> list[dict[str, Any]]:
    """Their replies to a request that they serve side by side. One that failed has the key "failure"."""
    line = json.dumps({"request": request, "arguments": arguments}).encode() + b"\n"
    for contender in contenders:
        assert contender.process.stdin
        with suppress(BrokenPipeError):  # The missing reply reports it.
            os.write(contender.process.stdin.fileno(), line)
    replies = []
    for contender in contenders:
        assert contender.process.stdout
        reply = contender.process.stdout.readline()
        replies.append(json.loads(reply) if reply else {"failure": "the worker has exited"})
    return replies


def installed_beside(library: Path, folder: Path) -> Path:
    """Lays the package and a prebuilt library out in `folder`, as a wheel does."""
    shutil.copytree(ROOT / "zdnn", folder / "zdnn", ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "zdnn" / "lib").symlink_to(library.resolve(strict=True))
    return folder


@contextmanager
def started(
    names: Sequence[str], library: Path | None, case_seconds: int, benchmark_mode: bool
) -> Iterator[list[Contender]]:
    with ExitStack() as stack:
        home = ROOT
        if library:
            home = installed_beside(library, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        search_path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        environment = os.environ | {"PYTHONPATH": search_path, "NVIDIA_TF32_OVERRIDE": "0"}
        contenders = []
        for name in (name for name in CONTENDERS if name in names):
            settings = {"name": name, "case_seconds": case_seconds, "benchmark_mode": benchmark_mode}
            command = [sys.executable, "-m", "perf.gpu.worker", json.dumps(settings)]
            if name in ZDNN_SETTINGS:
                command = [sys.executable, "-m", "zdnn", "run", "--device", "cuda", "--", *command]
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=home,
                env=environment | ZDNN_SETTINGS.get(name, {}),
            )
            contenders.append(Contender(name, stack.enter_context(process)))
        yield contenders
