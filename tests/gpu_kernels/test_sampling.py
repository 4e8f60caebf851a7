"""The grid sampler, and interpolation."""

from fractions import Fraction

import numpy as np
import pytest

from conformance.backend import resample
from conformance.harness import BFLOAT16, DOUBLE, FLOAT, HALF, nchw, nhwc, pitched
from conformance.harness.layouts import mirrored
from conformance.legacy.spatial_transformer import Transformer
from conformance.reference.resampling import Resampling

pytestmark = pytest.mark.parametrize("profile", ["zluda"])

each_form = pytest.mark.parametrize(
    ("dtype", "layout", "scales"),
    [
        (FLOAT, nchw, (1, 0)),
        (HALF, nhwc, (1, 0)),
        (BFLOAT16, pitched, (2, 0.5)),
        (DOUBLE, mirrored, (0.5, 1)),
    ],
    ids=["f32", "f16", "bf16", "f64"],
)
THIRDS = (Fraction(1, 3),) * 2
INTERPOLATIONS = {
    "bilinear": resample.CASES["bilinear"],
    "nearest": Resampling("NEAREST", (1, 1), THIRDS, (0, 0), (Fraction(2, 3),) * 2, "EDGE_VAL"),
    "average": Resampling("AVGPOOL_INCLUDE_PADDING", *resample.OVERLAPPING, "EDGE_VAL"),
}


@each_form
@pytest.mark.parametrize(
    ("dims", "size"), [((2, 9, 5, 4), (7, 11)), ((1, 1, 2, 3), (1, 1))], ids=["ragged", "one_point"]
)
def test_sampler(cudnn, dtype, layout, scales, dims, size):
    transformer = Transformer(cudnn, dims, size, dtype, layout)
    transformer.check_forward(None, *scales)
    transformer.check_backward(None, scales, scales)


def test_points_that_all_collide(cudnn):
    transformer = Transformer(cudnn, (2, 2, 5, 5), (9, 33))
    transformer.grid = cudnn.input(np.full(transformer.grid.dims, 0.125))
    transformer.check_backward()


@each_form
@pytest.mark.parametrize("name", INTERPOLATIONS)
def test_interpolation(cudnn, name, dtype, layout, scales):
    layout = pitched if layout is mirrored else layout
    x = cudnn.input(cudnn.random.integers((2, 3, 7, 6)), dtype, layout)
    for check in (resample.check_forward, resample.check_backward):
        check(cudnn, INTERPOLATIONS[name], x, layout, alpha=scales[0], beta=scales[1])
    assert ("map_axis_f64" if dtype is DOUBLE else "map_axis_f32") in cudnn.kernels


def test_a_table_of_several_parcels(cudnn):
    resample.check_forward(
        cudnn, INTERPOLATIONS["bilinear"], cudnn.input(cudnn.random.integers((1, 1, 2, 150)))
    )
