"""Where zdnn differs from NVIDIA's library on purpose. docs/conformance.md lists these."""

import numpy as np
import pytest

from ..harness import DOUBLE, FLOAT, HALF, nchw, nhwc
from ..reference.pooling import Pooling
from .convolution import PASSES, PLAIN, Call, find, shape
from .descriptors import shape_descriptors
from .pooling import MODES, check_forward, pooling_descriptor

pytestmark = pytest.mark.zdnn_only


@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", [FLOAT, HALF, DOUBLE], ids=str)
@pytest.mark.parametrize(("value", "propagate_nan"), [(-np.inf, True), (-np.inf, False), (np.nan, False)])
def test_maximum_starts_from_minus_infinity(cudnn, value, propagate_nan, dtype, layout):
    x = cudnn.input(np.full((1, 2, 3, 3), value), dtype, layout)
    check_forward(cudnn, Pooling("MAX", (2, 2), (1, 1), (2, 2), propagate_nan), x, layout)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("padding", [0, 2], ids=["past-the-end", "in-the-padding"])
def test_window_that_covers_nothing(cudnn, padding, mode):
    x = cudnn.input(cudnn.random.integers((1, 1, 4, 4)))
    check_forward(cudnn, Pooling(mode, (2, 2), (padding, padding), (2, 2)), x, y_dims=(1, 1, 4, 4))


def test_negative_pooling_padding_is_refused(cudnn):
    with cudnn.refused(naming="paddingA"):
        pooling_descriptor(cudnn, Pooling("MAX", (2, 2), (0, -1), (1, 1)))


@pytest.mark.parametrize("direction", PASSES)
def test_find_refuses_a_wrong_shape(cudnn, direction):
    call = Call(cudnn, direction, PLAIN)
    call.tensors["y"].desc = cudnn.tensor_descriptor((2, 7, 7, 6))
    with cudnn.refused(naming="yDesc"):
        find(cudnn, call, "Find", 1)


def test_heuristics_refuse_a_request_for_nothing(cudnn):
    with cudnn.refused(naming="requestedAlgoCount"):
        find(cudnn, Call(cudnn, "Forward", PLAIN), "v7", 0)


def test_filters_must_fill_their_groups(cudnn):
    descriptors = shape_descriptors(cudnn, shape((1, 4, 5, 5), (3, 2, 3, 3)))
    with cudnn.refused(naming="filterDesc"):
        cudnn.query("cudnnGetConvolution2dForwardOutputDim", *descriptors)


def test_convolution_reads_overlapping_strides(cudnn):
    Call(cudnn, "Forward", PLAIN, layouts=((7, 3, 2, 1), nchw, nchw)).run_and_check()
