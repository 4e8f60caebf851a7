"""Runs a command on a rig: python -m conformance.gpu.rigs b -- python -m pytest conformance --memory=usm"""

from __future__ import annotations

import argparse
import os
import shutil
import sys

from . import TARGETS, rig_a, rig_b, rig_c

parser = argparse.ArgumentParser(prog="python -m conformance.gpu.rigs", description=__doc__)
parser.add_argument("rig", choices=["b", "c", *TARGETS], help="b, c, or the target of rig A")
parser.add_argument("command", nargs="+", help="`python` stands for this interpreter")
options = parser.parse_args()

rig = rig_a(options.rig) if options.rig in TARGETS else {"b": rig_b, "c": rig_c}[options.rig]()
name, *arguments = options.command
program = sys.executable if name == "python" else shutil.which(name)
if not program:
    parser.error(f"{name} was not found")
command = rig.command([program, *arguments])
os.execve(command[0], command, rig.environment())
