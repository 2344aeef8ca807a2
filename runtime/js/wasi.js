// Joins the host calls of the JavaScript target to the WASI of the shared files.

/**
 * What Node or a page gives the host calls.
 * @typedef {object} Surroundings
 * @property {string[]} args
 * @property {typeof import("node:fs")} [fs]
 * @property {() => Crypto} crypto
 * @property {Set<{ fd: number }>} [files] Those that are open.
 */

/**
 * Gives the function of each name. Where there are no files, what would work on them finds no such descriptor.
 * @type {(io: Io, grants: Grants, surroundings: Surroundings) => (name: string) => Function}
 */
function wasiFor(io, { env, dirs }, { args, fs, crypto, files }) {
  const BADF = 8;
  /** @type {Memory} */
  const memory = {
    bytes: (address, length) => io.bytesAt(address, length),
    fields(address, length) {
      const { buffer, byteOffset } = io.bytesAt(address, length);
      return new DataView(buffer, byteOffset, length);
    },
  };
  const calls = systemImports(memory, io.streams, {
    args,
    env,
    random: (bytes) => crypto().getRandomValues(bytes),
    files: fs && ((memory) => fileImports(fs, memory, dirs, files)),
  });
  return (name) => calls[name] ?? (() => BADF);
}
