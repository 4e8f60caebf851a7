"""Reads from zdnn's trace what a run did. The trace is on for that run alone."""

from __future__ import annotations

import ctypes
import re
from collections import Counter
from typing import Any

from .cases import Run

_INFO_MASK = 1 << 3  # CUDNN_SEV_INFO
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)
_STEP = re.compile(r"zdnn: step (.*)")
_MODULE = re.compile(r"zdnn: loaded module \S+ .*?(\d+) bytes")


def traced(run: Run) -> dict[str, Any]:
    """The steps of one run, those that left the GPU, and the modules that no earlier run had loaded."""
    lines: list[str] = []
    callback = _CALLBACK(lambda severity, user_data, record, line: lines.append(line.decode()))
    set_callback = ctypes.CDLL("libcudnn.so.9").cudnnSetCallback
    set_callback(_INFO_MASK, None, callback)
    try:
        run()
    finally:
        set_callback(0, None, None)
    text = "\n".join(lines)
    steps = Counter(_STEP.findall(text))
    module_sizes = [int(size) for size in _MODULE.findall(text)]
    return {
        "steps": dict(steps),
        "staged": sum(count for step, count in steps.items() if "host" in step.split()),
        "modules": len(module_sizes),
        "module_bytes": sum(module_sizes),
    }
