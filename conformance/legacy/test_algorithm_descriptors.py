"""cuDNN 8's algorithm descriptors and timing records."""

import numpy as np
import pytest

pytestmark = pytest.mark.cudnn8


def descriptor(cudnn, algorithm):
    desc = cudnn.create("AlgorithmDescriptor")
    cudnn.cudnnSetAlgorithmDescriptor(desc, [algorithm])
    return desc


def algorithm_of(cudnn, desc):
    return cudnn.query("cudnnGetAlgorithmDescriptor", desc).algo


def saved(cudnn, desc):
    space = np.zeros(cudnn.query("cudnnGetAlgorithmSpaceSize", cudnn.handle, desc), np.uint8)
    cudnn.cudnnSaveAlgorithm(cudnn.handle, desc, space, space.size)
    return space


def test_a_copy_is_independent(cudnn):
    source, copy = descriptor(cudnn, 2), descriptor(cudnn, 0)
    cudnn.cudnnCopyAlgorithmDescriptor(source, copy)
    cudnn.cudnnSetAlgorithmDescriptor(source, [1])
    assert (algorithm_of(cudnn, source), algorithm_of(cudnn, copy)) == (1, 2)


def test_a_saved_algorithm_is_restored(cudnn):
    space, restored = saved(cudnn, descriptor(cudnn, 2)), descriptor(cudnn, 0)
    cudnn.cudnnRestoreAlgorithm(cudnn.handle, space, space.size, restored)
    assert algorithm_of(cudnn, restored) == 2


def test_too_little_space_is_refused(cudnn):
    desc = descriptor(cudnn, 2)
    space = saved(cudnn, desc)
    with cudnn.refused("BAD_PARAM"):
        cudnn.cudnnSaveAlgorithm(cudnn.handle, desc, space, space.size - 1)
    with cudnn.refused("BAD_PARAM"):
        cudnn.cudnnRestoreAlgorithm(cudnn.handle, space, space.size - 1, desc)


def test_foreign_bytes_are_not_restored(cudnn):
    desc = descriptor(cudnn, 2)
    with cudnn.refused("NOT_SUPPORTED"):
        cudnn.cudnnRestoreAlgorithm(cudnn.handle, np.zeros(256, np.uint8), 256, desc)
    assert algorithm_of(cudnn, desc) == 2


def test_timing_records_hold_what_is_set(cudnn):
    records = cudnn.ffi.new("cudnnAlgorithmPerformance_t[2]")
    desc = cudnn.query("cudnnCreateAlgorithmDescriptor")  # NVIDIA's library frees it with the record.
    cudnn.cudnnCreateAlgorithmPerformance(records, 2)
    cudnn.cudnnSetAlgorithmPerformance(records[1], desc, "CUDNN_STATUS_NOT_SUPPORTED", 1.5, 12)
    assert cudnn.query("cudnnGetAlgorithmPerformance", records[1]) == (desc, 9, 1.5, 12)
    own_descriptor, status, *_ = cudnn.query("cudnnGetAlgorithmPerformance", records[0])
    assert own_descriptor not in (desc, cudnn.ffi.NULL) and status == 0
    cudnn.cudnnDestroyAlgorithmPerformance(records, 2)
    assert list(records) == [cudnn.ffi.NULL] * 2
