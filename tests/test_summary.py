"""The launcher reads what native/base/summary.cpp counts, in this release's format and in the first."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

from zdnn.cli import _counters, _summary

NATIVE = Path(__file__).parent.parent / "native"

COUNTING = """
#include <string>
#include "base/summary.hpp"
int main() {
  using namespace zdnn::summary;
  for (int i = 0; i < 3; ++i) {
    const CountedCall call("cudnnSoftmaxForward");
    count_engine(i ? "cuda (Some GPU, profile nvidia)" : "cpu");
  }
  count_product("cublasSgemm_v2");
  for (int i = 0; i < 30; ++i) count_staged_step("step " + std::to_string(i));
  count_staged_step(std::string_view("step 7 and text beyond its end", 6));
  for (int i = 0; i < 600; ++i) count_dropped(std::to_string(i) + std::string(1000, 'x'));
}
"""


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summary")
    program, file = folder / "program", folder / "counters"
    sources = [NATIVE / "base/summary.cpp", NATIVE / "base/platform/linux/system.cpp"]
    command = ["c++", "-std=c++17", f"-I{NATIVE}", "-o", program, *sources, "-xc++", "-"]
    subprocess.run(command, input=COUNTING, text=True, check=True)
    file.touch()
    subprocess.run([program], env=os.environ | {"ZDNN_SUMMARY_FILE": str(file)}, check=True)
    return file.read_bytes()


def test_engines_and_every_staged_step_are_shown(counted):
    lines = [" ".join(line.split()) for line in _summary.describe(_counters.parse(counted)).splitlines()]
    expected = {"computed, by engine: 3", "2 cuda (Some GPU, profile nvidia)", "1 cpu"}
    expected |= {f"{2 if step == 7 else 1} step {step}" for step in range(30)}
    assert expected <= set(lines)


def test_nothing_is_lost_when_the_rows_run_out(counted):
    assert _counters.parse(counted).dropped.total() == 600


def test_files_add_up_and_products_are_not_cudnn_work(counted):
    assert _counters.parse(counted, b"", counted).cudnn_work == 4


def test_format_1_is_read():
    def table(text, count):
        return struct.pack("=3Q488s", 1, count, 2 * 10**9, text).ljust(512 * 512, b"\0")

    counters = _counters.parse(
        struct.pack("=4Q", 1, 10, 20, 4) + table(b"cudnnAddTensor", 5) + table(b"why", 3)
    )
    assert (counters.calls, counters.seconds) == ({"cudnnAddTensor": 5}, {"cudnnAddTensor": 2.0})
    assert (counters.downloaded_bytes, counters.uploaded_bytes, counters.refused.total()) == (10, 20, 7)


@pytest.mark.parametrize("damage", [lambda file: b"\x09" + file[1:], lambda file: file[:-1]])
def test_an_unknown_file_is_not_taken_for_a_clean_run(counted, damage):
    assert not _counters.parse(damage(counted)).is_complete
