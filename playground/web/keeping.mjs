// Keeps the program in the address, so that a link shares it and a reload brings it back.

/** @typedef {Inputs & { name: string, text: string }} Work */

export const MAX_FILE_BYTES = 64 << 20;

/** Firefox takes an address of up to about twice this. */
const MAX_PACKED_CHARS = 500_000;
/** Starts what stands in the address for a program that only the tab's history holds. It is no part of base 64. */
const TOO_LARGE = "*";
const DRAFT = `draft of ${location.pathname}`;

/** @param {Uint8Array} bytes */
function base64Of(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; at += 8192)
    text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(text);
}

/** @type {(work: Work) => string} */
const jsonOf = (work) => JSON.stringify({ ...work, input: base64Of(work.input) });

/** @type {(json: string) => Work} Anyone may have written it. */
function workOf(json) {
  const { name, text, input, args, env } = JSON.parse(json);
  if (![name, text, ...args, ...env].every((value) => typeof value === "string"))
    throw new Error("no program");
  return { name, text, input: bytesOfBase64(input), args: [...args], env: [...env] };
}

/** @param {Work} work */
async function pack(work) {
  const packed = new Blob([jsonOf(work)]).stream().pipeThrough(new CompressionStream("deflate"));
  const text = base64Of(new Uint8Array(await new Response(packed).arrayBuffer()));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {string} packed */
async function unpack(packed) {
  const bytes = new Blob([bytesOfBase64(packed.replaceAll("-", "+").replaceAll("_", "/"))]).stream();
  const reader = bytes.pipeThrough(new DecompressionStream("deflate")).pipeThrough(new TextDecoderStream()).getReader();
  let json = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    json += piece.value;
    // A short link can unpack to far more than any program.
    if (json.length > 4 * MAX_FILE_BYTES) throw new Error("too large");
  }
  return workOf(json);
}

export class Keeper {
  /** @type {string | null | undefined} What the address has for the program in the editor. */
  kept;
  /** Counts the calls of `keep` and `restore`, so that a slow one cannot undo a later one. */
  turn = 0;
  isChanged = false;
  /** @type {Map<string | null, Work>} What was last in the editor at each place that Back or Forward has left. */
  left = new Map();

  /**
   * @param {Address} address
   * @param {() => Work} current
   */
  constructor(address, current) {
    this.address = address;
    this.current = current;
    // The address lags a moment behind the keys, and a reload must not lose that moment.
    addEventListener("pagehide", () => {
      try {
        if (this.isChanged) sessionStorage.setItem(DRAFT, JSON.stringify([address.hash, jsonOf(current())]));
      } catch {
        // The storage is full or forbidden, and the address is all there is.
      }
    });
  }

  get isInAddress() {
    return !this.kept?.startsWith(TOO_LARGE);
  }

  async keep() {
    const turn = ++this.turn;
    this.isChanged = true;
    const packed = await pack(this.current());
    if (turn !== this.turn) return;
    const fits = packed.length <= MAX_PACKED_CHARS;
    if (!fits || history.state) history.replaceState(fits ? null : packed, "");
    this.kept = fits ? packed : TOO_LARGE + Date.now();
    this.address.set("program", this.kept);
  }

  /** Comes before another program replaces this one, so that Back returns to it. */
  async setAside() {
    await this.keep();
    this.address.write();
    history.pushState(null, "");
  }

  /** @param {string} url Back or Forward has left it, perhaps before it had the last keys. */
  leave(url) {
    const program = new URLSearchParams(new URL(url).hash.slice(1)).get("program");
    if (this.isChanged && program !== this.address.get("program")) this.left.set(program, this.current());
  }

  /** What was being edited here, if the page has been reloaded or come back to. It also brings the address up to date. */
  takeDraft() {
    const left = this.left.get(this.address.get("program"));
    if (this.left.delete(this.address.get("program"))) return left;
    const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    try {
      const draft = sessionStorage.getItem(DRAFT);
      sessionStorage.removeItem(DRAFT);
      if (!draft || visit.type !== "reload") return undefined;
      const [hash, json] = JSON.parse(draft);
      this.address.values = new URLSearchParams(hash.slice(1));
      return workOf(json);
    } catch {
      return undefined;
    }
  }

  /** The program in the address, if it has one. */
  async restore() {
    this.turn++;
    [this.kept, this.isChanged] = [this.address.get("program"), false];
    if (!this.kept) return undefined;
    if (!this.isInAddress && !history.state) throw new Error("This link's program was too large for a link.");
    return unpack(this.isInAddress ? this.kept : history.state).catch(() => {
      throw new Error("This link is damaged or cut short, so its program cannot be read.");
    });
  }
}
