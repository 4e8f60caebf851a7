"""cudnnPoolingForward and its descriptor."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import DOUBLE, FLOAT, FLOAT_TYPES, HALF, INT8, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, nulls, outcome, unset
from ..reference.pooling import Pooling
from .descriptors import read
from .pooling import (
    DIMS,
    SHAPES,
    both_layouts,
    check_forward,
    every_mode,
    forward_arguments,
    pooling_descriptor,
    poolings,
)


@every_mode
@both_layouts
@pytest.mark.parametrize("name", SHAPES)
def test_indexing(cudnn, name, layout, mode):
    dims, *geometry = SHAPES[name]
    check_forward(
        cudnn, Pooling(mode, *geometry), cudnn.input(cudnn.random.normal(dims), FLOAT, layout), layout
    )


@every_mode
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_types_and_blends(cudnn, dtype, mode):
    x = cudnn.input(cudnn.random.normal(DIMS), dtype, pitched)
    check_forward(cudnn, Pooling(mode, *SHAPES["3x3"][1:]), x, pitched, alpha=-0.5, beta=2)


@every_mode
def test_int8(cudnn, mode):
    x = cudnn.input(cudnn.random.integers((2, 4, 8, 7), -128, 127), INT8, nhwc)
    check_forward(cudnn, Pooling(mode, *SHAPES["3x3"][1:]), x, nhwc)


@every_mode
@both_layouts
@pytest.mark.parametrize("padding", [0, 1])
def test_ceil_mode_output(cudnn, padding, layout, mode):
    pool = Pooling(mode, (3, 3), (padding, padding), (2, 2))
    x = cudnn.input(cudnn.random.normal((1, 2, 8, 6)), FLOAT, layout)
    check_forward(cudnn, pool, x, layout, y_dims=pool.output_dims(x.dims, ceil=True))


@every_mode
def test_smaller_output(cudnn, mode):
    x = cudnn.input(cudnn.random.normal(DIMS))
    check_forward(cudnn, Pooling(mode, *SHAPES["3x3"][1:]), x, y_dims=(2, 3, 3, 2))


@every_mode
def test_ceil_mode_window_larger_than_x(cudnn, mode):
    x = cudnn.input(cudnn.random.normal((1, 2, 2, 2)))
    check_forward(cudnn, Pooling(mode, (3, 3), (0, 0), (2, 2)), x, y_dims=(1, 2, 1, 1))


@both_layouts
@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE], ids=str)
@pytest.mark.parametrize("propagate_nan", [True, False], ids=["propagate", "drop"])
@pytest.mark.parametrize("mode", ["MAX", "AVERAGE_COUNT_EXCLUDE_PADDING"])
def test_nan_in_each_place_of_a_window(cudnn, mode, propagate_nan, dtype, layout):
    values = cudnn.random.normal((1, 4, 2, 4))
    values[0, :, :, :2] += np.where(np.eye(4), np.nan, 0).reshape(4, 2, 2)
    pool = Pooling(mode, (2, 2), (0, 0), (2, 2), propagate_nan)
    check_forward(cudnn, pool, cudnn.input(values, dtype, layout), layout)


@both_layouts
@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE], ids=str)
@pytest.mark.parametrize(
    ("value", "propagate_nan"),
    [(np.inf, True), (np.inf, False), (np.nan, True)],
    ids=["inf-propagate", "inf-drop", "nan-propagate"],
)
def test_window_of_one_special_value(cudnn, value, propagate_nan, dtype, layout):
    x = cudnn.input(np.full((1, 2, 3, 3), value), dtype, layout)
    check_forward(cudnn, Pooling("MAX", (2, 2), (1, 1), (2, 2), propagate_nan), x, layout)


@given(
    case=poolings(),
    dtype=strategies.float_types,
    layouts=st.tuples(strategies.layouts, strategies.layouts),
    scales=strategies.blends,
    ceil=st.booleans(),
)
def test_any_pooling(cudnn, case, ceil, dtype, layouts, scales):
    dims, pool = case
    x = cudnn.input(cudnn.random.normal(dims), dtype, layouts[0])
    rounded_up = pool.output_dims(dims, ceil=True)
    covers_x = all(x.values[window].size for _, window in pool.windows(rounded_up))
    check_forward(cudnn, pool, x, layouts[1], *scales, y_dims=rounded_up if ceil and covers_x else None)


def test_2d_descriptor(cudnn):
    desc = cudnn.create("PoolingDescriptor")
    settings = [cudnn.CUDNN_POOLING_MAX_DETERMINISTIC, cudnn.CUDNN_PROPAGATE_NAN, 3, 4, 1, 0, 2, 3]
    cudnn.cudnnSetPooling2dDescriptor(desc, *settings)
    cudnn.check_value(cudnn.query("cudnnGetPooling2dDescriptor", desc), settings)
    dims = cudnn.query("cudnnGetPooling2dForwardOutputDim", desc, cudnn.tensor_descriptor(DIMS))
    cudnn.check_value(dims, [2, 3, 4, 2])


@pytest.mark.parametrize("requested", [2, 3, 5])
def test_nd_descriptor(cudnn, requested):
    dims, *geometry = SHAPES["3d"]
    pool = Pooling("MAX", *geometry)
    desc = pooling_descriptor(cudnn, pool)
    enums = [cudnn.ffi.new(f"{name} *") for name in ("cudnnPoolingMode_t", "cudnnNanPropagation_t", "int")]
    arrays = np.full((3, 5), -1, np.int32)
    cudnn.cudnnGetPoolingNdDescriptor(desc, requested, *enums, *arrays)
    cudnn.check_value([value[0] for value in enums], [cudnn.CUDNN_POOLING_MAX, cudnn.CUDNN_PROPAGATE_NAN, 3])
    cudnn.check_value(arrays, [[*[*axes, 0, 0][:requested], -1, -1, -1][:5] for axes in geometry])
    cudnn.cudnnGetPoolingNdForwardOutputDim(desc, cudnn.tensor_descriptor(dims), 5, arrays[0])
    cudnn.check_value(arrays[0], pool.output_dims(dims))


@pytest.mark.parametrize("requested", [-1, 0, 6, 7, 8, 9])
def test_nd_getter_limits(cudnn, requested):
    desc = pooling_descriptor(cudnn, Pooling("MAX", *SHAPES["3d"][1:]))
    cudnn.check_value(outcome(lambda: read(cudnn, "cudnnGetPoolingNdDescriptor", desc, requested)))


@pytest.mark.parametrize("size", [1, 2])
def test_output_dims_when_the_window_is_larger_than_x(cudnn, size):
    desc = pooling_descriptor(cudnn, Pooling("MAX", (3, 3), (0, 0), (2, 2)))
    x_desc = cudnn.tensor_descriptor((1, 1, size, size))
    cudnn.check_value(outcome(lambda: cudnn.query("cudnnGetPooling2dForwardOutputDim", desc, x_desc)))


BAD_DESCRIPTORS = {
    **nulls("poolingDesc", "windowDimA", "paddingA", "strideA"),
    "mode-unknown": 99,
    "maxpoolingNanOpt-unknown": 99,
    "nbDims-zero": 0,
    "nbDims-negative": -1,
    "nbDims-nine": 9,
    "windowDimA-zero": [2, 0],
    "strideA-zero": [1, 0],
}


@pytest.mark.parametrize("fault", BAD_DESCRIPTORS)
def test_bad_descriptor(cudnn, fault):
    name = "cudnnSetPoolingNdDescriptor"
    good = cudnn.named(name, cudnn.create("PoolingDescriptor"), 0, 0, 2, [2] * 9, [0] * 9, [1] * 9)
    check_bad_call(cudnn, name, good, fault, BAD_DESCRIPTORS[fault])


BAD_CALLS = {
    **nulls("handle", "poolingDesc", "alpha", "xDesc", "x", "beta", "yDesc", "y"),
    "poolingDesc-unset": unset("PoolingDescriptor"),
    "poolingDesc-rank": lambda cudnn: pooling_descriptor(cudnn, Pooling("MAX", *SHAPES["3d"][1:])),
    "xDesc-unset": unset("TensorDescriptor"),
    "yDesc-batch": described((1, 3, 4, 4)),
    "yDesc-channels": described((2, 2, 4, 4)),
    "yDesc-rank": described((2, 3, 4, 4, 1)),
    "yDesc-type": described((2, 3, 4, 4), HALF),
}


@pytest.mark.parametrize("fault", BAD_CALLS)
def test_bad_call(cudnn, fault):
    x, y = cudnn.input(cudnn.random.normal(DIMS)), cudnn.output((2, 3, 4, 4))
    good = forward_arguments(cudnn, Pooling("MAX", *SHAPES["3x3"][1:]), x, y)
    check_bad_call(cudnn, "cudnnPoolingForward", good, fault, BAD_CALLS[fault])
