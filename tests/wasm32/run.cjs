"use strict";

// Runs the compiler as WebAssembly, from the repository's root. Its interpreters must give what the cases
// state, and its emitters the very bytes that the native `kbackend` writes.
// Usage: node run.cjs embedded.wasm KBACKEND

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const test = require("node:test");

const [modulePath, kbackend] = process.argv.slice(2);

const PROGRAMS = [
  "core/program_hanoi.kal",
  "core/libm_two_arguments.kal",
  "core/print_huge_values.kal",
  "extended/array_rows.kal",
  "extended/print_numbers.kal",
  "extended/read_numbers.kal",
  "extended/trap_huge_length.kal",
  "eir/sortlines.eir",
  "kir2/copy_and_fill.kir",
  "kir2/growth.kir",
  "kir2/linear_memory.kir",
  "kir2/references.kir",
  "kir2/several_results.kir",
].map((name) => `tests/cases/${name}`);
// Among these are the indices and counts that 32 bits would wrap into range.
const TRAPS = fs
  .readdirSync("tests/cases/kir2")
  .filter((name) => /^trap_(?!stack).*\.kir$/.test(name))
  .map((name) => `tests/cases/kir2/${name}`);
const KINDS = [
  ["c", "c"],
  ["lua", "lua"],
  ["js", "js"],
  ["python", "py"],
  ["go", "go"],
  ["java", "java"],
  ["wasm", "wasm"],
  ["wasm", "wat"],
  ["x64", "asm"],
  ["x64", "obj"],
  ["arm64", "asm"],
  ["arm64", "obj"],
];

const compiled = new WebAssembly.Module(fs.readFileSync(modulePath));

/** @type {(path: string, action: unknown, text?: string) => {status: number, stdout: Buffer, stderr: string}} */
function ask(path, action, text = fs.readFileSync(path, "utf8")) {
  const { memory, room, answer } =
    /** @type {{memory: WebAssembly.Memory, room(length: number): number, answer(): number}} */ (
      new WebAssembly.Instance(compiled, {}).exports
    );
  const request = Buffer.from(JSON.stringify({ path, text, level: 2, action }));
  const place = room(request.length) >>> 0;
  request.copy(Buffer.from(memory.buffer), place);
  const start = answer() >>> 0;
  const bytes = Buffer.from(memory.buffer, start);
  const reply = JSON.parse(bytes.toString("utf8", 0, bytes.indexOf(0)));
  return { ...reply, stdout: Buffer.from(reply.stdout) };
}

/** @type {(path: string, suffix: string) => Buffer} */
function beside(path, suffix) {
  const other = path.replace(/\.\w+$/, suffix);
  return fs.existsSync(other) ? fs.readFileSync(other) : Buffer.alloc(0);
}

for (const path of [...PROGRAMS, ...TRAPS]) {
  for (const target of ["interp", "reference"]) {
    test(`${path} runs on ${target}`, () => {
      const { status, stdout, stderr } = ask(path, { interpret: { target, input: [...beside(path, ".in")] } });
      assert.equal(stderr.split("\n")[0] || `exit ${status}`, String(beside(path, ".end")).trim() || "exit 0");
      assert.equal(stdout.toString("latin1"), beside(path, ".out").toString("latin1"));
    });
  }
}

for (const path of PROGRAMS) {
  for (const [target, kind] of KINDS) {
    test(`${path} becomes the same ${kind}`, () => {
      const { stdout, stderr } = ask(path, { emit: { target, kind } });
      assert.equal(stderr, "");
      const flags = ["--target", target, "--emit", kind, "--cpu", "baseline"];
      assert.ok(stdout.equals(execFileSync(kbackend, [path, ...flags], { maxBuffer: Infinity })));
    });
  }
}

test("a program is explained", () => {
  const panes = String(ask(PROGRAMS[0], "explain").stdout).split("\n");
  for (const pane of ["tokens", "passes", "cfg", "tiles", "c", "x64", "wasm", "lua"]) {
    assert.ok(panes.includes(pane), pane);
  }
});

test("what the host's stack or libraries would be needed for is an error", () => {
  const run = (/** @type {string} */ text) => ask("a.kal", { interpret: { target: "interp", input: [] } }, text);
  const nested = (/** @type {number} */ depth) => `${"(1 + ".repeat(depth)}1${")".repeat(depth)}`;
  assert.equal(String(run(nested(199)).stdout), "Evaluated to 200.000000\n");
  assert.match(run(nested(100_000)).stderr, /nesting limit/);
  assert.match(run("extern cbrt(x); cbrt(8)").stderr, /`cbrt`/);
  assert.match(run("def f(x) 1 + f(x); f(1)").stderr, /^trap: stack overflow/);
});
