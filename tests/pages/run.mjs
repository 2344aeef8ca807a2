// Runs a page of `--emit html` on stdin, and prints its output. It fails unless the program exits with 0.
// Usage: node run.mjs PAGE.html

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { launch, run } from "./support.mjs";

const browser = await launch();
try {
  const page = await browser.newPage();
  await page.goto(pathToFileURL(process.argv[2]).href);
  await page.type("#input", readFileSync(0, "utf8"));
  const [output, status] = await run(page);
  assert.equal(status, "Exited with status 0");
  process.stdout.write(output);
} finally {
  await browser.close();
}
