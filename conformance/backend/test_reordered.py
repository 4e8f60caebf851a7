"""INT8x32 filters and biases that have been through cudnnReorderFilterAndBias, as XLA passes them."""

import pytest

from ..harness import FLOAT, INT8, nchw
from ..harness.graphs import Graph
from ..legacy.convolution import shape
from ..reference import transform
from .convolution import convolve

LAYER = shape((2, 64, 5, 4), (64, 64, 3, 3), padding=1)
REORDERED = {"reordering_mode": "CUDNN_TENSOR_REORDERING_INT8x32"}


def vector_port(graph, tensor, **attributes):
    dims = tensor.dims[:-1]
    port = graph.declare(
        dims, INT8, nchw(dims), byte_alignment=32, vector_count=32, vectorized_dimension=1, **attributes
    )
    graph.pointers[port.uid] = tensor.address
    return port


@pytest.mark.parametrize("bias_kind", ["none", "marked"])
def test_reordered_filter(cudnn, bias_kind):
    x, w = cudnn.random.integers(LAYER.x, -2, 2), cudnn.random.integers(LAYER.w, -1, 1)
    graph, expected = Graph(cudnn), LAYER.conv.forward(x, w)
    y = cudnn.output(transform.vectorize(expected, 32).shape, INT8)
    filters = cudnn.input(transform.reorder_filter(w).reshape(64, 2, 3, 3, 32), INT8)
    inputs = (
        vector_port(graph, cudnn.input(transform.vectorize(x, 32), INT8)),
        vector_port(graph, filters, **REORDERED),
    )
    if bias_kind == "none":
        convolve(graph, LAYER.conv, *inputs, vector_port(graph, y))
    else:
        bias = cudnn.random.integers((1, 64, 1, 1), -30, 30)
        stored = cudnn.input(transform.reorder_bias(bias))
        sums = graph.virtual(LAYER.y, FLOAT)
        convolve(graph, LAYER.conv, *inputs, sums)
        residual = vector_port(graph, cudnn.input(0 * transform.vectorize(expected, 32), INT8))
        added = graph.pointwise("ADD", sums, residual, out=graph.virtual(LAYER.y))
        biased = graph.pointwise("ADD", added, graph.port(stored, **REORDERED))
        graph.pointwise("RELU_FWD", biased, out=vector_port(graph, y))
        expected = (expected + bias).clip(0)
    graph.run()
    cudnn.check(y, transform.vectorize(expected, 32))
