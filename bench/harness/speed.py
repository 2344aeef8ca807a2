"""How fast programs run: the benchmarks beside their twins, the steps of x64, and start-up."""

import os
import sys
from pathlib import Path

from timing import PROGRAMS, TWIN_FLAGS, Job, Setup, mean_ratio, ms, race, run, table, times

# Each of ours, and the peer that it answers to.
RIVALS = [
    ("llvm executable", "clang"),
    ("c executable", "clang"),
    ("c executable", "gcc"),
    ("x64 run", "clang"),
    ("x64 run", "luajit"),
    ("interp run", "luajit -joff"),
    ("lua run", "lua5.4"),
]
# Our optimiser inlines these into themselves, which gains so much that they would decide a mean alone.
SELF_INLINED = ["fib", "tak"]


def sources(folder: str = ".") -> list[Path]:
    return sorted((PROGRAMS / folder).glob("*.kal"))


def contestants(setup: Setup, source: Path, tutorial: str | None) -> dict[str, Job]:
    expected = source.with_suffix(".out").read_bytes()
    jobs = {}
    for name, compiler in [("clang", "clang-19"), ("gcc", "gcc")]:
        run([compiler, *TWIN_FLAGS, source.with_suffix(".c"), "-lm", "-o", setup.work / name])
        jobs[name] = Job([setup.work / name], expected)
    for lua in ["luajit", "luajit -joff", "lua5.4"]:
        jobs[lua] = Job([*lua.split(), source.with_suffix(".lua")], expected)
    if tutorial:
        jobs["tutorial JIT"] = Job([tutorial], expected, stdin=source, answers_on_stderr=True)
    for target in ["llvm", "c"]:
        run(setup.kir("build", source, "--target", target, "-o", setup.work / target))
        jobs[f"{target} executable"] = Job([setup.work / target], expected)
    for target in ["x64", "interp", "wasm", "lua"]:
        jobs[f"{target} run"] = Job(setup.kir("run", source, "--target", target), expected)
    return jobs


def programs(setup: Setup) -> None:
    tutorial = os.environ.get("TUTORIAL_JIT")
    if not tutorial:
        print("TUTORIAL_JIT is not set, so LLVM's tutorial JIT is left out.", file=sys.stderr)
    beside_twins(setup, sources(), tutorial)


def more_programs(setup: Setup) -> None:
    """These use operators that the tutorial's JIT lacks."""
    beside_twins(setup, sources("more"), None)


def arrays(setup: Setup) -> None:
    """These check each index, which their twins in C do not."""
    beside_twins(setup, sources("arrays"), None)


def beside_twins(setup: Setup, chosen: list[Path], tutorial: str | None) -> None:
    results = [race(contestants(setup, source, tutorial), setup.rounds) for source in chosen]
    rows = [
        [
            name,
            *(f"{result[name] * 1e3:.0f}" for result in results),
            times(mean_ratio(results, name, "clang")),
        ]
        for name in results[0]
    ]
    table("CPU time in ms", ["", *(source.stem for source in chosen), "Mean to clang"], rows)
    groups = {"Geometric mean": results}
    others = [r for r, source in zip(results, chosen, strict=True) if source.stem not in SELF_INLINED]
    if len(others) < len(results):
        groups[f"Without {' and '.join(SELF_INLINED)}"] = others
    rows = [
        [
            ours,
            peer,
            *(times(mean_ratio(group, ours, peer)) for group in groups.values()),
            times(max(r[ours] / r[peer] for r in results)),
        ]
        for ours, peer in RIVALS
    ]
    table("Each target beside its peer", ["Ours", "Peer", *groups, "Worst program"], rows)


def x64_steps(setup: Setup) -> None:
    steps = ["tiling", "coalescing"]
    programs = [
        *sources(),
        *(PROGRAMS.parent / "tests/cases/eir" / name for name in ["queens.eir", "sieve.eir"]),
    ]
    results = []
    for source in programs:
        expected = source.with_suffix(".out").read_bytes()
        words = setup.kir("run", source, "--target", "x64")
        jobs = {step: Job([*words, "--disable", step], expected) for step in steps}
        # The differences are smaller than the noise of a shared machine, which only ever adds time.
        results.append(race({"whole": Job(words, expected), **jobs}, setup.rounds * 3, min))
    rows = [
        [
            step,
            *(times(result[step] / result["whole"]) for result in results),
            times(mean_ratio(results, step, "whole")),
        ]
        for step in steps
    ]
    table(
        "CPU time on x64 with one step off", ["Without", *(source.stem for source in programs), "Mean"], rows
    )


def start_up(setup: Setup) -> None:
    expected = b"Evaluated to 3.000000\n"
    lua = setup.write("one.lua", 'print(("Evaluated to %f"):format(1 + 2))\n')
    source = setup.write("one.kal", "1 + 2;\n")
    jobs = {"luajit": Job(["luajit", lua], expected)}
    for target in ["interp", "x64", "llvm"]:
        jobs[f"kir run --target {target}"] = Job(setup.kir("run", source, "--target", target), expected)
    result = race(jobs, setup.rounds * 20)
    rows = [[f"`{name}`", ms(seconds), times(seconds / result["luajit"])] for name, seconds in result.items()]
    table("A one-line program", ["Command", "CPU time", "To luajit"], rows)
