"""Calls and checks of cudnnOpTensor."""

import numpy as np

from ..harness import FLOAT, nchw
from ..reference.blending import blend

DIMS = (2, 3, 4, 5)
OPERATORS = {
    "ADD": np.add,
    "MUL": np.multiply,
    "MIN": np.fmin,
    "MAX": np.fmax,
    "SQRT": lambda a, _: np.sqrt(a),
    "NOT": lambda a, _: 1 - a,
}


def op_arguments(cudnn, op, a, b, c, scales=(1, 1, 0), propagate_nan=False):
    desc = cudnn.create("OpTensorDescriptor")
    cudnn.cudnnSetOpTensorDescriptor(desc, f"CUDNN_OP_TENSOR_{op}", c.dtype.compute.enum, int(propagate_nan))
    alpha1, alpha2, beta = (cudnn.scalar(scale, c.dtype) for scale in scales)
    return cudnn.handle, desc, alpha1, a.desc, a, alpha2, b.desc, b, beta, c.desc, c


def check_op(cudnn, op, a, b, c, scales=(2, -0.5, 0.25)):
    cudnn.cudnnOpTensor(*op_arguments(cudnn, op, a, b, c, scales))
    result = np.broadcast_to(OPERATORS[op](scales[0] * a.values, scales[1] * b.values), c.dims)
    cudnn.check(c, blend(1, result, scales[2], c.values), scale=8)


def operands(cudnn, dtype=FLOAT, dims=(DIMS,) * 3, layouts=(nchw,) * 3, output_type=None, beta=1):
    a = cudnn.input(cudnn.random.uniform(dims[0], 0, 3), dtype, layouts[0])
    b = cudnn.input(cudnn.random.normal(dims[1]), dtype, layouts[1])
    return a, b, cudnn.output(dims[2], output_type or dtype, layouts[2], beta)


def add_arguments(cudnn, a, c, alpha=1.0, beta=1.0):
    alpha, beta = cudnn.scalar(alpha, c.dtype), cudnn.scalar(beta, c.dtype)
    return cudnn.named("cudnnAddTensor", cudnn.handle, alpha, a.desc, a, beta, c.desc, c)


def check_add(cudnn, a, c, alpha=1.0, beta=1.0, exact=True):
    cudnn.cudnnAddTensor(*add_arguments(cudnn, a, c, alpha, beta).values())
    cudnn.check(c, blend(alpha, np.broadcast_to(a.values, c.dims), beta, c.values), exact=exact)
