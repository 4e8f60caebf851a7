"""Programs written against a release keep working: the interface may grow, and nothing else."""

import pytest

from . import interface


@pytest.fixture(scope="module")
def current():
    return interface.current()


def test_nothing_is_removed_or_changed(current):
    assert len(interface.promised()) > 1500
    assert sorted(interface.promised() - current) == []


def test_each_kind_of_fact_is_found(current):
    assert {
        "file libcudnn_graph.so.9",
        "export cudnnCreate@@libcudnn.so.8",
        "cudnn8 enum CUDNN_STATUS_BAD_PARAM = 3",
        "cudnn9 enum CUDNN_STATUS_BAD_PARAM = 2000",
        "cudnn9 struct cudnnFraction_t, 16 bytes: numerator@0 int64_t; denominator@8 int64_t",
        "zdnn.h cudnnStatus_t zdnnBindHandle (cudnnHandle_t, zdnnQueueType_t, void *)",
        "python zdnn.Library.create parameter 1: kind",
        "command zdnn run --device",
        "setting ZDNN_DEVICE",
    } - current == set()
