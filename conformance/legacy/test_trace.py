"""What the trace shows: the arguments, the kernels and the plan cache."""

import re

import pytest

from ..harness import FLOAT, FLOAT_TYPES, nchw, nhwc
from .convolution import PASSES, PLAIN, Call, shape

pytestmark = pytest.mark.zdnn_only

ORDINARY = {
    "stem": shape((1, 3, 32, 32), (64, 3, 7, 7), padding=3, stride=2),
    "3x3": shape((2, 32, 14, 14), (32, 32, 3, 3), padding=1),
    "1x1": shape((2, 64, 7, 7), (32, 64, 1, 1)),
    "strided": shape((2, 32, 14, 14), (64, 32, 1, 1), stride=2),
    "depthwise": shape((2, 32, 14, 14), (32, 1, 3, 3), padding=1),
    "grouped": shape((2, 32, 7, 7), (32, 4, 3, 3), padding=1),
    "dilated": shape((1, 16, 14, 14), (16, 16, 3, 3), padding=2, dilation=2),
    "odd-channels": shape((1, 19, 9, 9), (21, 19, 3, 3), flip=True),
    "1d": shape((1, 16, 50), (16, 16, 3), padding=1),
    "3d": shape((1, 8, 4, 6, 6), (8, 8, 3, 3, 3), padding=1),
}


def traced(cudnn, call):
    with cudnn.trace() as lines:
        call.run()
    call.check()
    return "\n".join(lines)


def assert_no_reference_kernel(trace):
    steps = re.findall(r"\bstep (.*)", trace)
    assert steps, trace
    assert not [step for step in steps if re.search(r"\bref(\b|_)", step)], steps


@pytest.mark.parametrize("direction", PASSES)
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_shapes_avoid_reference_kernels(cudnn, name, layout, direction):
    assert_no_reference_kernel(traced(cudnn, Call(cudnn, direction, ORDINARY[name], FLOAT, (layout,) * 3)))


@pytest.mark.parametrize("direction", PASSES)
@pytest.mark.parametrize("layout", [nchw, nhwc])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_blends_of_every_type_avoid_reference_kernels(cudnn, dtype, layout, direction):
    assert_no_reference_kernel(
        traced(cudnn, Call(cudnn, direction, ORDINARY["3x3"], dtype, (layout,) * 3, 2, 0.5))
    )


def test_trace_shows_the_arguments(cudnn):
    call = Call(cudnn, "Forward", PLAIN)
    line = re.search(r"cudnnConvolutionForward\(.*", traced(cudnn, call))[0]
    assert f"x={call.first.address:#x}" in line
    assert "algo=CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM" in line
    assert re.search(r"xDesc=\{[^}]*2\D+4\D+7\D+6", line)


@pytest.mark.parametrize("direction", PASSES)
def test_plan_is_found_by_value(cudnn, direction):
    """The second call has descriptors and pointers of its own."""
    unique = shape((1, 5, 13, 3), (7, 5, 2, 1))
    assert "plan cache miss" in traced(cudnn, Call(cudnn, direction, unique))
    assert "plan cache miss" not in traced(cudnn, Call(cudnn, direction, unique))
    assert "plan cache hit" in traced(cudnn, Call(cudnn, direction, unique))


@pytest.mark.parametrize("layout", [nchw, nhwc])
def test_weights_may_change_behind_their_pointer(cudnn, layout):
    call = Call(cudnn, "Forward", ORDINARY["3x3"], FLOAT, (layout,) * 3)
    for _ in range(3):
        call.second.write(cudnn.random.integers(call.second.dims))
        call.run_and_check()


@pytest.mark.parametrize("direction", PASSES)
def test_cached_plan_keeps_no_scalars(cudnn, direction):
    for alpha, beta in [(2, 0.5), (4, 0.25), (1, 0), (1, 1), (-1, 0), (0.5, 0)]:
        Call(cudnn, direction, PLAIN, alpha=alpha, beta=beta).run_and_check()
