// The ops that JavaScript has no operator for.

/**
 * An `i64` is a number if it fits 32 bits with a sign, and else a BigInt. Few are left: most have become two `i32`.
 * @typedef {number | bigint} I64
 * @type {(value: bigint) => I64}
 */
function i64(value) {
  const wrapped = BigInt.asIntN(64, value);
  return BigInt.asIntN(32, wrapped) === wrapped ? Number(wrapped) : wrapped;
}

/** @type {(value: I64) => bigint} */
function u64(value) {
  return BigInt.asUintN(64, BigInt(value));
}

/** @type {(value: bigint) => number} */
function low32(value) {
  return Number(BigInt.asIntN(32, value));
}

/** @type {() => never} */
function byZero() {
  throw new Trap("trap: division by zero");
}

/** @type {(x: number) => I64} */
function ftoi(x) {
  return Math.abs(x) < 2 ** 63 ? i64(BigInt(Math.trunc(x))) : x > 0 ? 2n ** 63n - 1n : x < 0 ? -(2n ** 63n) : 0;
}

/** @type {(x: number) => I64} */
function toindex(x) {
  return x < 2 ** 63 ? ftoi(x) : -(2n ** 63n);
}

/** @type {(x: number) => number} */
function saturated(x) {
  return x > 0 ? 2147483647 : x < 0 ? -2147483648 : 0;
}

/** @type {(bits: number) => number} */
function popcnt(bits) {
  const pairs = bits - ((bits >>> 1) & 0x55555555);
  const fours = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((fours + (fours >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/**
 * An engine may change the bits of a NaN at any time. So one whose bits can be seen again is an object, which
 * arithmetic takes for NaN.
 */
class Nan {
  /** @param {number[]} words Its bits, 32 at a time, with the lowest first. */
  constructor(...words) {
    this.words = words;
  }

  valueOf() {
    return NaN;
  }
}

/** @type {(array: ArrayBufferView, at: number, size: number) => Nan} */
function nanAt(array, at, size) {
  return new Nan(...new Int32Array(array.buffer.slice(at, at + size)));
}

/** @type {(array: ArrayBufferView, at: number, nan: Nan) => void} */
function putNan(array, at, { words }) {
  const view = new DataView(array.buffer, 0, array.byteLength);
  // The last word goes first, so that a trap comes before anything is written.
  for (let index = words.length - 1; index >= 0; index--) view.setInt32(at < 0 ? at : at + 4 * index, words[index], true);
}

const scratch32 = new Float32Array(1);
const scratch64 = new Float64Array(1);
const scratchBits = new Int32Array(scratch32.buffer);

/** @type {(bits: number) => number | Nan} */
function f32FromBits(bits) {
  scratchBits[0] = bits;
  return (bits & 0x7fffffff) > 0x7f800000 ? new Nan(bits) : scratch32[0];
}

/** @type {(x: number | Nan) => number} */
function f32ToBits(x) {
  if (typeof x !== "number") return x.words[0];
  scratch32[0] = x;
  return scratchBits[0];
}

/** @type {(x: number | Nan, size: number) => number[]} */
function wordsOf(x, size) {
  const scratch = size === 4 ? scratch32 : scratch64;
  scratch[0] = +x;
  return [...(typeof x === "number" ? nanAt(scratch, 0, size) : x).words];
}

/** @type {(x: any, size: number) => boolean} */
function isNegative(x, size) {
  return x < 0 || (!(x > 0) && (+x === 0 ? 1 / x < 0 : wordsOf(x, size)[size / 4 - 1] < 0));
}

/** @type {(x: any, isMinus: boolean, size: number) => number | Nan} */
function withSign(x, isMinus, size) {
  if (+x === +x) return isMinus ? -Math.abs(x) : Math.abs(x);
  const words = wordsOf(x, size);
  words[size / 4 - 1] = (words[size / 4 - 1] & 0x7fffffff) | (isMinus ? 1 << 31 : 0);
  return new Nan(...words);
}
