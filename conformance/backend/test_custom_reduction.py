"""Reductions whose operator is a graph of the caller's, of cuDNN 9.27."""

import numpy as np
import pytest

from ..harness import FLOAT, HALF, INT32, nhwc
from ..harness.descriptors import describe
from ..harness.graphs import Graph

pytestmark = pytest.mark.unrecorded

DIMS = (3, 7, 10)


def add_reduction(graph, body, xs, ys, axes, **changes):
    """`body(graph, left, right)` combines two tuples of scalars."""
    inner = Graph(graph.cudnn)
    left, right = ([inner.virtual([1]) for _ in xs] for _ in range(2))
    tuples = {"lhs": left, "rhs": right, "output": body(inner, left, right)}
    attributes = {f"subgraph_{name}_uids": [port.uid for port in ports] for name, ports in tuples.items()}
    settings = describe(graph.cudnn, "REDUCTION", operator="CUDNN_REDUCE_TENSOR_ADD", comp_type=FLOAT)
    graph.add(
        "REDUCTION",
        desc=settings,
        xdesc=xs,
        ydesc=ys,
        dims=axes,
        subgraph=inner.finalize(),
        **attributes | changes,
    )


def binary(mode):
    return lambda graph, left, right: [graph.pointwise(mode, left[0], right[0])]


@pytest.mark.parametrize("axes", [(0,), (2,), (0, 1), (0, 1, 2)], ids=str)
def test_sum_in_a_wider_type(cudnn, axes):
    x, graph = cudnn.input(cudnn.random.normal(DIMS), HALF, nhwc), Graph(cudnn)
    expected = x.values.sum(axes, keepdims=True)
    y = cudnn.output(expected.shape, HALF)
    add_reduction(graph, binary("ADD"), [x], [y], axes, subgraph_compute_types=[FLOAT])
    graph.run()
    cudnn.check(y, expected)


def test_a_maximum_keeps_nan(cudnn):
    x, y, graph = cudnn.input([[1, np.nan, 3], [4, 6, 5]]), cudnn.output((2, 1)), Graph(cudnn)
    add_reduction(graph, binary("MAX"), [x], [y], [1])
    graph.run()
    cudnn.check(y, [[np.nan], [6]])


def test_two_streams_give_a_maximum_and_its_index(cudnn):
    def larger(graph, left, right):
        is_left = graph.pointwise("CMP_GT", left[0], right[0])
        return [graph.pointwise("BINARY_SELECT", a, b, is_left) for a, b in zip(left, right, strict=True)]

    x = cudnn.input(cudnn.random.normal(DIMS))
    first = 2**24 + 1  # A float cannot hold it.
    indices = cudnn.input(first + np.indices(DIMS)[1], INT32)
    outputs, graph = [cudnn.output((3, 1, 10), dtype) for dtype in (FLOAT, INT32)], Graph(cudnn)
    add_reduction(graph, larger, [x, indices], outputs, [1])
    graph.run(describe(cudnn, "EXECUTION_PLAN", json_representation=graph.plan().json()))
    cudnn.check(outputs[0], x.values.max(1, keepdims=True), exact=True)
    cudnn.check(outputs[1], first + x.values.argmax(1, keepdims=True))


def with_a_stranger(graph, left, _):
    return [graph.pointwise("ADD", left[0], graph.virtual([1]))]


def with_a_reduction(graph, left, _):
    return [graph.reduce("ADD", left[0], graph.virtual([1]))]


@pytest.mark.zdnn_only
@pytest.mark.parametrize(
    ("body", "axes", "changes", "naming"),
    [
        (binary("ADD"), [3], {}, "REDUCTION_DIMS"),
        (binary("ADD"), [1, 1], {}, "REDUCTION_DIMS"),
        (binary("ADD"), [2], {}, "cannot reduce"),
        (binary("ADD"), [1], {"subgraph_lhs_uids": [1, 2]}, "LHS_UIDS"),
        (binary("ADD"), [1], {"subgraph_output_uids": [666]}, "tensor 666"),
        (with_a_stranger, [1], {}, "no argument"),
        (with_a_reduction, [1], {}, "can only combine"),
    ],
)
def test_bad_reduction(cudnn, body, axes, changes, naming):
    graph = Graph(cudnn)
    with cudnn.refused(None, naming):
        add_reduction(graph, body, [graph.virtual(DIMS)], [graph.virtual((3, 1, 10))], axes, **changes)
