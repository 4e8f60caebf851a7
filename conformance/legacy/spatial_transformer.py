"""Runs a spatial transformer through the library, beside its reference."""

import numpy as np

from ..harness import FLOAT, nchw
from ..reference import spatial_transformer as reference
from ..reference.blending import blend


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
