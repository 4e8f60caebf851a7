"""Print the folder that holds libcudnn.so.9."""

from __future__ import annotations

import argparse

from zdnn.locate import include_dir, library_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--include", action="store_true", help="print the folder that holds cudnn.h instead")


def run(options: argparse.Namespace) -> int:
    print(include_dir() if options.include else library_dir())
    return 0
