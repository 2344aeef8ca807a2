# The ops that Python has no operator for, and calls. An integer is never negative: it is kept modulo
# 2^32 or 2^64. An f32 is a float that one can hold.
import math
import struct
from typing import Any, NoReturn

from .prelude import trap


sqrt, copysign = math.sqrt, math.copysign


def signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def div(a: int, b: int, width: int) -> int:
    """Python's own `//` and `%` round down."""
    a, b = signed(a, width), signed(b, width)
    return (a // b if (a < 0) == (b < 0) else -(-a // b)) % (1 << width)


def rem(a: int, b: int, width: int) -> int:
    a, b = signed(a, width), abs(signed(b, width))
    return a % b if a >= 0 else -(-a % b) % (1 << width)


def by_zero(a: float, zero: float) -> float:
    return a * copysign(math.inf, zero)


def fmod(a: float, b: float) -> float:
    return math.fmod(a, b) if b and math.isfinite(a) else math.nan


def ftoi(x: float) -> int:
    if -(2.0**63) < x < 2.0**63:
        return int(x) & 0xFFFFFFFFFFFFFFFF
    return 2**63 - 1 if x > 0.0 else 2**63 if x < 0.0 else 0


def toindex(x: float) -> int:
    return ftoi(x) if x < 2.0**63 else 2**63


U32, U64, F32, F64 = map(struct.Struct, ["<I", "<Q", "<f", "<d"])


def f64_to_bits(x: float) -> Any:
    return U64.unpack(F64.pack(x))[0]


def f64_from_bits(bits: int) -> Any:
    return F64.unpack(U64.pack(bits))[0]


def to_f32(x: float) -> Any:
    """From halfway past the greatest f32 on, `pack` would raise an error."""
    return F32.unpack(F32.pack(x))[0] if abs(x) < 3.4028235677973366e38 else x * math.inf


def f32_from_bits(bits: int) -> Any:
    """A NaN's bits are moved by hand, here and back, since a conversion would make it quiet."""
    if bits & 0x7FFFFFFF <= 0x7F800000:
        return F32.unpack(U32.pack(bits))[0]
    return f64_from_bits(bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29)


def f32_to_bits(x: float) -> Any:
    if x == x:
        return U32.unpack(F32.pack(x))[0]
    bits = f64_to_bits(x)
    return bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & 0x7FFFFF


class Functions(dict[int, Any]):
    """Those of one signature, by their numbers. To look for any other is to trap."""

    def __missing__(self, number: int) -> NoReturn:
        trap(b"wrong signature" if number else b"null function")
