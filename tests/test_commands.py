"""`zdnn path` and `zdnn doctor`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from zdnn import locate
from zdnn.cli import main


def zdnn(*arguments, **settings):
    command = [sys.executable, "-m", "zdnn", *arguments]
    return subprocess.run(command, env=os.environ | settings, text=True, capture_output=True)


@pytest.mark.parametrize(("flags", "file"), [([], "libcudnn.so.9"), (["--include"], "cudnn.h")])
def test_path_prints_only_the_folder(flags, file):
    result = zdnn("path", *flags)
    (folder,) = result.stdout.splitlines()
    assert (result.returncode, result.stderr) == (0, "")
    assert Path(folder).is_absolute() and Path(folder, file).is_file()


@pytest.mark.parametrize("command", ["path", "doctor"])
def test_an_unbuilt_checkout_is_told_to_build(command, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(locate, "_PREFIXES", [tmp_path])
    assert main([command]) == 1
    assert "make build" in "".join(capsys.readouterr())


def test_doctor_reports_a_working_installation():
    result = zdnn("doctor", ZDNN_DEVICE="cpu", ZDNN_CUDNN_VERSION="9.19.1")
    assert result.returncode == 0, result.stdout + result.stderr
    for line in (
        r"cuDNN 9 +reports 9\.19\.1; implements \d+ of its 247",
        r"cuDNN 8 +reports 8\.9\.7",
        r"Engine +cpu: oneDNN 3\..*(baseline|avx2|avx512)",
        r"Self-test +a convolution gave right values",
    ):
        assert re.search(f"^{line}", result.stdout, re.MULTILINE), result.stdout


def test_doctor_names_what_is_missing(tmp_path):
    result = zdnn("doctor", ZDNN_DEVICE="cpu", ZDNN_ONEDNN_LIBRARY=str(tmp_path / "absent.so"))
    assert result.returncode == 1
    assert re.search(r"^Engine +FAILED: .*absent\.so.*ZDNN_ONEDNN_LIBRARY", result.stdout, re.MULTILINE)
