from collections.abc import Callable

import m  # type: ignore[import-not-found, unused-ignore]


def reason(call: Callable[..., object], *args: object) -> str:
    try:
        return f"it gave {call(*args)}"
    except m.Trap as trap:
        return str(trap).removeprefix("trap: ")
    except (ImportError, IndexError, ValueError) as error:
        return str(error)


def make() -> m.Instance:
    def twice(x: int, half: float) -> int:
        if x == 0:
            raise ValueError("no zeros")
        if x == 1:
            own.forever()
        if x == 2:
            raise IndexError("the import's own")
        return int(x / half * 100 + own.next())

    own = m.Instance({"env": {"twice": twice}})
    return own


assert reason(m.Instance) == "nothing supplies the import 'twice' of 'env'"
a, b = make(), make()
a.next()
print(a.next(), b.next(), a.answer())
print(reason(a.poke_then_trap))
print(a.memory[8:13].decode(), b.memory[8:13].decode(), a.memory[65532])
print(a.malloc(99), a.malloc(1), len(a.memory))
a.memory[-1] = 254
print(a.peek(6553599), reason(b.peek, 65536))
print(b.ask(-4), reason(b.ask, 0))
print(reason(b.ask, 1))
print(*a.split(-5))
print(reason(a.quit), a.exports["a\"]] */ '\\\n\0ü"]())
print(reason(b.ask, 2))
