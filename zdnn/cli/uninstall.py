"""Undo `zdnn install`: remove zdnn's files from a folder, and bring back those that they replaced."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="the folder that was given to `zdnn install`"
    )


def run(options: argparse.Namespace) -> int:
    from zdnn.cli._installation import Installation

    installation = Installation(options.folder)
    restored = installation.uninstall()
    if not installation.record.digests:
        print(f"`zdnn install` has put nothing in {options.folder}.")
    else:
        print(
            f"zdnn is out of {options.folder}. Brought back: {', '.join(restored) or 'nothing was replaced'}."
        )
    return 0
