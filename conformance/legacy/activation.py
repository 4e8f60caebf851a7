"""Calls and checks of activations."""

import pytest

from ..reference import activation
from ..reference.blending import blend

MODES = ["SIGMOID", "RELU", "TANH", "CLIPPED_RELU", "ELU", "SWISH"]
COEF = 0.75


def activation_descriptor(cudnn, mode, coef=COEF, propagate_nan=True):
    desc = cudnn.create("ActivationDescriptor")
    nan_option = "CUDNN_PROPAGATE_NAN" if propagate_nan else "CUDNN_NOT_PROPAGATE_NAN"
    cudnn.cudnnSetActivationDescriptor(desc, f"CUDNN_ACTIVATION_{mode}", nan_option, coef)
    if mode == "SWISH":
        cudnn.cudnnSetActivationDescriptorSwishBeta(desc, coef)
    return desc


def forward_arguments(cudnn, desc, x, y, alpha=1.0, beta=0.0):
    alpha, beta = cudnn.scalar(alpha, x.dtype), cudnn.scalar(beta, x.dtype)
    return cudnn.named("cudnnActivationForward", cudnn.handle, desc, alpha, x.desc, x, beta, y.desc, y)


def check_forward(cudnn, x, y, mode, alpha=1.0, beta=0.0, propagate_nan=True, **tolerance):
    desc = activation_descriptor(cudnn, mode, COEF, propagate_nan)
    cudnn.cudnnActivationForward(*forward_arguments(cudnn, desc, x, y, alpha, beta).values())
    result = activation.forward(x.values, mode, COEF, propagate_nan)
    cudnn.check(y, blend(alpha, result, beta, y.values), **tolerance)


def backward_arguments(cudnn, mode, x, y, dy, dx, alpha=1.0, beta=0.0):
    head = cudnn.handle, activation_descriptor(cudnn, mode), cudnn.scalar(alpha, x.dtype)
    inputs = y.desc, y, dy.desc, dy, x.desc, x
    return cudnn.named("cudnnActivationBackward", *head, *inputs, cudnn.scalar(beta, x.dtype), dx.desc, dx)


def check_backward(cudnn, mode, x, y, dy, dx, alpha=1.0, beta=0.0):
    cudnn.cudnnActivationBackward(*backward_arguments(cudnn, mode, x, y, dy, dx, alpha, beta).values())
    result = activation.backward(x.values, y.values, dy.values, mode, COEF)
    cudnn.check(dx, blend(alpha, result, beta, dx.values), scale=6)


DIMS = (2, 5, 3, 4)

every_mode = pytest.mark.parametrize("mode", MODES)
