"""cudnnActivationBackward."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import DOUBLE, FLOAT, FLOAT_TYPES, HALF, assert_gradient, nchw, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, nulls
from ..reference import activation
from .activation import (
    COEF,
    DIMS,
    MODES,
    activation_descriptor,
    backward_arguments,
    check_backward,
    every_mode,
    forward_arguments,
)


def forward_pair(cudnn, mode, dims=DIMS, dtype=FLOAT, layouts=(nchw, nchw)):
    x = cudnn.input(cudnn.random.normal(dims), dtype, layouts[0])
    return x, cudnn.input(activation.forward(x.values, mode, COEF), dtype, layouts[1])


@every_mode
@pytest.mark.parametrize("layout", [nchw, pitched])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_backward(cudnn, dtype, layout, mode):
    x, y = forward_pair(cudnn, mode, DIMS, dtype, (layout, layout))
    dy, dx = cudnn.input(cudnn.random.normal(DIMS), dtype, layout), cudnn.output(DIMS, dtype, layout)
    check_backward(cudnn, mode, x, y, dy, dx)


@every_mode
def test_in_place_with_blend(cudnn, mode):
    """After an in-place forward pass, x holds y."""
    _, y = forward_pair(cudnn, mode, layouts=(nhwc, nhwc))
    dy = cudnn.inout(cudnn.random.normal(DIMS), FLOAT, nhwc)
    check_backward(cudnn, mode, y, y, dy, dy, alpha=2, beta=-0.5)


@every_mode
def test_edges_and_special_values(cudnn, mode):
    """x and y are unrelated here, which shows which of them is read."""
    edges = [-1, 0, 0.5, COEF, 2, np.nan]
    x, y, dy = (cudnn.input(grid[None]) for grid in np.meshgrid(edges, edges, [1, np.nan]))
    check_backward(cudnn, mode, x, y, dy, cudnn.output(x.dims))


@every_mode
@pytest.mark.unrecorded
def test_finite_differences(cudnn, mode):
    def forward(values):
        x, y = cudnn.input(values, DOUBLE), cudnn.output(DIMS, DOUBLE)
        cudnn.cudnnActivationForward(
            *forward_arguments(cudnn, activation_descriptor(cudnn, mode), x, y).values()
        )
        return y.read()

    x, dy = (cudnn.input(cudnn.random.normal(DIMS), DOUBLE) for _ in range(2))
    y, dx = cudnn.input(forward(x.values), DOUBLE), cudnn.output(DIMS, DOUBLE)
    cudnn.cudnnActivationBackward(*backward_arguments(cudnn, mode, x, y, dy, dx).values())
    assert_gradient(forward, x.values, dy.values, dx.read())


@given(
    dims=strategies.shapes(),
    dtype=strategies.float_types,
    layouts=st.tuples(*[strategies.layouts] * 4),
    mode=st.sampled_from(MODES),
    scales=strategies.blends,
)
def test_any_tensor(cudnn, dims, dtype, layouts, mode, scales):
    x, y = forward_pair(cudnn, mode, dims, dtype, layouts)
    dy = cudnn.input(cudnn.random.normal(dims), dtype, layouts[2])
    check_backward(cudnn, mode, x, y, dy, cudnn.output(dims, dtype, layouts[3], scales[1]), *scales)


@every_mode
@pytest.mark.zdnn_only
def test_only_one_of_x_and_y_is_needed(cudnn, mode):
    x, y = forward_pair(cudnn, mode)
    dy, dx = cudnn.input(cudnn.random.normal(DIMS)), cudnn.output(DIMS)
    unread = "x" if mode in ("SIGMOID", "TANH", "ELU") else "y"
    cudnn.cudnnActivationBackward(*(backward_arguments(cudnn, mode, x, y, dy, dx) | {unread: None}).values())
    cudnn.check(dx, activation.backward(x.values, y.values, dy.values, mode, COEF), scale=6)


BAD_CALLS = {
    **nulls("handle", "alpha", "dyDesc", "dy", "xDesc", "x", "beta", "dxDesc", "dx"),
    "activationDesc-identity": lambda cudnn: activation_descriptor(cudnn, "IDENTITY"),
    **{f"{name}-shape": described((2, 4, 3, 4)) for name in ("xDesc", "dyDesc", "dxDesc")},
    **{f"{name}-type": described(DIMS, HALF) for name in ("xDesc", "dyDesc", "dxDesc")},
}


@pytest.mark.parametrize("fault", BAD_CALLS)
def test_bad_call(cudnn, fault):
    x, y = forward_pair(cudnn, "RELU")
    good = backward_arguments(cudnn, "RELU", x, y, cudnn.input(x.values), cudnn.output(DIMS))
    check_bad_call(cudnn, "cudnnActivationBackward", good, fault, BAD_CALLS[fault])
