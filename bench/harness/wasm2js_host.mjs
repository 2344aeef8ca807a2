// As much of WASI as a benchmark needs, for the output of wasm2js, which follows this text.
import { readSync, writeSync } from "node:fs";

/** @type {() => ArrayBuffer} */
let currentMemory;
const fields = () => new DataView(currentMemory());
const words = ["program", ...process.argv.slice(2)].map((word) => Buffer.from(`${word}\0`));

/** @type {(move: (fd: number, bytes: Uint8Array) => number) => (...args: number[]) => void} */
const transfer = (move) => (fd, vectors, count, result) => {
  let total = 0;
  for (let at = vectors; at < vectors + 8 * count; at += 8) {
    const bytes = new Uint8Array(currentMemory(), fields().getUint32(at, true), fields().getUint32(at + 4, true));
    const moved = move(fd, bytes);
    total += moved;
    if (moved < bytes.length) break;
  }
  fields().setUint32(result, total, true);
};

/** @type {Record<string, (...args: number[]) => void>} */
const calls = {
  args_sizes_get(count, size) {
    fields().setUint32(count, words.length, true);
    fields().setUint32(size, Buffer.concat(words).length, true);
  },
  args_get(addresses, text) {
    for (const [index, word] of words.entries()) {
      fields().setUint32(addresses + 4 * index, text, true);
      text += word.copy(new Uint8Array(currentMemory(), text));
    }
  },
  // wasm2js passes the precision as two halves.
  clock_time_get: (_clock, _low, _high, time) => fields().setBigUint64(time, process.hrtime.bigint(), true),
  fd_read: transfer((fd, bytes) => readSync(fd, bytes)),
  fd_write: transfer((fd, bytes) => writeSync(fd, bytes)),
  proc_exit: (status) => process.exit(status),
};

/** @type {(name: string) => (...args: number[]) => number} */
export const call = (name) => (calls[name] ? (...args) => (calls[name](...args), 0) : () => 8);

/** @type {(memory: () => ArrayBuffer, entry: () => void) => void} */
export function start(memory, entry) {
  currentMemory = memory;
  entry();
}
