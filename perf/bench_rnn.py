"""Recurrent networks and dropout beside PyTorch."""

import numpy as np
import pytest
import torch

from .race import PYTORCH, assert_agree, bound, describe

NETWORKS = {
    # Steps, batch, inputs, hidden, and the module's other options.
    "small": (50, 16, 64, 64, {}),
    "medium": (50, 32, 256, 256, {}),
    "large": (20, 64, 512, 512, {}),
    "one-sequence": (100, 1, 128, 256, {}),
    "one-step": (1, 1, 256, 256, {"num_layers": 2}),
    "bidirectional": (35, 20, 200, 200, {"num_layers": 2, "bidirectional": True}),
    "uneven": (50, 32, 128, 128, {"bidirectional": True}),
}


class Recurrent:
    """A PyTorch module, and the same network in zdnn."""

    def __init__(self, cudnn, handle, cell, name):
        steps, batch, inputs, hidden, options = NETWORKS[name]
        self.cudnn, self.handle = cudnn, handle
        self.module = getattr(torch.nn, cell)(inputs, hidden, **options)
        self.lengths = [steps - (name == "uneven") * b for b in range(batch)]
        self.packed = torch.nn.utils.rnn.pack_padded_sequence(torch.randn(steps, batch, inputs), self.lengths)
        self.x, directions = self.packed.data, 1 + self.module.bidirectional
        self.y, self.dy = torch.randn(2, len(self.x), directions * hidden)
        self.states = torch.zeros(2, self.module.num_layers * directions, batch, hidden)
        self.parameters = sorted(self.module.parameters(), key=lambda parameter: -parameter.dim())
        self.w = torch.cat([parameter.detach().flatten() for parameter in self.parameters])
        self.dx, self.dw = torch.empty_like(self.x), torch.empty_like(self.w)
        self.desc, self.state_desc = cudnn.create("RNNDescriptor"), describe(cudnn, self.states[0])
        mode = getattr(cudnn, "CUDNN_RNN_TANH" if cell == "RNN" else f"CUDNN_{cell}")
        sizes = inputs, hidden, hidden, self.module.num_layers
        cudnn.cudnnSetRNNDescriptor_v8(
            self.desc, 0, mode, cudnn.CUDNN_RNN_DOUBLE_BIAS, directions - 1, 0, 0, 0, 0, *sizes, None, 0
        )
        self.x_desc, self.y_desc = self.describe_data(self.x), self.describe_data(self.y)
        size = np.zeros(1, np.uint64)
        cudnn.cudnnGetRNNTempSpaceSizes(handle, self.desc, 1, self.x_desc, None, size)
        self.reserve = torch.empty(int(size[0]), dtype=torch.uint8)

    def describe_data(self, data):
        desc, layout = (
            self.cudnn.create("RNNDataDescriptor"),
            self.cudnn.CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
        )
        sizes = self.lengths[0], len(self.lengths), data.shape[1]
        self.cudnn.cudnnSetRNNDataDescriptor(desc, 0, layout, *sizes, self.lengths, None)
        return desc

    def bound(self, function, *arguments):
        weights, spaces = (self.w.nbytes, arguments[-1]), (0, None, self.reserve.nbytes, self.reserve)
        return bound(self.cudnn, function, self.handle, self.desc, *arguments[:-1], *weights, *spaces)

    def forward(self, training):
        h, c = ((self.state_desc, None, state) for state in self.states)
        data = self.x_desc, self.x, self.y_desc, self.y
        return self.bound("cudnnRNNForward", training, None, *data, *h, *c, self.w)

    def training(self):
        x, y, states = (self.x_desc, self.x), (self.y_desc, self.y), (self.state_desc, None, None, None)
        calls = [
            self.forward(training=True),
            self.bound("cudnnRNNBackwardData_v8", None, *y, self.dy, x[0], self.dx, *states, *states, self.w),
            self.bound("cudnnRNNBackwardWeights_v8", 1, None, *x, *states[:2], *y, self.dw),
        ]
        return lambda: [call() for call in calls]

    def on_pytorch(self, x):
        """Even batches are not packed, since PyTorch is faster that way."""
        if self.lengths[0] > self.lengths[-1]:
            return self.module(self.packed._replace(data=x))[0].data
        return self.module(x.view(self.lengths[0], len(self.lengths), -1))[0].flatten(0, 1)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("cell", ["LSTM", "GRU", "RNN"])
def test_forward(cudnn, handle, race, cell, name):
    net = Recurrent(cudnn, handle, cell, name)
    ours, theirs = net.forward(training=False), torch.no_grad()(lambda: net.on_pytorch(net.x))
    assert_agree(net.y, theirs())
    race(f"{cell} forward", ours, {PYTORCH: theirs})


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("cell", ["LSTM", "GRU", "RNN"])
def test_training(cudnn, handle, race, cell, name):
    net = Recurrent(cudnn, handle, cell, name)
    ours, x = net.training(), net.x.detach().requires_grad_()

    @torch.enable_grad()
    def theirs():
        return torch.autograd.grad(net.on_pytorch(x), [x, *net.parameters], net.dy)

    dx, *dw = theirs()
    assert_agree(net.dx, dx)
    assert_agree(net.dw, torch.cat([gradient.flatten() for gradient in dw]))
    race(f"{cell} forward and backward", ours, {PYTORCH: theirs})


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("direction", ["Forward", "Backward"])
def test_dropout(cudnn, handle, race, direction, layout):
    memory_format = torch.channels_last if layout == "NHWC" else torch.contiguous_format
    x = torch.rand(8, 64, 56, 56).add(1).contiguous(memory_format=memory_format)
    y, states, reserve = torch.empty_like(x), np.empty(64, np.uint8), np.empty(x.numel() // 8, np.uint8)
    desc = cudnn.create("DropoutDescriptor")
    cudnn.cudnnSetDropoutDescriptor(desc, handle, 0.5, states, states.size, 1)
    arguments = handle, desc, describe(cudnn, x), x, describe(cudnn, y), y, reserve, reserve.size
    ours = {name: bound(cudnn, f"cudnnDropout{name}", *arguments) for name in ("Forward", "Backward")}
    mask = y != 0
    theirs = {
        "Forward": lambda: torch.native_dropout(x, 0.5, True),
        "Backward": lambda: torch.ops.aten.native_dropout_backward(x, mask, 2.0),
    }
    assert_agree(y, theirs["Backward"]())
    race("Dropout", ours[direction], {PYTORCH: theirs[direction]})
