"""Print the settings that put programs on zdnn, for a shell, a service or a container."""

from __future__ import annotations

import argparse
import os
import shlex

from zdnn.cli import _launch


def _shell_line(name: str, value: str) -> str:
    return f"export {name}={shlex.quote(value)}"


def _systemd_line(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'Environment="{name}={escaped}"'


def _docker_line(name: str, value: str) -> str:
    return f"{name}={value}"


_FORMATS = {"shell": _shell_line, "systemd": _systemd_line, "docker": _docker_line}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _launch.add_options(parser)
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        default="shell",
        help='shell (for eval "$(zdnn env)"; the default), systemd (for a unit) or docker (for --env-file)',
    )


def run(options: argparse.Namespace) -> int:
    # A service or a container does not inherit this shell's settings.
    current = os.environ if options.format == "shell" else {}
    for name, value in _launch.settings(options, current).items():
        print(_FORMATS[options.format](name, value))
    return 0
