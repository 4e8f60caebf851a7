"""Runs the resampling nodes, beside their reference."""

from fractions import Fraction

from ..harness import FLOAT, INT8, nhwc
from ..harness.descriptors import describe
from ..harness.graphs import Graph
from ..reference.blending import blend
from ..reference.resampling import Resampling

HALVES = (Fraction(1, 2),) * 2
OVERLAPPING = (3, 3), (2, 2), (1, 1), (1, 1)
CASES = {
    "max": Resampling("MAXPOOL", *OVERLAPPING, "NEG_INF"),
    "max-uneven": Resampling("MAXPOOL", (2, 3), (1, 3), (1, 0), (0, 2), "NEG_INF"),
    "average": Resampling("AVGPOOL_INCLUDE_PADDING", *OVERLAPPING),
    "average-inside": Resampling("AVGPOOL_EXCLUDE_PADDING", *OVERLAPPING),
    "bilinear": Resampling("BILINEAR", (2, 2), HALVES, HALVES, (1, 1), "EDGE_VAL"),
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
