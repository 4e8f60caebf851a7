"""The chart that both reports draw."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path


def draw_speedups(rows: Mapping[str, Sequence[float]], path: Path) -> None:
    """A line for each label: the range of its speed-ups, and their geometric mean."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1 + 0.25 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for position, speedups in enumerate(rows.values()):
        axes.plot([min(speedups), max(speedups)], [position] * 2, color="lightsteelblue", linewidth=4)
        axes.plot(statistics.geometric_mean(speedups), position, "o", color="navy")
    axes.axvline(1, color="gray", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(rows)), list(rows), fontsize=8)
    axes.set_ylim(len(rows), -1)
    axes.set_xlabel("Peer's time over zdnn's: geometric mean and range")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "zdnn"}):
        figure.savefig(path, metadata={"Date": None})
