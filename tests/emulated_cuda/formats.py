"""Float formats in exact arithmetic. Values are passed as their bits."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}


@dataclass
class Format:
    name: str
    exponent_bits: int
    mantissa_bits: int

    def __post_init__(self):
        self.width = 1 + self.exponent_bits + self.mantissa_bits
        self.dtype = np.dtype(f"u{self.width // 8}")
        self.bias = 2 ** (self.exponent_bits - 1) - 1
        self.sign = 1 << self.width - 1
        self.infinity = self.sign - (1 << self.mantissa_bits)

    def value(self, bits):
        """The value of a finite number."""
        exponent, mantissa = divmod(int(bits) % self.sign, 1 << self.mantissa_bits)
        steps = mantissa + (bool(exponent) << self.mantissa_bits)
        magnitude = steps * Fraction(2) ** (max(exponent, 1) - self.bias - self.mantissa_bits)
        return -magnitude if int(bits) & self.sign else magnitude

    def bits(self, value, rounding="rn"):
        """The bits of a rounded value. Every zero is positive."""
        value = Fraction(value)
        exponent = value.numerator.bit_length() - value.denominator.bit_length()
        exponent = max(exponent - (abs(value) < Fraction(2) ** exponent), 1 - self.bias)
        steps = abs(ROUNDINGS[rounding](value / Fraction(2) ** (exponent - self.mantissa_bits)))
        overflows_to_infinity = rounding in ("rn", "rm" if value < 0 else "rp")
        largest = self.infinity - (not overflows_to_infinity)
        magnitude = min((exponent + self.bias - 1 << self.mantissa_bits) + steps, largest)
        return magnitude | self.sign * (value < 0) if steps else 0

    def without_negative_zero(self, array):
        return np.where(array == self.sign, 0, array).tolist()

    def samples(self, seed, count=200):
        """Finite, nonzero numbers: extremes, any bits, and numbers near 1 that often round from a tie."""
        generator = np.random.default_rng(seed)
        extremes = [1, (1 << self.mantissa_bits) - 1, 1 << self.mantissa_bits, self.infinity - 1]
        anywhere = generator.integers(1, self.infinity, count // 2 - len(extremes)).tolist()
        short = [self.bits(Fraction(int(n), 256)) for n in generator.integers(1, 8192, count // 2)]
        magnitudes = np.array(extremes + anywhere + short, self.dtype)
        return magnitudes | generator.integers(0, 2, count).astype(self.dtype) * self.dtype.type(self.sign)


F16, BF16, F32, F64 = Format("f16", 5, 10), Format("bf16", 8, 7), Format("f32", 8, 23), Format("f64", 11, 52)
E4M3, E5M2 = Format("e4m3", 4, 3), Format("e5m2", 5, 2)
