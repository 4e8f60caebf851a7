"""The legacy attention layer beside PyTorch's linear layers and fused attention."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from .race import PYTORCH, assert_agree, bound

LAYERS = {
    # Batch, steps, width, heads, and whether it is causal.
    "short": (16, 32, 256, 4, False),
    "encoder": (4, 128, 512, 8, False),
    "long-causal": (1, 1024, 256, 4, True),
}


class SelfAttention:
    def __init__(self, cudnn, handle, name):
        batch, steps, width, self.heads, self.causal = LAYERS[name]
        self.cudnn, self.handle = cudnn, handle
        self.inputs, self.gradients = torch.randn(2, 3, batch, steps, width)
        self.out, self.dout = torch.randn(2, batch, steps, width)
        self.matrices, self.biases = torch.randn(4, width, width) / width**0.5, torch.randn(4, width)
        self.w = torch.cat([self.matrices.flatten(), self.biases.flatten()])
        self.dw = torch.empty_like(self.w)
        self.desc, self.data = cudnn.create("AttnDescriptor"), cudnn.create("SeqDataDescriptor")
        depth = width // self.heads
        head = self.desc, cudnn.CUDNN_ATTN_ENABLE_PROJ_BIASES, self.heads, depth**-0.5, 0, 0, 0, None, None
        cudnn.cudnnSetAttnDescriptor(*head, *[width] * 3, *[depth] * 3, width, steps, steps, batch, 1)
        lengths = np.full(batch, steps, np.int32)
        cudnn.cudnnSetSeqDataDescriptor(
            self.data, 0, 4, [steps, batch, 1, width], [1, 2, 0, 3], batch, lengths, None
        )
        ends = np.arange(1, steps + 1, dtype=np.int32) if self.causal else np.full(steps, steps, np.int32)
        self.limits = np.zeros(steps, np.int32), ends, lengths, lengths
        size = np.zeros(1, np.uint64)
        cudnn.cudnnGetMultiHeadAttnBuffers(handle, self.desc, None, None, size)
        self.reserve = torch.empty(int(size[0]), dtype=torch.uint8)

    def bound(self, name, *arguments, training=True):
        spaces = 0, None, *((self.reserve.nbytes, self.reserve) if training else (0, None))
        return bound(self.cudnn, f"cudnnMultiHeadAttn{name}", self.handle, self.desc, *arguments, *spaces)

    def forward(self, training):
        (q, k, v), data = self.inputs, self.data
        tensors = data, q, None, data, k, data, v, data, self.out
        return self.bound("Forward", -1, *self.limits, *tensors, self.w.nbytes, self.w, training=training)

    def training(self):
        pairs = [
            item for pair in zip(self.gradients, self.inputs, strict=True) for item in (self.data, *pair)
        ]
        inputs = [item for tensor in (*self.inputs, self.dout) for item in (self.data, tensor)]
        calls = [
            self.forward(training=True),
            self.bound("BackwardData", *self.limits, self.data, self.dout, *pairs, self.w.nbytes, self.w),
            self.bound("BackwardWeights", 1, *inputs, self.w.nbytes, self.w, self.dw),
        ]
        return lambda: [call() for call in calls]

    def on_pytorch(self, inputs, matrices, biases):
        projected = [functional.linear(x, matrices[i].T, biases[i]) for i, x in enumerate(inputs)]
        heads = [x.unflatten(2, (self.heads, -1)).transpose(1, 2) for x in projected]
        attended = functional.scaled_dot_product_attention(*heads, is_causal=self.causal)
        return functional.linear(attended.transpose(1, 2).flatten(2), matrices[3].T, biases[3])


@pytest.mark.parametrize("name", LAYERS)
def test_forward(cudnn, handle, race, name):
    layer = SelfAttention(cudnn, handle, name)
    ours, arguments = layer.forward(training=False), (layer.inputs, layer.matrices, layer.biases)
    assert_agree(layer.out, layer.on_pytorch(*arguments))
    race("Legacy attention forward", ours, {PYTORCH: lambda: layer.on_pytorch(*arguments)})


@pytest.mark.parametrize("name", LAYERS)
def test_training(cudnn, handle, race, name):
    layer = SelfAttention(cudnn, handle, name)
    ours = layer.training()
    leaves = [tensor.detach().requires_grad_() for tensor in (*layer.inputs, *layer.matrices, *layer.biases)]

    @torch.enable_grad()
    def theirs():
        return torch.autograd.grad(layer.on_pytorch(leaves[:3], leaves[3:7], leaves[7:]), leaves, layer.dout)

    gradients = theirs()
    assert_agree(layer.gradients, torch.stack(gradients[:3]))
    assert_agree(layer.dw, torch.cat([gradient.flatten() for gradient in gradients[3:]]))
    race("Legacy attention forward and backward", ours, {PYTORCH: theirs})
