"""cuDNN's element types, and conversion between their stored bits and float64."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


@dataclass(frozen=True, repr=False)
class DataType:
    """An element type that NumPy stores natively."""

    name: str
    enum: str
    storage: str
    epsilon: float = 0.0
    """The gap between 1 and the next value; 0 for integers."""
    smallest: float = 0.0
    """Differences below this are underflow, not error."""

    def __repr__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return np.dtype(self.storage).itemsize

    @property
    def is_float(self) -> bool:
        return self.epsilon > 0

    @property
    def compute(self) -> DataType:
        """The type of alpha, beta and the arithmetic for tensors of this type."""
        return DOUBLE if self is DOUBLE else FLOAT

    def encode(self, values: ArrayLike) -> Array:
        """Round to nearest even. Floats overflow to infinity and integers saturate."""
        array = np.asarray(values)
        if not self.is_float:
            limits = np.iinfo(self.storage)
            rounded = np.rint(array) if array.dtype.kind == "f" else array.astype(np.int64)
            array = np.asarray(np.clip(rounded, limits.min, limits.max))
        with np.errstate(over="ignore"):
            return array.astype(self.storage)

    def decode(self, stored: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return stored.astype(np.float64)

    def round(self, values: ArrayLike) -> Array:
        """The nearest values that this type holds, as float64."""
        return self.decode(self.encode(values))


class _BFloat16(DataType):
    """The upper half of a float32."""

    def encode(self, values: ArrayLike) -> Array:
        wide = FLOAT.encode(values)
        bits = wide.view(np.uint32).astype(np.uint64)
        rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
        return np.where(np.isnan(wide), 0x7FC0, rounded).astype(np.uint16)

    def decode(self, stored: Array) -> Array:
        return FLOAT.decode(np.asarray(stored.astype(np.uint32) << 16, np.uint32).view(np.float32))


FLOAT = DataType("f32", "CUDNN_DATA_FLOAT", "float32", 2.0**-23, 2.0**-126)
DOUBLE = DataType("f64", "CUDNN_DATA_DOUBLE", "float64", 2.0**-52, 2.0**-1022)
HALF = DataType("f16", "CUDNN_DATA_HALF", "float16", 2.0**-10, 2.0**-24)
BFLOAT16: DataType = _BFloat16("bf16", "CUDNN_DATA_BFLOAT16", "uint16", 2.0**-7, 2.0**-126)
INT8 = DataType("s8", "CUDNN_DATA_INT8", "int8")
UINT8 = DataType("u8", "CUDNN_DATA_UINT8", "uint8")
INT32 = DataType("s32", "CUDNN_DATA_INT32", "int32")
INT64 = DataType("s64", "CUDNN_DATA_INT64", "int64")

FLOAT_TYPES = (FLOAT, HALF, BFLOAT16, DOUBLE)
