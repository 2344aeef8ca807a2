"use strict";

/**
 * A program's stdin, stdout and stderr. Each transfer gives its count of bytes, or minus a WASI errno.
 * @typedef {object} Streams
 * @property {(bytes: Uint8Array) => number} read
 * @property {(fd: number, bytes: Uint8Array) => number} write
 * @property {() => void} pause Waits a moment, because a stream was not ready.
 * @property {(memory: ArrayBufferLike) => void} [onStart] Gets the module's memory before it runs.
 * @property {boolean} isTerminal Whether stdout should get each line at once.
 */

/**
 * Runs a module, with as much of WASI preview 1 as the wasm target uses. Its text is sent to a worker,
 * so it names nothing outside itself.
 * @param {BufferSource} code
 * @param {Streams} streams
 * @returns {number} The exit status.
 */
function runModule(code, streams) {
  const EXIT = Symbol("exit");
  let status = 0;

  /** @type {(move: (bytes: Uint8Array) => number, iovec: number, countAddress: number) => number} */
  const transfer = (move, iovec, countAddress) => {
    const memory = view();
    const count = move(
      new Uint8Array(memory.buffer, memory.getUint32(iovec, true), memory.getUint32(iovec + 4, true)),
    );
    memory.setUint32(countAddress, Math.max(count, 0), true);
    return Math.max(-count, 0);
  };

  /** @type {Record<string, (...args: number[]) => number>} */
  const wasi = {
    fd_read: (_fd, iovec, _iovecs, count) => transfer(streams.read, iovec, count),
    fd_write: (fd, iovec, _iovecs, count) => transfer((bytes) => streams.write(fd, bytes), iovec, count),
    fd_fdstat_get(_fd, fdstat) {
      const UNKNOWN = 0,
        CHARACTER_DEVICE = 2;
      view().setUint8(fdstat, streams.isTerminal ? CHARACTER_DEVICE : UNKNOWN);
      return 0;
    },
    poll_oneoff() {
      streams.pause();
      return 0;
    },
    proc_exit(given) {
      status = given;
      throw EXIT;
    },
  };

  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(code), { wasi_snapshot_preview1: wasi });
  /** A view lasts only until the memory grows. */
  const view = () => new DataView(/** @type {WebAssembly.Memory} */ (exports.memory).buffer);
  streams.onStart?.(view().buffer);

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
