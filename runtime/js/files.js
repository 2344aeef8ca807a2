// Node's files. The js and wasm targets share this file.

/**
 * WASI's number for an error of Node's files. Any other error is thrown on.
 * @param {unknown} error
 */
function errnoOf(error) {
  /** @type {Record<string, number>} */
  const ERRNO = {
    EACCES: 2, EAGAIN: 6, EBADF: 8, EBUSY: 10, ECONNRESET: 15, EDQUOT: 19, EEXIST: 20, EFBIG: 22,
    EINTR: 27, EINVAL: 28, EIO: 29, EISDIR: 31, ELOOP: 32, EMFILE: 33, EMLINK: 34, ENAMETOOLONG: 37,
    ENFILE: 41, ENOENT: 44, ENOMEM: 48, ENOSPC: 51, ENOTDIR: 54, ENOTEMPTY: 55, ENXIO: 60, EPERM: 63,
    EPIPE: 64, EROFS: 69, ESPIPE: 70, ETXTBSY: 74, EXDEV: 75,
  };
  const { code, syscall } = /** @type {NodeJS.ErrnoException} */ (error);
  if (!code || !syscall) throw error;
  return ERRNO[code] ?? ERRNO.EIO;
}

/**
 * The count of bytes, or minus the errno.
 * @param {() => number} transfer
 */
function orErrno(transfer) {
  try {
    return transfer();
  } catch (error) {
    return -errnoOf(error);
  }
}

/**
 * WASI's files and folders under Node, as kir/library/host/wasi.kir uses them: a path is one name, and no link
 * is followed. Its text is sent to a worker, so it names nothing outside this file.
 * @param {typeof import("node:fs")} fs
 * @param {Memory} memory
 * @param {{ name: string, path: string }[]} dirs
 * @param {Set<{ fd: number }>} files Those that are open. One that is taken out counts as closed.
 * @returns {Imports}
 */
function fileImports(fs, memory, dirs, files = new Set()) {
  const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NOFOLLOW, O_NOCTTY } = fs.constants;
  const FIRST = 3;
  const BYTES = /** @type {const} */ ("buffer");

  /** @type {(code: string) => never} */
  const refuse = (code) => {
    throw Object.assign(new Error(code), { code, syscall: "wasi" });
  };

  /**
   * Node can neither open a name within a descriptor nor seek. So a folder is a path with no link in it, and a
   * file has its position here, unless it is a stream.
   * @typedef {{ path: Buffer, names?: Buffer[], failure?: unknown }} Folder
   * @typedef {{ fd: number, position: number | null, appends: boolean }} File
   */

  /** @type {(path: Buffer) => Folder} */
  const root = (path) => {
    try {
      const real = fs.realpathSync.native(path, BYTES);
      return fs.statSync(real).isDirectory() ? { path: real } : refuse("ENOTDIR");
    } catch (failure) {
      return { path, failure };
    }
  };
  const roots = dirs.map(({ path }) => root(Buffer.from(path)));
  /** @type {(Folder | File | undefined)[]} */
  const opened = [...roots];

  /** @type {(fd: number) => File} */
  const fileAt = (fd) => {
    const file = opened[fd - FIRST];
    return file && "fd" in file && files.has(file) ? file : refuse("EBADF");
  };

  /** @type {(fd: number) => Folder} */
  const folderAt = (fd) => {
    const folder = opened[fd - FIRST];
    if (!folder || "fd" in folder) return refuse("EBADF");
    if (folder.failure) throw folder.failure;
    return folder;
  };

  /** @type {(fd: number, address: number, length: number) => Buffer} */
  const pathAt = (fd, address, length) => {
    const name = Buffer.from(memory.bytes(address, length));
    if (name.includes("/") || name.toString() === "..") refuse("EPERM");
    return Buffer.concat([folderAt(fd).path, Buffer.from("/"), name]);
  };

  /** @type {(address: number, count: number) => void} */
  const putCount = (address, count) => memory.fields(address, 4).setUint32(0, count, true);

  /** @type {(fd: number, vector: number, count: number, isWrite: boolean) => void} */
  const transfer = (fd, vector, count, isWrite) => {
    const [file, fields] = [fileAt(fd), memory.fields(vector, 8)];
    const bytes = memory.bytes(fields.getUint32(0, true), fields.getUint32(4, true));
    const goesToEnd = isWrite && file.appends;
    const position = goesToEnd ? null : file.position;
    const moved = isWrite
      ? fs.writeSync(file.fd, bytes, 0, bytes.length, position)
      : fs.readSync(file.fd, bytes, 0, bytes.length, position);
    if (file.position !== null) file.position = goesToEnd ? fs.fstatSync(file.fd).size : file.position + moved;
    putCount(count, moved);
  };

  /** @type {(path: Buffer, opening: number, rights: bigint, appends: boolean) => Folder | File} */
  const open = (path, opening, rights, appends) => {
    if (opening & 2) return fs.lstatSync(path).isDirectory() ? { path } : refuse("ENOTDIR");
    const [reads, writes] = [rights & 2n, rights & 64n];
    const access = writes ? (reads ? O_RDWR : O_WRONLY) : O_RDONLY;
    const making = (opening & 1 && O_CREAT) | (opening & 4 && O_EXCL) | (opening & 8 && O_TRUNC);
    const fd = fs.openSync(path, access | making | (appends ? O_APPEND : 0) | O_NOFOLLOW | O_NOCTTY);
    const file = { fd, position: fs.fstatSync(fd).isFile() ? 0 : null, appends };
    files.add(file);
    return file;
  };

  /**
   * In the system's order, which `readdirSync` would not keep.
   * @type {(path: Buffer) => Buffer[]}
   */
  const namesIn = (path) => {
    const folder = fs.opendirSync(path, { encoding: /** @type {any} */ (BYTES) });
    const names = [];
    try {
      for (let entry; (entry = folder.readSync()); ) names.push(Buffer.from(entry.name));
    } finally {
      folder.closeSync();
    }
    return names;
  };

  /** @type {Record<string, (...args: any[]) => void>} */
  const calls = {
    fd_prestat_get(fd, prestat) {
      const { name } = dirs[fd - FIRST] ?? refuse("EBADF");
      putCount(prestat + 4, Buffer.byteLength(name));
    },
    fd_prestat_dir_name: (fd, name, length) => memory.bytes(name, length).set(Buffer.from(dirs[fd - FIRST].name)),
    fd_read: (fd, vector, _vectors, count) => transfer(fd, vector, count, false),
    fd_write: (fd, vector, _vectors, count) => transfer(fd, vector, count, true),
    fd_seek(fd, offset, from, result) {
      const file = fileAt(fd);
      if (file.position === null) return refuse("ESPIPE");
      const origin = from === 0 ? 0 : from === 1 ? file.position : fs.fstatSync(file.fd).size;
      const position = Number(BigInt(origin) + offset);
      file.position = position >= 0 && Number.isSafeInteger(position) ? position : refuse("EINVAL");
      memory.fields(result, 8).setBigUint64(0, BigInt(position), true);
    },
    fd_filestat_set_size(fd, size) {
      fs.ftruncateSync(fileAt(fd).fd, Number.isSafeInteger(Number(size)) ? Number(size) : refuse("EFBIG"));
    },
    fd_sync: (fd) => fs.fsyncSync(fileAt(fd).fd),
    fd_close(fd) {
      const thing = opened[fd - FIRST];
      opened[fd - FIRST] = undefined;
      if (thing && "fd" in thing && files.delete(thing)) fs.closeSync(thing.fd);
    },
    // It gives one entry at a time.
    fd_readdir(fd, entry, _room, cookie, size) {
      const folder = folderAt(fd);
      const name = (folder.names ??= namesIn(folder.path))[Number(cookie)];
      putCount(size, name ? 24 + name.length : 0);
      if (!name) return;
      memory.fields(entry, 8).setBigUint64(0, cookie + 1n, true);
      putCount(entry + 16, name.length);
      memory.bytes(entry + 24, name.length).set(name);
    },
    path_open(fd, _lookup, name, length, opening, rights, _inherited, appends, result) {
      const slot = opened.includes(undefined) ? opened.indexOf(undefined) : opened.length;
      opened[slot] = open(pathAt(fd, name, length), opening, rights, appends !== 0);
      putCount(result, FIRST + slot);
    },
    path_filestat_get(fd, _lookup, name, length, address) {
      const status = fs.lstatSync(pathAt(fd, name, length), { bigint: true });
      const fields = memory.fields(address, 64);
      fields.setBigUint64(8, status.ino, true);
      fields.setUint8(16, status.isDirectory() ? 3 : status.isFile() ? 4 : status.isSymbolicLink() ? 7 : 0);
      fields.setBigUint64(32, status.size, true);
      fields.setBigUint64(48, BigInt.asIntN(64, status.mtimeNs) > 0n ? status.mtimeNs : 0n, true);
    },
    path_readlink(fd, name, length, text, room, size) {
      const target = fs.readlinkSync(pathAt(fd, name, length), BYTES).subarray(0, room);
      memory.bytes(text, target.length).set(target);
      putCount(size, target.length);
    },
    path_create_directory: (fd, name, length) => fs.mkdirSync(pathAt(fd, name, length)),
    path_remove_directory: (fd, name, length) => fs.rmdirSync(pathAt(fd, name, length)),
    path_unlink_file: (fd, name, length) => fs.unlinkSync(pathAt(fd, name, length)),
    path_rename(fd, name, length, newFd, newName, newLength) {
      fs.renameSync(pathAt(fd, name, length), pathAt(newFd, newName, newLength));
      // If one folder lies within another, a link may be in its place now. Then nothing is there any more.
      for (const folder of roots) {
        const now = root(folder.path);
        if (now.failure || !now.path.equals(folder.path)) folder.path = Buffer.from("/dev/fd/gone");
      }
    },
  };

  /** @type {(call: (...args: any[]) => void) => (...args: any[]) => number} */
  const withErrno =
    (call) =>
    (...args) => {
      try {
        call(...args);
        return 0;
      } catch (error) {
        return errnoOf(error);
      }
    };
  return Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, withErrno(call)]));
}
