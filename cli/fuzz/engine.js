// Runs each WebAssembly file that is named, with `fd_write` as its one import. Prints for each, as JSON, the bytes
// that it wrote and the words of its trap or null.
"use strict";

if (parseInt(process.versions.node) < 20) require("node:v8").setFlagsFromString("--experimental-wasm-return-call");

/** @type {(path: string) => [number[], string | null]} */
function runOnEngine(path) {
  /** @type {number[]} */
  const written = [];
  /** @type {WebAssembly.Exports} */
  let exports = {};
  /** @type {(fd: number, buffers: number, count: number, told: number) => number} */
  const fd_write = (_fd, buffers, count, told) => {
    const { buffer } = /** @type {WebAssembly.Memory} */ (exports.memory);
    const [fields, before] = [new DataView(buffer), written.length];
    for (let at = buffers; at < buffers + 8 * count; at += 8) {
      written.push(...new Uint8Array(buffer, fields.getUint32(at, true), fields.getUint32(at + 4, true)));
    }
    fields.setUint32(told, written.length - before, true);
    return 0;
  };
  const module = new WebAssembly.Module(require("node:fs").readFileSync(path));
  try {
    ({ exports } = new WebAssembly.Instance(module, { wasi_snapshot_preview1: { fd_write } }));
    /** @type {() => void} */ (exports._start)();
    return [written, null];
  } catch (error) {
    if (error instanceof WebAssembly.RuntimeError) return [written, error.message];
    throw error;
  }
}

console.log(JSON.stringify(process.argv.slice(2).map(runOnEngine)));
