"""alpha and beta."""

import numpy as np

from ..harness import Array


def blend(alpha: float, result: Array, beta: float, prior: Array) -> Array:
    """With beta 0 the prior output is never read, so it may hold NaN."""
    with np.errstate(invalid="ignore"):
        return alpha * result + beta * prior if beta else alpha * result
