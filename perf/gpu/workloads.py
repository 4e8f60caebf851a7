"""Whole PyTorch programs, with random weights."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from .cases import DEVICE, TYPES, Case, Run, memory_format, normal

IMAGES = (32, 3, 224, 224)


def vision(name: str) -> Callable[[], Any]:
    """One of torchvision's models. The import takes seconds, which a run of single layers is spared."""

    def make() -> Any:
        with torch.device("cpu"):
            models = importlib.import_module("torchvision.models")
        return models.get_model(name)

    return make


def inference(make_model: Callable[[], Any], shape: tuple[int, ...], dtype: str, layout: str = "NCHW") -> Run:
    with torch.device(DEVICE):
        model = make_model().requires_grad_(False)
    # The statistics of a real batch keep the activations within f16's range.
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.weight.fill_(0.5)
        norm.bias.fill_(0.5)
    if norms:
        with torch.backends.cudnn.flags(enabled=False):
            model(normal((2, *shape[1:])))
    model.eval().to(dtype=TYPES[dtype], memory_format=memory_format(layout, len(shape)))
    x = normal(shape, dtype, layout)
    return lambda: [model(x)]


def training(make_model: Callable[[], Any], shape: tuple[int, ...]) -> Run:
    with torch.device(DEVICE):
        model = make_model()
    parameters = list(model.parameters())
    # A rate of 0 takes the same work, and gives every step the same results.
    optimizer = torch.optim.SGD(parameters, lr=0, momentum=0.9)
    x = normal(shape)

    def step() -> list[Any]:
        optimizer.zero_grad()
        output = model(x)
        scores = (output[0] if isinstance(output, tuple) else output).flatten(0, -2)
        labels = torch.arange(len(scores), device=DEVICE) % scores.shape[1]
        functional.cross_entropy(scores, labels).backward()
        optimizer.step()
        return [scores.detach(), parameters[0].grad, parameters[-2].grad]

    return step


class Sum(nn.Module):  # type: ignore[misc]
    def __init__(self, body: list[Any], shortcut: Any = None) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*body), shortcut or nn.Identity()

    def forward(self, x: Any) -> Any:
        return self.shortcut(x) + self.body(x)


class PixelAttention(nn.Module):  # type: ignore[misc]
    """One head over all pixels, as matrix products: the head is wider than cuDNN's attention takes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project_in, self.project_out = (
            nn.Conv2d(channels, 3 * channels, 1),
            nn.Conv2d(channels, channels, 1),
        )

    def forward(self, x: Any) -> Any:
        queries, keys, values = self.project_in(x).flatten(2).chunk(3, dim=1)
        weights = (queries.mT @ keys * x.shape[1] ** -0.5).softmax(-1)
        return self.project_out((values @ weights.mT).view_as(x))


def vae_decoder() -> Any:
    """Stable Diffusion's, at its full width."""

    def unit(inputs: int, outputs: int) -> list[Any]:
        return [nn.GroupNorm(32, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1)]

    def block(inputs: int, outputs: int) -> Sum:
        shortcut = nn.Conv2d(inputs, outputs, 1) if inputs != outputs else None
        return Sum(unit(inputs, outputs) + unit(outputs, outputs), shortcut)

    attention_block = Sum([nn.GroupNorm(32, 512), PixelAttention(512)])
    layers = [nn.Conv2d(4, 512, 3, padding=1), block(512, 512), attention_block, block(512, 512)]
    for level, (inputs, outputs) in enumerate([(512, 512), (512, 512), (512, 256), (256, 128)]):
        if level > 0:
            layers += [nn.Upsample(scale_factor=2), nn.Conv2d(inputs, inputs, 3, padding=1)]
        layers += [block(inputs, outputs), block(outputs, outputs), block(outputs, outputs)]
    return nn.Sequential(*layers, *unit(128, 3))


def vocoder() -> Any:
    """Of HiFi-GAN's kind: transposed convolutions, each followed by dilated ones."""

    def unit(channels: int, window: int, dilation: int) -> list[Any]:
        padding = window // 2 * dilation
        return [nn.LeakyReLU(0.1), nn.Conv1d(channels, channels, window, padding=padding, dilation=dilation)]

    layers = [nn.Conv1d(80, 512, 7, padding=3)]
    for channels, rate in [(256, 8), (128, 8), (64, 2), (32, 2)]:
        layers += [nn.LeakyReLU(0.1), nn.ConvTranspose1d(2 * channels, channels, 2 * rate, rate, rate // 2)]
        for window, dilation in [(3, 1), (7, 3), (11, 5)]:
            layers.append(Sum(unit(channels, window, dilation) + unit(channels, window, 1)))
    return nn.Sequential(*layers, nn.LeakyReLU(0.1), nn.Conv1d(32, 1, 7, padding=3), nn.Tanh())


def attention() -> Run:
    """With cuDNN off this is PyTorch's plain arithmetic, since its flash kernels do not run on ZLUDA."""
    backend = SDPBackend.CUDNN_ATTENTION if torch.backends.cudnn.enabled else SDPBackend.MATH
    queries, keys, values = (normal((4, 16, 2048, 64), "f16") for _ in range(3))

    def run() -> list[Any]:
        with sdpa_kernel(backend):
            return [functional.scaled_dot_product_attention(queries, keys, values)]

    return run


def workload_cases() -> list[Case]:
    lstm = partial(nn.LSTM, 512, 512, num_layers=2)
    suites: dict[str, dict[str, Callable[[], Run]]] = {
        "core": {
            "ResNet-50 f16 NHWC": partial(inference, vision("resnet50"), IMAGES, "f16", "NHWC"),
            "ResNet-34 f32 training": partial(training, vision("resnet34"), IMAGES),
            # At batch 1, PyTorch's own group norm uses few of the GPU's cores, and takes longest.
            "VAE decoder f16, batch 1": partial(inference, vae_decoder, (1, 4, 32, 32), "f16"),
            "VAE decoder f16, batch 8": partial(inference, vae_decoder, (8, 4, 32, 32), "f16"),
        },
        "more": {
            "ResNet-50 f32": partial(inference, vision("resnet50"), IMAGES, "f32"),
            "MobileNetV2 f16 NHWC": partial(inference, vision("mobilenet_v2"), IMAGES, "f16", "NHWC"),
            "3-D ResNet-18 f16": partial(inference, vision("r3d_18"), (4, 3, 16, 112, 112), "f16"),
            "Vocoder f32": partial(inference, vocoder, (1, 80, 800), "f32"),
            "LSTM f32 training": partial(training, lstm, (256, 64, 512)),
            "Attention f16": attention,
        },
    }
    # Rounding gathers through dozens of layers, and a ReLU that it flips changes the gradients.
    tolerance = 3e-2
    return [
        Case(suite, f"{suite} workloads", name, build, tolerance, ("eager", "graph"), timing_seconds=0.1)
        for suite, builders in suites.items()
        for name, build in builders.items()
    ]
