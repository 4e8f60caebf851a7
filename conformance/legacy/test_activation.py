"""cudnnActivationForward and its descriptor."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import DOUBLE, FLOAT, FLOAT_TYPES, HALF, INT8, nchw, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, nulls, unset
from .activation import DIMS, MODES, activation_descriptor, check_forward, every_mode, forward_arguments


@every_mode
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_forward(cudnn, dtype, mode):
    check_forward(cudnn, cudnn.input(2 * cudnn.random.normal(DIMS), dtype), cudnn.output(DIMS, dtype), mode)


@every_mode
def test_in_place_with_blend(cudnn, mode):
    x = cudnn.inout(cudnn.random.normal(DIMS), FLOAT, nhwc)
    check_forward(cudnn, x, x, mode, alpha=2, beta=-0.5)


@pytest.mark.parametrize(("x_layout", "y_layout"), [(nchw, nhwc), (pitched, nchw), (nhwc, pitched)])
def test_layouts_are_independent(cudnn, x_layout, y_layout):
    x = cudnn.input(cudnn.random.integers(DIMS), FLOAT, x_layout)
    check_forward(cudnn, x, cudnn.output(DIMS, FLOAT, y_layout), "RELU", exact=True)


@every_mode
@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE], ids=str)
@pytest.mark.parametrize("propagate_nan", [True, False], ids=["propagate", "drop"])
def test_special_values(cudnn, propagate_nan, dtype, mode):
    values = np.resize([np.nan, np.inf, -np.inf, 1000, -1000, 89, -89, 0, 1], (1, 3, 3, 3))
    x, y = cudnn.input(values, dtype), cudnn.output(values.shape, dtype)
    check_forward(
        cudnn, x, y, mode, propagate_nan=propagate_nan, scale=np.where(abs(values) == 1000, 1000, 89)
    )


def test_int8_relu(cudnn):
    x = cudnn.input(cudnn.random.integers((2, 4, 3, 3), -128, 127), INT8, nhwc)
    check_forward(cudnn, x, cudnn.output(x.dims, INT8, nhwc), "RELU")


@given(
    dims=strategies.shapes(3, 6),
    dtype=strategies.float_types,
    x_layout=strategies.layouts,
    y_layout=st.none() | strategies.layouts,
    mode=st.sampled_from(MODES),
    scales=strategies.blends,
)
def test_any_tensor(cudnn, dims, dtype, x_layout, y_layout, mode, scales):
    x = (cudnn.input if y_layout else cudnn.inout)(cudnn.random.normal(dims), dtype, x_layout)
    y = cudnn.output(dims, dtype, y_layout, beta=scales[1]) if y_layout else x
    check_forward(cudnn, x, y, mode, *scales, scale=3)


def test_descriptor_round_trip(cudnn):
    desc = activation_descriptor(cudnn, "SWISH", 0.1)
    cudnn.cudnnSetActivationDescriptorSwishBeta(desc, 1.7)
    expected = [cudnn.CUDNN_ACTIVATION_SWISH, cudnn.CUDNN_PROPAGATE_NAN, 0.1]
    cudnn.check_value(cudnn.query("cudnnGetActivationDescriptor", desc), expected)
    cudnn.check_value(cudnn.query("cudnnGetActivationDescriptorSwishBeta", desc), 1.7)


def test_swish_beta_is_not_coef(cudnn):
    desc = cudnn.create("ActivationDescriptor")
    cudnn.cudnnSetActivationDescriptor(desc, "CUDNN_ACTIVATION_SWISH", "CUDNN_PROPAGATE_NAN", 3.0)
    cudnn.check_value(cudnn.query("cudnnGetActivationDescriptorSwishBeta", desc), 1.0)


BAD_DESCRIPTORS = {"activationDesc-null": None, "mode-unknown": 99, "reluNanOpt-unknown": 99}


@pytest.mark.parametrize("fault", BAD_DESCRIPTORS)
def test_bad_descriptor(cudnn, fault):
    name = "cudnnSetActivationDescriptor"
    good = cudnn.named(name, cudnn.create("ActivationDescriptor"), 0, 0, 0.0)
    check_bad_call(cudnn, name, good, fault, BAD_DESCRIPTORS[fault])


BAD_CALLS = {
    **nulls("handle", "activationDesc", "alpha", "xDesc", "x", "beta", "yDesc", "y"),
    "activationDesc-identity": lambda cudnn: activation_descriptor(cudnn, "IDENTITY"),
    "xDesc-unset": unset("TensorDescriptor"),
    "yDesc-shape": described((2, 4, 3, 4)),
    "yDesc-rank": described((*DIMS, 1)),
    "yDesc-type": described(DIMS, HALF),
}


@pytest.mark.parametrize("fault", BAD_CALLS)
def test_bad_call(cudnn, fault):
    x, y = cudnn.input(cudnn.random.normal(DIMS)), cudnn.output(DIMS)
    good = forward_arguments(cudnn, activation_descriptor(cudnn, "RELU"), x, y)
    check_bad_call(cudnn, "cudnnActivationForward", good, fault, BAD_CALLS[fault])
