"""Child processes, for what a process can do only once: read its settings, load a driver, crash."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .session import Session

_RUN_FUNCTION = """
import sys, zdnn
from {harness}.memory import HostMemory
from {harness}.session import Session
from {module} import {name} as function
session = Session(zdnn.Library(sys.argv[1]), HostMemory(), function.__name__)
session.run(lambda: function(session))
session.close()
"""


def run_python(*arguments: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
    """Runs this Python, with this import path and with `environment` added."""
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300, check=False)


def run_function(
    cudnn: Session, function: Callable[[Session], None], **environment: str
) -> subprocess.CompletedProcess[str]:
    """Calls a module-level function with a new session on the same library, in host memory."""
    script = _RUN_FUNCTION.format(harness=__package__, module=function.__module__, name=function.__name__)
    return run_python("-c", script, cudnn.library.path, **environment)
