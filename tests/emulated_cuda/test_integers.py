"""Integer and bit instructions, against Python's unbounded integers."""

import itertools
import operator
import random

import numpy as np
import pytest

from .driver import REGISTER_CLASSES

INTEGERS = ["u16", "u32", "u64", "s16", "s32", "s64"]
BITS = ["b16", "b32", "b64"]
WORDS = ["u32", "u64", "s32", "s64"]


def width(name):
    return int(name[1:])


def wrap(value, name):
    value %= 1 << width(name)
    return value - (1 << width(name)) if name[0] == "s" and value >> width(name) - 1 else value


def clamp(value, name):
    top = 1 << width(name) - (name[0] == "s")
    return min(max(value, -top if name[0] == "s" else 0), top - 1)


def samples(name):
    if name == "count":
        return [0, 1, 5, 15, 16, 17, 31, 32, 33, 63, 64, 70]
    generator, top = random.Random(name), 1 << width(name) - 1
    values = [
        0,
        1,
        3,
        -1,
        -7,
        top,
        top - 1,
        *(generator.getrandbits(width(name) >> i // 3) for i in range(5)),
    ]
    return [wrap(value, name) for value in values]


def check(gpu, instruction, result, operands, reference, prelude=""):
    """Runs the instruction, or the `prelude` alone, on all combinations of the operands' samples."""
    rows = list(itertools.product(*map(samples, operands)))
    widths = [width(name.replace("count", "u32")) for name in (result, *operands)]
    columns = [
        np.array([value % (1 << bits) for value in column], f"u{bits // 8}")
        for column, bits in zip(zip(*rows, strict=True), widths[1:], strict=True)
    ]
    registers = ", ".join(f"%{REGISTER_CLASSES[bits // 8]}{i}" for i, bits in enumerate(widths))
    got = gpu.apply(prelude or f"{instruction} {registers};", f"u{widths[0] // 8}", *columns)
    assert got.tolist() == [reference(*row) % (1 << widths[0]) for row in rows], instruction


def quotient(a, b):
    return -1 if b == 0 else abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


@pytest.mark.parametrize("name", INTEGERS)
def test_arithmetic(gpu, name):
    binary = {
        "add": operator.add,
        "sub": operator.sub,
        "mul.lo": operator.mul,
        "mul.hi": lambda a, b: a * b >> width(name),
        "div": quotient,
        "rem": lambda a, b: a - quotient(a, b) * b,
        "min": min,
        "max": max,
    }
    for opcode, reference in binary.items():
        check(gpu, f"{opcode}.{name}", name, [name] * 2, reference)
    check(gpu, f"mad.lo.{name}", name, [name] * 3, lambda a, b, c: a * b + c)
    check(gpu, f"mad.hi.{name}", name, [name] * 3, lambda a, b, c: (a * b >> width(name)) + c)
    if width(name) < 64:
        wide = f"{name[0]}{2 * width(name)}"
        check(gpu, f"mul.wide.{name}", wide, [name] * 2, operator.mul)
        check(gpu, f"mad.wide.{name}", wide, [name, name, wide], lambda a, b, c: a * b + c)
    if name[0] == "s":
        check(gpu, f"abs.{name}", name, [name], abs)
        check(gpu, f"neg.{name}", name, [name], operator.neg)


def test_saturation_and_packed_bytes(gpu):
    check(gpu, "add.sat.s32", "s32", ["s32"] * 2, lambda a, b: clamp(a + b, "s32"))
    check(gpu, "sub.sat.s32", "s32", ["s32"] * 2, lambda a, b: clamp(a - b, "s32"))
    for sign in "us":

        def dot(a, b, c, byte=f"{sign}8"):
            return c + sum(wrap(a >> i, byte) * wrap(b >> i, byte) for i in range(0, 32, 8))

        def pack(a, b, c, byte=f"{sign}8"):
            return c << 16 | clamp(a, byte) % 256 << 8 | clamp(b, byte) % 256

        def product(a, b, part=f"{sign}24"):
            return wrap(a, part) * wrap(b, part)

        check(gpu, f"dp4a.{sign}32.{sign}32", "b32", ["b32"] * 3, dot)
        check(gpu, f"cvt.pack.sat.{sign}8.s32.b32", "b32", ["s32"] * 3, pack)
        check(gpu, f"mul24.lo.{sign}32", "b32", ["b32"] * 2, product)


@pytest.mark.parametrize("name", BITS)
def test_logic(gpu, name):
    for opcode, reference in {"and": operator.and_, "or": operator.or_, "xor": operator.xor}.items():
        check(gpu, f"{opcode}.{name}", name, [name] * 2, reference)
    check(gpu, f"not.{name}", name, [name], operator.invert)
    check(gpu, f"shl.{name}", name, [name, "count"], operator.lshift)
    if name != "b16":
        check(gpu, f"popc.{name}", "u32", [name], int.bit_count)
        check(gpu, f"clz.{name}", "u32", [name], lambda a: width(name) - a.bit_length())
        check(gpu, f"brev.{name}", name, [name], lambda a: int(f"{a:0{width(name)}b}"[::-1], 2))


@pytest.mark.parametrize("name", INTEGERS)
def test_right_shifts_and_comparisons(gpu, name):
    check(gpu, f"shr.{name}", name, [name, "count"], operator.rshift)
    for relation in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, relation)
        check(gpu, f"set.{relation}.s32.{name}", "s32", [name] * 2, lambda a, b, holds=holds: -holds(a, b))


def test_predicates(gpu):
    body = """
        setp.lt.s32 %p1, %r1, 0; setp.hi.and.u32 %p2, %r2, 2, !%p1;
        not.pred %p2, %p2; selp.b64 %d0, %d3, -5, %p2;"""
    check(gpu, "selp", "b64", ["s32", "u32", "b64"], lambda a, b, c: -5 if b > 2 and a >= 0 else c, body)


@pytest.mark.parametrize("name", WORDS)
def test_bit_fields(gpu, name):
    top = width(name) - 1

    def extract(a, start, length):
        sign = name[0] == "s" and length > 0 and a >> min(start + length - 1, top) & 1
        return sum(
            (a >> start + i & 1 if i < length and start + i <= top else sign) << i for i in range(top + 1)
        )

    def insert(field, base, start, length):
        mask = (1 << length) - 1 << start
        return base & ~mask | field << start & mask

    check(gpu, f"bfe.{name}", name, [name, "count", "count"], extract)
    if name[0] == "u":
        check(gpu, f"bfi.b{width(name)}", name, [name, name, "count", "count"], insert)


def test_funnel_shifts_and_permutation(gpu):
    def permute(a, b, selectors):
        picked = [
            ((b << 32 | a) >> 8 * (selectors >> 4 * i & 7) & 255, selectors >> 4 * i & 8) for i in range(4)
        ]
        return int.from_bytes(
            bytes(255 * (byte >> 7) if signed else byte for byte, signed in picked), "little"
        )

    operands = ["b32", "b32", "count"]
    check(gpu, "shf.l.wrap.b32", "b32", operands, lambda a, b, n: (b << 32 | a) << n % 32 >> 32)
    check(gpu, "shf.r.clamp.b32", "b32", operands, lambda a, b, n: (b << 32 | a) >> min(n, 32))
    check(gpu, "prmt.b32", "b32", ["b32"] * 3, permute)
    check(gpu, "bfind.shiftamt.u32", "b32", ["b32"], lambda a: 32 - a.bit_length() if a else -1)


def test_packing(gpu):
    swap_halves = "mov.b32 {%h1, %h2}, %r1; mov.b32 %r0, {%h2, %h1};"
    check(gpu, "mov", "b32", ["b32"], lambda a: a >> 16 | a << 16, swap_halves)
    rotate = "mov.b64 {%h1, %h2, %h3, %h4}, %d1; mov.b64 %d0, {%h2, %h3, %h4, %h1};"
    check(gpu, "mov", "b64", ["b64"], lambda a: a >> 16 | a << 48, rotate)
    check(gpu, "mov", "b64", ["b32", "b32"], lambda a, b: a | b << 32, "mov.b64 %d0, {%r1, %r2};")


@pytest.mark.parametrize("source", ["u8", "s8", *INTEGERS])
def test_conversions_between_integers(gpu, source):
    """The registers have 64 bits, so that they are wider than most of the types."""
    for target in ["u8", "s8", *INTEGERS]:
        for modifier, fit in ("", wrap), (".sat", clamp):

            def reference(a, target=target, fit=fit):
                return fit(wrap(a, source), target)

            check(gpu, f"cvt{modifier}.{target}.{source}", "b64", ["b64"], reference)
            check(gpu, f"cvt{modifier}.{target}.{source}", f"b{max(16, width(target))}", ["b64"], reference)
