"""The norm nodes, forward and backward, in every mode."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, nhwc, strategies
from ..harness.gradients import assert_gradient_at
from ..harness.graphs import Graph
from ..reference.normalization import running_average
from .normalization import FACTOR, Norm, Shape

SHAPES = {
    "layer": Shape("LAYER", (19, 72, 1, 1), (19, 1, 1, 1), (1, 72, 1, 1)),
    "layer-last-axis": Shape("LAYER", (2, 5, 32), (2, 5, 1), (1, 1, 32)),
    "layer-channels": Shape("LAYER", (2, 16, 3, 4), (2, 1, 3, 4), (1, 16, 1, 1), nhwc),
    "rms": Shape("RMS", (19, 72, 1, 1), (19, 1, 1, 1), (1, 72, 1, 1)),
    "adaptive": Shape("ADA_LAYER", (3, 11, 32), (3, 11, 1), (3, 1, 32)),
    "instance": Shape("INSTANCE", (2, 16, 4, 4), (2, 16, 1, 1), (1, 16, 1, 1), nhwc),
    "batch": Shape("BATCH", (4, 16, 4, 4), (1, 16, 1, 1), (1, 16, 1, 1), nhwc),
    "group": Shape("GROUP", (2, 12, 3, 4), (2, 3, 1, 1), (1, 12, 1, 1), nhwc),
}


every_shape = pytest.mark.parametrize("name", SHAPES)
every_type = pytest.mark.parametrize("dtype", [FLOAT, HALF, BFLOAT16], ids=str)


@every_shape
@every_type
def test_forward(cudnn, dtype, name):
    Norm(cudnn, SHAPES[name], dtype).check_forward()


@every_shape
@every_type
def test_backward(cudnn, dtype, name):
    Norm(cudnn, SHAPES[name], dtype).check_backward()


@pytest.mark.parametrize("name", [name for name in SHAPES if name not in ("batch", "group")])
def test_inference_finds_the_axes_from_the_scale(cudnn, name):
    Norm(cudnn, SHAPES[name], HALF, has_bias=name != "rms").check_forward(phase="INFERENCE")


def test_layer_without_parameters(cudnn):
    norm = Norm(cudnn, Shape("LAYER", (3, 4, 2, 4), (3, 1, 1, 1), None))
    norm.check_forward()
    norm.check_backward()


@pytest.mark.parametrize("name", ["layer", "instance"])
@pytest.mark.unrecorded
def test_large_mean_leaves_the_variance_alone(cudnn, name):
    norm, graph = Norm(cudnn, SHAPES[name]), Graph(cudnn)
    norm.x.write(1000 + norm.x.values)
    inverse, _ = norm.add_forward(graph, cudnn.output(norm.x.dims, FLOAT, norm.shape.layout))
    graph.run()
    cudnn.check(inverse, norm.reference.inverse_deviation)


@pytest.mark.parametrize("dims", [(700, 96), (3, 9000)], ids=["many-rows", "long-rows"])
def test_rows_that_threads_share(cudnn, dims):
    norm = Norm(cudnn, Shape("LAYER", (*dims, 1, 1), (dims[0], 1, 1, 1), (1, dims[1], 1, 1)))
    norm.check_forward()
    norm.check_backward()


@pytest.mark.parametrize("name", ["layer", "batch", "group"])
def test_add_and_relu_tail(cudnn, name):
    norm, graph = Norm(cudnn, SHAPES[name], HALF), Graph(cudnn)
    layout, dims = norm.shape.layout, norm.shape.x
    normalized, y = graph.virtual(dims, FLOAT, layout), cudnn.output(dims, HALF, layout)
    norm.add_forward(graph, normalized)
    graph.pointwise("RELU_FWD", graph.pointwise("ADD", normalized, norm.dy), out=y)
    graph.run()
    cudnn.check(y, np.maximum(norm.expected_y() + norm.dy.values, 0))


def test_running_statistics(cudnn):
    norm, graph = Norm(cudnn, SHAPES["batch"], HALF), Graph(cudnn)
    dims = norm.shape.statistics
    previous = {name: norm.small(cudnn.random.uniform(dims, 1, 2)) for name in ("mean", "var")}
    updated = {name: norm.small_output(dims) for name in previous}
    running = {f"input_running_{name}_desc": tensor for name, tensor in previous.items()}
    running |= {f"output_running_{name}_desc": tensor for name, tensor in updated.items()}
    y = cudnn.output(norm.x.dims, HALF, nhwc)
    norm.add_forward(graph, y, exp_avg_factor_desc=graph.by_value(FACTOR), **running)
    graph.run()
    cudnn.check(y, norm.expected_y())
    for name, latest in ("mean", norm.reference.mean), ("var", norm.reference.unbiased_variance):
        cudnn.check(updated[name], running_average(previous[name].values, latest, FACTOR))


def test_batch_inference_reads_its_statistics(cudnn):
    norm, graph = Norm(cudnn, SHAPES["batch"], HALF), Graph(cudnn)
    mean, inverse = (norm.small(cudnn.random.uniform(norm.shape.statistics, 1, 2)) for _ in range(2))
    y = cudnn.output(norm.x.dims, HALF, nhwc)
    norm.add_forward(graph, y, "INFERENCE", mean_desc=mean, inv_variance_desc=inverse, epsilon_desc=None)
    graph.run()
    cudnn.check(y, (norm.x.values - mean.values) * inverse.values * norm.scale.values + norm.bias.values)


@every_shape
@pytest.mark.zdnn_only
def test_finite_differences(cudnn, name):
    norm = Norm(cudnn, SHAPES[name], DOUBLE)
    for tensor, gradient in zip((norm.x, norm.scale, norm.bias), norm.check_backward(), strict=True):
        assert_gradient_at(tensor, norm.check_forward, norm.dy.values, gradient)


@st.composite
def shapes(draw):
    mode = draw(st.sampled_from(["LAYER", "RMS", "ADA_LAYER", "INSTANCE", "BATCH", "GROUP"]))
    n, c, *rest = draw(strategies.shapes(3, 5))
    groups, ones = draw(st.integers(1, 3)) if mode == "GROUP" else 1, (1,) * len(rest)
    x, parameters = (n, c * groups, *rest), (1, c * groups, *ones)
    statistics = {"INSTANCE": (n, c, *ones), "BATCH": (1, c, *ones), "GROUP": (n, groups, *ones)}.get(mode)
    if statistics is None:
        statistics = (n, *(size if draw(st.booleans()) else 1 for size in x[1:]))
        along = (size // kept for size, kept in zip(x[1:], statistics[1:], strict=True))
        parameters = (n if mode == "ADA_LAYER" else 1, *along)
    return Shape(
        mode, x, statistics, draw(st.sampled_from([parameters, parameters, None])), draw(strategies.layouts)
    )


@given(shapes(), strategies.float_types, strategies.layouts, st.booleans(), st.booleans())
def test_any_norm(cudnn, shape, dtype, layout, has_bias, saved):
    norm = Norm(cudnn, shape, dtype, has_bias)
    norm.check_forward(layout)
    norm.check_backward(layout, saved or shape.mode == "RMS")


BAD_SHAPES = {
    "ydesc": (19, 64, 1, 1),
    "scale_desc": (1, 64, 1, 1),
    "mean_desc": (18, 1, 1, 1),
    "epsilon_desc": (2, 1, 1, 1),
}


@pytest.mark.parametrize("attribute", BAD_SHAPES)
def test_bad_shape(cudnn, attribute):
    norm, graph = Norm(cudnn, SHAPES["layer"]), Graph(cudnn)
    wrong = graph.port(cudnn.output(BAD_SHAPES[attribute]))
    with cudnn.refused(naming=f"tensor {wrong.uid}"):
        norm.add_forward(graph, cudnn.output(norm.x.dims), **{attribute: wrong})
        graph.run()


@pytest.mark.parametrize(
    ("name", "phase", "absent", "reason"),
    [
        ("layer", "TRAINING", "epsilon_desc", "epsilon"),
        ("batch", "INFERENCE", "mean_desc", "mean"),
        ("group", "INFERENCE", "mean_desc", "groups"),
    ],
)
@pytest.mark.zdnn_only
def test_missing_tensor(cudnn, name, phase, absent, reason):
    norm = Norm(cudnn, SHAPES[name])
    with cudnn.refused(naming=reason):
        norm.add_forward(Graph(cudnn), cudnn.output(norm.x.dims), phase, **{absent: None})


@pytest.mark.zdnn_only
def test_statistics_across_devices_are_refused(cudnn):
    norm, peers = Norm(cudnn, SHAPES["batch"]), [cudnn.output((2, 64, 1, 1)) for _ in range(2)]
    with cudnn.refused("NOT_SUPPORTED", naming="devices"):
        norm.add_forward(Graph(cudnn), cudnn.output(norm.x.dims), peer_stat_descs=peers)
