// Writes the playground's folder. `make playground` runs it from the repository's root.
// Usage: node playground/build.mjs COMPILER.wasm FOLDER

import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
 
  writeFileSync,
} from "node:fs";

import { buildSync } from "esbuild";

import { exchange } from "./web/protocol.mjs";

/** The parts that it shares with the pages of `--emit html` and `kir explain`. */
const [CONSOLE, STAGES] = ["runtime/wasm/page", "driver/src/page"];

const FIRST_EXAMPLE = "mandelbrot.kal";
/** In place of an input that is small for the sake of the tests. */
const INPUTS = /** @type {Record<string, string>} */ ({ "ray_tracer.kal": "400 300\n" });

/** @type {(path: string) => string} */
const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");

const [compilerPath, folder] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });

const compiler = readFileSync(compilerPath);
writeFileSync(
  `${folder}/compiler.bin`,
  execFileSync("xz", ["-6e", "--check=crc32"], { input: compiler, maxBuffer: Infinity }),
);
const instance = new WebAssembly.Instance(new WebAssembly.Module(compiler));
const request = { name: "", level: 0, quiet: false, action: "kinds" };
/** @type {{ target: string, kind: string }[]} */
const kinds = exchange(instance, request, Buffer.from("0;")).head;
const downloads = kinds.map(({ target, kind }) => {
  const label = kinds.filter((other) => other.target === target).length > 1 ? `${target}: ${kind}` : target;
  return `<button type="button" data-target="${target}" data-kind="${kind}">${label}</button>`;
});

/** @type {(...paths: string[]) => string} */
const joined = (...paths) => paths.map((path) => readFileSync(path, "utf8")).join("");
/** @type {Record<string, string>} */
const parts = {
  downloads: downloads.join("\n"),
  console: joined(`${CONSOLE}/console.html`),
  arrowhead: joined(`${STAGES}/arrowhead.svg`),
  style: joined(
    `${CONSOLE}/theme.css`,
    `${STAGES}/page.css`,
    `${STAGES}/machine.css`,
    `${CONSOLE}/console.css`,
    "playground/web/playground.css",
  ),
  script: joined(
    "runtime/wasm/host.js",
    "runtime/js/system.js",
    ...["worker", "image", "output", "console"].map((name) => `${CONSOLE}/${name}.js`),
    ...["address", "colour", "stages"].map((name) => `${STAGES}/${name}.js`),
  ),
};
writeFileSync(
  `${folder}/index.html`,
  joined("playground/web/index.html").replace(/{{(\w+)}}/g, (_, name) => parts[name]),
);
copyFileSync("playground/web/offline.js", `${folder}/offline.js`);

const names = new Set([
  FIRST_EXAMPLE,
  ...readdirSync("examples").filter((name) => /\.(kal|kir|eir|wat)$/.test(name)),
]);
const examples = [...names].map((name) => ({
  name,
  text: read(`examples/${name}`),
  input: INPUTS[name] ?? read(`examples/${name.replace(/\w+$/, "in")}`),
}));
const { metafile } = buildSync({
  entryPoints: ["playground/web/main.mjs"],
  outfile: `${folder}/playground.js`,
  bundle: true,
  minify: true,
  metafile: true,
  define: { "process.env.EXAMPLES": JSON.stringify(JSON.stringify(examples)) },
});

// Whoever hosts the folder passes on CodeMirror, whose licence asks for its notice.
const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
const notices = [".", ...packages].map(
  (path) => `${path.replace(/^\.$/, "KIR").replace("node_modules/", "")}\n\n${read(`${path}/LICENSE`)}`,
);
writeFileSync(`${folder}/licences.txt`, notices.join("\n\n"));
