"""CTC for one sequence of probabilities [time, symbols], by the transition matrix of its states."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from ..harness.datatypes import Array


def is_feasible(labels: Sequence[int], steps: int) -> bool:
    return steps >= max(1, len(labels) + sum(a == b for a, b in itertools.pairwise(labels)))


def _sweep(start: Array, moves: Array, emitted: Array) -> tuple[Array, float]:
    """The weight of arriving in each state at each step, rescaled, and the logarithm of all scales."""
    arrivals, log_scale = [start], 0.0
    for emission in emitted[:-1]:
        weights = (arrivals[-1] * emission) @ moves
        log_scale += np.log(weights.sum())
        arrivals.append(weights / weights.sum())
    return np.array(arrivals), log_scale


def cost_and_occupancy(probabilities: Array, labels: Sequence[int]) -> tuple[float, Array]:
    """-log P(labels), and the probability that a path which spells them emits each symbol at each step."""
    symbols = np.zeros(2 * len(labels) + 1, int)
    symbols[1::2] = labels
    count = symbols.size
    moves = np.eye(count) + np.eye(count, k=1) + np.eye(count, k=2) * (symbols != np.roll(symbols, 2))
    emitted, first_two = probabilities[:, symbols], (np.arange(count) < 2).astype(float)
    before, log_scale = _sweep(first_two, moves, emitted)
    after, _ = _sweep(first_two[::-1], moves.T, emitted[::-1])
    through = before * emitted * after[::-1]
    shares = through / through.sum(axis=1, keepdims=True)
    return -(log_scale + np.log(through[-1].sum())), shares @ np.eye(probabilities.shape[1])[symbols]


def cost_by_enumeration(probabilities: Array, labels: Sequence[int]) -> float:
    """The definition itself, for tiny cases."""
    steps, symbols = probabilities.shape
    total = sum(
        probabilities[range(steps), path].prod()
        for path in itertools.product(range(symbols), repeat=steps)
        if [symbol for symbol, _ in itertools.groupby(path) if symbol] == list(labels)
    )
    return float(-np.log(total))
