// The page of `--target wasm --emit html`. The playground has the same console.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test, { after } from "node:test";

import {
  boxOf,
  command,
  inEveryGuise,
  launch,
  open,
  outcome,
  press,
  run,
  tabTo,
  text,
  urlOf,
  waitForText,
  write,
} from "./support.mjs";

const browser = await launch();
after(() => browser.close());

const urlFor = (path, ...flags) =>
  urlOf(command("kbackend", path, "--target", "wasm", "--emit", "html", ...flags));
const pageOf = (test, source, ...flags) =>
  open(test, browser, urlFor(write("program.kal", source), ...flags));
const read = (path) => readFileSync(path, "utf8");
const setInput = (page, input) => page.$eval("#input", (box, input) => (box.value = input), input);

test("it sorts what is typed, with the keyboard alone", async (test) => {
  const page = await open(test, browser, urlFor("tests/cases/eir/sortlines.eir"));
  assert.equal(await text(page, "h1"), "sortlines.eir");
  await tabTo(page, "#input");
  await page.keyboard.type("é\n<b>\n");
  await press(page, "Control", "Enter");
  assert.deepEqual(await outcome(page), ["<b>\né\né\n<b>\n", "Exited with status 0"]);
  await setInput(page, read("tests/cases/eir/sortlines.in"));
  assert.equal((await run(page))[0], read("tests/cases/eir/sortlines.out"));
  const fetched = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  assert.deepEqual(
    fetched.filter((name) => !name.startsWith("blob:")),
    [],
  );
});

test("a trap and a name stay text", async (test) => {
  const program = `kir 1\nsource "<img src=x>{{script}}.kal"\nentry @f\nfunc @f() {\nputc 116\ntrap "</script><b>"\n}\n`;
  const page = await open(test, browser, urlFor(write("trap.kir", program)));
  assert.equal(await text(page, "h1"), "<img src=x>{{script}}.kal");
  assert.deepEqual(await run(page), ["t", "trap: </script><b>"]);
});

test("it has the host calls but no files", async (test) => {
  const streams = "tests/cases/kir2/host_streams_and_time";
  const page = await open(test, browser, urlFor(`${streams}.kir`));
  await setInput(page, read(`${streams}.in`));
  assert.deepEqual(await run(page), [`${read(`${streams}.out`)}?`, "trap: index out of range"]);
  await page.goto(urlFor("tests/cases/kir2/host_large_transfers.kir"));
  assert.match((await run(page))[0], /^-8.000000\n-8.000000\n/);
});

test("calls nest as deep as on the native targets", async (test) => {
  const names = Array.from({ length: 26 }, (_, index) => `p${index}`);
  const wide = `def sum(n ${names.join(" ")}) if n < 1 then 0 else sum(n - 1, ${[...names.slice(1), "n"]}) + ${names.join(" + ")};
    sum(100000, ${names.map((_, index) => index)});`;
  const narrow = "def sum(n) if n < 1 then 0 else n + sum(n - 1); printd(7); sum(1000000);";
  for (const [source, level] of [
    [narrow, "-O0"],
    [wide, "-O2"],
  ]) {
    const expected = String(command("kir", "run", write("deep.kal", source)));
    assert.deepEqual(await run(await pageOf(test, source, level)), [expected, "Exited with status 0"]);
  }
});

test("an endless recursion shows the end of its output once, and then the trap", async (test) => {
  const page = await pageOf(test, "def f(n) printd(n) + f(n + 1) * 2; f(0);", "-O0");
  const [output, status] = await run(page);
  const numbers = output.trimEnd().split("\n").slice(-1000).map(Number);
  assert.ok(numbers[0] > 1_000_000 && numbers.every((number, index) => number === numbers[0] + index));
  assert.equal(status, "trap: stack overflow");
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const [screen, last] = [await boxOf(page, "#screen"), await boxOf(page, "#output > :last-child")];
  assert.ok(last.bottom > screen.top && last.bottom <= screen.bottom);
});

test("what was printed before a silent loop or recursion shows", async (test) => {
  for (const silence of ["(for i = 0, 1 in 0)", "fib(1000)"]) {
    const fib = "def fib(n) if n < 2 then n else fib(n - 1) + fib(n - 2);";
    const page = await pageOf(test, `${fib} (for i = 1, i < 1500 in printd(i)) : putchard(63) : ${silence};`);
    await page.click("#run");
    await waitForText(page, "#output", "1500.000000\n?");
    await page.click("#stop");
    const [output, status] = await outcome(page);
    assert.ok(output.endsWith("\n1500.000000\n?") && status === "Stopped");
  }
});

test("a line of stderr that looks like a last message shows while the program goes on", async (test) => {
  const program = `kir 2\nentry @f\narray @m: [u8; 8] = "error: x"\nfunc @f() {\nhost write(2, @m[0], 8)\njump on\non:\njump on\n}\n`;
  const page = await open(test, browser, urlFor(write("error.kir", program)));
  await page.click("#run");
  await waitForText(page, "#output", "error: x");
  assert.equal(await text(page, "#status"), "Running…");
});

test("a flood on one line can be stopped, and is never laid out whole", async (test) => {
  const page = await pageOf(test, "for i = 0, 1 in putchard(48 + i % 10) : putchard(9);");
  await page.click("#run");
  await page.waitForSelector("#cut:not([hidden])");
  assert.equal(await text(page, "#status"), "Running…");
  await page.click("#stop");
  assert.equal((await outcome(page))[1], "Stopped");
  const lengths = await page.$$eval("#output > div", (pieces) =>
    pieces.map((piece) => piece.textContent.length),
  );
  assert.ok(lengths.length > 1 && Math.max(...lengths) <= 4000);
});

test("an image is shown, in each of Netpbm's formats and as SVG", async (test) => {
  const copier = urlFor(
    write("copy.kal", "var c = getchard(); while c >= 0 { putchard(c); c = getchard() }"),
  );
  const page = await open(test, browser, copier);
  const show = async (image) => {
    await (await page.$("#input-file")).uploadFile(write("image", Buffer.from(image, "latin1")));
    await page.waitForFunction(() => document.querySelector("#input-file").value === "");
    return (await run(page))[0];
  };
  const [blackWhite, redBlue] = ["0,0,0,255,255,255,255,255", "255,0,0,255,0,0,255,255"];
  for (const [image, pixels] of [
    ["P1 1 2 10", blackWhite],
    ["P2\n# note\n1 2\n9\n0 # dark\n9\n", blackWhite],
    ["P3\n1.000000\n2.000000\n1.000000\n1.000000 0 0\n0 0 1.000000\n", redBlue],
    ["P4 1 2\n\x80\x00", blackWhite],
    ["P5 1 2 1000\n\x00\x00\x03\xe8", blackWhite],
    ["P6 1 2 255\n\xff\x00\x00\x00\x00\xff", redBlue],
  ]) {
    assert.equal(await show(image), "Evaluated to 0.000000\n");
    assert.equal(
      await page.$eval("canvas", (canvas) => String(canvas.getContext("2d").getImageData(0, 0, 1, 2).data)),
      pixels,
    );
  }
  await show(`<svg xmlns="http://www.w3.org/2000/svg" width="7" height="5"><script>throw 1</script></svg>`);
  assert.equal(await (await page.waitForSelector("#picture img")).evaluate((image) => image.naturalWidth), 7);
  assert.match(await show("P3 99999 99999 255\n1 2 3 "), /^P3 99999/);
  assert.match(await show("P1 10 7\nP2 20 7\n"), /^P1 10 7\nP2/);
});

test("it is usable", (test) => inEveryGuise(test, browser, urlFor("examples/mandelbrot.kal"), run));
