"""Attention that cannot run is refused with a reason."""

from dataclasses import replace

import numpy as np
import pytest

from zdnn import CudnnError

from ...harness import HALF, INT32
from ...harness.descriptors import describe
from ...harness.graphs import Graph
from .forms import Backward, Forward
from .problem import PADDED, Case, Problem

GOOD = {"qdesc": (2, 4, 64, 32), "kdesc": (2, 2, 128, 32), "vdesc": (2, 2, 128, 16), "odesc": (2, 4, 64, 16)}
BAD = {
    "depth": ("kdesc", (2, 2, 128, 24)),
    "batches": ("kdesc", (3, 2, 128, 32)),
    "heads": ("vdesc", (2, 3, 128, 16)),
    "tokens": ("vdesc", (2, 2, 64, 16)),
    "width": ("odesc", (2, 4, 64, 32)),
    "rank": ("qdesc", (8, 64, 32)),
    "stats": ("statsdesc", (2, 4, 128, 1)),
    "scale": ("scaledesc", (1, 4, 1, 1)),
}


@pytest.mark.parametrize("fault", BAD)
def test_shapes_that_do_not_fit(cudnn, fault):
    graph, (name, dims) = Graph(cudnn), BAD[fault]
    ports = {key: graph.virtual(value, HALF) for key, value in (GOOD | {name: dims}).items()}
    with cudnn.refused("BAD_PARAM", naming=f"tensor {ports[name].uid}"):
        graph.add("SDPA_FWD", **ports)


@pytest.mark.parametrize(
    ("distribution", "parameters", "naming"),
    [
        ("BERNOULLI", {"probability": -0.5}, "PROBABILITY"),
        ("UNIFORM", {"minimum": 1.0, "maximum": 0.0}, "MAXIMUM"),
        ("NORMAL", {"standard_deviation": -1.0}, "DEVIATION"),
    ],
    ids=["bernoulli", "uniform", "normal"],
)
def test_impossible_distribution(cudnn, distribution, parameters, naming):
    with cudnn.refused("BAD_PARAM", naming=naming):
        describe(cudnn, "RNG", distribution=f"CUDNN_RNG_DISTRIBUTION_{distribution}", **parameters)


@pytest.mark.zdnn_only
@pytest.mark.parametrize(("probability", "naming"), [(1.0, "probability"), (0.5, "seed")])
def test_bad_dropout(cudnn, probability, naming):
    graph = Graph(cudnn)
    ports = {name: graph.virtual(dims) for name, dims in GOOD.items()}
    with cudnn.refused("BAD_PARAM", naming=naming):
        graph.add("SDPA_FWD", dropout_probability=np.float32(probability), **ports)


class Modified:
    """Applies one more operation, after the bias."""

    def __init__(self, direction, operation):
        self.direction, self.operation = direction, operation

    def build(self, problem):
        builder = self.direction(problem, "single")
        builder.banded = lambda scores: self.operation(builder, scores)
        builder.build()
        return problem.graph.plan()


@pytest.mark.zdnn_only
def test_matmul_in_a_subgraph(cudnn):
    modified = Modified(Forward, lambda builder, x: builder.matmul(x, x, builder.virtual()))
    with cudnn.refused("NOT_SUPPORTED", naming="matmul"):
        modified.build(Problem(cudnn, Case(keys=64)))


@pytest.mark.zdnn_only
def test_gradient_of_a_bias_that_is_scaled_afterwards(cudnn):
    modified = Modified(Backward, lambda builder, x: builder.apply("MUL", x, builder.scale))
    with cudnn.refused("BAD_PARAM", naming="gradient of a bias"):
        modified.build(Problem(cudnn, Case(bias=(1, 1, 1, 1))))


@pytest.mark.zdnn_only
@pytest.mark.parametrize("forks", [1, 60])
def test_gradient_of_a_bias_that_reaches_the_scores_by_many_paths(cudnn, forks):
    """Each fork doubles the gradient, and the time of a check that follows every path."""

    def fork_and_join(builder, x):
        for _ in range(forks):
            x = builder.apply("ADD", *(builder.apply("ADD", x, builder.scale) for _ in range(2)))
        return x

    with cudnn.refused("BAD_PARAM", naming="gradient of a bias"):
        Modified(Backward, fork_and_join).build(Problem(cudnn, Case(bias=(1, 1, 1, 1))))


@pytest.mark.zdnn_only
def test_subgraph_with_no_known_derivative(cudnn):
    modified = Modified(Backward, lambda builder, x: builder.apply("ERF", x))
    with cudnn.refused("NOT_SUPPORTED", naming="differentiate"):
        modified.build(Problem(cudnn, Case()))


def runs_with_bad_tokens(cudnn, graph, naming):
    """The host refuses them. A GPU kernel cannot report an error, so it takes the tokens as missing."""
    try:
        with cudnn.trace() as lines:
            graph.run()
    except CudnnError as error:
        assert "BAD_PARAM" in str(error) and naming in str(error)
        return False
    assert any("gpu copy_tokens" in line for line in lines)
    return True


@pytest.mark.zdnn_only
@pytest.mark.parametrize("entry", [-1, 12])
def test_page_outside_the_container(cudnn, entry):
    problem = Problem(cudnn, replace(PADDED, page=32))
    container, table = problem.paged("k")
    problem.paged = lambda _: (container, cudnn.input(np.full(table.dims, entry), INT32))
    Forward(problem, "single").build()
    if runs_with_bad_tokens(cudnn, problem.graph, f"names page {entry} "):
        assert not problem.outputs["o"].read().any()


@pytest.mark.zdnn_only
def test_ragged_offsets_that_go_backwards(cudnn):
    graph, dims = Graph(cudnn), (2, 1, 4, 1)
    x = graph.port(
        cudnn.input(np.ones(dims)), ragged_offset_desc=cudnn.input([[[[4]]], [[[0]]], [[[4]]]], INT32)
    )
    y = cudnn.output(dims)
    graph.pointwise("NEG", x, out=y)
    if runs_with_bad_tokens(cudnn, graph, f"tensor {x.uid}"):
        assert y.read().ravel().tolist() == [0] * 4 + [-1] * 4


@pytest.mark.zdnn_only
def test_ragged_sequence_longer_than_its_tensor(cudnn):
    problem = Problem(cudnn, replace(PADDED, ragged=True))
    lengths = [np.full((3, 1, 1, 1), 65), np.reshape(PADDED.lengths[1], (3, 1, 1, 1))]
    problem.sequence_lengths = lambda side, *_: problem.graph.port(cudnn.input(lengths[side], INT32))
    Forward(problem, "single").build()
    if runs_with_bad_tokens(cudnn, problem.graph, "65 tokens"):
        assert np.isnan(problem.outputs["o"].read()).all()
