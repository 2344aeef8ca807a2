"""How fast our own stages are, and how they grow with their input."""

from collections.abc import Callable

from timing import Job, Setup, Words, ms, peak_kilobytes, race, run, table, times


def chain(count: int) -> str:
    links = (f"def f{i}(x) if x < 0 then x else f{i - 1}(x) + {i};\n" for i in range(1, count))
    return f"def f0(x) x;\n{''.join(links)}f{count - 1}(getchard() + 2);\n"


def long_sum(count: int) -> str:
    return f"def f(x) {' + '.join(f'x * {i}' for i in range(count))};\nf(getchard());\n"


def else_ifs(count: int) -> str:
    tests = "".join(f"if x < {i} then x * {i} else\n" for i in range(count))
    return f"def f(x) {tests}0;\nf(getchard() + {count});\n"


def loops(count: int) -> str:
    body = "".join(f"(for i = 0, i < x in s = s + i * {i}) :\n" for i in range(count))
    return f"def f(x) var s = 0 in {body}s;\nf(getchard() + 4);\n"


SHAPES: list[tuple[str, Callable[[int], str], int]] = [
    ("chained functions", chain, 5_000),
    ("terms in a sum", long_sum, 10_000),
    ("else-ifs", else_ifs, 5_000),
    ("loops in one function", loops, 2_000),
]


def growth(setup: Setup) -> None:
    stages: dict[str, Words] = {
        "kfront": [setup.bin / "kfront"],
        "kir opt": setup.kir("opt"),
        "interp run": setup.kir("run", "--target", "interp"),
        "x64 run": setup.kir("run", "--target", "x64"),
    }
    rows = []
    for name, shape, count in SHAPES:
        small, large = setup.write("small.kal", shape(count)), setup.write("large.kal", shape(count * 10))
        cells = []
        for words in stages.values():
            result = race({"small": Job([*words, small]), "large": Job([*words, large])}, setup.rounds)
            memory = peak_kilobytes([*words, large]) / peak_kilobytes([*words, small])
            cells.append(f"{ms(result['large'])}: {result['large'] / result['small']:.0f}x, {memory:.0f}x")
        rows.append([f"{count * 10:,} {name}", *cells])
    table("CPU time, then time and memory as multiples of a tenth of the input", ["Input", *stages], rows)


def front_end(setup: Setup) -> None:
    # Lua takes at most 131,071 functions in a file, so each has ten lines.
    count = 100_000
    kal = """def f{i}(x y)
  if x < y then
    x * {i} + y
  else
    var a = x - y,
        b = x * y + 1 in
      if a < b then
        f{j}(a, b) + 2
      else
        a * a - b;
"""
    lua = """function f{i}(x, y)
  if x < y then
    return x * {i} + y
  else
    local a = x - y
    local b = x * y + 1
    if a < b then
      return f{j}(a, b) + 2
    else
      return a * a - b end end end
"""
    kal_file, lua_file = (
        setup.write(name, "".join(form.format(i=i, j=max(i - 1, 0)) for i in range(count)))
        for name, form in [("many.kal", kal), ("many.lua", lua)]
    )
    jobs = {"luac5.4 -p": Job(["luac5.4", "-p", lua_file]), "kfront": Job([setup.bin / "kfront", kal_file])}
    result = race(jobs, setup.rounds)
    rows = [
        [f"`{name}`", ms(seconds), times(seconds / result["luac5.4 -p"])] for name, seconds in result.items()
    ]
    table("Reading a million lines", ["Command", "CPU time", "To luac"], rows)


def back_end(setup: Setup) -> None:
    form = """def g{i}(n x)
  var sum = 0, scale = x * {i}.5 in
    (for k = 0, k < n in
      if k * scale < sum then sum = sum - sqrt(k + x) else sum = sum + k * k / (scale + 1)) :
    if sum < {i} then sum else g{j}(n - 1, sum * 0.5) + 1;
"""
    source = setup.write("thousand.kal", "".join(form.format(i=i, j=i // 2) for i in range(1000)))
    kir = setup.work / "thousand.kir"
    run([setup.bin / "kfront", "--lib", source, "-o", kir])
    jobs = {
        target: Job([setup.bin / "kbackend", kir, "--target", target, "--emit", "obj"])
        for target in ["x64", "llvm"]
    }
    result = race(jobs, setup.rounds)
    rows = [[target, ms(seconds), times(seconds / result["x64"])] for target, seconds in result.items()]
    table("From KIR text to an object at -O2, for 1,000 functions", ["Target", "CPU time", "To x64"], rows)
