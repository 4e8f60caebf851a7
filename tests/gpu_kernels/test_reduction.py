"""The reduction kernels, in each of their forms."""

import numpy as np
import pytest

from conformance.harness import DOUBLE, FLOAT, HALF, INT8, nchw, nhwc, pitched
from conformance.harness.graphs import Graph
from conformance.legacy.reduction import check_reduce, operand
from conformance.reference import reduction

from .launches import KERNEL_TYPES, ONE_PROFILE, launched, variant

pytestmark = ONE_PROFILE

# The dimensions of src and of the result, the form of the first kernel, and the number of passes of a sum.
SHAPES = {
    "short-rows": ((5, 30, 1, 24), (5, 30, 1, 1), "rows", 1),
    "rows-in-runs": ((5, 3, 9, 56), (1, 3, 1, 1), "rows", 1),
    "rows-in-pieces": ((2, 1, 1, 75_016), (2, 1, 1, 1), "rows", 2),
    "short-columns": ((3, 2, 1, 2200), (3, 1, 1, 2200), "columns", 1),
    "columns": ((2, 137, 1, 40), (2, 1, 1, 40), "columns", 1),
    "columns-in-pieces": ((9001, 1, 1, 8), (1, 1, 1, 8), "columns", 2),
    "odd-rows": ((3, 5, 7, 7), (3, 5, 1, 1), "single", 1),
    "odd-columns-in-pieces": ((5003, 3, 1, 1), (1, 3, 1, 1), "single", 2),
    "short-runs": ((160, 32, 1, 7), (1, 32, 1, 1), "columns", 2),
    "alternating": ((3, 4, 5, 2, 8), (1, 4, 1, 2, 1), "rows", 2),
    "one-element": ((1, 1, 1, 1), (1, 1, 1, 1), "single", 1),
}
WITH_A_REDUCED_AXIS = [name for name, (dims, kept, *_) in SHAPES.items() if dims != kept]
IN_PIECES = [name for name in SHAPES if name.endswith("in-pieces")]

every_shape = pytest.mark.parametrize("name", SHAPES)
every_type = pytest.mark.parametrize("dtype", KERNEL_TYPES, ids=str)


def check_shape(cudnn, name, op, dtype):
    dims, kept, *_ = SHAPES[name]
    src, dst = cudnn.input(operand(cudnn, op, dims), dtype), cudnn.output(kept, dtype)
    check_reduce(cudnn, op, src, dst)


def reduce_without_indices(cudnn, op, src, dst):
    graph = Graph(cudnn)
    graph.reduce(op, src, dst)
    with launched(cudnn) as kernels:
        graph.run()
    return kernels


@every_shape
@every_type
def test_whole_numbers_add_up_exactly(cudnn, dtype, name):
    dims, kept, form, passes = SHAPES[name]
    src, dst = cudnn.input(cudnn.random.integers(dims), dtype), cudnn.output(kept)
    kernels = reduce_without_indices(cudnn, "ADD", src, dst)
    cudnn.check(dst, reduction.reduce(src.values, kept, "ADD"), exact=True)
    assert (kernels[0], len(kernels)) == (variant("sum", form, dtype), passes)


@every_shape
@every_type
def test_maximum(cudnn, dtype, name):
    dims, kept, form, _ = SHAPES[name]
    src, dst = cudnn.input(cudnn.random.normal(dims), dtype), cudnn.output(kept, dtype)
    assert reduce_without_indices(cudnn, "MAX", src, dst)[0] == variant("extreme", form, dtype)
    cudnn.check(dst, reduction.reduce(src.values, kept, "MAX"), exact=True)


@pytest.mark.parametrize("name", WITH_A_REDUCED_AXIS)
@pytest.mark.parametrize(("op", "dtype"), [("MIN", FLOAT), ("AMAX", HALF), ("MAX", DOUBLE)], ids=str)
def test_first_of_equal_extremes_gives_the_index(cudnn, op, dtype, name):
    check_shape(cudnn, name, op, dtype)


@pytest.mark.parametrize("name", ["columns", "odd-rows", "rows-in-pieces"])
@pytest.mark.parametrize("op", ["AVG", "NORM1", "NORM2", "MUL", "MUL_NO_ZEROS"])
@pytest.mark.parametrize("dtype", [FLOAT, DOUBLE], ids=str)
def test_other_kinds(cudnn, dtype, op, name):
    check_shape(cudnn, name, op, dtype)


@pytest.mark.parametrize("name", IN_PIECES)
@pytest.mark.parametrize("op", reduction.SELECTING)
@pytest.mark.parametrize("propagate_nan", [True, False], ids=["propagate", "drop"])
def test_pieces_that_hold_only_nan(cudnn, propagate_nan, op, name):
    """The first result has only NaN. The others end in the value that every other number beats."""
    dims, kept, *_ = SHAPES[name]
    values = np.full(dims, np.nan)
    ends = tuple(slice(-2, None) if size == 1 else slice(1, None) for size in kept)
    values[ends] = {"MIN": np.inf, "MAX": -np.inf, "AMAX": 0}[op]
    check_reduce(cudnn, op, cudnn.input(values), cudnn.output(kept), propagate_nan=propagate_nan)


@pytest.mark.parametrize("dims", [(1, 1, 1, 2**20), (2**18, 1, 1, 4)], ids=["rows", "columns"])
def test_long_sum_does_not_drift(cudnn, dims):
    src = cudnn.input(np.full(dims, 0.1))
    dst = cudnn.output((1, 1, 1, 1 if dims[0] == 1 else 4))
    reduce_without_indices(cudnn, "AVG", src, dst)
    cudnn.check(dst, np.full(dst.dims, src.values.flat[0]), roundings=1)


@pytest.mark.parametrize("op", ["ADD", "MAX"])
@pytest.mark.parametrize("layout", [nchw, nhwc, pitched])
@pytest.mark.parametrize("dtype", [HALF, INT8], ids=str)
def test_misaligned_blend(cudnn, dtype, layout, op):
    src = cudnn.input(cudnn.random.integers((3, 16, 2, 8)), dtype, layout, offset=1)
    dst = cudnn.output((1, 16, 2, 1), dtype, layout, beta=2, offset=3)
    check_reduce(cudnn, op, src, dst, alpha=-1, beta=2)


@pytest.mark.parametrize("layout", [nchw, nhwc])
@every_type
def test_moments(cudnn, dtype, layout):
    src, kept = cudnn.input(cudnn.random.integers((5, 8, 40, 48)), dtype, layout), (1, 8, 1, 1)
    sums, squares, graph = cudnn.output(kept), cudnn.output(kept), Graph(cudnn)
    mode = "CUDNN_GENSTATS_SUM_SQSUM"
    graph.add("GEN_STATS", mode=mode, math_prec=FLOAT, xdesc=src, sumdesc=sums, sqsumdesc=squares)
    graph.run()
    cudnn.check(sums, reduction.reduce(src.values, kept, "ADD"), exact=True)
    cudnn.check(squares, reduction.reduce(src.values**2, kept, "ADD"), exact=True)
