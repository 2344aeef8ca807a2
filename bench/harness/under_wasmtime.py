"""Usage: under_wasmtime.py start | compile MODULE | run MODULE [ARGUMENT...]

`start` loads Wasmtime and does no more, so its time can be taken off the others.
"""

import sys

import wasmtime  # type: ignore[import-not-found, unused-ignore]


def main(work: str, *words: str) -> int:
    config = wasmtime.WasiConfig()
    config.argv = list(words)
    config.inherit_stdin()
    config.inherit_stdout()
    store = wasmtime.Store()
    store.set_wasi(config)
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    if work == "start":
        return 0
    module = wasmtime.Module.from_file(store.engine, words[0])
    if work == "run":
        try:
            linker.instantiate(store, module).exports(store)["_start"](store)
        except wasmtime.ExitTrap as ending:
            return int(ending.code)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
