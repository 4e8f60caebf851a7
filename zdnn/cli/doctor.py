"""Report the versions, the engine and the instruction set, and what is missing.

The exit status is 1 if zdnn cannot compute with the present settings.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

_JSON_FORMAT = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(options: argparse.Namespace) -> int:
    from zdnn.diagnosis import findings

    found = []
    for finding in findings():
        found.append(finding)
        if not options.json:
            # Flushed, so that the lines before a crash in a driver are seen.
            print(f"{finding.subject:<13}{'FAILED: ' if finding.failed else ''}{finding.text}", flush=True)
    healthy = not any(finding.failed for finding in found)
    if options.json:
        report = {"format": _JSON_FORMAT, "healthy": healthy, "findings": list(map(asdict, found))}
        print(json.dumps(report, indent=2))
    return 0 if healthy else 1
