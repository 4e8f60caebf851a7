"""Starts a program so that it cannot tell the launcher from a shell."""

from __future__ import annotations

import os
import resource
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from zdnn.cli import CommandError

# Python ignores these, and a program would inherit that.
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGWINCH,
}
_SENT_BY_KERNEL = 0x80


def inherited_environment() -> dict[str, str]:
    """The environment, less the LC_CTYPE that Python adds in the C locale."""
    environment = dict(os.environ)
    at_start = Path("/proc/self/environ")
    if at_start.exists() and b"\0LC_CTYPE=" not in b"\0" + at_start.read_bytes():
        environment.pop("LC_CTYPE", None)
    return environment


def _cannot_start(program: str, error: OSError) -> CommandError:
    """The failure, with the status that a shell gives it."""
    missing = isinstance(error, FileNotFoundError)
    return CommandError(f"cannot run {program}: {error.strerror}", 127 if missing else 126)


def become(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Replaces this process with the program."""
    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except OSError as error:
        raise _cannot_start(command[0], error) from None


def supervise(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Runs the program as a child, passing signals on. Returns its status, or minus its fatal signal."""
    awaited = {*_FORWARDED, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        child = os.posix_spawnp(
            command[0], list(command), environment, setsigmask=mask, setsigdef=_IGNORED_BY_PYTHON
        )
    except OSError as error:
        raise _cannot_start(command[0], error) from None
    while True:
        received = signal.sigwaitinfo(awaited)
        if received.si_signo == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        elif received.si_code != _SENT_BY_KERNEL:  # A terminal signals the child as well.
            os.kill(child, received.si_signo)


def end_like(status: int) -> int:
    """Dies of the signal that killed the child, if one did. Otherwise returns the status to exit with."""
    if status >= 0:
        return status
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
    os.kill(os.getpid(), -status)
    return 128 - status  # The first process of a container is immune to its own signals.
