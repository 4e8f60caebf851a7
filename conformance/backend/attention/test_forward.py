"""Forward attention in the forms that NVIDIA's recorded release takes."""

from dataclasses import replace

import numpy as np
import pytest

from ...harness import BFLOAT16
from .forms import FORMS, Forward, check
from .problem import CASES, CAUSAL, PADDED, Case, Problem

DECODING = Case(batches=3, heads=8, key_heads=2, queries=1, keys=256, lengths=((1, 1, 1), (256, 31, 130)))
FORWARD_ONLY = {
    "bf16": Case(dtype=BFLOAT16),
    "decoding": DECODING,
    "paged": replace(PADDED, page=32),
    "paged-decoding": replace(DECODING, page=16),
    "other-value-heads": Case(heads=6, key_heads=2, value_heads=3),
}
ALL = CASES | FORWARD_ONLY


@pytest.mark.parametrize("name", ALL)
def test_composite(cudnn, name):
    check(cudnn, Forward, "composite", ALL[name])


@pytest.mark.parametrize("name", ["plain", "odd-sizes", "multi-query", "padded", "ragged", *FORWARD_ONLY])
def test_single(cudnn, name):
    check(cudnn, Forward, "single", ALL[name])


@pytest.mark.parametrize("form", ["composite", "single"])
def test_inference(cudnn, form):
    check(cudnn, Forward, form, Case(), statistics=())


def test_maximum_and_sum(cudnn):
    check(cudnn, Forward, "composite", CAUSAL, statistics=("max", "sum"))


def test_block_mask(cudnn):
    check(cudnn, Forward, "single", Case(batches=1, heads=2, queries=250, keys=1200, block_mask=True))


def test_dropout_mask_as_input(cudnn):
    check(cudnn, Forward, "composite", Case(dropout=0.25, own_mask=True))


def test_dropout_uses_the_mask_that_it_reports(cudnn):
    problem = Problem(cudnn, Case())
    problem.case = Case(dropout=0.25)
    mask = cudnn.output(problem.case.scores)
    Forward(problem, "composite").build(dump=mask)
    problem.graph.run()
    problem.attention.keep = mask.read() / 0.75
    problem.expected = problem.attention.forward()
    problem.check(recorded=False)
    cudnn.check_value([sorted(set(mask.read().flat)), round(mask.read().mean() * 20)], [[0, 1], 15])


@pytest.mark.unrecorded
@pytest.mark.parametrize("form", FORMS)
def test_padded_rows_have_no_statistics_even_with_a_sink(cudnn, form):
    stats = check(cudnn, Forward, form, replace(PADDED, sink=True)).outputs["stats"].read()
    for batch, length in zip(stats, PADDED.lengths[0], strict=True):
        assert np.isfinite(batch[:, :length]).all() and (batch[:, length:] == -np.inf).all()
