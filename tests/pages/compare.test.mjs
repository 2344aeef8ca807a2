// The page of `kir compare`.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { delimiter } from "node:path";
import test, { after } from "node:test";

import { inEveryGuise, launch, open, pathOf, scratch, text, texts, urlOf, write } from "./support.mjs";

const browser = await launch();
after(() => browser.close());

for (const [name, run] of [
  ["slow", "sleep 60"],
  ["wrong", "echo '<b>wrong'"],
]) {
  const script = `#!/bin/sh\nif [ "$1" = --describe ]; then echo '{"protocol": 1, "kir": [1], "run": true}'; else ${run}; fi\n`;
  chmodSync(write(`kbackend-${name}`, script), 0o755);
}
const flags = ["--targets", "interp,wasm,slow,wrong", "--timeout", "2", "--repeats", "1", "--format", "html"];
const env = { ...process.env, PATH: scratch + delimiter + process.env.PATH };
const url = urlOf(spawnSync(pathOf("kir"), ["compare", write("one.kal", "1;"), ...flags], { env }).stdout);

test("it says why a target has no time, and marks the best", async (test) => {
  const page = await open(test, browser, url);
  const rows = await texts(page, "tr");
  assert.match(
    rows.find((row) => row.startsWith("slow")),
    /timed out/,
  );
  assert.match(
    rows.find((row) => row.startsWith("wrong")),
    /DISAGREES/,
  );
  assert.match(await text(page, "pre"), /wrong -O0: differs from reference at line 1[^]*<b>wrong/);
  assert.doesNotMatch(await text(page, "body"), /±/);

  const charts = await texts(page, "figcaption");
  assert.deepEqual(charts, (await texts(page, "tr:first-child th")).slice(2));
  const best = await texts(page, "td.best");
  assert.ok(best.length >= charts.length && best.every((cell) => cell.endsWith("1.00x")));
  assert.equal((await texts(page, "figure .best")).length, best.length);
  const widths = await page.$$eval("figure:last-child .bar", (bars) =>
    bars.map((bar) => bar.offsetWidth).filter(Boolean),
  );
  assert.ok(Math.min(...widths) > Math.max(...widths) / 12, String(widths));
});

test("it is usable", (test) => inEveryGuise(test, browser, url, (page) => page.waitForSelector("figure")));
