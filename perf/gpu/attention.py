"""Scaled dot-product attention, forward and backward, at the sizes of language and diffusion models."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from .cases import DEVICE, Case, Run, normal

TOLERANCES = {"f16": 3e-3, "bf16": 2e-2}


@dataclass(frozen=True)
class Attention:
    batch: int
    heads: int
    queries: int
    keys: int
    features: int
    dtype: str = "f16"
    option: str = ""
    """One of causal, bias, dropout and grouped, or nothing."""

    def __str__(self) -> str:
        sizes = f"b{self.batch} h{self.heads} {self.queries}x{self.keys} d{self.features}"
        return f"{sizes} {self.dtype} {self.option}".strip()


NARROW = Attention(4, 16, 2048, 2048, 64)
WIDE = Attention(2, 16, 2048, 2048, 128, "bf16")
PLAIN_64 = [NARROW, Attention(2, 10, 4096, 4096, 64), Attention(32, 12, 512, 512, 64, "bf16")]
TRAINED = [
    replace(NARROW, option="causal"),
    replace(NARROW, option="bias"),
    replace(NARROW, option="dropout"),
    WIDE,
    replace(WIDE, option="causal"),
    Attention(2, 8, 2048, 2048, 256, "bf16", "causal"),
]
INFERRED = [
    Attention(2, 8, 4096, 4096, 40),
    Attention(2, 10, 4096, 77, 64),
    Attention(4, 32, 1, 8192, 128, "bf16", "grouped"),
]
TABLES = {
    "attention forward, heads of 64": PLAIN_64,
    "attention forward, other heads and masks": TRAINED + INFERRED,
    "attention backward": PLAIN_64 + TRAINED,
}


def attention(shape: Attention, is_backward: bool) -> Run:
    """With cuDNN off this is PyTorch's plain arithmetic, since its flash kernels do not run on ZLUDA."""
    backend = SDPBackend.CUDNN_ATTENTION if torch.backends.cudnn.enabled else SDPBackend.MATH
    key_heads = shape.heads // 4 if shape.option == "grouped" else shape.heads
    sides = [(shape.heads, shape.queries), (key_heads, shape.keys), (key_heads, shape.keys)]
    inputs = [normal((shape.batch, *side, shape.features), shape.dtype) for side in sides]
    inputs = [tensor.requires_grad_(is_backward) for tensor in inputs]
    bias = (
        normal((shape.batch, 1, shape.queries, shape.keys), shape.dtype) if shape.option == "bias" else None
    )
    dropout = 0.1 if shape.option == "dropout" else 0.0

    def forward() -> torch.Tensor:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(
                *inputs, bias, dropout, shape.option == "causal", enable_gqa=shape.option == "grouped"
            )

    if is_backward:
        output = forward()
        gradient = normal(tuple(output.shape), shape.dtype)

    def run() -> list[torch.Tensor]:
        results = (
            torch.autograd.grad(output, inputs, gradient, retain_graph=True) if is_backward else [forward()]
        )
        # Each library draws a dropout mask of its own, so those results cannot be compared.
        return [torch.ones(1, device=DEVICE)] if dropout else list(results)

    return run


def attention_cases() -> list[Case]:
    return [
        Case(
            "attention",
            table,
            str(shape),
            partial(attention, shape, "backward" in table),
            TOLERANCES[shape.dtype],
        )
        for table, shapes in TABLES.items()
        for shape in shapes
    ]
