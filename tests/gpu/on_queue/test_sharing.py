"""A bound queue outlives the handles that use it."""

import numpy as np
import pytest

from conformance.legacy.dropout import forward, seeded_dropout

pytestmark = [pytest.mark.zdnn_only, pytest.mark.memory("usm")]


def test_a_new_handle_looks_at_dropout_states_again(cudnn):
    desc, states = seeded_dropout(cudnn, 0.5)
    x = cudnn.input(np.ones((1, 2, 3, 4)))
    forward(cudnn, desc, x, cudnn.output(x.dims))
    states.write_bytes(np.where(np.arange(states.size) == 8, 2, states.read_bytes()))
    cudnn.cudnnDestroy(vars(cudnn).pop("handle"))
    y = cudnn.output(x.dims)
    with cudnn.refused("NOT_SUPPORTED", naming="format 2"):
        forward(cudnn, desc, x, y)
