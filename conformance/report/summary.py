"""A run's report: its cases, their totals and the tier that they earn."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from . import beyond_nvidia
from .cases import OUTCOMES, Case

FORMAT = 1

Report = dict[str, Any]


def award_tier(cases: list[Case]) -> str | None:
    """The highest tier whose must-pass cases, and those of all tiers below it, were run and passed."""
    awarded, optional = None, beyond_nvidia.load()
    cases = [case for case in cases if (case.family, case.name) not in optional]
    for tier in json.loads(Path(__file__).with_name("tiers.json").read_text())["tiers"]:
        counted = [case for case in cases if "except" not in tier or not re.search(tier["except"], case.name)]
        for family in tier["families"]:
            if {case.outcome for case in counted if fnmatch(case.family, family)} != {"passed"}:
                return awarded
        awarded = tier["name"]
    return awarded


def _totals(cases: list[Case]) -> dict[str, Any]:
    counts = {outcome: sum(case.outcome == outcome for case in cases) for outcome in OUTCOMES}
    return {**counts, "worst_error": max(case.worst_error for case in cases)}


def make_report(subject: dict[str, str], cases: list[Case], partial: str | None) -> Report:
    """`partial` says why only some cases were run, if so. Such a run earns no tier."""
    groups: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.family, case.data_type].append(case)
    return {
        "format": FORMAT,
        "subject": subject,
        "partial": partial,
        "tier": None if partial else award_tier(cases),
        "totals": _totals(cases),
        "groups": [
            {"family": family, "data_type": data_type, **_totals(members)}
            for (family, data_type), members in sorted(groups.items())
        ],
        "cases": [asdict(case) for case in cases],
    }


def headline(report: Report) -> str:
    counts = ", ".join(f"{report['totals'][outcome]} {outcome}" for outcome in OUTCOMES)
    extent = f" This report is partial: {report['partial']}." if report.get("partial") else ""
    return f"{counts}.{extent} Tier: {report['tier'] or 'none'}"
