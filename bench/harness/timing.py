"""Times commands side by side, and checks what each prints."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent.parent
# A job that takes this long is run once, since it evens out the noise by itself.
LONG_SECONDS = 8
TWIN_FLAGS = ["-O2", "-march=native", "-ffp-contract=off", "-fno-math-errno"]

Words = Sequence[str | Path]


@dataclass(frozen=True)
class Setup:
    """Where the commands are, and a folder for what a suite builds."""

    bin: Path
    work: Path
    rounds: int

    def kir(self, *words: str | Path) -> Words:
        return [self.bin / "kir", *words]

    def write(self, name: str, text: str) -> Path:
        (self.work / name).write_text(text)
        return self.work / name


@dataclass(frozen=True)
class Job:
    """A command, and the output without which its time does not count."""

    words: Words
    expected: bytes | None = None
    stdin: Path = Path(os.devnull)
    # The tutorial's JIT answers on stderr, among its prompts.
    answers_on_stderr: bool = False


def run(words: Words, stdin: Path = Path(os.devnull)) -> bytes:
    """Runs a command that must succeed, and gives its stdout."""
    with stdin.open("rb") as source:
        return subprocess.run(words, stdin=source, stdout=subprocess.PIPE, check=True).stdout


def cpu_seconds(job: Job) -> float:
    """User and system time of one run, children included."""
    with job.stdin.open("rb") as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        sink = subprocess.DEVNULL if job.expected is None else out
        process = subprocess.Popen(job.words, stdin=source, stdout=sink, stderr=err)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        out.seek(0)
        err.seek(0)
        stdout, stderr = out.read(), err.read()
    is_right = job.expected is None or (
        job.expected in stderr if job.answers_on_stderr else job.expected == stdout
    )
    if process.returncode != 0 or not is_right:
        sys.exit(f"wrong result from {shlex.join(map(str, job.words))}\n{stdout[:200]!r}\n{stderr[-500:]!r}")
    return usage.ru_utime + usage.ru_stime


def race(
    jobs: Mapping[str, Job], rounds: int, summary: Callable[[list[float]], float] = statistics.median
) -> dict[str, float]:
    """The typical CPU time of each job. They take turns, so a slow spell of the machine falls on all."""
    laps: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            if min(laps[name], default=0) < LONG_SECONDS:
                laps[name].append(cpu_seconds(job))
    return {name: summary(seconds) for name, seconds in laps.items()}


def peak_kilobytes(words: Words) -> int:
    """Through GNU time, since a child of this process would start with our own peak to its name."""
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return int(done.stderr.split()[-1])


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f} ms"


def times(ratio: float) -> str:
    return f"{ratio:.{3 if ratio < 0.1 else 2 if ratio < 10 else 1}f}x"


def mean_ratio(results: Iterable[Mapping[str, float]], ours: str, peer: str) -> float:
    return statistics.geometric_mean(result[ours] / result[peer] for result in results)


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"### {title}\n")
    for cells in [head, ["---", *["---:"] * (len(head) - 1)], *rows]:
        print("|", " | ".join(cells), "|")
    print(flush=True)
