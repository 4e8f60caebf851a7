"""Calls and checks of pooling."""

import pytest
from hypothesis import strategies as st

from ..harness import nchw, nhwc, strategies
from ..reference.blending import blend
from ..reference.pooling import Pooling

MODES = ["MAX", "MAX_DETERMINISTIC", "AVERAGE_COUNT_INCLUDE_PADDING", "AVERAGE_COUNT_EXCLUDE_PADDING"]


def pooling_descriptor(cudnn, pool):
    desc = cudnn.create("PoolingDescriptor")
    nan_option = "CUDNN_PROPAGATE_NAN" if pool.propagate_nan else "CUDNN_NOT_PROPAGATE_NAN"
    geometry = len(pool.window), pool.window, pool.padding, pool.stride
    cudnn.cudnnSetPoolingNdDescriptor(desc, f"CUDNN_POOLING_{pool.mode}", nan_option, *geometry)
    return desc


def forward_arguments(cudnn, pool, x, y, alpha=1.0, beta=0.0):
    desc, alpha, beta = (
        pooling_descriptor(cudnn, pool),
        cudnn.scalar(alpha, x.dtype),
        cudnn.scalar(beta, x.dtype),
    )
    return cudnn.named("cudnnPoolingForward", cudnn.handle, desc, alpha, x.desc, x, beta, y.desc, y)


def check_forward(cudnn, pool, x, layout=nchw, alpha=1.0, beta=0.0, y_dims=None):
    y = cudnn.output(y_dims or pool.output_dims(x.dims), x.dtype, layout, beta)
    cudnn.cudnnPoolingForward(*forward_arguments(cudnn, pool, x, y, alpha, beta).values())
    exact = pool.mode.startswith("MAX") and beta == 0
    cudnn.check(y, blend(alpha, pool.forward(x.values, y.dims), beta, y.values), exact=exact, scale=3)


def backward_arguments(cudnn, pool, x, dy, dx, alpha=1.0, beta=0.0):
    y = cudnn.input(pool.forward(x.values, dy.dims), dy.dtype, dy.strides)
    head = cudnn.handle, pooling_descriptor(cudnn, pool), cudnn.scalar(alpha, x.dtype)
    inputs = y.desc, y, dy.desc, dy, x.desc, x
    return cudnn.named("cudnnPoolingBackward", *head, *inputs, cudnn.scalar(beta, x.dtype), dx.desc, dx)


def check_backward(cudnn, pool, x, layouts=(nchw, nchw), alpha=1.0, beta=0.0, ceil=False, absent=()):
    dy = cudnn.input(cudnn.random.integers(pool.output_dims(x.dims, ceil), 1, 4), x.dtype, layouts[0])
    dx = cudnn.output(x.dims, x.dtype, layouts[1], beta)
    cudnn.cudnnPoolingBackward(
        *(backward_arguments(cudnn, pool, x, dy, dx, alpha, beta) | dict.fromkeys(absent)).values()
    )
    cudnn.check(dx, blend(alpha, pool.backward(x.values, dy.values), beta, dx.values), scale=16)


DIMS = (2, 3, 8, 7)

# x's dimensions, then the window, padding and stride.
SHAPES = {
    "3x3": (DIMS, (3, 3), (1, 1), (2, 2)),
    "uneven": (DIMS, (2, 4), (0, 2), (3, 1)),
    "global": ((2, 17, 7, 7), (7, 7), (0, 0), (1, 1)),
    "wide-padding": (DIMS, (3, 3), (2, 2), (1, 2)),
    "3d": ((1, 3, 4, 5, 6), (2, 3, 2), (1, 1, 0), (2, 1, 2)),
}

every_mode = pytest.mark.parametrize("mode", MODES)

both_layouts = pytest.mark.parametrize("layout", [nchw, nhwc])


@st.composite
def poolings(draw):
    """Every window covers some of x."""
    axes = []
    for _ in range(draw(st.integers(2, 3))):
        window, stride = draw(st.integers(1, 4)), draw(st.integers(1, 3))
        padding = draw(st.integers(0, window - 1))
        axes.append((max(1, window - 2 * padding) + draw(st.integers(0, 5)), window, padding, stride))
    sizes, *geometry = zip(*axes, strict=True)
    dims = (draw(st.integers(1, 2)), draw(strategies.channels), *sizes)
    return dims, Pooling(draw(st.sampled_from(MODES)), *geometry, draw(st.booleans()))
