// @ts-nocheck Tests have no type annotations, and the benchmark that imports this would bring it under the checker.
// A real browser and a web server for the tests of the pages, and for the playground's benchmark.
// BROWSER is `chromium` or `firefox`, and BIN is the folder with the commands.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, extname, join, resolve } from "node:path";

import axe from "axe-core";
import puppeteer from "puppeteer-core";

export const isFirefox = process.env.BROWSER === "firefox";
export const LAPTOP = { width: 1280, height: 720 };
export const PHONE = { width: 390, height: 780 };

/** Only there so that a hang fails instead of waiting for ever. */
const PATIENCE = Number(process.env.PATIENCE ?? 120_000);
const TYPES = { ".html": "text/html", ".js": "text/javascript" };

function executable(...names) {
  const paths = names.flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => resolve(folder, name)),
  );
  return paths.find(existsSync) ?? assert.fail(`${names[0]} is not on PATH`);
}

export function launch({ isDark = false, downloads = tmpdir() } = {}) {
  const common = { protocolTimeout: PATIENCE, defaultViewport: LAPTOP };
  if (isFirefox) {
    const extraPrefsFirefox = {
      "layout.css.prefers-color-scheme.content-override": isDark ? 0 : 1,
      "browser.download.folderList": 2,
      "browser.download.dir": downloads,
    };
    const executablePath = executable("firefox-esr", "firefox");
    return puppeteer.launch({ ...common, browser: "firefox", executablePath, extraPrefsFirefox });
  }
  const args = ["--disable-gpu", "--disable-quic", "--disable-component-update"];
  if (isDark) args.push("--blink-settings=preferredColorScheme=0");
  if (process.getuid() === 0) args.push("--no-sandbox");
  return puppeteer.launch({
    ...common,
    executablePath: executable(process.env.CHROMIUM ?? "chromium"),
    args,
    pipe: true,
    ignoreDefaultArgs: ["--hide-scrollbars"],
    downloadBehavior: { policy: "allow", downloadPath: downloads },
  });
}

/** A tab that fails its test if a script throws, and closes after it. */
export async function open(test, browser, url, viewport = LAPTOP) {
  const [page, errors] = [await browser.newPage(), []];
  page.on("pageerror", (error) => errors.push(error));
  test.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  page.setDefaultTimeout(PATIENCE);
  await page.setViewport(viewport);
  await page.goto(url);
  return page;
}

/** The plainest of servers: it compresses nothing, knows few types, and has the folder below its root. */
export async function serve(folder) {
  const sent = new Map();
  const server = createServer((request, response) => {
    const name = /^\/below\/([\w.]*)$/.exec(request.url)?.[1].replace(/^$/, "index.html");
    if (!name || !existsSync(join(folder, name))) return response.writeHead(404).end();
    sent.set(name, readFileSync(join(folder, name)));
    response
      .writeHead(200, { "Content-Type": TYPES[extname(name)] ?? "application/octet-stream" })
      .end(sent.get(name));
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}/below/`, sent, close };
}

export const scratch = mkdtempSync(join(tmpdir(), "kir-pages-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export function write(name, content) {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

export const pathOf = (name) => resolve(process.env.BIN ?? "target/release", name);
export const command = (name, ...args) =>
  execFileSync(pathOf(name), args, { maxBuffer: Infinity, stdio: "pipe" });

let pageCount = 0;
export const urlOf = (html) => `file://${write(`page${++pageCount}.html`, html)}`;

export const texts = (page, selector) =>
  page.$$eval(selector, (found) => found.map((one) => one.textContent));
export const text = async (page, selector) => (await texts(page, selector)).join("\n");
export const boxOf = (page, selector) =>
  page.$eval(selector, (found) => found.getBoundingClientRect().toJSON());

export const waitForText = (page, selector, wanted) =>
  page.waitForFunction(
    (selector, wanted) =>
      [...document.querySelectorAll(selector)].some((one) => one.textContent.includes(wanted)),
    {},
    selector,
    wanted,
  );

/** Opens or closes a pane through its menu. */
export async function toggle(page, id) {
  await page.click(`nav .menu:has([data-pane="${id}"]) > summary`);
  await page.click(`nav [data-pane="${id}"]`);
  await page.keyboard.press("Escape");
}

export async function press(page, modifier, key) {
  await page.keyboard.down(modifier);
  await page.keyboard.press(key);
  await page.keyboard.up(modifier);
}

/** Presses Tab until the focus is in what matches. */
export async function tabTo(page, selector) {
  for (let count = 0; count < 60; count++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((selector) => document.activeElement.matches(selector), selector)) return;
  }
  assert.fail(`Tab never reaches ${selector}`);
}

/** Waits for a run to end, and gives its output and its status line. */
export async function outcome(page) {
  await page.waitForSelector("#status:is(.done, .failed):not(:empty)");
  return [await text(page, "#output"), await text(page, "#status")];
}

export async function run(page) {
  await page.click("#run");
  return outcome(page);
}

/** Nothing is wider than the window, and axe finds no fault by WCAG 2.2 AA, which includes contrast and size. */
export async function assertUsable(page) {
  assert.equal(
    await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth),
    0,
  );
  await page.evaluate(axe.source);
  const faults = await page.evaluate(async () => {
    const { violations } = await window.axe.run({
      runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
    });
    return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`);
  });
  assert.deepEqual(faults, []);
}

/** Runs `check` in light and in dark, at the width of a laptop and of a phone. */
export async function inEveryGuise(test, browser, url, check) {
  const dark = await launch({ isDark: true });
  try {
    for (const [scheme, engine] of [
      ["light", browser],
      ["dark", dark],
    ]) {
      for (const viewport of [LAPTOP, PHONE]) {
        await test.test(`${scheme}, ${viewport.width} px`, async (test) => {
          const page = await open(test, engine, url, viewport);
          assert.ok(
            await page.evaluate((scheme) => matchMedia(`(prefers-color-scheme: ${scheme})`).matches, scheme),
          );
          await check(page, viewport);
          await assertUsable(page);
        });
      }
    }
  } finally {
    await dark.close();
  }
}
