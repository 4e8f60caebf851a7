"""The functions of zdnn.h."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

from zdnn.level_zero._objects import CommandList

if TYPE_CHECKING:
    from zdnn.bindings import Library

QUEUE_LEVEL_ZERO, QUEUE_SYCL = 0, 1


def bind_stream(library: Library, stream: Any, commands: CommandList | None) -> None:
    """Makes the handles on a CUDA stream (None: the default one) append to a list. None unbinds it."""
    bind(library, "zdnnBindStream", stream, QUEUE_LEVEL_ZERO, commands.handle if commands else None)


def bind_handle(library: Library, handle: Any, commands: CommandList | None) -> None:
    """Makes one handle append to a list, whatever its stream. None unbinds it."""
    bind(library, "zdnnBindHandle", handle, QUEUE_LEVEL_ZERO, commands.handle if commands else None)


def bind(library: Library, function: str, target: Any, queue_type: int, queue: int | None) -> None:
    from zdnn.bindings import CudnnError

    address = int(library.ffi.cast("uintptr_t", target or 0))
    call = getattr(ctypes.CDLL(library.path), function)
    if status := call(ctypes.c_void_p(address), queue_type, ctypes.c_void_p(queue)):
        raise CudnnError(function, status, library.status_name(status), library.last_error())
