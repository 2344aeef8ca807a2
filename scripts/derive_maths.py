"""Derives the numbers in kir/library/maths with mpmath.

It writes tables.kir, and in the other files the last number of each line that ends in `# {FORMULA}`.
"""

import argparse
import re
import sys
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

FOLDER = Path(__file__).resolve().parent.parent / "kir/library/maths"
mp.prec = 300

# A number of mpmath, which has no annotations.
Real = Any


def head(value: Real, bits: int) -> Real:
    """The value, rounded to so many bits."""
    with mp.workprec(bits):
        return +value


def tail(value: Real, bits: int) -> Real:
    return value - head(value, bits)


def literal(value: Real) -> str:
    return repr(float(value)).replace("e+", "e")


@dataclass(frozen=True)
class Series:
    """A polynomial for `function` from `low` to `high`. An error counts `weight` times in the result."""

    name: str
    meaning: str
    terms: int
    low: Real
    high: Real
    function: Callable[[Real], Real]
    weight: Callable[[Real], Real]

    def points(self, count: int) -> list[Real]:
        """Chebyshev's, at which least squares come near the least worst error."""
        middle, radius = (self.low + self.high) / 2, (self.high - self.low) / 2
        return [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count)]

    def error(self, coefficients: Sequence[float], x: Real) -> Real:
        return (self.function(x) - sum(c * x**power for power, c in enumerate(coefficients))) * self.weight(x)

    def fit(self) -> list[float]:
        """Rounds one coefficient at a time, so that the later ones make up for it."""
        points = self.points(64)
        found: list[float] = []
        for first in range(self.terms):
            rows = mp.matrix(
                [[x**power * self.weight(x) for power in range(first, self.terms)] for x in points]
            )
            errors = mp.matrix([self.error(found, x) for x in points])
            with mp.workprec(600):
                found.append(float(mp.lu_solve(rows.T * rows, rows.T * errors)[0]))
        return found

    def text(self) -> str:
        """By Estrin's scheme, whose products do not wait for each other."""
        coefficients = self.fit()
        worst = max(abs(self.error(coefficients, x)) for x in self.points(1000))
        lines: list[str] = []

        def emit(op: str, a: str, b: str) -> str:
            lines.append(f"  %{len(lines) + 1} = {op} {a}, {b}\n")
            return f"%{len(lines)}"

        terms, power = [literal(c) for c in coefficients], "%x"
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [emit("fadd", emit("fmul", power, upper), lower) for lower, upper in pairs] + odd_one
            if len(terms) > 1:
                power = emit("fmul", power, power)
        return (
            f"# {self.meaning}. It adds a relative error of at most 2^{float(mp.log(worst, 2)):.1f}.\n"
            f"func @maths.{self.name}_series(%x: f64) -> f64 {{\n{''.join(lines)}  return {terms[0]}\n}}\n"
        )


def of_root(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda square: function(mp.sqrt(square))


def all_series() -> list[Series]:
    # The tail of `pow`'s exponent and the rounding of k each take r a little past half a step.
    half_step, eighth_turn = mp.ln2 / 512 + 746 * mp.mpf(2) ** -23, mp.pi / 4 + mp.mpf(2) ** -20
    rests = [rest for index in range(256) for rest in log_rests(index, log_inverse(index))]
    low, high = mp.mpf(float(min(rests))), mp.mpf(float(max(rests)))
    zero, square = mp.zero, eighth_turn**2
    return [
        Series(
            "exp",
            "(e^x - 1 - x) / x^2",
            3,
            -half_step,
            half_step,
            lambda x: (mp.exp(x) - 1 - x) / x**2,
            lambda x: x**2,
        ),
        Series("log", "(ln(1 + x) - x) / x^2", 5, low, high, lambda x: (mp.log1p(x) - x) / x**2, abs),
        Series(
            "pow",
            "(ln(1 + x) - x + x^2 / 2) / x^3",
            6,
            low,
            high,
            lambda x: (mp.log1p(x) - x + x**2 / 2) / x**3,
            lambda x: x**2,
        ),
        Series("sin", "(sin(r) - r) / r^3 for x = r^2", 6, zero, square, of_root(odd_rest(mp.sin)), abs),
        Series(
            "cos",
            "(cos(r) - 1 + r^2 / 2) / r^4 for x = r^2",
            6,
            zero,
            square,
            of_root(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4),
            of_root(lambda r: r**4 / mp.cos(r)),
        ),
        Series(
            "tan",
            "(3 - r^2 - 3 r cot(r)) / r^4 for x = r^2",
            8,
            zero,
            square,
            of_root(lambda r: (3 - r**2 - 3 * r * mp.cot(r)) / r**4),
            of_root(lambda r: r**3 * mp.tan(r) / 3),
        ),
        Series("asin", "(asin(r) - r) / r^3 for x = r^2", 13, zero, 0.25, of_root(odd_rest(mp.asin)), abs),
        Series("atan", "(atan(r) - r) / r^3 for x = r^2", 5, zero, 2**-8, of_root(odd_rest(mp.atan)), abs),
    ]


def odd_rest(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda r: (function(r) - r) / r**3


def log_rests(index: int, n: int) -> list[Fraction]:
    """m n / 512 - 1 at both ends of the interval of m."""
    return [Fraction(256 + end, 256) * Fraction(n, 512) - 1 for end in (index, index + 1)]


def log_inverse(index: int) -> int:
    """On either side of x = 1 it makes the table's term 0, so that nothing cancels there."""
    n = {0: 512, 255: 256}.get(index, round(512 * 256 / (256.5 + index)))
    worst = max(map(abs, log_rests(index, n)))
    assert worst <= Fraction(1, 256), "r must fit in 53 bits"
    sums = [abs(mp.log(mp.mpf(limit) / n)) for limit in (512, 256) if limit != n]
    assert min(sums) >= float(worst), "adding r to the head must lose only bits of r"
    return n


def array(name: str, meaning: str, kind: str, items: Sequence[str], length: int = 0) -> str:
    rows = textwrap.fill(", ".join(items), 110, initial_indent="  ", subsequent_indent="  ")
    return f"# {meaning}\narray @maths.{name}: [{kind}; {length or len(items)}] = [\n{rows}]\n"


def floats(name: str, meaning: str, values: Sequence[Real], length: int = 0) -> str:
    return array(name, meaning, "f64", [literal(value) for value in values], length)


def all_arrays() -> list[str]:
    steps = [mp.mpf(2) ** (mp.mpf(i) / 256) for i in range(256)]
    inverses = [log_inverse(index) for index in range(256)]
    logs = [mp.log(mp.mpf(512) / n) for n in inverses]
    log_heads = [mp.nint(log * 2**43) / 2**43 for log in logs]
    arcs = [mp.atan((16 + i % 16) * 2 ** (i // 16) / mp.mpf(256)) for i in range(129)]
    with mp.workprec(1400):
        bits = int(2 / mp.pi * 2 ** (64 * 20))
    words = [hex((bits >> 64 * (20 - i)) % 2**64) for i in range(21)]
    return [
        floats("exp_steps", "2^(i / 256)", steps),
        floats("exp_step_errors", "Their relative errors.", [head(s / float(s) - 1, 24) for s in steps]),
        floats("fine_powers", "2^(i - 2)", [2.0 ** (i - 2) for i in range(32)]),
        floats(
            "coarse_powers",
            "2^(32 i + 2), for i from 0 to 31 and then from -32 to -1.",
            [2.0 ** (32 * i + 2) for i in [*range(32), *range(-32, 0)]],
        ),
        array("log_inverses", "n, for m from 1 + i / 256.", "i64", [str(n) for n in inverses]),
        floats("log_heads", "ln(512 / n), to a multiple of 2^-43.", log_heads),
        floats("log_tails", "The rest of it.", [log - h for log, h in zip(logs, log_heads, strict=True)]),
        floats("atan_heads", "atan of each number of 5 bits from 1/16 to 16.", arcs, 256),
        floats("atan_tails", "The rest of it.", [tail(arc, 53) for arc in arcs], 256),
        array("two_over_pi", "The bits of 2 / pi, with the point after the first word.", "i64", words, 32),
    ]


def with_constants(text: str) -> str:
    names = {"head": head, "tail": tail, "pi": +mp.pi, "ln2": +mp.ln2, "ln10": +mp.ln10}
    return re.sub(r"\S+(  # \{(.*)\})$", lambda m: literal(eval(m[2], names)) + m[1], text, flags=re.M)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file would change")
    is_check = parser.parse_args().check
    files = {path: with_constants(path.read_text()) for path in FOLDER.glob("*.kir")}
    files[FOLDER / "tables.kir"] = "\n".join(
        [
            "# The series and tables of the maths functions. scripts/derive_maths.py writes this file.\n",
            "kir 2\n",
            *(series.text() for series in all_series()),
            *all_arrays(),
        ]
    )
    for path, text in files.items():
        if not is_check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is not what this script derives")


if __name__ == "__main__":
    main()
