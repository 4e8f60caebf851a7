"""Bad calls of the three convolution passes and the bias gradient."""

import pytest

from ..harness import DOUBLE, FLOAT, HALF
from ..harness.faults import check_bad_call, described, nulls, unset
from ..reference.convolution import Convolution
from .convolution import PASSES, PLAIN, Call, convolution_descriptor, filter_descriptor, shape

# What each pass calls x, w and y.
NAMES = {"Forward": ("x", "w", "y"), "BackwardData": ("dx", "w", "dy"), "BackwardFilter": ("x", "dw", "dy")}


def a_filter(dims, dtype=FLOAT):
    return lambda cudnn: filter_descriptor(cudnn, dims, dtype)


def a_convolution(rank=2, compute=FLOAT):
    ones = (1,) * rank
    return lambda cudnn: convolution_descriptor(cudnn, Convolution(ones, ones, ones), compute)


def faults(x, w, y):
    return {
        **nulls("handle", "alpha", "beta", "convDesc", x, w, y, f"{x}Desc", f"{w}Desc", f"{y}Desc"),
        "algo-unknown": 99,
        "algo-negative": -1,
        f"{x}Desc-unset": unset("TensorDescriptor"),
        f"{x}Desc-channels": described((2, 3, 7, 6)),
        f"{x}Desc-rank": described((2, 4, 7, 6, 1)),
        f"{x}Desc-type": described(PLAIN.x, HALF),
        f"{w}Desc-unset": unset("FilterDescriptor"),
        f"{w}Desc-channels": a_filter((8, 3, 3, 3)),
        f"{w}Desc-rank": a_filter((8, 4, 3, 3, 1)),
        f"{w}Desc-type": a_filter(PLAIN.w, HALF),
        f"{y}Desc-batch": described((1, 8, 7, 6)),
        f"{y}Desc-channels": described((2, 7, 7, 6)),
        f"{y}Desc-smaller": described((2, 8, 6, 6)),
        f"{y}Desc-larger": described((2, 8, 8, 6), FLOAT, (300, 36, 4, 1)),
        f"{y}Desc-type": described(PLAIN.y, HALF),
        "convDesc-unset": unset("ConvolutionDescriptor"),
        "convDesc-rank": a_convolution(rank=3),
        "convDesc-half": a_convolution(compute=HALF),
        "convDesc-double": a_convolution(compute=DOUBLE),
    }


BAD_CALLS = {direction: faults(*NAMES[direction]) for direction in PASSES}


@pytest.mark.parametrize(("direction", "fault"), [(d, fault) for d in PASSES for fault in BAD_CALLS[d]])
def test_bad_call(cudnn, direction, fault):
    good = Call(cudnn, direction, PLAIN).arguments()
    check_bad_call(cudnn, f"cudnnConvolution{direction}", good, fault, BAD_CALLS[direction][fault])


@pytest.mark.parametrize(("dtype", "compute"), [(DOUBLE, FLOAT), (HALF, DOUBLE)], ids=str)
def test_wrong_compute_type(cudnn, dtype, compute):
    with cudnn.refused("NOT_SUPPORTED", naming="convDesc"):
        Call(cudnn, "Forward", PLAIN, dtype, compute=compute).run()


def test_filter_larger_than_the_input(cudnn):
    """oneDNN rounds the negative size towards zero, and accepts an output of 1."""
    call = Call(cudnn, "Forward", shape((1, 1, 3, 3), (1, 1, 3, 3), stride=2))
    arguments = call.arguments() | {"xDesc": cudnn.tensor_descriptor((1, 1, 2, 2))}
    with cudnn.refused(None):
        cudnn.cudnnConvolutionForward(*arguments.values())


BAD_BIAS_CALLS = {
    **nulls("handle", "alpha", "dyDesc", "dy", "beta", "dbDesc", "db"),
    "dbDesc-channels": described((1, 3, 1, 1)),
    "dbDesc-batch": described((2, 4, 1, 1), FLOAT, (1, 1, 1, 1)),
    "dbDesc-width": described((1, 4, 1, 2), FLOAT, (1, 1, 1, 1)),
    "dbDesc-rank": described((1, 4, 1, 1, 1)),
    "dbDesc-type": described((1, 4, 1, 1), HALF),
}


@pytest.mark.parametrize("fault", BAD_BIAS_CALLS)
def test_bad_backward_bias(cudnn, fault):
    dy, db = cudnn.input(cudnn.random.integers(PLAIN.x)), cudnn.output((1, 4, 1, 1))
    name = "cudnnConvolutionBackwardBias"
    good = cudnn.named(name, cudnn.handle, cudnn.scalar(1), dy.desc, dy, cudnn.scalar(0), db.desc, db)
    check_bad_call(cudnn, name, good, fault, BAD_BIAS_CALLS[fault])
