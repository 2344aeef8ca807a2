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
 * The imports that kir/library/host/wasi.kir adds to those for streams. Its text is sent to a worker, so it
 * names nothing outside itself.
 * @param {Memory} memory
 * @param {System} system
 * @returns {Imports}
 */
function systemImports(memory, system) {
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

  return {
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
    ...system.files?.(memory),
  };
}
