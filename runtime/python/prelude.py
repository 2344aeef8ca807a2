# The prelude of the Python target is this file, then ops.py, arrays.py, system.py, and program.py or
# library.py. Emitted code gets only the paragraphs whose names it needs.
import struct
import threading
from typing import Callable, NoReturn, Optional

from .trap import Trap


def trap(reason: bytes) -> NoReturn:
    raise Trap("trap: " + reason.decode(), 70)


def exit(status: int) -> NoReturn:
    raise Trap(f"exit {status & 255}", status & 255)


FAULTS = (IndexError, OverflowError, struct.error, ZeroDivisionError, RecursionError)


def ending(fault: Exception) -> Trap:
    """What one of FAULTS stands for. Python checks indices, divisors and the depth of calls itself."""
    reasons = {ZeroDivisionError: "division by zero", RecursionError: "stack overflow"}
    return Trap("trap: " + reasons.get(type(fault), "index out of range"), 70)


class streams:
    """A transfer may be short. A read gives nothing at the end."""

    read: Callable[[], bytes]
    write: Callable[[int, bytes], int]
    is_own = False
    # A terminal gets each line at once.
    flush_at: Optional[int] = None
    writing = threading.Lock()
    has_ended = False


pending = bytearray()


def write_pending() -> None:
    while pending:
        del pending[: streams.write(1, bytes(pending))]


def flush() -> None:
    if pending:
        with streams.writing:
            write_pending()


def putc(value: int) -> None:
    pending.append(value & 255)
    if len(pending) >= 8192 or value & 255 == streams.flush_at:
        flush()


def puts(text: bytes) -> None:
    pending.extend(text)
    if len(pending) >= 8192 or streams.flush_at:
        flush()


def putf(value: float) -> None:
    pending.extend(b"%f" % value)
    if len(pending) >= 8192:
        flush()


# The next byte comes last.
unread = bytearray()


def getc() -> int:
    if not unread and not streams.has_ended:
        # Whoever types the input should first see the question.
        flush()
        unread.extend(streams.read()[::-1])
        streams.has_ended = not unread
    return unread.pop() if unread else 0xFFFFFFFFFFFFFFFF
