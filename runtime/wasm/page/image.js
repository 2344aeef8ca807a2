/** The formats that browsers show by themselves, and how their files start. */
const IMAGE_FORMATS = [
  { type: "image/png", suffix: "png", start: /^\x89PNG/ },
  { type: "image/gif", suffix: "gif", start: /^GIF8[79]a/ },
  { type: "image/jpeg", suffix: "jpg", start: /^\xff\xd8\xff/ },
  { type: "image/bmp", suffix: "bmp", start: /^BM[^]{4}\0{4}/ },
  { type: "image/svg+xml", suffix: "svg", start: /^\s*(<\?xml[^>]*>\s*)?(<!DOCTYPE svg[^>]*>\s*)?<svg[\s>]/ },
];
const MAX_PIXELS = 16_000_000;

/**
 * A picture that is drawn as its bytes arrive.
 * @typedef {object} Picture
 * @property {HTMLCanvasElement} canvas
 * @property {string} suffix
 * @property {(bytes: Uint8Array) => number} draw Takes all the bytes so far, and gives how many belong to it.
 *   That is none until there is a pixel, since a text may start as a picture does.
 */

/** @type {(bytes: Uint8Array) => string} */
const firstCharacters = (bytes) => String.fromCharCode(...bytes.subarray(0, 1000));

/**
 * The picture that `start` begins, if that is in one of Netpbm's formats, P1 to P6.
 * @type {(start: Uint8Array) => Picture | undefined}
 */
function netpbmPicture(start) {
  const text = firstCharacters(start);
  const kind = Number(/^P([1-6])/.exec(text)?.[1]);
  const [isBitmap, isPlain, channels] = [kind % 3 === 1, kind <= 3, kind % 3 === 0 ? 3 : 1];
  // `printd` writes a whole number with a point and zeros, which is the only way that the tutorial has.
  const field = "(?:\\s|#[^\\n]*\\n)+(\\d+)(?:\\.0*)?";
  const header = kind ? new RegExp(`^P.${field.repeat(isBitmap ? 2 : 3)}\\s`).exec(text) : null;
  if (!header) return undefined;
  const [width, height, brightest = 1] = header.slice(1).map(Number);
  if (!(width * height * brightest > 0 && width * height <= MAX_PIXELS && brightest < 65536))
    return undefined;

  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.role = "img";
  canvas.ariaLabel = `The program's picture, ${width} by ${height} pixels`;
  const image = new ImageData(width, height);
  const count = width * height * channels;
  let [at, drawn] = [header[0].length, 0];

  /** @param {number} sample */
  function put(sample) {
    const pixel = 4 * Math.floor(drawn / channels);
    const level = (255 * (isBitmap ? 1 - sample : sample)) / brightest;
    if (channels === 1) image.data.fill(level, pixel, pixel + 3);
    else image.data[pixel + (drawn % 3)] = level;
    image.data[pixel + 3] = 255;
    drawn++;
  }

  /** @type {(bytes: Uint8Array) => boolean} Each takes what comes next, unless that has not all arrived. */
  function takeText(bytes) {
    const [NEWLINE, SPACE, HASH, POINT, ZERO] = [10, 32, 35, 46, 48];
    const isDigit = (/** @type {number} */ place) => bytes[place] >= ZERO && bytes[place] <= ZERO + 9;
    let [end, sample] = [at, 0];
    if (bytes[at] <= SPACE) return ++at > 0;
    if (bytes[at] === HASH) end = bytes.indexOf(NEWLINE, at);
    else if (!isDigit(at)) return false;
    else {
      do sample = 10 * sample + bytes[end++] - ZERO;
      while (!isBitmap && isDigit(end));
      if (bytes[end] === POINT)
        do end++;
        while (isDigit(end));
      // More digits may come, except after the last number, which is all that a finished program has.
      if (end === bytes.length && drawn + 1 < count) return false;
      put(sample);
    }
    if (end > at) at = end;
    return end >= at;
  }

  /** @type {(bytes: Uint8Array) => boolean} */
  function takeBinary(bytes) {
    const size = brightest > 255 ? 2 : 1;
    if (at + size > bytes.length) return false;
    if (!isBitmap) put(size === 2 ? 256 * bytes[at] + bytes[at + 1] : bytes[at]);
    else for (let bit = 7; bit >= 0 && (bit === 7 || drawn % width > 0); bit--) put((bytes[at] >> bit) & 1);
    at += size;
    return true;
  }

  return {
    canvas,
    suffix: ["ppm", "pbm", "pgm"][kind % 3],
    draw(bytes) {
      const firstRow = Math.floor(drawn / channels / width);
      while (drawn < count && at < bytes.length && (isPlain ? takeText(bytes) : takeBinary(bytes)));
      const rows = Math.ceil(drawn / channels / width) - firstRow;
      canvas.getContext("2d")?.putImageData(image, 0, 0, 0, firstRow, width, rows);
      return drawn > 0 ? at : 0;
    },
  };
}

/**
 * The image that a finished output is, if browsers know its format. In an `img`, an SVG can run no script.
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
async function decodedImage(bytes) {
  const format = IMAGE_FORMATS.find(({ start }) => start.test(firstCharacters(bytes)));
  if (!format) return undefined;
  // Other formats ignore what follows them, such as Kaleidoscope's `Evaluated to`.
  const whole = format.suffix === "svg" ? /^[^]*<\/svg>/.exec(new TextDecoder().decode(bytes))?.[0] : bytes;
  const src = URL.createObjectURL(new Blob([whole ?? bytes], { type: format.type }));
  const image = Object.assign(new Image(), { src, alt: "The program's picture" });
  const isSound = await image.decode().then(
    () => true,
    () => false,
  );
  URL.revokeObjectURL(src);
  return isSound ? { image, suffix: format.suffix } : undefined;
}
