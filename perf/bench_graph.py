"""What fusion is worth: chains of pointwise operations, and a product with its tail."""

import pytest
import torch

from conformance.backend.convolution import convolve
from conformance.harness import FLOAT
from conformance.legacy.convolution import shape

from .race import PYTORCH, assert_agree
from .torch_graph import TYPES, TorchGraph


@pytest.mark.parametrize("dtype", TYPES, ids=["f32", "f16"])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=["NCHW", "NHWC"])
@pytest.mark.parametrize("batch", [4, 64], ids=["0.8M", "13M"])
def test_chain_of_five(race, session, batch, layout, dtype):
    x = torch.randn(batch, 64, 56, 56).to(dtype).contiguous(memory_format=layout)
    scale, bias = (torch.randn(1, 64, 1, 1).to(dtype) for _ in range(2))
    y = torch.empty_like(x)

    one = TorchGraph(session)
    one.pointwise("MUL", one.of(x), one.of(scale), out=one.of(y))
    five = TorchGraph(session)
    value = five.pointwise("ADD", five.pointwise("MUL", five.of(x), five.of(scale)), five.of(bias))
    value = five.pointwise("MUL", five.pointwise("RELU_FWD", value), five.by_value(0.5))
    five.pointwise("MIN", value, five.by_value(1.0), out=five.of(y))

    def on_pytorch():
        return torch.mul(x, scale, out=y).add_(bias).relu_().mul_(0.5).clamp_(max=1.0)

    expected = on_pytorch().clone()
    peers = {"zdnn's first operation alone": one.bound(), PYTORCH: on_pytorch}
    ours = five.bound()
    assert_agree(y, expected, max(1e-6, TYPES[dtype].epsilon))
    race("A chain of five pointwise operations", ours, peers)


@pytest.mark.parametrize("activation", ["RELU_FWD", "GELU_FWD"])
@pytest.mark.parametrize(
    "sizes", [(512, 3072, 768), (4096, 256, 64)], ids=lambda sizes: "x".join(map(str, sizes))
)
def test_linear_layer(race, session, sizes, activation):
    m, n, k = sizes
    x, weights, bias, y = torch.randn(1, m, k), torch.randn(n, k), torch.randn(1, 1, n), torch.empty(1, m, n)
    graph = TorchGraph(session)
    result = graph.matmul(graph.of(x), graph.of(weights.T[None]))
    graph.pointwise(activation, graph.pointwise("ADD", result, graph.of(bias)), out=graph.of(y))
    activate = torch.relu_ if activation == "RELU_FWD" else torch.nn.functional.gelu

    def on_pytorch():
        return activate(torch.nn.functional.linear(x, weights, bias[0, 0]))

    ours = graph.bound()
    assert_agree(y, on_pytorch())
    race("Matmul, bias and activation", ours, {PYTORCH: on_pytorch})


@pytest.mark.parametrize(("channels", "window"), [(64, 1), (64, 3)], ids=["1x1", "3x3"])
def test_convolution_bias_relu(race, session, channels, window):
    x, w, bias = (
        torch.randn(dims).contiguous(memory_format=torch.channels_last)
        for dims in ((8, channels, 56, 56), (channels, channels, window, window), (1, channels, 1, 1))
    )
    y, conv = torch.empty_like(x), shape(x.shape, w.shape, window // 2).conv
    alone, fused = TorchGraph(session), TorchGraph(session)
    convolve(alone, conv, alone.of(x), alone.of(w), alone.of(y))
    result = convolve(fused, conv, fused.of(x), fused.of(w), fused.virtual(y.shape, FLOAT, y.stride()))
    fused.pointwise("RELU_FWD", fused.pointwise("ADD", result, fused.of(bias)), out=fused.of(y))

    def on_pytorch():
        return torch.conv2d(x, w, bias.flatten(), padding=window // 2).relu_()

    peers = {"zdnn's convolution alone": alone.bound(), PYTORCH: on_pytorch}
    ours = fused.bound()
    assert_agree(y, on_pytorch())
    race("Convolution, bias and ReLU", ours, peers)
