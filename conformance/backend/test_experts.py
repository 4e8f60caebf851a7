"""A mixture of experts: the grouped matmul, its gradient, and reductions over its groups."""

import numpy as np
import pytest

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, nchw
from ..harness.graphs import Graph
from .cases import cases
from .experts import (
    EXPERTS,
    REDUCTIONS,
    ROWS,
    TOKENS,
    TOP_K,
    K,
    Mixture,
    N,
    add_grouped_reduction,
    check_gradient,
    integer_list,
)
from .matmul import transposed

OFFSETS = {"one-batch": [0, 9, 9], "two-batches": [0, 1, 8, 8, 13, 24]}


@pytest.mark.parametrize("offsets", OFFSETS)
@pytest.mark.parametrize("mode", cases(["NONE", "GATHER", "SCATTER"], unrecorded={"GATHER"}))
def test_modes(cudnn, mode, offsets):
    mixture = Mixture(cudnn, mode, OFFSETS[offsets])
    mixture.graph.run()
    cudnn.check(mixture.y, mixture.expected(), exact=True)


@pytest.mark.unrecorded
@pytest.mark.parametrize("dtype", [FLOAT, BFLOAT16, DOUBLE], ids=str)
def test_long_group_and_row_major_weights(cudnn, dtype):
    mixture = Mixture(cudnn, offsets=[0, 3, 550], dtype=dtype, layout=nchw, rows=560)
    mixture.graph.run()
    cudnn.check(mixture.y, mixture.expected(), exact=True)


@pytest.mark.zdnn_only
def test_rows_in_no_group_are_zero(cudnn):
    mixture = Mixture(cudnn, offsets=[2, 9, 9, 20])
    mixture.graph.run()
    is_in_a_group = (np.arange(ROWS) >= 2) & (np.arange(ROWS) < 20)
    cudnn.check(mixture.y, mixture.expected() * is_in_a_group[:, None], exact=True)


@pytest.mark.unrecorded
@pytest.mark.parametrize("offsets", OFFSETS)
def test_gradient_of_the_weights(cudnn, offsets):
    check_gradient(cudnn, OFFSETS[offsets], (ROWS, N, K), BFLOAT16, transposed)


@pytest.mark.unrecorded
@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize("operator", REDUCTIONS)
def test_reduction_of_each_group(cudnn, operator, width):
    x, y, graph = cudnn.input(cudnn.random.normal((1, ROWS, 5))), cudnn.output((3, 1, width)), Graph(cudnn)
    add_grouped_reduction(graph, operator, x, [0, 1, 9], y)
    graph.run()
    parts = [REDUCTIONS[operator](part.reshape(-1, width), axis=0) for part in np.split(x.values[0], [1, 9])]
    cudnn.check(y, np.reshape(parts, y.dims))


@pytest.mark.zdnn_only
def test_bad_grouped_reduction(cudnn):
    graph = Graph(cudnn)
    with cudnn.refused(naming="groups of rows"):
        add_grouped_reduction(graph, "ADD", graph.virtual((1, ROWS, 5)), [0, 1], graph.virtual((3, 1, 5)))
    with cudnn.refused("NOT_SUPPORTED", "MUL"):
        add_grouped_reduction(graph, "MUL", graph.virtual((1, ROWS, 5)), [0, 1], graph.virtual((2, 1, 5)))


def beyond(limit):
    return lambda cudnn: integer_list(cudnn, np.full(ROWS, limit))


def zeros(*dims):
    return lambda cudnn: cudnn.input(np.zeros(dims), HALF)


BAD_MIXTURES = {
    "offsets-descend": ({"offsets": [0, 9, 8]}, "must be from 9"),
    "offsets-beyond-the-rows": ({"offsets": [0, 9, 25]}, "is 25"),
    "offsets-negative": ({"offsets": [-1, 9, 9]}, "is -1"),
    "offsets-few": ({"offsets": [0, 9]}, "3 experts"),
    "token-beyond-the-last": ({"mode": "GATHER", "token_index_desc": beyond(TOKENS)}, "to 11"),
    "choice-beyond-top-k": ({"mode": "SCATTER", "token_ks_desc": beyond(TOP_K)}, "to 1"),
    "indices-missing": ({"mode": "GATHER", "token_index_desc": None}, "TOKEN_INDEX_DESC"),
    "indices-floats": ({"mode": "GATHER", "token_index_desc": zeros(1, ROWS, 1)}, "integers"),
    "top-k-uneven": ({"mode": "SCATTER", "top_k": 5}, "TOP_K"),
    "weights-shape": ({"weight_desc": zeros(EXPERTS, N, K)}, "do not give"),
    "tokens-rank": ({"token_desc": zeros(ROWS)}, "do not give"),
}


@pytest.mark.zdnn_only
@pytest.mark.parametrize("fault", BAD_MIXTURES)
def test_bad_mixture(cudnn, fault):
    changes, naming = BAD_MIXTURES[fault]
    changes = {name: value(cudnn) if callable(value) else value for name, value in changes.items()}
    with cudnn.refused(naming=naming):
        graph = Mixture(cudnn, **changes).graph
        plan = graph.plan()
        cudnn.cudnnBackendExecute(cudnn.handle, plan.pointer, graph.pack(plan, with_workspace=False).pointer)
