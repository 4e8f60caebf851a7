"""Installs the clients outside the checkout, and runs their tests under `zdnn run --host-cuda`.

The arguments go to pytest.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .environments import CTRANSLATE2, ONNXRUNTIME_FOR_CUDA_12, folder_of, frameworks_python

HERE = Path(__file__).resolve().parent


def _install(python: Path, folder: Path, requirements: str, *flags: str | Path) -> None:
    """Installs a list of requirements, unless `folder` already has that very list."""
    stamp = folder / "installed.txt"
    if stamp.is_file() and stamp.read_text() == requirements:
        return
    print(f"Installing into {folder}", flush=True)
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as listed:
        print(requirements, file=listed, flush=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--no-compile", *flags, "-r", listed.name], check=True
        )
    stamp.write_text(requirements)


def _set_up() -> Path:
    python = frameworks_python()
    environment = python.parent.parent
    if not (python.exists() and python.with_name("pip").exists()):
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
    _install(python, environment, (HERE / "requirements.txt").read_text())
    for requirement in (*CTRANSLATE2.values(), ONNXRUNTIME_FOR_CUDA_12):
        folder = folder_of(requirement)
        _install(python, folder, requirement, "--no-deps", "--upgrade", "--target", folder)
    return python


def main() -> int:
    python = _set_up()
    launcher = [sys.executable, "-m", "zdnn", "run", "--host-cuda", "--trace", "--"]
    tests = [str(python), "-m", "pytest", f"--confcutdir={HERE}", str(HERE / "host"), *sys.argv[1:]]
    with tempfile.NamedTemporaryFile(prefix="zdnn-trace-") as trace:
        environment = {**os.environ, "CUDNN_LOGDEST_DBG": trace.name}
        return subprocess.run(
            launcher + tests, env=environment, cwd=HERE.parent.parent, check=False
        ).returncode


if __name__ == "__main__":
    sys.exit(main())
