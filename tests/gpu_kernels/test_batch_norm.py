"""Batch normalisation through the legacy calls, which the GPU takes in few launches."""

import numpy as np
import pytest

from conformance.harness import DOUBLE, FLOAT, HALF, nchw, nhwc, pitched
from conformance.legacy.batch_norm import FUNCTIONS, BatchNorm
from conformance.legacy.batch_norm_inference import check_inference, make_parameters

from .launches import KERNEL_TYPES, ONE_PROFILE, launched, variant

pytestmark = ONE_PROFILE

# The dimensions, the layout, the form of the first kernel, and the launches of a forward training pass.
SHAPES = {
    "planes": ((5, 3, 8, 12), nchw, "rows", 1),
    "planes-in-pieces": ((3, 2, 152, 152), nchw, "rows", 3),
    "odd-planes": ((45, 6, 7, 7), nchw, "single", 1),
    "small-planes": ((160, 32, 1, 7), nchw, "columns", 3),
    "channels": ((3, 40, 7, 9), nhwc, "columns", 1),
    "channels-in-pieces": ((3, 8, 57, 57), nhwc, "columns", 3),
    "odd-channels-in-pieces": ((2, 3, 51, 51), nhwc, "single", 3),
}

every_shape = pytest.mark.parametrize("name", SHAPES)
every_type = pytest.mark.parametrize("dtype", KERNEL_TYPES, ids=str)


def saved_statistics(cudnn, name, change):
    """Trains on `change(normal values)`. Returns the layer, and its saved mean and inverse deviation."""
    dims, layout, *_ = SHAPES[name]
    layer = BatchNorm(cudnn, dims=dims, layout=layout)
    layer.x.write(change(layer.x.values))
    layer.prepare_forward(cudnn.output(dims, FLOAT, layout))
    layer.run(FUNCTIONS["plain"][0])
    return layer, layer.arguments["savemean"], layer.arguments["saveinvvariance"]


@every_shape
@every_type
def test_training(cudnn, dtype, name):
    dims, layout, form, launches = SHAPES[name]
    layer = BatchNorm(cudnn, "ex", dims=dims, dtype=dtype, layout=layout)
    with launched(cudnn) as forward:
        layer.check_forward()
    with launched(cudnn) as backward:
        layer.check_backward()
    assert (forward[0], len(forward)) == (variant("normalize", form, dtype), launches)
    if name == "small-planes":
        assert backward.pop(0).startswith("map"), "columns of several planes need the means spread out"
    assert (backward[0], len(backward)) == (variant("sum", form, dtype), max(launches, 2))


@every_shape
@every_type
def test_inference_in_place_is_one_launch(cudnn, dtype, name):
    dims, layout, *_ = SHAPES[name]
    x = cudnn.inout(cudnn.random.normal(dims), dtype, layout)
    with launched(cudnn) as kernels:
        check_inference(cudnn, "SPATIAL", x, x, make_parameters(cudnn, x, "SPATIAL"))
    assert len(kernels) == 1


def test_many_odd_planes_move_in_packs(cudnn):
    layer = BatchNorm(cudnn, dims=(67, 1280, 7, 7), dtype=HALF)
    with launched(cudnn) as kernels:
        layer.check_forward()
        layer.check_backward()
        check_inference(
            cudnn,
            "SPATIAL",
            layer.x,
            cudnn.output(layer.dims, HALF),
            make_parameters(cudnn, layer.x, "SPATIAL"),
        )
    assert {kernel for kernel in kernels if kernel.endswith("_16")} == {
        "normalize_columns_16",
        "sum_columns_16",
    }


@every_shape
def test_large_mean_costs_no_digits(cudnn, name):
    layer, mean, inverse = saved_statistics(cudnn, name, lambda x: x + 1e6)
    cudnn.check(mean, layer.reference.mean, roundings=0)
    cudnn.check(inverse, layer.reference.inverse_deviation, roundings=1)


@every_shape
def test_outlier_in_first_place_costs_no_digits(cudnn, name):
    def with_outliers(x):
        x[0, :, 0, 0] = 1e4
        return x

    layer, _, inverse = saved_statistics(cudnn, name, with_outliers)
    cudnn.check(inverse, layer.reference.inverse_deviation, roundings=1)


@every_shape
def test_constant_channels_have_no_variance(cudnn, name):
    layer, mean, inverse = saved_statistics(cudnn, name, lambda x: np.full(x.shape, 12345.678))
    cudnn.check(mean, layer.reference.mean, exact=True)
    cudnn.check(inverse, layer.reference.inverse_deviation, roundings=1)


@every_shape
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_special_value_stays_in_its_channel(cudnn, special, name):
    def with_special(x):
        x[0, 1, 0, 0] = special
        return x

    layer, mean, inverse = saved_statistics(cudnn, name, with_special)
    with np.errstate(invalid="ignore"):
        reference = layer.reference
    cudnn.check(mean, reference.mean, scale=3)
    cudnn.check(inverse, reference.inverse_deviation)


@pytest.mark.parametrize("adds", [False, True], ids=["relu", "add-relu"])
def test_fused_activation(cudnn, adds):
    layer = BatchNorm(cudnn, "ex", "SPATIAL_PERSISTENT", (3, 16, 5, 4), HALF, nhwc, "RELU", adds)
    with launched(cudnn) as forward:
        layer.check_forward()
    layer.check_backward()
    assert len(forward) == 2


@pytest.mark.parametrize("mode", ["SPATIAL", "PER_ACTIVATION"])
@pytest.mark.parametrize("layout", [nchw, nhwc, pitched])
@pytest.mark.parametrize("dtype", [HALF, DOUBLE], ids=str)
def test_misaligned_blend_without_saved_statistics(cudnn, dtype, layout, mode):
    layer = BatchNorm(cudnn, mode=mode, dims=(5, 8, 2, 4), dtype=dtype, layout=layout)
    layer.x = cudnn.input(layer.x.values, dtype, layout, offset=1)
    layer.bind(x=layer.x)
    layer.check_forward(cudnn.output(layer.dims, dtype, layout, beta=2, offset=3), -0.5, 2, saves=False)
    layer.check_backward(scales=(2.0, 0.5, -1.0, 3.0))
