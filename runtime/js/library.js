// The ways into an instance of a library, and out of it to its imports.

class Instance {
  /** @type {[unknown, unknown][]} */
  members = [];
  /** @type {unknown} What an import has thrown last, which is no trap whatever its class. */
  foreign;

  /**
   * @param {unknown} imports
   * @param {Partial<Streams>} streams
   * @param {typeof import("node:fs") | undefined} fs
   */
  constructor(imports, streams, fs) {
    this.imports = imports;
    this.io = new Io({ ...usualStreams(fs), ...streams });
    const files = new Set();
    /** @type {Surroundings} */
    this.surroundings = { args: [], fs, crypto: () => crypto, files };
    const closeAll = closerOf(files, fs);
    janitor.register(this, closeAll);
    this.members.push([/** @type {any} */ (Symbol).dispose ?? Symbol("dispose"), closeAll]);
  }

  /** @type {(from: string, name: string) => Function} */
  imported(from, name) {
    const found = findImport(this.imports, from, name, TypeError);
    return (/** @type {unknown[]} */ ...args) => {
      this.io.flush();
      try {
        return found(...args);
      } catch (error) {
        throw (this.foreign = error);
      }
    };
  }

  /** @type {(run: Function) => (...args: unknown[]) => unknown} */
  guarded(run) {
    return (...args) => {
      try {
        return run(...args);
      } catch (error) {
        throw error === this.foreign && !isOverflow(error) ? error : endingOf(error);
      } finally {
        this.io.flush();
      }
    };
  }
}
