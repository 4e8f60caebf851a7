"""Put zdnn's Windows DLLs into a folder: ZLUDA's, or a framework's such as torch\\lib.

What they replace is kept in the subfolder zdnn-backup, and `zdnn uninstall` brings it back. Close the
programs that use the folder first. If either command is interrupted, run it again, or run the other.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from zdnn.cli import CommandError
from zdnn.locate import dll_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that a program takes cuDNN from")


def run(options: argparse.Namespace) -> int:
    from zdnn.cli._installation import Installation

    folder = options.folder
    installation = Installation(folder)
    if any(folder.glob("libcud[an]*.so*")) and not any(folder.glob("*.dll")):
        raise CommandError(f"{folder} holds libraries for Linux, where `zdnn run` needs no installing", 2)
    if folder.samefile(dll_dir()):
        raise CommandError(f"{folder} is zdnn's own folder", 2)
    if kept := installation.install(dll_dir()):
        print(f"zdnn is in {folder}. It replaced {', '.join(kept)}, which `zdnn uninstall` brings back.")
    else:
        print(f"zdnn is in {folder}. There was no cuDNN to replace: is that where the program looks?")
    return 0
