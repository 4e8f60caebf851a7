"""Times work with CUDA events, and sums its outputs up for comparison."""

from __future__ import annotations

import functools
import itertools
import math
import statistics
from collections.abc import Callable
from typing import Any

import torch

from .cases import DEVICE, Run, normal

SKETCH_LENGTH = 256


def sketches(outputs: list[Any]) -> list[list[float]]:
    """For each tensor, a few sums that together take in every element, with random weights.

    The distance between two sketches estimates that between the tensors, which are in different processes.
    """
    result = []
    for output in outputs:
        values = output.detach().flatten().float()
        values = torch.nn.functional.pad(values, (0, -len(values) % SKETCH_LENGTH))
        weights = torch.randn(len(values), device=DEVICE, generator=torch.Generator(DEVICE).manual_seed(1))
        result.append((values * weights).view(SKETCH_LENGTH, -1).sum(1).tolist())
    return result


def times_ms(run: Callable[[], object], count: int) -> list[float]:
    """Of consecutive runs, with no wait between them."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(count + 1)]
    events[0].record()
    for event in events[1:]:
        run()
        event.record()
    events[-1].synchronize()
    return [start.elapsed_time(end) for start, end in itertools.pairwise(events)]


def median_ms(run: Callable[[], object], seconds: float) -> float:
    [first] = times_ms(run, 1)
    return statistics.median(times_ms(run, min(max(int(1000 * seconds / first), 3), 30)))


def replayed(run: Run, seconds: float) -> dict[str, Any]:
    """Times a CUDA graph. Short work is captured several times over, so that the graph's launch is hidden."""
    [eager_ms] = times_ms(run, 1)
    repeats = min(max(int(1 / eager_ms), 1), 10)
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()  # torch.cuda.graph would first collect garbage, which takes longer than the timing.
    for _ in range(repeats - 1):
        run()
    outputs = run()
    graph.capture_end()
    for output in outputs:
        output.detach().fill_(math.nan)
    return {"ms": median_ms(graph.replay, seconds) / repeats, "sketches": sketches(outputs)}


@functools.cache
def copied_bytes_per_ms() -> float:
    """Read and written, for tensors far larger than the caches."""
    source = normal((1 << 26,))
    target = torch.empty_like(source)
    return float(2 * source.nbytes / median_ms(lambda: target.copy_(source), 0.01))


def top_kernels(run: Run, count: int) -> list[dict[str, Any]]:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        run()
        torch.cuda.synchronize()
    kernels = [
        {"name": entry.key, "launches": entry.count, "ms": entry.self_device_time_total / 1000}
        for entry in profile.key_averages()
        if entry.self_device_time_total > 0
    ]
    return sorted(kernels, key=lambda kernel: -kernel["ms"])[:count]
