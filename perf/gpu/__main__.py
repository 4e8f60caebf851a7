"""Times PyTorch on zdnn, on NVIDIA's cuDNN and with cuDNN off, with TF32 off, and prints the ratios.

Each contender is a process. They prepare a case side by side, and then take turns to time it.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import sys
import time
from pathlib import Path
from typing import Any

from . import report
from .contenders import CONTENDERS, DEFAULT_CONTENDERS, Contender, ask_all, started

SUITES = ("core", "more", "convolutions", "batch-norm", "attention")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m perf.gpu", description=__doc__)
    add = parser.add_argument
    add("--suites", nargs="+", choices=SUITES, default=SUITES, help="core and more are whole workloads")
    add("--only", default="", metavar="REGEX", help="the cases whose 'table: name' this is found in")
    add("--contenders", nargs="+", choices=CONTENDERS, default=DEFAULT_CONTENDERS)
    add("--library", type=Path, metavar="DIR", help="a built lib folder, instead of build/lib")
    add("--json", type=Path, default=Path("build/perf/gpu.json"), metavar="FILE", help="for the results")
    add("--seconds", type=float, default=math.inf, help="begin no case after this long")
    add("--case-seconds", type=int, default=60, help="give up on a contender's case after this long")
    add("--benchmark-mode", action="store_true", help="set torch.backends.cudnn.benchmark")
    add("--top-kernels", type=int, default=0, metavar="N", help="list zdnn's N longest kernels in each case")
    add("--chart", type=Path, metavar="FILE", help="an SVG or PNG file to draw; needs matplotlib")
    add("--brief", action="store_true", help="leave out the tables of single layers")
    return parser.parse_args()


def relative_error(actual: list[list[float]], expected: list[list[float]]) -> float:
    """The worst among a case's outputs, from their sketches. Infinite for a NaN."""
    pairs = zip(actual, expected, strict=True)
    errors = [math.dist(found, true) / (math.hypot(*true) or 1) for found, true in pairs]
    return max(error if math.isfinite(error) else math.inf for error in errors)


def race(contenders: list[Contender], case: dict[str, Any]) -> dict[str, Any]:
    """Each contender's result. Outputs are compared with those of the first that has any."""
    prepared = ask_all(contenders, "prepare", number=case["number"])
    reference = next((reply["sketches"] for reply in prepared if "sketches" in reply), None)
    results = {}
    for contender, result in zip(contenders, prepared, strict=True):
        for mode in case["modes"]:
            # zdnn refuses to stage a step under capture.
            if "failure" in result or (mode == "graph" and result.get("staged")):
                break
            timed = ask_all([contender], "time", mode=mode)[0]
            if "failure" in timed:
                result |= timed
            else:
                result[mode] = timed
        checked = [part for part in (result, result.get("graph", {})) if "sketches" in part]
        if reference and checked:
            result["error"] = max(relative_error(part.pop("sketches"), reference) for part in checked)
        results[contender.name] = result
    return results


def add_top_kernels(contenders: list[Contender], case: dict[str, Any], count: int) -> None:
    ours = [contender for contender in contenders if contender.is_zdnn]
    for contender, reply in zip(ours, ask_all(ours, "prepare", number=case["number"]), strict=True):
        if "failure" not in reply:
            case["results"][contender.name] |= ask_all([contender], "profile", count=count)[0]


def main() -> int:
    options = parse_arguments()
    began = time.monotonic()
    run: dict[str, Any] = {"version": report.VERSION, "benchmark_mode": options.benchmark_mode, "cases": []}
    options.json.parent.mkdir(parents=True, exist_ok=True)

    def has_time() -> bool:
        return bool(time.monotonic() - began < options.seconds)

    with started(
        options.contenders, options.library, options.case_seconds, options.benchmark_mode
    ) as everyone:
        greetings = ask_all(everyone, "describe")
        cases: list[report.Case] = next(
            (greeting["cases"] for greeting in greetings if "cases" in greeting), []
        )
        run["contenders"] = {
            contender.name: {key: value for key, value in greeting.items() if key != "cases"}
            for contender, greeting in zip(everyone, greetings, strict=True)
        }
        contenders = [each for each in everyone if "failure" not in run["contenders"][each.name]]
        run["start_seconds"] = time.monotonic() - began
        chosen = [
            case
            for case in cases
            if case["suite"] in options.suites and re.search(options.only, report.title(case))
        ]
        for case in chosen:
            if has_time():
                run["cases"].append(case | {"results": race(contenders, case)})
                options.json.write_text(json.dumps(run))  # A run that is cut short keeps its results.
        # The profiler slows every later launch, so it comes last.
        for case in run["cases"] if options.top_kernels else []:
            if has_time():
                add_top_kernels(contenders, case, options.top_kernels)
    run |= {"seconds": time.monotonic() - began, "cases_left_out": len(chosen) - len(run["cases"])}
    options.json.write_text(json.dumps(run))
    report.print_run(run, options.brief)
    if options.chart and run["cases"]:
        report.draw(run, options.chart)
    return 1 if report.faults(run) or not run["cases"] else 0


if __name__ == "__main__":
    sys.exit(main())
