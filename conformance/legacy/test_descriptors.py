"""Tensor, filter and convolution descriptors. Where no value is given, the recording decides."""

from functools import partial
from math import prod

import numpy as np
import pytest

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, nchw, nhwc, pitched
from ..harness.faults import check_bad_call, nulls, outcome
from .convolution import FORMATS, PLAIN, convolution_descriptor, filter_descriptor, shape
from .descriptors import read, read_tensor, shape_descriptors

DIMS = (2, 3, 4, 5)

both_layouts = pytest.mark.parametrize("layout", [nchw, nhwc])


def describe_tensor(cudnn, setter, *arguments):
    desc = cudnn.create("TensorDescriptor")
    cudnn.call(f"cudnnSetTensor{setter}", desc, *arguments)
    return [*read_tensor(cudnn, desc), cudnn.query("cudnnGetTensorSizeInBytes", desc)]


@both_layouts
@pytest.mark.parametrize("dtype", [FLOAT, HALF, BFLOAT16, DOUBLE, INT8, INT32], ids=str)
def test_tensor_4d(cudnn, dtype, layout):
    desc = cudnn.create("TensorDescriptor")
    cudnn.cudnnSetTensor4dDescriptor(desc, FORMATS[layout], dtype.enum, *DIMS)
    expected = [getattr(cudnn, dtype.enum), *DIMS, *layout(DIMS)]
    cudnn.check_value(cudnn.query("cudnnGetTensor4dDescriptor", desc), expected)
    cudnn.check_value(cudnn.query("cudnnGetTensorSizeInBytes", desc), prod(DIMS) * dtype.size)


def test_tensor_4d_with_strides(cudnn):
    described = describe_tensor(cudnn, "4dDescriptorEx", HALF.enum, *DIMS, *pitched(DIMS))
    cudnn.check_value(described[:4], [cudnn.CUDNN_DATA_HALF, 4, DIMS, pitched(DIMS)])
    cudnn.check_value(described[4])


# NVIDIA's library leaves the strides of a 2-D NHWC tensor uninitialised.
@pytest.mark.parametrize(
    ("rank", "layout"),
    [(r, layout) for r in range(10) for layout in (nchw, nhwc) if (r, layout) != (2, nhwc)],
)
def test_tensor_of_each_rank(cudnn, rank, layout):
    dims = (2, 3, 4, 5, 1, 2, 3, 2, 2)[:rank]
    cudnn.check_value(
        outcome(lambda: describe_tensor(cudnn, "NdDescriptor", FLOAT.enum, rank, dims, layout(dims)))
    )
    cudnn.check_value(
        outcome(lambda: describe_tensor(cudnn, "NdDescriptorEx", FORMATS[layout], FLOAT.enum, rank, dims))
    )


TENSOR_EDGES = {
    "zero-dim": ((2, 0, 4, 5), (60, 20, 5, 1)),
    "zero-batch": ((0, 3, 4, 5), (60, 20, 5, 1)),
    "negative-dim": ((2, -3, 4, 5), (60, 20, 5, 1)),
    "zero-stride": (DIMS, (60, 0, 5, 1)),
    "zero-stride-on-unit-dim": ((2, 1, 4, 5), (20, 0, 5, 1)),
    "huge-stride-on-unit-dim": ((1, 3, 4, 5), (2**31 - 1, 20, 5, 1)),
    "negative-stride": (DIMS, (60, 20, -5, 1)),
    "overlapping": (DIMS, (1, 1, 1, 1)),
    "under-2g": ((1, 2**15 - 1, 2**8, 2**8), (1, 2**16, 2**8, 1)),
    "2g": ((2, 2**14, 2**8, 2**8), (2**30, 2**16, 2**8, 1)),
    "8g": ((8, 2**14, 2**8, 2**8), (2**30, 2**16, 2**8, 1)),
}


@pytest.mark.parametrize("name", TENSOR_EDGES)
def test_tensor_edges(cudnn, name):
    dims, strides = TENSOR_EDGES[name]
    cudnn.check_value(outcome(lambda: describe_tensor(cudnn, "NdDescriptor", FLOAT.enum, 4, dims, strides)))
    cudnn.check_value(outcome(lambda: describe_tensor(cudnn, "4dDescriptorEx", FLOAT.enum, *dims, *strides)))
    cudnn.check_value(
        outcome(lambda: describe_tensor(cudnn, "4dDescriptor", FORMATS[nchw], FLOAT.enum, *dims))
    )


@pytest.mark.parametrize("requested", [-1, 0, 2, 9])
def test_getters_honour_the_requested_length(cudnn, requested):
    descriptors = {
        "Tensor": cudnn.tensor_descriptor(DIMS),
        "Filter": filter_descriptor(cudnn, DIMS),
        "Convolution": convolution_descriptor(cudnn, shape((1, 1, 5, 5, 5), (1, 1, 1, 1, 1), (1, 2, 3)).conv),
    }
    for kind, desc in descriptors.items():
        cudnn.check_value(outcome(partial(read, cudnn, f"cudnnGet{kind}NdDescriptor", desc, requested)))


@pytest.mark.parametrize("rank", [3, 5])
def test_4d_getters_on_other_ranks(cudnn, rank):
    dims = (2, 3, 4, 5, 6)[:rank]
    cudnn.check_value(
        outcome(lambda: cudnn.query("cudnnGetTensor4dDescriptor", cudnn.tensor_descriptor(dims)))
    )
    cudnn.check_value(
        outcome(lambda: cudnn.query("cudnnGetFilter4dDescriptor", filter_descriptor(cudnn, dims)))
    )


@pytest.mark.parametrize("kind", ["Tensor", "Filter", "Convolution", "Pooling"])
def test_new_descriptor(cudnn, kind):
    desc = cudnn.create(f"{kind}Descriptor")
    cudnn.check_value(outcome(lambda: read(cudnn, f"cudnnGet{kind}NdDescriptor", desc, 4)))


@pytest.mark.parametrize("kind", ["Tensor", "Filter", "Convolution", "Pooling", "Activation"])
def test_destroying_null_succeeds(cudnn, kind):
    cudnn.check_value(getattr(cudnn.library.raw, f"cudnnDestroy{kind}Descriptor")(cudnn.ffi.NULL), 0)


@pytest.mark.zdnn_only
def test_failed_set_keeps_the_descriptor(cudnn):
    desc = cudnn.tensor_descriptor(DIMS)
    with cudnn.refused():
        cudnn.cudnnSetTensorNdDescriptor(desc, HALF.enum, 4, [9, 9, 9, -1], [1, 1, 1, 1])
    cudnn.check_value(read_tensor(cudnn, desc), [cudnn.CUDNN_DATA_FLOAT, 4, DIMS, nchw(DIMS)])


@both_layouts
def test_filter_4d(cudnn, layout):
    desc = cudnn.create("FilterDescriptor")
    settings = [cudnn.CUDNN_DATA_HALF, getattr(cudnn, FORMATS[layout]), *DIMS]
    cudnn.cudnnSetFilter4dDescriptor(desc, *settings)
    cudnn.check_value(cudnn.query("cudnnGetFilter4dDescriptor", desc), settings)
    cudnn.check_value(cudnn.query("cudnnGetFilterSizeInBytes", desc), 2 * prod(DIMS))


@both_layouts
@pytest.mark.parametrize("rank", range(10))
def test_filter_of_each_rank(cudnn, rank, layout):
    dims = (2, 3, 4, 5, 1, 2, 3, 2, 2)[:rank]
    cudnn.check_value(
        outcome(
            lambda: read(
                cudnn, "cudnnGetFilterNdDescriptor", filter_descriptor(cudnn, dims, FLOAT, layout), 8
            )
        )
    )


def test_convolution_2d(cudnn):
    desc = cudnn.create("ConvolutionDescriptor")
    settings = [1, 2, 3, 4, 5, 6, cudnn.CUDNN_CROSS_CORRELATION, cudnn.CUDNN_DATA_DOUBLE]
    cudnn.cudnnSetConvolution2dDescriptor(desc, *settings)
    cudnn.check_value(cudnn.query("cudnnGetConvolution2dDescriptor", desc), settings)
    nd = read(cudnn, "cudnnGetConvolutionNdDescriptor", desc, 2)
    cudnn.check_value(nd, [2, [1, 2], [3, 4], [5, 6], *settings[6:]])


@pytest.mark.parametrize("rank", range(9))
def test_convolution_of_each_rank(cudnn, rank):
    def round_trip():
        desc = cudnn.create("ConvolutionDescriptor")
        cudnn.cudnnSetConvolutionNdDescriptor(desc, rank, [1] * 9, [2] * 9, [3] * 9, 1, FLOAT.enum)
        return read(cudnn, "cudnnGetConvolutionNdDescriptor", desc, 6)

    cudnn.check_value(outcome(round_trip))


@pytest.mark.parametrize(
    ("option", "default", "value"), [("GroupCount", 1, 4), ("MathType", 0, 3), ("ReorderType", 0, 1)]
)
def test_convolution_option(cudnn, option, default, value):
    desc = cudnn.create("ConvolutionDescriptor")
    cudnn.check_value(cudnn.query(f"cudnnGetConvolution{option}", desc), default)
    cudnn.call(f"cudnnSetConvolution{option}", desc, value)
    cudnn.check_value(cudnn.query(f"cudnnGetConvolution{option}", desc), value)
    cudnn.cudnnSetConvolution2dDescriptor(desc, 0, 0, 1, 1, 1, 1, 1, FLOAT.enum)
    cudnn.check_value(cudnn.query(f"cudnnGetConvolution{option}", desc), value)


@pytest.mark.parametrize(
    ("option", "value"), [("GroupCount", 0), ("GroupCount", -1), ("MathType", 99), ("ReorderType", 99)]
)
def test_bad_convolution_option(cudnn, option, value):
    with cudnn.refused(None, naming=option[0].lower() + option[1:]):
        cudnn.call(f"cudnnSetConvolution{option}", cudnn.create("ConvolutionDescriptor"), value)


def test_convolution_output_dims(cudnn):
    flat = shape((2, 6, 9, 11), (4, 3, 2, 3), (1, 2), (2, 3), (2, 1))
    cudnn.check_value(
        cudnn.query("cudnnGetConvolution2dForwardOutputDim", *shape_descriptors(cudnn, flat)), [2, 4, 5, 5]
    )
    volume, dims = shape((2, 3, 4, 5, 6), (7, 3, 2, 3, 3), stride=2), np.zeros(5, np.int32)
    cudnn.cudnnGetConvolutionNdForwardOutputDim(*shape_descriptors(cudnn, volume), 5, dims)
    cudnn.check_value(dims, [2, 7, 2, 2, 2])


OUTPUT_EDGES = {
    "filter-just-too-large": shape((1, 1, 2, 2), (1, 1, 3, 3), stride=2),
    "filter-far-too-large": shape((1, 1, 2, 2), (1, 1, 7, 7)),
    "channels-differ": shape((1, 4, 5, 5), (2, 3, 3, 3)),
    "3d": shape((1, 1, 2, 2, 2), (1, 1, 1, 1, 1)),
}


@pytest.mark.parametrize("name", OUTPUT_EDGES)
def test_convolution_output_edges(cudnn, name):
    descriptors = shape_descriptors(cudnn, OUTPUT_EDGES[name])
    cudnn.check_value(outcome(lambda: cudnn.query("cudnnGetConvolution2dForwardOutputDim", *descriptors)))


@pytest.mark.parametrize("length", [3, 5])
def test_convolution_output_with_a_wrong_length(cudnn, length):
    descriptors, dims = shape_descriptors(cudnn, PLAIN), np.zeros(5, np.int32)
    cudnn.check_value(
        outcome(lambda: cudnn.cudnnGetConvolutionNdForwardOutputDim(*descriptors, length, dims))
    )
    cudnn.check_value(dims)


# Each setter's good arguments after the descriptor, and its faults.
SETTERS = {
    "Tensor4d": (
        [0, 0, *DIMS],
        {"tensorDesc-null": None, "format-unknown": 99, "format-vector": 2, "dataType-unknown": 99},
    ),
    "TensorNd": (
        [0, 4, DIMS, nchw(DIMS)],
        {**nulls("tensorDesc", "dimA", "strideA"), "dataType-unknown": 99, "nbDims-negative": -1},
    ),
    "Filter4d": (
        [0, 0, *DIMS],
        {
            "filterDesc-null": None,
            "format-unknown": 99,
            "format-vector": 2,
            "dataType-unknown": 99,
            "k-zero": 0,
            "w-negative": -1,
        },
    ),
    "FilterNd": (
        [0, 0, 4, DIMS],
        {**nulls("filterDesc", "filterDimA"), "filterDimA-zero": [2, 0, 1, 1], "nbDims-negative": -1},
    ),
    "Convolution2d": (
        [0, 0, 1, 1, 1, 1, 1, 0],
        {
            "convDesc-null": None,
            "pad_h-negative": -1,
            "u-zero": 0,
            "dilation_w-zero": 0,
            "mode-unknown": 99,
            "computeType-unknown": 99,
        },
    ),
    "ConvolutionNd": (
        [2, [0, 0], [1, 1], [1, 1], 1, 0],
        {
            **nulls("padA", "filterStrideA", "dilationA"),
            "arrayLength-negative": -1,
            "padA-negative": [0, -1],
            "filterStrideA-zero": [1, 0],
            "dilationA-zero": [1, 0],
        },
    ),
}


@pytest.mark.parametrize(
    ("setter", "fault"), [(setter, fault) for setter in SETTERS for fault in SETTERS[setter][1]]
)
def test_bad_setter(cudnn, setter, fault):
    name, (arguments, faults) = f"cudnnSet{setter}Descriptor", SETTERS[setter]
    good = cudnn.named(name, cudnn.create(f"{setter[:-2]}Descriptor"), *arguments)
    check_bad_call(cudnn, name, good, fault, faults[fault])
