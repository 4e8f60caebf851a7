"""Softmax, the band mask, RNG and the paged cache load, each on its own."""

import numpy as np
import pytest

from ...harness import DOUBLE, FLOAT, HALF, INT32, INT64, nchw, nhwc, pitched
from ...harness.descriptors import describe
from ...harness.graphs import Graph
from ...reference import attention as reference
from .problem import Case, Problem, swapped

pytestmark = pytest.mark.unrecorded

DIMS = (2, 3, 5, 7)
COMPARISONS = {"GE": np.greater_equal, "GT": np.greater, "LE": np.less_equal, "LT": np.less, "EQ": np.equal}


def listed(cudnn, numbers, dtype=INT32):
    return cudnn.input(np.reshape(numbers, (-1, 1, 1, 1)), dtype)


@pytest.mark.parametrize("has_sink", [False, True], ids=["plain", "sink"])
@pytest.mark.parametrize(
    ("dtype", "layout"), [(FLOAT, nchw), (HALF, nhwc), (DOUBLE, pitched)], ids=["f32", "f16", "f64"]
)
def test_softmax(cudnn, dtype, layout, has_sink):
    values = cudnn.random.normal(DIMS) * 30
    values[0, 1, 2] = values[1, 0, 0, :3] = -np.inf
    x, y = cudnn.input(values, dtype, layout), cudnn.output(DIMS, dtype, layout)
    sink = cudnn.input(cudnn.random.normal((1, 3, 1, 1)) * 30, dtype.compute) if has_sink else None
    stats, maximum, total = (cudnn.output((*DIMS[:3], 1), dtype.compute) for _ in range(3))
    graph = Graph(cudnn)
    graph.add(
        "SOFTMAX", xdesc=x, ydesc=y, sink_desc=sink, stats_desc=stats, max_desc=maximum, sum_exp_desc=total
    )
    graph.run()
    expected = reference.softmax(x.values, sink.values if sink else -np.inf)
    for name, tensor in {"y": y, "stats": stats, "max": maximum, "sum": total}.items():
        cudnn.check(tensor, expected[name])


def test_softmax_stats_in_base_two(cudnn):
    x, stats, graph = cudnn.input(cudnn.random.normal(DIMS)), cudnn.output((*DIMS[:3], 1)), Graph(cudnn)
    graph.add("SOFTMAX", xdesc=x, ydesc=graph.virtual(DIMS), stats_desc=stats, stats_log2=True)
    graph.run()
    cudnn.check(stats, np.log2(np.exp(x.values).sum(3, keepdims=True)))


@pytest.mark.parametrize("bound", ["left_bound", "shift_right_bound"])
@pytest.mark.parametrize("comparison", COMPARISONS)
def test_band_mask(cudnn, comparison, bound):
    x, y, graph = cudnn.input(cudnn.random.normal(DIMS), HALF), cudnn.output(DIMS, HALF), Graph(cudnn)
    graph.add(
        "DIAGONAL_BAND_MASK",
        xdesc=x,
        ydesc=y,
        bdesc=graph.by_value(-9),
        comparison_mode=f"CUDNN_POINTWISE_CMP_{comparison}",
        seq_len_qdesc=listed(cudnn, [5, 2]),
        cu_seq_len_kvdesc=listed(cudnn, [0, 4, 10], INT64),
        **{f"{bound}_desc": graph.by_value(2, INT32)},
    )
    graph.run()
    diagonal, column = np.arange(5)[:, None] + np.reshape([-1, 4], (2, 1, 1, 1)), np.arange(7)
    sides = (column + 2, diagonal) if bound == "left_bound" else (diagonal + 2, column)
    cudnn.check(y, np.where(COMPARISONS[comparison](*sides), x.values, -9), exact=True)


@pytest.mark.parametrize("transposed", [False, True], ids=["values", "keys"])
@pytest.mark.parametrize("tokens", [8, 21])
def test_paged_cache_load(cudnn, tokens, transposed):
    case = Case(keys=tokens, depth=8, page=4, poison=True, lengths=((1, 1), (tokens, 5)))
    problem = Problem(cudnn, case)
    dims, expected = case.dims("k"), problem.values["k"].copy()
    expected[1, :, 5:] = 0
    y = cudnn.output(swapped(dims), HALF, swapped(nchw(dims))) if transposed else cudnn.output(dims, HALF)
    container, table = problem.paged("k")
    lengths = problem.sequence_lengths(1)
    problem.graph.add(
        "PAGED_CACHE_LOAD", container_desc=container, page_table_desc=table, sequence_desc=lengths, ydesc=y
    )
    problem.graph.run()
    cudnn.check(y, expected.swapaxes(2, 3) if transposed else expected, exact=True)


def draw(cudnn, distribution, seed=5, offset=0, layout=nchw, **parameters):
    y, graph = cudnn.output((2, 4, 100, 125), FLOAT, layout), Graph(cudnn)
    settings = describe(cudnn, "RNG", distribution=f"CUDNN_RNG_DISTRIBUTION_{distribution}", **parameters)
    graph.add("RNG", desc=settings, ydesc=y, seed=seed, offset_desc=listed(cudnn, [offset], INT64))
    graph.run()
    return y.read()


def assert_fraction(events, probability):
    """Within five standard deviations."""
    assert abs(events.mean() - probability) <= 5 * np.sqrt(probability * (1 - probability) / events.size)


@pytest.mark.parametrize("probability", [0.0, 0.1, 0.75, 1.0])
def test_bernoulli(cudnn, probability):
    values = draw(cudnn, "BERNOULLI", probability=probability)
    assert set(values.flat) <= {0, 1}
    assert_fraction(values, probability)


def test_uniform(cudnn):
    values = draw(cudnn, "UNIFORM", minimum=-2.0, maximum=6.0)
    assert values.min() >= -2 and values.max() <= 6
    for edge in range(-1, 6):
        assert_fraction(values < edge, (edge + 2) / 8)


def test_normal(cudnn):
    values = draw(cudnn, "NORMAL", mean=3.0, standard_deviation=2.0)
    for deviations, probability in {-2: 0.02275, -1: 0.15866, 0: 0.5, 1: 0.84134, 3: 0.99865}.items():
        assert_fraction(values < 3 + 2 * deviations, probability)


def test_seed_and_offset_alone_decide_the_values(cudnn):
    def coins(**options):
        return draw(cudnn, "BERNOULLI", probability=0.5, **options)

    first = coins()
    assert np.array_equal(first, coins(layout=nhwc))
    assert np.array_equal(first, coins(seed=listed(cudnn, [5])))
    for other in (
        coins(seed=6),
        coins(offset=1),
        coins(seed=listed(cudnn, [5 + 2**32], INT64)),
        np.roll(first, 1),
    ):
        assert_fraction(first == other, 0.5)
