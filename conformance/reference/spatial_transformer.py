"""Affine grids, and bilinear sampling as a sum of tent functions over all pixels."""

from __future__ import annotations

import numpy as np

from ..harness.datatypes import Array


def _homogeneous_points(height: int, width: int) -> Array:
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    return np.stack([x, y, np.ones_like(x)], axis=-1)


def affine_grid(theta: Array, height: int, width: int) -> Array:
    return np.asarray(np.einsum("nkj,hwj->nhwk", theta, _homogeneous_points(height, width)))


def affine_grid_backward(dgrid: Array) -> Array:
    return np.asarray(np.einsum("nhwk,hwj->nkj", dgrid, _homogeneous_points(*dgrid.shape[1:3])))


def _tents(coordinates: Array, size: int) -> tuple[Array, Array]:
    """Each pixel's weight along one axis, and its derivative from the right."""
    distance = (coordinates[..., None] + 1) * (size - 1) / 2 - np.arange(size)
    slope = np.select([distance < -1, distance < 0, distance < 1], [0, 1, -1]) * (size - 1) / 2
    return np.maximum(1 - np.abs(distance), 0), slope


def _weighted(x: Array, rows: Array, columns: Array) -> Array:
    return np.asarray(np.einsum("ncij,nhwi,nhwj->nchw", x, rows, columns))


def sample(x: Array, grid: Array) -> Array:
    return _weighted(x, _tents(grid[..., 1], x.shape[2])[0], _tents(grid[..., 0], x.shape[3])[0])


def sample_backward(x: Array, grid: Array, dy: Array) -> tuple[Array, Array]:
    """The gradients of x and of the grid."""
    rows, row_slopes = _tents(grid[..., 1], x.shape[2])
    columns, column_slopes = _tents(grid[..., 0], x.shape[3])
    slopes = np.stack([_weighted(x, rows, column_slopes), _weighted(x, row_slopes, columns)], axis=-1)
    return np.einsum("nchw,nhwi,nhwj->ncij", dy, rows, columns), np.einsum("nchw,nchwk->nhwk", dy, slopes)
