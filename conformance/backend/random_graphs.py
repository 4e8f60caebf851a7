"""Random graphs, each with the right value of every output.

Inside a graph all values are small whole numbers, so that arithmetic is exact in any order, and only the
rounding to each tensor's type matters. Functions that are not exact come last.
"""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from ..harness import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, nchw, nhwc, strategies
from ..harness.graphs import Graph
from ..harness.small_types import BYTE_BOOLEAN, FP8_E4M3
from ..legacy.convolution import shape
from ..reference.normalization import Normalized
from ..reference.pointwise import INPUT_COUNTS, pointwise
from .convolution import convolve
from .resample import CASES, settings

EXACT_MODES = [
    *("ADD", "MUL", "RELU_FWD", "SUB", "MAX", "MIN", "NEG", "ABS", "IDENTITY", "ADD_SQUARE", "RELU_BWD"),
    *("CMP_GT", "CMP_EQ", "LOGICAL_AND", "LOGICAL_NOT", "BINARY_SELECT", "GEN_INDEX"),
]
LAST_MODES = ["IDENTITY", "RELU_FWD", "TANH_FWD", "SIGMOID_FWD", "GELU_FWD", "ELU_FWD", "SOFTPLUS_FWD", "COS"]
REDUCTIONS = {"ADD": np.sum, "MAX": np.max, "MIN": np.min}
LARGEST_OPERAND = 60
MOST_ELEMENTS = 4000

_types = st.sampled_from([FLOAT] * 8 + [HALF, BFLOAT16, DOUBLE, INT8, INT32, FP8_E4M3, BYTE_BOOLEAN])
_layouts = st.sampled_from([nchw, nhwc]) | strategies.layouts
_sizes = st.sampled_from([3, 1, 2, 8, 16, 17])


@dataclass(eq=False)
class Value:
    port: object
    values: np.ndarray
    is_virtual: bool
    is_used: bool = False


def rounded(values, dtype):
    return (values != 0) * 1.0 if dtype is BYTE_BOOLEAN else dtype.round(values)


class RandomGraph:
    def __init__(self, cudnn, draw):
        self.cudnn, self.draw = cudnn, draw
        self.graph = Graph(cudnn)
        self.outputs = []
        """(tensor, right values, whether they are exact)"""
        # Most tensors share a layout, as in real graphs, or little would fuse.
        self.layouts = st.sampled_from([draw(strategies.packed_layouts)] * 4 + [None]).flatmap(
            lambda usual: st.just(usual) if usual else _layouts
        )
        self.pool = [
            self.input((draw(st.integers(1, 2)), draw(_sizes), draw(st.integers(1, 5)), draw(_sizes)))
        ]
        steps = [self.pointwise] * 6 + [self.matmul, self.convolution] * 2
        steps += [self.pooling, self.reduction, self.reshape, self.transpose, self.slice, self.concatenation]
        for _ in range(draw(st.integers(1, 10))):
            draw(st.sampled_from(steps))(self.pick(self.pool))
            self.tame(self.pool[-1])
        for value in self.pool:
            if value.is_virtual and not value.is_used:
                self.finish(value)
        self.graph.operations = draw(st.permutations(self.graph.operations))

    def pick(self, values):
        """Mostly the newest."""
        value = values[-1 - min(len(values) - 1, self.draw(st.sampled_from([0, 0, 0, 1, 2, 4])))]
        value.is_used = True
        return value

    def input(self, dims):
        dtype = self.draw(_types)
        values = rounded(self.cudnn.random.integers(dims), dtype)
        if values.size == 1 and self.draw(st.booleans()):
            return Value(self.graph.by_value(values.item(), dtype), values, False)
        return Value(self.graph.port(self.cudnn.input(values, dtype, self.draw(self.layouts))), values, False)

    def companion(self, dims, broadcast=False):
        """An operand of these dimensions, old or new."""
        fits = [v for v in self.pool if v.values.shape == tuple(dims)]
        if fits and self.draw(st.booleans()):
            return self.pick(fits)
        kept = self.draw(st.sampled_from([range(4), [1], [3], [], [0, 2], [2, 3]])) if broadcast else range(4)
        return self.input([size if axis in kept else 1 for axis, size in enumerate(dims)])

    def result(self, values):
        dtype = self.draw(_types) if np.abs(values).max() < 60000 else FLOAT
        layout, is_virtual = self.draw(self.layouts), self.draw(st.sampled_from([True] * 5 + [False]))
        values = rounded(values, dtype)
        if is_virtual:
            port = self.graph.virtual(values.shape, dtype, layout)
        else:
            tensor = self.cudnn.output(values.shape, dtype, layout)
            self.outputs.append((tensor, values, True))
            port = self.graph.port(tensor)
        self.pool.append(Value(port, values, is_virtual))
        return port

    def tame(self, value):
        if np.abs(value.values).max() > LARGEST_OPERAND:
            self.pool.remove(value)
            clips = {"relu_lower_clip": -9.0, "relu_upper_clip": 9.0}
            self.graph.pointwise("RELU_FWD", value.port, out=self.result(value.values.clip(-9, 9)), **clips)

    def finish(self, value):
        if value.values[0].size > 1 and self.draw(st.sampled_from([False, False, True])):
            value = self.layer_norm(value)
        mode = self.draw(st.sampled_from(LAST_MODES))
        y = self.cudnn.output(
            value.values.shape, self.draw(st.sampled_from([FLOAT, FLOAT, HALF])), self.draw(self.layouts)
        )
        self.graph.pointwise(mode, value.port, out=y)
        self.outputs.append((y, pointwise(mode, value.values), False))

    def pointwise(self, x):
        mode = self.draw(st.sampled_from(EXACT_MODES))
        others = [self.companion(x.values.shape, broadcast=True) for _ in range(INPUT_COUNTS[mode] - 1)]
        operands = self.draw(st.permutations([x, *others]))
        alphas = self.draw(st.sampled_from([(), (), (1, 2), (-1, 1)])) if mode in ("ADD", "MUL") else ()
        parameters = {"axis": self.draw(st.integers(0, 3))} if mode == "GEN_INDEX" else {}
        values = [
            operand.values * alpha for operand, alpha in zip(operands, (*alphas, 1, 1, 1), strict=False)
        ]
        out = self.result(pointwise(mode, *values, **parameters))
        self.graph.pointwise(
            mode, *(operand.port for operand in operands), out=out, alphas=alphas, **parameters
        )

    def matmul(self, a):
        batches = [self.draw(st.sampled_from([size, 1])) for size in a.values.shape[:2]]
        b = self.companion((*batches, a.values.shape[3], self.draw(_sizes)))
        self.graph.matmul(a.port, b.port, self.result(a.values @ b.values))

    def convolution(self, x):
        channels, window = x.values.shape[1], self.draw(st.sampled_from([1, 3]))
        depthwise = self.draw(st.sampled_from([False, False, True]))
        w = self.input(
            (channels, 1, window, window) if depthwise else (self.draw(_sizes), channels, window, window)
        )
        conv = shape(x.values.shape, w.values.shape, window // 2, self.draw(st.sampled_from([1, 1, 2]))).conv
        convolve(self.graph, conv, x.port, w.port, self.result(conv.forward(x.values, w.values)))

    def pooling(self, x):
        case = CASES["max"]
        y = self.result(case.forward(x.values))
        self.graph.add("RESAMPLE_FWD", desc=settings(self.cudnn, case), xdesc=x.port, ydesc=y)

    def layer_norm(self, x):
        """Not exact, so its result joins no pool."""
        dims = x.values.shape
        scale, bias = (self.input((1, *dims[1:])) for _ in range(2))
        y = self.graph.virtual(dims, FLOAT, self.draw(self.layouts))
        operands = {"xdesc": x.port, "scale_desc": scale.port, "bias_desc": bias.port, "ydesc": y}
        epsilon = self.graph.by_value(1.0)
        self.graph.add(
            "NORM_FORWARD",
            mode="CUDNN_LAYER_NORM",
            phase="CUDNN_NORM_FWD_INFERENCE",
            epsilon_desc=epsilon,
            **operands,
        )
        return Value(
            y, Normalized(x.values, (dims[0], 1, 1, 1), 1.0).values * scale.values + bias.values, True
        )

    def reduction(self, x):
        operator, axes = self.draw(st.sampled_from(list(REDUCTIONS))), self.draw(st.sets(st.integers(0, 3)))
        self.graph.reduce(
            operator, x.port, self.result(REDUCTIONS[operator](x.values, tuple(axes), keepdims=True))
        )

    def reshape(self, x):
        y = self.result(x.values.reshape(self.draw(st.permutations(x.values.shape))))
        self.graph.add("RESHAPE", xdesc=x.port, ydesc=y, mode="CUDNN_RESHAPE_LOGICAL")

    def transpose(self, x):
        order = self.draw(st.permutations(range(4)))
        self.graph.add(
            "TRANSPOSE", xdesc=x.port, ydesc=self.result(x.values.transpose(order)), permutation=order
        )

    def slice(self, x):
        dims = x.values.shape
        starts = [self.draw(st.integers(0, (size - 1) // 2)) for size in dims]
        steps = [self.draw(st.integers(1, 2)) for _ in dims]
        y = self.result(x.values[tuple(map(slice, starts, dims, steps))])
        self.graph.add(
            "SLICE", xdesc=x.port, ydesc=y, start_indices=starts, limit_indices=dims, strides=steps
        )

    def concatenation(self, x):
        if x.values.size > MOST_ELEMENTS:
            return self.reduction(x)
        other, axis = self.companion(x.values.shape), self.draw(st.integers(0, 3))
        y = self.result(np.concatenate([x.values, other.values], axis))
        self.graph.add("CONCAT", axis=axis, input_descs=[x.port, other.port], output_desc=y)
