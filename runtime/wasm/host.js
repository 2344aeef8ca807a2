"use strict";

/**
 * A program's stdin, stdout and stderr. Each transfer gives its count of bytes, or minus a WASI errno.
 * @typedef {object} Streams
 * @property {(bytes: Uint8Array) => number} read
 * @property {(fd: number, bytes: Uint8Array) => number} write
 * @property {(milliseconds: number) => void} sleep
 * @property {(memory: ArrayBufferLike) => void} [onStart] Gets the module's memory before it runs.
 * @property {(fd: number) => boolean} isTerminal If stdout is one, it gets each line at once.
 * @property {(fd: number) => boolean} [isFile] If stdin is one, a read goes on past what has been read ahead.
 */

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
  const calls = systemImports(memory, system);

  /** @type {(move: (bytes: Uint8Array) => number, iovec: number, countAddress: number) => number} */
  const transfer = (move, iovec, countAddress) => {
    const fields = memory.fields(iovec, 8);
    const count = move(memory.bytes(fields.getUint32(0, true), fields.getUint32(4, true)));
    memory.fields(countAddress, 4).setUint32(0, Math.max(count, 0), true);
    return Math.max(-count, 0);
  };

  /** @type {Record<string, (...args: number[]) => number>} */
  const wasi = {
    ...calls,
    fd_read: (fd, iovec, iovecs, count) =>
      fd > 2 ? calls.fd_read(fd, iovec, iovecs, count) : transfer(streams.read, iovec, count),
    fd_write: (fd, iovec, iovecs, count) =>
      fd > 2
        ? calls.fd_write(fd, iovec, iovecs, count)
        : transfer((bytes) => streams.write(fd, bytes), iovec, count),
    // Of a standard stream, the module asks only whether it has a position.
    fd_seek(fd, offset, from, position) {
      const SPIPE = 70;
      if (fd > 2) return calls.fd_seek(fd, offset, from, position);
      memory.bytes(position, 8).fill(0);
      return streams.isFile?.(fd) ? 0 : SPIPE;
    },
    fd_fdstat_get(fd, fdstat) {
      const UNKNOWN = 0,
        CHARACTER_DEVICE = 2;
      view().setUint8(fdstat, streams.isTerminal(fd) ? CHARACTER_DEVICE : UNKNOWN);
      return 0;
    },
    poll_oneoff(subscription) {
      streams.sleep(Number(memory.fields(subscription + 24, 8).getBigUint64(0, true)) / 1e6);
      return 0;
    },
    ...endings,
  };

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
      call("kir.stack_overflow");
    }
  };
  call("_start");
  return status;
}
