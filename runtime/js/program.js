// A program's start and its endings.

/**
 * @typedef {(io: Io, surroundings: Surroundings) => () => void} Maker Gives the entry point.
 * @type {(make: Maker, streams: Streams, surroundings: Surroundings) => number}
 */
function runToTheEnd(make, streams, surroundings) {
  const io = new Io(streams);
  let end = io.exit(0);
  for (const step of [() => make(io, surroundings)(), () => io.flush()]) {
    try {
      step();
    } catch (error) {
      const ending = endingOf(error);
      if (!(ending instanceof Trap)) throw ending;
      end = ending;
    }
  }
  if (!end.message.startsWith("exit")) streams.write(2, new TextEncoder().encode(`${end.message}\n`));
  return end.status;
}

/**
 * Under Node, the whole file runs once more in a worker. A page has no input, and prints to its console.
 * @type {(whole: Function, make: Maker, isInWorker: boolean) => void}
 */
function launch(whole, make, isInWorker) {
  if (isInWorker) {
    const { args } = require("node:worker_threads").workerData;
    const crypto = () => /** @type {any} */ (require("node:crypto").webcrypto);
    process.exitCode = runToTheEnd(make, workerStreams(require), { args, fs: require("node:fs"), crypto });
  } else if (globalThis.process?.versions?.node) {
    runInWorker(`(${whole})(true);`, {});
  } else {
    runToTheEnd(make, { ...usualStreams(undefined), isTerminal: (fd) => fd > 0 }, { args: [], crypto: () => crypto });
  }
}
