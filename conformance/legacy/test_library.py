"""Versions, status names, the last error and the logging callback."""

import threading

import pytest

pytestmark = pytest.mark.unrecorded

ERROR, WARNING, INFO = 2, 4, 8


def fail_once(cudnn):
    return cudnn.library.raw.cudnnGetProperty(0, cudnn.ffi.NULL)


def last_error(cudnn, size=1024):
    text = cudnn.ffi.new("char[]", b"?" * 2000)
    cudnn.cudnnGetLastErrorString(text, size)
    assert text[size] == b"?"
    return cudnn.ffi.string(text)


def listen(cudnn, mask):
    """The severity, user data, version and status of each message from now on."""
    heard = []

    @cudnn.ffi.callback("cudnnCallback_t")
    def callback(severity, user_data, debug, _message):
        heard.append(
            (severity, int(cudnn.ffi.cast("size_t", user_data)), debug.cudnn_version, debug.cudnnStatus)
        )

    cudnn.cudnnSetCallback(mask, 1234, callback)
    cudnn.cleanup.callback(lambda _alive: cudnn.cudnnSetCallback(0, None, None), callback)
    return heard, callback


def test_properties_spell_the_version(cudnn):
    major, minor, patch = (cudnn.query("cudnnGetProperty", part) for part in range(3))
    assert cudnn.cudnnGetVersion() == major * {8: 1000, 9: 10000}[major] + minor * 100 + patch


def test_an_unknown_property_is_refused(cudnn):
    with cudnn.refused("BAD_PARAM" if cudnn.library.api.major >= 9 else "INVALID_VALUE", naming="type"):
        cudnn.query("cudnnGetProperty", 7)


def test_build_facts_are_plausible(cudnn):
    assert 11000 <= cudnn.cudnnGetCudartVersion() < 14000
    assert 900 <= cudnn.cudnnGetMaxDeviceVersion() < 2000


@pytest.mark.parametrize("part", ["Graph", "Ops", "Cnn", "Adv", "SubquadraticOps"])
def test_sub_libraries_agree(cudnn, part):
    if part == "SubquadraticOps" and cudnn.library.version < 92900:
        pytest.skip("newer than this cuDNN")
    assert cudnn.call(f"cudnn{part}VersionCheck") is None


@pytest.mark.cudnn8
@pytest.mark.parametrize("phase", ["Infer", "Train"])
@pytest.mark.parametrize("part", ["Ops", "Cnn", "Adv"])
def test_old_sub_libraries_agree(cudnn, part, phase):
    assert cudnn.call(f"cudnn{part}{phase}VersionCheck") is None


@pytest.mark.parametrize("name", ["SUCCESS", "BAD_PARAM", "NOT_SUPPORTED", "BAD_PARAM_NULL_POINTER"])
def test_a_status_has_its_name(cudnn, name):
    assert cudnn.cudnnGetErrorString(f"CUDNN_STATUS_{name}") == f"CUDNN_STATUS_{name}"


@pytest.mark.parametrize("status", [-1, 15, 1000, 2050])
def test_an_unknown_status_has_a_name_too(cudnn, status):
    assert cudnn.cudnnGetErrorString(status) == "CUDNN_UNKNOWN_STATUS"


@pytest.mark.cudnn8
def test_cudnn8_has_its_own_numbers(cudnn):
    assert 8000 <= cudnn.cudnnGetVersion() < 9000
    assert fail_once(cudnn) == 3
    assert cudnn.cudnnGetErrorString(9) == "CUDNN_STATUS_NOT_SUPPORTED"
    assert cudnn.cudnnGetErrorString(3000) == "CUDNN_UNKNOWN_STATUS"


def test_the_last_error_outlives_a_success_and_is_cleared_by_reading(cudnn):
    fail_once(cudnn)
    cudnn.query("cudnnGetProperty", 0)
    assert b"value" in last_error(cudnn)
    assert last_error(cudnn) == b""


def test_the_last_error_is_cut_to_fit(cudnn):
    fail_once(cudnn)
    assert len(last_error(cudnn, size=5)) == 4


@pytest.mark.parametrize("message", ["null", "empty"])
def test_reading_into_nothing_clears_the_last_error(cudnn, message):
    fail_once(cudnn)
    cudnn.cudnnGetLastErrorString(*((None, 5) if message == "null" else (cudnn.ffi.new("char[1]"), 0)))
    assert last_error(cudnn) == b""


def test_each_thread_has_its_own_last_error(cudnn):
    last_error(cudnn)
    thread = threading.Thread(target=fail_once, args=[cudnn])
    thread.start()
    thread.join()
    assert last_error(cudnn) == b""


@pytest.mark.parametrize(
    ("mask", "in_8", "in_9"),
    [(0, 0, ERROR), (1, 0, ERROR), (WARNING, WARNING, ERROR | WARNING), (INFO, INFO, 14), (0xFF, 14, 14)],
)
def test_the_callback_reads_back(cudnn, mask, in_8, in_9):
    _, callback = listen(cudnn, mask)
    active, user_data, function = cudnn.query("cudnnGetCallback")
    assert active == (in_9 if cudnn.library.api.major >= 9 else in_8)
    assert (user_data, function) == (cudnn.ffi.cast("void*", 1234), callback)


def test_the_callback_hears_only_what_its_mask_asks_for(cudnn):
    heard, _ = listen(cudnn, ERROR)
    cudnn.query("cudnnGetProperty", 0)
    status = fail_once(cudnn)
    assert heard == [(cudnn.CUDNN_SEV_ERROR, 1234, cudnn.library.version, status)]


def test_the_trace_names_the_call(cudnn):
    with cudnn.trace() as lines:
        cudnn.query("cudnnGetProperty", 1)
    assert "cudnnGetProperty(" in lines[0]
