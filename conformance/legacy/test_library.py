"""Handles, versions, the last error and logging."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..harness.child import run_python
from ..harness.faults import outcome

# One good call and one bad one, in a process that has not yet read the logging variables.
TWO_CALLS = """
import ctypes, sys
cudnn, desc = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
cudnn.cudnnCreateTensorDescriptor(ctypes.byref(desc))
cudnn.cudnnSetTensor4dDescriptor(desc, 0, 0, 1, 1, 1, -1)
"""


@pytest.fixture
def cudnn9(cudnn):
    if cudnn.library.version < 90000:
        pytest.skip("cuDNN 8 has no such feature")


def make_bad_call(cudnn):
    """Leaves the last error unread."""
    status = cudnn.library.raw.cudnnSetTensor4dDescriptor(cudnn.create("TensorDescriptor"), 0, 0, 1, 1, 1, -1)
    assert status != 0
    return status


def test_version_agrees_with_its_parts(cudnn):
    major, minor, patch = (cudnn.query("cudnnGetProperty", part) for part in range(3))
    assert cudnn.cudnnGetVersion() == major * (10000 if major >= 9 else 1000) + minor * 100 + patch
    assert cudnn.cudnnGetCudartVersion() >= 11000


def test_sub_libraries_agree_on_the_version(cudnn, cudnn9):
    for part in ["Graph", "Ops", "Cnn", "Adv"]:
        cudnn.check_value(outcome(getattr(cudnn, f"cudnn{part}VersionCheck")) or "SUCCESS", "SUCCESS")
    assert cudnn.cudnnGetMaxDeviceVersion() >= 900


@pytest.mark.parametrize("name", ["SUCCESS", "BAD_PARAM", "NOT_SUPPORTED", "EXECUTION_FAILED"])
def test_error_string(cudnn, name):
    cudnn.check_value(cudnn.cudnnGetErrorString(f"CUDNN_STATUS_{name}"), f"CUDNN_STATUS_{name}")


def test_error_string_of_an_unknown_status(cudnn):
    cudnn.check_value(cudnn.cudnnGetErrorString(987654), "CUDNN_UNKNOWN_STATUS")


def test_stream_round_trip(cudnn):
    def stream():
        return int(cudnn.ffi.cast("uintptr_t", cudnn.query("cudnnGetStream", cudnn.handle)))

    per_thread = 2
    cudnn.check_value(stream(), 0)
    cudnn.cudnnSetStream(cudnn.handle, per_thread)
    cudnn.check_value(stream(), per_thread)


def test_destroying_a_null_handle(cudnn):
    cudnn.check_value(outcome(lambda: cudnn.cudnnDestroy(None)))


def test_stream_of_a_null_handle(cudnn):
    with cudnn.refused(None, naming="handle"):
        cudnn.cudnnSetStream(None, None)


@pytest.mark.unrecorded
@pytest.mark.parametrize("mode", ["RAWCODE", "NONBLOCKING", "BLOCKING"])
def test_a_handle_has_no_runtime_error(cudnn, mode):
    status = cudnn.ffi.new("cudnnStatus_t*", -1)
    cudnn.cudnnQueryRuntimeError(cudnn.handle, status, f"CUDNN_ERRQUERY_{mode}", None)
    assert status[0] == cudnn.CUDNN_STATUS_SUCCESS


def test_last_error_is_cleared_by_reading(cudnn, cudnn9):
    make_bad_call(cudnn)
    cudnn.check_value([bool(cudnn.library.last_error()) for _ in range(2)], [True, False])


def test_last_error_outlives_a_good_call(cudnn, cudnn9):
    make_bad_call(cudnn)
    cudnn.tensor_descriptor((1, 1, 1, 1))
    cudnn.check_value(bool(cudnn.library.last_error()), True)


def test_last_error_belongs_to_its_thread(cudnn, cudnn9):
    make_bad_call(cudnn)
    with ThreadPoolExecutor(1) as thread:
        cudnn.check_value(thread.submit(cudnn.library.last_error).result(), "")
    assert cudnn.library.last_error()


@pytest.mark.parametrize("size", [0, 1, 8])
def test_last_error_is_cut_to_fit(cudnn, cudnn9, size):
    make_bad_call(cudnn)
    text = cudnn.ffi.new("char[]", b"#" * 16)
    cudnn.cudnnGetLastErrorString(text, size)
    written = bytes(cudnn.ffi.buffer(text))[:16]
    assert written[size:] == b"#" * (16 - size)
    assert written.find(b"\0") == size - 1
    cudnn.library.last_error()


@pytest.mark.zdnn_only
def test_callback(cudnn):
    events = []

    @cudnn.ffi.callback("cudnnCallback_t")
    def callback(severity, user_data, debug, message):
        text = cudnn.ffi.string(message)
        events.append((severity, user_data, debug.cudnnStatus, message[len(text) + 1]))

    mask, token = 1 << cudnn.CUDNN_SEV_ERROR, cudnn.ffi.new("int *")
    cudnn.cudnnSetCallback(mask, token, callback)
    cudnn.cleanup.callback(cudnn.cudnnSetCallback, 0, None, None)
    assert cudnn.query("cudnnGetCallback") == (mask, token, callback)
    status = make_bad_call(cudnn)
    assert events == [(cudnn.CUDNN_SEV_ERROR, token, status, b"\0")]
    cudnn.library.last_error()


@pytest.mark.zdnn_only
@pytest.mark.parametrize(("level", "severities"), [("0", ""), ("1", "E"), ("2", "E"), ("3", "IIE")])
@pytest.mark.parametrize("destination", ["stdout", "stderr", "file"])
def test_logging_variables(cudnn, tmp_path, destination, level, severities):
    file = tmp_path / "log"
    file.touch()
    variables = {
        "CUDNN_LOGLEVEL_DBG": level,
        "CUDNN_LOGDEST_DBG": str(file) if destination == "file" else destination,
    }
    child = run_python("-S", "-c", TWO_CALLS, cudnn.library.path, **variables)
    logs = {"stdout": child.stdout, "stderr": child.stderr, "file": file.read_text()}
    assert "".join(re.findall(r"^(\w)! ", logs.pop(destination), re.MULTILINE)) == severities
    assert not any(logs.values())


@pytest.mark.zdnn_only
def test_log_file_that_cannot_be_written(cudnn, tmp_path):
    variables = {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": str(tmp_path / "missing/log")}
    child = run_python("-S", "-c", TWO_CALLS, cudnn.library.path, **variables)
    assert child.returncode == 0
    assert "CUDNN_LOGDEST_DBG" in child.stderr
