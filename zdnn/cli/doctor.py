"""Report the versions, the engine and the instruction set, and what is missing.

The exit status is 1 if zdnn cannot compute with the present settings.
"""

from __future__ import annotations

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(options: argparse.Namespace) -> int:
    from zdnn.diagnosis import findings

    healthy = True
    for finding in findings():
        # Flushed, so that the lines before a crash in a driver are seen.
        print(f"{finding.subject:<13}{'FAILED: ' if finding.failed else ''}{finding.text}", flush=True)
        healthy &= not finding.failed
    return 0 if healthy else 1
