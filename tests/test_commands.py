"""`zdnn path` and `zdnn doctor`."""

import json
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


@pytest.mark.parametrize(
    ("flags", "file"), [([], "libcudnn.so.9"), (["--include"], "cudnn.h"), (["--root"], "include/cudnn.h")]
)
def test_path_prints_only_the_folder(flags, file):
    result = zdnn("path", *flags)
    (folder,) = result.stdout.splitlines()
    assert (result.returncode, result.stderr) == (0, "")
    assert Path(folder).is_absolute() and Path(folder, file).is_file()


CONSUMER = """
cmake_minimum_required(VERSION 3.20)
project(consumer C)
find_package(zdnn REQUIRED)
add_executable(by_package main.c)
target_link_libraries(by_package zdnn::cudnn)

# As projects that know only NVIDIA's layout look for it.
add_executable(by_names main.c)
find_path(headers cudnn.h HINTS $ENV{CUDNN_PATH} PATH_SUFFIXES include NO_DEFAULT_PATH REQUIRED)
target_include_directories(by_names PRIVATE ${headers})
foreach(name cudnn_graph cudnn_ops cudnn_cnn cudnn_adv cudnn_heuristic cudnn_engines_precompiled cudnn)
  find_library(${name} ${name} HINTS $ENV{CUDNN_PATH} PATH_SUFFIXES lib64 lib NO_DEFAULT_PATH REQUIRED)
  target_link_libraries(by_names ${${name}})
endforeach()
"""


def test_cmake_accepts_the_root(tmp_path):
    root, cmake = zdnn("path", "--root").stdout.strip(), Path(sys.executable).with_name("cmake")
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER)
    (tmp_path / "main.c").write_text(
        "#include <cudnn.h>\nint main(void) { return cudnnGetVersion() < 90000; }"
    )
    environment = os.environ | {"CUDNN_PATH": root}
    subprocess.run([cmake, f"-DCMAKE_PREFIX_PATH={root}", "."], cwd=tmp_path, env=environment, check=True)
    for command in ([cmake, "--build", "."], ["./by_package"], ["./by_names"]):
        subprocess.run(command, cwd=tmp_path, check=True)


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


@pytest.mark.parametrize(("device", "is_healthy"), [("cpu", True), ("nonsense", False)])
def test_doctor_as_json(device, is_healthy):
    result = zdnn("doctor", "--json", ZDNN_DEVICE=device)
    report = json.loads(result.stdout)
    assert (result.returncode, report["format"], report["healthy"]) == (int(not is_healthy), 1, is_healthy)
    assert [found["failed"] for found in report["findings"] if found["subject"] == "Engine"] == [
        not is_healthy
    ]
