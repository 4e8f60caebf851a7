"""Calling a libcudnn through its C ABI."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from zdnn import Library

from .buffers import Buffer
from .datatypes import FLOAT, Array, DataType

_CATEGORIES = (
    "NOT_INITIALIZED",
    "BAD_PARAM",
    "NOT_SUPPORTED",
    "INTERNAL_ERROR",
    "EXECUTION_FAILED",
)


def category(status_name: str) -> str:
    """A status without its prefix and its cuDNN 9 detail: a name that cuDNN 8 shares."""
    status = status_name.removeprefix("CUDNN_STATUS_")
    if status.endswith("VERSION_MISMATCH"):
        return "VERSION_MISMATCH"
    return next((name for name in _CATEGORIES if status.startswith(name)), status)


@cache
def is_zdnn(library: Library) -> bool:
    return hasattr(ctypes.CDLL(library.path), "zdnnGetVersion")


class Caller:
    """`caller.cudnnFoo(...)` calls a function and raises `CudnnError`; `caller.CUDNN_X` is a constant.

    An argument may be a `Buffer`, the name of a constant, or anything that `zdnn.Library` takes.
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self.ffi: Any = library.ffi
        self.is_zdnn = is_zdnn(library)
        self.called: set[str] = set()
        self.cleanup = ExitStack()
        """Unwound after the test, and after each hypothesis example."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("CUDNN_"):
            return getattr(self.library, name)
        if name.startswith("cudnn"):
            return partial(self.call, name)
        raise AttributeError(name)

    def call(self, name: str, *arguments: Any) -> Any:
        """Returns the result of the few functions that do not return a status."""
        result = getattr(self.library, name)(*map(self._convert, arguments))
        self.called.add(name)
        return result

    def query(self, name: str, *arguments: Any) -> Any:
        """Call with fresh storage for the pointers after `arguments`, and return their values."""
        parameters = self.ffi.typeof(getattr(self.library.raw, name)).args
        results = [self.ffi.new(pointer) for pointer in parameters[len(arguments) :]]
        self.call(name, *arguments, *results)
        return results[0][0] if len(results) == 1 else tuple(result[0] for result in results)

    def named(self, name: str, *arguments: Any) -> dict[str, Any]:
        """A function's arguments by the names of its parameters."""
        getattr(self.library.raw, name)  # Fails as a call would, if this cuDNN lacks the function.
        parameters = [parameter.name for parameter in self.library.api.functions[name].params]
        return dict(zip(parameters, arguments, strict=True))

    def create(self, kind: str) -> Any:
        """`create("TensorDescriptor")` calls cudnnCreateTensorDescriptor, and destroys it later."""
        created = self.query(f"cudnnCreate{kind}")
        self.cleanup.callback(self.call, f"cudnnDestroy{kind}", created)
        return created

    @cached_property
    def handle(self) -> Any:
        return self.query("cudnnCreate")

    def close(self) -> None:
        self.cleanup.close()
        if "handle" in vars(self):
            self.call("cudnnDestroy", vars(self).pop("handle"))

    def scalar(self, value: float, dtype: DataType = FLOAT) -> Array:
        """A host alpha or beta for tensors of `dtype`."""
        return np.array(value, dtype.compute.storage)

    @contextmanager
    def trace(self) -> Iterator[list[str]]:
        """Collects the lines that the library logs, at every level, inside the block."""
        lines: list[str] = []

        def collect(_severity: int, _user_data: Any, _debug: Any, message: Any) -> None:
            start = 0
            while line := self.ffi.string(message + start):
                lines.extend(line.decode().splitlines())
                start += len(line) + 1

        callback: Callable[..., None] = self.ffi.callback("cudnnCallback_t", collect)
        self.call("cudnnSetCallback", 0b1111, None, callback)
        try:
            yield lines
        finally:
            self.call("cudnnSetCallback", 0, None, None)

    def _convert(self, argument: Any) -> Any:
        if isinstance(argument, Buffer):
            return argument.address
        if isinstance(argument, str):
            return getattr(self.library, argument)
        return argument
