"""Operation graphs over PyTorch's tensors."""

import torch

from conformance.harness import FLOAT, HALF
from conformance.harness.descriptors import describe
from conformance.harness.graphs import Graph, Port

from .race import Run, bound

TYPES = {torch.float32: FLOAT, torch.float16: HALF}


class TorchGraph(Graph):
    def of(self, tensor: torch.Tensor) -> Port:
        port = self.declare(tensor.shape, TYPES[tensor.dtype], tensor.stride())
        self.pointers[port.uid] = tensor.data_ptr()
        return port

    def bound(self) -> Run:
        cudnn, pointers = self.cudnn, self.pointers
        pack = describe(
            cudnn, "VARIANT_PACK", unique_ids=list(pointers), data_pointers=list(pointers.values())
        )
        return bound(cudnn.library, "cudnnBackendExecute", cudnn.handle, self.plan().pointer, pack.pointer)
