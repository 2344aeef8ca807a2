#!/usr/bin/env python3
"""A front end for Brainfuck: `brainfuck.py hello.bf | kbackend --target interp`."""

import sys
from collections.abc import Iterator
from pathlib import Path

CELLS = 30_000
LOAD = "%cell = load @tape[%head]"
STORE = ["%cell = and %cell, 255", "store @tape[%head], %cell"]
SIMPLE = {
    ">": ["%head = add %head, 1"],
    "<": ["%head = sub %head, 1"],
    "+": [LOAD, "%cell = add %cell, 1", *STORE],
    "-": [LOAD, "%cell = sub %cell, 1", *STORE],
    ".": [LOAD, "putc %cell"],
    ",": ["%cell = getc", "%end = lt %cell, 0", "%cell = select %end, 0, %cell", *STORE],
}


def quote(text: str) -> str:
    """Writes text as a KIR string."""
    plain = (c if c.isprintable() and c not in '"\\' else f"\\u{{{ord(c):x}}}" for c in text)
    return f'"{"".join(plain)}"'


def translate(path: str, text: str) -> Iterator[str]:
    """Yields the lines of a KIR module."""
    yield from ["kir 1", f"source {quote(path)}", "entry @main", f"array @tape: [i64; {CELLS}]"]
    yield from ["func @main() {", "  %head = mov 0"]
    loops: list[tuple[int, int]] = []
    for line, characters in enumerate(text.split("\n"), 1):
        for column, command in enumerate(characters, 1):
            place = f"!{line}:{column}"
            if command == "[":
                loops.append((line, column))
                loop = f"{line}_{column}"
                yield from [f"  jump test{loop}", f"test{loop}:", f"  {LOAD} {place}"]
                yield from [f"  branch %cell, body{loop}, after{loop}", f"body{loop}:"]
            elif command == "]":
                if not loops:
                    sys.exit(f"{path}:{line}:{column}: this ] closes nothing")
                loop = "_".join(map(str, loops.pop()))
                yield from [f"  jump test{loop}", f"after{loop}:"]
            else:
                yield from (f"  {inst} {place}" for inst in SIMPLE.get(command, []))
    if loops:
        sys.exit(f"{path}:{loops[-1][0]}:{loops[-1][1]}: this [ is never closed")
    yield from ["  return", "}"]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: brainfuck.py FILE")
    try:
        source = Path(sys.argv[1]).read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        sys.exit(f"cannot read {sys.argv[1]}: {error.strerror}")
    print("\n".join(translate(sys.argv[1], source)))
