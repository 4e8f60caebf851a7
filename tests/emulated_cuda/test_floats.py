"""Float arithmetic and conversions, against exact fractions and NumPy."""

import operator

import numpy as np
import pytest

from .driver import REGISTER_CLASSES
from .formats import BF16, E4M3, E5M2, F16, F32, F64, ROUNDINGS

FORMATS = pytest.mark.parametrize("form", [F16, BF16, F32, F64], ids=lambda form: form.name)
ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "fma": lambda a, b, c: a * b + c}
SPECIAL = [0.0, -0.0, 1.0, -2.5, np.inf, -np.inf, np.nan]


def execute(gpu, instruction, dtype, *inputs):
    sizes = [np.dtype(dtype).itemsize, *(array.itemsize for array in inputs)]
    registers = ", ".join(f"%{REGISTER_CLASSES[size]}{i}" for i, size in enumerate(sizes))
    return gpu.apply(f"{instruction} {registers};", dtype, *inputs)


def special_pairs(dtype):
    return [grid.ravel() for grid in np.meshgrid(np.array(SPECIAL, dtype), np.array(SPECIAL, dtype))]


@FORMATS
def test_arithmetic_rounds_once(gpu, form):
    is_small = form.width == 16
    operations = ARITHMETIC if is_small else ARITHMETIC | {"div": operator.truediv, "rcp": lambda a: 1 / a}
    for opcode, operation in operations.items():
        inputs = [form.samples(seed) for seed in range({"fma": 3, "rcp": 1}.get(opcode, 2))]
        exact = [operation(*map(form.value, row)) for row in zip(*inputs, strict=True)]
        for rounding in ["rn"] if is_small else ROUNDINGS:
            instruction = f"{opcode}.{rounding}.{form.name}"
            results = [] if instruction == "fma.rn.bf16" else [execute(gpu, instruction, form.dtype, *inputs)]
            if is_small:
                results.append(
                    execute(gpu, instruction + "x2", "u4", *(x.view("u4") for x in inputs)).view("u2")
                )
            for got in results:
                assert form.without_negative_zero(got) == [form.bits(x, rounding) for x in exact], instruction


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_special_values(gpu, dtype):
    a, b = special_pairs(dtype)
    name = f"f{8 * a.itemsize}"
    with np.errstate(invalid="ignore"):
        binary = {"add": a + b, "mul": a * b, "min": np.fmin(a, b), "max": np.fmax(a, b)}
    if name != "f64":
        binary |= {"min.NaN": np.minimum(a, b), "max.NaN": np.maximum(a, b)}
        binary["add.sat"] = np.clip(np.nan_to_num(binary["add"]), 0, 1)
    if name != "f16":
        binary["copysign"] = np.copysign(b, a)
    for opcode, want in binary.items():
        np.testing.assert_array_equal(execute(gpu, f"{opcode}.{name}", dtype, a, b), want, opcode)
    np.testing.assert_array_equal(execute(gpu, f"abs.{name}", dtype, a), abs(a))
    np.testing.assert_array_equal(execute(gpu, f"neg.{name}", dtype, a), -a)
    zeros = np.array([0.0, -0.0], dtype)
    assert np.signbit(execute(gpu, f"min.{name}", dtype, zeros, zeros[::-1])).all()
    assert not np.signbit(execute(gpu, f"max.{name}", dtype, zeros, zeros[::-1])).any()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_comparisons(gpu, dtype):
    a, b = special_pairs(dtype)
    unordered = np.isnan(a) | np.isnan(b)
    relations = {"num": ~unordered, "nan": unordered}
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)(a, b)
        relations |= {name: holds & ~unordered, name + "u": holds | unordered}
    register = REGISTER_CLASSES[a.itemsize]
    for name, want in relations.items():
        body = f"setp.{name}.f{8 * a.itemsize} %p0, %{register}1, %{register}2; selp.u32 %r0, 1, 0, %p0;"
        assert gpu.apply(body, "u4", a, b).tolist() == want.tolist(), name


def test_ftz_flushes_inputs_and_results(gpu):
    a, b = np.float32([1e-40, 1e-20, 3]), np.float32([1e30, 1e-20, 2])
    assert execute(gpu, "mul.ftz.f32", "f4", a, b).tolist() == [0, 0, 6]
    assert execute(gpu, "mul.f32", "f4", a, b).all()


def test_functions(gpu):
    x = np.linspace(0.01, 6, 100, dtype="f4")
    exact = x.astype(float)
    functions = {
        "ex2": np.exp2,
        "lg2": np.log2,
        "sin": np.sin,
        "cos": np.cos,
        "tanh": np.tanh,
        "sqrt": np.sqrt,
    }
    for name, function in (functions | {"rcp": np.reciprocal, "rsqrt": lambda a: a**-0.5}).items():
        np.testing.assert_allclose(execute(gpu, f"{name}.approx.f32", "f4", x), function(exact), rtol=2**-22)
    np.testing.assert_allclose(
        execute(gpu, "div.approx.f32", "f4", x, x[::-1]), exact / exact[::-1], rtol=2**-22
    )
    np.testing.assert_array_equal(execute(gpu, "sqrt.rn.f64", "f8", exact), np.sqrt(exact))
    assert execute(gpu, "ex2.approx.f16", "f2", np.float16([-2, 3])).tolist() == [0.25, 8]


def test_every_half_widens_and_comes_back(gpu):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    widened = execute(gpu, "cvt.f32.f16", "f4", halves)
    np.testing.assert_array_equal(widened, halves.astype("f4"))
    np.testing.assert_array_equal(execute(gpu, "cvt.rn.f16.f32", "f2", widened), halves)


@FORMATS
def test_conversions_between_floats(gpu, form):
    for source in (F16, BF16, F32, F64):
        if source.width == form.width:
            continue
        narrows = source.width > form.width
        x = source.samples(0)
        if narrows:  # Adds the ties between the narrow format's values, and the numbers next to them.
            below = form.samples(1, 60)
            ties = np.array(
                [source.bits((form.value(a) + form.value(int(a) - 1)) / 2) for a in below], x.dtype
            )
            x = np.concatenate([x, ties, ties + 1, ties - 1])
        for rounding in ROUNDINGS if narrows else ["rn"]:
            instruction = f"cvt{('.' + rounding) * narrows}.{form.name}.{source.name}"
            got = form.without_negative_zero(execute(gpu, instruction, form.dtype, x))
            assert got == [form.bits(source.value(a), rounding) for a in x], instruction


@FORMATS
@pytest.mark.parametrize("integer", ["i1", "u2", "i4", "u4", "i8", "u8"])
def test_conversions_with_integers(gpu, form, integer):
    limits = np.iinfo(integer)
    name = f"{'s' if limits.min else 'u'}{limits.bits}"
    x = form.samples(2, 64)
    n = np.random.default_rng(3).integers(limits.min, limits.max, 64, integer) >> (
        np.arange(64) % limits.bits
    ).astype(integer)
    for rounding, to_integer in ROUNDINGS.items():
        whole = [to_integer(form.value(a)) for a in x]
        got = execute(gpu, f"cvt.{rounding}i.{name}.{form.name}", integer, x)
        assert got.tolist() == [min(max(a, limits.min), limits.max) for a in whole]
        got = execute(gpu, f"cvt.{rounding}i.{form.name}.{form.name}", form.dtype, x)
        assert form.without_negative_zero(got) == [form.bits(a) for a in whole]
        got = execute(gpu, f"cvt.{rounding}.{form.name}.{name}", form.dtype, n)
        assert got.tolist() == [form.bits(int(a), rounding) for a in n]


def test_nan_becomes_zero_and_infinity_saturates(gpu):
    got = execute(gpu, "cvt.rzi.s32.f32", "i4", np.float32([np.nan, np.inf, -np.inf]))
    assert got.tolist() == [0, 2**31 - 1, -(2**31)]


@pytest.mark.parametrize("form", [F16, BF16], ids=lambda form: form.name)
def test_pairs_put_the_first_operand_on_top(gpu, form):
    high, low = F32.samples(4), F32.samples(5)
    values = [F32.value(a) for a in np.stack([low, high], 1).ravel()]
    got = execute(gpu, f"cvt.rz.{form.name}x2.f32", "u4", high, low).view("u2")
    assert form.without_negative_zero(got) == [form.bits(a, "rz") for a in values]
    got = execute(gpu, f"cvt.rn.relu.{form.name}x2.f32", "u4", high, low).view("u2")
    assert got.tolist() == [form.bits(max(a, 0)) for a in values]


@pytest.mark.parametrize(("form", "largest"), [(E4M3, 0x7E), (E5M2, 0x7B)], ids=["e4m3", "e5m2"])
def test_fp8(gpu, form, largest):
    codes = np.arange(largest + 1, dtype="u1")
    values = np.float32([form.value(code) for code in codes])
    signed = np.stack([codes, codes | 0x80], 1).ravel()
    got = execute(gpu, f"cvt.rn.f16x2.{form.name}x2", "u4", signed.view("u2")).view("f2")
    np.testing.assert_array_equal(got, np.stack([values, -values], 1).ravel())

    x = np.concatenate([values, (values[:-1] + values[1:]) / 2, np.float32([1e9, np.inf])])
    want = np.concatenate([codes, codes[:-1] + codes[:-1] % 2, [largest, largest]])
    got = execute(gpu, f"cvt.rn.satfinite.{form.name}x2.f32", "u2", -x, x)
    assert got.tolist() == (want | (want | 0x80) << 8).tolist()
