"""How many instructions the code of arm64 executes beside gcc's, as qemu counts them."""

import re
import subprocess
import sys
from pathlib import Path

from speed import sources
from timing import Setup, mean_ratio, run, table, times

QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
STEPS = ["tiling", "hoisting", "coalescing"]


def build_counter(setup: Setup) -> Path:
    """qemu 9 changed the interface of plugins, though not the part that this one uses."""
    major = re.findall(rb"version (\d+)", run([QEMU[0], "--version"]))[0]
    source, plugin = Path(__file__).with_name("count_instructions.c"), setup.work / "count.so"
    version = f"-DPLUGIN_VERSION={1 if int(major) < 9 else 2}"
    run(["cc", "-O2", "-shared", "-fPIC", version, source, "-o", plugin])
    return plugin


def count(plugin: Path, executable: Path, expected: bytes | None) -> float:
    done = subprocess.run([*QEMU, "-plugin", plugin, executable], capture_output=True, check=True)
    if expected not in (None, done.stdout):
        sys.exit(f"wrong result from {executable.name}\n{done.stdout[:200]!r}")
    return int(done.stderr)


def counts(setup: Setup, plugin: Path, source: Path) -> dict[str, float]:
    """gcc fuses floats, as it does for its users, so its last digits may differ."""
    expected, executable = source.with_suffix(".out").read_bytes(), setup.work / source.stem
    run(["aarch64-linux-gnu-gcc", "-O2", source.with_suffix(".c"), "-lm", "-o", executable])
    found = {"gcc": count(plugin, executable, None)}
    for name, options in {"arm64": [], **{f"without {step}": ["--disable", step] for step in STEPS}}.items():
        run(setup.kir("build", source, "--target", "arm64", *options, "-o", executable))
        found[name] = count(plugin, executable, expected)
    return found


def beside_gcc(setup: Setup) -> None:
    plugin = build_counter(setup)
    for chosen in [sources("arrays"), sources()]:
        results = [counts(setup, plugin, source) for source in chosen]
        rows = [
            ["gcc, in millions", *(f"{result['gcc'] / 1e6:,.0f}" for result in results), ""],
            *(
                [name, *(times(r[name] / r["gcc"]) for r in results), times(mean_ratio(results, name, "gcc"))]
                for name in list(results[0])[1:]
            ),
        ]
        table("Instructions executed", ["", *(source.stem for source in chosen), "Mean"], rows)
