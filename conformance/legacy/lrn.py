"""Runs LRN and divisive normalization through the library, beside their reference."""

import numpy as np

from ..harness import FLOAT, nchw
from ..reference.blending import blend
from ..reference.lrn import Lrn

DIMS = (2, 7, 5, 4)


class Layer:
    """One x, and the two calls that go with `kind`."""

    def __init__(self, cudnn, kind, size=3, beta=0.6, dims=DIMS, dtype=FLOAT, layout=nchw):
        self.cudnn, self.dims, self.dtype, self.layout = cudnn, dims, dtype, layout
        self.lrn = Lrn(size, 0.75, beta, 1.5, kind == "channels")
        self.desc = cudnn.create("LRNDescriptor")
        cudnn.cudnnSetLRNDescriptor(self.desc, size, self.lrn.alpha, beta, self.lrn.k)
        self.x, self.dy = self.draw(), self.draw()
        self.means = self.draw() if kind == "space-with-means" else None

    def draw(self):
        return self.cudnn.input(self.cudnn.random.normal(self.dims), self.dtype, self.layout)

    def output(self, layout=None, beta=0.0):
        return self.cudnn.output(self.dims, self.dtype, layout or self.layout, beta)

    def inputs(self):
        return self.x.values, self.means.values if self.means else np.zeros(self.dims)

    def forward_call(self, y, alpha=1.0, beta=0.0):
        if self.lrn.across_channels:
            return self._call("cudnnLRNCrossChannelForward", alpha, [self.x.desc, self.x], beta, [y.desc, y])
        inputs = [self.x.desc, self.x, self.means, *self._temporaries()]
        return self._call("cudnnDivisiveNormalizationForward", alpha, inputs, beta, [y.desc, y])

    def backward_call(self, dx, d_means=None, alpha=1.0, beta=0.0):
        if self.lrn.across_channels:
            y = self.cudnn.input(self.lrn.forward(*self.inputs()), self.dtype, self.layout)
            inputs = [y.desc, y, self.dy.desc, self.dy, self.x.desc, self.x]
            return self._call("cudnnLRNCrossChannelBackward", alpha, inputs, beta, [dx.desc, dx])
        inputs = [self.x.desc, self.x, self.means, self.dy, *self._temporaries()]
        return self._call("cudnnDivisiveNormalizationBackward", alpha, inputs, beta, [dx.desc, dx, d_means])

    def run(self, call):
        self.cudnn.call(call[0], *call[1].values())

    def check_forward(self, layout=None, alpha=1.0, beta=0.0):
        y = self.output(layout, beta)
        self.run(self.forward_call(y, alpha, beta))
        self.cudnn.check(y, blend(alpha, self.lrn.forward(*self.inputs()), beta, y.values), scale=6)
        return y.read()

    def check_backward(self, layout=None, alpha=1.0, beta=0.0):
        outputs = [self.output(layout, beta) for _ in range(2 if self.means else 1)]
        self.run(self.backward_call(*outputs, alpha=alpha, beta=beta))
        for output, result in zip(outputs, self.lrn.backward(*self.inputs(), self.dy.values), strict=False):
            self.cudnn.check(output, blend(alpha, result, beta, output.values), scale=6)
        return [output.read() for output in outputs]

    def _temporaries(self):
        return [self.cudnn.workspace(self.x.size) for _ in range(2)]

    def _call(self, name, alpha, inputs, beta, outputs):
        alpha, beta = self.cudnn.scalar(alpha, self.dtype), self.cudnn.scalar(beta, self.dtype)
        return name, self.cudnn.named(name, self.cudnn.handle, self.desc, 0, alpha, *inputs, beta, *outputs)
