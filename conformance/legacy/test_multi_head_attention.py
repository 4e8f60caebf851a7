"""The legacy attention layer: cudnnMultiHeadAttnForward and its two backward calls."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, assert_gradient
from ..reference.multi_head_attention import Layer
from .dropout import seeded_dropout
from .multi_head_attention import INPUTS, KINDS, Run, Sequences

LAYERS = {
    "whole": Layer(),
    "no-biases": Layer(biases=False),
    "no-query": Layer(projections=(0, 5, 3, 5)),
    "no-key": Layer(projections=(4, 0, 3, 5)),
    "no-value": Layer(projections=(2, 2, 0, 5)),
    "no-output": Layer(projections=(2, 2, 3, 0)),
    "one-head": Layer(heads=1),
    "no-weights": Layer(sizes=(4, 4, 6), projections=(0, 0, 0, 0)),
}
PLAIN = Layer(biases=False)
BEAMS = [[4, 2], [1, 3], [4, 4]]
CAUSAL = [(0, t + 1) for t in range(4)]


@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE], ids=str)
@pytest.mark.parametrize("name", LAYERS)
def test_weight_layout(cudnn, name, dtype):
    run = Run(cudnn, LAYERS[name], dtype=dtype)
    cudnn.check_value([run.buffers["weights"].size, *map(run.place, KINDS)])
    used = [index for at in run.indices().values() for index in at.ravel()]
    assert len(set(used)) == len(used)


@pytest.mark.parametrize("name", LAYERS)
def test_inference(cudnn, name):
    Run(cudnn, LAYERS[name]).check_forward()


@pytest.mark.parametrize("name", LAYERS)
def test_training(cudnn, name):
    Run(cudnn, LAYERS[name]).check_training()


@pytest.mark.parametrize("dtype", [HALF, BFLOAT16, DOUBLE], ids=str)
def test_types(cudnn, dtype):
    Run(cudnn, PLAIN, dtype=dtype).check_training()


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
@pytest.mark.parametrize("keys", [[[5], [2], [3]], [[5, 1], [2, 4], [3, 3]]], ids=["shared", "own"])
def test_beams_of_uneven_lengths(cudnn, keys, order):
    Run(cudnn, PLAIN, Sequences(BEAMS, order), Sequences(keys, order)).check_training()


@pytest.mark.parametrize("residual", [False, True])
def test_padding_with_biases(cudnn, residual):
    """The output's padding gets the output bias and the residual."""
    q, kv = Sequences([[4], [2]]), Sequences([[1], [5]])
    Run(cudnn, Layer(), q, kv, residual=residual, padding=1.0).check_forward()


WINDOWS = {
    "causal": CAUSAL,
    "sliding": [(t - 1, t + 3) for t in range(4)],
    "empty": [(0, 0), (3, 1), (7, 9), (0, 5)],
}


@pytest.mark.parametrize("windows", WINDOWS)
def test_windows(cudnn, windows):
    Run(cudnn, PLAIN, windows=WINDOWS[windows]).check_training()


@pytest.mark.parametrize("residual", [False, True])
def test_training_with_biases_and_padding(cudnn, residual):
    q, kv = Sequences([[4], [2]]), Sequences([[1], [5]])
    Run(cudnn, Layer(), q, kv, residual=residual, padding=1.0).check_training()


@pytest.mark.zdnn_only
def test_one_key_passes_no_gradient_to_the_scores(cudnn):
    """Its weight is 1 whatever its score, so the terms of that gradient must cancel, however large."""
    layer = Layer(2, (25, 9, 600), (8, 8, 50, 32), biases=False)
    run = Run(cudnn, layer, Sequences([[3], [2]]), Sequences([[1], [1]]))
    run.forward()
    run.backward()
    for name in ("dqueries", "dkeys"):
        cudnn.check(run.buffers[name], np.zeros(run.buffers[name].dims), exact=True)


def test_padding_fill_is_ignored(cudnn):
    Run(cudnn, PLAIN, Sequences([[4], [2]]), Sequences([[1], [5]]), fill=7.0).check_training()


def test_residual_is_left_out_of_the_gradients(cudnn):
    Run(cudnn, PLAIN, residual=True).check_training()


def test_weight_gradient_can_overwrite(cudnn):
    Run(cudnn, PLAIN).check_training(add=False)


@pytest.mark.parametrize("lengths", [[[4], [4]], [[4], [2]]], ids=["even", "uneven"])
def test_incremental(cudnn, lengths):
    run = Run(cudnn, Layer(), Sequences(lengths), windows=CAUSAL, residual=True)
    expected = run.reference().out
    for step in range(4):
        run.forward(step, training=False)
        run.check("out", np.where(np.arange(4)[:, None] <= step, expected, np.nan))


@pytest.mark.zdnn_only
def test_steps_share_a_plan_and_ignore_keys_to_come(cudnn):
    run = Run(cudnn, Layer(), windows=CAUSAL)
    expected, known = run.reference().out, {name: run.values(name) for name in ("keys", "values")}
    with cudnn.trace() as lines:
        for step in range(4):
            for name, values in known.items():
                run.buffers[name].write(np.where(np.arange(5)[:, None] <= step, values, np.nan))
            run.forward(step, training=False)
    run.check("out", expected)
    assert sum("plan cache hit" in line for line in lines) >= 3


def test_sizes_that_are_blocked_and_threaded(cudnn):
    layer = Layer(4, (20, 20, 20), (17, 17, 9, 20), biases=False, scale=0.05)
    windows = [(t - 40, t + 5) for t in range(150)]
    windows = [(max(low, 0), high) for low, high in windows]
    Run(cudnn, layer, Sequences([[150], [150]]), Sequences([[130], [130]]), windows=windows).check_training()


@pytest.mark.parametrize("which", ["attnDropoutDesc", "postDropoutDesc"])
def test_dropout_acts_in_training(cudnn, which):
    """Uniform attention over an identity matrix shows either mask."""
    layer, sequences = Layer(1, (64, 64, 64), (0, 0, 0, 0), False, 0.0), Sequences([[64]])
    run = Run(cudnn, layer, sequences, sequences, residual=True, **{which: seeded_dropout(cudnn, 0.25)[0]})
    run.buffers["values"].write(64 * np.eye(64))
    run.forward()
    factors = run.buffers["out"].read() - run.values("residuals")
    dropped = np.abs(factors) < 1e-6
    assert abs(dropped.mean() - 0.25) < 0.03
    assert np.allclose(factors[~dropped], 1 / 0.75, rtol=1e-5, atol=0)
    run.check_forward(training=False)


@pytest.mark.unrecorded
@pytest.mark.parametrize("name", ["whole", "no-output", "no-value"])
def test_finite_differences(cudnn, name):
    (inner, inner_states), (outer, outer_states) = (seeded_dropout(cudnn, 0.25, seed) for seed in (1, 2))
    seeded = [(states, states.read_bytes()) for states in (inner_states, outer_states)]
    q, kv = Sequences(BEAMS), Sequences([[5], [2], [3]])
    run = Run(
        cudnn, LAYERS[name], q, kv, DOUBLE, CAUSAL, padding=1.0, attnDropoutDesc=inner, postDropoutDesc=outer
    )
    run.forward()
    run.backward()
    for argument in [*INPUTS, "weights"]:
        tensor, gradient = run.buffers[argument], run.buffers[f"d{argument}"]

        def forward(values, tensor=tensor):
            tensor.write(values)
            for states, contents in seeded:
                states.write_bytes(contents)
            run.forward()
            return run.buffers["out"].read()

        point = tensor.values
        assert_gradient(
            forward, point, run.buffers["dout"].values, gradient.read() - np.nan_to_num(gradient.values)
        )
        tensor.write(point)


@st.composite
def layers(draw):
    size, either = st.integers(1, 9), st.booleans()
    depth, q_projected, k_projected = draw(size), draw(either), draw(either)
    sizes = draw(size) if q_projected else depth, draw(size) if k_projected else depth, draw(size)
    projections = depth * q_projected, depth * k_projected, draw(st.integers(0, 5)), draw(st.integers(0, 5))
    return Layer(
        draw(st.integers(1, 3)), sizes, projections, draw(either), draw(st.sampled_from([0, 0.5, 1]))
    )


@given(data=st.data(), layer=layers(), dtype=st.sampled_from([FLOAT, HALF, DOUBLE]), add=st.booleans())
def test_any_layer(cudnn, data, layer, dtype, add):
    def lists(elements, count):
        return st.lists(elements, min_size=count, max_size=count)

    batch, beam, order = (
        data.draw(s) for s in (st.integers(1, 3), st.integers(1, 3), st.permutations(range(3)))
    )
    q, kv = (
        Sequences(data.draw(lists(lists(st.integers(1, 6), beams), batch)), order)
        for beams in (beam, data.draw(st.sampled_from([1, beam])))
    )
    windows = data.draw(lists(st.tuples(st.integers(0, 2), st.integers(1, 7)), q.dims(1)[2]))
    residual = layer.outputs == layer.sizes[0]
    Run(cudnn, layer, q, kv, dtype, windows, residual, padding=np.nan).check_training(add)
