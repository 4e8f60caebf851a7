"""The reduction node."""

import numpy as np
import pytest

from ..harness import DOUBLE, FLOAT, HALF, nchw, nhwc, pitched
from ..harness.graphs import Graph

DIMS = (2, 16, 3, 4)
OPERATORS = {
    "ADD": np.sum,
    "MUL": np.prod,
    "MIN": np.min,
    "MAX": np.max,
    "AVG": np.mean,
    "AMAX": lambda x, **axes: np.max(np.abs(x), **axes),
    "NORM1": lambda x, **axes: np.sum(np.abs(x), **axes),
    "NORM2": lambda x, **axes: np.sqrt(np.sum(x**2, **axes)),
    "MUL_NO_ZEROS": lambda x, **axes: np.prod(np.where(x == 0, 1, x), **axes),
}


def check_reduction(cudnn, operator, axes, dtype=FLOAT, layout=nhwc):
    x = cudnn.input(cudnn.random.integers(DIMS, -8, 8) / 4, dtype, layout)
    expected = OPERATORS[operator](x.values, axis=axes, keepdims=True)
    graph, y = Graph(cudnn), cudnn.output(expected.shape, dtype.compute, nhwc)
    graph.reduce(operator, x, y, dtype.compute)
    graph.run()
    cudnn.check(y, expected)


@pytest.mark.parametrize("operator", OPERATORS)
def test_operator(cudnn, operator):
    check_reduction(cudnn, operator, (0, 2, 3))


@pytest.mark.parametrize("axes", [(1,), (2, 3), (1, 2, 3), (0, 1, 2, 3), ()], ids=str)
@pytest.mark.parametrize("layout", [nchw, nhwc, pitched])
def test_axes(cudnn, layout, axes):
    check_reduction(cudnn, "ADD", axes, layout=layout)


@pytest.mark.parametrize("dtype", [HALF, DOUBLE], ids=str)
def test_types(cudnn, dtype):
    check_reduction(cudnn, "ADD", (0, 2, 3), dtype)


def test_groups_of_adjacent_indices(cudnn):
    x = cudnn.input(cudnn.random.integers(DIMS))
    graph, y = Graph(cudnn), cudnn.output((2, 4, 1, 4))
    graph.pointwise("NEG", graph.reduce("ADD", x, graph.virtual(y.dims)), out=y)
    graph.run()
    cudnn.check(y, -x.values.reshape(2, 4, 4, 3, 4).sum(axis=2).sum(axis=2, keepdims=True), exact=True)


def test_largest_magnitude_of_a_product(cudnn):
    a, b = (cudnn.input(cudnn.random.integers(dims), HALF) for dims in ((1, 16, 32), (1, 32, 24)))
    graph, y = Graph(cudnn), cudnn.output((1, 1, 1))
    graph.reduce("AMAX", graph.matmul(a, b), y)
    graph.run()
    cudnn.check(y, np.abs(a.values @ b.values).max(keepdims=True), exact=True)


def test_softmax_from_its_parts(cudnn):
    x = cudnn.input(cudnn.random.normal(DIMS) * 30)
    graph, y = Graph(cudnn), cudnn.output(DIMS)
    shifted = graph.pointwise("SUB", x, graph.reduce("MAX", x, graph.virtual((2, 16, 3, 1))))
    powers = graph.pointwise("EXP", shifted)
    graph.pointwise("DIV", powers, graph.reduce("ADD", powers, graph.virtual((2, 16, 3, 1))), out=y)
    graph.run()
    cudnn.check(y, np.exp(x.values - np.logaddexp.reduce(x.values, axis=3, keepdims=True)))
