"""Memory handed to the library, watched for writes that it had no right to make."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .datatypes import Array, DataType
from .memory import ALIGNMENT, Memory

GUARD = ALIGNMENT
# All ones is NaN in every float type, so a stray read of an input's gaps spoils the result.
# Outputs get another filler, because arithmetic on a NaN can write the same bits back.
_INPUT_FILLER = 0xFF
_OUTPUT_FILLER = 0xA5


class Buffer:
    """`size` bytes between two guard bands. As an argument of a call it stands for `address`."""

    def __init__(self, memory: Memory, size: int, writable: bool, offset: int = 0) -> None:
        self.size = size
        self.writable = writable
        self._memory = memory
        self._contents = slice(GUARD + offset, GUARD + offset + size)
        filler = _OUTPUT_FILLER if writable else _INPUT_FILLER
        self._image: Array = np.full(self._contents.stop + GUARD, filler, np.uint8)
        self._base = memory.allocate(self._image.size)
        self.address = self._base + self._contents.start
        memory.write(self._base, self._image)

    def __repr__(self) -> str:
        return f"a buffer of {self.size} bytes"

    def free(self) -> None:
        self._memory.free(self._base)

    def snapshot(self) -> Array:
        """Every byte as it is now, guard bands included."""
        return self._memory.read(self._base, self._image.size)

    def read_bytes(self) -> Array:
        return self.snapshot()[self._contents]

    def write_bytes(self, data: Array) -> None:
        self._image[self._contents] = data
        self._memory.write(self._base + self._contents.start, self._image[self._contents])

    def verify(self) -> None:
        """Fail if an input, a gap or a guard band has changed."""
        changed = self.snapshot() != self._image
        if self.writable:
            self._excuse(changed[self._contents])
        if changed.any():
            at = int(changed.argmax()) - self._contents.start
            inside = "a gap" if self.writable else "an input"
            where = inside if 0 <= at < self.size else "a guard band"
            raise AssertionError(f"the library wrote to {where}: byte {at} of {self}")

    def _excuse(self, changed: Array) -> None:
        changed[:] = False


class Tensor(Buffer):
    """A buffer with dimensions, strides and a type. `values` is what it was given, rounded."""

    def __init__(
        self,
        memory: Memory,
        values: Array,
        dtype: DataType,
        strides: Sequence[int],
        writable: bool,
        describe: Callable[[Tensor], Any],
        offset: int = 0,
    ) -> None:
        self.dims: tuple[int, ...] = values.shape
        self.strides = tuple(strides)
        self.dtype = dtype
        self.was_read = False
        self._describe = describe
        reaches = [(size - 1) * stride for size, stride in zip(self.dims, strides, strict=True)]
        span = sum(map(abs, reaches)) + 1 if values.size else 0
        super().__init__(memory, span * dtype.size, writable, offset * dtype.size)
        self._origin = -sum(reach for reach in reaches if reach < 0) * dtype.size if values.size else 0
        self.address += self._origin
        self.write(values)

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.dims)} with strides {list(self.strides)}"

    @cached_property
    def desc(self) -> Any:
        """Its legacy descriptor."""
        return self._describe(self)

    def write(self, values: ArrayLike) -> None:
        data = self._image[self._contents]
        self._elements(data)[...] = self.dtype.encode(values)
        self.values = self.dtype.decode(self._elements(data))
        self.write_bytes(data)

    def read(self) -> Array:
        """What it holds now, as float64."""
        self.was_read = True
        return self.dtype.decode(self._elements(self.read_bytes()))

    def _elements(self, data: Array) -> Array:
        strides = [stride * self.dtype.size for stride in self.strides]
        return np.ndarray(self.dims, self.dtype.storage, data.data, self._origin, strides)

    def _excuse(self, changed: Array) -> None:
        self._elements(changed.view(np.uint8))[...] = 0
