"""Tensor and filter transforms, im2col and folded backward-data convolutions."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ..harness import FLOAT, FLOAT_TYPES, HALF, INT8, mirrored, nchw, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, fault_cases, nulls
from ..reference import transform as reference
from .convolution import FORMATS, Call, convolution_descriptor, filter_descriptor, shape, shapes
from .transform import NONE, check_copy, check_transform, transform_descriptor

DIMS = (2, 3, 4, 5)
TYPES = [*FLOAT_TYPES, INT8]


@pytest.mark.parametrize("result", TYPES, ids=str)
@pytest.mark.parametrize("source", TYPES, ids=str)
def test_conversions(cudnn, source, result):
    check_copy(cudnn, DIMS, (source, result), (nchw, nhwc), (2, -1))


@pytest.mark.parametrize("layout", [pitched, mirrored])
def test_strides(cudnn, layout):
    check_copy(cudnn, DIMS, (FLOAT, FLOAT), (layout, nhwc), (1, 0))


@given(
    dims=strategies.shapes(2, 6),
    types=st.tuples(*[st.sampled_from(TYPES)] * 2),
    layouts=st.tuples(strategies.layouts, strategies.layouts),
    scales=strategies.blends,
)
def test_any_copy(cudnn, dims, types, layouts, scales):
    check_copy(cudnn, dims, types, layouts, scales)


def settings_of(cudnn, desc, rank=4):
    layout, direction = cudnn.ffi.new("cudnnTensorFormat_t*"), cudnn.ffi.new("cudnnFoldingDirection_t*")
    arrays = np.zeros(rank, np.int32), np.zeros(rank, np.int32), np.zeros(rank - 2, np.uint32)
    cudnn.cudnnGetTensorTransformDescriptor(desc, rank, layout, *arrays, direction)
    return layout[0], *arrays, direction[0]


TRANSFORMS = {
    "layout": (DIMS, (NONE, NONE, (1, 1), False)),
    "pad": (DIMS, ((1, 2, 0, 1), (0, 1, 2, 3), (1, 1), False)),
    "crop": (DIMS, ((0, -1, -1, 2), (-1, 0, 0, -3), (1, 1), False)),
    "fold": (DIMS, (NONE, NONE, (2, 3), False)),
    "pad-and-fold": (DIMS, ((1, 0, 1, 2), (0, 2, 2, 0), (3, 2), False)),
    "pad-channels-before-folding": (DIMS, ((0, 2, 0, 0), NONE, (2, 2), False)),
    "crop-and-fold": (DIMS, ((0, 0, -1, 0), (0, 0, 0, -1), (3, 2), False)),
    "unfold": ((2, 12, 2, 3), (NONE, NONE, (2, 3), True)),
    "unfold-ragged": ((2, 7, 2, 3), (NONE, NONE, (2, 2), True)),
    "unfold-and-crop": ((2, 16, 2, 3), ((0, 0, -1, 1), (0, -1, 1, -1), (2, 2), True)),
    "crop-channels-before-unfolding": ((2, 16, 2, 3), ((0, -1, 0, 0), NONE, (2, 2), True)),
    "fold-1d": ((2, 3, 7), ((0, 0, 1), (0, 0, 0), (2,), False)),
    "fold-3d": ((1, 2, 4, 3, 4), ((0,) * 5, (0, 0, 0, 1, 0), (2, 2, 2), False)),
}


@pytest.mark.parametrize("kind", ["tensor", "filter"])
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(cudnn, name, layout, kind):
    check_transform(cudnn, *TRANSFORMS[name], layouts=(nchw, layout), is_filter=kind == "filter")


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_blended_fold(cudnn, dtype):
    check_transform(cudnn, (2, 3, 4, 6), TRANSFORMS["fold"][1], dtype, scales=(2, -1))


@given(
    data=st.data(),
    dims=strategies.shapes(3, 5),
    unfolds=st.booleans(),
    dtype=st.sampled_from(TYPES),
    layouts=st.tuples(strategies.layouts, strategies.layouts),
    scales=strategies.blends,
)
def test_any_transform(cudnn, data, dims, unfolds, dtype, layouts, scales):
    folds = data.draw(st.tuples(*[st.integers(1, 3)] * (len(dims) - 2)))
    before = data.draw(st.tuples(*[st.integers(0, 2)] * len(dims)))
    after = data.draw(st.tuples(*[st.integers(-margin, 2) for margin in before]))
    check_transform(cudnn, dims, (before, after, folds, unfolds), dtype, layouts, scales)


@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("name", ["pad-and-fold", "unfold-and-crop"])
def test_destination(cudnn, name, layout):
    dims, settings = TRANSFORMS[name]
    desc, dest = transform_descriptor(cudnn, *settings, layout), cudnn.create("TensorDescriptor")
    size = cudnn.query("cudnnInitTransformDest", desc, cudnn.tensor_descriptor(dims, HALF), dest)
    result = (reference.unfold if settings[3] else reference.fold)(np.zeros(dims), *settings[:3])
    cudnn.check_value(size, 2 * result.size)
    cudnn.check_value(
        cudnn.query("cudnnGetTensor4dDescriptor", dest), [2, *result.shape, *layout(result.shape)]
    )
    cudnn.check_value(settings_of(cudnn, desc), [int(layout is nhwc), *settings[:3], int(settings[3])])


def check_im2col(cudnn, conv_shape, dtype=FLOAT, layout=nchw):
    x = cudnn.input(cudnn.random.normal(conv_shape.x), dtype, layout)
    expected = reference.im2col(conv_shape.conv, x.values, conv_shape.w[2:])
    columns = cudnn.output(expected.shape, dtype)
    w, conv = (
        filter_descriptor(cudnn, conv_shape.w, dtype),
        convolution_descriptor(cudnn, conv_shape.conv, dtype.compute),
    )
    cudnn.cudnnIm2Col(cudnn.handle, x.desc, x, w, conv, columns)
    cudnn.check(columns, expected, exact=True)


@pytest.mark.parametrize("flip", [False, True], ids=["correlation", "convolution"])
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_im2col(cudnn, dtype, layout, flip):
    check_im2col(cudnn, shape((2, 3, 6, 7), (4, 3, 3, 2), (1, 2), (2, 1), (1, 2), flip), dtype, layout)


@given(conv_shape=shapes(), dtype=strategies.float_types, layout=strategies.layouts)
def test_any_im2col(cudnn, conv_shape, dtype, layout):
    conv, channels = conv_shape.conv, min(conv_shape.x[1], 3)
    x, w = (conv_shape.x[0], channels, *conv_shape.x[2:]), (1, channels, *conv_shape.w[2:])
    check_im2col(cudnn, shape(x, w, conv.padding, conv.stride, conv.dilation, conv.flip), dtype, layout)


def folded_arguments(cudnn, call, layout=nchw):
    kinds = ["Filter", "Tensor", "Convolution", "Tensor", *["TensorTransform"] * 4]
    _, w, dy, conv, dx = call.descriptors
    return (
        cudnn.handle,
        w,
        dy,
        conv,
        dx,
        FORMATS[layout],
        *(cudnn.create(f"{kind}Descriptor") for kind in kinds),
    )


def check_folded(cudnn, conv_shape, layout=nchw, original=nchw):
    """Runs the whole recipe, and gives the descriptors' contents."""
    call = Call(cudnn, "BackwardData", conv_shape, layouts=(original,) * 3)
    arguments = folded_arguments(cudnn, call, layout)
    cudnn.cudnnGetFoldedConvBackwardDataDescriptors(*arguments)
    w_desc, dy_desc, conv, dx_desc, *transforms = arguments[6:]
    w = cudnn.workspace(cudnn.query("cudnnGetFilterSizeInBytes", w_desc))
    dy, dx = (cudnn.workspace(cudnn.query("cudnnGetTensorSizeInBytes", desc)) for desc in (dy_desc, dx_desc))
    handle, one, zero = cudnn.handle, cudnn.scalar(1), cudnn.scalar(0)
    cudnn.cudnnTransformFilter(handle, transforms[0], one, call.first.desc, call.first, zero, w_desc, w)
    cudnn.cudnnTransformTensorEx(handle, transforms[1], one, call.second.desc, call.second, zero, dy_desc, dy)
    size = cudnn.query(
        "cudnnGetConvolutionBackwardDataWorkspaceSize", handle, w_desc, dy_desc, conv, dx_desc, 1
    )
    cudnn.cudnnConvolutionBackwardData(
        handle, one, w_desc, w, dy_desc, dy, conv, 1, cudnn.workspace(size), size, zero, dx_desc, dx
    )
    cudnn.cudnnTransformTensorEx(handle, transforms[3], one, dx_desc, dx, zero, call.output.desc, call.output)
    call.check()
    return [
        cudnn.query("cudnnGetFilter4dDescriptor", w_desc),
        *(cudnn.query("cudnnGetTensor4dDescriptor", desc) for desc in (dy_desc, dx_desc)),
        cudnn.query("cudnnGetConvolution2dDescriptor", conv),
        *(settings_of(cudnn, desc) for desc in transforms),
    ]


FOLDED = {
    "3x3": shape((2, 3, 8, 8), (5, 3, 3, 3), 1, 2),
    "uneven": shape((2, 3, 9, 11), (9, 3, 4, 5), (0, 2), (2, 3)),
    "1x1": shape((1, 5, 7, 7), (8, 5, 1, 1), 0, 2),
    "dense": shape((1, 5, 7, 7), (3, 5, 3, 3), 1, 1),
    "one-channel": shape((1, 1, 13, 14), (3, 1, 5, 3), (4, 1), (3, 2)),
    "odd-folds": shape((1, 3, 12, 13), (3, 3, 3, 5), (1, 2), 3),
    "reached-past-the-windows": shape((1, 2, 9, 12), (8, 2, 4, 7), (1, 3), (2, 4)),
    "wide-padding": shape((1, 2, 6, 7), (8, 2, 2, 2), (3, 4), (2, 3)),
}


@pytest.mark.parametrize(("layout", "original"), [(nchw, nchw), (nhwc, nchw), (nhwc, nhwc)])
@pytest.mark.parametrize("name", FOLDED)
def test_folded_backward_data(cudnn, name, layout, original):
    cudnn.check_value(check_folded(cudnn, FOLDED[name], layout, original))


@given(conv_shape=shapes(), layout=strategies.packed_layouts)
def test_any_folded_backward_data(cudnn, conv_shape, layout):
    conv, (n, c, *sizes), (k, _, *taps) = conv_shape.conv, conv_shape.x, conv_shape.w
    assume(len(sizes) > 1)
    check_folded(
        cudnn, shape((n, c, *sizes[:2]), (k, c, *taps[:2]), conv.padding[:2], conv.stride[:2]), layout
    )


@pytest.mark.zdnn_only
@pytest.mark.parametrize("padding", [0, 1])
def test_a_flipped_filter_of_one_tap_is_folded(cudnn, padding):
    check_folded(cudnn, shape((1, 8, 5, 4), (8, 8, 1, 1), padding, 2, flip=True), nchw)


@pytest.mark.zdnn_only
@pytest.mark.parametrize("change", [{"dilation": 2}, {"flip": True}], ids=["dilated", "flipped"])
def test_folding_that_would_give_wrong_numbers_is_refused(cudnn, change):
    call = Call(cudnn, "BackwardData", shape((1, 2, 8, 8), (2, 2, 3, 3), 1, 2, **change))
    with cudnn.refused("NOT_SUPPORTED", naming="convDesc"):
        cudnn.cudnnGetFoldedConvBackwardDataDescriptors(*folded_arguments(cudnn, call))


BAD_CALLS = {
    "cudnnTransformTensor": nulls("handle", "alpha", "xDesc", "x", "y")
    | {"yDesc-shape": described((2, 3, 4, 4))},
    "cudnnTransformTensorEx": nulls("handle", "transDesc", "srcData", "destData")
    | {"destDesc-shape": described((2, 2, 4, 4))},
    "cudnnTransformFilter": nulls("transDesc", "srcData")
    | {"destDesc-shape": lambda cudnn: filter_descriptor(cudnn, (2, 2, 4, 4))},
    "cudnnSetTensorTransformDescriptor": {
        "transformDesc-null": None,
        "nbDims-few": 1,
        "nbDims-many": 9,
        "destFormat-unknown": 7,
    },
    "cudnnGetTensorTransformDescriptor": {"nbDimsRequested-few": 2, "nbDimsRequested-many": 9},
    "cudnnInitTransformDest": nulls("transformDesc", "srcDesc", "destDesc"),
    "cudnnIm2Col": nulls("handle", "x", "convDesc", "colBuffer")
    | {"xDesc-channels": described((2, 2, 4, 5))},
}
UNCHECKED = ["handle-null", "srcDesc-null", "convDesc-null", "xDesc-channels"]


@pytest.mark.parametrize(("function", "fault"), fault_cases(BAD_CALLS, UNCHECKED))
def test_bad_call(cudnn, function, fault):
    x, y, one = cudnn.input(cudnn.random.normal(DIMS)), cudnn.output(DIMS), cudnn.scalar(1)
    desc, w = transform_descriptor(cudnn), filter_descriptor(cudnn, DIMS)
    good = (
        (cudnn.handle, one, x.desc, x, one, y.desc, y),
        (cudnn.handle, desc, one, x.desc, x, one, y.desc, y),
        (cudnn.handle, desc, one, w, x, one, w, y),
        (desc, 4, 0, None, None, None, 0),
        (desc, 4, *[None] * 5),
        (desc, x.desc, y.desc, np.zeros(1, np.uint64)),
        (cudnn.handle, x.desc, x, w, convolution_descriptor(cudnn, shape(DIMS, DIMS).conv), y),
    )[list(BAD_CALLS).index(function)]
    check_bad_call(cudnn, function, cudnn.named(function, *good), fault, BAD_CALLS[function][fault])
