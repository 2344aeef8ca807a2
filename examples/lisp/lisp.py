#!/usr/bin/env python3
"""A front end for a small Lisp: `lisp.py parity.lisp | kir run --from kir`.

Each `lambda` becomes a KIR function and each variable a register. runtime.inc has the heap, its collector
and the primitives, and says how values are laid out. docs/writing-a-frontend.md lists the language.
"""

import itertools
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from syntax import Form, SourceError, definition, expand, parts, read, tokens

USAGE = {
    "and": "(and TEST...)",
    "begin": "(begin FORM...)",
    "cond": "(cond (TEST FORM...)... (else FORM...))",
    "define": "(define NAME VALUE) or (define (NAME PARAMETER...) FORM...), at the top level or in a body",
    "if": "(if TEST THEN ELSE)",
    "lambda": "(lambda (PARAMETER...) FORM...)",
    "let": "(let ((NAME VALUE)...) FORM...)",
    "or": "(or TEST...)",
    "quote": "(quote FORM)",
    "set!": "(set! NAME VALUE)",
}

# The function of the runtime for each primitive, and how many arguments it takes.
PRIMITIVES = {
    "+": ("add", 2), "-": ("subtract", 2), "*": ("multiply", 2), "quotient": ("quotient", 2),
    "remainder": ("remainder", 2), "=": ("equal", 2), "<": ("less", 2), ">": ("greater", 2),
    "cons": ("cons", 2), "car": ("car", 1), "cdr": ("cdr", 1), "null?": ("is_null", 1),
    "pair?": ("is_pair", 1), "eq?": ("is_same", 2), "not": ("not", 1),
    "display": ("display", 1), "newline": ("newline", 0),
}  # fmt: skip

# The runtime counts on these symbols, which are the first of every program.
UNSET, NIL, FALSE, TRUE = "0", "4", "16", "28"


@dataclass
class Program:
    globals: dict[str, int]
    assigned: set[str]  # The names that some `set!` changes.
    functions: list[str] = field(default_factory=list)
    names: bytearray = field(default_factory=lambda: bytearray(b"\0()\0#f\0#t\0"))
    symbols: dict[str, str] = field(default_factory=lambda: {"#f": FALSE, "#t": TRUE})

    def symbol(self, name: str) -> str:
        if name not in self.symbols:
            self.symbols[name] = str(len(self.names) << 2)
            self.names += name.encode() + b"\0"
        return self.symbols[name]


class Variable(NamedTuple):
    """A closure has its own copy of each variable, so one that changes lives in a box that they share."""

    name: str
    register: str
    is_boxed: bool = False


# Every register that is still needed, the innermost last. A value that waits for its call has no name.
Scope: TypeAlias = list[Variable]


class Function:
    """Writes one KIR function. A method that compiles a form gives the register with its value."""

    def __init__(self, program: Program, place: str) -> None:
        self.program, self.place = program, place
        self.lines: list[str] = []
        self.numbers = itertools.count(1)

    def emit(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}  !{self.place}")

    def compute(self, instruction: str) -> str:
        register = f"%{next(self.numbers)}"
        self.emit(f"{register} = {instruction}")
        return register

    def runtime(self, name: str, *args: str) -> str:
        return self.compute(f"call @{name}({', '.join(args)})")

    def end_block(self, terminator: str, next_label: str) -> None:
        self.emit(terminator)
        self.lines.append(f"{next_label}:")

    @contextmanager
    def at(self, form: Form) -> Iterator[None]:
        outer, self.place = self.place, getattr(form, "place", self.place)
        yield
        self.place = outer

    @contextmanager
    def rooted(self, registers: list[str]) -> Iterator[None]:
        """The collector cannot see registers, so they wait on a stack of roots while it may run."""
        for register in registers:
            self.emit(f"call @push({register})")
        yield
        for register in reversed(registers):
            self.emit(f"{register} = call @pop()")

    def value(self, form: Form, scope: Scope, is_tail: bool = False) -> str:
        with self.at(form):
            match expand(form):
                case int() | "#t" | "#f" as datum:
                    return self.quoted(datum)
                case ["quote", datum]:
                    return self.quoted(datum)
                case str(name):
                    return self.variable(name, scope)
                case ["set!", str(name), value]:
                    return self.assign(name, self.value(value, scope), scope)
                case ["if", test, then, otherwise]:
                    return self.conditional(test, then, otherwise, scope, is_tail)
                case ["lambda", list(params), *body] if body:
                    return self.closure(params, body, scope)
                case [["lambda", list(params), *body], *args] if body and len(params) == len(args):
                    return self.body(body, scope + self.bind(params, self.values(args, scope)), is_tail)
                case [str(keyword), *_] if keyword in USAGE:
                    raise SourceError(self.place, f"expected {USAGE[keyword]}")
                case [str(name), *args] if self.is_primitive(name, scope):
                    return self.primitive(name, self.values(args, scope))
                case [_, *_] as call:
                    return self.call(self.values(call, scope), scope, is_tail)
            raise SourceError(self.place, "() calls nothing; the empty list is '()")

    def values(self, forms: list[Form], scope: Scope) -> list[str]:
        """Each call saves the values that wait for it, so a long list saves them itself, a few at a time."""
        waiting: Scope = []
        for form in forms[:8]:
            waiting.append(Variable("", self.value(form, scope + waiting)))
        registers = [value.register for value in waiting]
        if len(forms) > 8:
            with self.rooted(registers):
                return registers + self.values(forms[8:], scope)
        return registers

    def quoted(self, datum: Form) -> str:
        if isinstance(datum, list):
            return self.linked([self.quoted(item) for item in datum])
        return self.compute(f"mov {datum << 2 | 1 if isinstance(datum, int) else self.program.symbol(datum)}")

    def linked(self, items: list[str]) -> str:
        rest = self.compute(f"mov {NIL}")
        for item in reversed(items):
            rest = self.runtime("cons", item, rest)
        return rest

    def is_primitive(self, name: str, scope: Scope) -> bool:
        return name in (*PRIMITIVES, "list") and name not in self.program.globals and not find(name, scope)

    def root(self, name: str) -> str:
        """Globals are the first roots."""
        if name not in self.program.globals:
            raise SourceError(getattr(name, "place", self.place), f"`{name}` is not a variable here")
        return f"@roots[{self.program.globals[name]}]"

    def variable(self, name: str, scope: Scope) -> str:
        if local := find(name, scope):
            return self.runtime("unbox", local.register) if local.is_boxed else local.register
        if name in PRIMITIVES and self.is_primitive(name, scope):
            params: list[Form] = [f"x{index}" for index in range(PRIMITIVES[name][1])]
            return self.closure(params, [[name, *params]], [])
        return self.runtime("defined", self.compute(f"load {self.root(name)}"))

    def assign(self, name: str, value: str, scope: Scope) -> str:
        if local := find(name, scope):
            self.emit(f"call @set_box({local.register}, {value})")
        else:
            self.emit(f"store {self.root(name)}, {value}")
        return value

    def bind(self, names: list[Form], values: list[str], are_boxed: bool = False) -> Scope:
        bound: Scope = []
        for name, value in zip(names, values, strict=True):
            if not isinstance(name, str) or name in (*USAGE, "#t", "#f") or find(name, bound):
                raise SourceError(getattr(name, "place", self.place), "expected a new name for a variable")
            is_boxed = are_boxed or name in self.program.assigned
            bound.append(Variable(name, self.runtime("cons", value, NIL) if is_boxed else value, is_boxed))
        return bound

    def body(self, forms: list[Form], scope: Scope, is_tail: bool) -> str:
        """Its definitions all exist from the start, so that they can refer to each other."""
        names: list[Form] = [name for name, _ in filter(None, map(definition, forms))]
        return self.sequence(forms, scope + self.bind(names, [UNSET] * len(names), True), is_tail)

    def sequence(self, forms: list[Form], scope: Scope, is_tail: bool) -> str:
        result = FALSE
        for count, form in enumerate(forms, 1):
            with self.at(form):
                if defined := definition(form):
                    form = ["set!", *defined]
                result = self.value(form, scope, is_tail and count == len(forms))
        return result

    def conditional(self, test: Form, then: Form, otherwise: Form, scope: Scope, is_tail: bool) -> str:
        holds, n = self.compute(f"ne {self.value(test, scope)}, {FALSE}"), next(self.numbers)
        self.end_block(f"branch {holds}, then{n}, else{n}", f"then{n}")
        for arm, next_label in (then, f"else{n}"), (otherwise, f"join{n}"):
            self.emit(f"%{n} = mov {self.value(arm, scope, is_tail)}")
            self.end_block(f"jump join{n}", next_label)
        return f"%{n}"

    def primitive(self, name: str, args: list[str]) -> str:
        if name == "list":
            return self.linked(args)
        function, count = PRIMITIVES[name]
        if name == "-" and len(args) == 1:
            args = [self.quoted(0), *args]
        while name in ("+", "-", "*") and len(args) > 2:
            args[:2] = [self.runtime(function, *args[:2])]
        if len(args) != count:
            raise SourceError(self.place, f"`{name}` takes {count} argument(s), not {len(args)}")
        return self.runtime(function, *args)

    def call(self, values: list[str], scope: Scope, is_tail: bool) -> str:
        """The closure is the first argument. KIR checks the signature, and so the number of the others."""
        call = f"{self.runtime('code_of', values[0])}({', '.join(values)})"
        if is_tail:
            self.end_block(f"tailcall {call}", f"unreached{next(self.numbers)}")
            return values[0]
        with self.rooted([variable.register for variable in scope]):
            return self.compute(f"call {call} -> i64")

    def closure(self, params: list[Form], body: list[Form], scope: Scope) -> str:
        mentioned = dict.fromkeys(part for part in parts(body) if isinstance(part, str))
        captured = [local for name in mentioned if (local := find(name, scope))]
        number = Function(self.program, self.place).procedure(params, body, captured)
        return self.runtime("closure", str(number), self.linked([local.register for local in captured]))

    def procedure(self, params: list[Form], body: list[Form], captured: Scope) -> int:
        """Adds this function to the program, and gives its number. Only its start collects garbage."""
        registers = ["%self", *(f"%arg{index}" for index in range(len(params)))]
        self.end_block(f"branch {self.runtime('is_heap_full')}, collect, start", "collect")
        with self.rooted(registers):
            self.emit("call @collect()")
        self.end_block("jump start", "start")
        scope, rest = [], "%self"
        for local in captured:
            rest = self.runtime("second", rest)
            scope.append(local._replace(register=self.runtime("first", rest)))
        self.emit(f"return {self.body(body, scope + self.bind(params, registers[1:]), is_tail=True)}")
        number, signature = len(self.program.functions), ", ".join(f"{name}: i64" for name in registers)
        header = f"func @lambda{number}({signature}) -> i64  !{self.place} {{"
        self.program.functions.append("\n".join([header, *self.lines, "}\n"]))
        return number


def find(name: str, scope: Scope) -> Variable | None:
    return next((local for local in reversed(scope) if local.name == name), None)


def quote(data: bytes) -> str:
    """Writes bytes as a KIR string."""
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda byte: rb"\x%02x" % byte[0][0], data).decode() + '"'


def translate(path: str, text: str) -> Iterator[str]:
    """Yields the parts of a KIR module."""
    rest = tokens(text)
    forms = [read(token, rest) for token in rest]
    names = dict.fromkeys(name for name, _ in filter(None, map(definition, forms)))
    changes = (part for part in parts(forms) if isinstance(part, list) and part[:1] == ["set!"])
    assigned = {name for change in changes for name in change[1:2] if isinstance(name, str)}
    program = Program({name: index for index, name in enumerate(names)}, assigned)
    main = Function(program, "1:1")
    main.sequence(forms, [], is_tail=False)

    count = len(program.functions)
    yield f"kir 2\nsource {quote(path.encode(errors='replace'))}\nentry @main"
    yield f"array @names: [u8; {len(program.names)}] = {quote(bytes(program.names))}"
    yield f"array @code: [func; {count}] = [{', '.join(f'@lambda{n}' for n in range(count))}]"
    yield f"array @roots: [i64; {len(names) + 1}..{2**27}]\nglobal @root_count: i64 = {len(names)}\n"
    yield from program.functions
    yield from ["func @main() {", *main.lines, "  return", "}\n"]
    yield Path(__file__).with_name("runtime.inc").read_text(encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: lisp.py FILE")
    file = sys.argv[1]
    sys.setrecursionlimit(10_000)
    try:
        print(
            *translate(file, Path(file).read_text(encoding="utf-8-sig", errors="replace")), sep="\n", end=""
        )
    except SourceError as error:
        sys.exit("{}:{}: {}".format(file, *error.args))
    except RecursionError:
        sys.exit(f"{file}: its forms nest too deeply")
    except OSError as error:
        sys.exit(f"{error.filename or 'stdout'}: {error.strerror}")
