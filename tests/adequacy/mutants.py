"""Measures how many faults in the optimiser and the analyses the tests and a short `kir fuzz` notice."""

import argparse
import hashlib
import json
import os
import resource
import signal
import subprocess
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from building import cargo
from weaving import Mutant, list_mutants, weave

TOOL = "cargo-mutants@27.1.0"
# Survivors that cannot change a result, under their reasons.
HARMLESS = Path(__file__).with_name("harmless.txt")
TEST_SUITES = ["kir", "memory_passes", "properties"]
LEAST_PERCENT = 90
MAX_BYTES = 4 << 30

WRONG = "`kir fuzz`: a wrong result or a false claim"
BROKEN = "`kir fuzz`: a crash, a broken module or a hang"
TESTS = "Only the tests, which also notice lost speed"
EXCUSED = "Nothing, and it cannot change a result"
SURVIVED = "Nothing"


@dataclass(frozen=True)
class Checks:
    tree: Path
    kir: Path
    tests: dict[str, Path]

    def complaint(self, words: Sequence[str | Path], number: int, seconds: float = 120) -> str | None:
        """What the command wrote, if it fails. A finding of the fuzzer is not waited for to be reduced."""
        process = subprocess.Popen(
            words,
            cwd=self.tree,
            env=os.environ | {"KIR_MUTANT": str(number)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        timer = threading.Timer(seconds, os.killpg, [process.pid, signal.SIGTERM])
        timer.start()
        written = ""
        for line in process.stdout or []:
            written += line
            if "FAIL " in written.removesuffix(line):
                os.killpg(process.pid, signal.SIGTERM)
                break
        status = process.wait()
        timer.cancel()
        return written if status != 0 else None

    def killer(self, number: int, count: int) -> str | None:
        fuzz = [
            "fuzz",
            "--count",
            str(count),
            "--targets",
            "interp",
            "--timeout",
            "3",
            "-o",
            f"findings/{number}",
        ]
        found = self.complaint([self.kir, *fuzz, "--mutate", "tests/cases", "examples"], number)
        if found is not None:
            is_wrong = any(words in found for words in ["differs from", "ends with", "error: after `"])
            return WRONG if is_wrong else BROKEN
        cases: list[str | Path] = ["check", "tests/cases/found", "--targets", "interp", "--levels", "2"]
        commands: list[list[str | Path]] = [[self.tests[name], "-q"] for name in TEST_SUITES]
        if any(self.complaint(words, number) is not None for words in [*commands, [self.kir, *cases]]):
            return TESTS
        return None


def build(tree: Path, target: Path) -> Checks:
    tests = ["--lib", "--test", "memory_passes", "--test", "properties"]
    packages = ["--package", "kir-core", "--package", "kir-toolchain", "--no-default-features"]
    built = cargo(tree, target, ["test", "--no-run", *packages, *tests])
    built.check_returncode()
    messages = [
        message for message in map(json.loads, built.stdout.splitlines()) if message.get("executable")
    ]
    paths = {it["target"]["name"]: Path(it["executable"]) for it in messages if it["profile"]["test"]}
    return Checks(tree, target / "release/kir", paths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the tool, the copy of the source and its build")
    parser.add_argument("--seed", default="1", help="decides the sample")
    parser.add_argument(
        "--sample", type=int, default=300, help="how many mutants, before some fail to compile"
    )
    parser.add_argument(
        "--count", type=int, default=100, help="how many programs of each kind the fuzzer tries"
    )
    args = parser.parse_args()
    work = args.work.resolve()
    subprocess.run(["cargo", "install", "--quiet", "--locked", "--debug", "--root", work, TOOL], check=True)

    def rank(mutant: Mutant) -> bytes:
        return hashlib.sha256(f"{args.seed} {mutant.description}".encode()).digest()

    listed = {mutant.description: mutant for mutant in list_mutants(work / "bin/cargo-mutants")}
    sample = weave(sorted(listed.values(), key=rank)[: args.sample], work / "tree", work / "target")
    checks = build(work / "tree", work / "target")
    # A mutant may allocate without end.
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    if killer := checks.killer(0, args.count):
        raise SystemExit(f"the checks fail with no mutant: {killer}")

    harmless, counts = HARMLESS.read_text().splitlines(), Counter[str]()
    # One check alone leaves cores idle while it starts processes.
    killers = ThreadPoolExecutor(2).map(lambda mutant: checks.killer(mutant.number, args.count), sample)
    for index, (mutant, killer) in enumerate(zip(sample, killers, strict=True), 1):
        fate = killer or (EXCUSED if mutant.description in harmless else SURVIVED)
        counts[fate] += 1
        print(
            f"[{index}/{len(sample)}] {mutant.description}\n    line {mutant.line}, noticed by: {fate}",
            flush=True,
        )

    print(f"\nOf {len(listed)} mutants, {args.sample} were sampled, and {len(sample)} of those compile.\n")
    print("| Noticed by | Mutants |\n| --- | ---: |")
    for fate in [WRONG, BROKEN, SURVIVED, TESTS, EXCUSED]:
        print(f"| {fate} | {counts[fate]} |")
    killed = counts[WRONG] + counts[BROKEN]
    percent = 100 * killed / (killed + counts[SURVIVED])
    print(
        f"\n{killed} of the {killed + counts[SURVIVED]} in the first three rows are killed: {percent:.1f}%."
    )
    if percent < LEAST_PERCENT:
        raise SystemExit(f"that is below {LEAST_PERCENT}%")


if __name__ == "__main__":
    main()
