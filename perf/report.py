"""Prints the results of `make bench` as Markdown tables, and draws them."""

from __future__ import annotations

import argparse
import json
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .chart import draw_speedups


@dataclass(frozen=True)
class Result:
    name: str
    seconds: float
    speedups: dict[str, float]
    """Each peer's time over ours."""
    notes: dict[str, Any]


def read(path: Path) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = defaultdict(list)
    for entry in json.loads(path.read_text())["benchmarks"]:
        median, info = entry["stats"]["median"], entry["extra_info"]
        speedups = {peer: seconds / median for peer, seconds in info["peers"].items()}
        name = entry["param"] or entry["name"].removeprefix("test_")
        groups[entry["group"]].append(Result(name, median / info["calls"], speedups, info.get("notes", {})))
    return groups


def speedups_by_peer(results: list[Result]) -> dict[str, list[float]]:
    speedups: dict[str, list[float]] = defaultdict(list)
    for result in results:
        for peer, speedup in result.speedups.items():
            speedups[peer].append(speedup)
    return speedups


def print_table(header: list[str], rows: list[list[str]]) -> None:
    widths = [max(len(row[column]) for row in [header, *rows]) for column in range(len(header))]
    for row in [header, ["-" * width for width in widths], *rows]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")


def print_group(group: str, results: list[Result]) -> None:
    peers = list(speedups_by_peer(results))
    notes = list(dict.fromkeys(name for result in results for name in result.notes))
    rows = [
        [
            result.name,
            f"{result.seconds * 1e3:.3f} ms" if result.seconds > 1e-4 else f"{result.seconds * 1e6:.2f} us",
            *(f"{result.speedups[peer]:.2f}" if peer in result.speedups else "" for peer in peers),
            *(str(result.notes.get(name, "")) for name in notes),
        ]
        for result in results
    ]
    print(f"\n## {group}\n")
    print_table(["Case", "zdnn", *(f"Speed-up over {peer}" for peer in peers), *notes], rows)


def summary(groups: dict[str, list[Result]]) -> list[tuple[str, str, list[float]]]:
    return [
        (group, peer, speedups)
        for group, results in groups.items()
        for peer, speedups in speedups_by_peer(results).items()
    ]


def print_summary(groups: dict[str, list[Result]]) -> None:
    figures = (statistics.geometric_mean, min, max)
    rows = [
        [group, peer, str(len(speedups)), *(f"{figure(speedups):.2f}" for figure in figures)]
        for group, peer, speedups in summary(groups)
    ]
    print("\n## Speed-ups: the peer's time over zdnn's\n")
    print_table(["Work", "Peer", "Cases", "Geometric mean", "Lowest", "Highest"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="pytest-benchmark's JSON file")
    parser.add_argument("--chart", type=Path, help="an SVG or PNG file to draw")
    options = parser.parse_args()
    groups = read(options.results)
    for group, results in groups.items():
        print_group(group, results)
    print_summary(groups)
    if options.chart:
        draw_speedups({f"{group} / {peer}": each for group, peer, each in summary(groups)}, options.chart)
        print(f"\nThe chart is in {options.chart}")


if __name__ == "__main__":
    main()
