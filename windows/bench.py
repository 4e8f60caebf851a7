"""`make bench-windows`: the demo's convolutions under Wine, beside the Linux build's.

The two take turns, so that noise on the machine hits both alike.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from windows import wine
from windows.assemble import ROOT

_TURNS = 5
_TIMER = ("-m", "windows.time_convolutions")


def _milliseconds(output: str) -> dict[str, float]:
    """Layers of one shape are added up."""
    times: dict[str, float] = {}
    for name, seconds in json.loads(output):
        times[name] = times.get(name, 0) + seconds * 1000
    return times | {"All convolutions": sum(times.values())}


def _on_linux(weights: Path) -> dict[str, float]:
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "examples")}
    return _milliseconds(
        subprocess.check_output([sys.executable, *_TIMER, weights], env=variables, text=True)
    )


def _under_wine(weights: Path) -> dict[str, float]:
    return _milliseconds(
        wine.output_of(wine.python(), *_TIMER, weights, cwd=ROOT, PYTHONPATH=ROOT / "examples")
    )


def main() -> None:
    weights = Path(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    on_linux, under_wine = zip(
        *((_on_linux(weights), _under_wine(weights)) for _ in range(_TURNS)), strict=True
    )
    print("| Layers | Linux, ms | Wine, ms | Wine's time over Linux's |\n|---|---|---|---|")
    for name in on_linux[0]:
        linux, windows = (statistics.median(turn[name] for turn in turns) for turns in (on_linux, under_wine))
        print(f"| {name} | {linux:.2f} | {windows:.2f} | {windows / linux:.2f} |")


if __name__ == "__main__":
    main()
