// Uses the playground as browsers.py plans, and prints the times in seconds, as JSON.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";

import { SITE, drop, settled, visit } from "../../tests/pages/playing.mjs";
import { launch, outcome, press, serve, text } from "../../tests/pages/support.mjs";

/** @import { Page } from "puppeteer-core" */

/** @type {{ typed: string[], programs: string[], rounds: number }} */
const { typed, programs, rounds } = JSON.parse(process.argv[2]);
const [browser, server] = [await launch(), await serve(SITE)];

/** @type {(values: number[]) => number} */
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

/**
 * The time from the first event of this type until something matches `end` and has been painted.
 * @type {(page: Page, type: string, end: string, act: () => Promise<unknown>) => Promise<number>}
 */
async function timed(page, type, end, act) {
  const watch = (/** @type {string} */ type, /** @type {string} */ end) => ({
    seconds: new Promise((done) => {
      const start = (/** @type {Event} */ { timeStamp }) => {
        const observer = new MutationObserver(() => {
          if (!document.querySelector(end)) return;
          observer.disconnect();
          // A task that is queued in a frame's callback runs once that frame is painted.
          requestAnimationFrame(() => setTimeout(() => done((performance.now() - timeStamp) / 1000)));
        });
        observer.observe(document.body, {
          subtree: true,
          attributeFilter: ["aria-busy", "class"],
          attributes: true,
        });
      };
      addEventListener(type, start, { once: true, capture: true });
    }),
  });
  const watching = await page.evaluateHandle(watch, type, end);
  await act();
  return watching.evaluate(({ seconds }) => seconds);
}

/** @type {(page: Page, path: string, keys: number) => Promise<number[]>} The compiler's time, and the whole. */
async function typeInto(page, path, keys) {
  // Each key changes this number, and so the code of every stage.
  await drop(page, basename(path), `printd(0.1\n);\n${readFileSync(path, "utf8")}`);
  await page.focus(".cm-content");
  await press(page, "Control", "Home");
  await page.keyboard.press("End");
  const seconds = [];
  for (let count = 0; count < keys; count++) {
    const before = await text(page, "#pane-kir");
    await page.evaluate(() =>
      addEventListener("keydown", () => (document.body.ariaBusy = "true"), { once: true, capture: true }),
    );
    seconds.push(
      await timed(page, "keydown", "body[aria-busy=false]", () =>
        page.keyboard.press(count % 2 ? "Backspace" : "7"),
      ),
    );
    assert.notEqual(await text(page, "#pane-kir"), before);
  }
  const compiles = await page.evaluate(() => performance.getEntriesByName("compile").map(({ duration }) => duration / 1000));
  return [median(compiles.slice(-keys)), median(seconds)];
}

/** @type {(page: Page, path: string) => Promise<number>} */
async function runIn(page, path) {
  await drop(page, basename(path), readFileSync(path));
  const seconds = [];
  for (let round = 0; round < rounds; round++) {
    seconds.push(await timed(page, "click", "#status:is(.done, .failed)", () => page.click("#run")));
    assert.equal((await outcome(page))[0], readFileSync(path.replace(/kal$/, "out"), "utf8"));
  }
  return median(seconds);
}

/** @type {Page} */
const page = await visit({ after() {} }, browser, server.url);
const loading = (await page.evaluate(() => performance.now())) / 1000;
await page.evaluate(() => navigator.serviceWorker.ready);
const sent = [...server.sent.values()];
const sizes = {
  "With gzip": sent.reduce((sum, bytes) => sum + gzipSync(bytes).length, 0),
  "Without compression": sent.reduce((sum, bytes) => sum + bytes.length, 0),
};

const every = await page.$$eval("nav [data-pane]", (buttons) =>
  buttons.map((button) => button.getAttribute("data-pane")),
);
/** @type {Record<string, number[][]>} */
const typing = {};
for (const [name, hash] of [
  ["the usual panes", "#"],
  ["KIR alone", "#show=kir"],
  [`all ${every.length} panes`, `#show=${every}`],
]) {
  await page.evaluate((hash) => (location.hash = hash), hash);
  await settled(page);
  typing[name] = [];
  for (const path of typed) typing[name].push(await typeInto(page, path, name.startsWith("all") ? 3 : 21));
}

await page.evaluate(() => (location.hash = "#show=kir"));
const running = [];
for (const path of programs) running.push(await runIn(page, path));

console.log(JSON.stringify({ loading, sizes, typing, running }));
await browser.close();
server.close();
