"""Aggregation and attention along the edges of a graph, one target node at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..harness.datatypes import Array

ACTIVATIONS: dict[str, Callable[[Array, float], Array]] = {
    "LINEAR": lambda x, alpha: x,
    "RELU": lambda x, alpha: np.maximum(x, 0),
    "SIGMOID": lambda x, alpha: 1 / (1 + np.exp(-x)),
    "TANH": lambda x, alpha: np.tanh(x),
    "ELU": lambda x, alpha: np.where(x > 0, x, np.expm1(x)),
    "SCALAR": lambda x, alpha: alpha * x,
    "LEAKY_RELU": lambda x, alpha: np.where(x > 0, x, alpha * x),
}
_COMBINATIONS: dict[str, Callable[..., Array]] = {
    "SUM": np.sum,
    "MEAN": np.mean,
    "MAX": np.max,
    "MIN": np.min,
}


@dataclass(frozen=True)
class Edges:
    """The edges into target t are offsets[t] up to offsets[t + 1]. Values have a row for each edge."""

    offsets: Array
    sources: Array

    @property
    def targets(self) -> Array:
        return np.repeat(np.arange(self.offsets.size - 1), np.diff(self.offsets))

    def combined(self, values: Array, how: str = "SUM") -> Array:
        """A row for each target: zeros if it has no edge."""
        parts = np.split(values, self.offsets[1:-1])
        return np.array([_COMBINATIONS[how](part, axis=0) if len(part) else part.sum(0) for part in parts])

    def by_type(self, features: Array, types: Array, type_count: int, takes_means: bool) -> Array:
        """[target, type, feature]"""
        has_type = np.eye(type_count)[types][:, :, None]
        sums = self.combined(has_type * features[self.sources][:, None])
        return np.asarray(sums / np.maximum(self.combined(has_type), 1)) if takes_means else sums

    def softmax(self, logits: Array) -> Array:
        return np.asarray(np.exp(logits) / self.combined(np.exp(logits))[self.targets])
