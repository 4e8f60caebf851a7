"""The generated edge and the library's settings, each case in a process of its own."""

import subprocess
import sys

import pytest

from zdnn import CudnnError, Library, library_path


def run(statements, major=9, **environment):
    script = f"import ctypes, sys\nlibrary = ctypes.CDLL(sys.argv[1])\n{statements}"
    command = [sys.executable, "-S", "-c", script, library_path(major)]
    return subprocess.run(command, env=environment, text=True, capture_output=True, check=True)


@pytest.mark.parametrize(("major", "status"), [(9, 3000), (8, 9)])
def test_a_missing_function_is_refused_and_says_so_once(major, status):
    result = run("print(library.cudnnGetBackdoor(), library.cudnnGetBackdoor())", major)
    assert result.stdout == f"{status} {status}\n"
    assert result.stderr.count("cudnnGetBackdoor is not implemented") == 1


@pytest.mark.parametrize(
    ("major", "setting", "version"),
    [(9, "", 92900), (9, "9.19.0", 91900), (9, " 9.5 ", 90500), (9, "8.9.2", 92900), (8, "8.9.2", 8902)],
)
def test_the_reported_version(major, setting, version):
    result = run("print(library.cudnnGetVersion())", major, ZDNN_CUDNN_VERSION=setting)
    assert (result.stdout, result.stderr) == (f"{version}\n", "")


@pytest.mark.parametrize("setting", ["nine", "9", "91900", "9.19.", "9.-1.0", "9.100.0", "7.6.5", "9.1.0.70"])
def test_a_malformed_version_is_reported_and_ignored(setting):
    result = run("print(library.cudnnGetVersion())", ZDNN_CUDNN_VERSION=setting)
    assert result.stdout == "92900\n"
    assert f"ignoring ZDNN_CUDNN_VERSION={setting}:" in result.stderr


@pytest.mark.parametrize(("level", "errors", "traces"), [("0", 0, 0), ("1", 1, 0), ("3", 1, 1)])
def test_the_log_level(level, errors, traces):
    log = run(
        "library.cudnnGetProperty(1, None)", CUDNN_LOGLEVEL_DBG=level, CUDNN_LOGDEST_DBG="stderr"
    ).stderr
    assert log.count("returns CUDNN_STATUS_BAD_PARAM: value must not be NULL") == errors
    assert log.count("cudnnGetProperty(type=MINOR_VERSION, value=NULL)") == traces


def test_the_log_goes_to_a_file_named_by_the_process(tmp_path):
    statements = "import os\nlibrary.cudnnGetVersion()\nprint(os.getpid(), end='')"
    result = run(statements, 8, CUDNN_LOGINFO_DBG="1", CUDNN_LOGDEST_DBG=str(tmp_path / "Log.%i"))
    assert "cudnnGetVersion()" in (tmp_path / f"Log.{result.stdout}").read_text()


def test_a_descriptor_of_the_wrong_kind_is_named():
    library = Library()
    with pytest.raises(CudnnError, match="must be a cudnnFilterDescriptor_t, not a cudnnTensorDescriptor_t"):
        tensor = library.create("TensorDescriptor")
        library.cudnnDestroyFilterDescriptor(library.ffi.cast("cudnnFilterDescriptor_t", tensor))


@pytest.mark.parametrize("offset", [0, 1])
def test_memory_that_is_no_descriptor_is_refused(offset):
    library = Library()
    memory = library.ffi.new("int64_t[8]")
    with pytest.raises(CudnnError, match="tensorDesc is not a live cudnnTensorDescriptor_t"):
        library.cudnnDestroyTensorDescriptor(int(library.ffi.cast("size_t", memory)) + offset)


@pytest.mark.parametrize("value", [-1, 1000, 2**31 - 1])
def test_an_enum_out_of_range_is_named(value):
    library = Library()
    with pytest.raises(CudnnError, match=f"BAD_PARAM.*dataType is {value}"):
        library.cudnnSetTensor4dDescriptor(library.create("TensorDescriptor"), 0, value, 1, 1, 1, 1)
