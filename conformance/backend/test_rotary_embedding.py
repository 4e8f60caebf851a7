"""RoPE, of cuDNN 9.24."""

import numpy as np
import pytest

from ..harness import FLOAT, FLOAT_TYPES, nchw, pitched
from ..harness.graphs import Graph
from ..harness.layouts import strides_in_order
from ..reference.rotary_embedding import rotated

pytestmark = pytest.mark.unrecorded

DIMS = (2, 3, 5, 12)


def tokens_first(dims):
    return strides_in_order(dims, [0, 2, 1, 3])


def add_rope(graph, direction, x, angles, y, **settings):
    names = ("xdesc", "ydesc") if direction == "FWD" else ("dydesc", "dxdesc")
    graph.add(f"ROPE_{direction}", freqsdesc=angles, **dict(zip(names, (x, y), strict=True)), **settings)


def check_rope(cudnn, direction, dtype=FLOAT, layouts=(nchw, nchw), width=0, scale=1.0, table=(5, 1, 1, 12)):
    x = cudnn.input(cudnn.random.normal(DIMS), dtype, layouts[0])
    angles = cudnn.input(cudnn.random.uniform(table, 0, 30000))
    y, graph = cudnn.output(DIMS, dtype, layouts[1]), Graph(cudnn)
    add_rope(graph, direction, x, angles, y, rope_dim=width, output_scale=np.float32(scale))
    graph.run()
    used = angles.values[:5, 0, 0, : (width or 12) // 2]
    cudnn.check(y, scale * rotated(x.values, used if direction == "FWD" else -used))


@pytest.mark.parametrize("direction", ["FWD", "BWD"])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_whole(cudnn, dtype, direction):
    check_rope(cudnn, direction, dtype)


@pytest.mark.parametrize("direction", ["FWD", "BWD"])
def test_partial_and_scaled(cudnn, direction):
    check_rope(cudnn, direction, layouts=(tokens_first, pitched), width=4, scale=0.75, table=(9, 1, 1, 4))


@pytest.mark.zdnn_only
@pytest.mark.parametrize("shares_id", [True, False])
def test_in_place(cudnn, shares_id):
    x, angles = cudnn.inout(cudnn.random.normal(DIMS)), cudnn.input(cudnn.random.normal((5, 1, 1, 8)))
    graph = Graph(cudnn)
    y = graph.port(x) if shares_id else graph.declare(DIMS, FLOAT, x.strides)
    graph.pointers[y.uid] = x.address
    add_rope(graph, "FWD", x, angles, y, rope_dim=8, output_scale=2.0)
    graph.run()
    cudnn.check(x, 2 * rotated(x.values, angles.values[:, 0, 0, :4]))


@pytest.mark.zdnn_only
@pytest.mark.parametrize(
    ("table", "y", "width", "naming"),
    [
        ((4, 1, 1, 12), DIMS, 0, "angles"),
        ((5, 1, 1, 5), DIMS, 0, "angles"),
        ((5, 12), DIMS, 0, "angles"),
        ((5, 1, 1, 12), (2, 3, 5, 6), 0, "same four dimensions"),
        *(((5, 1, 1, 12), DIMS, width, "ROPE_DIM") for width in (-2, 3, 14)),
    ],
)
def test_bad_operation(cudnn, table, y, width, naming):
    graph = Graph(cudnn)
    with cudnn.refused(naming=naming):
        add_rope(graph, "FWD", *(graph.virtual(dims) for dims in (DIMS, table, y)), rope_dim=width)
