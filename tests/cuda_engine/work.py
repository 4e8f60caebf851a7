"""Calls that are set up once and can then be run, reset and checked at any time."""

import numpy as np

from conformance.harness import HALF
from conformance.harness.descriptors import describe
from conformance.harness.graphs import Graph
from conformance.legacy.convolution import Call, shape

# Only the host has a kernel for a window with so many taps.
HOST_ONLY = shape((1, 1, 17, 17, 10), (2, 1, 17, 17, 9))


def use_stream(cudnn, stream):
    cudnn.cudnnSetStream(cudnn.handle, cudnn.ffi.cast("void*", stream))


class Convolution:
    """Three channels in NCHW must be repacked, so it needs scratch memory."""

    def __init__(self, cudnn, size=12, dtype=HALF, with_workspace=False, **options):
        self.cudnn = cudnn
        self.call = Call(
            cudnn, "Forward", shape((2, 3, size, size), (16, 3, 3, 3), padding=1), dtype, **options
        )
        self.arguments = self.call.arguments()
        self.workspace = self.arguments["workSpace"]
        if not with_workspace:
            self.arguments.update(workSpace=None, workSpaceSizeInBytes=0)
        self._unwritten = self.call.output.read_bytes()

    def run(self):
        self.cudnn.call("cudnnConvolutionForward", *self.arguments.values())

    def reset(self):
        self.call.output.write_bytes(self._unwritten)

    def check(self):
        self.call.check()

    def has_run(self):
        return not np.array_equal(self.call.output.read_bytes(), self._unwritten)


class ProductSums:
    """A graph that sums the columns of a matrix product, which is a temporary."""

    def __init__(self, cudnn, rows=48):
        self.cudnn = cudnn
        self.a, self.b = (cudnn.input(cudnn.random.integers(dims)) for dims in [(1, rows, 8), (1, 8, 40)])
        self.sums = cudnn.output((1, 1, 40))
        self.graph = Graph(cudnn)
        self.graph.reduce("ADD", self.graph.matmul(self.a, self.b), self.sums)
        self.plan = self.graph.plan()

    def run(self, workspace):
        uids, pointers = list(self.graph.pointers), list(self.graph.pointers.values())
        pack = describe(
            self.cudnn, "VARIANT_PACK", unique_ids=uids, data_pointers=pointers, workspace=workspace
        )
        self.cudnn.cudnnBackendExecute(self.cudnn.handle, self.plan.pointer, pack.pointer)

    def check(self):
        self.cudnn.check(self.sums, (self.a.values @ self.b.values).sum(1, keepdims=True), exact=True)
