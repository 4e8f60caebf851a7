"""The legacy layers' calls on PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import zdnn

from .race import Run, bound, describe

FORMATS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
ONE, ZERO = np.float32(1), np.float32(0)
EPSILON = 1e-5


def images(dims: Sequence[int], layout: str) -> torch.Tensor:
    return torch.randn(*dims).contiguous(memory_format=FORMATS[layout])


class Layers:
    """`layers("cudnnFoo", ...)` binds a call. The handle goes first. `[tensor]` adds its descriptor."""

    def __init__(self, cudnn: zdnn.Library, handle: Any) -> None:
        self.cudnn, self.handle = cudnn, handle

    def __call__(self, function: str, *arguments: Any) -> Run:
        flat = [self.handle]
        for argument in arguments:
            flat += (
                [describe(self.cudnn, argument[0]), *argument] if isinstance(argument, list) else [argument]
            )
        return bound(self.cudnn, function, *flat)

    def descriptor(self, kind: str, setter: str, *settings: Any) -> Any:
        descriptor = self.cudnn.create(f"{kind}Descriptor")
        plain = [getattr(self.cudnn, value) if isinstance(value, str) else value for value in settings]
        getattr(self.cudnn, setter)(descriptor, *plain)
        return descriptor

    def activation(self, mode: str) -> Any:
        settings = f"CUDNN_ACTIVATION_{mode}", "CUDNN_PROPAGATE_NAN", 1.0
        return self.descriptor("Activation", "cudnnSetActivationDescriptor", *settings)

    def pooling(self, mode: str, window: int, padding: int, stride: int) -> Any:
        name = "CUDNN_POOLING_MAX" if mode == "max" else "CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING"
        geometry = window, window, padding, padding, stride, stride
        return self.descriptor(
            "Pooling", "cudnnSetPooling2dDescriptor", name, "CUDNN_PROPAGATE_NAN", *geometry
        )

    def batch_norm_inference(
        self, x: torch.Tensor, y: torch.Tensor, parameters: Sequence[torch.Tensor]
    ) -> Run:
        spatial = self.cudnn.CUDNN_BATCHNORM_SPATIAL
        function = "cudnnBatchNormalizationForwardInference"
        return self(function, spatial, ONE, ZERO, [x], [y], list(parameters), EPSILON)


def per_channel(x: torch.Tensor, count: int) -> list[torch.Tensor]:
    return [torch.rand(1, x.shape[1], 1, 1) + 0.5 for _ in range(count)]
