"""Dropout descriptors, for the families that take one."""

from __future__ import annotations

from typing import Any

from ..harness import Buffer, Session


def seeded_dropout(cudnn: Session, probability: float, seed: int = 1234) -> tuple[Any, Buffer]:
    """A descriptor and the buffer that holds its states."""
    desc = cudnn.create("DropoutDescriptor")
    states = cudnn.workspace(cudnn.query("cudnnDropoutGetStatesSize", cudnn.handle))
    cudnn.cudnnSetDropoutDescriptor(desc, cudnn.handle, probability, states, states.size, seed)
    return desc, states


def no_dropout(cudnn: Session) -> Any:
    """As PyTorch makes one: without states."""
    desc = cudnn.create("DropoutDescriptor")
    cudnn.cudnnSetDropoutDescriptor(desc, cudnn.handle, 0.0, None, 0, 0)
    return desc
