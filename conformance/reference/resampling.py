"""The graph API's resampling: pad explicitly, then visit each window."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..harness import Array

Sizes = Sequence[int | Fraction]


@dataclass(frozen=True)
class Resampling:
    mode: str
    """A cudnnResampleMode_t without its prefix."""
    window: Sizes
    stride: Sizes
    before: Sizes
    after: Sizes
    padding: str = "ZERO"
    """A cudnnPaddingMode_t without its prefix and suffix."""

    def output_dims(self, x_dims: Sequence[int]) -> tuple[int, ...]:
        axes = zip(x_dims[2:], self.window, self.stride, self.before, self.after, strict=True)
        return (*x_dims[:2], *(1 + (size + before + after - w) // s for size, w, s, before, after in axes))

    def forward(self, x: Array) -> Array:
        if self.mode == "MAXPOOL":
            return np.asarray(self._windows(x).max(axis=-1))
        for axis, weights in enumerate(self._weights(x.shape), 2):
            x = np.moveaxis(np.moveaxis(x, axis, -1) @ weights.T, -1, axis)
        return x

    def indices(self, x: Array) -> Array:
        """The row-major position of each first maximum in its window."""
        return np.asarray(self._windows(x).argmax(axis=-1))

    def backward(self, x: Array, dy: Array) -> Array:
        if self.mode != "MAXPOOL":
            for axis, weights in enumerate(self._weights(x.shape), 2):
                dy = np.moveaxis(np.moveaxis(dy, axis, -1) @ weights, -1, axis)
            return dy
        numbers = self._windows(np.arange(1.0, x.size + 1).reshape(x.shape))
        winners = np.take_along_axis(numbers, self.indices(x)[..., None], -1).clip(0).astype(int)
        return np.bincount(winners.ravel(), dy.ravel(), x.size + 1)[1:].reshape(x.shape)

    def _windows(self, x: Array) -> Array:
        """A repeated edge never beats the edge itself, so it counts as minus infinity."""
        widths = [(0, 0), (0, 0), *zip(map(int, self.before), map(int, self.after), strict=True)]
        padded = np.pad(x, widths, constant_values=0.0 if self.padding == "ZERO" else -np.inf)
        windows = sliding_window_view(padded, (1, 1, *map(int, self.window)))
        steps = tuple(slice(None, None, int(step)) for step in (1, 1, *self.stride))
        return windows[steps].reshape(*self.output_dims(x.shape), -1)

    def _weights(self, x_dims: Sequence[int]) -> list[Array]:
        """For each spatial axis, the matrix from x's positions to y's."""
        axes = zip(
            x_dims[2:], self.output_dims(x_dims)[2:], self.window, self.stride, self.before, strict=True
        )
        return [
            np.array([self._row(size, i * stride - before, window) for i in range(count)])
            for size, count, window, stride, before in axes
        ]

    def _row(self, size: int, start: int | Fraction, window: int | Fraction) -> Array:
        places = np.arange(size)
        centre = min(max(start + Fraction(window - 1, 2), Fraction(0)), Fraction(size - 1))
        if self.mode == "BILINEAR":
            return np.asarray(np.maximum(1 - np.abs(places - float(centre)), 0))
        if self.mode == "NEAREST":
            return np.asarray(1.0 * (places == math.ceil(centre - Fraction(1, 2))))
        covered = np.arange(int(start), int(start + window))
        includes = self.mode == "AVGPOOL_INCLUDE_PADDING"
        if includes and self.padding == "EDGE_VAL":
            covered = covered.clip(0, size - 1)
        counts = (places[:, None] == covered).sum(axis=1)
        return np.asarray(counts / (int(window) if includes else counts.sum()))
