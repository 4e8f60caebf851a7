"""Run a program on zdnn, and exit with its status.

The program and its children get zdnn whichever libcudnn they ask for. No file is changed.
"""

from __future__ import annotations

import argparse

from zdnn.cli import CommandError, _launch, _process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] -- PROGRAM [ARGUMENT...]"
    _launch.add_options(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> int:
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command or not command[0]:
        raise CommandError("name a program to run: zdnn run [OPTIONS] -- PROGRAM [ARGUMENT...]", 2)
    environment = _process.inherited_environment()
    environment |= _launch.settings(options, environment)
    _process.become(command, environment)
