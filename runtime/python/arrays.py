# An array of bytes is a bytearray, and any other is an array.array. Each grows in place.
import array
import struct
from typing import Any


def elements(code: str, length: int, initial: list[Any]) -> Any:
    made = array.array(code, [0]) * length
    made[: len(initial)] = array.array(code, initial)
    return made


def put(items: bytearray, at: int, text: bytes) -> int:
    items[at : at + len(text)] = text
    return len(text)


def check_range(items: Any, at: int, count: int) -> int:
    if at + count > len(items):
        raise IndexError
    return at


def grow(items: Any, count: int, most: int) -> int:
    old = len(items)
    try:
        if count > most - old:
            raise MemoryError
        if isinstance(items, bytearray):
            items += bytes(count)
        else:
            items.frombytes(bytes(count * items.itemsize))
    # A library's caller may hold a view of the bytes, and then they cannot move.
    except (MemoryError, BufferError):
        return 0xFFFFFFFFFFFFFFFF
    return old


def copy(to: Any, at: int, source: Any, start: int, count: int) -> None:
    check_range(to, at, count)
    to[at : at + count] = source[check_range(source, start, count) : start + count]


def fill(items: Any, at: int, value: Any, count: int) -> None:
    check_range(items, at, count)
    one = bytes([value]) if isinstance(items, bytearray) else array.array(items.typecode, [value])
    items[at : at + count] = one * count


load_u16, store_u16 = struct.Struct("<H").unpack_from, struct.Struct("<H").pack_into


load_i16 = struct.Struct("<h").unpack_from


load_i32, store_i32 = struct.Struct("<I").unpack_from, struct.Struct("<I").pack_into


load_i64, store_i64 = struct.Struct("<Q").unpack_from, struct.Struct("<Q").pack_into


load_f64, store_f64 = struct.Struct("<d").unpack_from, struct.Struct("<d").pack_into
