"""The one-byte types that only the backend API takes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .datatypes import Array, DataType


@dataclass(frozen=True, repr=False)
class _Float8(DataType):
    """Stored values saturate. E4M3 has no infinity, and one NaN of each sign."""

    fraction_bits: int = 0

    def _magnitudes(self) -> Array:
        exponent, fraction = np.divmod(np.arange(128), 2**self.fraction_bits)
        bias = 2 ** (6 - self.fraction_bits) - 1
        significand = fraction / 2**self.fraction_bits + (exponent > 0)
        values = significand * 2.0 ** (np.maximum(exponent, 1) - bias)
        special = [np.nan] if self.fraction_bits == 3 else [np.inf, np.nan, np.nan, np.nan]
        return np.concatenate([values[: -len(special)], special])

    def encode(self, values: ArrayLike) -> Array:
        array = np.asarray(values, np.float64)
        finite = self._magnitudes()[np.isfinite(self._magnitudes())]
        codes = np.rint(np.interp(np.abs(np.nan_to_num(array)), finite, np.arange(finite.size)))
        return np.where(np.isnan(array), 0x7F, codes + 0x80 * np.signbit(array)).astype(np.uint8)

    def decode(self, stored: Array) -> Array:
        return np.asarray(np.concatenate([self._magnitudes(), -self._magnitudes()])[stored])


FP8_E4M3: DataType = _Float8("e4m3", "CUDNN_DATA_FP8_E4M3", "uint8", 2.0**-3, 2.0**-9, 3)
FP8_E5M2: DataType = _Float8("e5m2", "CUDNN_DATA_FP8_E5M2", "uint8", 2.0**-2, 2.0**-16, 2)
BYTE_BOOLEAN = DataType("bool", "CUDNN_DATA_BYTE_BOOLEAN", "uint8")
BOOLEAN = DataType("bit", "CUDNN_DATA_BOOLEAN", "uint8")
"""For virtual tensors and descriptors only: in memory, eight share a byte."""
