"use strict";

/**
 * Makes an instance, with as much of WASI preview 1 as the wasm target uses. Its text is sent to a worker, so it
 * names nothing outside itself but `systemImports`.
 * @param {WebAssembly.Module} module
 * @param {Streams} streams
 * @param {System} system
 * @param {Imports} endings `proc_exit` and any others that do not return.
 * @param {WebAssembly.ModuleImports} [caller] The imports of a library.
 */
function instantiateModule(module, streams, system, endings, caller = {}) {
  /** @type {Memory} */
  const memory = {
    bytes: (address, length) => new Uint8Array(view().buffer, address >>> 0, length),
    fields: (address, length) => new DataView(view().buffer, address >>> 0, length),
  };
  const wasi = { ...systemImports(memory, streams, system), ...endings };

  // Where there are no files, what would work on them finds no such descriptor.
  const BADF = 8;
  for (const { name } of WebAssembly.Module.imports(module)) wasi[name] ??= () => BADF;
  const { exports } = new WebAssembly.Instance(module, { wasi_snapshot_preview1: wasi, caller });
  /** A view lasts only until the memory grows. */
  const view = () => new DataView(/** @type {WebAssembly.Memory} */ (exports.memory).buffer);
  streams.onStart?.(view().buffer);
  return { exports, memory };
}

/**
 * Runs a program. Its text is sent to a worker too.
 * @param {BufferSource} code
 * @param {Streams} streams
 * @param {System} system
 * @returns {number} The exit status.
 */
function runModule(code, streams, system) {
  const EXIT = Symbol("exit");
  let status = 0;
  const { exports } = instantiateModule(new WebAssembly.Module(code), streams, system, {
    proc_exit(given) {
      status = given;
      throw EXIT;
    },
  });

  /** @type {(name: string) => void} */
  const call = (name) => {
    try {
      /** @type {(() => void) | undefined} */ (exports[name])?.();
    } catch (error) {
      if (error === EXIT) return;
      // Firefox has a name of its own for it.
      const isOverflow = error instanceof Error && ["RangeError", "InternalError"].includes(error.name);
      if (!isOverflow) throw error;
      streams.onOverflow?.();
      call("kir.stack_overflow");
    }
  };
  call("_start");
  return status;
}
