"""Convolution nodes, for the tests that need one."""

import numpy as np

from ..harness import FLOAT, INT32, nchw
from ..harness.descriptors import describe
from ..harness.graphs import Graph
from ..legacy.convolution import PLAIN

# The attributes that hold x, w and y, or their gradients, and the position of the result among them.
DIRECTIONS = {
    "FORWARD": (("x", "w", "y"), 2),
    "BACKWARD_DATA": (("dx", "w", "dy"), 0),
    "BACKWARD_FILTER": (("x", "dw", "dy"), 1),
}


def settings(conv, compute=FLOAT):
    return {
        "comp_type": compute,
        "conv_mode": "CUDNN_CONVOLUTION" if conv.flip else "CUDNN_CROSS_CORRELATION",
        "spatial_dims": len(conv.stride),
        "dilations": conv.dilation,
        "filter_strides": conv.stride,
        "pre_paddings": conv.padding,
        "post_paddings": conv.post_padding or conv.padding,
    }


def convolve(graph, conv, x, w, y, direction="FORWARD", alpha=1.0, beta=0.0):
    scalar = np.dtype(w.dtype.compute.storage).type
    compute = w.dtype.compute if w.dtype.is_float else INT32
    graph.add(
        f"CONVOLUTION_{direction}",
        conv_desc=describe(graph.cudnn, "CONVOLUTION", **settings(conv, compute)),
        alpha=scalar(alpha),
        beta=scalar(beta),
        **dict(zip(DIRECTIONS[direction][0], (x, w, y), strict=True)),
    )
    return y


def simple_graph(cudnn, shape=PLAIN, dtype=FLOAT, layout=nchw):
    """A graph of one exact forward convolution, its output and the right result."""
    x, w = (cudnn.input(cudnn.random.integers(dims), dtype, layout) for dims in (shape.x, shape.w))
    graph = Graph(cudnn)
    y = convolve(graph, shape.conv, x, w, cudnn.output(shape.y, dtype, layout))
    return graph, y, shape.conv.forward(x.values, w.values)
