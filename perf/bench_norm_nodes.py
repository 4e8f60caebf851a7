"""The graph API's norm and resample nodes beside PyTorch, in f32."""

from fractions import Fraction
from functools import partial

import pytest
import torch
from torch.nn import functional

from conformance.harness.descriptors import describe

from .layer_calls import EPSILON, FORMATS, images
from .race import PYTORCH, assert_agree
from .torch_graph import TorchGraph


def race_norm(race, session, group, mode, x, kept, parameters, on_pytorch, direction):
    """`on_pytorch` takes x, the scale and the bias."""
    y, dy, dx = (torch.randn_like(x) for _ in range(3))
    scale, bias, dscale, dbias = (torch.randn(parameters) for _ in range(4))
    statistics = {"inv_variance_desc": torch.empty(kept), "mean_desc": torch.empty(kept)}

    def bound(kind, tensors, **settings):
        graph = TorchGraph(session)
        ports = {name: graph.of(tensor) for name, tensor in (tensors | statistics).items()}
        epsilon = graph.by_value(EPSILON)
        graph.add(kind, mode=f"CUDNN_{mode}_NORM", epsilon_desc=epsilon, **ports, **settings)
        graphs.append(graph)
        return graph.bound()

    graphs = []  # They hold the epsilons.
    tensors = {"xdesc": x, "scale_desc": scale}
    ours = bound("NORM_FORWARD", tensors | {"ydesc": y, "bias_desc": bias}, phase="CUDNN_NORM_FWD_TRAINING")
    inputs, result = [x, scale.view(-1), bias.view(-1)], y
    theirs = partial(on_pytorch, *inputs)
    if direction == "backward":
        ours = bound(
            "NORM_BACKWARD",
            tensors | {"dydesc": dy, "dxdesc": dx, "dscale_desc": dscale, "dbias_desc": dbias},
        )
        inputs, result = [tensor.detach().requires_grad_() for tensor in inputs], dx
        gradients = partial(torch.autograd.grad, on_pytorch(*inputs), inputs, dy, retain_graph=True)
        theirs = lambda: gradients()[0]  # noqa: E731
    assert_agree(result, theirs())
    race(group, ours, {PYTORCH: theirs})


directions = pytest.mark.parametrize("direction", ["forward", "backward"])


@directions
@pytest.mark.parametrize(("rows", "length"), [(128, 768), (4096, 768), (1024, 4096), (32768, 96)])
def test_layer_norm(race, session, rows, length, direction):
    def on_pytorch(x, scale, bias):
        return functional.layer_norm(x, (length,), scale, bias, EPSILON)

    x = torch.randn(rows, 1, 1, length)
    race_norm(
        race, session, "Layer norm", "LAYER", x, (rows, 1, 1, 1), (1, 1, 1, length), on_pytorch, direction
    )


@directions
@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize(("mode", "groups"), [("GROUP", 32), ("INSTANCE", 320)])
def test_image_norm(race, session, mode, groups, layout, direction):
    def on_pytorch(x, scale, bias):
        return functional.group_norm(x, groups, scale, bias, EPSILON)

    x = images((2, 320, 64, 64), layout)
    race_norm(
        race,
        session,
        "Group and instance norm",
        mode,
        x,
        (2, groups, 1, 1),
        (1, 320, 1, 1),
        on_pytorch,
        direction,
    )


@pytest.mark.parametrize("layout", FORMATS)
def test_bilinear_upsampling(race, session, layout):
    """The two sample at different places, for the same work. On the even ones, cuDNN's result is x."""
    x, y = images((4, 64, 64, 64), layout), images((4, 64, 128, 128), layout)
    graph = TorchGraph(session)
    halves, mode = [Fraction(1, 2)] * 2, "CUDNN_RESAMPLE_BILINEAR"
    geometry = {"window_dims": [2, 2], "strides": halves, "pre_paddings": halves, "post_paddings": [1, 1]}
    desc = describe(session, "RESAMPLE", mode=mode, spatial_dims=2, **geometry)
    graph.add("RESAMPLE_FWD", desc=desc, xdesc=graph.of(x), ydesc=graph.of(y))
    ours = graph.bound()
    assert_agree(y[..., ::2, ::2], x)
    race("Resampling", ours, {PYTORCH: partial(functional.interpolate, x, scale_factor=2, mode="bilinear")})
