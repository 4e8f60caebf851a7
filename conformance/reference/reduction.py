"""Reductions along the axes on which the result has size 1."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from ..harness import Array

SELECTING = ("MIN", "MAX", "AMAX")


def _rows(a: Array, dims: Sequence[int]) -> Array:
    """The elements behind each result along a new last axis, in row-major order."""
    reduced = [axis for axis, size in enumerate(dims) if size == 1]
    gathered = np.moveaxis(a, reduced, range(a.ndim - len(reduced), a.ndim))
    return gathered.reshape(*dims, a.size // prod(dims))


def reduce(a: Array, dims: Sequence[int], op: str, propagate_nan: bool = True) -> Array:
    """`op` is a cudnnReduceTensorOp_t without its prefix."""
    rows = _rows(a, dims)
    maximum, minimum = (np.maximum, np.minimum) if propagate_nan else (np.fmax, np.fmin)
    operators: dict[str, Callable[[], Array]] = {
        "ADD": lambda: rows.sum(-1),
        "MUL": lambda: rows.prod(-1),
        "MIN": lambda: minimum.reduce(rows, -1, initial=np.inf),
        "MAX": lambda: maximum.reduce(rows, -1, initial=-np.inf),
        "AMAX": lambda: maximum.reduce(np.abs(rows), -1, initial=0.0),
        "AVG": lambda: rows.mean(-1),
        "NORM1": lambda: np.abs(rows).sum(-1),
        "NORM2": lambda: np.sqrt((rows * rows).sum(-1)),
        "MUL_NO_ZEROS": lambda: np.where(rows == 0, 1.0, rows).prod(-1),
    }
    with np.errstate(invalid="ignore"):
        return np.asarray(operators[op]())


def indices(a: Array, dims: Sequence[int], op: str, propagate_nan: bool = True) -> Array:
    """Where each result first occurs among the elements behind it."""
    rows = _rows(np.abs(a) if op == "AMAX" else a, dims)
    best = reduce(a, dims, op, propagate_nan)[..., None]
    return np.asarray(((rows == best) | (np.isnan(rows) & np.isnan(best))).argmax(-1))
