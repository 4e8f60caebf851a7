"""The spatial transformer: affine grids and the bilinear sampler, forward and backward."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, mirrored, nchw, nhwc, pitched, strategies
from ..harness.faults import check_bad_call, described, fault_cases, nulls
from ..harness.gradients import assert_gradient_at
from ..reference import spatial_transformer as reference
from ..reference.blending import blend

TYPES = [FLOAT, HALF, DOUBLE, pytest.param(BFLOAT16, marks=pytest.mark.zdnn_only)]
every_type = pytest.mark.parametrize("dtype", TYPES, ids=str)


class Transformer:
    """Samples an image of `dims` at `size` points, some of which lie outside it."""

    def __init__(self, cudnn, dims=(2, 3, 5, 4), size=(3, 6), dtype=FLOAT, layout=nchw):
        self.cudnn, self.dtype, self.layout, self.size = cudnn, dtype, layout, size
        self.desc = cudnn.create("SpatialTransformerDescriptor")
        output = [*dims[:2], *size]
        cudnn.cudnnSetSpatialTransformerNdDescriptor(
            self.desc, "CUDNN_SAMPLER_BILINEAR", dtype.enum, 4, output
        )
        self.x = cudnn.input(cudnn.random.normal(dims), dtype, layout)
        self.dy = cudnn.input(cudnn.random.normal(output), dtype, layout)
        self.theta = cudnn.input(cudnn.random.normal((dims[0], 2, 3)), dtype)
        # Positions are exact in every type, so that no rounding moves a point across a pixel.
        self.grid = cudnn.input(cudnn.random.integers((dims[0], *size, 2), -48, 47) / 32 + 1 / 64, dtype)

    def like(self, tensor, layout=nchw, beta=0.0):
        return self.cudnn.output(tensor.dims, self.dtype, layout, beta)

    def scalars(self, *values):
        return [self.cudnn.scalar(value, self.dtype) for value in values]

    def forward_arguments(self, y, alpha=1.0, beta=0.0):
        alpha, beta = self.scalars(alpha, beta)
        return self.cudnn.handle, self.desc, alpha, self.x.desc, self.x, self.grid, beta, y.desc, y

    def backward_arguments(self, dx, dgrid, scales=(1.0, 0.0), grid_scales=(1.0, 0.0)):
        alpha, beta, grid_alpha, grid_beta = self.scalars(*scales, *grid_scales)
        image = alpha, self.x.desc, self.x, beta, dx.desc, dx
        return (
            self.cudnn.handle,
            self.desc,
            *image,
            grid_alpha,
            self.dy.desc,
            self.dy,
            self.grid,
            grid_beta,
            dgrid,
        )

    def check_grid(self):
        grid = self.like(self.grid)
        self.cudnn.cudnnSpatialTfGridGeneratorForward(self.cudnn.handle, self.desc, self.theta, grid)
        self.cudnn.check(grid, reference.affine_grid(self.theta.values, *self.size), scale=6)
        return grid.read()

    def check_grid_backward(self):
        """`grid` serves as the incoming gradient."""
        dtheta, count = self.like(self.theta), int(np.prod(self.size))
        self.cudnn.cudnnSpatialTfGridGeneratorBackward(self.cudnn.handle, self.desc, self.grid, dtheta)
        self.cudnn.check(dtheta, reference.affine_grid_backward(self.grid.values), scale=count**0.5 * 2)
        return dtheta.read()

    def check_forward(self, layout=None, alpha=1.0, beta=0.0):
        y = self.like(self.dy, layout or self.layout, beta)
        self.cudnn.cudnnSpatialTfSamplerForward(*self.forward_arguments(y, alpha, beta))
        self.cudnn.check(
            y, blend(alpha, reference.sample(self.x.values, self.grid.values), beta, y.values), scale=6
        )
        return y.read()

    def check_backward(self, layout=None, scales=(1.0, 0.0), grid_scales=(1.0, 0.0)):
        outputs = (
            self.like(self.x, layout or self.layout, scales[1]),
            self.like(self.grid, beta=grid_scales[1]),
        )
        self.cudnn.cudnnSpatialTfSamplerBackward(*self.backward_arguments(*outputs, scales, grid_scales))
        results = reference.sample_backward(self.x.values, self.grid.values, self.dy.values)
        for output, result, (alpha, beta) in zip(outputs, results, (scales, grid_scales), strict=True):
            self.cudnn.check(
                output, blend(alpha, result, beta, output.values), scale=6 + np.abs(result).max()
            )
        return [output.read() for output in outputs]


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
