"""A mixture of experts: the grouped matmul, its gradient, and reductions over its groups."""

import numpy as np
import pytest

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, INT32, nchw
from ..harness.descriptors import describe
from ..harness.graphs import Graph
from .cases import cases
from .matmul import transposed

EXPERTS, TOKENS, TOP_K, K, N = 3, 12, 2, 32, 72
ROWS = TOKENS * TOP_K
OFFSETS = {"one-batch": [0, 9, 9], "two-batches": [0, 1, 8, 8, 13, 24]}


def groups_of(offsets, rows=ROWS):
    return np.searchsorted(offsets, np.arange(rows), side="right") - 1


def integer_list(cudnn, values):
    return cudnn.input(np.reshape(values, (1, -1, 1)), INT32)


def offset_list(cudnn, values):
    return cudnn.input(np.reshape(values, (-1, 1, 1)), INT32)


class Mixture:
    """Keywords replace attributes of the operation."""

    def __init__(
        self, cudnn, mode="NONE", offsets=(0, 9, 9), dtype=HALF, layout=transposed, rows=ROWS, **changes
    ):
        self.mode, self.offsets, self.graph = mode, offsets, Graph(cudnn)
        self.places = cudnn.random.uniform([rows]).argsort()
        self.x = cudnn.input(cudnn.random.integers((1, TOKENS if mode == "GATHER" else rows, K)), dtype)
        self.w = cudnn.input(cudnn.random.integers((EXPERTS, K, N)), dtype, layout)
        self.y = cudnn.output((1, rows, N), dtype)
        attributes = {"token_desc": self.x, "weight_desc": self.w, "output_desc": self.y}
        if mode != "NONE":
            attributes["token_index_desc"] = integer_list(cudnn, self.places // TOP_K)
        if mode == "SCATTER":
            attributes |= {"token_ks_desc": integer_list(cudnn, self.places % TOP_K), "top_k": TOP_K}
        self.graph.add(
            "MOE_GROUPED_MATMUL",
            mode=f"CUDNN_MOE_GROUPED_MATMUL_MODE_{mode}",
            math_prec=FLOAT,
            first_token_offset_desc=offset_list(cudnn, offsets),
            **attributes | changes,
        )

    def expected(self):
        tokens = self.x.values[0, self.places // TOP_K] if self.mode == "GATHER" else self.x.values[0]
        experts = groups_of(self.offsets, len(tokens)) % EXPERTS
        rows = np.einsum("rk,rkn->rn", tokens, self.w.values[experts])
        return (rows[np.argsort(self.places)] if self.mode == "SCATTER" else rows)[None]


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
    x, dy = (cudnn.input(cudnn.random.integers((1, ROWS, width)), BFLOAT16) for width in (N, K))
    dw, graph = cudnn.output((EXPERTS, N, K), BFLOAT16, transposed), Graph(cudnn)
    tensors = {"token_desc": x, "doutput_desc": dy, "dweight_desc": dw}
    graph.add(
        "MOE_GROUPED_MATMUL_BWD",
        math_prec=FLOAT,
        first_token_offset_desc=offset_list(cudnn, OFFSETS[offsets]),
        **tensors,
    )
    graph.run()
    is_expert = np.eye(EXPERTS)[groups_of(OFFSETS[offsets]) % EXPERTS]
    cudnn.check(dw, np.einsum("re,rk,rn->ekn", is_expert, x.values[0], dy.values[0]), exact=True)


def add_grouped_reduction(graph, operator, x, offsets, y):
    settings = describe(graph.cudnn, "REDUCTION", operator=f"CUDNN_REDUCE_TENSOR_{operator}", comp_type=FLOAT)
    graph.add(
        "REDUCTION", desc=settings, xdesc=x, ydesc=y, group_offset_desc=offset_list(graph.cudnn, offsets)
    )


REDUCTIONS = {"ADD": np.sum, "MIN": np.min, "MAX": np.max, "AMAX": lambda x, axis: np.abs(x).max(axis)}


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
        # It has no workspace, which a run may write to before it meets a bad index.
        pack = describe(
            cudnn,
            "VARIANT_PACK",
            unique_ids=list(graph.pointers),
            data_pointers=list(graph.pointers.values()),
        )
        cudnn.cudnnBackendExecute(cudnn.handle, graph.plan().pointer, pack.pointer)
