"""No function crashes or writes an output when given NULL, a wrong descriptor or a number out of range."""

import subprocess
import sys
from pathlib import Path

import pytest

from zdnn.locate import implemented_functions


@pytest.mark.parametrize("major", [9, 8])
def test_every_function_survives_every_bad_argument(major, pytestconfig):
    which = (major == 9 and pytestconfig.getoption("library", None)) or str(major)
    # The functions that both libraries have share their code.
    names = implemented_functions(major) - (implemented_functions(9) if major == 8 else set())
    command = [sys.executable, Path(__file__).with_name("bad_calls.py"), which, *sorted(names)]
    *faults, summary = subprocess.check_output(command, text=True, timeout=300).splitlines()
    assert not faults, "\n".join(faults)
    assert summary == f"{len(names)} functions tried"
