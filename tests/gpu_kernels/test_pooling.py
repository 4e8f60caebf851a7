"""The pooling kernels: wide, single, and those for halvings."""

import numpy as np
import pytest

from conformance.backend import resample
from conformance.harness import DOUBLE, FLOAT, HALF, INT8, INT32, nchw, nhwc, pitched
from conformance.legacy.pooling import check_backward, check_forward
from conformance.reference.pooling import Pooling
from conformance.reference.resampling import Resampling

from .launches import KERNEL_TYPES, ONE_PROFILE, launched, variant

pytestmark = ONE_PROFILE

# The spatial dimensions, then the window, padding and stride.
WINDOWS = {
    "3x3": ((9, 8), (3, 3), (1, 1), (2, 1)),
    "gaps": ((7, 11), (2, 5), (0, 2), (3, 1)),
    "3d": ((4, 5, 6), (2, 3, 2), (1, 1, 0), (2, 1, 2)),
    "more-taps-than-a-byte-counts": ((14, 13), (12, 11), (1, 0), (2, 1)),
}
# The layout, the number of channels and the kernels' form.
BUNDLES = {"nhwc": (nhwc, 24, "wide"), "odd-nhwc": (nhwc, 11, "single"), "nchw": (nchw, 5, "single")}
# The same for strides of 2, and then the layouts in which a halving kernel takes them.
HALVINGS = {
    "3x3": ((9, 24), (3, 3), (1, 1), (nchw, nhwc)),
    "2x2": ((7, 16), (2, 2), (0, 0), (nchw, nhwc)),
    "3x2": ((8, 8), (3, 2), (0, 0), (nchw, nhwc)),
    "2x3": ((6, 8), (2, 3), (0, 1), (nchw, nhwc)),
    "unpadded": ((7, 8), (3, 3), (0, 0), (nhwc,)),
    "odd-rows": ((4, 7), (3, 3), (1, 1), (nhwc,)),
    "padded-2x2": ((4, 8), (2, 2), (1, 1), ()),
}
MODES = ["MAX", "AVERAGE_COUNT_INCLUDE_PADDING", "AVERAGE_COUNT_EXCLUDE_PADDING"]

every_bundle = pytest.mark.parametrize("bundle", BUNDLES)
every_mode = pytest.mark.parametrize("mode", MODES)


def check_both_directions(cudnn, pool, x, layout, ceil=False):
    with launched(cudnn) as kernels:
        check_forward(cudnn, pool, x, layout, y_dims=pool.output_dims(x.dims, ceil))
        check_backward(cudnn, pool, x, (layout, layout), ceil=ceil)
    return kernels


@every_bundle
@every_mode
@pytest.mark.parametrize("dtype", [*KERNEL_TYPES, DOUBLE], ids=str)
def test_types(cudnn, dtype, mode, bundle):
    layout, channels, form = BUNDLES[bundle]
    sizes, *geometry = WINDOWS["3x3"]
    x = cudnn.input(cudnn.random.integers((2, channels, *sizes)), dtype, layout)
    kernels = check_both_directions(cudnn, Pooling(mode, *geometry), x, layout)
    forward, backward = (
        variant(family, "single" if dtype is DOUBLE else form, dtype)
        for family in ("pool_forward", "pool_backward")
    )
    assert kernels == [forward] * (2 if mode == "MAX" else 1) + [backward]


@every_bundle
@every_mode
@pytest.mark.parametrize("name", WINDOWS)
def test_windows_in_ceil_mode(cudnn, name, mode, bundle):
    layout, channels, _ = BUNDLES[bundle]
    sizes, *geometry = WINDOWS[name]
    x = cudnn.input(cudnn.random.integers((2, channels, *sizes), -99, 99), FLOAT, layout)
    check_both_directions(cudnn, Pooling(mode, *geometry), x, layout, ceil=True)


@every_mode
@pytest.mark.parametrize("name", HALVINGS)
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", KERNEL_TYPES, ids=str)
def test_halvings(cudnn, dtype, layout, name, mode):
    sizes, window, padding, layouts = HALVINGS[name]
    x = cudnn.input(cudnn.random.integers((3, 16, *sizes)), dtype, layout)
    pool = Pooling(mode, window, padding, (2, 2))
    kernels = check_both_directions(cudnn, pool, x, layout)
    form = "planar" if layout is nchw else "wide"
    expected = {variant(family, form, dtype) for family in ("halving_forward", "halving_backward")}
    assert (set(kernels) == expected) == (layout in layouts)
    check_both_directions(cudnn, pool, x, layout, ceil=True)


@every_bundle
@pytest.mark.parametrize(
    "geometry", [((2, 2), (1, 0), (1, 2)), ((3, 3), (1, 1), (2, 2))], ids=["2x2", "halving"]
)
@pytest.mark.parametrize("propagate_nan", [True, False], ids=["propagate", "drop"])
@pytest.mark.parametrize("dtype", [FLOAT, HALF], ids=str)
def test_special_values(cudnn, dtype, propagate_nan, geometry, bundle):
    layout, channels, _ = BUNDLES[bundle]
    choices = np.array([np.nan, np.nan, -np.inf, -np.inf, np.inf, 0.0, -0.0, 1.0])
    values = choices[cudnn.random.integers((2, channels, 9, 8), 0, 7).astype(int)]
    pool = Pooling("MAX", *geometry, propagate_nan)
    check_both_directions(cudnn, pool, cudnn.input(values, dtype, layout), layout)


@every_mode
@pytest.mark.parametrize("layout", [nhwc, pitched])
def test_misaligned_blend(cudnn, layout, mode):
    sizes, *geometry = WINDOWS["3x3"]
    x, pool = (
        cudnn.input(cudnn.random.normal((2, 8, *sizes)), HALF, layout, offset=1),
        Pooling(mode, *geometry),
    )
    check_forward(cudnn, pool, x, nchw, alpha=-0.5, beta=2)
    check_backward(cudnn, pool, x, (nchw, layout), alpha=-0.5, beta=2)


@every_bundle
@pytest.mark.parametrize("after", [0, 2])
@pytest.mark.parametrize("index_type", [INT8, INT32], ids=str)
@pytest.mark.parametrize("axes", [1, 2])
def test_taps(cudnn, axes, index_type, after, bundle):
    layout, channels, _ = BUNDLES[bundle]
    case = Resampling("MAXPOOL", (3,) * axes, (2,) * axes, (1,) * axes, (after,) * axes, "NEG_INF")
    x = cudnn.input(cudnn.random.integers((2, channels, 9, 8)[: 2 + axes]), HALF, layout)
    resample.check_forward(cudnn, case, x, layout, index_type)
    resample.check_backward(cudnn, case, x, layout, index_type)
