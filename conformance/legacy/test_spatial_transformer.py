"""The spatial transformer: affine grids and the bilinear sampler, forward and backward."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, mirrored, nchw, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, fault_cases, nulls
from ..harness.gradients import assert_gradient_at
from ..reference import spatial_transformer as reference
from .spatial_transformer import Transformer

TYPES = [FLOAT, HALF, DOUBLE, pytest.param(BFLOAT16, marks=pytest.mark.zdnn_only)]
every_type = pytest.mark.parametrize("dtype", TYPES, ids=str)


@every_type
@pytest.mark.parametrize("size", [(3, 6), (17, 33)], ids=["small", "large"])
def test_grid(cudnn, dtype, size):
    transformer = Transformer(cudnn, size=size, dtype=dtype)
    transformer.check_grid()
    transformer.check_grid_backward()


@every_type
@pytest.mark.parametrize("layout", [nchw, nhwc, pitched])
def test_sampler(cudnn, dtype, layout):
    transformer = Transformer(cudnn, dtype=dtype, layout=layout)
    transformer.check_forward(alpha=2, beta=-0.5)
    transformer.check_backward(scales=(2, -0.5), grid_scales=(-0.25, 4))


@pytest.mark.parametrize("layout", [nchw, nhwc])
def test_many_points_and_channels(cudnn, layout):
    transformer = Transformer(cudnn, (3, 37, 6, 7), (19, 30), layout=layout)
    transformer.check_forward()
    transformer.check_backward()


def test_points_on_pixels_and_edges(cudnn):
    transformer = Transformer(cudnn, (1, 2, 5, 5), (9, 9))
    transformer.grid.write(reference.affine_grid(2 * np.eye(2, 3)[None], 9, 9))
    transformer.check_forward()
    transformer.check_backward()


@pytest.mark.zdnn_only
@pytest.mark.parametrize("layout", [nchw, nhwc, mirrored])
def test_points_far_outside_read_no_pixel(cudnn, layout):
    transformer = Transformer(cudnn, (1, 2, 3, 3), (1, 5), layout=layout)
    transformer.x.write(np.full(transformer.x.dims, np.nan))
    transformer.grid.write([[[[3, 0], [0, -1e30], [np.inf, 0], [0, -np.inf], [-2.5, 2.5]]]])
    y, dx, dgrid = map(transformer.like, (transformer.dy, transformer.x, transformer.grid))
    cudnn.cudnnSpatialTfSamplerForward(*transformer.forward_arguments(y))
    cudnn.cudnnSpatialTfSamplerBackward(*transformer.backward_arguments(dx, dgrid))
    for output in (y, dx, dgrid):
        cudnn.check(output, np.zeros(output.dims), exact=True)


def test_nan_coordinate_gives_nan(cudnn):
    transformer = Transformer(cudnn, (1, 2, 3, 3), (1, 2))
    transformer.grid.write([[[[np.nan, 0], [0.5, 0]]]])
    assert np.isnan(transformer.check_forward()[..., 0]).all()


@pytest.mark.zdnn_only
def test_finite_differences(cudnn):
    transformer = Transformer(cudnn, dtype=DOUBLE)
    dtheta = transformer.check_grid_backward()
    assert_gradient_at(transformer.theta, transformer.check_grid, transformer.grid.values, dtheta)
    for tensor, gradient in zip((transformer.x, transformer.grid), transformer.check_backward(), strict=True):
        assert_gradient_at(tensor, transformer.check_forward, transformer.dy.values, gradient)


@given(
    dims=strategies.shapes(4, 4),
    size=st.tuples(st.integers(1, 7), st.integers(1, 7)),
    dtype=strategies.float_types,
    layouts=st.tuples(strategies.layouts, strategies.layouts),
    scales=st.tuples(strategies.blends, strategies.blends),
)
def test_any_transformer(cudnn, dims, size, dtype, layouts, scales):
    transformer = Transformer(cudnn, dims, size, dtype, layouts[0])
    transformer.check_grid()
    transformer.check_grid_backward()
    transformer.check_forward(layouts[1], *scales[0])
    transformer.check_backward(layouts[1], *scales)


BAD_CALLS = {
    "cudnnSetSpatialTransformerNdDescriptor": nulls("stDesc", "dimA")
    | {"samplerType-unknown": 3, "nbDims-many": 9},
    "cudnnSpatialTfGridGeneratorForward": nulls("handle", "theta", "grid"),
    "cudnnSpatialTfGridGeneratorBackward": nulls("handle", "dgrid", "dtheta"),
    "cudnnSpatialTfSamplerForward": nulls("handle", "xDesc", "x", "grid", "y")
    | {
        "yDesc-channels": described((2, 2, 3, 6)),
        "yDesc-type": described((2, 3, 3, 6), HALF),
        "xDesc-batch": described((1, 3, 5, 4)),
    },
    "cudnnSpatialTfSamplerBackward": nulls("handle", "x", "dx", "dy", "grid", "dgrid")
    | {"dxDesc-size": described((2, 3, 4, 4)), "dyDesc-channels": described((2, 2, 3, 6))},
}
UNCHECKED = ["nbDims-many", "xDesc-null", "xDesc-batch", "yDesc-channels", "yDesc-type", "dyDesc-channels"]


@pytest.mark.parametrize(("function", "fault"), fault_cases(BAD_CALLS, UNCHECKED))
def test_bad_call(cudnn, function, fault):
    t = Transformer(cudnn)
    good = (
        (t.desc, 0, FLOAT.enum, 4, [2] * 9),
        (cudnn.handle, t.desc, t.theta, t.like(t.grid)),
        (cudnn.handle, t.desc, t.grid, t.like(t.theta)),
        t.forward_arguments(t.like(t.dy)),
        t.backward_arguments(t.like(t.x), t.like(t.grid)),
    )[list(BAD_CALLS).index(function)]
    check_bad_call(cudnn, function, cudnn.named(function, *good), fault, BAD_CALLS[function][fault])
