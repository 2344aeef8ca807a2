// Runs the compiler as WebAssembly, from the repository's root. It must emit the very bytes that the native
// `kbackend` writes.
// Usage: node run.mjs kir_playground.wasm KBACKEND

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import test from "node:test";

import { exchange } from "../../playground/web/protocol.mjs";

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
  ["wasm", "html"],
  ["x64", "asm"],
  ["x64", "obj"],
  ["arm64", "asm"],
  ["arm64", "obj"],
];

const compiled = new WebAssembly.Module(fs.readFileSync(modulePath));

/** @type {(name: string, action: unknown, file?: Buffer) => ReturnType<typeof exchange>} */
const ask = (name, action, file = fs.readFileSync(name)) =>
  exchange(new WebAssembly.Instance(compiled), { name, level: 2, quiet: false, action }, file);

for (const path of [...PROGRAMS, ...TRAPS]) {
  for (const [target, kind] of PROGRAMS.includes(path) ? KINDS : [["wasm", "html"]]) {
    test(`${path} becomes the same ${kind}`, () => {
      const { head, body } = ask(path, { emit: { target, kind } });
      assert.equal(head.error, undefined);
      const flags = ["--target", target, "--emit", kind, "--cpu", "baseline"];
      assert.ok(execFileSync(kbackend, [path, ...flags], { maxBuffer: Infinity }).equals(body));
    });
  }
}

for (const path of PROGRAMS) {
  test(`every pane of ${path} is filled when it is asked for, and only then`, () => {
    const explain = (/** @type {string[]} */ panes) =>
      ask(path, { explain: { panes, functions: [] } }).head.stages;
    const { order } = explain([]);
    assert.deepEqual(Object.keys(explain(order).panes).sort(), [...order].sort());
    assert.deepEqual(Object.keys(explain(["lua"]).panes), ["lua"]);
  });
}

test("what the host's stack or libraries would be needed for is an error", () => {
  const build = (/** @type {string} */ text) => ask("a.kal", { build: { deep: false } }, Buffer.from(text));
  const nested = (/** @type {number} */ depth) => `${"(1 + ".repeat(depth)}1${")".repeat(depth)}`;
  assert.ok(WebAssembly.validate(build(nested(999)).body));
  assert.match(build(nested(100_000)).head.error, /nesting limit/);
  assert.match(build("extern cbrt(x); cbrt(8)").head.error, /`cbrt`/);
});
