"""Calls and checks of cudnnConvolutionBiasActivationForward."""

from ..harness import FLOAT
from ..reference import activation
from ..reference.blending import blend
from .activation import activation_descriptor

FUNCTION = "cudnnConvolutionBiasActivationForward"


def make_bias(cudnn, call):
    dims = (1, call.shape.y[1], *[1] * (len(call.shape.y) - 2))
    return cudnn.input(cudnn.random.integers(dims), call.dtype if call.dtype.is_float else FLOAT)


def fused_arguments(cudnn, call, z, bias, mode="RELU", propagate_nan=True):
    """The call's alpha and beta serve as alpha1 and alpha2."""
    *convolution, alpha2, y_desc, y = call.arguments().values()
    activation_desc = activation_descriptor(cudnn, mode, 2.0, propagate_nan)
    return cudnn.named(FUNCTION, *convolution, alpha2, z.desc, z, bias.desc, bias, activation_desc, y_desc, y)


def check_fused(cudnn, call, z, mode="RELU", propagate_nan=True):
    bias = make_bias(cudnn, call)
    cudnn.call(FUNCTION, *fused_arguments(cudnn, call, z, bias, mode, propagate_nan).values())
    total = blend(call.alpha, call.reference(), call.beta, z.values) + bias.values
    expected = activation.forward(total, mode, 2.0, propagate_nan)
    cudnn.check(call.output, expected, exact=call.exact, roundings=call.terms)


def residual(cudnn, call, layout=None):
    y = call.output
    return cudnn.input(cudnn.random.integers(y.dims), y.dtype, layout or y.strides)
