"""Run a program on zdnn, and exit with its status.

The program and its children get zdnn whichever libcudnn they ask for. No file is changed.
"""

from __future__ import annotations

import argparse
import sys
import tempfile

from zdnn.cli import CommandError, _counters, _launch, _process, _summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] -- PROGRAM [ARGUMENT...]"
    _launch.add_options(parser)
    parser.add_argument(
        "--summary", action="store_true", help="at exit, report the calls, their time, staging and refusals"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def _run_with_summary(command: list[str], environment: dict[str, str]) -> int:
    with tempfile.NamedTemporaryFile(prefix="zdnn-summary-") as counters:
        status = _process.supervise(command, environment | {"ZDNN_SUMMARY_FILE": counters.name})
        print(_summary.describe(_counters.parse(counters.read())), file=sys.stderr, flush=True)
    return _process.end_like(status)


def run(options: argparse.Namespace) -> int:
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if not command or not command[0]:
        raise CommandError("name a program to run: zdnn run [OPTIONS] -- PROGRAM [ARGUMENT...]", 2)
    environment = _process.inherited_environment()
    environment |= _launch.settings(options, environment)
    if options.summary:
        return _run_with_summary(command, environment)
    _process.become(command, environment)
