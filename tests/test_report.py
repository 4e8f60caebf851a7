"""`zdnn conformance`."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import zdnn
from conformance.report import beyond_nvidia
from conformance.report.cases import Case
from conformance.report.summary import award_tier

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "zdnn", "conformance"]
HANGS = "test_scaling_nan_by_zero"
FOUR_CASES = (
    "(test_softmax.py and test_any) or (test_add.py and test_any) or (test_activation.py and test_any)"
    " or (test_pooling.py and test_any)"
)


def conformance(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, check=False)


@pytest.fixture
def library(tmp_path):
    library, folder = tmp_path / "libwrong.so", zdnn.library_dir()
    link = ["-Wl,--no-as-needed", zdnn.library_path(), f"-Wl,-rpath,{folder}"]
    subprocess.run(
        ["cc", "-shared", "-fPIC", ROOT / "tests/wrong_library.c", *link, "-o", library], check=True
    )
    return library


def test_a_wrong_library_fails_case_by_case(library, tmp_path):
    result = conformance("--library", library, "--only", FOUR_CASES, "--output", tmp_path)
    assert result.returncode == 1, result.stderr

    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["format"], report["tier"]) == (1, None)
    assert {(case["family"], case["outcome"]) for case in report["cases"]} == {
        ("legacy.softmax", "wrong"),
        ("legacy.add", "refused"),
        ("legacy.activation", "crashed"),
        ("legacy.pooling", "passed"),
    }
    junit = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert len(junit) == len(report["cases"])
    assert len(junit.findall("*/error")) == report["totals"]["crashed"]
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert FOUR_CASES in report["partial"]
    assert all("partial" in text for text in (result.stdout, page, junit.get("name")))


def test_a_hang_counts_as_a_crash(library, tmp_path):
    result = conformance("--library", library, "--only", HANGS, "--timeout", "1", "--output", tmp_path)
    assert result.returncode == 1, result.stderr
    cases = json.loads((tmp_path / "report.json").read_text())["cases"]
    assert [case["outcome"] for case in cases] == ["crashed"]


def test_an_interrupt_keeps_the_cases_so_far(library, tmp_path):
    only = f"(test_descriptors.py and test_new_descriptor) or {HANGS}"
    os.mkfifo(tmp_path / "hanging")
    arguments = ["--library", library, "--only", only, "--output", tmp_path]
    process = subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, start_new_session=True)
    (tmp_path / "hanging").read_bytes()
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 130
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["totals"]["passed"] > 0
    assert report["tier"] is None and report["partial"].endswith("interrupted")


def test_a_file_that_is_no_library_is_named(tmp_path):
    result = conformance("--library", __file__, "--output", tmp_path)
    assert result.returncode == 2
    assert f"cannot test {__file__}" in result.stderr


def passing_cases():
    files = (path.relative_to(ROOT / "conformance") for path in ROOT.glob("conformance/*/test_*.py"))
    families = [f"{path.parent}.{path.stem.removeprefix('test_')}" for path in files]
    return [Case(family, "test_case", "f32", "passed", 0, 0, "") for family in families]


@pytest.mark.parametrize("outcome", ["wrong", "refused", "crashed", "skipped"])
@pytest.mark.parametrize(
    ("family", "name", "tier"),
    [
        ("legacy.pooling", "test_forward", None),
        ("legacy.convolution", "test_indexing[BackwardData]", "inference"),
        ("legacy.lrn", "test_forward", "training"),
    ],
)
def test_one_case_that_does_not_pass_costs_its_tier(family, name, tier, outcome):
    cases = passing_cases()
    assert award_tier(cases) == "complete"
    assert award_tier([*cases, replace(cases[0], family=family, name=name, outcome=outcome)]) == tier


def test_a_family_that_did_not_run_is_no_pass():
    assert award_tier([case for case in passing_cases() if case.family != "legacy.rnn"]) == "inference"


def test_what_nvidias_library_does_not_pass_costs_no_tier():
    cases = passing_cases()
    beyond = [replace(cases[0], family=f, name=n, outcome="refused") for f, n in beyond_nvidia.load()]
    assert beyond
    assert award_tier(cases + beyond) == "complete"
