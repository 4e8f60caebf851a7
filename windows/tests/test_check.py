"""`zdnn check` on Windows binaries, good and damaged. It reads them on Linux too."""

import json
import random
import zipfile

import pytest

from zdnn.cli import main

from .places import DECOY, EDGES, PROGRAMS, SHIPPED

FRAMEWORK = (PROGRAMS / "framework.dll").read_bytes()


@pytest.fixture
def check(capsys, tmp_path):
    def run(content, *options, name="binary.dll"):
        (tmp_path / name).write_bytes(content)
        status = main(["check", "--json", *options, str(tmp_path / name)])
        [file] = json.loads(capsys.readouterr().out)["files"]
        return status, file

    return run


def test_supported(check):
    status, file = check(EDGES.read_bytes(), name="edges.exe")
    assert (status, file["verdict"], file["cudnn_major"], file["missing"]) == (0, "supported", 9, [])
    assert {"cudnnCreate", "cudnnConvolutionForward"} < set(file["imported"])


def test_a_function_that_zdnn_lacks(check):
    status, file = check(FRAMEWORK.replace(b"cudnnGetVersion", b"cudnnGetVersioN"))
    assert (status, file["missing"]) == (1, ["cudnnGetVersioN"])


@pytest.mark.parametrize(("major", "status"), [(8, 0), (7, 1)])
def test_other_versions(check, major, status):
    found, file = check(FRAMEWORK.replace(b"cudnn64_9.dll", b"cudnn64_%d.dll" % major))
    assert (found, file["cudnn_major"]) == (status, major)


@pytest.mark.parametrize("path", [DECOY, SHIPPED / "cudnn_cnn64_9.dll"], ids=["main", "sub-library"])
def test_a_copy_of_cudnn(check, path):
    assert check(path.read_bytes())[1]["verdict"] == "replaced"


def test_another_processor(check):
    status, file = check(FRAMEWORK.replace(b"PE\0\0\x64\x86", b"PE\0\0\x64\xaa"))
    assert status == 2 and "another processor" in file["reason"]


def test_host_cuda_needs_linux(check):
    status, file = check(FRAMEWORK, "--host-cuda")
    assert status == 1 and "needs Linux" in file["reason"]


def test_inside_a_wheel(check, tmp_path):
    with zipfile.ZipFile(tmp_path / "packed", "w") as wheel:
        wheel.writestr("torch/lib/Framework.DLL", FRAMEWORK)
        wheel.writestr("torch/notes.txt", "MZ begins this text")
    status, file = check((tmp_path / "packed").read_bytes(), name="torch.whl")
    assert (status, file["imported"]) == (0, ["cudnnGetVersion"])


@pytest.mark.parametrize("length", [2, 64, 200, 600, len(FRAMEWORK) - 1])
def test_cut_short(check, length):
    status, file = check(FRAMEWORK[:length])
    assert status == 2 and "cut short" in file["reason"]


def test_damaged_headers_give_a_verdict(check):
    draw = random.Random(0)
    statuses = set()
    for _ in range(150):
        content = bytearray(FRAMEWORK)
        for _ in range(8):
            content[draw.randrange(2, 700)] = draw.randrange(256)
        statuses.add(check(content)[0])
    assert {0, 2} <= statuses <= {0, 1, 2, 3}
