"""Local response normalisation and divisive normalisation, one place in the window at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ..harness import Array


@dataclass(frozen=True)
class Lrn:
    size: int
    alpha: float
    beta: float
    k: float
    across_channels: bool = True

    def _axes(self, dims: Sequence[int]) -> range:
        return range(1, 2) if self.across_channels else range(2, len(dims))

    def _pairs(self, dims: Sequence[int]) -> Iterator[tuple[Any, Any]]:
        """For each offset in the window, the index of the centres and of their neighbours."""
        axes = self._axes(dims)
        offsets = range(-((self.size - 1) // 2), self.size // 2 + 1)
        for shifts in product(offsets, repeat=len(axes)):
            centres, neighbours = [slice(None)] * len(dims), [slice(None)] * len(dims)
            for axis, shift in zip(axes, shifts, strict=True):
                count = max(dims[axis] - abs(shift), 0)
                centres[axis] = slice(max(-shift, 0), max(-shift, 0) + count)
                neighbours[axis] = slice(max(shift, 0), max(shift, 0) + count)
            yield tuple(centres), tuple(neighbours)

    def _weight(self, dims: Sequence[int]) -> float:
        return float(self.alpha / self.size ** len(self._axes(dims)))

    def _denominator(self, x: Array, means: Array) -> Array:
        squares = np.zeros(x.shape)
        for centres, neighbours in self._pairs(x.shape):
            squares[centres] += (x[neighbours] - means[centres]) ** 2
        return self.k + self._weight(x.shape) * squares

    def forward(self, x: Array, means: Array) -> Array:
        return np.asarray(x * self._denominator(x, means) ** -self.beta)

    def backward(self, x: Array, means: Array, dy: Array) -> tuple[Array, Array]:
        """The gradients of x and of the means."""
        denominator = self._denominator(x, means)
        d_squares = -self.beta * self._weight(x.shape) * dy * x * denominator ** (-self.beta - 1)
        dx, d_means = dy * denominator**-self.beta, np.zeros(x.shape)
        for centres, neighbours in self._pairs(x.shape):
            term = d_squares[centres] * 2 * (x[neighbours] - means[centres])
            dx[neighbours] += term
            d_means[centres] -= term
        return dx, d_means
