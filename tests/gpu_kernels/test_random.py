"""Dropout and random tensors, whose masks and values are the CPU's."""

import numpy as np
import pytest

from conformance.harness import BFLOAT16, DOUBLE, FLOAT, FLOAT_TYPES, HALF, INT32, INT64, nchw, nhwc, pitched
from conformance.harness.descriptors import describe
from conformance.harness.graphs import Graph
from conformance.legacy.dropout import check_both_passes, forward, seeded_dropout, tensors

from .cpu_peer import on_the_cpu

pytestmark = pytest.mark.parametrize("profile", ["zluda"])

DISTRIBUTIONS = {
    "BERNOULLI": {"probability": 0.3},
    "UNIFORM": {"minimum": -2.1, "maximum": 6.3},
    "NORMAL": {"mean": 3.0, "standard_deviation": 2.0},
}


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize("layouts", [[nchw] * 4, [nhwc, pitched, pitched, nhwc]], ids=["packed", "strided"])
def test_both_passes(cudnn, dtype, layouts):
    check_both_passes(cudnn, 0.25, *tensors(cudnn, (3, 5, 9, 11), dtype, layouts))
    assert {"dropout_draw", "dropout_f64" if dtype is DOUBLE else "dropout_f32"} <= cudnn.kernels


@pytest.mark.parametrize(("count", "probability"), [(1, 0.5), (33, 0), (97, 1), (128, 0.9), (2051, 0.1)])
@pytest.mark.parametrize("is_foreign", [False, True], ids=["seeded", "foreign"])
def test_masks_and_states_are_the_cpus(cudnn, count, probability, is_foreign):
    x = cudnn.input(np.where(np.arange(count) % 7, cudnn.random.normal((1, 1, 1, count)), np.nan))

    def two_calls():
        desc, states = seeded_dropout(cudnn, probability, seed=2**40 + 3)
        if is_foreign:
            states.write_bytes(np.arange(states.size, dtype=np.uint8))
        results = []
        for _ in range(2):
            y = cudnn.output(x.dims)
            results += [forward(cudnn, desc, x, y).read_bytes(), y.read(), states.read_bytes()]
        return results

    with on_the_cpu(cudnn):
        expected = two_calls()
    np.testing.assert_equal(two_calls(), expected)


def draw(cudnn, distribution, dtype, layout):
    y, graph = cudnn.output((2, 3, 17, 13), dtype, layout), Graph(cudnn)
    kind = f"CUDNN_RNG_DISTRIBUTION_{distribution}"
    settings = describe(cudnn, "RNG", distribution=kind, **DISTRIBUTIONS[distribution])
    seed = 2**35 + 5 if layout is nchw else cudnn.input(np.full((1, 1, 1, 1), 5), INT32)
    offset = cudnn.input(np.full((1, 1, 1, 1), 2**33 + 1), INT64)
    graph.add("RNG", desc=settings, ydesc=y, seed=seed, offset_desc=offset)
    graph.run()
    return y


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize(
    ("dtype", "layout"),
    [(FLOAT, nchw), (HALF, nhwc), (BFLOAT16, nchw), (DOUBLE, nchw)],
    ids=["f32", "f16", "bf16", "f64"],
)
def test_random_tensors_are_the_cpus(cudnn, distribution, dtype, layout):
    with on_the_cpu(cudnn):
        expected = draw(cudnn, distribution, FLOAT, layout).read()
    y = draw(cudnn, distribution, dtype, layout)
    if distribution == "NORMAL":  # The two have their own logarithm and cosine.
        cudnn.check(y, expected, scale=10, through=FLOAT)
    else:
        assert np.array_equal(y.read(), dtype.round(expected))
