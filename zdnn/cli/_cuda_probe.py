"""Finds out, before a program starts, whether the CUDA engine will serve it."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping

from zdnn.locate import library_path

_CREATE_A_HANDLE = """
import ctypes, sys
sys.exit(ctypes.CDLL(sys.argv[1]).cudnnCreate(ctypes.byref(ctypes.c_void_p())) != 0)
"""


def cuda_engine_serves(environment: Mapping[str, str]) -> bool:
    """Only the driver knows whether it can run our kernels, so under `auto` a short-lived process asks it."""
    device = environment.get("ZDNN_DEVICE", "").strip().lower()
    if device not in ("", "auto"):
        return device == "cuda"
    # The probe must not appear in the program's log or summary.
    quiet = {name: value for name, value in environment.items() if not name.startswith("CUDNN_LOG")}
    quiet.pop("ZDNN_SUMMARY_FILE", None)
    command = [sys.executable, "-I", "-S", "-c", _CREATE_A_HANDLE, str(library_path())]
    probe = subprocess.run(
        command,
        env=quiet | {"ZDNN_DEVICE": "cuda"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return probe.returncode == 0
