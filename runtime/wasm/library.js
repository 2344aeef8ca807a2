/**
 * The names that a library's user knows, in the order of the numbers that the WebAssembly has for them.
 * @typedef {{ functions: string[], bytes: string[], imports: [string, string][], grants: Grants }} Shape
 */

/**
 * Gives the function that makes an instance.
 * @param {string} base64 The WebAssembly module.
 * @param {Shape} shape
 * @param {typeof import("node:fs") | undefined} fs
 */
function library(base64, shape, fs) {
  const module = new WebAssembly.Module(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)));

  /**
   * @param {Record<string, Record<string, Function>>} [imports]
   * @param {Partial<Streams>} [streams]
   */
  return function instantiate(imports = {}, streams = {}) {
    const supplied = shape.imports.map(([from, name]) => {
      const found = findImport(imports, from, name, WebAssembly.LinkError);
      return (/** @type {unknown[]} */ ...args) => (flush(), found(...args));
    });
    /** @type {Set<{ fd: number }>} */
    const files = new Set();
    const closeAll = closerOf(files, fs);
    /** @type {System} */
    const system = {
      args: [],
      env: shape.grants.env,
      random: (bytes) => crypto.getRandomValues(bytes),
      files: fs && ((memory) => fileImports(fs, memory, shape.grants.dirs, files)),
    };
    /** @type {Imports} */
    const endings = {
      throw(line, length) {
        throw new WebAssembly.RuntimeError(new TextDecoder().decode(memory.bytes(line, length - 1)));
      },
      proc_exit(status) {
        throw new WebAssembly.RuntimeError(`exit ${status}`);
      },
    };
    const allStreams = { ...usualStreams(fs), ...streams };
    const { exports, memory } = instantiateModule(module, allStreams, system, endings, Object(supplied));
    janitor.register(memory, closeAll);
    const { "kir.flush": flush, "kir.stack": stack, ...functions } = /** @type {Record<string, any>} */ (exports);

    /** @type {(run: Function) => (...args: unknown[]) => unknown} */
    const guarded =
      (run) =>
      (...args) => {
        // A trap leaves behind the frames that large functions keep in memory.
        const top = stack?.value;
        try {
          return run(...args);
        } finally {
          if (stack) stack.value = top;
          flush();
        }
      };
    const bytes = (/** @type {number} */ index) => ({
      /** A view of the array as it is now, which lasts until the next call. */
      get bytes() {
        const [address, length] = functions[`kir.bytes.${index}`]();
        return memory.bytes(Number(address), Number(length));
      },
    });
    if (functions._initialize) guarded(functions._initialize)();
    return Object.fromEntries([
      ...shape.functions.map((name, index) => [name, guarded(functions[index])]),
      ...shape.bytes.map((name, index) => [name, bytes(index)]),
      [/** @type {any} */ (Symbol).dispose ?? Symbol("dispose"), closeAll],
    ]);
  };
}
