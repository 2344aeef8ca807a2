# What the host calls need of a platform, as kir/library/host/system.kir describes it. A place in an array
# comes as the array and an index.
import errno
import os
import stat
import sys
import time
from typing import Any, Callable, Optional

from .arrays import put
from .ops import signed
from .prelude import flush, streams, unread
from .trap import Trap


WASI_ERRORS = {
    "EACCES": 2, "EAGAIN": 6, "EBADF": 8, "EBUSY": 10, "EDQUOT": 19, "EEXIST": 20, "EFBIG": 22, "EINTR": 27,
    "EINVAL": 28, "EISDIR": 31, "ELOOP": 32, "EMFILE": 33, "EMLINK": 34, "ENAMETOOLONG": 37, "ENFILE": 41,
    "ENOENT": 44, "ENOMEM": 48, "ENOSPC": 51, "ENOTDIR": 54, "ENOTEMPTY": 55, "ENXIO": 60, "EPERM": 63,
    "EPIPE": 64, "EROFS": 69, "ESPIPE": 70, "ETXTBSY": 74, "EXDEV": 75,
}  # fmt: skip


def or_error(routine: Callable[..., Any]) -> Callable[..., int]:
    """Makes the routine give WASI's number of an error, negated, and 0 for None."""

    def attempt(*args: object) -> int:
        try:
            return routine(*args) or 0
        except OSError as error:
            return 2**64 - WASI_ERRORS.get(errno.errorcode.get(error.errno or 0, ""), 29)

    return attempt


class Descriptors(dict[int, int]):
    """The system's descriptors, by numbers that are never given twice. So one that is closed stays closed."""

    last = 2

    def __missing__(self, number: int) -> int:
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))

    def close_all(self, close: Callable[[int], None] = os.close) -> None:
        while self:
            close(self.popitem()[1])

    __del__ = close_all


opened = Descriptors()


def text_at(items: bytearray, at: int, length: int) -> bytes:
    return bytes(items[at : at + length])


system_flush = flush


def system_holds_input() -> int:
    """A library reads nothing ahead, and so cannot tell."""
    return int(bool(unread) or not streams.is_own)


def system_trap(items: bytearray, at: int, count: int) -> None:
    raise Trap(text_at(items, at, count - 1).decode(errors="replace"), 70)


def system_argument(index: int, at: int) -> int:
    if not streams.is_own or index + 1 >= len(sys.argv):
        return 0xFFFFFFFFFFFFFFFF
    return (os.fsencode(sys.argv[index + 1]) + b"\0")[at]


def system_clock(is_monotonic: int) -> int:
    return time.monotonic_ns() if is_monotonic else time.time_ns()


def system_sleep(nanoseconds: int) -> None:
    time.sleep(min(nanoseconds / 1e9, 2.0**31))


def system_random(items: bytearray, at: int, count: int) -> int:
    return put(items, at, os.urandom(count))


@or_error
def system_read(file: int, items: bytearray, at: int, count: int) -> int:
    return put(items, at, os.read(opened[file], count))


@or_error
def system_write(file: int, items: bytearray, at: int, count: int) -> int:
    data = text_at(items, at, count)
    if file != 2:
        return os.write(opened[file], data)
    return (os.write if streams.is_own else streams.write)(2, data)


@or_error
def system_seek(file: int, offset: int, origin: int) -> int:
    return os.lseek(file and opened[file], signed(offset, 64), origin)


@or_error
def system_resize(file: int, size: int) -> None:
    os.ftruncate(opened[file], size)


@or_error
def system_sync(file: int) -> None:
    os.fsync(opened[file])


@or_error
def system_close(descriptor: int) -> None:
    own = opened[descriptor]
    del opened[descriptor]
    os.close(own)


def system_is_terminal(descriptor: int) -> int:
    return int(streams.is_own and os.isatty(descriptor))


def open_in(folder: Optional[int], name: bytes, mode: int) -> int:
    """If stdin, stdout or stderr is closed, the file must not take its place."""
    while (spare := os.open(os.devnull, os.O_RDONLY)) < 3:
        pass
    os.close(spare)
    opened.last += 1
    opened[opened.last] = os.open(name, mode | os.O_NOCTTY, 0o666, dir_fd=folder and opened[folder])
    return opened.last


@or_error
def system_open_root(items: bytearray, at: int, length: int) -> int:
    return open_in(None, text_at(items, at, length), os.O_DIRECTORY)


@or_error
def system_enter(folder: int, items: bytearray, at: int, length: int) -> int:
    """A folder may let us through although we may not read it."""
    return open_in(
        folder, text_at(items, at, length), os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", 0)
    )


@or_error
def system_open(folder: int, items: bytearray, at: int, length: int, flags: int) -> int:
    others = enumerate([os.O_CREAT, os.O_EXCL, os.O_TRUNC, os.O_APPEND], 2)
    mode = [os.O_RDONLY, os.O_WRONLY, os.O_RDWR][(flags & 3) - 1] | os.O_NOFOLLOW
    return open_in(
        folder, text_at(items, at, length), mode | sum(it for bit, it in others if flags >> bit & 1)
    )


@or_error
def system_status(folder: int, items: bytearray, at: int, length: int, what: int) -> int:
    facts = os.lstat(text_at(items, at, length), dir_fd=opened[folder])
    kind = {stat.S_IFDIR: 3, stat.S_IFREG: 4, stat.S_IFLNK: 7}.get(stat.S_IFMT(facts.st_mode), 0)
    return [kind, facts.st_size, max(facts.st_mtime_ns, 0), 0, facts.st_ino][what] % 2**63


@or_error
def system_read_link(folder: int, items: bytearray, at: int, length: int, *place: Any) -> int:
    room, start, size = place
    return put(room, start, os.readlink(text_at(items, at, length), dir_fd=opened[folder])[:size])


@or_error
def system_make_folder(folder: int, items: bytearray, at: int, length: int) -> None:
    os.mkdir(text_at(items, at, length), dir_fd=opened[folder])


@or_error
def system_remove(folder: int, items: bytearray, at: int, length: int, is_folder: int) -> None:
    (os.rmdir if is_folder else os.unlink)(text_at(items, at, length), dir_fd=opened[folder])


@or_error
def system_rename(folder: int, items: bytearray, at: int, length: int, new_folder: int, *new: Any) -> None:
    os.rename(
        text_at(items, at, length), text_at(*new), src_dir_fd=opened[folder], dst_dir_fd=opened[new_folder]
    )


# The next name comes last.
listed: list[str] = []


@or_error
def system_start_list(folder: int, items: bytearray, at: int, length: int) -> None:
    descriptor = open_in(folder, text_at(items, at, length), os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        listed[:] = reversed(os.listdir(opened[descriptor]))
    finally:
        system_close(descriptor)


def system_next_name(items: bytearray, at: int, _room: int) -> int:
    return put(items, at, os.fsencode(listed.pop())) if listed else 0
