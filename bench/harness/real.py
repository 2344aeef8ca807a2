"""Real programs as WebAssembly, beside Wasmtime, wasm2c and wasmi.

WASM_PROGRAMS_DIR has each as NAME.wasm, with its arguments in NAME.args and its input in NAME.in.
"""

import os
import re
import sys
from pathlib import Path

from timing import Job, Setup, Words, mean_ratio, peak_kilobytes, race, run, table, times

HERE = Path(__file__).resolve().parent
# What `kir build` gives the same compilers.
C_FLAGS = ["-O2", "-march=native", "-fno-math-errno"]
RIVALS = [
    ("x64 run", "Wasmtime run"),
    ("x64 compile", "Wasmtime compile"),
    ("c executable", "wasm2c and gcc"),
    ("llvm executable", "wasm2c and clang"),
    ("interp run", "wasmi run"),
]


def by_wasm2c(setup: Setup, module: Path, compiler: str) -> Path:
    source, executable = setup.work / "program.c", setup.work / f"wasm2c-{compiler}"
    run(["wasm2c", module, "-n", "program", "-o", source])
    imports = re.findall(r"(Z_wasi_snapshot_preview1Z_\w+)\(", source.with_suffix(".h").read_text())
    refusals = "".join(f"__attribute__((weak)) int {name}(void) {{ return 52; }}\n" for name in imports)
    parts = [source, HERE / "wasm2c_host.c", setup.write("refusals.c", refusals)]
    run([compiler, *C_FLAGS, "-w", "-I", setup.work, *parts, "-lwasm-rt-impl", "-lm", "-o", executable])
    return executable


def given(module: Path) -> tuple[list[str], Path]:
    """Its arguments and its input."""
    arguments, stdin = module.with_suffix(".args"), module.with_suffix(".in")
    args = arguments.read_text().splitlines() if arguments.exists() else []
    return args, stdin if stdin.exists() else Path(os.devnull)


def measure(setup: Setup, module: Path) -> dict[str, float]:
    args, stdin = given(module)
    wasmtime: Words = [setup.bin.parent / "wasmtime/bin/python", HERE / "under_wasmtime.py"]
    expected = run([*wasmtime, "run", module, *args], stdin)
    for target in ["c", "llvm"]:
        run(setup.kir("build", module, "--target", target, "-o", setup.work / target))
    runs: dict[str, Words] = {
        "Wasmtime run": [*wasmtime, "run", module],
        "x64 run": setup.kir("run", module, "--target", "x64", "--"),
        "wasm2c and gcc": [by_wasm2c(setup, module, "gcc")],
        "c executable": [setup.work / "c"],
        "wasm2c and clang": [by_wasm2c(setup, module, "clang-19")],
        "llvm executable": [setup.work / "llvm"],
        "wasmi run": [setup.bin.parent / "wasmi/bin/wasmi", module],
        "interp run": setup.kir("run", module, "--target", "interp", "--"),
    }
    jobs = {name: Job([*words, *args], expected, stdin) for name, words in runs.items()}
    jobs["Wasmtime compile"] = Job([*wasmtime, "compile", module])
    jobs["x64 compile"] = Job(to_object(setup, module))
    result = race({**jobs, "Python": Job([*wasmtime, "start"])}, setup.rounds)
    start = result.pop("Python")
    return {name: seconds - start * name.startswith("Wasmtime") for name, seconds in result.items()}


def to_object(setup: Setup, module: Path) -> Words:
    return [setup.bin / "kbackend", module, "--target", "x64", "--emit", "obj"]


def beside_engines(setup: Setup) -> None:
    folder = os.environ.get("WASM_PROGRAMS_DIR")
    if not folder:
        print("WASM_PROGRAMS_DIR is not set, so the real programs are left out.", file=sys.stderr)
        return
    modules = sorted(Path(folder).resolve().glob("*.wasm"))
    results = [measure(setup, module) for module in modules]
    names = [module.stem for module in modules]
    rows = [[name, *(f"{result[name] * 1e3:,.0f}" for result in results)] for name in results[0]]
    peaks = [f"{peak_kilobytes(to_object(setup, module)) / 1e3:.0f} MB" for module in modules]
    table("CPU time in ms", ["", *names], [*rows, ["x64 compile, memory", *peaks]])
    rows = [
        [ours, peer, *(times(r[ours] / r[peer]) for r in results), times(mean_ratio(results, ours, peer))]
        for ours, peer in RIVALS
    ]
    table("Each target beside its peer", ["Ours", "Peer", *names, "Geometric mean"], rows)
