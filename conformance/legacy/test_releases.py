"""Where cuDNN 8 and 9 differ in the calls that both have. None of these needs a GPU."""

import pytest

pytestmark = pytest.mark.unrecorded

ERROR, WARNING, INFO = 2, 4, 8


def fail_once(cudnn):
    status = cudnn.library.raw.cudnnGetProperty(0, cudnn.ffi.NULL)
    cudnn.library.last_error()
    return status


def listen(cudnn, mask):
    """The version and status of each message from now on."""
    heard = []
    callback = cudnn.ffi.callback(
        "cudnnCallback_t", lambda _s, _u, debug, _m: heard.append((debug.cudnn_version, debug.cudnnStatus))
    )
    cudnn.cudnnSetCallback(mask, None, callback)
    cudnn.cleanup.callback(lambda _alive: cudnn.cudnnSetCallback(0, None, None), callback)
    return heard


@pytest.mark.cudnn8
def test_cudnn8_has_its_own_numbers(cudnn):
    assert 8000 <= cudnn.cudnnGetVersion() < 9000
    assert fail_once(cudnn) == 3
    assert cudnn.cudnnGetErrorString(9) == "CUDNN_STATUS_NOT_SUPPORTED"
    assert cudnn.cudnnGetErrorString(3000) == "CUDNN_UNKNOWN_STATUS"


@pytest.mark.cudnn8
@pytest.mark.parametrize("phase", ["Infer", "Train"])
@pytest.mark.parametrize("part", ["Ops", "Cnn", "Adv"])
def test_old_sub_libraries_agree(cudnn, part, phase):
    assert cudnn.call(f"cudnn{part}{phase}VersionCheck") is None


def test_the_newest_sub_library_agrees(cudnn):
    if cudnn.library.version < 92900:
        pytest.skip("newer than this cuDNN")
    assert cudnn.cudnnSubquadraticOpsVersionCheck() is None


def test_an_unknown_property_is_refused(cudnn):
    with cudnn.refused("BAD_PARAM" if cudnn.library.api.major >= 9 else "INVALID_VALUE", naming="type"):
        cudnn.query("cudnnGetProperty", 7)


@pytest.mark.parametrize(
    ("mask", "in_8", "in_9"),
    [(0, 0, ERROR), (1, 0, ERROR), (WARNING, WARNING, ERROR | WARNING), (INFO, INFO, 14), (0xFF, 14, 14)],
)
def test_the_callback_mask_reads_back(cudnn, mask, in_8, in_9):
    listen(cudnn, mask)
    assert cudnn.query("cudnnGetCallback")[0] == (in_9 if cudnn.library.api.major >= 9 else in_8)


def test_the_callback_hears_the_callers_version_and_status(cudnn):
    heard = listen(cudnn, ERROR)
    cudnn.query("cudnnGetProperty", 0)
    status = fail_once(cudnn)
    assert heard == [(cudnn.library.version, status)]
