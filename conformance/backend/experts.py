"""A mixture of experts, its gradient and a reduction over its groups, as graphs."""

import numpy as np

from ..harness import FLOAT, HALF, INT32
from ..harness.descriptors import describe
from ..harness.graphs import Graph
from .matmul import transposed

EXPERTS, TOKENS, TOP_K, K, N = 3, 12, 2, 32, 72
ROWS = TOKENS * TOP_K


def groups_of(offsets, rows=ROWS):
    return np.searchsorted(offsets, np.arange(rows), side="right") - 1


def integer_list(cudnn, values):
    return cudnn.input(np.reshape(values, (1, -1, 1)), INT32)


def offset_list(cudnn, values):
    return cudnn.input(np.reshape(values, (-1, 1, 1)), INT32)


class Mixture:
    """Keywords replace attributes of the operation."""

    def __init__(
        self,
        cudnn,
        mode="NONE",
        offsets=(0, 9, 9),
        dtype=HALF,
        layout=transposed,
        rows=ROWS,
        sizes=(K, N),
        **changes,
    ):
        self.mode, self.offsets, self.graph = mode, offsets, Graph(cudnn)
        self.places = cudnn.random.uniform([rows]).argsort()
        self.x = cudnn.input(
            cudnn.random.integers((1, TOKENS if mode == "GATHER" else rows, sizes[0])), dtype
        )
        self.w = cudnn.input(cudnn.random.integers((EXPERTS, *sizes)), dtype, layout)
        self.y = cudnn.output((1, rows, sizes[1]), dtype)
        attributes = {"token_desc": self.x, "weight_desc": self.w, "output_desc": self.y}
        if mode != "NONE":
            attributes["token_index_desc"] = integer_list(cudnn, self.places // TOP_K)
        if mode == "SCATTER":
            attributes |= {"token_ks_desc": integer_list(cudnn, self.places % TOP_K), "top_k": TOP_K}
        self.graph.add(
            "MOE_GROUPED_MATMUL",
            mode=f"CUDNN_MOE_GROUPED_MATMUL_MODE_{mode}",
            math_prec=FLOAT,
            **attributes | {"first_token_offset_desc": offset_list(cudnn, offsets)} | changes,
        )

    def expected(self):
        tokens = self.x.values[0, self.places // TOP_K] if self.mode == "GATHER" else self.x.values[0]
        experts = groups_of(self.offsets, len(tokens)) % EXPERTS
        rows = np.einsum("rk,rkn->rn", tokens, self.w.values[experts])
        return (rows[np.argsort(self.places)] if self.mode == "SCATTER" else rows)[None]


def check_gradient(cudnn, offsets, sizes, dtype, layout):
    """`sizes` are the rows, and the features going in and out."""
    rows, *features = sizes
    x, dy = (cudnn.input(cudnn.random.integers((1, rows, width)), dtype) for width in features)
    dw, graph = cudnn.output((EXPERTS, *features), dtype, layout), Graph(cudnn)
    tensors = {"token_desc": x, "doutput_desc": dy, "dweight_desc": dw}
    graph.add(
        "MOE_GROUPED_MATMUL_BWD",
        math_prec=FLOAT,
        first_token_offset_desc=offset_list(cudnn, offsets),
        **tensors,
    )
    graph.run()
    is_expert = np.eye(EXPERTS)[groups_of(offsets, rows) % EXPERTS]
    cudnn.check(dw, np.einsum("re,rk,rn->ekn", is_expert, x.values[0], dy.values[0]), exact=True)


def add_grouped_reduction(graph, operator, x, offsets, y):
    settings = describe(graph.cudnn, "REDUCTION", operator=f"CUDNN_REDUCE_TENSOR_{operator}", comp_type=FLOAT)
    graph.add(
        "REDUCTION", desc=settings, xdesc=x, ydesc=y, group_offset_desc=offset_list(graph.cudnn, offsets)
    )


REDUCTIONS = {"ADD": np.sum, "MIN": np.min, "MAX": np.max, "AMAX": lambda x, axis: np.abs(x).max(axis)}
