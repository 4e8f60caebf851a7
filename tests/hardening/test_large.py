"""Convolutions over more than 2^31 elements, in little real memory."""

import mmap

import numpy as np
import pytest

from conformance.backend.convolution import convolve
from conformance.harness import FLOAT, nchw, nhwc
from conformance.harness.graphs import Graph
from conformance.legacy.convolution import shape

CHANNELS, STRIDE = 16, 8
SIZES = {"one-image": (1, 11600), "many-images": (130, 1024)}
MAP_NORESERVE = 0x4000


class Zeros:
    """A tensor whose pages take memory only once they are written."""

    def __init__(self, graph, dims, layout):
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
        self.memory = mmap.mmap(-1, 4 * int(np.prod(dims)), flags)
        self.values = np.ndarray(dims, np.float32, self.memory, strides=[4 * s for s in layout(dims)])
        self.port = graph.declare(dims, FLOAT, layout(dims))
        graph.pointers[self.port.uid] = self.values.ctypes.data


@pytest.mark.parametrize("direction", ["FORWARD", "BACKWARD_FILTER"])
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("size", SIZES)
def test_convolution(cudnn, size, layout, direction):
    """A few windows of x have values, the first and the last among them."""
    images, side = SIZES[size]
    layer = shape((images, CHANNELS, side, side), (2, CHANNELS, 2, 2), stride=STRIDE)
    graph = Graph(cudnn)
    x, w, y = (Zeros(graph, dims, layout) for dims in (layer.x, layer.w, layer.y))
    assert x.values.size > 2**31
    places = (images, *layer.y[2:])
    chosen = np.unravel_index(np.linspace(0, np.prod(places) - 1, 40).astype(int), places)
    windows = cudnn.random.integers((40, CHANNELS, 2, 2))
    for window, n, row, column in zip(windows, *chosen, strict=True):
        x.values[n, :, row * STRIDE :, column * STRIDE :][:, :2, :2] = window
    at_y = (chosen[0], slice(None), *chosen[1:])
    if direction == "FORWARD":
        w.values[...], y.values[...] = cudnn.random.integers(layer.w), np.nan
        output, expected = y, np.zeros(layer.y, np.float32)
        expected[at_y] = np.einsum("pchw,kchw->pk", windows, w.values)
    else:
        y.values[...] = 1
        y.values[at_y] = cudnn.random.integers((40, 2))
        output, expected = w, np.einsum("pchw,pk->kchw", windows, y.values[at_y])
    convolve(graph, layer.conv, x.port, w.port, y.port, direction)
    graph.run()
    assert np.array_equal(output.values, expected)
