"""Affine grids and bilinear sampling beside PyTorch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from .race import PYTORCH, assert_agree, bound, describe

GROUP = "Spatial transformer"
IMAGES = {"images": (8, 3, 224, 224), "features": (8, 64, 56, 56)}
FORMATS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
ONE, ZERO = np.float32(1), np.float32(0)
directions = pytest.mark.parametrize("direction", ["Forward", "Backward"])


def transformer(cudnn, dims):
    """Its descriptor, and matrices that turn and stretch each image a little."""
    desc = cudnn.create("SpatialTransformerDescriptor")
    cudnn.cudnnSetSpatialTransformerNdDescriptor(desc, 0, cudnn.CUDNN_DATA_FLOAT, 4, list(dims))
    return desc, torch.eye(2, 3) + 0.1 * torch.randn(dims[0], 2, 3)


@directions
def test_grid(cudnn, handle, race, direction):
    dims = IMAGES["images"]
    desc, theta = transformer(cudnn, dims)
    dgrid = torch.randn(dims[0], *dims[2:], 2)

    def theirs():
        if direction == "Forward":
            return functional.affine_grid(theta, dims, align_corners=True)
        return torch.ops.aten.affine_grid_generator_backward(dgrid, dims, True)

    source, result = theta if direction == "Forward" else dgrid, torch.empty(theirs().shape)
    ours = bound(cudnn, f"cudnnSpatialTfGridGenerator{direction}", handle, desc, source, result)
    assert_agree(result, theirs())
    race(GROUP, ours, {PYTORCH: theirs})


@directions
@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("name", IMAGES)
def test_sampler(cudnn, handle, race, name, layout, direction):
    desc, theta = transformer(cudnn, IMAGES[name])
    x, y, dy, dx = (torch.randn(IMAGES[name]).contiguous(memory_format=FORMATS[layout]) for _ in range(4))
    grid, tensor = functional.affine_grid(theta, x.shape, align_corners=True), describe(cudnn, x)
    dgrid, start = torch.empty_like(grid), (handle, desc, ONE, tensor, x)

    def theirs():
        if direction == "Forward":
            return [functional.grid_sample(x, grid, align_corners=True)]
        return torch.ops.aten.grid_sampler_2d_backward(dy, x, grid, 0, 0, True, [True, True])

    if direction == "Forward":
        results, rest = [y], (grid, ZERO, tensor, y)
    else:
        results, rest = [dx, dgrid], (ZERO, tensor, dx, ONE, tensor, dy, grid, ZERO, dgrid)
    ours = bound(cudnn, f"cudnnSpatialTfSampler{direction}", *start, *rest)
    for result, expected in zip(results, theirs(), strict=True):
        assert_agree(result, expected)
    race(GROUP, ours, {PYTORCH: theirs})
