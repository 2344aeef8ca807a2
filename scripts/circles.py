#!/usr/bin/env python3
"""Fails if Rust files of the workspace import each other in a circle.

A file imports the file that defines an item which it names. Declaring a module or passing an item on
by `pub use` imports nothing, so a `mod.rs` may do that for children which import from it.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent

COMMENT_OR_LITERAL = re.compile(
    r'//.*|/\*[\s\S]*?\*/|\bb?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|\'(?:\\.|[^\\])\''
)
INLINE_TESTS = re.compile(r"^mod \w+ \{[\s\S]*?^\}", re.MULTILINE)
USE = re.compile(r"\b(pub(?:\(\w+\))? )?use ([^;<]+);")
CHILD = re.compile(r"\bmod (\w+);")
DEFINITION = re.compile(
    r"^(?:pub(?:\(\w+\))? )?(?:const |unsafe )*(?:fn|const|static|type|trait) (\w+)"
    r"|\b(?:struct|enum|union) (\w+)",
    re.MULTILINE,
)
PATH = re.compile(r"(?<![\w.])(?<!::)\w+(?:::\w+)*")


@dataclass(eq=False)
class Module:
    file: Path
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    aliases: dict[str, list[str]] = field(default_factory=dict)
    globs: list[list[str]] = field(default_factory=list)
    named: set[str] = field(default_factory=set)


# A module, and the name of an item in it unless the module itself is meant.
Meaning = tuple[Module, str | None]


def leaves(tree: str) -> Iterator[tuple[list[str], str]]:
    """Each path of a `use` tree, with the name that it gets."""
    prefixes: list[list[str]] = [[]]
    for text, end in re.findall(r"([^{},]*)([{},])", tree + ","):
        path, _, alias = text.strip().partition(" as ")
        segments = prefixes[-1] + [segment for segment in path.split("::") if segment]
        if end == "{":
            prefixes.append(segments)
        elif path:
            segments = segments[:-1] if path == "self" else segments
            yield segments, alias or segments[-1]
        if end == "}":
            prefixes.pop()


def read(file: Path, parent: Module | None) -> list[Module]:
    """The module in `file`, and then all below it."""
    module = Module(file, parent)
    code = INLINE_TESTS.sub("", COMMENT_OR_LITERAL.sub("", file.read_text()))
    module.defined = {function or data for function, data in DEFINITION.findall(code)}
    module.named = set(PATH.findall(USE.sub("", code)))
    for is_public, tree in USE.findall(code):
        for path, name in leaves(tree):
            if name == "*":
                module.globs.append(path[:-1])
                continue
            module.aliases[name] = path
            if not is_public:
                # A trait is used without being named again.
                module.named.add(name)
    modules = [module]
    folder = file.parent if file.stem in ("lib", "mod") else file.with_suffix("")
    for name in CHILD.findall(code):
        for candidate in filter(Path.exists, [folder / f"{name}.rs", folder / name / "mod.rs"]):
            below = read(candidate, module)
            module.children[name] = below[0]
            modules += below
    return modules


def member(module: Module, name: str, is_last: bool, asked: set[tuple[Module, str]]) -> Meaning | None:
    """`asked` keeps globs that lead to each other from being followed for ever."""
    if (module, name) in asked:
        return None
    asked = asked | {(module, name)}
    if name == "self" or (name == "crate" and not module.parent):
        return module, None
    if name in ("super", "crate") and module.parent:
        return member(module.parent, "self" if name == "super" else name, is_last, asked)
    if name in module.children and not (is_last and (name in module.defined or name in module.aliases)):
        return module.children[name], None
    if name in module.defined:
        return module, name
    if name in module.aliases:
        return resolve(module, module.aliases[name], asked)
    return next(filter(None, (resolve(module, [*glob, name], asked) for glob in module.globs)), None)


def resolve(module: Module, path: list[str], asked: set[tuple[Module, str]]) -> Meaning | None:
    """None for what is not of this crate."""
    for count, name in enumerate(path, 1):
        found = member(module, name, count == len(path), asked)
        if found is None or found[1]:
            return found
        module = found[0]
    return module, None


def imports(module: Module) -> dict[Module, str]:
    """Each file that it imports, with one of the items."""
    meanings = filter(None, (resolve(module, path.split("::"), set()) for path in sorted(module.named)))
    return {home: item for home, item in meanings if item and home is not module}


def circles(root: Path) -> Iterator[str]:
    graph = {module: imports(module) for module in read(root, None)}
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            circle: list[Module] = error.args[1][::-1]
        steps = zip(circle, circle[1:], strict=False)
        yield "".join(f"\n  {shown(a)} imports `{graph[a][b]}` from {shown(b)}" for a, b in steps)
        # Taking out one import shows the next circle.
        del graph[circle[0]][circle[1]]


def shown(module: Module) -> Path:
    return module.file.relative_to(REPOSITORY)


def main() -> int:
    roots = [
        root
        for pattern in ("*/lib.rs", "*/src/lib.rs", "*/*/src/lib.rs")
        for root in REPOSITORY.glob(pattern)
    ]
    found = [circle for root in sorted(roots) for circle in circles(root)]
    for circle in found:
        print(f"a circle of imports:{circle}", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
