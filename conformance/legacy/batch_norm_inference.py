"""Calls and checks of batch normalization with given statistics."""

import numpy as np

from ..reference.blending import blend

FUNCTION = "cudnnBatchNormalizationForwardInference"
MODES = ["SPATIAL", "PER_ACTIVATION", "SPATIAL_PERSISTENT"]
EPSILON = 1e-3


def make_parameters(cudnn, x, mode):
    """Scale, bias, mean and variance."""
    dims = (1, *x.dims[1:]) if mode == "PER_ACTIVATION" else (1, x.dims[1], *[1] * (len(x.dims) - 2))
    values = [cudnn.random.normal(dims) for _ in range(3)] + [cudnn.random.uniform(dims, 0.25, 2)]
    return [cudnn.input(value, x.dtype.compute) for value in values]


def inference_arguments(cudnn, mode, x, y, parameters, alpha=1.0, beta=0.0, epsilon=EPSILON):
    head = cudnn.handle, f"CUDNN_BATCHNORM_{mode}", cudnn.scalar(alpha, x.dtype), cudnn.scalar(beta, x.dtype)
    return cudnn.named(FUNCTION, *head, x.desc, x, y.desc, y, parameters[0].desc, *parameters, epsilon)


def check_inference(cudnn, mode, x, y, parameters, alpha=1.0, beta=0.0, epsilon=EPSILON):
    cudnn.call(FUNCTION, *inference_arguments(cudnn, mode, x, y, parameters, alpha, beta, epsilon).values())
    scale, bias, mean, variance = (parameter.values for parameter in parameters)
    result = scale * (x.values - mean) / np.sqrt(variance + epsilon) + bias
    cudnn.check(y, blend(alpha, result, beta, y.values), scale=max(3, np.abs(result).max()))
