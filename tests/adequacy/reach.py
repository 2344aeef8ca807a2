"""Measures which lines of the optimiser, the analyses and the backends generated programs reach."""

import argparse
import json
import os
import shutil
import subprocess
from pathlib import Path

from building import ROOT, cargo

AREAS = {
    "Optimiser": "kir/src/opt/",
    "Analyses": "kir/src/analysis/",
    "SSA": "kir/src/ssa/",
    "interp": "backends/src/interp/fast/",
    "The machine layer": "backends/src/machine/",
    "x64": "backends/src/x64/",
    "c": "backends/src/c/",
    "llvm": "backends/llvm/src/",
    "wasm": "backends/src/wasm/",
    "lua": "backends/src/lua/",
    "Expression trees": "backends/src/expressions/",
}
# The optimiser and the analyses must each come to this.
LEAST_PERCENT = 95


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the build and the profiles")
    parser.add_argument("--llvm", default="19", help="the version of llvm-profdata and llvm-cov")
    parser.add_argument("--count", default="200", help="how many programs of each kind")
    args = parser.parse_args()
    work = args.work.resolve()
    profiles = work / "profiles"

    # Build scripts are instrumented too, and must not write into the source tree.
    variables = {"RUSTFLAGS": "-Cinstrument-coverage", "LLVM_PROFILE_FILE": str(profiles / "%4m.profraw")}
    features = ["--no-default-features", "--features", f"llvm{args.llvm}"]
    cargo(ROOT, work, ["build", *features], variables).check_returncode()
    shutil.rmtree(profiles, ignore_errors=True)
    kir, llvm = work / "release/kir", work / "release/kbackend-llvm"
    fuzz = ["fuzz", "--count", args.count, "--timeout", "60", "-o", work / "findings"]
    subprocess.run([kir, *fuzz], env=os.environ | variables, check=True)

    merged = work / "merged.profdata"
    subprocess.run([f"llvm-profdata-{args.llvm}", "merge", "-o", merged, *profiles.iterdir()], check=True)
    tool, inputs = f"llvm-cov-{args.llvm}", [kir, "-object", llvm, "-instr-profile", merged]
    report = subprocess.run([tool, "export", "-summary-only", *inputs], stdout=subprocess.PIPE, check=True)
    files = json.loads(report.stdout)["data"][0]["files"]
    with (work / "lines.txt").open("w") as listing:
        sources = [ROOT / folder for folder in AREAS.values()]
        subprocess.run(
            [tool, "show", "-show-instantiations=false", *inputs, *sources], stdout=listing, check=True
        )

    print("\n| Code | Lines | Reached |\n| --- | ---: | ---: |")
    percents = {}
    for name, folder in AREAS.items():
        counts = [
            file["summary"]["lines"] for file in files if file["filename"].startswith(f"{ROOT}/{folder}")
        ]
        lines, reached = (sum(count[key] for count in counts) for key in ["count", "covered"])
        percents[name] = 100 * reached / lines
        print(f"| {name} | {lines:,} | {percents[name]:.1f}% |")
    print(f"\nEach line is in {work / 'lines.txt'}, with how often it ran.")
    if min(percents["Optimiser"], percents["Analyses"]) < LEAST_PERCENT:
        raise SystemExit(f"the optimiser or the analyses are below {LEAST_PERCENT}%")


if __name__ == "__main__":
    main()
