"""Pooling, one window at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..harness import Array


@dataclass(frozen=True)
class Pooling:
    mode: str
    """A cudnnPoolingMode_t without its prefix."""
    window: tuple[int, ...]
    padding: tuple[int, ...]
    stride: tuple[int, ...]
    propagate_nan: bool = True

    def output_dims(self, x_dims: Sequence[int], ceil: bool = False) -> tuple[int, ...]:
        axes = zip(x_dims[2:], self.window, self.padding, self.stride, strict=True)
        return (*x_dims[:2], *((size + 2 * p - k + (s - 1) * ceil) // s + 1 for size, k, p, s in axes))

    def windows(self, y_dims: Sequence[int]) -> Iterator[tuple[Any, Any]]:
        """The index of each output position, and of the part of x that its window covers."""
        for position in np.ndindex(*y_dims[2:]):
            axes = zip(position, self.window, self.padding, self.stride, strict=True)
            covered = [slice(max(i * s - p, 0), max(i * s - p + k, 0)) for i, k, p, s in axes]
            yield (..., *position), (..., *covered)

    def divisor(self, position: Sequence[int], x_dims: Sequence[int]) -> int:
        """How many places the window at an output position counts. None lie beyond the padding."""
        count = 1
        for i, size, k, p, s in zip(
            position, x_dims[2:], self.window, self.padding, self.stride, strict=True
        ):
            margin = p if self.mode == "AVERAGE_COUNT_INCLUDE_PADDING" else 0
            count *= sum(-margin <= place < size + margin for place in range(i * s - p, i * s - p + k))
        return count

    def forward(self, x: Array, y_dims: Sequence[int]) -> Array:
        y = np.empty(y_dims)
        maximum = np.maximum if self.propagate_nan else np.fmax
        for position, window in self.windows(y_dims):
            values = x[window].reshape(*x.shape[:2], -1)
            if self.mode.startswith("MAX"):
                y[position] = maximum.reduce(values, axis=-1, initial=-np.inf)
            else:
                y[position] = values.sum(axis=-1) / max(self.divisor(position[1:], x.shape), 1)
        return y

    def backward(self, x: Array, dy: Array) -> Array:
        dx = np.zeros(x.shape)
        y = self.forward(x, dy.shape)
        for position, window in self.windows(dy.shape):
            values = x[window].reshape(*x.shape[:2], -1)
            if self.mode.startswith("MAX"):
                best = y[position][..., None]
                ties = (values == best) | (np.isnan(values) & np.isnan(best))
                shares = ties & (ties.cumsum(axis=-1) == 1)
            else:
                shares = np.ones(values.shape) / max(self.divisor(position[1:], x.shape), 1)
            dx[window] += (shares * dy[position][..., None]).reshape(dx[window].shape)
        return dx
