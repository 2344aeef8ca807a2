"""Holds every target to what Wasmtime prints for the modules in a folder.

Usage: against_wasmtime.py KIR FOLDER [OPTION...]

The folder has cases as for `kir check`, which gets the options.
Wasmtime writes each NAME.out in a copy of it.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import wasmtime  # type: ignore[import-not-found, unused-ignore]


def lines_of(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def record(module: Path, scratch: Path) -> None:
    """Wasmtime has its own words for a trap, so NAME.end is written only for an exit."""
    config = wasmtime.WasiConfig()
    config.argv = [module.name, *lines_of(module.with_suffix(".args"))]
    config.env = [line.split("=", 1) for line in lines_of(module.with_suffix(".env"))]
    config.stdout_file = str(module.with_suffix(".out"))
    if module.with_suffix(".in").exists():
        config.stdin_file = str(module.with_suffix(".in"))
    if module.with_suffix(".dir").exists():
        copy = shutil.copytree(module.with_suffix(".dir"), scratch / module.stem, symlinks=True)
        config.preopen_dir(str(copy), ".")

    store = wasmtime.Store()
    store.set_wasi(config)
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    try:
        instance = linker.instantiate(store, wasmtime.Module.from_file(store.engine, module))
        instance.exports(store)["_start"](store)
        status = 0
    except wasmtime.ExitTrap as ending:
        status = ending.code
    except wasmtime.Trap:
        return
    module.with_suffix(".end").write_text(f"exit {status}\n")


def main(kir: str, folder: str, *options: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        cases = Path(shutil.copytree(folder, Path(scratch, "cases"), symlinks=True))
        for module in sorted([*cases.glob("*.wasm"), *cases.glob("*.wat")]):
            record(module, Path(scratch, "folders"))
        return subprocess.run([kir, "check", cases, *options], check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
