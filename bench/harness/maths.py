"""The portable maths functions beside glibc's, on arguments spread evenly over a range."""

from timing import TWIN_FLAGS, Job, Setup, race, run, table, times

# A second argument is from -3 to 3.
RANGES = [
    ("sin", -10.0, 10.0),
    ("sin", 1e9, 1e18),
    ("cos", -10.0, 10.0),
    ("tan", -1.5, 1.5),
    ("asin", -1.0, 1.0),
    ("acos", -1.0, 1.0),
    ("atan", -20.0, 20.0),
    ("atan2", -3.0, 3.0),
    ("exp", -10.0, 10.0),
    ("log", 0.001, 1000.0),
    ("log2", 0.001, 1000.0),
    ("log10", 0.001, 1000.0),
    ("pow", 0.5, 20.0),
]
COUNT, CALLS = 4096, 4096 * 2500
TARGETS = ["c", "llvm", "x64"]


def spread(low: float, high: float, step: float) -> str:
    return ", ".join(f"{low + (high - low) * (i * step % 1):.17e}" for i in range(COUNT))


def twins(name: str, low: float, high: float) -> tuple[str, str]:
    """The same loop in KIR and in C. Each prints the mean of the results."""
    xs, ys = spread(low, high, 5**0.5), spread(-3, 3, 2**0.5)
    params = ["x", "y"] if name in ("atan2", "pow") else ["x"]
    kir = f"""kir 1
entry @main
extern @{name}({", ".join("f64" for _ in params)}) -> f64
array @xs: [f64; {COUNT}] = [{xs}]
array @ys: [f64; {COUNT}] = [{ys}]
func @main() {{
  %sum = mov 0.0
  jump next
next:
  %index = and %calls, {COUNT - 1}
  %x = load @xs[%index]
  %y = load @ys[%index]
  %result = call @{name}({", ".join(f"%{param}" for param in params)})
  %sum = fadd %sum, %result
  %calls = add %calls, 1
  %more = lt %calls, {CALLS}
  branch %more, next, done
done:
  %mean = fdiv %sum, {CALLS}.0
  putf %mean
  return
}}
"""
    c = f"""#include <math.h>
#include <stdio.h>
double x[] = {{{xs}}}, y[] = {{{ys}}};
int main(void) {{
  double sum = 0;
  for (long i = 0; i < {CALLS}; i++) sum += {name}({", ".join(f"{p}[i % {COUNT}]" for p in params)});
  printf("%f", sum / {CALLS});
}}
"""
    return kir, c


def beside_glibc(setup: Setup) -> None:
    rows = []
    for name, low, high in RANGES:
        kir, c = twins(name, low, high)
        run(["gcc", *TWIN_FLAGS, setup.write("twin.c", c), "-lm", "-o", setup.work / "glibc"])
        source, expected = setup.write("loop.kir", kir), run([setup.work / "glibc"])
        for target in TARGETS:
            run(setup.kir("build", source, "--target", target, "-o", setup.work / target))
        result = race({who: Job([setup.work / who], expected) for who in ["glibc", *TARGETS]}, setup.rounds)
        ratios = [times(result[target] / result["glibc"]) for target in TARGETS]
        rows.append([f"`{name}`", f"{low:g} to {high:g}", f"{result['glibc'] / CALLS * 1e9:.1f} ns", *ratios])
    table("A call of a maths function, beside glibc's", ["Function", "Arguments", "glibc", *TARGETS], rows)
