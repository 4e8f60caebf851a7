"""The causal convolutions of cuDNN 9.22 and later. They take a stream, and no handle."""

import numpy as np
import pytest

from ..harness import DOUBLE, FLOAT, FLOAT_TYPES, HALF, nchw
from ..harness.faults import check_bad_call, fault_cases, nulls
from ..harness.gradients import measured_gradients
from ..harness.layouts import strides_in_order
from ..reference import causal_convolution as reference

IDENTITY, SILU = "CUDNN_CAUSAL_CONV1D_ACTIVATION_IDENTITY", "CUDNN_CAUSAL_CONV1D_ACTIVATION_SILU"
# batch, dim, seqLen, kernelSize
SHAPES = {"short": (2, 5, 19, 4), "one-channel": (1, 1, 9, 2), "filter-outlasts-signal": (3, 2, 3, 16)}


def channels_last(dims):
    return strides_in_order(dims, [0, 2, 1] if len(dims) == 3 else [1, 0])


def plain_calls(cudnn, shape, dtype=FLOAT, form="", activation=SILU):
    """The arguments of the forward and the backward call, by name."""
    (batch, dim, length, taps), layout = shape, channels_last if form else nchw
    x, dy = (cudnn.input(cudnn.random.normal((batch, dim, length)), dtype, layout) for _ in range(2))
    w = cudnn.input(cudnn.random.normal((dim, taps)), dtype, layout)
    bias = cudnn.input(cudnn.random.normal((dim,)), dtype)
    y, dx = (cudnn.output(x.dims, dtype, layout) for _ in range(2))
    dw, dbias = (
        cudnn.output(w.dims, dtype.compute, layout, beta=1),
        cudnn.output((dim,), dtype.compute, beta=1),
    )
    name, types = f"cudnnCausalConv1d{form}", (dtype.enum, dtype.compute.enum)
    return (
        cudnn.named(f"{name}Forward", None, x, w, bias, y, *shape, dtype.enum, activation),
        cudnn.named(f"{name}Backward", None, x, w, bias, dy, dx, dw, dbias, *shape, *types, activation),
    )


def check_plain(cudnn, shape, dtype, form, activation):
    forward, backward = plain_calls(cudnn, shape, dtype, form, activation)
    cudnn.call(f"cudnnCausalConv1d{form}Forward", *forward.values())
    cudnn.call(f"cudnnCausalConv1d{form}Backward", *backward.values())
    x, w, bias, dy = (backward[name].values for name in ("x", "weight", "bias", "dy"))
    biased = reference.forward(x, w) + bias[:, None]
    cudnn.check(forward["y"], reference.silu(biased) if activation == SILU else biased)
    d_biased = dy * reference.silu_slope(biased) if activation == SILU else dy
    dx, dw = reference.backward(x, w, d_biased)
    cudnn.check(backward["dx"], dx)
    cudnn.check(backward["dweight"], backward["dweight"].values + dw)
    cudnn.check(backward["dbias"], backward["dbias"].values + d_biased.sum((0, 2)))


@pytest.mark.parametrize("form", ["", pytest.param("Nwh", marks=pytest.mark.unrecorded)], ids=["nhw", "nwh"])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_types(cudnn, dtype, form):
    check_plain(cudnn, SHAPES["short"], dtype, form, SILU)


@pytest.mark.unrecorded
@pytest.mark.parametrize("form", ["", "Nwh"], ids=["nhw", "nwh"])
@pytest.mark.parametrize("name", SHAPES)
def test_shapes(cudnn, name, form):
    check_plain(cudnn, SHAPES[name], FLOAT, form, IDENTITY)


@pytest.mark.unrecorded
def test_a_later_nan_does_not_reach_earlier_samples(cudnn):
    forward, _ = plain_calls(cudnn, (2, 16, 70, 3), activation=IDENTITY)
    x = forward["x"]
    x.write(np.where(np.arange(70) == 41, np.nan, x.values))
    cudnn.cudnnCausalConv1dForward(*forward.values())
    expected = reference.forward(x.values, forward["weight"].values) + forward["bias"].values[:, None]
    cudnn.check(forward["y"], expected)


def gated_calls(cudnn, dtype=FLOAT):
    batch, dim, length, projection_taps, mixer_taps = shape = 2, 2, 7, 3, 4
    dims = [(batch, 3 * dim, length), (3 * dim, projection_taps), (dim, mixer_taps), (dim,)]
    inputs = [cudnn.input(cudnn.random.normal(each), dtype) for each in dims]
    y, gated = (cudnn.output((batch, dim, length), dtype) for _ in range(2))
    dy = cudnn.input(cudnn.random.normal(y.dims), dtype)
    gradients = [
        cudnn.output(dims[0], dtype),
        *(cudnn.inout(np.zeros(each), dtype.compute) for each in dims[1:]),
    ]
    types = dtype.enum, dtype.compute.enum
    return (
        cudnn.named("cudnnB2BCausalConv1dForward", None, *inputs, y, gated, *shape, dtype.enum),
        cudnn.named("cudnnB2BCausalConv1dBackward", None, *inputs, y, dy, *gradients, *shape, *types),
    )


@pytest.mark.unrecorded
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_back_to_back(cudnn, dtype):
    forward, backward = gated_calls(cudnn, dtype)
    cudnn.cudnnB2BCausalConv1dForward(*forward.values())
    cudnn.cudnnB2BCausalConv1dBackward(*backward.values())
    inputs = {name: forward[name].values for name in ("x", "weightsProj", "weightsMixer", "skipBias")}
    for name, expected in zip(("y", "yGated"), reference.gated(*inputs.values()), strict=True):
        cudnn.check(forward[name], expected)

    def loss(**values):
        return np.sum(reference.gated(*values.values())[1] * backward["dy"].values)

    # The backward call reads y as it was stored, and finite differences are about as good as float.
    for name, gradient in measured_gradients(loss, inputs).items():
        cudnn.check(backward[f"d{name}"], gradient, through=FLOAT if dtype is DOUBLE else dtype)


def long_calls(cudnn, shape, dtype=FLOAT, form="FFT"):
    batch, dim, length, taps = shape
    x, dy = (cudnn.input(cudnn.random.normal((batch, dim, length)), dtype) for _ in range(2))
    w = cudnn.input(cudnn.random.normal((dim, taps)), dtype)
    y, dx, dw = (cudnn.output(like.dims, dtype) for like in (x, x, w))
    rest, saved = [*shape, dtype.enum], [x, w]
    if form == "LongFFT":
        sizes = cudnn.query("cudnnLongFFTCausalConv1dGetBufferSizes", *rest)
        rest, saved = [*rest, cudnn.workspace(sizes[0]), sizes[0], cudnn.workspace(sizes[1]), sizes[1]], []
    return (
        cudnn.named(f"cudnn{form}CausalConv1dForward", None, x, w, y, *rest),
        cudnn.named(f"cudnn{form}CausalConv1dBackward", None, *saved, dy, dx, dw, *rest),
    )


@pytest.mark.unrecorded
@pytest.mark.parametrize(
    ("form", "shape", "dtype"),
    [
        ("FFT", (2, 3, 256, 128), FLOAT),
        ("FFT", (1, 2, 256, 128), HALF),
        *(("FFT", (2, 3, 1024, 512), dtype) for dtype in FLOAT_TYPES),
        ("LongFFT", (2, 1, 4096, 4096), FLOAT),
    ],
    ids=str,
)
def test_long_filters(cudnn, form, shape, dtype):
    forward, backward = long_calls(cudnn, shape, dtype, form)
    cudnn.call(f"cudnn{form}CausalConv1dForward", *forward.values())
    cudnn.call(f"cudnn{form}CausalConv1dBackward", *backward.values())
    x, flipped = forward["x"].values, forward["weight"].values[:, ::-1]
    dx, d_flipped = reference.backward(x, flipped, backward["dy"].values)
    cudnn.check(forward["y"], reference.forward(x, flipped))
    cudnn.check(backward["dx"], dx)
    cudnn.check(backward["dweight"], d_flipped[:, ::-1])


SIZES = {"batch-zero": 0, "dim-negative": -1, "seqLen-zero": 0, "dataType-integer": "CUDNN_DATA_INT32"}
BAD_CALLS = {
    "CausalConv1dForward": SIZES
    | nulls("x", "weight", "bias", "y")
    | {"kernelSize-zero": 0, "activation-unknown": 2},
    "CausalConv1dBackward": nulls("dy", "dx", "dweight", "dbias") | {"dwDataType-half": HALF.enum},
    "B2BCausalConv1dForward": nulls("skipBias", "yGated")
    | {"kernelSizeProj-zero": 0, "kernelSizeMixer-zero": 0},
    "B2BCausalConv1dBackward": nulls("y", "dskipBias") | {"dwDataType-double": DOUBLE.enum},
    "LongFFTCausalConv1dForward": SIZES | nulls("reserveSpace") | {"reserveSpaceSizeInBytes-small": 16},
    "LongFFTCausalConv1dBackward": nulls("reserveSpace", "dweight") | {"reserveSpaceSizeInBytes-small": 16},
}


@pytest.mark.zdnn_only
@pytest.mark.parametrize(("function", "fault"), fault_cases(BAD_CALLS))
def test_bad_call(cudnn, function, fault):
    if function.startswith("Long"):
        calls = long_calls(cudnn, (1, 1, 8, 8), form="LongFFT")
    else:
        calls = gated_calls(cudnn) if function.startswith("B2B") else plain_calls(cudnn, SHAPES["short"])
    good = calls[function.endswith("Backward")]
    check_bad_call(cudnn, f"cudnn{function}", good, fault, BAD_CALLS[function][fault])
