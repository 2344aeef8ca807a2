/** Runs in the worker. */
function workInNode() {
  /** @type {{ code: BufferSource, args: string[], grants: Grants }} */
  const { code, args, grants } = require("node:worker_threads").workerData;

  // V8 moves on to optimised code only at a function's next call, so a long loop would stay slow. Unless
  // the module is large, it is better to optimise from the start. Set any sooner, the flags would make
  // Node discard the code cache that it starts workers from. Set so late, one does not turn off what depends
  // on it, and V8 aborts unless all of that is named. So a Node that we do not know is left alone.
  const LARGE_MODULE_BYTES = 100_000;
  const version = parseInt(process.versions.node);
  if (code.byteLength < LARGE_MODULE_BYTES) {
    const { setFlagsFromString } = require("node:v8");
    if (version <= 22) setFlagsFromString("--no-liftoff");
    if (version >= 24 && version <= 26) {
      setFlagsFromString("--no-liftoff --no-wasm-inlining --no-wasm-inlining-call-indirect");
    }
  }

  process.exitCode = runModule(code, workerStreams(require), {
    args,
    env: grants.env,
    random: (bytes) => require("node:crypto").randomFillSync(bytes),
    files: (memory) => fileImports(require("node:fs"), memory, grants.dirs),
  });
}

/**
 * @param {string} base64 The WebAssembly module, whose memory is shared.
 * @param {Grants} grants
 */
function runInNode(base64, grants) {
  const parts = [errnoOf, orErrno, fileImports, systemImports, instantiateModule, runModule, workerStreams];
  runInWorker(`${parts.join("\n")}\n(${workInNode})();`, { code: Buffer.from(base64, "base64"), grants });
}
