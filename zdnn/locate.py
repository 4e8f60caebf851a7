"""Finds the folders that hold the built library and its headers."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

INVENTORY = "implemented.json"
IS_WINDOWS = sys.platform == "win32"
CUDA_DRIVER = "nvcuda.dll" if IS_WINDOWS else "libcuda.so.1"

_PACKAGE = Path(__file__).resolve().parent
# Where a wheel installs the library, then where `make build` leaves it in a checkout.
_PREFIXES = (_PACKAGE, _PACKAGE.parent / "build")


def dll_dir() -> Path:
    """The folder that holds cudnn64_9.dll: a Windows wheel's, or that of `make windows` in a checkout."""
    for folder in (_PACKAGE / "lib", _PACKAGE.parent / "build" / "windows"):
        if (folder / "cudnn64_9.dll").is_file():
            return folder
    raise FileNotFoundError(
        "cudnn64_9.dll is not built: run `make windows`, or install the wheel for Windows"
    )


def library_dir() -> Path:
    """The folder that holds libcudnn.so.9, or on Windows cudnn64_9.dll."""
    if IS_WINDOWS:
        return dll_dir()
    for prefix in _PREFIXES:
        if (prefix / "lib" / "libcudnn.so.9").is_file():
            return prefix / "lib"
    raise FileNotFoundError("libcudnn.so.9 is not built: run `make build` or `pip install .` in the checkout")


def library_path(major: int = 9) -> Path:
    """The library that stands in for cuDNN 8 or 9."""
    return library_dir() / (f"cudnn64_{major}.dll" if IS_WINDOWS else f"libcudnn.so.{major}")


def include_dir(major: int = 9) -> Path:
    """The folder that holds cudnn.h for cuDNN 8 or 9."""
    folder = library_dir().parent / "include"
    return folder if major == 9 else folder / f"cudnn{major}"


def implemented_functions(major: int = 9) -> frozenset[str]:
    """The exports that have a body. The others return CUDNN_STATUS_NOT_SUPPORTED."""
    return frozenset(json.loads((library_dir() / INVENTORY).read_text())[str(major)])


def device_names() -> list[str]:
    """The values of ZDNN_DEVICE that this build accepts. In one like "gpu:N", N stands for a number."""
    listed = re.findall(
        r'^ZDNN_ENGINE\(\w+, "(.*)"\)', (library_dir() / "engines.inc").read_text(), re.MULTILINE
    )
    return ["auto", *(name for names in listed for name in names.split(", "))]
