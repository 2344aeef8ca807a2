/** The page shows only the end of a long output. */
const KEPT = { chars: 2_000_000, lines: 100_000 };
const WHILE_RUNNING = { chars: 20_000, lines: 500 };
const PIECE_CHARS = 4000;

/** @type {(id: string) => HTMLElement} */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(name: string, content: BlobPart) => void} */
function saveFile(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Cuts the text into blocks that the browser lays out one by one: after a line if it can, and else within it.
 * @param {string} text
 */
function* piecesOf(text) {
  while (text) {
    const start = text.slice(0, PIECE_CHARS);
    const whole = text.length <= PIECE_CHARS ? start : start.slice(0, start.lastIndexOf("\n") + 1);
    const textContent = whole || start.replace(/[\ud800-\udbff]$/, "");
    const piece = Object.assign(document.createElement("div"), { textContent });
    piece.style.setProperty("--lines", String(textContent.replace(/\n$/, "").split("\n").length));
    text = text.slice(textContent.length);
    // The end is in sight at once, so its true height is needed.
    if (!text) piece.style.contentVisibility = "visible";
    yield piece;
  }
}

/** What one run has written, and its place on the screen. */
class Output {
  text = "";
  wasCut = false;
  /** @type {Uint8Array<ArrayBuffer> | null} Null if it was too much to keep. */
  stdout = new Uint8Array();
  /** @type {Picture | undefined} */
  picture;
  suffix = "txt";
  frame = 0;

  constructor() {
    for (const id of ["picture", "output"]) element(id).replaceChildren();
    for (const id of ["cut", "save-output"]) element(id).hidden = true;
    element("save-output").onclick = () => this.stdout && saveFile(`output.${this.suffix}`, this.stdout);
  }

  /** @param {Progress} report */
  add({ text, wasCut, stdout }) {
    this.text = wasCut ? text : this.text + text;
    this.wasCut ||= wasCut;
    if (this.text.length > 2 * KEPT.chars) [this.text, this.wasCut] = [this.text.slice(-KEPT.chars), true];
    if (stdout && this.stdout) {
      const [old, length] = [this.stdout, this.stdout.length + stdout.length];
      const hasRoom = length <= old.buffer.byteLength;
      this.stdout = new Uint8Array(hasRoom ? old.buffer : new ArrayBuffer(2 * length), 0, length);
      if (!hasRoom) this.stdout.set(old);
      this.stdout.set(stdout, old.length);
    } else {
      this.stdout = null;
    }
    this.frame ||= requestAnimationFrame(() => this.show(WHILE_RUNNING));
  }

  /** Comes before another run takes the screen. */
  abandon() {
    cancelAnimationFrame(this.frame);
    this.stdout = null;
  }

  async finish() {
    cancelAnimationFrame(this.frame);
    this.show(KEPT);
    element("save-output").hidden = !this.stdout?.length;
    const found = this.stdout && (await decodedImage(this.stdout));
    if (found && this.stdout) {
      this.suffix = found.suffix;
      element("picture").replaceChildren(found.image);
      if (found.suffix !== "svg") element("output").replaceChildren();
      element("screen").scrollTop = 0;
    }
  }

  /** @param {{ chars: number, lines: number }} limit */
  show({ chars, lines }) {
    this.frame = 0;
    let text = this.text;
    this.picture ??= this.stdout ? netpbmPicture(this.stdout) : undefined;
    const drawnBytes = (this.stdout && this.picture?.draw(this.stdout)) ?? 0;
    if (this.picture && this.stdout && drawnBytes > 0) {
      this.suffix = this.picture.suffix;
      element("picture").replaceChildren(this.picture.canvas);
      text = new TextDecoder().decode(this.stdout.subarray(drawnBytes).subarray(-chars - 1)).trimStart();
    }
    const shown = text.slice(-chars).split("\n").slice(-lines).join("\n");
    element("output").replaceChildren(...piecesOf(shown));
    element("cut").hidden = shown.length === text.length && (!this.wasCut || text !== this.text);
    if (drawnBytes === 0) element("screen").scrollTop = element("screen").scrollHeight;
  }
}
