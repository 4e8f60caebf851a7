"""Prints a run of the GPU benchmarks as Markdown: `python -m perf.gpu.report FILE [CHART]`."""

from __future__ import annotations

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from ..chart import draw_speedups
from ..report import print_table
from .contenders import PEERS, ZDNN_SETTINGS

VERSION = 1  # Of the JSON file.

PEER_LABELS = {"cudnn": "NVIDIA's cuDNN", "off": "cuDNN off"}

Case = dict[str, Any]


def title(case: Case) -> str:
    return f"{case['table']}: {case['name']}"


def ours_in(case: Case) -> dict[str, Any]:
    return {name: result for name, result in case["results"].items() if name in ZDNN_SETTINGS}


def figure(case: Case, contender: str, mode: str, key: str = "ms") -> float | None:
    value: float | None = case["results"].get(contender, {}).get(mode, {}).get(key)
    return value


def speedup(case: Case, ours: str, peer: str, mode: str) -> float | None:
    """None also where PyTorch used a kernel of its own, and so never called zdnn."""
    our_ms, peer_ms = figure(case, ours, mode), figure(case, peer, mode)
    return peer_ms / our_ms if our_ms and peer_ms and case["results"][ours]["steps"] else None


def columns(cases: list[Case], mode: str) -> dict[str, list[float | None]]:
    """Each kind of ratio, for each of the cases."""
    names = list(cases[0]["results"])
    ratios = {
        f"{ours} vs {peer}": [speedup(case, ours, peer, mode) for case in cases]
        for ours in ours_in(cases[0])
        for peer in PEERS
        if peer in names
    }
    if cases[0]["bytes_moved"]:
        ratios |= {
            f"{name} of copy": [figure(case, name, mode, "of_copy") for case in cases] for name in names
        }
    return ratios


def cell(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)


def print_cases(cases: list[Case], mode: str) -> None:
    names, ratios = list(cases[0]["results"]), columns(cases, mode)
    print(f"\n## {cases[0]['table']}, {mode}\n")
    rows = [
        [case["name"], *(cell(figure(case, name, mode), ".4g") for name in names)]
        + [cell(column[row]) for column in ratios.values()]
        for row, case in enumerate(cases)
    ]
    print_table(["Case", *(f"{name} ms" for name in names), *ratios], rows)


def print_evidence(cases: list[Case]) -> None:
    print("\n## What zdnn did\n\nA module counts for the first case that needs it.\n")
    rows = [
        [
            case["name"],
            name,
            str(sum(result["steps"].values())),
            str(result["staged"]),
            str(result["modules"]),
            cell(result["module_bytes"] / 1024, ".0f"),
            cell(result.get("error"), ".1e"),
        ]
        for case in cases
        for name, result in ours_in(case).items()
        if "steps" in result
    ]
    print_table(["Case", "Contender", "Steps", "Staged", "Modules", "KiB of PTX", "Error"], rows)


def print_top_kernels(case: Case) -> None:
    for name, result in ours_in(case).items():
        if kernels := result.get("top_kernels"):
            print(f"\n## Longest kernels of {title(case)}, on {name}\n")
            rows = [
                [kernel["name"][:70], str(kernel["launches"]), cell(kernel["ms"], ".3f")]
                for kernel in kernels
            ]
            print_table(["Kernel", "Launches", "ms"], rows)


def mean_and_lowest(ratios: list[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio is not None]
    if not known:
        return "-"
    count = f", {len(known)} cases" if len(known) < len(ratios) else ""
    return f"{statistics.geometric_mean(known):.2f} ({min(known):.2f}{count})"


def print_summary(tables: dict[str, list[Case]]) -> None:
    print("\n## Geometric means, and the lowest in brackets\n")
    ratios = {
        (f"{table}, {mode}", str(len(cases))): columns(cases, mode)
        for table, cases in tables.items()
        for mode in cases[0]["modes"]
    }
    kinds = list(dict.fromkeys(kind for each in ratios.values() for kind in each))
    rows = [
        [*head, *(mean_and_lowest(each.get(kind, [])) for kind in kinds)] for head, each in ratios.items()
    ]
    print_table(["Work", "Cases", *kinds], rows)


def faults(run: dict[str, Any]) -> list[str]:
    found = [f"{name}: {about['failure']}" for name, about in run["contenders"].items() if "failure" in about]
    for case in run["cases"]:
        for name, result in case["results"].items():
            where = f"{title(case)}, on {name}"
            if "failure" in result:
                found.append(f"{where}: {result['failure']}")
            if name in ZDNN_SETTINGS and result.get("error", 0) > case["tolerance"]:
                found.append(f"{where}: the output is off by {result['error']:.1e}")
            if "eager" in case["modes"] and result.get("steps") == {}:
                found.append(f"{where}: the workload never reached zdnn")
            if result.get("staged"):
                found.append(f"{where}: {result['staged']} staged steps, so no graph was captured")
    return found


def tables_of(run: dict[str, Any]) -> dict[str, list[Case]]:
    tables: dict[str, list[Case]] = defaultdict(list)
    for case in run["cases"]:
        tables[case["table"]].append(case)
    return tables


def draw(run: dict[str, Any], path: Path) -> None:
    """Each table against each peer, for the first of zdnn's contenders, in the table's first mode."""
    rows = {}
    ours = next(iter(ours_in(run["cases"][0])))
    for peer in PEERS:
        for table, cases in tables_of(run).items():
            ratios = [ratio for case in cases if (ratio := speedup(case, ours, peer, case["modes"][0]))]
            if ratios:
                rows[f"{table} / {PEER_LABELS[peer]}"] = ratios
    draw_speedups(rows, path)


def print_run(run: dict[str, Any], brief: bool = False) -> None:
    tables = tables_of(run)
    about = next((about for about in run["contenders"].values() if "gpu" in about), None)
    if about:
        print(f"# {about['gpu']}, PyTorch {about['torch']}, cuDNN {about['cudnn']}\n")
    print('"A vs B" is B\'s time over A\'s. "of copy" is bytes a second, as a share of a device copy\'s.')
    workloads = [case for case in run["cases"] if "eager" in case["modes"]]
    for cases in tables.values():
        for mode in cases[0]["modes"] if cases[0] in workloads or not brief else []:
            print_cases(cases, mode)
    for case in run["cases"]:
        print_top_kernels(case)
    if workloads:
        print_evidence(workloads)
    if found := faults(run):
        print("\n## Faults\n", *(f"- {fault}" for fault in found), sep="\n")
    print_summary(tables)
    if "seconds" in run:
        print(f"\nThe run took {run['seconds']:.0f} s, {run['start_seconds']:.0f} of them to start.", end=" ")
        print(f"Cases left out for lack of time: {run['cases_left_out']}.")


if __name__ == "__main__":
    saved = json.loads(Path(sys.argv[1]).read_text())
    if saved["version"] != VERSION:
        sys.exit(f"these results have version {saved['version']}, not {VERSION}")
    print_run(saved)
    if sys.argv[2:]:
        draw(saved, Path(sys.argv[2]))
