// How the compiler's module is asked. `src/lib.rs` is the other side, and `src/requests.rs` has the requests.

/**
 * @typedef {{ name: string, level: number, regs?: number, quiet: boolean, action: unknown }} Request
 * @typedef {{ head: any, body: Uint8Array<ArrayBuffer> }} Reply
 */

/**
 * Its text is sent to a worker, so it names nothing outside itself.
 * @type {(instance: WebAssembly.Instance, request: Request, file: Uint8Array) => Reply}
 */
export function exchange(instance, request, file) {
  const { memory, room, answer } =
    /** @type {{ memory: WebAssembly.Memory, room(length: number): number, answer(length: number): number }} */ (
      instance.exports
    );
  const head = new TextEncoder().encode(JSON.stringify(request));
  const place = room(head.length + file.length) >>> 0;
  new Uint8Array(memory.buffer).set(head, place);
  new Uint8Array(memory.buffer).set(file, place + head.length);

  const start = answer(head.length) >>> 0;
  const lengths = new DataView(memory.buffer, start);
  const [headLength, bodyLength] = [lengths.getUint32(0, true), lengths.getUint32(4, true)];
  return {
    head: JSON.parse(new TextDecoder().decode(new Uint8Array(memory.buffer, start + 8, headLength))),
    body: new Uint8Array(memory.buffer, start + 8 + headLength, bodyLength).slice(),
  };
}
