"""ELVM's programs, through ELVM's own tools and through ours. ELVM_DIR names a built checkout."""

import os
import statistics
import sys
from pathlib import Path

from timing import PROGRAMS, Job, Setup, cpu_seconds, ms, race, run, table, times

FIB_IN_LISP = "(defun fib (n) (if (eq n 0) 0 (if (eq n 1) 1 (+ (fib (- n 1)) (fib (- n 2))))))\n(fib 21)\n"

Row = list[str]


def timed(work: str, theirs: float, ours: float) -> Row:
    return [work, ms(theirs), ms(ours), times(ours / theirs)]


def hello(setup: Setup, out: Path) -> list[Row]:
    source = out / "hello.c.eir"
    rows = []
    for language, flag, target in [("C", "-c", "c"), ("LLVM IR", "-ll", "llvm")]:
        theirs = run([out / "elc", flag, source])
        ours = run([setup.bin / "kbackend", source, "--target", target])
        lines = [code.count(b"\n") for code in (theirs, ours)]
        rows.append(
            [f"hello.c.eir, lines of {language}", *(f"{n:,}" for n in lines), times(lines[1] / lines[0])]
        )
    expected = run([out / "eli", source])
    jobs = {
        who: Job(["lli-19", setup.write(f"{who}.ll", code.decode())], expected)
        for who, code in [("theirs", theirs), ("ours", ours)]
    }
    return [*rows, timed("hello.c.eir under lli-19", **race(jobs, setup.rounds))]


def their_build(setup: Setup, out: Path, source: Path) -> Job:
    script = '"$0" -c "$1" > "$2.c" && gcc -O2 -w "$2.c" -o "$2"'
    return Job(["sh", "-c", script, out / "elc", source, setup.work / "theirs"])


def three_programs(setup: Setup, out: Path) -> list[Row]:
    cases = PROGRAMS.parent / "tests/cases/eir"
    nothing, fib = Path(os.devnull), setup.write("fib.lisp", FIB_IN_LISP)
    programs = [
        ("sieve", cases / "sieve.eir", nothing),
        ("queens", cases / "queens.eir", nothing),
        ("Lisp's (fib 21)", out / "lisp.c.eir", fib),
    ]
    targets = ["c", "llvm", "x64"]
    interpreted, results = [], []
    for name, source, stdin in programs:
        expected = run([out / "eli", source], stdin)
        interpreters = {
            "theirs": [out / "eli", source],
            "ours": setup.kir("run", source, "--target", "interp"),
        }
        jobs = {who: Job(words, expected, stdin) for who, words in interpreters.items()}
        interpreted.append(timed(f"interpreting {name}", **race(jobs, setup.rounds)))

        run(their_build(setup, out, source).words)
        for target in targets:
            run(setup.kir("build", source, "--target", target, "-o", setup.work / target))
        jobs = {who: Job([setup.work / who], expected, stdin) for who in ["theirs", *targets]}
        results.append(race(jobs, setup.rounds * 3))
    means = {who: statistics.geometric_mean(result[who] for result in results) for who in results[0]}
    return interpreted + [
        timed(f"the three as {t} executables, geometric mean", means["theirs"], means[t]) for t in targets
    ]


def compiler(setup: Setup, out: Path) -> list[Row]:
    """One round, since each takes many seconds."""
    source, stdin = out / "8cc.c.eir", out.parent / "test/8cc.in"
    expected = run([out / "eli", source], stdin)
    theirs = cpu_seconds(their_build(setup, out, source)) + cpu_seconds(
        Job([setup.work / "theirs"], expected, stdin)
    )
    jobs = {
        target: Job(setup.kir("run", source, "--target", target), expected, stdin) for target in ["x64", "c"]
    }
    return [timed(f"8cc to running code on {target}", theirs, ours) for target, ours in race(jobs, 1).items()]


def beside_elvm(setup: Setup) -> None:
    if "ELVM_DIR" not in os.environ:
        print("ELVM_DIR is not set, so the comparison with ELVM is left out.", file=sys.stderr)
        return
    out = Path(os.environ["ELVM_DIR"]).resolve() / "out"
    rows = [*hello(setup, out), *three_programs(setup, out), *compiler(setup, out)]
    table("Beside ELVM", ["Work", "ELVM", "Ours", "Ratio"], rows)
