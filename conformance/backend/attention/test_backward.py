"""Backward attention in the form that NVIDIA's recorded release takes. It cannot run SDPA_BWD."""

from dataclasses import replace

import pytest

from ...harness import BFLOAT16
from .forms import FORMS, Backward, check
from .problem import CASES, PADDED, Case

ALL = CASES | {
    "bf16": Case(dtype=BFLOAT16),
    "bias-of-one-head": Case(bias=(0, 0, 1, 1)),
    "do-head-major": Case(do_strides=(8192, 2048, 32, 1)),
    "do-same-for-each-head": Case(do_strides=(2048, 0, 32, 1)),
}


@pytest.mark.parametrize("name", ALL)
def test_composite(cudnn, name):
    check(cudnn, Backward, "composite", ALL[name])


@pytest.mark.unrecorded
def test_dropout_mask_as_input(cudnn):
    """NVIDIA's 9.19 runs this graph, but its dQ is not the gradient."""
    check(cudnn, Backward, "composite", Case(dropout=0.25, own_mask=True))


@pytest.mark.unrecorded
@pytest.mark.parametrize("form", FORMS)
def test_padded_rows_add_nothing_to_the_gradient_of_a_sink(cudnn, form):
    check(cudnn, Backward, form, replace(PADDED, sink=True))
