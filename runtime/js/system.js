// WASI preview 1, as far as kir/library/host/wasi.kir uses it. The js and wasm targets share this file.

/**
 * A program's stdin, stdout and stderr. Each transfer gives its count of bytes, or minus a WASI errno.
 * @typedef {object} Streams
 * @property {(bytes: Uint8Array) => number} read
 * @property {(fd: number, bytes: Uint8Array) => number} write
 * @property {(milliseconds: number) => void} sleep
 * @property {(memory: ArrayBufferLike) => void} [onStart] Gets the module's memory before it runs.
 * @property {() => void} [onOverflow] Is told first when the engine's stack overflows.
 * @property {(fd: number) => boolean} isTerminal If stdout is one, it gets each line at once.
 * @property {(fd: number) => boolean} [isFile] If stdin is one, a read goes on past what has been read ahead.
 */

/**
 * What a program's host calls may see.
 * @typedef {object} System
 * @property {string[]} args
 * @property {string[]} env Each is `NAME=VALUE`.
 * @property {(bytes: Uint8Array<ArrayBuffer>) => void} random Fills up to 65,536 bytes.
 * @property {(memory: Memory) => Imports} [files] The imports for descriptors from 3 on.
 */

/**
 * The module's memory as it is now. An address may come as a negative number.
 * @typedef {object} Memory
 * @property {(address: number, length: number) => Uint8Array} bytes
 * @property {(address: number, length: number) => DataView} fields
 */

/** @typedef {{ env: string[], dirs: { name: string, path: string }[] }} Grants */
/** @typedef {Record<string, (...args: any[]) => number>} Imports */

/**
 * Its text is sent to a worker, so it names nothing outside itself.
 * @param {Memory} memory
 * @param {Streams} streams
 * @param {System} system
 * @returns {Imports}
 */
function systemImports(memory, streams, system) {
  const files = system.files?.(memory) ?? {};

  /** @type {(name: string, list: string[]) => Imports} */
  const strings = (name, list) => {
    const encoded = list.map((text) => new TextEncoder().encode(`${text}\0`));
    return {
      [`${name}_sizes_get`](count, size) {
        memory.fields(count, 4).setUint32(0, list.length, true);
        const total = encoded.reduce((sum, bytes) => sum + bytes.length, 0);
        memory.fields(size, 4).setUint32(0, total, true);
        return 0;
      },
      [`${name}_get`](addresses, text) {
        for (const [index, bytes] of encoded.entries()) {
          memory.fields(addresses + 4 * index, 4).setUint32(0, text, true);
          memory.bytes(text, bytes.length).set(bytes);
          text += bytes.length;
        }
        return 0;
      },
    };
  };

  /** @type {(move: (bytes: Uint8Array) => number, iovec: number, countAddress: number) => number} */
  const transfer = (move, iovec, countAddress) => {
    const fields = memory.fields(iovec, 8);
    const count = move(memory.bytes(fields.getUint32(0, true), fields.getUint32(4, true)));
    memory.fields(countAddress, 4).setUint32(0, Math.max(count, 0), true);
    return Math.max(-count, 0);
  };

  return {
    ...files,
    ...strings("args", ["program", ...system.args]),
    ...strings("environ", system.env),
    clock_time_get(isMonotonic, _precision, time) {
      const nanoseconds = isMonotonic
        ? BigInt(Math.round(performance.now() * 1e6))
        : BigInt(Date.now()) * 1000000n;
      memory.fields(time, 8).setBigUint64(0, nanoseconds, true);
      return 0;
    },
    random_get(address, count) {
      // The memory may be shared, which a source of random bytes does not take.
      const bytes = new Uint8Array(count);
      system.random(bytes);
      memory.bytes(address, count).set(bytes);
      return 0;
    },
    fd_read: (fd, iovec, iovecs, count) =>
      fd > 2 ? files.fd_read(fd, iovec, iovecs, count) : transfer(streams.read, iovec, count),
    fd_write: (fd, iovec, iovecs, count) =>
      fd > 2
        ? files.fd_write(fd, iovec, iovecs, count)
        : transfer((bytes) => streams.write(fd, bytes), iovec, count),
    // Of a standard stream, the module asks only whether it has a position.
    fd_seek(fd, offset, from, position) {
      const SPIPE = 70;
      if (fd > 2) return files.fd_seek(fd, offset, from, position);
      memory.bytes(position, 8).fill(0);
      return streams.isFile?.(fd) ? 0 : SPIPE;
    },
    fd_fdstat_get(fd, fdstat) {
      const UNKNOWN = 0,
        CHARACTER_DEVICE = 2;
      memory.fields(fdstat, 1).setUint8(0, streams.isTerminal(fd) ? CHARACTER_DEVICE : UNKNOWN);
      return 0;
    },
    poll_oneoff(subscription) {
      streams.sleep(Number(memory.fields(subscription + 24, 8).getBigUint64(0, true)) / 1e6);
      return 0;
    },
  };
}
