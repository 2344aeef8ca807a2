// The playground, as `make playground` has built it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import test, { after } from "node:test";
import { setTimeout } from "node:timers/promises";

import { SITE, drop, settled, source, type, visit } from "./playing.mjs";
import {
  command,
  inEveryGuise,
  launch,
  open,
  outcome,
  pathOf,
  press,
  run,
  scratch,
  serve,
  tabTo,
  text,
  texts,
  toggle,
  urlOf,
  waitForText,
  write,
} from "./support.mjs";

const [browser, server] = [await launch({ downloads: scratch }), await serve(SITE)];
after(() => browser.close());
after(server.close);
const start = (test, hash = "") => visit(test, browser, server.url + hash);

async function choose(page, menu, button) {
  await page.click(`#tools .menu:has(${button}) > summary::-p-text(${menu})`);
  await page.click(button);
}

test("the panes follow the typing, and are linked to the editor both ways", async (test) => {
  const page = await start(test);
  await type(page, "def f(x)\nx * 1.25;\nf(getchard()) + 7;");
  for (const pane of ["wasm", "lua", "schedule"]) await toggle(page, pane);
  await settled(page);
  await page.click(".cm-line:nth-child(2)");
  for (const [pane, words] of Object.entries({
    kir: /fmul %x, 1.25/,
    x64: /mulsd/,
    wasm: /f64.mul/,
    lua: /1.25/,
    schedule: /mul/,
  })) {
    assert.match(await text(page, `#pane-${pane} .chosen`), words);
  }
  await page.click("#pane-kir [data-line='3']");
  assert.equal(await text(page, ".cm-activeLine"), "f(getchard()) + 7;");
  assert.deepEqual(await texts(page, ".cm-content .keyword"), ["def"]);
});

test("it has every pane of `kir explain` but LLVM's, with the same text", async (test) => {
  const path = write(
    "same.kal",
    "def f(n) if n < 2 then n else f(n - 1) * 3;\nvar a[4];\na[getchard()] = f(getchard());\n",
  );
  const flags = ["--cpu", "baseline", "--regs", "3", "-O1"];
  const explained = await open(
    test,
    browser,
    urlOf(
      execFileSync(pathOf("kir"), ["explain", "same.kal", ...flags], { cwd: scratch, maxBuffer: Infinity }),
    ),
  );
  const ids = (
    await explained.$$eval("nav [data-pane]", (buttons) => buttons.map((button) => button.dataset.pane))
  ).filter((id) => !id.includes("llvm"));
  const expected = await Promise.all(ids.map((id) => text(explained, `#pane-${id} .body [data-line]`)));
  const page = await start(test, `#show=${ids}&regs=3&level=1`);
  await drop(page, "same.kal", readFileSync(path));
  assert.ok(ids.length > 25);
  for (const [index, id] of ids.entries())
    assert.equal(await text(page, `#pane-${id} .body [data-line]`), expected[index], id);
});

test("an error is placed as it is typed, also after wide characters", async (test) => {
  const page = await start(test);
  await drop(page, "a.kal", 'def square(x) x * x;\nprintln("é😀", sqare(2));');
  assert.equal(await text(page, ".cm-lintRange-error"), "sqare");
  assert.match(await text(page, "#problems"), /^2:\d+: error: .*did you mean `square`/);
  assert.match((await run(page))[1], /^line 2: .*sqare/);
  await page.click("#problems button");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.type("u");
  await settled(page);
  assert.equal(await text(page, "#problems"), "");
  assert.match((await run(page))[0], /^é😀4\n/);
});

test("each example runs, in each language, and the ray tracer draws", async (test) => {
  const page = await start(test);
  const names = (await texts(page, "#examples option")).slice(1);
  assert.deepEqual(new Set(names.map((name) => name.split(".")[1])), new Set(["kal", "kir", "eir", "wat"]));
  for (const name of [...names.slice(1), names[0]]) {
    await page.select("#examples", name);
    await page.waitForFunction((name) => document.title.startsWith(name), {}, name);
    await settled(page);
    assert.equal(await text(page, "#problems"), "");
    const [output, status] = await run(page);
    assert.equal(status, "Exited with status 0");
    if (name === "ray_tracer.kal") assert.equal(await page.$eval("canvas", (canvas) => canvas.width), 400);
    else assert.equal(output, readFileSync(`examples/${name.replace(/\w+$/, "out")}`, "utf8"), name);
  }
});

test("a dropped module runs, a broken one says so, and a program gets its arguments", async (test) => {
  const page = await start(test);
  const wasm = command("kbackend", "examples/primes.kal", "--target", "wasm");
  await drop(page, "primes.wasm", wasm);
  assert.match(await source(page), /^\(module/);
  assert.equal((await run(page))[0], readFileSync("examples/primes.out", "utf8"));
  await drop(page, "cut.wasm", wasm.subarray(0, 100));
  assert.match(await text(page, "#notice"), /cut.wasm is not a whole module/);
  assert.match(await source(page), /^\(module/);

  const echo =
    "kir 2\nentry @f\narray @m: [u8; 9]\nfunc @f() {\n%n = host arg(1, @m[0], 9)\nhost write(1, @m[0], %n)\n%n = host env(0, @m[0], 9)\nhost write(2, @m[0], %n)\nexit 3\n}\n";
  await drop(page, "echo.kir", Buffer.from(`\ufeff${echo.replaceAll("\n", "\r\n")}`, "utf16le"));
  await page.click("#inputs summary");
  await page.type("#args", "a\nb c");
  await page.type("#env", "K=v");
  assert.deepEqual(await run(page), ["b cK=v", "Exited with status 3"]);
});

test("a download is what `kbackend` writes", async (test) => {
  const page = await start(test);
  const kinds = await page.$$eval("[data-target]", (buttons) =>
    buttons.map(({ dataset }) => [dataset.target, dataset.kind]),
  );
  for (const target of ["c", "lua", "js", "python", "go", "java", "wasm", "x64", "arm64"])
    assert.ok(kinds.some(([known]) => known === target));
  for (const [target, kind] of kinds) {
    await choose(page, "File", `[data-target="${target}"][data-kind="${kind}"]`);
    const saved = join(scratch, `mandelbrot.${{ asm: "s", obj: "o" }[kind] ?? kind}`);
    const expected = execFileSync(
      pathOf("kbackend"),
      ["mandelbrot.kal", "--target", target, "--emit", kind, "--cpu", "baseline"],
      { cwd: "examples" },
    );
    const isThere = () => existsSync(saved) && readFileSync(saved).equals(expected);
    for (let tries = 0; tries < 300 && !isThere(); tries++) await setTimeout(100);
    assert.ok(isThere(), `${saved} among ${readdirSync(scratch)}: ${await text(page, "#notice")}`);
    rmSync(saved);
  }
});

test("an endless loop leaves the editor and the panes alive", async (test) => {
  const page = await start(test);
  await type(page, "for i = 0, 1 in printd(i);");
  await press(page, "Control", "Enter");
  await page.waitForSelector("#cut:not([hidden])");
  await type(page, "41.5;");
  assert.match(await text(page, "#pane-kir"), /41\.5/);
  await page.click("#stop");
  assert.equal((await outcome(page))[1], "Stopped");
  assert.equal((await run(page))[0], "Evaluated to 41.500000\n");
});

test("a link shares the program, a reload loses nothing, and text stays text", async (test) => {
  const program =
    'println("</script><img src=x onerror=alert(1)> é &amp; %2C {{script}}"); putchard(getchard())';
  const page = await start(test);
  await drop(page, "<img src=x>.kal", program);
  await page.click("#inputs summary");
  await page.type("#input", "#&=");
  await choose(page, "Options", "#quiet");
  await toggle(page, "tree");
  await page.focus(".cm-content");
  await press(page, "Control", "End");
  await page.keyboard.type(";;;");
  await page.reload();
  await settled(page);
  assert.equal(await source(page), `${program};;;`);
  await choose(page, "File", "#share");
  await waitForText(page, "#notice", "link");

  const other = await visit(test, browser, await page.evaluate(() => location.href));
  assert.equal(await source(other), `${program};;;`);
  assert.match(await text(other, "#pane-tree"), /<img src=x/);
  assert.equal(await text(other, "#status"), "");
  assert.equal((await run(other))[0], `${program.split('"')[1]}\n#`);
  assert.equal(await other.evaluate(() => document.querySelectorAll("img:not(.cm-widgetBuffer)").length), 0);

  await other.select("#examples", "primes.kal");
  await other.waitForFunction(() => document.title.startsWith("primes") && !location.hash.endsWith("="));
  await setTimeout(500);
  await other.evaluate(() => history.back());
  await waitForText(other, ".cm-line", ";;;");
});

test("a program too large for a link lasts through a reload, and a bad link says what is wrong", async (test) => {
  const page = await start(test);
  await drop(
    page,
    "large.kal",
    `77;\n${randomBytes(600_000)
      .toString("base64")
      .replace(/.{1,100}/g, "# $&\n")}`,
  );
  await choose(page, "File", "#share");
  await waitForText(page, "#notice", "too large for a link");
  for (let reloads = 0; reloads < 2; reloads++) {
    await page.evaluate(() => addEventListener("pagehide", () => sessionStorage.clear()));
    await page.reload();
    await settled(page);
    assert.equal((await run(page))[0], "Evaluated to 77.000000\n");
  }
  assert.match(
    await text(await visit(test, browser, await page.evaluate(() => location.href)), "#notice"),
    /too large/,
  );
  assert.match(
    await text(await start(test, "#program=eJyrVspLzE1V&level=9&regs=x&line=-1"), "#notice"),
    /damaged/,
  );
});

test("Back and then Forward keep the keys that the address did not have yet", async (test) => {
  const page = await start(test);
  await drop(page, "long.kal", `\n${"# A text this long is kept only after a pause.\n".repeat(2000)}`);
  await choose(page, "File", "#share");
  await waitForText(page, "#notice", "link");
  await page.focus(".cm-content");
  await page.keyboard.type("4321;");
  await page.evaluate(() => history.back());
  await page.waitForFunction(() => document.title.startsWith("mandelbrot"));
  await page.evaluate(() => history.forward());
  await waitForText(page, ".cm-line", "4321;");
});

test("it works with the server gone", async (test) => {
  const brief = await serve(SITE);
  const page = await visit(test, browser, brief.url);
  await page.evaluate(() => navigator.serviceWorker.ready);
  brief.close();
  await page.reload();
  await settled(page);
  await type(page, "6 * 7;");
  assert.equal((await run(page))[0], "Evaluated to 42.000000\n");
});

test("the keyboard gets through the editor, to Run and to the panes", async (test) => {
  const page = await start(test);
  await tabTo(page, ".cm-content");
  for (let line = 1; line < 9; line++) await page.keyboard.press("ArrowDown");
  assert.ok(await page.$("#pane-kir .chosen"));
  await tabTo(page, "#run");
  await page.keyboard.press("Enter");
  assert.equal((await outcome(page))[1], "Exited with status 0");
  await tabTo(page, "#pane-x64 .body");
});

test("it is usable", (test) =>
  inEveryGuise(test, browser, `${server.url}#line=6`, async (page) => {
    await settled(page);
    await run(page);
    await page.click("#inputs summary");
    await page.click("#tools .menu > summary");
  }));
