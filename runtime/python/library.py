# The ways into an instance of a library, and out of it to its imports.
import codecs
import io
import math
import operator
import sys
import time
from typing import Any, Callable

from .prelude import FAULTS, ending, flush, pending, streams


index = operator.index


def connect(*given: Any) -> None:
    """Each of stdin, stdout and stderr is a binary file, or None for whatever `sys` has at the time."""

    decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in given]

    def read() -> Any:
        # A stream that does not block gives None while it is not ready.
        while (data := (given[0] or sys.stdin.buffer).read(1)) is None:
            time.sleep(0.001)
        return data

    def write(descriptor: int, data: bytes) -> int:
        usual = sys.stdout if descriptor == 1 else sys.stderr
        stream = given[descriptor] or getattr(usual, "buffer", None)
        try:
            if not given[descriptor]:
                usual.flush()
            # A notebook's stream takes only text.
            count = stream.write(data) if stream else usual.write(decoders[descriptor].decode(data))
            (stream or usual).flush()
        except Exception:
            pending.clear()
            raise
        # Only a raw stream may take less than all, or nothing yet.
        if not isinstance(stream, io.RawIOBase):
            return len(data)
        if not count:
            time.sleep(0.001)
        return count or 0

    streams.read, streams.write = read, write


class Foreign(Exception):
    """Carries an error that is no trap, although it is one of FAULTS."""


def to_f64(x: float) -> float:
    """Unlike `float`, this takes no string. NumPy's types must not get in, with their own arithmetic."""
    try:
        return math.ldexp(x, 0)
    except OverflowError as error:
        raise Foreign(error) from None


def find_import(imports: Any, module: str, name: str) -> Callable[..., Any]:
    found = (imports or {}).get(module, {}).get(name)
    if not callable(found):
        raise ImportError(f"nothing supplies the import {name!r} of {module!r}")

    def call(*args: object) -> Any:
        flush()
        try:
            return found(*args)
        except RecursionError:
            raise
        except FAULTS as error:
            raise Foreign(error) from None

    return call


def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: object) -> Any:
        try:
            return function(*args)
        except Foreign as carrier:
            raise carrier.args[0] from None
        except FAULTS as fault:
            raise ending(fault) from None
        finally:
            flush()

    return call
