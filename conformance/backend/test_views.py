"""Reshape, transpose, slice and concatenate."""

import numpy as np
import pytest

from ..harness import FLOAT, HALF, INT64, nchw, nhwc, pitched
from ..harness.graphs import Graph
from ..legacy.convolution import shape
from .convolution import convolve

DIMS = (2, 8, 3, 4)
newer_than_the_recordings = pytest.mark.unrecorded
any_layout = pytest.mark.parametrize("layout", [nchw, nhwc, pitched])


def check_view(cudnn, kind, x, expected, layout=nchw, **attributes):
    """Once into the caller's memory, and once into a virtual tensor that another node reads."""
    for is_virtual in (False, True):
        graph, y = Graph(cudnn), cudnn.output(expected.shape, x.dtype, layout)
        view = graph.virtual(expected.shape, x.dtype, layout) if is_virtual else y
        graph.add(kind, xdesc=x, ydesc=view, **attributes)
        if is_virtual:
            graph.pointwise("NEG", view, out=y)
        graph.run()
        cudnn.check(y, -expected if is_virtual else expected, exact=True)


def test_reshape_of_packed_tensors(cudnn):
    x = cudnn.input(cudnn.random.normal(DIMS))
    check_view(cudnn, "RESHAPE", x, x.values.reshape(4, 6, 8))


def test_reshape_reads_memory_with_the_new_strides(cudnn):
    x = cudnn.input(cudnn.random.normal(DIMS), FLOAT, nhwc)
    check_view(cudnn, "RESHAPE", x, np.moveaxis(x.values, 1, -1).reshape(2, 12, 8))


def test_reshape_transposes_a_factor(cudnn):
    a, b = (cudnn.input(cudnn.random.integers(dims), HALF) for dims in ((2, 16, 32), (2, 24, 32)))
    graph, c = Graph(cudnn), cudnn.output((2, 16, 24))
    turned = graph.virtual((2, 32, 24), HALF, (24 * 32, 1, 32))
    graph.add("RESHAPE", xdesc=b, ydesc=turned)
    graph.matmul(a, turned, c)
    graph.run()
    cudnn.check(c, a.values @ b.values.swapaxes(1, 2), exact=True)


@pytest.mark.unrecorded
def test_reshape_transposes_a_tensor_with_gaps(cudnn):
    x = cudnn.input(cudnn.random.normal(DIMS), FLOAT, pitched)
    check_view(cudnn, "RESHAPE", x, x.values.transpose(), x.strides[::-1])


@newer_than_the_recordings
@any_layout
def test_logical_reshape(cudnn, layout):
    x = cudnn.input(cudnn.random.normal(DIMS), FLOAT, layout)
    check_view(cudnn, "RESHAPE", x, x.values.reshape(4, 6, 8), nhwc, mode="CUDNN_RESHAPE_LOGICAL")


@newer_than_the_recordings
@any_layout
def test_transpose(cudnn, layout):
    x = cudnn.input(cudnn.random.normal(DIMS), HALF, layout)
    check_view(cudnn, "TRANSPOSE", x, x.values.transpose(2, 0, 3, 1), permutation=[2, 0, 3, 1])


@newer_than_the_recordings
@any_layout
def test_slice(cudnn, layout):
    x = cudnn.input(cudnn.random.normal(DIMS), FLOAT, layout)
    bounds = {"start_indices": [1, 1, 0, 1], "limit_indices": [2, 8, 3, 3], "strides": [1, 3, 2, 1]}
    check_view(cudnn, "SLICE", x, x.values[1:, 1::3, ::2, 1:3], **bounds)


@pytest.mark.parametrize("axis", range(4))
def test_concatenate(cudnn, axis):
    shapes = [(*DIMS[:axis], size, *DIMS[axis + 1 :]) for size in (8, 16, 8)]
    parts = [cudnn.input(cudnn.random.normal(dims), HALF, nhwc) for dims in shapes]
    expected = np.concatenate([part.values for part in parts], axis)
    graph, y = Graph(cudnn), cudnn.output(expected.shape, HALF, nhwc)
    graph.add("CONCAT", axis=axis, input_descs=parts, output_desc=y)
    graph.run()
    cudnn.check(y, expected, exact=True)


@pytest.mark.unrecorded
def test_concatenate_keeps_every_bit_of_long_integers(cudnn):
    parts = [cudnn.input(np.array([[2**62 + 1, -(2**60) - i]]), INT64) for i in (1, 3)]
    graph, y = Graph(cudnn), cudnn.output((2, 2), INT64)
    graph.add("CONCAT", axis=0, input_descs=parts, output_desc=y)
    graph.run()
    assert y.read_bytes().tobytes() == b"".join(part.read_bytes().tobytes() for part in parts)


@pytest.mark.unrecorded
def test_concatenate_leaves_the_part_that_is_in_place(cudnn):
    y = cudnn.inout(cudnn.random.normal((2, 11, 3, 4)))
    extra = cudnn.input(cudnn.random.normal((2, 3, 3, 4)))
    graph = Graph(cudnn)
    first = graph.declare(DIMS, FLOAT, y.strides)
    graph.pointers[first.uid] = y.address
    graph.add("CONCAT", axis=1, input_descs=[first, extra], output_desc=y, inplace_index=0)
    graph.run()
    cudnn.check(y, np.concatenate([y.values[:, :8], extra.values], 1), exact=True)


@pytest.mark.parametrize(
    "stored", [pytest.param(False, marks=pytest.mark.unrecorded), True], ids=["virtual", "stored"]
)
def test_concatenate_then_convolve(cudnn, stored):
    plan = shape((2, 16, 3, 4), (8, 16, 1, 1))
    *parts, w = (cudnn.input(cudnn.random.integers(dims), HALF, nhwc) for dims in (DIMS, DIMS, plan.w))
    graph = Graph(cudnn)
    joined = (cudnn.output if stored else graph.virtual)(plan.x, HALF, nhwc)
    graph.add("CONCAT", axis=1, input_descs=parts, output_desc=joined)
    y = convolve(graph, plan.conv, joined, w, cudnn.output(plan.y, HALF, nhwc))
    graph.run()
    cudnn.check(
        y, plan.conv.forward(np.concatenate([part.values for part in parts], 1), w.values), exact=True
    )
