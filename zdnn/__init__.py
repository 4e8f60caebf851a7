"""zdnn: a drop-in libcudnn for ZLUDA, Intel GPUs and CPUs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zdnn.locate import include_dir, library_dir, library_path

if TYPE_CHECKING:
    from zdnn.bindings import CudnnError, Library

__all__ = ["CudnnError", "Library", "include_dir", "library_dir", "library_path"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The launcher and the generator must start without importing NumPy and cffi.
    if name in ("CudnnError", "Library"):
        from zdnn import bindings

        return getattr(bindings, name)
    raise AttributeError(f"module 'zdnn' has no attribute {name!r}")
