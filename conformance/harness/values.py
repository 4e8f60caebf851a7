"""Test inputs that depend on a seed alone, so that recordings outlive NumPy's generators."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence

import numpy as np

from .datatypes import Array


class Values:
    """A SplitMix64 stream. It uses no libm function, so every machine draws the same bits."""

    def __init__(self, name: str) -> None:
        self.seed = zlib.crc32(name.encode())
        self.drawn = 0

    def uniform(self, dims: Sequence[int], low: float = -1.0, high: float = 1.0) -> Array:
        count = math.prod(dims)
        steps = np.arange(self.drawn + 1, self.drawn + count + 1, dtype=np.uint64)
        self.drawn += count
        z = steps * np.uint64(0x9E3779B97F4A7C15) + np.uint64(self.seed)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        unit = ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
        return np.reshape(low + (high - low) * unit, dims)

    def normal(self, dims: Sequence[int]) -> Array:
        """Bell-shaped with mean 0 and variance 1, within -3 and 3. For tests of precision."""
        return np.asarray(self.uniform(dims) + self.uniform(dims) + self.uniform(dims))

    def integers(self, dims: Sequence[int], low: int = -3, high: int = 3) -> Array:
        """Whole numbers, both ends included. Their sums are exact: for tests of indexing."""
        return np.asarray(np.floor(self.uniform(dims, low, high + 1)))
