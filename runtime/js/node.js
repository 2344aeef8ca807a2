// Runs a program under Node. The js and wasm targets share this file.

/**
 * What the two threads share, a word each: the bytes written to stdout modulo 2^32, whether the worker is
 * writing there now, and whether a signal has come, after which it must not.
 * @typedef {Record<"written" | "isWriting" | "isSignalled", Int32Array>} Handover
 */

/**
 * For the worker. It keeps away from `process.stdin` and `process.stdout`, whose mere mention makes a pipe
 * non-blocking.
 * @param {NodeJS.Require} load Node's `require`.
 * @returns {Streams}
 */
function workerStreams(load) {
  /** @type {typeof import("node:fs")} */
  const fs = load("node:fs");
  /** @type {typeof import("node:worker_threads")} */
  const { parentPort, workerData } = load("node:worker_threads");
  /** @type {{ progress: Handover }} */
  const { progress } = workerData;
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

  return {
    read: (bytes) => orErrno(() => fs.readSync(0, bytes)),
    write: (fd, bytes) => orErrno(() => (fd === 1 ? writeOutput(bytes) : fs.writeSync(fd, bytes))),
    sleep,
    onStart: (memory) => parentPort?.postMessage(memory),
    isTerminal: (fd) => fs.fstatSync(fd).isCharacterDevice() && load("node:tty").isatty(fd),
    isFile: (fd) => fs.fstatSync(fd).isFile(),
  };
}

/**
 * Writes what the module has printed and the worker has not written. It is in a ring, which
 * runtime/wasm/library.kir describes.
 * @param {SharedArrayBuffer} memory
 * @param {Handover} progress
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
 * Only a worker's stack can be made large. This uses `import()`, which works whether Node takes the file for a
 * script or for a module.
 * @param {string} script
 * @param {object} given It goes into the worker's data, with the arguments.
 */
async function runInWorker(script, given) {
  const GRACE_MILLISECONDS = 1000;
  const { Worker } = await import("node:worker_threads");
  const word = () => new Int32Array(new SharedArrayBuffer(4));
  const progress = { written: word(), isWriting: word(), isSignalled: word() };
  const options = {
    eval: true,
    workerData: { ...given, progress, args: process.argv.slice(2) },
    stdout: true,
    stderr: true,
    resourceLimits: { stackSizeMb: 128 },
  };
  /** @type {SharedArrayBuffer | undefined} */
  let memory;
  new Worker(script, options)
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
