"""The Python bindings."""

import pickle

import numpy as np
import pytest

import zdnn

ONE, ZERO = np.float32(1), np.float32(0)


@pytest.fixture(scope="module", params=[9, 8])
def library(request):
    return zdnn.Library(zdnn.library_path(request.param))


def add(library, source, target, alpha=ONE):
    handle = library.create()
    library.cudnnAddTensor(handle, alpha, library.tensor(source), source, ONE, library.tensor(target), target)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_views_are_read_and_written_in_place(library, dtype):
    source = np.arange(24, dtype=dtype).reshape(1, 4, 2, 3).transpose(0, 2, 3, 1)
    whole = np.ones((1, 2, 3, 8), dtype)
    target, scalar = whole[..., 1::2], np.float64 if dtype == np.float64 else np.float32
    descriptors = library.tensor(source), library.tensor(target)
    library.cudnnAddTensor(
        library.create(), scalar(2), descriptors[0], source, scalar(1), descriptors[1], target
    )
    assert np.array_equal(target, 2 * source + 1)
    assert (whole[..., ::2] == 1).all()


@pytest.mark.parametrize("channels_last", [False, True])
def test_a_filter_takes_its_format_from_the_array(library, channels_last):
    array = np.zeros((4, 3, 2, 5), np.float32)
    array = np.moveaxis(array, -1, 1) if channels_last else array
    dims, (dtype, layout, rank) = np.zeros(4, np.int32), np.zeros((3, 1), np.int32)
    library.cudnnGetFilterNdDescriptor(library.filter(array), 4, dtype, layout, rank, dims)
    assert tuple(dims) == array.shape
    assert layout[0] == (library.CUDNN_TENSOR_NHWC if channels_last else library.CUDNN_TENSOR_NCHW)


def test_a_bad_status_raises_and_the_raw_layer_returns_it(library):
    with pytest.raises(zdnn.CudnnError, match="cudnnGetProperty: CUDNN_STATUS_BAD_PARAM") as raised:
        library.cudnnGetProperty(library.MAJOR_VERSION, None)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (
        error.status
        == library.raw.cudnnGetProperty(0, library.ffi.NULL)
        == {9: 2000, 8: 3}[library.api.major]
    )
    assert error.reason == "cudnnGetProperty: value must not be NULL"


@pytest.mark.parametrize("alpha", [1.0, 1, True, -2, 65536])
def test_a_python_number_is_not_guessed_at(library, alpha):
    array = np.zeros((1, 1, 1, 1), np.float32)
    with pytest.raises(TypeError, match=r"alpha .* np\.float32"):
        add(library, array, array, alpha)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("three", [np.float64(3), np.float32(3), np.float16(3), np.int64(3), np.array([3.0])])
def test_a_numpy_scalar_becomes_the_type_that_cudnn_reads(library, dtype, three):
    source, target = np.full((2, 1, 1, 1, 2), 2, dtype)
    add(library, source, target, three)
    assert (target == 8).all()
    library.cudnnSetTensor(library.create(), library.tensor(target), target, three)
    assert (target == 3).all()


def test_alpha_may_be_an_address(library):
    (source, target), alpha = np.ones((2, 1, 1, 1, 2), np.float32), np.array(3, np.float32)
    add(library, source, target, alpha.ctypes.data)
    assert (target == 4).all()


def test_scalars_follow_a_descriptor_that_the_raw_layer_has_changed(library):
    array = np.ones((1, 1, 1, 2))
    descriptor = library.tensor(array.astype(np.float32))
    library.raw.cudnnSetTensor4dDescriptor(descriptor, 0, library.CUDNN_DATA_DOUBLE, *array.shape)
    library.cudnnScaleTensor(library.create(), descriptor, array, np.float64(3))
    assert (array == 3).all()


def test_a_read_only_array_is_not_written(library):
    array = np.zeros((1, 1, 1, 1), np.float32)
    array.flags.writeable = False
    with pytest.raises(ValueError, match="C is written to"):
        add(library, array, array)


@pytest.mark.parametrize(
    ("array", "error"),
    [
        (np.zeros(2, np.int64), TypeError),
        (np.zeros(2, np.float32), TypeError),
        (np.zeros(2, ">i4"), TypeError),
        (np.zeros(4, np.int32)[::2], ValueError),
    ],
)
def test_an_array_must_fit_a_typed_pointer(library, array, error):
    with pytest.raises(error, match="value"):
        library.cudnnGetProperty(0, array)


@pytest.mark.parametrize("dtype", [np.complex64, ">f4"])
def test_a_type_that_cudnn_lacks_is_refused(library, dtype):
    with pytest.raises(TypeError, match="no data type"):
        library.tensor(np.zeros((1, 1, 1, 1), dtype))


def test_a_wrong_argument_count_shows_the_prototype(library):
    with pytest.raises(TypeError, match=r"cudnnGetProperty\(libraryPropertyType type, int\* value\)"):
        library.cudnnGetProperty(0)


def test_unknown_names_are_attribute_errors(library):
    assert not hasattr(library, "cudnnNothing") and not hasattr(library, "CUDNN_NOTHING")
    assert hasattr(library, "cudnnSaveAlgorithm") == (library.api.major == 8)
