/**
 * What the two threads share, a word each: the bytes written to stdout modulo 2^32, whether the worker is
 * writing there now, and whether a signal has come, after which it must not.
 * @typedef {Record<"written" | "isWriting" | "isSignalled", Int32Array>} Progress
 */

/**
 * Runs in a worker, since only a worker's stack can be made large. It keeps away from `process.stdin`
 * and `process.stdout`, whose mere mention makes a pipe non-blocking.
 */
function workInNode() {
  const fs = require("node:fs");
  const { parentPort, workerData } = require("node:worker_threads");
  /** @type {{ code: BufferSource, progress: Progress, args: string[], grants: Grants }} */
  const { code, progress, args, grants } = workerData;
  /** @type {(milliseconds: number) => unknown} */
  const sleep = (milliseconds) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);

  /** @type {(bytes: Uint8Array) => number} */
  const writeOutput = (bytes) => {
    const EAGAIN = 6;
    try {
      Atomics.store(progress.isWriting, 0, 1);
      if (Atomics.load(progress.isSignalled, 0)) return -EAGAIN;
      const count = fs.writeSync(1, bytes);
      Atomics.add(progress.written, 0, count);
      return count;
    } finally {
      Atomics.store(progress.isWriting, 0, 0);
    }
  };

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

  /** @type {Streams} */
  const streams = {
    read: (bytes) => orErrno(() => fs.readSync(0, bytes)),
    write: (fd, bytes) => orErrno(() => (fd === 1 ? writeOutput(bytes) : fs.writeSync(fd, bytes))),
    sleep,
    onStart: (memory) => parentPort?.postMessage(memory),
    isTerminal: (fd) => fs.fstatSync(fd).isCharacterDevice() && require("node:tty").isatty(fd),
    isFile: (fd) => fs.fstatSync(fd).isFile(),
  };
  process.exitCode = runModule(code, streams, {
    args,
    env: grants.env,
    random: (bytes) => require("node:crypto").randomFillSync(bytes),
    files: (memory) => fileImports(fs, memory, grants.dirs),
  });
}

/**
 * Writes what the module has printed and the worker has not written. library.kir says where that is.
 * @param {SharedArrayBuffer} memory
 * @param {Progress} progress
 */
async function writeTheRest(memory, progress) {
  const PRINTED_AT = 48,
    RING = { start: 16384, size: 16384 };
  const { write } = await import("node:fs");
  const pause = () => new Promise((resume) => setTimeout(resume, 1));
  Atomics.store(progress.isSignalled, 0, 1);
  while (Atomics.load(progress.isWriting, 0)) await pause();

  const written = Atomics.load(progress.written, 0);
  const length = (Atomics.load(new Int32Array(memory, PRINTED_AT), 0) - written) | 0;
  let rest = new Uint8Array(memory, RING.start + (written & (RING.size - 1)), length);
  while (rest.length > 0) {
    /** @type {[NodeJS.ErrnoException | null, number]} */
    const [error, count] = await new Promise((done) => write(1, rest, (error, count) => done([error, count])));
    if (!error) rest = rest.subarray(count);
    else if (error.code === "EAGAIN") await pause();
    else return;
  }
}

/**
 * Uses `import()`, which works whether Node takes this file for a script or for a module.
 * @param {string} base64 The WebAssembly module, whose memory is shared.
 * @param {Grants} grants
 */
async function runInNode(base64, grants) {
  const GRACE_MILLISECONDS = 1000;
  const { Worker } = await import("node:worker_threads");
  const word = () => new Int32Array(new SharedArrayBuffer(4));
  const progress = { written: word(), isWriting: word(), isSignalled: word() };
  const options = {
    eval: true,
    workerData: { code: Buffer.from(base64, "base64"), progress, args: process.argv.slice(2), grants },
    stdout: true,
    stderr: true,
    resourceLimits: { stackSizeMb: 128 },
  };
  /** @type {SharedArrayBuffer | undefined} */
  let memory;
  const parts = [errnoOf, orErrno, fileImports, systemImports, instantiateModule, runModule];
  new Worker(`${parts.join("\n")}\n(${workInNode})();`, options)
    .on("message", (shared) => (memory = shared))
    .on("error", (error) => console.error(`error: ${error.message}`))
    .on("exit", (status) => (process.exitCode = status));

  // The launcher names the signals that were ignored, which Node forgets as it starts.
  let isDying = false;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    const die = () => process.removeAllListeners(signal).kill(process.pid, signal);
    process.on(signal, async () => {
      if (isDying || process.env.KIR_IGNORED?.includes(signal)) return;
      isDying = true;
      setTimeout(die, GRACE_MILLISECONDS);
      if (memory) await writeTheRest(memory, progress);
      die();
    });
  }
}
