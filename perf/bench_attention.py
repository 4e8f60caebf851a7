"""Attention in f32, in the graphs that cudnn-frontend emits, against PyTorch CPU's flash attention."""

import pytest
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from conformance.backend.attention.forms import Backward, Forward
from conformance.backend.attention.problem import Case, Problem
from conformance.harness import FLOAT, Session
from conformance.harness.memory import HostMemory

from .bench_graph import TorchGraph
from .memory import PeakGrowth
from .race import PYTORCH, assert_agree

HEADS, FEATURES, LONGEST = 8, 64, 16384


class TorchProblem(Problem):
    """Its tensors are PyTorch's, and it has no reference."""

    def __init__(self, cudnn, tokens, causal):
        self.cudnn, self.scale = Session(cudnn, HostMemory(), "benchmark"), FEATURES**-0.5
        self.case = Case(
            1, HEADS, 0, 0, tokens, tokens, FEATURES, FEATURES, FLOAT, right=0 if causal else None
        )
        names = ("q", "k", "v", "o", "stats", "do", "dq", "dk", "dv")
        self.tensors = {name: torch.randn(self.case.dims(name)) for name in names}

    def input(self, name, transposed=False):
        return self.graph.of(self.tensors[name].mT if transposed else self.tensors[name])

    output = input

    def workspace(self, dims):
        self.tensors[dims] = torch.empty(dims)
        return self.graph.of(self.tensors[dims])

    def run_once(self, direction):
        """Returns the call, to run again."""
        self.begin_graph()
        self.graph = TorchGraph(self.cudnn)
        direction(self, "single" if direction is Forward else "nodes").build()
        return self.graph.bound()


def memory_figures(cudnn):
    """On a new handle. They include cudnn-frontend's workspace."""
    problem = TorchProblem(cudnn, LONGEST, causal=True)
    growth, peaks = PeakGrowth(), {}
    for direction in (Forward, Backward):
        problem.run_once(direction)
        peaks[f"{direction.__name__.lower()}_extra_megabytes_at_{LONGEST}_tokens"] = growth.megabytes()
    problem.cudnn.close()
    return peaks


@pytest.mark.parametrize("direction", [Forward, Backward], ids=["forward", "backward"])
@pytest.mark.parametrize("causal", [False, True], ids=["plain", "causal"])
@pytest.mark.parametrize("tokens", [1024, 4096])
def test_attention(race, cudnn, tokens, causal, direction):
    problem = TorchProblem(cudnn, tokens, causal)
    tensors = problem.tensors
    inputs = [tensors[name].detach().requires_grad_(direction is Backward) for name in "qkv"]

    def attend():
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            return functional.scaled_dot_product_attention(*inputs, is_causal=causal)

    def differentiate():
        return torch.autograd.grad(output, inputs, tensors["do"], retain_graph=True)

    ours, output = problem.run_once(Forward), attend()
    assert_agree(tensors["o"], output)
    if direction is Backward:
        ours = problem.run_once(Backward)
        for name, gradient in zip(("dq", "dk", "dv"), differentiate(), strict=True):
            assert_agree(tensors[name], gradient)
    race("Attention, 8 heads of 64", ours, {PYTORCH: attend if direction is Forward else differentiate})
    problem.cudnn.close()
    if (tokens, causal, direction) == (4096, True, Backward):
        race.note(**memory_figures(cudnn))
