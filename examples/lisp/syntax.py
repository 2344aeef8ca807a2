"""Reads Lisp text into forms, and rewrites the forms that can be said with others."""

import re
from collections.abc import Iterator
from typing import TypeAlias

Form: TypeAlias = "int | str | list[Form]"


class Symbol(str):
    """This and `List` are forms that know their place in the text."""

    place: str


class List(list[Form]):
    place: str


class SourceError(Exception):
    """Its arguments are a place, `LINE:COLUMN`, and what is wrong there."""


TOKEN = re.compile(r""";.*|[()']|"[^"]*"?|[^\s()';"]+""")


def tokens(text: str) -> Iterator[Symbol]:
    for number, line in enumerate(text.split("\n"), 1):
        for found in TOKEN.finditer(line):
            token = Symbol(found[0])
            token.place = f"{number}:{found.start() + 1}"
            if token[0] != ";":
                yield token


def read(token: Symbol, rest: Iterator[Symbol]) -> Form:
    """The form that starts with `token`."""
    if token == "(":
        items = List()
        items.place = token.place
        for item in rest:
            if item == ")":
                return items
            items.append(read(item, rest))
        raise SourceError(token.place, "this ( is never closed")
    if token == "'" and (quoted := next(rest, None)):
        return ["quote", read(quoted, rest)]
    if token in (")", "'", "."):
        raise SourceError(token.place, f"this {token} is out of place")
    if token[0] == '"':
        if token.count('"') == 1:
            raise SourceError(token.place, "this string is not closed on its line")
        # A name ends at a NUL, so these two print as they are written and are no truth values.
        return ["quote", token[1:-1] + "\0" * (token in ('"#f"', '"#t"'))]
    if re.fullmatch("[-+]?[0-9]+", token):
        number = int((token.lstrip("+-0") or "0")[:20]) * (-1 if token[0] == "-" else 1)
        if not -(2**61) <= number < 2**61:
            raise SourceError(token.place, "this number does not fit in 62 bits")
        return number
    return token


def parts(form: Form) -> Iterator[Form]:
    yield form
    for item in form if isinstance(form, list) else []:
        yield from parts(item)


def definition(form: Form) -> tuple[str, Form] | None:
    match form:
        case ["define", str(name), value] if name not in ("#t", "#f"):
            return name, value
        case ["define", [str(name), *params], *body]:
            return name, ["lambda", params, *body]
    return None


def expand(form: Form) -> Form:
    """A form that is wrongly written stays as it is. No program can write the name `or value`."""
    match form:
        case ["if", test, then]:
            return ["if", test, then, "#f"]
        case ["begin", *body] if body:
            return [["lambda", [], *body]]
        case ["let", list(pairs), *body] if bindings := unzip(pairs):
            return [["lambda", bindings[0], *body], *bindings[1]] if body else form
        case ["let", str(name), list(pairs), *body] if bindings := unzip(pairs):
            return [["begin", ["define", [name, *bindings[0]], *body], name], *bindings[1]] if body else form
        case ["and"]:
            return "#t"
        case ["or" | "cond"]:
            return "#f"
        case ["and" | "or", last]:
            return expand(last)
        case ["and", first, *rest]:
            return ["if", first, ["and", *rest], "#f"]
        case ["or", first, *rest]:
            return [["lambda", ["or value"], ["if", "or value", "or value", ["or", *rest]]], first]
        case ["cond", ["else", *body]] if body:
            return expand(["begin", *body])
        case ["cond", [test, *body], *rest] if body:
            return ["if", test, ["begin", *body], ["cond", *rest]]
    return form


def unzip(pairs: list[Form]) -> tuple[list[Form], list[Form]] | None:
    good = [pair for pair in pairs if isinstance(pair, list) and len(pair) == 2]
    return ([name for name, _ in good], [value for _, value in good]) if len(good) == len(pairs) else None
