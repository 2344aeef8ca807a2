// @ts-nocheck Tests have no type annotations, and the benchmark that imports this would bring it under the checker.
// What a visitor does in the playground.

import { open, press } from "./support.mjs";

export const SITE = process.env.PLAYGROUND ?? "target/site";

export const settled = (page) => page.waitForSelector("body[aria-busy=false]");

export async function visit(test, browser, url, viewport) {
  const page = await open(test, browser, url, viewport);
  await settled(page);
  return page;
}

export const source = (page) =>
  page.$$eval(".cm-line", (lines) => lines.map((line) => line.textContent).join("\n"));

/** Types `text` over the program. */
export async function type(page, text) {
  await page.focus(".cm-content");
  await press(page, "Control", "a");
  await page.keyboard.type(text);
  await settled(page);
}

export async function drop(page, name, bytes) {
  await page.evaluate(
    (name, base64) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([window.bytesOfBase64(base64)], name));
      const event = Object.defineProperty(new Event("drop", { bubbles: true }), "dataTransfer", {
        value: dataTransfer,
      });
      document.querySelector(".cm-content").dispatchEvent(event);
    },
    name,
    Buffer.from(bytes).toString("base64"),
  );
  await page.waitForFunction(() => !document.querySelector("#notice").textContent.startsWith("Opening"));
  await settled(page);
}
