"""The comparator accepts rounding and nothing else."""

import numpy as np
import pytest

from ..harness import (
    BFLOAT16,
    DOUBLE,
    FLOAT,
    FLOAT_TYPES,
    HALF,
    INT8,
    Tolerance,
    assert_close,
    assert_gradient,
)
from ..harness.values import Values

EXPECTED = Values("expected").uniform((4, 50), 1, 2)
every_float = pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)


def agrees(actual, expected, dtype=FLOAT, **tolerance):
    try:
        assert_close(np.asarray(actual, np.float64), expected, dtype, Tolerance(**tolerance))
    except AssertionError:
        return False
    return True


@every_float
def test_accepts_the_rounded_reference(dtype):
    assert agrees(dtype.round(EXPECTED), EXPECTED, dtype)
    assert agrees(dtype.round(EXPECTED), EXPECTED, dtype, exact=True)


@pytest.mark.parametrize(("dtype", "error"), [(FLOAT, 1e-5), (DOUBLE, 1e-13), (HALF, 3e-3), (BFLOAT16, 2e-2)])
def test_rejects_one_slightly_wrong_element(dtype, error):
    actual = EXPECTED.copy()
    actual[3, 49] += error
    assert not agrees(actual, EXPECTED, dtype)


@every_float
def test_exact_rejects_the_last_place(dtype):
    assert not agrees([1 + dtype.epsilon], [1], dtype, exact=True)


def test_rejects_tf32():
    assert not agrees(HALF.round(EXPECTED), EXPECTED, FLOAT, roundings=10000)


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_special_values_must_match(special):
    assert agrees([special, 1], [special, 1])
    assert not agrees([special, 1], [1, 1])
    assert not agrees([1, 1], [special, 1])
    assert not agrees([special, 2], [special, 1])


def test_overflow_is_rounding():
    assert agrees([np.inf], [1e5], HALF)
    assert not agrees([-np.inf], [1e5], HALF)
    assert not agrees([np.inf], [6e4], HALF)


def test_rejects_a_shape_that_would_broadcast():
    assert not agrees([[1, 1]], [1, 1])


def test_integers_round_to_even_and_saturate():
    assert agrees([0, 2, 127, -128], [0.5, 1.5, 2032, -300], INT8)
    assert not agrees([126], [127], INT8)


def test_bfloat16_rounds_to_even():
    assert BFLOAT16.round([1 + 2**-8, 1 + 3 * 2**-8, -np.inf]).tolist() == [1, 1 + 2**-6, -np.inf]
    assert np.isnan(BFLOAT16.round([np.nan])).all()


def test_finite_differences_tell_a_wrong_gradient():
    x, dy = EXPECTED, EXPECTED[::-1]
    assert_gradient(np.sin, x, dy, np.cos(x) * dy)
    with pytest.raises(AssertionError):
        assert_gradient(np.sin, x, dy, np.cos(x) * dy * 1.001)


def test_values_are_splitmix64():
    # The empty name gives seed 0, whose first output is the generator's published test value.
    assert Values("").uniform([1], 0, 1)[0] == (0xE220A8397B1DCDAF >> 11) * 2.0**-53
