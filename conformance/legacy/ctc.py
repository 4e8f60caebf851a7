"""Runs the CTC loss through the library, beside its reference."""

import numpy as np

from ..harness import FLOAT, INT32, nchw
from ..reference import ctc as reference

HOST, DEVICE = "cudnnCTCLoss", "cudnnCTCLoss_v8"
TARGETS = ([1, 2, 2, 4], [3], [4, 1, 4])


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


class Batch:
    def __init__(
        self,
        cudnn,
        targets=TARGETS,
        steps=(9, 9, 9),
        symbols=5,
        dtype=FLOAT,
        layout=nchw,
        *,
        logits=True,
        skip=False,
    ):
        self.cudnn, self.targets, self.steps, self.logits, self.skip = (
            cudnn,
            targets,
            list(steps),
            logits,
            skip,
        )
        self.labels, self.lengths = (
            [label for target in targets for label in target],
            [len(t) for t in targets],
        )
        self.desc = cudnn.create("CTCLossDescriptor")
        cudnn.cudnnSetCTCLossDescriptor_v8(
            self.desc, dtype.compute.enum, int(logits), int(skip), max(self.lengths)
        )
        dims = (max(*steps, 1), len(targets), symbols)
        self.x = cudnn.input(
            cudnn.random.normal(dims) if logits else cudnn.random.uniform(dims, 0.1, 1), dtype, layout
        )

    def outputs(self, layout=nchw):
        dtype = self.x.dtype
        return self.cudnn.output([len(self.targets)], dtype), self.cudnn.output(
            self.x.dims, dtype, layout, beta=1
        )

    def arguments(self, function, costs, gradients, algo=0):
        cudnn, x, integers = self.cudnn, self.x, (self.labels or [0], self.lengths, self.steps)
        desc = gradients.desc if gradients else None
        if function == HOST:
            size = cudnn.query(
                "cudnnGetCTCLossWorkspaceSize", cudnn.handle, x.desc, desc, *integers, algo, self.desc
            )
            return (
                cudnn.handle,
                x.desc,
                x,
                *integers,
                costs,
                desc,
                gradients,
                algo,
                self.desc,
                cudnn.workspace(size),
                size,
            )
        size = cudnn.query("cudnnGetCTCLossWorkspaceSize_v8", cudnn.handle, algo, self.desc, x.desc, desc)
        tensors = [cudnn.input(values, INT32) for values in integers]
        return (
            cudnn.handle,
            algo,
            self.desc,
            x.desc,
            x,
            *tensors,
            costs,
            desc,
            gradients,
            size,
            cudnn.workspace(size),
        )

    def expected(self, prior):
        keeps = self.skip or all(map(reference.is_feasible, self.targets, self.steps))
        costs, gradients = np.zeros(len(self.targets)), prior * keeps
        probabilities = softmax(self.x.values) if self.logits else self.x.values
        for n, (labels, steps) in enumerate(zip(self.targets, self.steps, strict=True)):
            if reference.is_feasible(labels, steps):
                p = probabilities[:steps, n]
                costs[n], occupancy = reference.cost_and_occupancy(p, labels)
                gradients[:steps, n] = p - occupancy if self.logits else -occupancy / p
        return costs, gradients

    def check(self, function=HOST, layout=nchw, algo=0, **tolerance):
        costs, gradients = self.outputs(layout)
        self.cudnn.call(function, *self.arguments(function, costs, gradients, algo))
        expected = self.expected(gradients.values)
        self.cudnn.check(costs, expected[0], scale=np.abs(expected[0]) + self.steps)
        self.cudnn.check(gradients, expected[1], **{"scale": 3 if self.logits else 30} | tolerance)
        return costs.read(), gradients.read()
