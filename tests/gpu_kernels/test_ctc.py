"""The CTC loss."""

import pytest

from conformance.harness import DOUBLE, FLOAT_TYPES, nchw, pitched
from conformance.legacy.ctc import HOST, TARGETS, Batch

pytestmark = pytest.mark.parametrize("profile", ["zluda"])


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize(
    ("logits", "layout"), [(True, nchw), (False, pitched)], ids=["logits", "probabilities"]
)
def test_types(cudnn, dtype, logits, layout):
    Batch(cudnn, dtype=dtype, layout=layout, logits=logits).check(HOST, layout)
    assert ("ctc_trellis_f64" if dtype is DOUBLE else "ctc_trellis_f32") in cudnn.kernels


@pytest.mark.parametrize("skip", [False, True], ids=["zero", "skip"])
def test_short_empty_and_infeasible_sequences(cudnn, skip):
    Batch(cudnn, [*[TARGETS[0]] * 4, [], [1] * 40], (4, 5, 7, 0, 3, 6), skip=skip).check()


def test_more_states_and_symbols_than_threads(cudnn):
    labels = cudnn.random.integers([135], 1, 139).astype(int).tolist()
    Batch(cudnn, [labels], [150], symbols=140).check()


@pytest.mark.parametrize("steps", [(9, 8, 7), (5, 1, 4)])
def test_costs_alone(cudnn, steps):
    batch = Batch(cudnn, steps=steps)
    costs, gradients = batch.outputs()
    cudnn.call(HOST, *batch.arguments(HOST, costs, None))
    cudnn.check(costs, batch.expected(gradients.values)[0])
