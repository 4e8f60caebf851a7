"""Convolution graphs, alone and with the tails that frameworks fuse."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import FLOAT, FLOAT_TYPES, HALF, INT8, nchw, nhwc, strategies
from ..harness.graphs import Graph
from ..legacy.convolution import PLAIN, shape, shapes
from ..reference.blending import blend
from ..reference.pointwise import pointwise
from .convolution import DIRECTIONS, check_convolution, convolve, expected_result, simple_graph

ALIGNED = shape((2, 16, 6, 5), (16, 16, 3, 3), padding=1)
UNEVEN = shape((2, 8, 9, 10), (16, 8, 2, 3), (0, 2), (2, 1), (2, 1))
SHAPES = {
    "3x3": ALIGNED,
    "asymmetric": replace(UNEVEN, conv=replace(UNEVEN.conv, post_padding=(1, 0))),
    "flipped": shape((2, 3, 7, 8), (5, 3, 2, 3), (0, 1), (1, 2), flip=True),
    "grouped": shape((2, 6, 6, 6), (9, 2, 3, 3), padding=1),
    "depthwise": shape((2, 16, 8, 8), (16, 1, 3, 3), padding=1, stride=2),
    "1d": shape((2, 3, 12), (4, 3, 3), padding=1, stride=2),
    "3d": shape((2, 4, 4, 5, 6), (6, 2, 2, 3, 3), (0, 1, 1), (1, 2, 1), (1, 1, 2)),
}

every_direction = pytest.mark.parametrize("direction", DIRECTIONS)
both_layouts = pytest.mark.parametrize("layout", [nchw, nhwc])


@every_direction
@both_layouts
@pytest.mark.parametrize("name", SHAPES)
def test_indexing(cudnn, name, layout, direction):
    check_convolution(cudnn, SHAPES[name], direction, layouts=(layout,) * 3)


@every_direction
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_precision(cudnn, dtype, direction):
    check_convolution(cudnn, ALIGNED, direction, dtype, (nhwc,) * 3, exact=False)


@every_direction
@pytest.mark.parametrize(("alpha", "beta"), [(0.5, 0), (-2, 0.25)])
def test_blends(cudnn, alpha, beta, direction):
    check_convolution(cudnn, PLAIN, direction, alpha=alpha, beta=beta)


@every_direction
@given(
    shape=shapes(),
    dtype=strategies.float_types,
    layouts=st.tuples(*[strategies.layouts] * 3),
    scales=strategies.blends,
    data=st.data(),
)
def test_any_convolution(cudnn, direction, shape, dtype, layouts, scales, data):
    after = tuple(before + data.draw(st.integers(0, 2)) for before in shape.conv.padding)
    shape = replace(shape, conv=replace(shape.conv, post_padding=after))
    check_convolution(cudnn, shape, direction, dtype, layouts, *scales)


@every_direction
def test_group_axis(cudnn, direction):
    grouped = SHAPES["grouped"]
    position = DIRECTIONS[direction][1]
    plain = [cudnn.random.integers(dims) for dims in (grouped.x, grouped.w, grouped.y)]
    split = [(*a.shape[:axis], 3, -1, *a.shape[axis + 1 :]) for a, axis in zip(plain, (1, 0, 1), strict=True)]
    values = [array.reshape(dims) for array, dims in zip(plain, split, strict=True)]
    tensors = [cudnn.output(v.shape) if i == position else cudnn.input(v) for i, v in enumerate(values)]
    graph = Graph(cudnn)
    convolve(graph, grouped.conv, *tensors, direction)
    graph.run()
    cudnn.check(
        tensors[position], expected_result(grouped, direction, *plain).reshape(split[position]), exact=True
    )


def fused_graph(
    cudnn, dtype, layout, activation="RELU_FWD", z_scale=0.5, z_is_y=False, z_values=None, **parameters
):
    """PyTorch's graph: convolution, add z, add bias, activation."""
    x, w = (cudnn.input(cudnn.random.integers(dims, -2, 2), dtype, layout) for dims in (ALIGNED.x, ALIGNED.w))
    side_type = dtype if dtype.is_float else FLOAT
    bias = cudnn.input(cudnn.random.integers((1, 16, 1, 1)), side_type, layout)
    z_values = cudnn.random.integers(ALIGNED.y) if z_values is None else z_values
    z = (cudnn.inout if z_is_y else cudnn.input)(z_values, dtype, layout)
    y = z if z_is_y else cudnn.output(ALIGNED.y, dtype, layout)
    graph = Graph(cudnn)
    result = convolve(graph, ALIGNED.conv, x, w, graph.virtual(ALIGNED.y, dtype.compute, layout))
    z_port = graph.declare(z.dims, z.dtype, z.strides)
    graph.pointers[z_port.uid] = z.address
    result = graph.pointwise("ADD", result, z_port, alphas=(1, z_scale), compute=dtype.compute)
    graph.pointwise(activation, graph.pointwise("ADD", result, bias), out=y, **parameters)
    total = blend(1, ALIGNED.conv.forward(x.values, w.values), z_scale, z.values) + bias.values
    return graph, y, pointwise(activation, total)


@both_layouts
@pytest.mark.parametrize("dtype", [*FLOAT_TYPES, INT8], ids=str)
@pytest.mark.parametrize("z_is_y", [False, True], ids=["apart", "z-is-y"])
def test_add_bias_relu(cudnn, z_is_y, dtype, layout):
    graph, y, expected = fused_graph(cudnn, dtype, layout, z_is_y=z_is_y)
    graph.run()
    cudnn.check(y, expected, exact=True)


@pytest.mark.parametrize("activation", ["IDENTITY", "SIGMOID_FWD", "ELU_FWD", "GELU_FWD", "SWISH_FWD"])
def test_other_activations(cudnn, activation):
    graph, y, expected = fused_graph(cudnn, HALF, nhwc, activation)
    graph.run()
    cudnn.check(y, expected)


@both_layouts
def test_z_is_not_read_when_its_factor_is_zero(cudnn, layout):
    graph, y, expected = fused_graph(cudnn, FLOAT, layout, "RELU_FWD", 0, True, np.full(ALIGNED.y, np.nan))
    graph.run()
    cudnn.check(y, expected, exact=True)


@both_layouts
def test_operations_may_come_in_any_order(cudnn, layout):
    graph, y, expected = fused_graph(cudnn, FLOAT, layout)
    graph.operations.reverse()
    graph.run()
    cudnn.check(y, expected, exact=True)


@both_layouts
@pytest.mark.parametrize("dtype", [FLOAT, HALF], ids=str)
def test_fused_relu_keeps_nan_when_asked(cudnn, dtype, layout):
    z = np.resize([np.nan, 1, -np.inf], ALIGNED.y)
    graph, y, expected = fused_graph(cudnn, dtype, layout, z_values=z, nan_propagation="CUDNN_PROPAGATE_NAN")
    graph.run()
    cudnn.check(y, expected, exact=True)


def test_scale_and_relu_before_the_convolution(cudnn):
    x, w = (cudnn.input(cudnn.random.integers(dims), HALF, nhwc) for dims in (ALIGNED.x, ALIGNED.w))
    scale = cudnn.input(cudnn.random.integers((1, 16, 1, 1)), HALF, nhwc)
    graph = Graph(cudnn)
    scaled = graph.pointwise("MUL", x, scale)
    activated = graph.pointwise("RELU_FWD", scaled, out=graph.virtual(x.dims, HALF, nhwc))
    y = convolve(graph, ALIGNED.conv, activated, w, cudnn.output(ALIGNED.y, HALF, nhwc))
    graph.run()
    cudnn.check(y, ALIGNED.conv.forward(np.maximum(x.values * scale.values, 0), w.values), exact=True)


@pytest.mark.parametrize("lanes", [4, 32])
def test_vectorized_int8(cudnn, lanes):
    wide = shape((2, 64, 5, 4), (32, 64, 3, 3), padding=1)
    x, w = cudnn.random.integers(wide.x, -2, 2), cudnn.random.integers(wide.w, -2, 2)
    graph = Graph(cudnn)

    def in_vectors(values):
        n, c, height, width = values.shape
        return np.moveaxis(values.reshape(n, c // lanes, lanes, height, width), 2, -1)

    def port(tensor):
        dims = tensor.dims[:-1]
        declared = graph.declare(
            dims, INT8, nchw(dims), byte_alignment=32, vector_count=lanes, vectorized_dimension=1
        )
        graph.pointers[declared.uid] = tensor.address
        return declared

    expected = in_vectors(wide.conv.forward(x, w))
    y = cudnn.output(expected.shape, INT8)
    convolve(graph, wide.conv, *(port(cudnn.input(in_vectors(a), INT8)) for a in (x, w)), port(y))
    graph.run()
    cudnn.check(y, expected)


@pytest.mark.zdnn_only
@both_layouts
def test_ordinary_convolution_avoids_reference_kernels(cudnn, layout):
    graph, y, expected = simple_graph(cudnn, ALIGNED, FLOAT, layout)
    with cudnn.trace() as lines:
        graph.run()
    steps = [line for line in lines if "step " in line and "conv" in line]
    assert steps
    assert not [step for step in steps if " ref" in step]
    cudnn.check(y, expected, exact=True)
