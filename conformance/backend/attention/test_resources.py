"""Where attention runs, how much memory it takes, and that threads do not change its results."""

import ctypes
import os
import re
from dataclasses import replace

import numpy as np
import pytest

from ...harness import FLOAT, nchw
from ...harness.graphs import Graph
from ...harness.system import OPENMP
from .forms import FORMS, Backward, Forward, WithLargestSlope, check
from .problem import CASES, FULL, PADDED, Case, Problem, is_on_cpu_engine, swapped

pytestmark = pytest.mark.zdnn_only

directions = pytest.mark.parametrize("direction", [Forward, Backward])
forms = pytest.mark.parametrize("form", FORMS)


class Declared(Problem):
    """A problem with no data, which can be planned at any size."""

    def __init__(self, cudnn, case):
        self.cudnn, self.case, self.scale = cudnn, case, 1.0
        self.graph, self._ports, self._ragged_offsets = Graph(cudnn), {}, {}

    def input(self, name, transposed=False):
        dims = self.case.dims(name)
        order = swapped if transposed else tuple
        return self.graph.declare(order(dims), self._type(name), order(nchw(dims)))

    output = input

    def workspace(self, dims):
        return self.graph.virtual(dims)


def planned_bytes(cudnn, problem, direction, form):
    direction(problem, form).build()
    with cudnn.trace() as lines:
        problem.graph.plan()
    (size,) = re.findall(r"(\d+) bytes of temporaries", "\n".join(lines))
    return int(size)


@directions
@forms
def test_temporaries_at_16384_tokens(cudnn, form, direction):
    """The scores alone would take 8,590 MB."""
    problem = Declared(cudnn, Case(1, 8, queries=16384, keys=16384, depth=64, width=64, right=0))
    assert planned_bytes(cudnn, problem, direction, form) < (200e6 if is_on_cpu_engine() else 400e6)


def test_the_largest_gradient_of_a_score_needs_no_stored_scores(cudnn):
    problem = Declared(cudnn, Case(1, 8, queries=16384, keys=16384, depth=64, width=64))
    assert planned_bytes(cudnn, problem, WithLargestSlope, "composite") < 400e6


@pytest.mark.skipif(not is_on_cpu_engine(), reason="a device may give each head to a block of its own")
@forms
def test_shared_key_heads_share_their_gradients_sums(cudnn, form):
    """Floats for each query head would take 268 MB for the keys and values, and dQ takes 134 MB."""
    problem = Declared(cudnn, Case(8, 32, 4, queries=2048, keys=2048, depth=64, width=64, right=0))
    assert planned_bytes(cudnn, problem, Backward, form) < 200e6


class Overdeclared(Problem):
    """A ragged problem whose tensors are declared with room for `DECLARED` tokens in each batch."""

    DECLARED = 4096

    def __init__(self, cudnn, case):
        super().__init__(cudnn, case)
        self.case = replace(case, total_is_known=True, queries=self.DECLARED, keys=self.DECLARED)


@pytest.mark.skipif(
    os.environ.get("ZDNN_DEVICE", "cpu") not in ("cpu", "cuda"), reason="an Intel GPU works on padded copies"
)
@directions
@forms
def test_ragged_tensors_are_not_padded_to_their_declared_length(cudnn, form, direction):
    """One padded tensor would take 67 MB. Only numbers for each row, such as the statistics, are padded."""
    lengths = (3, 9, 1, 16) * 4
    case = Case(16, 4, queries=16, keys=16, depth=128, width=128, lengths=(lengths, lengths), ragged=True)
    assert planned_bytes(cudnn, Overdeclared(cudnn, case), direction, form) < 20e6


@pytest.mark.memory("usm")
@directions
@forms
@pytest.mark.parametrize("name", ["plain", "masks"])
def test_stays_on_the_device(cudnn, name, form, direction):
    masks = replace(
        PADDED, key_heads=2, left=40, right=1, bottom_right=True, bias=FULL, alibi=True, sink=True
    )
    with cudnn.trace() as lines:
        check(cudnn, direction, form, CASES.get(name, masks))
    assert [line for line in lines if re.search(r"step .* host", line)] == []


@pytest.mark.memory("host")
@directions
def test_same_bits_for_any_number_of_threads(cudnn, direction):
    openmp = ctypes.CDLL(OPENMP)
    cudnn.cleanup.callback(openmp.omp_set_num_threads, openmp.omp_get_max_threads())
    case = Case(
        1, 2, 1, queries=600, keys=600, depth=8, width=8, dtype=FLOAT, right=0, bias=(0, 0, 0, 1), dropout=0.5
    )
    problem, results = Problem(cudnn, case), []
    for threads in (1, 2, 5):
        openmp.omp_set_num_threads(threads)
        problem.begin_graph()
        direction(problem, "single").build()
        problem.graph.run()
        results.append([tensor.read().tobytes() for tensor in problem.outputs.values()])
    problem.check()
    assert results[0] == results[1] == results[2]


@pytest.mark.memory("host")
@pytest.mark.skipif(not is_on_cpu_engine(), reason="a device computes masked scores too")
@directions
@forms
def test_blocks_that_a_mask_hides_are_skipped(cudnn, form, direction):
    """A weight of 0 would not cancel the NaN in these values."""
    case = Case(1, 1, queries=48, keys=640, dtype=FLOAT, left=113, right=0, bottom_right=True)
    problem = Problem(cudnn, case)
    problem.values["v"] = np.where(np.arange(640)[:, None] < 480, np.nan, problem.values["v"])
    direction(problem, form).build()
    problem.graph.run()
    problem.check()
