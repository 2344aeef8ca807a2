"""The playground in real browsers: its download, the time from a key to new panes, and its runs."""

import json
import os
from pathlib import Path

from speed import sources
from timing import Job, Setup, mean_ratio, ms, race, run, table, times

ROOT = Path(__file__).parents[2]
BROWSERS = ["chromium", "firefox"]
# Each pair makes one program of a little over 100 lines.
EXAMPLES = [("ray_tracer", "fibonacci"), ("sudoku", "sphere"), ("word_frequency", "n_body")]


def playground(setup: Setup) -> None:
    def joined(names: tuple[str, str]) -> Path:
        return setup.write(
            f"{names[0]}.kal", "".join((ROOT / f"examples/{name}.kal").read_text() for name in names)
        )

    typed, programs = [joined(names) for names in EXAMPLES], [*sources(), *sources("arrays")]
    plan = json.dumps({"typed": typed, "programs": programs, "rounds": setup.rounds}, default=str)
    found = {}
    for browser in BROWSERS:
        os.environ["BROWSER"] = browser
        found[browser] = json.loads(run(["node", Path(__file__).with_name("in_playground.mjs"), plan]))

    sizes = found[BROWSERS[0]]["sizes"]
    table(
        "The playground's download",
        ["Server", "kB"],
        [[name, f"{size / 1000:,.0f}"] for name, size in sizes.items()],
    )

    native = [
        race({"x64": Job([setup.bin / "kbackend", path, "--target", "x64"])}, setup.rounds)["x64"]
        for path in typed
    ]
    rows = [["Lines", *(str(len(path.read_text().splitlines())) for path in typed)]]
    for browser in BROWSERS:
        for name, pairs in found[browser]["typing"].items():
            rows.append([f"{browser}, {name}", *(" / ".join(map(ms, pair)) for pair in pairs)])
    rows.append(["Native `kbackend --target x64`", *map(ms, native)])
    table(
        "Recompiling / from the key to the painted panes, in ms", ["", *(path.stem for path in typed)], rows
    )

    results = [
        race({"x64": Job(setup.kir("run", path))}, setup.rounds)
        | {name: found[name]["running"][index] for name in BROWSERS}
        for index, path in enumerate(programs)
    ]
    rows = [[name, ms(found[name]["loading"]), times(mean_ratio(results, name, "x64"))] for name in BROWSERS]
    table("Loading and running", ["Browser", "First panes, ms", "Run, beside `kir run`"], rows)
