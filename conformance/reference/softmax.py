"""Softmax."""

import numpy as np

from ..harness import Array


def axes(mode: str, rank: int) -> tuple[int, ...]:
    """The axes that sum to 1."""
    return {"CHANNEL": (1,), "INSTANCE": tuple(range(1, rank))}[mode]


def forward(x: Array, algorithm: str, mode: str) -> Array:
    over = axes(mode, x.ndim)
    with np.errstate(invalid="ignore", divide="ignore"):
        shifted = x - x.max(axis=over, keepdims=True)
        logarithm = shifted - np.log(np.exp(shifted).sum(axis=over, keepdims=True))
    return np.asarray(logarithm if algorithm == "LOG" else np.exp(logarithm))


def backward(y: Array, dy: Array, algorithm: str, mode: str) -> Array:
    over = axes(mode, y.ndim)
    if algorithm == "LOG":
        return np.asarray(dy - np.exp(y) * dy.sum(axis=over, keepdims=True))
    return np.asarray(y * (dy - (dy * y).sum(axis=over, keepdims=True)))
