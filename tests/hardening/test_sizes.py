"""Huge numbers in a small problem are served rightly or refused, at little cost in memory and time."""

import itertools

import numpy as np
import pytest

from conformance.backend.convolution import convolve
from conformance.harness import FLOAT, nchw, nhwc
from conformance.harness.descriptors import describe
from conformance.harness.graphs import Graph
from conformance.legacy.convolution import PASSES, Call, shape

from .host import cheaply

HUGE = [700, 2**27 + 1, 2**31 - 1]
SIDE = 5
# The padding, stride and dilation of one axis.
GEOMETRIES = {
    "stride": lambda n: (1, n, 1),
    "padding-and-stride": lambda n: (n, n, 1),
    "padding-and-dilation": lambda n: (n, 1, n),
    "all": lambda n: (n, n, n),
}


def taps_of(layer):
    """For each tap, the (x, w, y) indices that it joins. No padded array is ever made."""
    conv, axes = layer.conv, []
    for size, taps, count, *geometry in zip(
        layer.x[2:], layer.w[2:], layer.y[2:], conv.padding, conv.stride, conv.dilation, strict=True
    ):
        padding, stride, dilation = geometry
        places = [(o * stride - padding + t * dilation, t, o) for o in range(count) for t in range(taps)]
        axes.append([place for place in places if 0 <= place[0] < size])
    return [[(..., *index) for index in zip(*place, strict=True)] for place in itertools.product(*axes)]


class SparseCall(Call):
    def reference(self):
        x, w, y = (self.tensors[name].values for name in "xwy")
        if self.shape.conv.groups > 1:
            forward, data, weights = "nc,cq->nc", "nc,cq->nc", "nc,nc->c"
        else:
            forward, data, weights = "nc,kc->nk", "nk,kc->nc", "nc,nk->kc"
        result = np.zeros(self.output.dims)
        for at_x, at_w, at_y in taps_of(self.shape):
            if self.direction == "Forward":
                result[at_y] += np.einsum(forward, x[at_x], w[at_w])
            elif self.direction == "BackwardData":
                result[at_x] += np.einsum(data, y[at_y], w[at_w])
            else:
                result[at_w] += np.einsum(weights, x[at_x], y[at_y]).reshape(w.shape[:2])
        return result


@pytest.mark.parametrize("number", HUGE)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_convolution(cudnn, geometry, number):
    def convolve_every_way():
        huge, usual = GEOMETRIES[geometry](number), (1, 1, 1)
        for axes, inputs, layout, direction in itertools.product(
            [(usual, huge), (huge, usual), (huge, huge), (huge, huge, huge)], [8, 1], [nchw, nhwc], PASSES
        ):
            layer = shape(
                (2, 8, *[SIDE] * len(axes)), (8, inputs, *[3] * len(axes)), *zip(*axes, strict=True)
            )
            print(layer, layout.__name__, direction, flush=True)
            SparseCall(cudnn, direction, layer, FLOAT, (layout,) * 3).run_and_check()

    cheaply(convolve_every_way)


@pytest.mark.parametrize("batch", [2**17, 2**32])
def test_the_plan_of_a_very_long_weights_gradient(cudnn, batch):
    """It is added up in parts, whose number must be bounded."""

    def plan_it():
        graph, layer = Graph(cudnn), shape((1, 8, 6, 8, 8), (16, 8, 3, 3, 3), padding=1)
        x, dy = (
            graph.declare([batch, channels, 6, 8, 8], FLOAT, nhwc([batch, channels, 6, 8, 8]))
            for channels in (8, 16)
        )
        dw = graph.declare(layer.w, FLOAT, nhwc(layer.w))
        convolve(graph, layer.conv, x, dw, dy, "BACKWARD_FILTER")
        assert graph.plan().json()

    cheaply(plan_it)


def pool(cudnn, mode, window, padding, stride, x, y):
    desc, one, zero = cudnn.create("PoolingDescriptor"), cudnn.scalar(1), cudnn.scalar(0)
    cudnn.cudnnSetPoolingNdDescriptor(
        desc, f"CUDNN_POOLING_{mode}", 0, 2, [window] * 2, [padding] * 2, [stride] * 2
    )
    cudnn.cudnnPoolingForward(cudnn.handle, desc, one, x.desc, x, zero, y.desc, y)


@pytest.mark.parametrize("number", HUGE)
@pytest.mark.parametrize("mode", ["MAX", "AVERAGE_COUNT_EXCLUDE_PADDING"])
def test_pooling(cudnn, mode, number):
    x, y = (
        cudnn.input(cudnn.random.integers((2, 16, 4, 4)), layout=nhwc),
        cudnn.output((2, 16, 1, 1), layout=nhwc),
    )
    combine = np.max if mode == "MAX" else np.mean

    def pool_every_way():
        pool(cudnn, mode, 2, 0, number, x, y)
        cudnn.check(y, combine(x.values[:, :, :2, :2], (2, 3), keepdims=True))
        if number < 1000:
            pool(cudnn, mode, number, number // 2, number, x, y)
            return cudnn.check(y, combine(x.values, (2, 3), keepdims=True))
        with cudnn.refused("NOT_SUPPORTED", "padding"):
            pool(cudnn, mode, number, number // 2, number, x, y)
        with cudnn.refused("NOT_SUPPORTED", "padding"):
            pool(cudnn, mode, 2, 0, number, x, cudnn.output((2, 16, 3, 3), layout=nhwc))

    cheaply(pool_every_way)


@pytest.mark.parametrize(
    ("dims", "strides"),
    [([2**62, 4], [4, 1]), ([2**32] * 2, [0, 0]), ([3, 3], [2**62, 1]), ([2**63 - 1] * 8, [2**63 - 1] * 8)],
)
def test_a_tensor_whose_size_overflows(cudnn, dims, strides):
    with cudnn.refused("NOT_SUPPORTED", "2^48"):
        Graph(cudnn).declare(dims, FLOAT, strides)


def test_a_legacy_tensor_ends_at_31_bits(cudnn):
    for dims in ([2**16, 2**15, 1, 1], [2**31 - 1] * 4):
        with cudnn.refused("NOT_SUPPORTED"):
            cudnn.cudnnSetTensor4dDescriptor(cudnn.create("TensorDescriptor"), 0, 0, *dims)


def test_a_window_whose_span_overflows(cudnn):
    graph = Graph(cudnn)
    x, w, y = (graph.declare([1, 1, 1, size], FLOAT, [size, size, size, 1]) for size in (8, 2**34 + 1, 8))
    conv = shape(x.dims, w.dims, dilation=(1, 2**30)).conv
    with cudnn.refused(None, "window"):
        convolve(graph, conv, x, w, y)


def chain(cudnn, length):
    """Each sum uses the one before twice, so a walk that forgets where it has been takes 2^length steps."""
    graph, x, y = Graph(cudnn), cudnn.input(cudnn.random.integers((2, 3))), cudnn.output((2, 3))
    value = x
    for _ in range(length - 1):
        value = graph.pointwise("MAX", value, value)
    graph.pointwise("NEG", value, out=y)
    graph.operations.reverse()
    return graph, y, -x.values


def test_the_longest_graph(cudnn):
    def run_it():
        graph, y, expected = chain(cudnn, 1024)
        graph.run()
        cudnn.check(y, expected, exact=True)

    cheaply(run_it)


def test_a_graph_with_too_many_operations(cudnn):
    with cudnn.refused("BAD_PARAM", "1024"):
        chain(cudnn, 1025)[0].finalize()


def test_descriptors_nested_too_deeply(cudnn):
    plain = {"data_type": FLOAT, "dimensions": [2], "strides": [1], "byte_alignment": 4}
    tensor = None
    with cudnn.refused("NOT_SUPPORTED", "16 deep"):
        for uid in range(20):
            tensor = describe(cudnn, "TENSOR", unique_id=uid, ragged_offset_desc=tensor, **plain)
