"""Measures the toolchain beside its peers, and prints the tables of docs/performance.md."""

import argparse
import tempfile
from pathlib import Path

import arm64
import browsers
import elvm
import languages
import maths
import real
import scale
import shapes
import speed
from timing import Setup

SUITES = {
    "real": real.beside_engines,
    "programs": speed.programs,
    "more-programs": speed.more_programs,
    "arrays": speed.arrays,
    "languages": languages.beside_twins,
    "real-languages": languages.on_real_programs,
    "maths": maths.beside_glibc,
    "start-up": speed.start_up,
    "x64-steps": speed.x64_steps,
    "arm64": arm64.beside_gcc,
    "front-end": scale.front_end,
    "back-end": scale.back_end,
    "growth": scale.growth,
    "shapes": shapes.growth,
    "playground": browsers.playground,
    "elvm": elvm.beside_elvm,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default all"
    )
    parser.add_argument("--bin", type=Path, required=True, help="the folder with kir, kfront and kbackend")
    parser.add_argument("--rounds", type=int, default=5, help="how often each command is timed")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"unknown suite {min(unknown)}; the suites are {', '.join(SUITES)}")
    with tempfile.TemporaryDirectory() as work:
        for suite in args.suites or SUITES:
            SUITES[suite](Setup(args.bin.resolve(), Path(work), args.rounds))


if __name__ == "__main__":
    main()
