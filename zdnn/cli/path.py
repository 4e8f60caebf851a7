"""Print the folder that holds libcudnn.so.9, or on Windows cudnn64_9.dll."""

from __future__ import annotations

import argparse

from zdnn.locate import include_dir, library_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--include", action="store_true", help="print the folder that holds cudnn.h instead")
    other.add_argument(
        "--root", action="store_true", help="print the prefix of both, for CUDNN_PATH or CMAKE_PREFIX_PATH"
    )


def run(options: argparse.Namespace) -> int:
    if options.root:
        print(library_dir().parent)
    else:
        print(include_dir() if options.include else library_dir())
    return 0
