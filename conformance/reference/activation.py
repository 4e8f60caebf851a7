"""Activations."""

from collections.abc import Callable

import numpy as np

from ..harness import Array


def sigmoid(x: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.exp(-np.logaddexp(0.0, -x)))


def forward(x: Array, mode: str, coef: float = 0.0, propagate_nan: bool = True) -> Array:
    """`coef` is the ceiling of CLIPPED_RELU, the alpha of ELU and the beta of SWISH."""
    maximum = np.maximum if propagate_nan else np.fmax
    functions: dict[str, Callable[[], Array]] = {
        "IDENTITY": lambda: x,
        "SIGMOID": lambda: sigmoid(x),
        "TANH": lambda: np.tanh(x),
        "RELU": lambda: maximum(x, 0.0),
        "CLIPPED_RELU": lambda: np.minimum(maximum(x, 0.0), coef),
        "ELU": lambda: np.where(x > 0, x, coef * np.expm1(np.minimum(x, 0.0))),
        "SWISH": lambda: x * sigmoid(coef * x),
    }
    with np.errstate(invalid="ignore"):
        return np.asarray(functions[mode]())


def backward(x: Array, y: Array, dy: Array, mode: str, coef: float = 0.0) -> Array:
    """cuDNN takes the slopes of SIGMOID, TANH and ELU from y, and the others from x."""
    gradients: dict[str, Callable[[], Array]] = {
        "SIGMOID": lambda: dy * y * (1 - y),
        "TANH": lambda: dy * (1 - y * y),
        "RELU": lambda: np.where(x > 0, dy, 0.0),
        "CLIPPED_RELU": lambda: np.where((x > 0) & (x <= coef), dy, 0.0),
        "ELU": lambda: np.where(y >= 0, dy, dy * (y + coef)),
        "SWISH": lambda: dy * sigmoid(coef * x) * (1 + coef * x * sigmoid(-coef * x)),
    }
    with np.errstate(invalid="ignore"):
        return np.asarray(gradients[mode]())
