# A program's streams and endings.
import os
import select
import signal
import sys
import threading
from typing import Callable, NoReturn

from .prelude import FAULTS, ending, flush, streams, write_pending
from .trap import Trap


def finish(message: str, status: int) -> NoReturn:
    try:
        os.write(2, message.encode())
    finally:
        os._exit(status)


def report_failed_start(kind: type, error: BaseException, _traceback: object) -> None:
    finish(
        "error: not enough memory for the program's arrays\n"
        if kind is MemoryError
        else f"error: {error!r}\n",
        1,
    )


sys.excepthook = report_failed_start


def read_input() -> bytes:
    while True:
        try:
            return os.read(0, 8192)
        except BlockingIOError:
            select.select([0], [], [])
        except OSError as error:
            finish(f"error: cannot read the input: {error.strerror}\n", 1)


def write_output(descriptor: int, data: bytes) -> int:
    try:
        return os.write(descriptor, data)
    except BlockingIOError:
        select.select([], [descriptor], [])
        return 0
    except (BrokenPipeError, ConnectionResetError):
        finish("", 0)
    except OSError as error:
        finish(f"error: cannot write the output: {error.strerror}\n", 1)


def die_of(number: int, _frame: object) -> None:
    """Writes what has been printed first, unless nobody reads it within a second."""

    def write_the_rest() -> None:
        streams.writing.acquire()
        write_pending()

    signal.signal(number, signal.SIG_DFL)
    writer = threading.Thread(target=write_the_rest)
    writer.start()
    writer.join(1)
    os.kill(os.getpid(), number)


def run_to_the_end(entry: Callable[[], None]) -> None:
    message, status = "", 0
    sys.setrecursionlimit(250_000)
    try:
        entry()
    except Trap as end:
        message, status = str(end), end.status
    except FAULTS as fault:
        message, status = str(ending(fault)), 70
    except MemoryError:
        message, status = "error: not enough memory", 1
    flush()
    finish("" if message[:4] in ("", "exit") else message + "\n", status)


def run(entry: Callable[[], None]) -> None:
    """Only a new thread can be given a large stack. This one is then free to handle signals."""
    streams.read, streams.write, streams.is_own = read_input, write_output, True
    streams.flush_at = 10 if os.isatty(1) else None
    for name in ["SIGINT", "SIGTERM", "SIGHUP"]:
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), die_of)
    threading.stack_size(255 << 20)
    program = threading.Thread(target=run_to_the_end, args=[entry])
    program.start()
    # A signal may go to the other thread, and then its handler waits until this one wakes.
    while program.is_alive():
        program.join(0.05)
    sys.exit(1)
