/**
 * What the worker tells the page. With `status` or `error`, the program has ended.
 * @typedef {{ text: string, wasCut: boolean, status?: number, error?: string }} Progress
 */

/** Runs in a worker, so that the page answers whatever the program does. */
function workInPage() {
  /** @param {MessageEvent<{ code: Uint8Array<ArrayBuffer>, input: string, maxChars: number }>} event */
  onmessage = ({ data: { code, input, maxChars } }) => {
    let unread = new TextEncoder().encode(input);
    const decoders = [new TextDecoder(), new TextDecoder()];
    let [text, error, wasCut] = ["", "", false];
    // The first lines go out one by one, and a flood goes out in batches.
    let [promptReports, nextReport] = [1000, 0];

    /** @type {(ending?: { status?: number, error: string }) => void} */
    const report = (ending) => {
      postMessage({ text, wasCut, ...ending });
      [text, nextReport] = ["", Date.now() + 50];
    };

    /** @type {Streams} */
    const streams = {
      read(bytes) {
        const taken = unread.subarray(0, bytes.length);
        bytes.set(taken);
        unread = unread.subarray(taken.length);
        return taken.length;
      },
      write(fd, bytes) {
        const decoded = decoders[fd - 1].decode(bytes, { stream: true });
        // Stderr goes with the output, but a last message that says why the program ended is its status.
        const mayBeLast = fd === 2 && /^(trap|error): /.test(decoded);
        text += error + (mayBeLast ? "" : decoded);
        error = mayBeLast ? decoded : "";
        if (text.length > 2 * maxChars) [text, wasCut] = [text.slice(-maxChars), true];
        if (promptReports-- > 0 || Date.now() >= nextReport) report();
        return bytes.length;
      },
      // Only a page that is served in a special way may block.
      sleep(milliseconds) {
        report();
        for (const end = performance.now() + milliseconds; performance.now() < end; );
      },
      isTerminal: (fd) => fd > 0,
    };

    /** @type {System} */
    const system = { args: [], env: [], random: (bytes) => crypto.getRandomValues(bytes) };

    try {
      const status = runModule(code, streams, system);
      text += decoders[0].decode();
      if (status === 0) [text, error] = [text + error, ""];
      report({ status, error });
    } catch (failure) {
      report({ error: String(failure) });
    }
  };
}

/** @param {string} base64 The WebAssembly module. */
function runInPage(base64) {
  // Laying out text is what would freeze the page, so it shows only the end of a long output.
  const KEPT = { chars: 2_000_000, lines: 100_000 };
  const WHILE_RUNNING = { chars: 20_000, lines: 500 };

  const code = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const workerUrl = URL.createObjectURL(
    new Blob([`${[systemImports, instantiateModule, runModule].join("\n")}\n(${workInPage})();`], {
      type: "text/javascript",
    }),
  );
  /** @type {(id: string) => HTMLElement} */
  const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const [run, stop, input, output, status, cut] = ["run", "stop", "input", "output", "status", "cut"].map(
    element,
  );

  /** @type {Worker | undefined} */
  let worker;
  let [text, wasCut, frame] = ["", false, 0];

  function show() {
    const { chars, lines } = worker ? WHILE_RUNNING : KEPT;
    const shown = text.slice(-chars).split("\n").slice(-lines).join("\n");
    output.textContent = shown;
    cut.hidden = !wasCut && shown.length === text.length;
    if (worker || !cut.hidden) output.scrollTop = output.scrollHeight;
    frame = 0;
  }

  /** @type {(state: "running" | "done" | "failed", message: string) => void} */
  function enter(state, message) {
    if (state !== "running") {
      worker?.terminate();
      worker = undefined;
    }
    [status.className, status.textContent] = [state, message];
    run.toggleAttribute("disabled", state === "running");
    stop.toggleAttribute("disabled", state !== "running");
    show();
  }

  /** @param {MessageEvent<Progress>} event */
  function receive({ data: report, target }) {
    if (target !== worker) return;
    text += report.text;
    wasCut ||= report.wasCut;
    if (text.length > 2 * KEPT.chars) [text, wasCut] = [text.slice(-KEPT.chars), true];
    if (report.error) enter("failed", report.error.trimEnd());
    else if (report.status === undefined) frame ||= requestAnimationFrame(show);
    else enter(report.status ? "failed" : "done", `Exited with status ${report.status}`);
  }

  run.onclick = () => {
    [text, wasCut] = ["", false];
    worker = new Worker(workerUrl);
    worker.onmessage = receive;
    worker.postMessage({
      code,
      input: /** @type {HTMLTextAreaElement} */ (input).value,
      maxChars: KEPT.chars,
    });
    enter("running", "Running…");
  };
  stop.onclick = () => enter("done", "Stopped");
  input.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run.click();
  };
}
