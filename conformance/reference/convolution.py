"""Convolution and its gradients, one filter tap at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ..harness import Array


@dataclass(frozen=True)
class Convolution:
    """Tensors are (N, C, spatial...) and filters (K, C / groups, spatial...)."""

    padding: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int = 1
    flip: bool = False
    """True convolution, as against cross-correlation."""
    post_padding: tuple[int, ...] | None = None

    def output_dims(self, x_dims: Sequence[int], w_dims: Sequence[int]) -> tuple[int, ...]:
        axes = zip(self._padded(x_dims)[2:], w_dims[2:], self.stride, self.dilation, strict=True)
        return (x_dims[0], w_dims[0], *((size - (k - 1) * d - 1) // s + 1 for size, k, s, d in axes))

    def forward(self, x: Array, w: Array) -> Array:
        y = np.zeros(self.output_dims(x.shape, w.shape))
        padded = np.pad(x, self._margins())
        for tap, window in self._taps(w.shape, y.shape):
            product = self._matrices(w[tap]) @ self._rows(padded[window])
            y += product.reshape(y.shape)
        return y

    def backward_data(self, dy: Array, w: Array, x_dims: Sequence[int]) -> Array:
        padded = np.zeros(self._padded(x_dims))
        for tap, window in self._taps(w.shape, dy.shape):
            product = self._matrices(w[tap]).swapaxes(1, 2) @ self._rows(dy)
            padded[window] += product.reshape(padded[window].shape)
        margins = zip(self._margins(), x_dims, strict=True)
        return padded[tuple(slice(before, before + size) for (before, _), size in margins)]

    def backward_filter(self, x: Array, dy: Array, w_dims: Sequence[int]) -> Array:
        dw = np.zeros(w_dims)
        padded = np.pad(x, self._margins())
        for tap, window in self._taps(w_dims, dy.shape):
            products = self._rows(dy) @ self._rows(padded[window]).swapaxes(2, 3)
            dw[tap] = products.sum(0).reshape(w_dims[:2])
        return dw

    def _margins(self) -> list[tuple[int, int]]:
        return [(0, 0), (0, 0), *zip(self.padding, self.post_padding or self.padding, strict=True)]

    def _padded(self, dims: Sequence[int]) -> list[int]:
        return [size + sum(margin) for size, margin in zip(dims, self._margins(), strict=True)]

    def _rows(self, images: Array) -> Array:
        """[image, group, channel, pixel]"""
        dims = len(images), self.groups, images.shape[1] // self.groups, prod(images.shape[2:])
        return np.ascontiguousarray(images).reshape(dims)

    def _matrices(self, weights: Array) -> Array:
        """[group, filter, channel] of one tap."""
        return np.ascontiguousarray(weights).reshape(self.groups, -1, weights.shape[1])

    def _taps(self, w_dims: Sequence[int], y_dims: Sequence[int]) -> Iterator[tuple[Any, Any]]:
        """The index of each tap in the filter, and of the padded inputs that it multiplies."""
        for position in np.ndindex(*w_dims[2:]):
            axes = zip(position, y_dims[2:], self.stride, self.dilation, strict=True)
            window = [slice(p * d, p * d + (count - 1) * s + 1, s) for p, count, s, d in axes]
            yield (..., *(-1 - p if self.flip else p for p in position)), (..., *window)


def backward_bias(dy: Array) -> Array:
    return np.asarray(dy.sum(axis=(0, *range(2, dy.ndim)), keepdims=True))
