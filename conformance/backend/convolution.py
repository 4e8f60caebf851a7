"""Convolution nodes, for the tests that need one."""

from math import prod

import numpy as np

from ..harness import FLOAT, INT32, nchw
from ..harness.descriptors import describe
from ..harness.graphs import Graph
from ..legacy.convolution import PLAIN
from ..reference.blending import blend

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


def expected_result(shape, direction, x, w, y):
    if direction == "FORWARD":
        return shape.conv.forward(x, w)
    if direction == "BACKWARD_DATA":
        return shape.conv.backward_data(y, w, shape.x)
    return shape.conv.backward_filter(x, y, shape.w)


def check_convolution(cudnn, shape, direction, dtype=FLOAT, layouts=(nchw,) * 3, alpha=1, beta=0, exact=True):
    draw = cudnn.random.integers if exact else cudnn.random.normal
    position = DIRECTIONS[direction][1]
    tensors = [
        cudnn.output(dims, dtype, layout, beta) if i == position else cudnn.input(draw(dims), dtype, layout)
        for i, (dims, layout) in enumerate(zip((shape.x, shape.w, shape.y), layouts, strict=True))
    ]
    graph = Graph(cudnn)
    convolve(graph, shape.conv, *tensors, direction, alpha, beta)
    graph.run()
    result = expected_result(shape, direction, *(tensor.values for tensor in tensors))
    output = tensors[position]
    cudnn.check(output, blend(alpha, result, beta, output.values), exact=exact, roundings=prod(shape.w[1:]))


def offered(cudnn, graph):
    """Each configuration that the heuristics give, with its engine."""
    heuristics = describe(cudnn, "ENGINEHEUR", operation_graph=graph.finalize(), mode="CUDNN_HEUR_MODE_A")
    return [(config, *config.children("engine")) for config in heuristics.children("results", 8)]
