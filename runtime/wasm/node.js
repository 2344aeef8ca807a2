/**
 * Runs in a worker, since only a worker's stack can be made large. It keeps away from `process.stdin`
 * and `process.stdout`, whose mere mention makes a pipe non-blocking.
 */
function workInNode() {
  const fs = require("node:fs");
  const { workerData } = require("node:worker_threads");
  /** @type {Record<string, number>} */
  const ERRNO = { EAGAIN: 6, EBADF: 8, EDQUOT: 19, EFBIG: 22, EINTR: 27, EIO: 29, ENOSPC: 51, EPIPE: 64 };

  /** @type {(transfer: () => number) => number} */
  const orErrno = (transfer) => {
    try {
      return transfer();
    } catch (error) {
      const { code, syscall } = /** @type {NodeJS.ErrnoException} */ (error);
      if (!code || !syscall) throw error;
      return -(ERRNO[code] ?? ERRNO.EIO);
    }
  };

  // V8 moves on to optimised code only at a function's next call, so a long loop would stay slow. Unless
  // the module is large, it is better to optimise from the start. Set any sooner, the flag would make
  // Node discard the code cache that it starts workers from.
  const LARGE_MODULE_BYTES = 100_000;
  if (workerData.length < LARGE_MODULE_BYTES) require("node:v8").setFlagsFromString("--no-liftoff");

  process.exitCode = runModule(workerData, {
    read: (bytes) => orErrno(() => fs.readSync(0, bytes)),
    write: (fd, bytes) => orErrno(() => fs.writeSync(fd, bytes)),
    pause: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1),
    isTerminal: fs.fstatSync(1).isCharacterDevice() && require("node:tty").isatty(1),
  });
}

/**
 * Uses `import()`, which works whether Node takes this file for a script or for a module.
 * @param {string} base64 The WebAssembly module.
 */
async function runInNode(base64) {
  const code = Buffer.from(base64, "base64");
  const { Worker } = await import("node:worker_threads");
  const options = {
    eval: true,
    workerData: code,
    stdout: true,
    stderr: true,
    resourceLimits: { stackSizeMb: 128 },
  };
  new Worker(`${runModule}\n(${workInNode})();`, options)
    .on("error", (error) => console.error(`error: ${error.message}`))
    .on("exit", (status) => (process.exitCode = status));
}
