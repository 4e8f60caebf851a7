"""zdnn's own CPU convolutions: Winograd, the product of patches and the depthwise kernels.

The shapes here cross the edges of their blocks, slabs and thread shares.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ..harness import FLOAT, FLOAT_TYPES, HALF, nchw, nhwc, strategies
from ..harness.child import run_function
from .convolution import PASSES, Call, shape

pytestmark = pytest.mark.zdnn_only

DIRECT = {"Forward": 3, "BackwardData": 2, "BackwardFilter": 2}
WINOGRAD = {"Forward": 6, "BackwardData": 4, "BackwardFilter": 5}

WINOGRAD_SHAPES = {
    "several-blocks": shape((2, 150, 13, 15), (70, 150, 3, 3), padding=1),
    "several-slabs": shape((3, 17, 40, 90), (9, 17, 3, 3), padding=(2, 0)),
    "few-tiles": shape((1, 96, 4, 4), (80, 96, 3, 3), padding=1, flip=True),
    "stride-2": shape((2, 70, 21, 140), (35, 70, 3, 3), padding=1, stride=2),
    "1d": shape((2, 40, 333), (48, 40, 3), padding=1),
    "1d-stride-2": shape((2, 40, 333), (48, 40, 3), padding=1, stride=2, flip=True),
}
DIRECT_SHAPES = {
    "deep": shape((3, 900, 7, 7), (53, 900, 1, 1)),
    "wide": shape((1, 20, 5, 5), (1700, 20, 1, 1)),
    "many-pixels": shape((3, 19, 37, 41), (23, 19, 1, 1)),
    "one-pixel": shape((5, 33, 1, 1), (47, 33, 1, 1)),
    "one-channel": shape((2, 1, 30, 31), (1, 1, 1, 1)),
    "strided-1x1": shape((2, 40, 23, 38), (24, 40, 1, 1), stride=2),
    "stem": shape((2, 3, 45, 61), (20, 3, 7, 7), padding=3, stride=2),
    "deep-window": shape((2, 50, 12, 19), (18, 50, 3, 3), padding=1, stride=2),
    "depthwise-bands": shape((2, 3, 90, 70), (3, 1, 5, 5), padding=2),
    "depthwise-strided": shape((3, 5, 75, 67), (5, 1, 3, 4), (1, 2), (2, 3), flip=True),
    "depthwise-many-channels": shape((2, 150, 41, 19), (150, 1, 5, 3), (2, 0), 2, flip=True),
    "depthwise-dilated": shape((1, 4, 20, 21), (4, 1, 3, 3), padding=5, dilation=3),
}

every_pass = pytest.mark.parametrize("direction", PASSES)
both_layouts = pytest.mark.parametrize("layout", [nchw, nhwc])


def steps_of(cudnn, call, algorithm):
    with cudnn.trace() as lines:
        call.run(algorithm)
    return "\n".join(line for line in lines if " step " in line)


def check_winograd(call):
    call.run_and_check(WINOGRAD[call.direction], roundings=max(call.terms, 1024))
    if call.dtype is FLOAT and (call.alpha, call.beta) == (1, 0):
        expected = call.reference()
        assert np.linalg.norm(call.output.read() - expected) <= 2e-5 * np.linalg.norm(expected)


@every_pass
@both_layouts
@pytest.mark.parametrize("name", WINOGRAD_SHAPES)
def test_winograd(cudnn, name, layout, direction):
    check_winograd(Call(cudnn, direction, WINOGRAD_SHAPES[name], layouts=(layout,) * 3, exact=False))


def given_any_call(shapes):
    return given(
        shape=shapes,
        dtype=strategies.float_types,
        layouts=st.tuples(strategies.layouts, strategies.packed_layouts, strategies.layouts),
        scales=strategies.blends,
    )


@st.composite
def winograd_shapes(draw):
    stride, channels, filters = draw(st.integers(1, 2)), draw(st.integers(1, 40)), draw(st.integers(1, 40))
    padding = tuple(draw(st.lists(st.integers(0, 3), min_size=1, max_size=2)))
    sizes = [max(1, 3 - 2 * pad) + draw(st.integers(0, 18)) for pad in padding]
    x, w = (draw(st.integers(1, 3)), channels, *sizes), (filters, channels, *[3] * len(padding))
    return shape(x, w, padding, stride, flip=draw(st.booleans()))


@every_pass
@given_any_call(winograd_shapes())
def test_any_winograd(cudnn, direction, shape, dtype, layouts, scales):
    check_winograd(Call(cudnn, direction, shape, dtype, layouts, *scales, exact=False))


@every_pass
@both_layouts
@pytest.mark.parametrize("name", DIRECT_SHAPES)
def test_direct(cudnn, name, layout, direction):
    Call(cudnn, direction, DIRECT_SHAPES[name], layouts=(layout,) * 3).run_and_check(DIRECT[direction])


@every_pass
@both_layouts
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize(
    "name", ["deep-window", "strided-1x1", "stem", "depthwise-strided", "depthwise-many-channels"]
)
def test_direct_converts_as_it_goes(cudnn, name, dtype, layout, direction):
    Call(cudnn, direction, DIRECT_SHAPES[name], dtype, (layout,) * 3).run_and_check(DIRECT[direction])


@st.composite
def depthwise_shapes(draw):
    def pair(low, high):
        return tuple(draw(st.integers(low, high)) for _ in range(2))

    channels, window, padding, dilation = (
        draw(st.sampled_from([16, 23, 140])),
        pair(1, 5),
        pair(0, 4),
        pair(1, 2),
    )
    sizes = [(taps - 1) * gap + extra for taps, gap, extra in zip(window, dilation, pair(1, 24), strict=True)]
    return shape(
        (2, channels, *sizes), (channels, 1, *window), padding, pair(1, 3), dilation, flip=draw(st.booleans())
    )


@pytest.mark.parametrize("direction", ["Forward", "BackwardData"])
@given_any_call(depthwise_shapes())
def test_any_depthwise_of_many_channels(cudnn, direction, shape, dtype, layouts, scales):
    Call(cudnn, direction, shape, dtype, layouts, *scales).run_and_check(DIRECT[direction])


def test_depthwise_gradient_keeps_infinity_to_its_taps(cudnn):
    call = Call(cudnn, "BackwardFilter", shape((1, 2, 12, 12), (2, 1, 3, 3)))
    values = call.first.values.copy()
    values[0, 1, 5, 11] = np.inf
    call.first.write(values)
    call.second.write(np.abs(call.second.values) + 1)
    call.run_and_check()


def winograd_is_used_unless_ruled_out(cudnn):
    for direction in PASSES:
        call = Call(cudnn, direction, shape((2, 64, 28, 28), (64, 64, 3, 3), padding=1))
        assert "winograd" in steps_of(cudnn, call, 1)
        assert "winograd" not in steps_of(cudnn, call, DIRECT[direction])
        call.check()


def winograd_is_never_used(cudnn):
    call = Call(cudnn, "Forward", WINOGRAD_SHAPES["several-blocks"])
    assert "winograd" not in steps_of(cudnn, call, WINOGRAD["Forward"])
    call.check()


def run_every_kernel(cudnn):
    for direction in PASSES:
        for layout, dtype in [(nchw, FLOAT), (nhwc, HALF)]:
            for name in ["several-blocks", "stride-2"]:
                check_winograd(
                    Call(cudnn, direction, WINOGRAD_SHAPES[name], dtype, (layout,) * 3, exact=False)
                )
            for name in ["deep", "many-pixels", "stem", "depthwise-strided", "depthwise-many-channels"]:
                Call(cudnn, direction, DIRECT_SHAPES[name], dtype, (layout,) * 3).run_and_check(
                    DIRECT[direction]
                )


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        (winograd_is_used_unless_ruled_out, {}),
        (winograd_is_never_used, {"ZDNN_WINOGRAD": " Off"}),
        (run_every_kernel, {"ZDNN_MAX_ISA": "baseline", "OMP_NUM_THREADS": "1"}),
        (run_every_kernel, {"ZDNN_MAX_ISA": "avx2"}),
        (run_every_kernel, {"OMP_NUM_THREADS": "7", "OMP_WAIT_POLICY": "passive"}),
    ],
    ids=["chosen", "turned-off", "baseline", "avx2", "seven-threads"],
)
def test_with_settings(cudnn, function, settings):
    child = run_function(cudnn, function, ZDNN_DEVICE="cpu", **settings)
    assert child.returncode == 0, child.stderr
