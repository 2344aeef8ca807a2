#!/usr/bin/env python3
"""Local value numbering on KIR as JSON: `kir check . --pass 'python3 lvn.py' --pass-format json`.

Within a block, an instruction whose value a register still holds becomes a copy of that register:

    %1 = fadd %a, %b        %1 = fadd %a, %b
    %2 = fadd %b, %a   ->   %2 = mov %1
"""

import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

Json = dict[str, Any]

COMMUTATIVE = {"add", "mul", "and", "or", "xor", "eq", "ne", "fadd", "fmul", "feq", "fne", "fueq", "fune"}
READS_MEMORY = {"load", "len"}
WRITES_MEMORY = {"store", "copy", "fill", "grow", "call", "host"}


def number_values(block: Json) -> None:
    fresh = itertools.count()
    # A register that the block has not assigned yet holds a value that is like no other.
    held: dict[str, int] = defaultdict(lambda: next(fresh))
    numbers: dict[Hashable, int] = defaultdict(lambda: next(fresh))
    holders: dict[int, list[str]] = defaultdict(list)
    writes = 0
    for inst in block["instructions"]:
        op = inst["op"]
        # Constants are told apart by their text, as 0.0 == -0.0 in Python.
        args = [held[arg] if isinstance(arg, str) else numbers[json.dumps(arg)] for arg in inst["args"]]
        writes += op in WRITES_MEMORY
        if op in WRITES_MEMORY or op == "getc" or not inst["dsts"]:
            held.update((dst, next(fresh)) for dst in inst["dsts"])
            continue
        # A load is the same as an earlier one only if nothing has been written in between.
        place = [writes, *map(inst.get, ["global", "arrays", "view", "offset"])] if op in READS_MEMORY else []
        operands = sorted(args) if op in COMMUTATIVE else args
        number = args[0] if op == "mov" else numbers[op, *operands, json.dumps(place)]
        # Registers are mutable, so one that had the value may have lost it.
        holder = next((register for register in holders[number] if held[register] == number), None)
        if holder is not None:
            for key in ["global", "arrays", "view", "offset"]:
                inst.pop(key, None)
            inst.update(op="mov", args=[holder])
        [dst] = inst["dsts"]
        held[dst] = number
        holders[number].append(dst)


if __name__ == "__main__":
    module = json.load(sys.stdin)
    for function in module["functions"]:
        for block in function["blocks"]:
            number_values(block)
    json.dump(module, sys.stdout)
