"""The `zdnn` command.

Each public module here is the subcommand of its name, with hyphens for underscores. The first line of its
docstring is the help text, and it defines `add_arguments(parser)` and `run(options) -> int`. All are imported
on every start, so they import heavy packages inside `run`.
"""

from __future__ import annotations

import argparse
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence

from zdnn import __version__
from zdnn.locate import IS_WINDOWS

_LINUX_ONLY = ("conformance", "env", "install_gpu")


class CommandError(Exception):
    """Ends the command with a one-line message and an exit status."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zdnn", description="A drop-in libcudnn for ZLUDA, Intel GPUs and CPUs."
    )
    parser.add_argument("--version", action="version", version=f"zdnn {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in (found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_")):
        if IS_WINDOWS and name in _LINUX_ONLY:
            continue
        module = importlib.import_module(f"{__name__}.{name}")
        description = module.__doc__ or ""
        command = commands.add_parser(
            name.replace("_", "-"), help=description.partition("\n")[0], description=description
        )
        module.add_arguments(command)
        command.set_defaults(subcommand=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        # On Windows a pipe gets a code page, which cannot hold every path.
        if IS_WINDOWS and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    options = _parser().parse_args(arguments)
    try:
        return int(options.subcommand(options))
    except (CommandError, OSError) as error:
        print(f"zdnn: {error}", file=sys.stderr)
        return error.status if isinstance(error, CommandError) else 1
