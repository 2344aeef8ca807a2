// The compiler in a worker, so that the page answers however long it takes.

import { XzReadableStream } from "xz-decompress";

import { exchange } from "./protocol.mjs";

/** @import { Request, Reply } from "./protocol.mjs" */

/**
 * Runs in the worker.
 * @param {typeof exchange} exchange
 */
function serve(exchange) {
  /** @type {WebAssembly.Instance | undefined} */
  let instance;
  onmessage = ({ data: { module, request, file } }) => {
    try {
      instance ??= new WebAssembly.Instance(module);
      const reply = exchange(instance, request, file);
      postMessage(reply, { transfer: [reply.body.buffer] });
    } catch (failure) {
      // Its memory is in the middle of a change.
      instance = undefined;
      const cause = "the program is too large for a browser, or the compiler has a fault";
      postMessage({ head: { error: `The compiler stopped: ${cause} (${failure}).` } });
    }
  };
}

const workerUrl = URL.createObjectURL(new Blob([`(${serve})(${exchange})`], { type: "text/javascript" }));

/** The file is compressed already, since not every server does that, and gzip would leave it half as large again. */
export async function loadModule() {
  if (location.protocol === "file:") {
    throw new Error(
      "a browser reads it only from a web server, such as `python3 -m http.server` in this folder",
    );
  }
  const response = await fetch("compiler.bin");
  if (!response.ok || !response.body) throw new Error(`the server answered with status ${response.status}`);
  const code = new XzReadableStream(response.body);
  return WebAssembly.compileStreaming(
    new Response(code, { headers: { "Content-Type": "application/wasm" } }),
  );
}

/** Takes one request at a time. A new one ends any that is under way, which then never answers. */
export class Compiler {
  /** @type {Worker | undefined} */
  worker;
  isBusy = false;

  /** @param {Promise<WebAssembly.Module>} module */
  constructor(module) {
    this.module = module;
  }

  /** @type {(request: Request, file: Uint8Array) => Promise<Reply>} */
  async ask(request, file) {
    const module = await this.module;
    if (this.isBusy) this.worker?.terminate();
    const worker = (this.worker = (!this.isBusy && this.worker) || new Worker(workerUrl));
    this.isBusy = true;
    worker.postMessage({ module, request, file });
    /** @type {MessageEvent<Reply>} */
    const { data: reply } = await new Promise((resolve) => (worker.onmessage = resolve));
    this.isBusy = false;
    if (reply.head.error) throw new Error(reply.head.error);
    return reply;
  }
}
