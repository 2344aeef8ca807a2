// What a library has of its caller's. The js and wasm targets share this file.

/**
 * The streams of a library that is given none: those of Node's process, or else the console and no input.
 * @param {typeof import("node:fs") | undefined} fs It is there if the module reads, and Node runs it.
 * @returns {Streams}
 */
function usualStreams(fs) {
  const process = globalThis.process;
  // A write may end within a character.
  const decoders = [new TextDecoder(), new TextDecoder()];
  return {
    read: (bytes) => (fs ? orErrno(() => fs.readSync(0, bytes)) : 0),
    write(fd, bytes) {
      if (process?.stdout) process[fd === 1 ? "stdout" : "stderr"].write(bytes.slice());
      else console[fd === 1 ? "log" : "error"](decoders[fd - 1].decode(bytes, { stream: true }).replace(/\n$/, ""));
      return bytes.length;
    },
    sleep(milliseconds) {
      if (process) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
      // A page's own thread may not wait in any other way.
      else for (const end = performance.now() + milliseconds; performance.now() < end; );
    },
    isTerminal: () => false,
  };
}

/**
 * It is made out here so that it keeps nothing else of its instance alive.
 * @param {Set<{ fd: number }>} files
 * @param {typeof import("node:fs") | undefined} fs
 */
function closerOf(files, fs) {
  return () => files.forEach((file) => files.delete(file) && fs?.closeSync(file.fd));
}

/** Closes the files of an instance that is gone. */
const janitor = new FinalizationRegistry((/** @type {() => void} */ closeAll) => closeAll());

/** @type {(imports: unknown, from: string, name: string, kind: new (message: string) => Error) => Function} */
function findImport(imports, from, name, kind) {
  /**
   * A name may be `constructor`, and must not find what every object inherits.
   * @type {(object: any, name: string) => any}
   */
  const own = (object, name) => (object?.[name] === /** @type {any} */ ({})[name] ? undefined : object?.[name]);
  const found = own(own(imports, from), name);
  if (typeof found === "function") return found;
  throw new kind(`nothing supplies the import ${JSON.stringify(name)} of ${JSON.stringify(from)}`);
}
