"""A checked convolution, to show that the library still works."""

from conformance.legacy.convolution import PASSES, Call, shape


def convolve(cudnn, size):
    for direction in PASSES:
        Call(cudnn, direction, shape((2, 8, 3, 5, size), (8, 8, 3, 3, 3), padding=1)).run_and_check()
