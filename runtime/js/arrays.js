// An array of `u8` is a DataView, which checks each access itself, and any other is a typed array. One that grows is
// a view of the start of a larger buffer, and its variable gets a new view.

/** @type {() => never} */
function outOfRange() {
  throw new Trap("trap: index out of range");
}

/** @type {(kind: any, buffer: ArrayBufferLike, length: number) => any} */
function viewOf(kind, buffer, length) {
  const view = new kind(buffer, 0, length);
  if (kind === DataView) view.bytes = new Uint8Array(buffer, 0, length);
  return view;
}

/** @type {(kind: any, length: number) => any} */
function allocate(kind, length) {
  try {
    return viewOf(kind, new ArrayBuffer(length * (kind.BYTES_PER_ELEMENT ?? 1)), length);
  } catch {
    throw new Trap("error: not enough memory for the program's arrays", 1);
  }
}

/**
 * Writes initial bytes.
 * @type {(array: ArrayBufferView, at: number, text: string) => void}
 */
function put(array, at, text) {
  const bytes = new Uint8Array(array.buffer, at);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
}

/** What the last `grow` gives the program. */
let oldLength = 0;

/**
 * No array reaches 2^31 elements, so an index that is in range has no sign.
 * @type {(array: any, count: I64, most: number) => any}
 */
function grown(array, count, most) {
  const [{ length, BYTES_PER_ELEMENT: size }, limit] = [array.bytes ?? array, Math.min(most, 2 ** 31 - 1)];
  const wanted = length + Number(count);
  oldLength = -1;
  if (count < 0 || wanted > limit) return array;
  for (const room of [Math.min(Math.max(wanted, 2 * length), limit), wanted]) {
    try {
      const buffer = wanted * size > array.buffer.byteLength ? new ArrayBuffer(room * size) : array.buffer;
      if (buffer !== array.buffer) new Uint8Array(buffer).set(new Uint8Array(array.buffer, 0, array.byteLength));
      const view = viewOf(array.constructor, buffer, wanted);
      oldLength = length;
      return view;
    } catch {
      // There may still be room for just what is wanted.
    }
  }
  return array;
}

/**
 * The elements as a typed array, if that many from `at` on are in range.
 * @type {(array: any, at: number, count: number) => Uint8Array}
 */
function elementsOf(array, at, count) {
  const elements = array.bytes ?? array;
  return (at | count) >= 0 && at + count <= elements.length ? elements : outOfRange();
}

/** @type {(to: any, at: number, from: any, start: number, count: number) => void} */
function copy(to, at, from, start, count) {
  const [target, source] = [elementsOf(to, at, count), elementsOf(from, start, count)];
  if (to === from) target.copyWithin(at, start, start + count);
  else target.set(source.subarray(start, start + count), at);
}

/** @type {(array: any, at: number, value: number | Nan, count: number) => void} */
function fill(array, at, value, count) {
  const elements = elementsOf(array, at, count);
  if (typeof value === "number") elements.fill(value, at, at + count);
  else for (let index = at; index < at + count; index++) putNan(array, index * elements.BYTES_PER_ELEMENT, value);
}
