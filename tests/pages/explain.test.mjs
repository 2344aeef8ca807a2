// The page of `kir explain`.

import assert from "node:assert/strict";
import test, { after } from "node:test";

import {
  PHONE,
  boxOf,
  command,
  inEveryGuise,
  launch,
  open,
  tabTo,
  text,
  texts,
  toggle,
  urlOf,
  write,
} from "./support.mjs";

const PROGRAM = `# </script><img src=x onerror=alert(1)> {{script}} &amp;
def half(x) x * 0.5;
def halvings(n limit)
  if n < limit then
    0
  else
    halvings(half(n), limit) + 1;
halvings(getchard(), getchard());
`;

const browser = await launch();
after(() => browser.close());
const explain = (...args) => urlOf(command("kir", "explain", ...args));
const mandelbrot = explain("examples/mandelbrot.kal", "--regs", "3");

const chosen = (page) =>
  page.$$eval("#pane-source .chosen", (lines) => lines.map((line) => line.dataset.line).join());
const pass = (page) => page.$eval("article:not([hidden])", (article) => article.dataset.pass);
const showAll = (page) =>
  page.evaluate(async () => {
    const ids = [...document.querySelectorAll("nav [data-pane]")].map((button) => button.dataset.pane);
    location.hash = `show=${ids}`;
    await new Promise((done) => addEventListener("hashchange", done));
    return ids;
  });

function assertWithin(inner, outer) {
  const sides = [
    inner.left - outer.left,
    inner.top - outer.top,
    outer.right - inner.right,
    outer.bottom - inner.bottom,
  ];
  assert.ok(Math.min(...sides) > -1, JSON.stringify({ inner, outer }));
}

test("every stage is linked to the source, and the user's text stays text", async (test) => {
  const page = await open(test, browser, explain(write("<b>.kal", PROGRAM)));
  const panes = await showAll(page);
  assert.deepEqual(await texts(page, "#pane-source .code > div"), PROGRAM.trimEnd().split("\n"));
  assert.match(await text(page, "h1"), /<b>\.kal/);
  assert.equal(
    await page.evaluate(() => document.images.length + performance.getEntriesByType("resource").length),
    0,
  );

  await page.click("#pane-source [data-line='2']");
  const multiplying = ["kir", "ssa", "optimised", "cfg", "arm64", "tiles", "tiles-arm64", "llvm"];
  const linked = {
    tokens: "0.5",
    tree: "binary *",
    x64: "mulsd",
    wasm: "f64.mul",
    lua: "* 0.5",
    schedule: "mul",
  };
  for (const [pane, words] of [...Object.entries(linked), ...multiplying.map((pane) => [pane, "fmul"])]) {
    const marked = await text(page, `#pane-${pane} .chosen`);
    assert.ok(marked.includes(words) && !marked.includes("add"), `${pane}: ${marked}`);
  }
  for (const pane of panes.filter((pane) => !pane.startsWith("legal-"))) {
    assert.ok(await page.$(`#pane-${pane} [data-line]`), `${pane} is linked`);
  }
  await page.$eval("#pane-kir [data-line='4']", (line) => line.click());
  assert.equal(await chosen(page), "4");
  assert.match(await text(page, "#pane-c .chosen"), /limit/);
  assert.doesNotMatch(await text(page, ".code"), /#line|!dbg|DILocation|\.loc | !4:/);

  await page.$$eval(".steps button", (steps) => steps.find((step) => step.textContent === "inline").click());
  assert.match(await text(page, "article:not([hidden]) .removed"), /call @half\(/);
  assert.match(await text(page, "article:not([hidden]) .added"), /fmul/);
});

test("the address brings a view back", async (test) => {
  const page = await open(
    test,
    browser,
    `${explain("tests/cases/eir/sortlines.eir")}#show=ssa,passes&pass=1.5`,
  );
  assert.equal((await texts(page, "section:not([hidden])")).length, 3);
  assert.equal(await pass(page), await text(page, ".steps button:nth-child(2)"));
  await page.$eval("#pane-ssa [data-line]", (line) => line.click());
  const line = await chosen(page);
  await page.waitForFunction((line) => location.hash.endsWith(`line=${line}`), {}, line);
  await page.reload();
  assert.equal(await chosen(page), line);
});

test("the keyboard chooses panes, lines and passes, and scrolls a pane", async (test) => {
  const page = await open(test, browser, `${mandelbrot}#show=x64`);
  await tabTo(page, ".menu:has([data-pane=passes]) > summary");
  await page.keyboard.press("Enter");
  await tabTo(page, "[data-pane=passes]");
  await page.keyboard.press(" ");
  await page.keyboard.press("Escape");
  await tabTo(page, "#pane-source .body");
  for (const [key, line] of [
    ["ArrowDown", "1"],
    ["ArrowDown", "2"],
    ["Enter", ""],
    [" ", "1"],
    ["Escape", ""],
  ]) {
    await page.keyboard.press(key);
    assert.equal(await chosen(page), line);
  }

  await tabTo(page, ".steps button");
  await page.keyboard.press("ArrowRight");
  const second = await text(page, ".steps button:nth-child(2)");
  assert.equal(await pass(page), second);
  await page.$eval("#pane-x64", (pane) => (pane.style.width = "150px"));
  await tabTo(page, "#pane-x64 .body");
  await page.keyboard.press("ArrowRight");
  await page.waitForFunction(() => document.activeElement.scrollLeft > 0);
  assert.equal(await pass(page), second);
});

test("on a laptop the usual panes fit, and one that is opened is not hidden", async (test) => {
  const page = await open(test, browser, mandelbrot);
  assert.equal(await page.$eval("main", (main) => main.scrollWidth - main.clientWidth), 0);
  await page.click("#pane-source [data-line='6']");
  assertWithin(await boxOf(page, "#pane-cfg .chosen"), await boxOf(page, "#pane-cfg .body"));

  for (const pane of ["c", "llvm", "tree"]) await toggle(page, pane);
  const [source, tree] = [await boxOf(page, "#pane-source"), await boxOf(page, "#pane-tree")];
  assertWithin(tree, { ...(await boxOf(page, "main")), left: source.right });
});

test("dragging a corner to the left makes the pane narrower", async (test) => {
  const page = await open(test, browser, mandelbrot);
  const { right, bottom, width } = await boxOf(page, "#pane-source");
  await page.mouse.move(right - 4, bottom - 4);
  await page.mouse.down();
  await page.mouse.move(right - 64, bottom - 4, { steps: 4 });
  await page.mouse.up();
  assert.ok(Math.abs((await boxOf(page, "#pane-source")).width - (width - 60)) < 3);
});

test("stepping a pass moves no other pane, and a chosen line keeps its red or green", async (test) => {
  const page = await open(test, browser, `${mandelbrot}#show=passes,x64&line=6`);
  await page.$eval("#pane-x64 .body", (body) => (body.scrollTop = 0));
  await page.click(".steps button:nth-child(2)");
  assert.equal(await page.$eval("#pane-x64 .body", (body) => body.scrollTop), 0);
  const colour = (selector) => page.$eval(selector, (line) => getComputedStyle(line).backgroundColor);
  assert.equal(await colour(".added.chosen"), await colour(".added:not(.chosen)"));
});

test("pointing at a value marks it in every pane", async (test) => {
  const page = await open(test, browser, `${mandelbrot}#show=kir,schedule,interference,x64&line=6`);
  const value = await page.waitForSelector("#pane-kir .value::-p-text(%cy)");
  await value.hover();
  for (const pane of ["kir", "schedule", "interference", "x64"])
    assert.ok(await page.$(`#pane-${pane} .same`), pane);
});

test("it is usable", (test) =>
  inEveryGuise(
    test,
    browser,
    `${explain(write("small.kal", PROGRAM), "--regs", "3")}#show=passes,cfg,interference,x64&line=4`,
    async (page, viewport) => {
      const heights = await page.$$eval("section:not([hidden]) svg text", (labels) =>
        labels.map((label) => parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a),
      );
      assert.ok(heights.length > 0 && Math.min(...heights) >= 10, `${Math.min(...heights)} px`);
      if (viewport !== PHONE) return;
      const widths = await page.$$eval("section:not([hidden])", (panes) =>
        panes.map((pane) => pane.offsetWidth),
      );
      assert.ok(Math.max(...widths) <= PHONE.width);
      assert.ok((await boxOf(page, ".bar")).height < 160);
      await page.evaluate(() => scrollTo(0, 400));
      assert.ok((await boxOf(page, ".bar")).bottom < 0);
      await page.evaluate(() => scrollTo(0, 0));
      await page.click(".menu:has([data-pane=lua]) > summary");
    },
  ));
