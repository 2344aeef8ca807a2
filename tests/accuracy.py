"""Measures the worst error of each portable maths function against mpmath, and fails at 1 ULP.

An error below 1 ULP also means that a result is exact wherever the true value is a double.
"""

import argparse
import math
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

Pair = tuple[float, float]

FUNCTIONS = "sin cos tan asin acos atan atan2 exp log log2 log10 pow".split()
mp.prec = 160

# Reads pairs of doubles, and writes a double for each.
PROGRAM = """kir 2
entry @main
extern @{name}({types}) -> f64
array @bytes: [u8; 16]
func @main() {{
read:
  %byte = getc
  %has_ended = lt %byte, 0
  branch %has_ended, done, keep
keep:
  store @bytes[%count], %byte
  %count = add %count, 1
  %count = and %count, 15
  branch %count, read, work
work:
  %x = load.f64 @bytes[0]
  %y = load.f64 @bytes[8]
  %result = call @{name}({args})
  store.f64 @bytes[0], %result
  host write(1, @bytes[0], 8)
  jump read
done:
  return
}}
"""


def sample(name: str, rng: random.Random) -> Iterator[Pair]:
    """One pair of arguments of each kind that is common or hard for the function."""

    def scaled(low: int, high: int) -> float:
        return math.ldexp(rng.choice([-1, 1]) * rng.uniform(1, 2), rng.randint(low, high))

    def anything() -> float:
        return scaled(-1074, 1022)

    near_one = 1 + scaled(-53, -2)
    if name in ("sin", "cos", "tan"):
        turns = rng.getrandbits(rng.randint(1, 40)) * math.pi / 2
        singles = [anything(), scaled(-30, 30), rng.uniform(-10, 10), turns + scaled(-60, -1)]
    elif name in ("asin", "acos"):
        singles = [scaled(-1074, -1), rng.uniform(-1, 1), 1 - abs(scaled(-53, -1)), scaled(-9, -3) - 0.5]
    elif name == "atan":
        singles = [anything(), scaled(-30, 60), scaled(-6, 5), rng.uniform(-2, 2)]
    elif name == "exp":
        singles = [scaled(-60, 8), rng.uniform(-10, 10), rng.uniform(-746, 710), rng.uniform(-746, -707)]
    elif name == "atan2":
        far = scaled(-1074, 1010)
        yield from [(anything(), anything()), (scaled(-9, 9), scaled(-9, 9)), (far, far * scaled(0, 6))]
        yield scaled(-1074, -1000), scaled(-1074, -1000)
        return
    elif name == "pow":
        for base in [abs(anything()), near_one, rng.uniform(0.01, 20)]:
            yield base, rng.uniform(-746, 710) / (math.log(base) or 1)
        yield rng.randint(-99, 99) or 1, rng.randint(-12, 12)
        return
    else:
        whole_power = float(f"1e{rng.randint(0, 22)}") if name == "log10" else 2.0 ** rng.randint(-1074, 1023)
        singles = [
            abs(anything()),
            near_one,
            rng.uniform(0.5, 2),
            rng.choice([whole_power, rng.uniform(1, 1e3)]),
        ]
    yield from ((x, 0.0) for x in singles)


def error(found: float, true: Any) -> float:  # noqa: ANN401
    """In units of the last place of the true value."""
    if math.isnan(found):
        return math.inf
    if math.isinf(found):
        return 0 if true * math.copysign(1, found) > sys.float_info.max else math.inf
    exponent = max(mp.frexp(true)[1], -1021) if true else -1021
    return float(mp.ldexp(abs(found - true), 53 - exponent))


def measure(kir: Path, target: str, count: int, name: str) -> tuple[float, Pair]:
    rng, has_two = random.Random(name), name in ("atan2", "pow")
    pairs = [pair for _ in range(count // 4) for pair in sample(name, rng)]
    with tempfile.NamedTemporaryFile("w", suffix=".kir") as source:
        types, args = ("f64, f64", "%x, %y") if has_two else ("f64", "%x")
        print(PROGRAM.format(name=name, types=types, args=args), file=source, flush=True)
        given = b"".join(struct.pack("<dd", *pair) for pair in pairs)
        results = subprocess.check_output([kir, "run", source.name, "--target", target], input=given)
    exact: Callable[..., Any] = {"log2": lambda x: mp.log(x, 2), "pow": mp.power}.get(name) or getattr(
        mp, name
    )
    found = zip(struct.iter_unpack("<d", results), pairs, strict=True)
    return max((error(result, exact(*pair[: 1 + has_two])), pair) for (result,), pair in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kir", type=Path, help="the command")
    parser.add_argument("--target", default="c")
    parser.add_argument("--count", type=int, default=1_000_000, help="arguments for each function")
    args = parser.parse_args()
    print("| Function | Worst error in ULP | At |\n| --- | ---: | --- |")
    worst = 0.0
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(measure, args.kir, args.target, args.count), FUNCTIONS)
        for name, (ulps, (x, y)) in zip(FUNCTIONS, results, strict=True):
            print(f"| `{name}` | {ulps:.3f} | {x!r}{f', {y!r}' if y else ''} |", flush=True)
            worst = max(worst, ulps)
    if worst >= 1:
        sys.exit("an error has reached 1 ULP")


if __name__ == "__main__":
    main()
