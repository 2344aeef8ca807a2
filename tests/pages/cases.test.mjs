// Every case that needs no files or foreign externs gives in the playground what `kir run` gives.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, openSync, readFileSync, readdirSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import test, { after } from "node:test";

import { SITE, drop, visit } from "./playing.mjs";
import { launch, pathOf, run, serve, text, write } from "./support.mjs";

/** CASES names another folder of them. */
const FOLDER = process.env.CASES ?? "tests/cases";

const [browser, server] = [await launch(), await serve(SITE)];
after(() => browser.close());
after(server.close);

const beside = (path, suffix) => path.replace(/\w+$/, suffix);
const linesOf = (path) => (existsSync(path) ? readFileSync(path, "utf8").replace(/\n$/, "").split("\n") : []);
const digest = async (bytes) => Buffer.from(await crypto.subtle.digest("SHA-1", bytes)).toString("hex");

/** The digest of what Save output gives. */
const savedOutput = (page) =>
  page.evaluate(async () => {
    let bytes = new Uint8Array();
    window.saveFile = (_, content) => (bytes = content);
    document.querySelector("#save-output").click();
    return [...new Uint8Array(await crypto.subtle.digest("SHA-1", bytes))]
      .map((byte) => byte.toString(16).padStart(2, "0"))
      .join("");
  });

test("the cases", async (test) => {
  const page = await visit(test, browser, `${server.url}#show=kir`);
  const names = readdirSync(FOLDER, { recursive: true }).filter((name) =>
    /\.(kal|kir|eir|wat|wasm)$/.test(name),
  );
  for (const path of names.sort().map((name) => resolve(FOLDER, name))) {
    await test.test(path, async (test) => {
      if (existsSync(beside(path, "dir"))) return test.skip("it needs files");
      await drop(page, basename(path), readFileSync(path));
      const input = existsSync(beside(path, "in")) ? beside(path, "in") : write("empty", "");
      await (await page.$("#input-file")).uploadFile(input);
      await page.waitForFunction(() => document.querySelector("#input-file").value === "");
      const [args, env] = ["args", "env"].map((suffix) => linesOf(beside(path, suffix)));
      await page.$eval("#args", (box, lines) => (box.value = lines.join("\n")), args);
      await page.$eval("#env", (box, lines) => (box.value = lines.join("\n")), env);
      const [, status] = await run(page);
      if (/cannot call the foreign extern/.test(status)) return test.skip("it needs a foreign extern");
      if (/^import "/m.test(readFileSync(path, "latin1")) && /import/.test(await text(page, "#problems")))
        return test.skip("it needs files");

      const flags = [...env.map((variable) => `--env=${variable}`), "--", ...args];
      const options = { cwd: dirname(path), stdio: [openSync(input), "pipe", "pipe"], maxBuffer: Infinity };
      const native = spawnSync(pathOf("kir"), ["run", basename(path), ...flags], options);
      const ending = /trap: [^]*|(?<=^note: ).*nothing to run/m.exec(native.stderr)?.[0].trimEnd();
      assert.equal(status, ending ?? `Exited with status ${native.status}`);
      assert.equal(await savedOutput(page), await digest(native.stdout));
    });
  }
});
