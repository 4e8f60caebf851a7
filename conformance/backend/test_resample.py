"""The resample nodes: pooling with indices, and interpolation."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, assert_gradient, nchw, nhwc, strategies
from ..harness.graphs import Graph
from ..reference.resampling import Resampling
from .resample import CASES, HALVES, OVERLAPPING, check_backward, check_forward, run, settings

DIMS = (2, 8, 7, 6)
# NVIDIA's library has no engine for these.
MORE_CASES = {
    "max-over-zeros": Resampling("MAXPOOL", *OVERLAPPING, "ZERO"),
    "average-over-edges": Resampling("AVGPOOL_INCLUDE_PADDING", *OVERLAPPING, "EDGE_VAL"),
    "nearest": Resampling("NEAREST", (1, 1), HALVES, (0, 0), HALVES, "EDGE_VAL"),
}


@pytest.mark.parametrize("check", [check_forward, check_backward], ids=["forward", "backward"])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, FLOAT) for name in CASES),
        *((name, HALF) for name in CASES if name != "bilinear"),
        ("max", BFLOAT16),
    ],
    ids=str,
)
def test_resample(cudnn, name, dtype, check):
    """In other types, NVIDIA's library fails to compile or writes past y. test_any_resampling has them."""
    check(cudnn, CASES[name], cudnn.input(cudnn.random.integers(DIMS, -9, 9), dtype, nhwc))


@pytest.mark.parametrize("check", [check_forward, check_backward], ids=["forward", "backward"])
@pytest.mark.parametrize("name", ["max", "average"])
def test_nchw_without_indices(cudnn, name, check):
    check(cudnn, CASES[name], cudnn.input(cudnn.random.normal(DIMS)), nchw, None)


@pytest.mark.unrecorded
def test_nearest_doubles_each_element(cudnn):
    x = cudnn.input(cudnn.random.normal(DIMS))
    y = check_forward(cudnn, MORE_CASES["nearest"], x)
    assert np.array_equal(y, x.values.repeat(2, axis=2).repeat(2, axis=3))


def test_pointwise_tail(cudnn):
    case, graph = CASES["average"], Graph(cudnn)
    x = cudnn.input(cudnn.random.normal(DIMS), HALF, nhwc)
    y = cudnn.output(case.output_dims(DIMS), HALF, nhwc)
    pooled = graph.virtual(y.dims, FLOAT, nhwc)
    graph.add("RESAMPLE_FWD", desc=settings(cudnn, case), xdesc=x, ydesc=pooled)
    graph.pointwise("RELU_FWD", pooled, out=y)
    graph.run()
    cudnn.check(y, np.maximum(case.forward(x.values), 0))


@pytest.mark.zdnn_only
def test_indices_that_point_outside_get_no_gradient(cudnn):
    case = Resampling("MAXPOOL", (2, 2), (2, 2), (1, 1), (1, 1), "NEG_INF")
    indices = cudnn.input(np.reshape([3, 1, -7, 99], (1, 1, 2, 2)), INT32)
    dx = cudnn.output(indices.dims)
    run(cudnn, "RESAMPLE_BWD", case, dydesc=cudnn.input(np.ones(dx.dims)), dxdesc=dx, idxdesc=indices)
    cudnn.check(dx, np.reshape([1, 0, 0, 0], dx.dims), exact=True)


@pytest.mark.parametrize("name", CASES | MORE_CASES)
@pytest.mark.zdnn_only
def test_finite_differences(cudnn, name):
    case, x = (CASES | MORE_CASES)[name], cudnn.random.normal((1, 2, 7, 6))
    dy, dx = check_backward(cudnn, case, cudnn.input(x, DOUBLE))
    assert_gradient(lambda values: check_forward(cudnn, case, cudnn.input(values, DOUBLE)), x, dy, dx)


@st.composite
def resamplings(draw):
    mode = draw(st.sampled_from([case.mode for case in (CASES | MORE_CASES).values()]))
    unit = Fraction(1, draw(st.integers(1, 3)) if mode in ("BILINEAR", "NEAREST") else 1)
    axes = []
    for _ in range(draw(st.integers(1, 3))):
        window, stride = draw(st.integers(1, 3)), draw(st.integers(1, 3))
        pads = [unit * draw(st.integers(0, window - 1)) for _ in range(2)]
        axes.append((window + draw(st.integers(0, 4)), window, unit * stride, *pads))
    sizes, *geometry = zip(*axes, strict=True)
    paddings = ["ZERO", "EDGE_VAL"] + ["NEG_INF"] * (mode != "AVGPOOL_INCLUDE_PADDING")
    dims = (draw(st.integers(1, 2)), draw(strategies.channels), *sizes)
    return dims, Resampling(mode, *geometry, draw(st.sampled_from(paddings)))


@given(
    drawn=resamplings(),
    dtype=strategies.float_types,
    layouts=st.tuples(strategies.layouts, strategies.layouts),
    index_type=st.sampled_from([None, INT8, INT32]),
    scales=strategies.blends,
)
def test_any_resampling(cudnn, drawn, dtype, layouts, index_type, scales):
    dims, case = drawn
    x = cudnn.input(cudnn.random.integers(dims), dtype, layouts[0])
    check_forward(cudnn, case, x, layouts[1], index_type, *scales)
    check_backward(cudnn, case, x, layouts[1], index_type, *scales)


@pytest.mark.parametrize("y_dims", [(2, 4, 4, 3), (2, 8, 9, 3)], ids=["channels", "height"])
def test_wrong_output(cudnn, y_dims):
    x, y = cudnn.input(np.ones(DIMS), FLOAT, nhwc), cudnn.output(y_dims, FLOAT, nhwc)
    with cudnn.refused(naming="tensor 102"):
        run(cudnn, "RESAMPLE_FWD", CASES["max"], xdesc=x, ydesc=y)


def test_maximum_backward_needs_indices_or_x(cudnn):
    dy, dx = cudnn.input(np.ones((2, 8, 4, 3)), FLOAT, nhwc), cudnn.output(DIMS, FLOAT, nhwc)
    with cudnn.refused(naming="indices"):
        run(cudnn, "RESAMPLE_BWD", CASES["max"], dydesc=dy, dxdesc=dx)


UNSUPPORTED = {
    "whole numbers": replace(CASES["max"], stride=HALVES),
    "CUDNN_NEG_INF_PAD": replace(CASES["average"], padding="NEG_INF"),
    "too narrow": replace(CASES["max"], window=(12, 12), before=(4, 4), after=(4, 4)),
}


@pytest.mark.parametrize("reason", UNSUPPORTED)
@pytest.mark.zdnn_only
def test_unsupported(cudnn, reason):
    with cudnn.refused("NOT_SUPPORTED", naming=reason):
        check_forward(cudnn, UNSUPPORTED[reason], cudnn.input(np.ones(DIMS)))


@pytest.mark.parametrize("attribute", ["window_dims", "strides", "pre_paddings"])
@pytest.mark.zdnn_only
def test_negative_geometry(cudnn, attribute):
    with cudnn.refused(naming=attribute.upper()):
        settings(cudnn, CASES["max"], **{attribute: [Fraction(1), Fraction(-1)]})


@pytest.mark.zdnn_only
def test_maximum_propagates_nan(cudnn):
    values = cudnn.random.normal(DIMS)
    values[0, 0, 3, 3] = np.nan
    assert np.isnan(check_forward(cudnn, CASES["max"], cudnn.input(values, FLOAT, nhwc))).sum() == 4
