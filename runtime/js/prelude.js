// The prelude of the JavaScript target is the shared files of this folder, then this one, ops.js, arrays.js, wasi.js,
// and program.js or library.js. Emitted code gets only the paragraphs whose names it needs.

/** A call could not go on. The message is `trap: REASON`, or `exit N` if it asked to end. */
class Trap extends Error {
  name = "Trap";

  /**
   * @param {string} message
   * @param {number} status That with which a program would end.
   */
  constructor(message, status = 70) {
    super(message);
    this.status = status;
  }
}

/**
 * A string of ours has one byte in each character.
 * @param {string} text
 */
function bytesOf(text) {
  return Uint8Array.from(text, (character) => character.charCodeAt(0));
}

/**
 * Firefox has a name of its own for it. A pattern would not do, since there may be no stack left to compile one.
 * @param {any} error
 */
function isOverflow(error) {
  return error?.name === "InternalError" || (error instanceof RangeError && error.message.includes("call stack"));
}

/**
 * What an error of the program's stands for. The engine checks the stack, and the indices of a `DataView`.
 * @param {unknown} error
 */
function endingOf(error) {
  if (isOverflow(error)) return new Trap("trap: stack overflow");
  return error instanceof RangeError ? new Trap("trap: index out of range") : error;
}

/** An instance's streams and endings, and the arrays that its host calls have been lent. */
class Io {
  input = new Uint8Array(8192);
  taken = 0;
  held = 0;
  hasEnded = false;
  written = 0;
  /** @type {[start: number, array: DataView][]} */
  lent = [];

  /** @param {Streams} streams */
  constructor(streams) {
    // After a signal, another thread looks here for what is left to write.
    const memory = streams.onStart ? new SharedArrayBuffer(32768) : new ArrayBuffer(32768);
    streams.onStart?.(memory);
    this.streams = streams;
    this.printed = new Int32Array(memory, 48, 1);
    this.ring = new Uint8Array(memory, 16384);
    this.flushAt = streams.isTerminal(1) ? 10 : -1;
  }

  /** @param {string} reason */
  trap(reason) {
    return new Trap(`trap: ${new TextDecoder().decode(bytesOf(reason))}`);
  }

  /** @param {number} status */
  exit(status) {
    return new Trap(`exit ${status & 255}`, status & 255);
  }

  /**
   * Waits if the stream was only not ready.
   * @type {(action: string, errno: number) => void}
   */
  recover(action, errno) {
    const [AGAIN, INTERRUPTED, RESET, PIPE] = [6, 27, 15, 64];
    if (errno === AGAIN || errno === INTERRUPTED) return this.streams.sleep(1);
    if (action.startsWith("write")) this.written = this.printed[0];
    if (action.startsWith("write") && (errno === RESET || errno === PIPE)) throw this.exit(0);
    /** @type {Record<number, string>} */
    const causes = {
      8: "Bad file descriptor", 15: "Connection reset by peer", 19: "Disk quota exceeded",
      22: "File too large", 31: "Is a directory", 51: "No space left on device",
    };
    throw new Trap(`error: cannot ${action}: ${causes[errno] ?? "Input/output error"}`, 1);
  }

  flush() {
    for (let left; (left = (this.printed[0] - this.written) | 0); ) {
      const start = this.written & 16383;
      const count = this.streams.write(1, this.ring.subarray(start, start + left));
      if (count < 0) this.recover("write the output", -count);
      else this.written = (this.written + count) | 0;
    }
  }

  /** @param {number} value */
  putc(value) {
    const at = this.printed[0] & 16383;
    // What is left to write then never goes round the ring's end.
    if (at === 0) this.flush();
    this.ring[at] = value;
    this.printed[0]++;
    if ((value & 255) === this.flushAt) this.flush();
  }

  /** @param {string} text */
  puts(text) {
    for (let at = 0; at < text.length; at++) this.putc(text.charCodeAt(at));
  }

  getc() {
    while (this.taken === this.held) {
      if (this.hasEnded) return -1;
      // Whoever types the input should first see the question.
      this.flush();
      const count = this.streams.read(this.input);
      if (count < 0) this.recover("read the input", -count);
      else [this.taken, this.held, this.hasEnded] = [0, count, count === 0];
    }
    return this.input[this.taken++];
  }

  /**
   * Gives a byte an address, as if all arrays that are lent lay in one memory.
   * @type {(array: DataView, at: number) => number}
   */
  lend(array, at) {
    let start = 0;
    for (const [known, other] of this.lent) {
      if (other === array) return known + at;
      start = known + other.byteLength + 1;
    }
    this.lent.push([start, array]);
    return start + at;
  }

  /** @type {(address: number, length: number) => Uint8Array} */
  bytesAt(address, length) {
    const [start, array] = this.lent.filter(([start]) => start <= address).pop() ?? this.lent[0];
    return new Uint8Array(array.buffer, address - start, length);
  }

  /** @param {number} address */
  system_address(address) {
    return address;
  }

  system_flush() {
    this.flush();
  }

  system_holds_input() {
    return this.taken < this.held ? 1 : 0;
  }

  /** @type {(address: number, count: number) => never} */
  system_trap(address, count) {
    throw new Trap(new TextDecoder().decode(this.bytesAt(address, count - 1)));
  }
}
