"""One row of a benchmark's table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import torch

DEVICE = "cuda"
TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}

Run = Callable[[], list[Any]]
"""Does the work once, and gives the tensors to check. Every call gives the same values."""


@dataclass(frozen=True)
class Case:
    suite: str
    table: str
    name: str
    build: Callable[[], Run]
    tolerance: float
    """For the length of an output's difference from the peer's, as a share of the output's length."""
    modes: tuple[str, ...] = ("graph",)
    timing_seconds: float = 0.003
    """For each mode, unless three runs take longer."""
    bytes_moved: int = 0
    """Given where the case is to be compared with a copy."""

    def description(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "build"}


def memory_format(layout: str, rank: int) -> Any:
    if layout == "NCHW":
        return torch.contiguous_format
    return torch.channels_last_3d if rank == 5 else torch.channels_last


def normal(shape: tuple[int, ...], dtype: str = "f32", layout: str = "NCHW") -> Any:
    values = torch.randn(shape, dtype=TYPES[dtype], device=DEVICE)
    return values.contiguous(memory_format=memory_format(layout, len(shape)))
