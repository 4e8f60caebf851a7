"""Depthwise causal convolution of [batch, channel, length], and its gradients.

Filters are [channel, taps], and their last tap meets the current sample.
"""

from __future__ import annotations

import numpy as np

from ..harness.datatypes import Array


def forward(x: Array, w: Array) -> Array:
    rows = [
        [np.convolve(row, taps[::-1])[: row.size] for row, taps in zip(item, w, strict=True)] for item in x
    ]
    return np.array(rows)


def backward(x: Array, w: Array, dy: Array) -> tuple[Array, Array]:
    """The gradients of x and w."""
    padded = np.pad(x, [(0, 0), (0, 0), (w.shape[1] - 1, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[1], axis=2)
    return forward(dy[..., ::-1], w)[..., ::-1], np.einsum("bct,bctk->ck", dy, windows)


def silu(x: Array) -> Array:
    return np.asarray(x / (1 + np.exp(-x)))


def silu_slope(x: Array) -> Array:
    gate = 1 / (1 + np.exp(-x))
    return np.asarray(gate * (1 + x * (1 - gate)))


def gated(x: Array, projection: Array, mixer: Array, skip: Array) -> tuple[Array, Array]:
    """Hyena's short block, before and after its last gate."""
    projected = forward(x, projection)
    product = projected[:, 1::3] * projected[:, 2::3]
    y = forward(product, mixer) + skip[:, None] * product
    return y, y * projected[:, 0::3]
