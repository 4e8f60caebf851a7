"""The resample nodes: pooling with indices, and interpolation."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, assert_gradient, nchw, nhwc, strategies
from ..harness.descriptors import describe
from ..harness.graphs import Graph
from ..reference.blending import blend
from ..reference.resampling import Resampling

DIMS = (2, 8, 7, 6)
HALVES = (Fraction(1, 2),) * 2
OVERLAPPING = (3, 3), (2, 2), (1, 1), (1, 1)
CASES = {
    "max": Resampling("MAXPOOL", *OVERLAPPING, "NEG_INF"),
    "max-uneven": Resampling("MAXPOOL", (2, 3), (1, 3), (1, 0), (0, 2), "NEG_INF"),
    "average": Resampling("AVGPOOL_INCLUDE_PADDING", *OVERLAPPING),
    "average-inside": Resampling("AVGPOOL_EXCLUDE_PADDING", *OVERLAPPING),
    "bilinear": Resampling("BILINEAR", (2, 2), HALVES, HALVES, (1, 1), "EDGE_VAL"),
}
# NVIDIA's library has no engine for these.
MORE_CASES = {
    "max-over-zeros": Resampling("MAXPOOL", *OVERLAPPING, "ZERO"),
    "average-over-edges": Resampling("AVGPOOL_INCLUDE_PADDING", *OVERLAPPING, "EDGE_VAL"),
    "nearest": Resampling("NEAREST", (1, 1), HALVES, (0, 0), HALVES, "EDGE_VAL"),
}


def settings(cudnn, case, **replaced):
    geometry = {
        "window_dims": case.window,
        "strides": case.stride,
        "pre_paddings": case.before,
        "post_paddings": case.after,
    }
    values = {
        "mode": f"CUDNN_RESAMPLE_{case.mode}",
        "padding_mode": f"CUDNN_{case.padding}_PAD",
        "comp_type": FLOAT,
        "nan_propagation": "CUDNN_PROPAGATE_NAN",
        "spatial_dims": len(case.window),
        **{name: list(map(Fraction, sizes)) for name, sizes in geometry.items()},
    }
    return describe(cudnn, "RESAMPLE", **(values | replaced))


def run(cudnn, kind, case, **attributes):
    graph = Graph(cudnn)
    graph.add(kind, desc=settings(cudnn, case), **attributes)
    graph.run()


def check_forward(cudnn, case, x, layout=nhwc, index_type=INT8, alpha=1.0, beta=0.0):
    y = cudnn.output(case.output_dims(x.dims), x.dtype, layout, beta)
    indices = cudnn.output(y.dims, index_type, layout) if index_type and case.mode == "MAXPOOL" else None
    run(cudnn, "RESAMPLE_FWD", case, xdesc=x, ydesc=y, idxdesc=indices, alpha=alpha, beta=beta)
    cudnn.check(y, blend(alpha, case.forward(x.values), beta, y.values), scale=9)
    if indices:
        cudnn.check(indices, case.indices(x.values))
    return y.read()


def check_backward(cudnn, case, x, layout=nhwc, index_type=INT8, alpha=1.0, beta=0.0):
    """A maximum is found from its indices or, if they have no type, from x."""
    dy = cudnn.input(cudnn.random.integers(case.output_dims(x.dims)), x.dtype, layout)
    dx, sources = cudnn.output(x.dims, x.dtype, layout, beta), {}
    if case.mode == "MAXPOOL" and index_type:
        sources = {"idxdesc": cudnn.input(case.indices(x.values), index_type, layout)}
    elif not index_type:
        sources = {"xdesc": x, "ydesc": cudnn.input(case.forward(x.values), x.dtype, layout)}
    run(cudnn, "RESAMPLE_BWD", case, dydesc=dy, dxdesc=dx, alpha=alpha, beta=beta, **sources)
    cudnn.check(dx, blend(alpha, case.backward(x.values, dy.values), beta, dx.values), scale=27)
    return dy.values, dx.read()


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
