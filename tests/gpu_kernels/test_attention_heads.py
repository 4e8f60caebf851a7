"""The legacy attention layer, whose heads the GPU runs as masked attention."""

import numpy as np
import pytest

from conformance.harness import DOUBLE, FLOAT, HALF
from conformance.legacy.dropout import seeded_dropout
from conformance.legacy.multi_head_attention import Run, Sequences
from conformance.reference.multi_head_attention import Layer

from .launches import ONE_PROFILE

pytestmark = ONE_PROFILE

WINDOWS = [(0, 0), (3, 1), (1, 9), (0, 3)]


@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE], ids=str)
@pytest.mark.parametrize("keys", [[[5], [2], [3]], [[5, 1], [2, 4], [3, 3]]], ids=["shared", "own"])
def test_training_with_beams_windows_and_padding(cudnn, dtype, keys):
    queries = Sequences([[4, 2], [1, 3], [4, 4]])
    Run(cudnn, Layer(biases=False), queries, Sequences(keys), dtype, WINDOWS, padding=np.nan).check_training()


def test_steps_ignore_keys_to_come(cudnn):
    run = Run(cudnn, Layer(), windows=[(0, step + 1) for step in range(4)])
    expected, known = run.reference().out, {name: run.values(name) for name in ("keys", "values")}
    for step in range(4):
        for name, values in known.items():
            run.buffers[name].write(np.where(np.arange(5)[:, None] <= step, values, np.nan))
        run.forward(step, training=False)
    run.check("out", expected)


def test_heads_drop_what_the_output_drops(cudnn):
    """Uniform attention over an identity matrix shows either mask, and one seed gives both the same."""
    layer, sequences = Layer(1, (64, 64, 64), (0, 0, 0, 0), False, 0.0), Sequences([[64]])
    outputs = []
    for which in ("attnDropoutDesc", "postDropoutDesc"):
        run = Run(cudnn, layer, sequences, sequences, **{which: seeded_dropout(cudnn, 0.25)[0]})
        run.buffers["values"].write(64 * np.eye(64))
        run.forward()
        outputs.append(run.buffers["out"].read())
    assert 0.2 < (outputs[0] == 0).mean() < 0.3
    np.testing.assert_allclose(*outputs, rtol=1e-6)
