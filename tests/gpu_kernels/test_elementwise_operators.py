"""Each operator of the printed map kernels, over its type's whole range and at the special values."""

import itertools
import math

import numpy as np
import pytest

from conformance.harness import DOUBLE, FLOAT
from conformance.harness.graphs import Graph
from conformance.reference.pointwise import BINARY, UNARY

EXTENDED = np.longdouble
erfc = np.vectorize(math.erfc, otypes=[float])


def gelu_tanh(x):
    return x / (1 + np.exp(-math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)))


# These keep their relative precision where the result is tiny.
FUNCTIONS = {
    **{mode: UNARY[mode] for mode in ("EXP", "LOG", "SIN", "COS", "TAN", "RSQRT")},
    "ERF": lambda x: UNARY["ERF"](x.astype(float)),
    "TANH_FWD": np.tanh,
    "SIGMOID_FWD": lambda x: 1 / (1 + np.exp(-x)),
    "ELU_FWD": lambda x: np.where(x > 0, x, np.expm1(x)),
    "SOFTPLUS_FWD": lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    "GELU_FWD": lambda x: x / 2 * erfc((-x / np.sqrt(EXTENDED(2))).astype(float)),
    "GELU_APPROX_TANH_FWD": gelu_tanh,
}
# How much a function magnifies the rounding of the argument that it hands to erfc or exp.
MAGNIFICATIONS = {"GELU_FWD": lambda x: x**2, "GELU_APPROX_TANH_FWD": lambda x: 2 * x + x**3 / 10}
EXACT = ["ABS", "NEG", "CEIL", "FLOOR", "SQRT", "RECIPROCAL", "LOGICAL_NOT"]
EXACT_BINARY = [mode for mode in BINARY if mode not in ("POW", "ATAN2", "ADD_SQUARE", "FLOOR_MOD")]

# Maps are printed alike in every profile.
pytestmark = pytest.mark.parametrize("profile", ["zluda"])
both_types = pytest.mark.parametrize("dtype", [FLOAT, DOUBLE], ids=str)


def special_values(dtype):
    limits = np.finfo(dtype.storage)
    sizes = [0, 0.5, 1, 2, 3, 2.5, 2.0**24 - 1, limits.smallest_subnormal, limits.tiny, limits.max, np.inf]
    return np.array([*sizes, *np.negative(sizes), np.nan], float)


def of_any_size(cudnn, dtype, count):
    limits = np.finfo(dtype.storage)
    exponents = cudnn.random.uniform([count], limits.minexp - limits.nmant, limits.maxexp - 1)
    return cudnn.random.uniform([count], -2, 2) * 2.0 ** np.floor(exponents)


def arguments(cudnn, dtype):
    ranges = [cudnn.random.uniform([500], -end, end) for end in (1, 4, 30, 100, 750, 1e9, 1e11)]
    near_quarter_turns = [*(np.arange(1, 50) * math.pi / 2), 6381956970095103 * 2.0**797]
    return np.concatenate(
        [special_values(dtype), of_any_size(cudnn, dtype, 2000), near_quarter_turns, *ranges]
    )


def argument_pairs(cudnn, dtype):
    pairs = [
        np.transpose(list(itertools.product(special_values(dtype), repeat=2))),
        [of_any_size(cudnn, dtype, 500), of_any_size(cudnn, dtype, 500)],
        [of_any_size(cudnn, dtype, 500), cudnn.random.uniform([500], -1, 1)],
        [cudnn.random.uniform([500], -9, 9), cudnn.random.integers([500], -30, 30)],
        [cudnn.random.uniform([500], 0.9, 1.1), cudnn.random.uniform([500], -800, 800)],
        cudnn.random.uniform([2, 500], -5, 5),
    ]
    return np.concatenate(pairs, axis=1)


def run(cudnn, mode, dtype, *operands):
    """The result, and the operands as they were stored."""
    with np.errstate(over="ignore"):
        inputs = [cudnn.input(values.reshape(1, 1, 1, -1), dtype) for values in operands]
    y, graph = cudnn.output(inputs[0].dims, dtype), Graph(cudnn)
    graph.pointwise(mode, *inputs, out=y, compute=dtype)
    graph.run()
    return y.read().ravel(), [tensor.values.ravel() for tensor in inputs]


def assert_within_units(actual, function, operands, dtype, units):
    """Units in the last place. A result below the normal numbers may be 0."""
    with np.errstate(all="ignore"):
        true = np.asarray(function(*(values.astype(EXTENDED) for values in operands)), EXTENDED)
        rounded = true.astype(dtype.storage)
        flushed = (np.abs(true) < 32 * dtype.smallest) * 32 * dtype.smallest
        is_close = np.abs(actual - true) <= units * dtype.epsilon * np.abs(true) + flushed
    is_right = (is_close & np.isfinite(rounded)) | (actual == rounded) | (np.isnan(actual) & np.isnan(true))
    is_right &= (true != 0) | (np.signbit(actual) == np.signbit(true))
    assert is_right.all(), np.transpose([*operands, actual, rounded])[~is_right][:5]


@both_types
@pytest.mark.parametrize("mode", FUNCTIONS)
def test_functions(cudnn, mode, dtype):
    actual, [x] = run(cudnn, mode, dtype, arguments(cudnn, dtype))
    units = 4 + 2 * MAGNIFICATIONS.get(mode, np.zeros_like)(np.fmin(np.abs(x), 40))
    assert_within_units(actual, FUNCTIONS[mode], [x], dtype, units)


@both_types
@pytest.mark.parametrize("mode", ["POW", "ATAN2"])
def test_functions_of_two(cudnn, mode, dtype):
    actual, operands = run(cudnn, mode, dtype, *argument_pairs(cudnn, dtype))
    assert_within_units(actual, BINARY[mode], operands, dtype, 4)


@both_types
@pytest.mark.parametrize("mode", [*EXACT, *EXACT_BINARY])
def test_correctly_rounded_operators(cudnn, mode, dtype):
    given = [arguments(cudnn, dtype)] if mode in EXACT else argument_pairs(cudnn, dtype)
    actual, operands = run(cudnn, mode, dtype, *given)
    with np.errstate(all="ignore"):
        expected = (UNARY | BINARY)[mode](*(values.astype(dtype.storage) for values in operands)).astype(
            float
        )
    np.testing.assert_array_equal(actual, expected)
    is_zero = (expected == 0) & (mode not in ("MIN", "MAX"))  # These may give either of two zeros.
    assert np.array_equal(np.signbit(actual[is_zero]), np.signbit(expected[is_zero]))


@both_types
def test_products_are_rounded_before_they_are_added(cudnn, dtype):
    b = dtype.round(cudnn.random.normal([100])).astype(dtype.storage)
    actual, _ = run(cudnn, "ADD_SQUARE", dtype, -(b * b), b)
    assert not actual.any()


@both_types
def test_select_passes_special_values(cudnn, dtype):
    x = special_values(dtype)
    condition = np.arange(x.size) % 2
    actual, _ = run(cudnn, "BINARY_SELECT", dtype, x, x[::-1], condition)
    np.testing.assert_array_equal(actual, np.where(condition, x, x[::-1]))
