"""The targets js, go, java and python: beside C, and on real programs beside wasm2js and pywasm.

Each time is less that of a program of one line on the same target.
"""

import os
import re
import sys
from pathlib import Path

from real import HERE, given
from speed import sources
from timing import TWIN_FLAGS, Job, Setup, Words, mean_ratio, race, run, table, times

COMPILED = ["js", "go", "java"]
GROUPS = {"arrays": "arrays", "programs": ".", "more-programs": "more"}


def built(setup: Setup, source: Path, target: str) -> Path:
    executable = setup.work / f"{source.stem}-{target}"
    run(setup.kir("build", source, "--target", target, "-o", executable))
    return executable


def start_up_times(setup: Setup) -> dict[str, float]:
    source = setup.write("one.kal", "1 + 2;\n")
    jobs = {target: Job([built(setup, source, target)]) for target in [*COMPILED, "python"]}
    jobs["wasm2js"] = Job(["node", setup.write("empty.mjs", "")])
    return race(jobs, setup.rounds * 3)


def net(setup: Setup, jobs: dict[str, Job], start_up: dict[str, float]) -> dict[str, float]:
    return {name: seconds - start_up.get(name, 0) for name, seconds in race(jobs, setup.rounds).items()}


def beside_twin(setup: Setup, source: Path, start_up: dict[str, float]) -> dict[str, float]:
    run(["clang-19", *TWIN_FLAGS, source.with_suffix(".c"), "-lm", "-o", setup.work / "twin"])
    executables = {"clang": setup.work / "twin", **{name: built(setup, source, name) for name in COMPILED}}
    expected = source.with_suffix(".out").read_bytes()
    return net(setup, {name: Job([path], expected) for name, path in executables.items()}, start_up)


def beside_twins(setup: Setup) -> None:
    start_up = start_up_times(setup)
    table("Start-up in ms", list(start_up), [[f"{seconds * 1e3:.0f}" for seconds in start_up.values()]])
    everything = []
    for title, folder in GROUPS.items():
        results = [beside_twin(setup, source, start_up) for source in sources(folder)]
        rows = [
            [name, *(times(r[name] / r["clang"]) for r in results), times(mean_ratio(results, name, "clang"))]
            for name in COMPILED
        ]
        table(f"To clang, on {title}", ["", *(source.stem for source in sources(folder)), "Mean"], rows)
        everything += results
    table("To clang, on all", COMPILED, [[times(mean_ratio(everything, name, "clang")) for name in COMPILED]])


def by_wasm2js(setup: Setup, module: Path) -> Words:
    code = run(["wasm2js", "--enable-sign-ext", "-O", module]).decode()
    code = re.sub(r"import \{ (\w+) \} from .*", r'var \1 = call("\1");', code)
    start = "start(() => memory.buffer, _start);"
    return ["node", setup.write("wasm2js.mjs", (HERE / "wasm2js_host.mjs").read_text() + code + start)]


def measure(setup: Setup, module: Path, start_up: dict[str, float]) -> dict[str, float]:
    """NAME.native is the same program for this machine, and NAME.brief has the arguments of a short run."""
    args, stdin = given(module)
    x64 = setup.kir("run", module, "--target", "x64", "--")
    runs: dict[str, Words] = {"x64 run": x64, **{name: [built(setup, module, name)] for name in COMPILED}}
    native, brief = module.with_suffix(".native"), module.with_suffix(".brief")
    if native.exists():
        runs["wasm2js"] = by_wasm2js(setup, module)
    expected = run([*x64, *args], stdin)
    jobs = {name: Job([*words, *args], expected, stdin) for name, words in runs.items()}
    if native.exists():
        jobs["native"] = Job([native, *args], None, stdin)
    if brief.exists():
        args = brief.read_text().splitlines()
        expected = run([*x64, *args], stdin)
        pywasm: Words = [setup.bin.parent / "pywasm/bin/python", "-m", "pywasm", "--wasi=preview1", module]
        jobs["python"] = Job([built(setup, module, "python"), *args], expected, stdin)
        jobs["pywasm"] = Job([*pywasm, *(f"--wasi-args={arg}" for arg in args)], expected, stdin)
    return net(setup, jobs, start_up)


def on_real_programs(setup: Setup) -> None:
    folder = os.environ.get("WASM_PROGRAMS_DIR")
    if not folder:
        print("WASM_PROGRAMS_DIR is not set, so the real programs are left out.", file=sys.stderr)
        return
    start_up, modules = start_up_times(setup), sorted(Path(folder).resolve().glob("*.wasm"))
    results = [measure(setup, module, start_up) for module in modules]
    names = ["native", "x64 run", "wasm2js", *COMPILED, "pywasm", "python"]
    rows = [[name, *(f"{r[name] * 1e3:,.0f}" if name in r else "" for r in results)] for name in names]
    table("CPU time in ms", ["", *(module.stem for module in modules)], rows)
    rivals = [("js", "wasm2js"), ("go", "native"), ("java", "native"), ("python", "pywasm")]
    rows = [
        [ours, peer, *(times(r[ours] / r[peer]) if peer in r else "" for r in results)]
        for ours, peer in rivals
    ]
    table("Each target beside its peer", ["Ours", "Peer", *(module.stem for module in modules)], rows)
