"""Add the Intel GPU engine to this installation.

It downloads oneDNN's SYCL build (2 GB) and compiles one small file, for which it needs a C++ compiler.
The engine goes into the folder `gpu` beside libcudnn.so.9, or into ZDNN_GPU_DIR if that is set.
"""

from __future__ import annotations

import argparse

from zdnn.cli import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(options: argparse.Namespace) -> int:
    from zdnn.level_zero.install import InstallError, engine_dir, install

    try:
        install(engine_dir())
    except InstallError as error:
        raise CommandError(str(error)) from error
    print(f"The Intel GPU engine is in {engine_dir()}")
    return 0
