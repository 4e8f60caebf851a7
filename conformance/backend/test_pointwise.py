"""Pointwise operations: every mode, broadcasting, and the kinds and types of tensors."""

import numpy as np
import pytest

from zdnn.codegen import spec

from ..harness import (
    BFLOAT16,
    DOUBLE,
    FLOAT,
    HALF,
    INT8,
    INT32,
    INT64,
    UINT8,
    assert_gradient,
    nchw,
    nhwc,
    pitched,
)
from ..harness.graphs import Graph
from ..harness.small_types import BOOLEAN, BYTE_BOOLEAN, FP8_E4M3, FP8_E5M2
from ..reference.pointwise import ACTIVATIONS, INPUT_COUNTS, pointwise
from .cases import cases

DIMS = (2, 16, 3, 2)
NEWER_THAN_THE_RECORDINGS = {"FLOOR_MOD"}
PARAMETERS = {
    "RELU": {"relu_lower_clip": -0.5, "relu_upper_clip": 1.25, "relu_lower_clip_slope": 0.125},
    "ELU": {"elu_alpha": 0.75},
    "SOFTPLUS": {"softplus_beta": 2.5},
    "SWISH": {"swish_beta": 1.75},
}


def operands(cudnn, mode, dims=DIMS):
    """Inputs on which the mode is well conditioned, and takes all its branches."""
    count = INPUT_COUNTS[mode]
    if mode.startswith(("CMP", "LOGICAL", "BINARY")):
        return [cudnn.random.integers(dims, -1, 1) for _ in range(count)]
    if mode in ("LOG", "SQRT", "RSQRT", "POW"):
        return [cudnn.random.uniform(dims, 0.25, 3) for _ in range(count)]
    return [cudnn.random.uniform(dims) if mode == "TAN" else cudnn.random.normal(dims) for _ in range(count)]


def run(cudnn, mode, inputs, dtype=FLOAT, layout=nhwc, **keywords):
    y = cudnn.output(np.broadcast_shapes(*(tensor.dims for tensor in inputs)), dtype, layout)
    graph = Graph(cudnn)
    graph.pointwise(mode, *inputs, out=y, **{"compute": dtype.compute, **keywords})
    graph.run()
    return y


def check_mode(cudnn, mode, dtype=FLOAT, **parameters):
    inputs = [cudnn.input(values, dtype, nhwc) for values in operands(cudnn, mode)]
    y = run(cudnn, mode, inputs, dtype, **parameters)
    expected = pointwise(mode, *(tensor.values for tensor in inputs), **parameters)
    # NVIDIA's tanh is a hardware approximation, good to 11 bits, but zdnn's is held to full precision.
    is_approximate = mode.startswith("TANH")
    cudnn.check(y, expected, through=HALF if is_approximate else None)
    if is_approximate and cudnn.is_zdnn:
        cudnn.check(y, expected, recorded=False)


def test_the_reference_has_every_mode():
    names = spec.load().enums["cudnnPointwiseMode_t"]
    assert {name.removeprefix("CUDNN_POINTWISE_") for name in names} == set(INPUT_COUNTS)


@pytest.mark.parametrize("mode", cases(INPUT_COUNTS, NEWER_THAN_THE_RECORDINGS))
def test_mode(cudnn, mode):
    check_mode(cudnn, mode, **({"axis": 2} if mode == "GEN_INDEX" else {}))


@pytest.mark.unrecorded
@pytest.mark.parametrize("dtype", [DOUBLE, HALF, BFLOAT16], ids=str)
@pytest.mark.parametrize("mode", INPUT_COUNTS)
def test_mode_in_other_types(cudnn, mode, dtype):
    check_mode(cudnn, mode, dtype, **({"axis": 1} if mode == "GEN_INDEX" else {}))


@pytest.mark.parametrize("direction", ["FWD", "BWD"])
@pytest.mark.parametrize("name", PARAMETERS)
def test_parameters(cudnn, name, direction):
    check_mode(cudnn, f"{name}_{direction}", **PARAMETERS[name])


@pytest.mark.unrecorded
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_gradient_matches_finite_differences(cudnn, name):
    parameters = PARAMETERS.get(name, {})
    x, dy = (cudnn.input(cudnn.random.normal(DIMS), DOUBLE) for _ in range(2))

    def forward(values):
        return run(cudnn, f"{name}_FWD", [cudnn.input(values, DOUBLE)], DOUBLE, **parameters).read()

    assert_gradient(
        forward, x.values, dy.values, run(cudnn, f"{name}_BWD", [x, dy], DOUBLE, **parameters).read()
    )


@pytest.mark.unrecorded
@pytest.mark.parametrize("direction", ["FWD", "BWD"])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_do_not_overflow(cudnn, name, direction):
    x = cudnn.input(np.reshape([-1e9, -200, -89, -20, 20, 89, 200, 1e9], (1, 8, 1, 1)))
    inputs = [x, cudnn.input(np.ones(x.dims))][: INPUT_COUNTS[f"{name}_{direction}"]]
    expected = pointwise(f"{name}_{direction}", *(tensor.values for tensor in inputs))
    cudnn.check(run(cudnn, f"{name}_{direction}", inputs), expected, scale=np.maximum(1, np.abs(expected)))


@pytest.mark.parametrize("propagation", ["PROPAGATE_NAN", "NOT_PROPAGATE_NAN"])
@pytest.mark.parametrize("mode", ["RELU_FWD", "MAX", "MIN"])
def test_nan_setting_changes_nothing(cudnn, mode, propagation):
    x = cudnn.input(np.resize([np.nan, -np.inf, np.inf, -1, 1], DIMS), FLOAT, nhwc)
    inputs = [x, cudnn.input(np.zeros(DIMS), FLOAT, nhwc)][: INPUT_COUNTS[mode]]
    y = run(cudnn, mode, inputs, nan_propagation=f"CUDNN_{propagation}")
    cudnn.check(y, pointwise(mode, *(tensor.values for tensor in inputs)), exact=True)


@pytest.mark.parametrize(
    "dims",
    [(DIMS, (1, 16, 1, 1)), (DIMS, (1, 1, 1, 1)), (DIMS, (2, 1, 3, 2)), ((2, 1, 3, 1), (1, 16, 1, 2))],
    ids=["channel", "scalar", "pixel", "both"],
)
def test_broadcasting(cudnn, dims):
    x, b = (cudnn.input(cudnn.random.integers(each), FLOAT, nhwc) for each in dims)
    cudnn.check(run(cudnn, "SUB", [x, b]), x.values - b.values, exact=True)


def test_layouts_are_independent(cudnn):
    x, b = (cudnn.input(cudnn.random.integers(DIMS), FLOAT, layout) for layout in (nchw, pitched))
    cudnn.check(run(cudnn, "MUL", [x, b]), x.values * b.values, exact=True)


def test_alphas_scale_the_inputs(cudnn):
    x, b = (cudnn.input(cudnn.random.integers(DIMS), FLOAT, nhwc) for _ in range(2))
    cudnn.check(
        run(cudnn, "MAX", [x, b], alphas=(2, -0.5)), np.maximum(2 * x.values, -0.5 * b.values), exact=True
    )


@pytest.mark.parametrize("dtype", [HALF, BFLOAT16, INT8, UINT8, INT32, INT64, FP8_E4M3, FP8_E5M2], ids=str)
def test_identity_converts(cudnn, dtype):
    x = cudnn.input(cudnn.random.normal(DIMS) ** 3 * 16, FLOAT, nhwc)
    cudnn.check(run(cudnn, "IDENTITY", [x], dtype), x.values, exact=True)


@pytest.mark.parametrize("dtype", [HALF, INT8, INT32, FP8_E4M3, FP8_E5M2], ids=str)
def test_narrow_inputs_widen_exactly(cudnn, dtype):
    x = cudnn.input(cudnn.random.normal(DIMS) ** 3 * 10, dtype, nhwc)
    cudnn.check(run(cudnn, "IDENTITY", [x]), x.values, exact=True)


@pytest.mark.parametrize("dtype", [HALF, BFLOAT16, INT8], ids=str)
def test_virtual_tensor_rounds_to_its_type(cudnn, dtype):
    x, y = cudnn.input(cudnn.random.normal(DIMS) * 9, FLOAT, nhwc), cudnn.output(DIMS, FLOAT, nhwc)
    graph = Graph(cudnn)
    graph.pointwise("NEG", graph.pointwise("NEG", x, out=graph.virtual(DIMS, dtype, nhwc)), out=y)
    graph.run()
    cudnn.check(y, dtype.round(x.values), exact=True)


@pytest.mark.parametrize("mode", ["ADD", "MUL", "DIV", "MOD", "CMP_GT"])
def test_integer_arithmetic_is_exact(cudnn, mode):
    x = cudnn.input(cudnn.random.integers(DIMS, -(2**27), 2**27), INT32, nhwc)
    b = cudnn.input(2 * cudnn.random.integers(DIMS) + 1 + (x.values if mode == "CMP_GT" else 0), INT32, nhwc)
    cudnn.check(run(cudnn, mode, [x, b], INT32, compute=INT32), np.trunc(pointwise(mode, x.values, b.values)))


@pytest.mark.unrecorded
def test_double_arithmetic_on_float_tensors(cudnn):
    x, b = cudnn.input(np.full(DIMS, 2.0**24)), cudnn.input(np.ones(DIMS))
    graph, y = Graph(cudnn), cudnn.output(DIMS)
    total = graph.pointwise("ADD", x, b, out=graph.virtual(DIMS, DOUBLE), compute=DOUBLE)
    graph.pointwise("SUB", total, x, out=y, compute=DOUBLE)
    graph.run()
    cudnn.check(y, b.values, exact=True)


def bits_port(graph, packed, dims):
    port = graph.declare(dims, BOOLEAN, nhwc(dims))
    graph.pointers[port.uid] = packed.address
    return port


def as_bits(truths):
    return np.packbits(np.moveaxis(truths, 1, -1).reshape(-1), bitorder="little")


def test_booleans_are_written_eight_to_a_byte(cudnn):
    x, b = (cudnn.input(cudnn.random.normal(DIMS), FLOAT, nhwc) for _ in range(2))
    graph, packed = Graph(cudnn), cudnn.output([x.values.size // 8], UINT8)
    graph.pointwise("CMP_GT", x, b, out=bits_port(graph, packed, DIMS))
    graph.run()
    cudnn.check(packed, as_bits(x.values > b.values))


def test_booleans_are_read_eight_to_a_byte(cudnn):
    x, b = (cudnn.input(cudnn.random.normal(DIMS), FLOAT, nhwc) for _ in range(2))
    mask = cudnn.random.normal(DIMS) > 0
    graph, y = Graph(cudnn), cudnn.output(DIMS, FLOAT, nhwc)
    graph.pointwise("BINARY_SELECT", x, b, bits_port(graph, cudnn.input(as_bits(mask), UINT8), DIMS), out=y)
    graph.run()
    cudnn.check(y, np.where(mask, x.values, b.values), exact=True)


@pytest.mark.unrecorded
def test_bits_after_the_last_boolean_survive(cudnn):
    x = cudnn.input(np.ones((1, 11, 1, 1)))
    graph, packed = Graph(cudnn), cudnn.inout([0xFF, 0xFF], UINT8)
    graph.pointwise("LOGICAL_NOT", x, out=bits_port(graph, packed, x.dims))
    graph.run()
    cudnn.check(packed, [0, 0xF8])


@pytest.mark.unrecorded
def test_byte_booleans(cudnn):
    x, b = (cudnn.input(cudnn.random.integers(DIMS, 0, 1), BYTE_BOOLEAN) for _ in range(2))
    cudnn.check(
        run(cudnn, "LOGICAL_OR", [x, b], BYTE_BOOLEAN, compute=BOOLEAN), np.maximum(x.values, b.values)
    )


@pytest.mark.parametrize("mode", ["LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT"])
def test_logic_on_booleans(cudnn, mode):
    truths = [cudnn.random.normal(DIMS) > 0 for _ in range(INPUT_COUNTS[mode])]
    graph, packed = Graph(cudnn), cudnn.output([truths[0].size // 8], UINT8)
    inputs = [bits_port(graph, cudnn.input(as_bits(each), UINT8), DIMS) for each in truths]
    graph.pointwise(mode, *inputs, out=bits_port(graph, packed, DIMS), compute=BOOLEAN)
    graph.run()
    cudnn.check(packed, as_bits(pointwise(mode, *truths) > 0))


def test_mask_is_rounded_to_an_integer(cudnn):
    x, b = (cudnn.input(np.full(DIMS, value), FLOAT, nhwc) for value in (1, 0))
    mask = cudnn.input(np.resize([np.nan, -2, -0.5, 0, 0.25, 0.75, 1], DIMS), FLOAT, nhwc)
    cudnn.check(run(cudnn, "BINARY_SELECT", [x, b, mask]), np.resize([0, 1, 0, 0, 0, 1, 1], DIMS), exact=True)


def test_causal_mask(cudnn):
    dims = (1, 8, 8, 8)
    x, y = cudnn.input(cudnn.random.normal(dims), FLOAT, nhwc), cudnn.output(dims, FLOAT, nhwc)
    graph = Graph(cudnn)
    rows, columns = (
        graph.pointwise("GEN_INDEX", x, out=graph.virtual(dims, INT32, nhwc), axis=a) for a in (2, 3)
    )
    keep = graph.pointwise("CMP_GE", rows, columns, out=graph.virtual(dims, BOOLEAN, nhwc), compute=BOOLEAN)
    graph.pointwise("BINARY_SELECT", x, graph.by_value(-np.inf), keep, out=y)
    graph.run()
    cudnn.check(y, np.where(np.tri(8) > 0, x.values, -np.inf), exact=True)


@pytest.mark.parametrize("dtype", [FLOAT, HALF, INT32], ids=str)
def test_by_value_scalar_is_read_at_each_execution(cudnn, dtype):
    x, y = cudnn.input(cudnn.random.integers(DIMS), FLOAT, nhwc), cudnn.output(DIMS, FLOAT, nhwc)
    graph = Graph(cudnn)
    scale = graph.by_value(3, dtype)
    graph.pointwise("MUL", x, scale, out=y)
    plan = graph.plan()
    for factor in (3, -2):
        host = dtype.encode([factor])
        graph.pointers[scale.uid] = host.ctypes.data
        graph.run(plan)
        cudnn.check(y, factor * x.values, exact=True)


@pytest.mark.unrecorded
@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE, INT64], ids=str)
def test_constant_is_copied_when_it_is_set(cudnn, dtype):
    x, y = cudnn.input(cudnn.random.integers(DIMS)), cudnn.output(DIMS)
    graph, host = Graph(cudnn), dtype.encode([-5])
    constant = graph.declare([1], dtype, [1], is_by_value=True, constant_value=host.ctypes.data)
    host[0] = 0
    graph.pointwise("MUL", x, constant, out=y)
    graph.run()
    cudnn.check(y, -5 * x.values, exact=True)


def test_in_place(cudnn):
    x = cudnn.inout(cudnn.random.normal(DIMS), FLOAT, nhwc)
    graph = Graph(cudnn)
    y = graph.declare(x.dims, x.dtype, x.strides)
    graph.pointers[y.uid] = x.address
    graph.pointwise("EXP", x, out=y)
    graph.run()
    cudnn.check(x, np.exp(x.values))
