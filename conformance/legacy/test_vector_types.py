"""INT8x4, UINT8x4 and INT8x32 in transforms, convolutions and pooling, and reordered filters."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import FLOAT, HALF, INT8, INT32, UINT8, nchw, nhwc, strategies
from ..harness.faults import check_bad_call, nulls
from ..reference import transform as reference
from ..reference.blending import blend
from .convolution import convolution_descriptor, filter_descriptor, shape

VECTORS = {"INT8x4": (INT8, 4), "UINT8x4": (UINT8, 4), "INT8x32": (INT8, 32)}
PLAIN = {"f32": (FLOAT, nchw), "f16": (HALF, nchw), "s8": (INT8, nhwc)}
VECT_C = "CUDNN_TENSOR_NCHW_VECT_C"
LAYER = shape((2, 64, 5, 4), (32, 64, 3, 2), (1, 0), (2, 1))


def vector_descriptor(cudnn, dims, kind, is_filter=False):
    desc = cudnn.create("FilterDescriptor" if is_filter else "TensorDescriptor")
    if is_filter:
        cudnn.cudnnSetFilterNdDescriptor(desc, f"CUDNN_DATA_{kind}", VECT_C, len(dims), dims)
    else:
        cudnn.cudnnSetTensorNdDescriptorEx(desc, VECT_C, f"CUDNN_DATA_{kind}", len(dims), dims)
    return desc


class Operand:
    """A buffer of a vector type or a plain one. `values` are always [N, C, spatial...]."""

    def __init__(self, cudnn, dims, kind, largest=3, writable=False, is_filter=False):
        self.cudnn, self.kind = cudnn, kind
        self.values = cudnn.random.integers(dims, 0 if kind == "UINT8x4" else -largest, largest)
        make = cudnn.inout if writable else cudnn.input
        if kind in VECTORS:
            self.buffer = make(self.stored(self.values), VECTORS[kind][0])
            self.desc = vector_descriptor(cudnn, dims, kind, is_filter)
        else:
            self.buffer = make(self.values, *PLAIN[kind])
            self.desc = filter_descriptor(cudnn, dims, *PLAIN[kind]) if is_filter else self.buffer.desc

    def __iter__(self):
        return iter((self.desc, self.buffer))

    def stored(self, values):
        return reference.vectorize(values, VECTORS[self.kind][1]) if self.kind in VECTORS else values

    def check(self, expected, **options):
        self.cudnn.check(self.buffer, self.stored(expected), exact=True, **options)


def check_copy(cudnn, dims, source, result, alpha=1.0, beta=0.0):
    x, y = Operand(cudnn, dims, source, 127), Operand(cudnn, dims, result, writable=True)
    cudnn.cudnnTransformTensor(cudnn.handle, cudnn.scalar(alpha), *x, cudnn.scalar(beta), *y)
    y.check(blend(alpha, x.values, beta, y.values))


@pytest.mark.parametrize("other", [*PLAIN, "INT8x4"])
def test_transform(cudnn, other):
    check_copy(cudnn, (2, 8, 3, 5), other, "INT8x4")
    check_copy(cudnn, (2, 8, 3, 5), "INT8x4", other, 2, -1)


@given(
    kinds=st.tuples(*[st.sampled_from([*VECTORS, *PLAIN])] * 2),
    dims=strategies.shapes(3, 5),
    scales=strategies.blends,
)
def test_any_transform(cudnn, kinds, dims, scales):
    check_copy(cudnn, (dims[0], 32 * (1 + dims[1] % 3), *dims[2:]), *kinds, *scales)


@pytest.mark.zdnn_only
def test_padding_a_filter_into_vectors(cudnn):
    w, padded = (
        Operand(cudnn, (5, 3, 2, 2), "s8", is_filter=True),
        Operand(cudnn, (8, 4, 2, 2), "INT8x4", 3, True, True),
    )
    desc = cudnn.create("TensorTransformDescriptor")
    cudnn.cudnnSetTensorTransformDescriptor(desc, 4, VECT_C, None, [3, 1, 0, 0], None, 0)
    cudnn.cudnnTransformFilter(cudnn.handle, desc, cudnn.scalar(1), *w, cudnn.scalar(0), *padded)
    padded.check(reference.pad(w.values, [0] * 4, [3, 1, 0, 0]))


def check_convolution(cudnn, layer, source, result, fused, beta=0.0, reordered=False, in_place=False):
    x = Operand(cudnn, layer.x, source)
    w = Operand(cudnn, layer.w, source.removeprefix("U"), is_filter=True)
    y = Operand(cudnn, layer.y, result, writable=True)
    z = y if in_place or not fused else Operand(cudnn, layer.y, result)
    bias = Operand(cudnn, (1, layer.y[1], 1, 1), "f32", 20)
    conv = convolution_descriptor(cudnn, layer.conv, INT32)
    if reordered:
        cudnn.cudnnSetConvolutionReorderType(conv, "CUDNN_NO_REORDER")
        w.buffer.write(reference.reorder_filter(w.values).reshape(w.buffer.dims))
        bias.buffer.write(reference.reorder_bias(bias.values))
    size = cudnn.query(
        "cudnnGetConvolutionForwardWorkspaceSize", cudnn.handle, x.desc, w.desc, conv, y.desc, 1
    )
    start = cudnn.handle, cudnn.scalar(0.5), *x, *w, conv, 1, cudnn.workspace(size), size, cudnn.scalar(beta)
    expected = blend(0.5, layer.conv.forward(x.values, w.values), beta, z.values)
    if fused:
        relu = cudnn.create("ActivationDescriptor")
        cudnn.cudnnSetActivationDescriptor(relu, "CUDNN_ACTIVATION_RELU", 0, 0.0)
        cudnn.cudnnConvolutionBiasActivationForward(*start, *z, *bias, relu, *y)
    else:
        cudnn.cudnnConvolutionForward(*start, *y)
    y.check(np.maximum(expected + bias.values, 0) if fused else expected)


PAIRS = [
    ("INT8x4", "INT8x4"),
    ("INT8x4", "f32"),
    ("UINT8x4", "INT8x4"),
    ("UINT8x4", "f32"),
    ("INT8x32", "INT8x32"),
]
plain_and_fused = pytest.mark.parametrize("fused", [False, True], ids=["plain", "fused"])


@plain_and_fused
@pytest.mark.parametrize("beta", [0, 2])
@pytest.mark.parametrize(("source", "result"), PAIRS)
def test_convolution(cudnn, source, result, beta, fused):
    check_convolution(cudnn, LAYER, source, result, fused, beta)


@plain_and_fused
def test_convolution_with_a_reordered_filter(cudnn, fused):
    check_convolution(
        cudnn, shape((1, 64, 4, 4), (64, 64, 3, 3), 1), "INT8x32", "INT8x32", fused, 2, reordered=True
    )


@given(
    pair=st.sampled_from(PAIRS),
    sizes=st.tuples(*[st.integers(1, 2)] * 7),
    padding=st.integers(0, 2),
    flags=st.tuples(*[st.booleans()] * 5),
)
def test_any_convolution(cudnn, pair, sizes, padding, flags):
    (n, groups, c, k, taps, stride, dilation), (flip, fused, blends, reordered, in_place) = sizes, flags
    lanes = VECTORS[pair[0]][1]
    layer = shape(
        (n, groups * c * lanes, 5, 4),
        (groups * k * lanes, c * lanes, taps, 2),
        padding,
        stride,
        dilation,
        flip,
    )
    check_convolution(cudnn, layer, *pair, fused, 2.0 * blends, reordered and lanes == 32, in_place)


@pytest.mark.parametrize("kind", VECTORS)
def test_shapes_and_algorithms(cudnn, kind):
    x, w = (
        vector_descriptor(cudnn, LAYER.x, kind),
        vector_descriptor(cudnn, LAYER.w, kind.removeprefix("U"), True),
    )
    conv, y = (
        convolution_descriptor(cudnn, LAYER.conv, INT32),
        vector_descriptor(cudnn, LAYER.y, kind.removeprefix("U")),
    )
    cudnn.check_value(cudnn.query("cudnnGetConvolution2dForwardOutputDim", conv, x, w), LAYER.y)
    results, count = cudnn.ffi.new("cudnnConvolutionFwdAlgoPerf_t[1]"), np.zeros(1, np.int32)
    cudnn.cudnnFindConvolutionForwardAlgorithm(cudnn.handle, x, w, conv, y, 1, count, results)
    cudnn.check_value([count[0], results[0].status], [1, 0])


@pytest.mark.parametrize("mode", ["MAX", "AVERAGE_COUNT_INCLUDE_PADDING"])
@pytest.mark.parametrize("kind", VECTORS)
def test_pooling(cudnn, kind, mode):
    x, y = Operand(cudnn, (2, 64, 4, 6), kind, 127), Operand(cudnn, (2, 64, 2, 3), kind, writable=True)
    desc = cudnn.create("PoolingDescriptor")
    cudnn.cudnnSetPooling2dDescriptor(desc, f"CUDNN_POOLING_{mode}", 0, 2, 2, 0, 0, 2, 2)
    cudnn.cudnnPoolingForward(cudnn.handle, desc, cudnn.scalar(1), *x, cudnn.scalar(0), *y)
    y.check((np.max if mode == "MAX" else np.mean)(x.values.reshape(2, 64, 2, 2, 3, 2), axis=(3, 5)))
    cudnn.check_value(cudnn.query("cudnnGetPooling2dForwardOutputDim", desc, x.desc), y.values.shape)


def reorder_arguments(cudnn, dims=(64, 64, 2, 3), reorder_type=0):
    w, bias = Operand(cudnn, dims, "INT8x32", 127, is_filter=True), cudnn.input(cudnn.random.normal(dims[:1]))
    outputs = cudnn.output([w.values.size], INT8), cudnn.output(bias.dims)
    return w, (cudnn.handle, w.desc, reorder_type, w.buffer, outputs[0], 1, bias, outputs[1])


@pytest.mark.parametrize(
    "reorder_type", ["CUDNN_DEFAULT_REORDER", pytest.param("CUDNN_NO_REORDER", marks=pytest.mark.zdnn_only)]
)
def test_reorder(cudnn, reorder_type):
    w, arguments = reorder_arguments(cudnn, reorder_type=reorder_type)
    cudnn.cudnnReorderFilterAndBias(*arguments)
    bias, copies = arguments[6].values, reorder_type == "CUDNN_NO_REORDER"
    cudnn.check(arguments[4], w.buffer.values.ravel() if copies else reference.reorder_filter(w.values))
    cudnn.check(arguments[7], bias if copies else reference.reorder_bias(bias), exact=True)


def test_reorder_without_a_bias(cudnn):
    w, arguments = reorder_arguments(cudnn, (24, 32, 1, 3))
    cudnn.cudnnReorderFilterAndBias(*arguments[:5], 0, None, None)
    cudnn.check(arguments[4], reference.reorder_filter(w.values))


BAD_REORDERS = nulls("handle", "filterDesc", "filterData", "reorderedFilterData") | {
    "filterDesc-type": lambda cudnn: vector_descriptor(cudnn, (64, 64, 2, 3), "INT8x4", True),
    "filterDesc-rank": lambda cudnn: vector_descriptor(cudnn, (64, 64, 2, 3, 1), "INT8x32", True),
}


@pytest.mark.parametrize("fault", BAD_REORDERS)
def test_bad_reorder(cudnn, fault):
    good = cudnn.named("cudnnReorderFilterAndBias", *reorder_arguments(cudnn)[1])
    check_bad_call(cudnn, "cudnnReorderFilterAndBias", good, fault, BAD_REORDERS[fault])


@pytest.mark.zdnn_only
def test_reordering_part_of_a_tile_is_refused(cudnn):
    with cudnn.refused("NOT_SUPPORTED", naming="multiple of 32"):
        cudnn.cudnnReorderFilterAndBias(*reorder_arguments(cudnn, (12, 32, 1, 1))[1])


def test_other_layers_refuse_vectors(cudnn):
    x, y = Operand(cudnn, (1, 8, 2, 2), "INT8x4"), Operand(cudnn, (1, 8, 2, 2), "INT8x4", writable=True)
    with cudnn.refused("NOT_SUPPORTED", naming="vector type"):
        cudnn.cudnnAddTensor(cudnn.handle, cudnn.scalar(1), *x, cudnn.scalar(1), *y)
