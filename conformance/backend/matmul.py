"""Runs the matmul node, beside its reference."""

import numpy as np

from ..harness import (
    FLOAT,
    INT32,
    nchw,
)
from ..harness.graphs import Graph
from ..harness.layouts import strides_in_order

M, N, K = 16, 24, 32


def transposed(dims):
    return strides_in_order(dims, [*range(len(dims) - 2), len(dims) - 1, len(dims) - 2])


def product(a, b, batches):
    """Each batch of a factor serves a run of adjacent batches of the result."""
    for axis, size in enumerate(batches):
        a, b = (np.repeat(factor, size // factor.shape[axis], axis) for factor in (a, b))
    return a @ b


def check_matmul(cudnn, batches, sizes=(M, N, K), types=(FLOAT,) * 3, layouts=(nchw,) * 3, exact=True):
    m, n, k = sizes
    draw = cudnn.random.integers if exact else cudnn.random.normal
    a = cudnn.input(draw((*batches[0], m, k)), types[0], layouts[0])
    b = cudnn.input(draw((*batches[1], k, n)), types[1], layouts[1])
    c = cudnn.output((*batches[2], m, n), types[2], layouts[2])
    graph = Graph(cudnn)
    graph.matmul(a, b, c, compute=types[0].compute if types[0].is_float else INT32)
    graph.run()
    cudnn.check(c, product(a.values, b.values, batches[2]), exact=exact, roundings=k)
