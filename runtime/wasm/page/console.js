/**
 * Gives a module of the program. It rejects with the reason if there is none.
 * @typedef {(isDeep: boolean) => Promise<BufferSource>} Build
 */

/**
 * Brings console.html to life. Each run asks `prepare` for the program as it is then.
 * @param {() => { build: Build, mayBeDeep: boolean }} prepare
 * @param {() => void} [onEdit] Is told when the user changes an input.
 */
function openConsole(prepare, onEdit) {
  const script = `${[systemImports, instantiateModule, runModule].join("\n")}\n(${workInPage})();`;
  const workerUrl = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const [input, args, env] = ["input", "args", "env"].map(
    (id) => /** @type {HTMLTextAreaElement} */ (element(id)),
  );
  const { placeholder } = input;

  /** @type {Uint8Array<ArrayBuffer> | undefined} An input that a text box would change. */
  let rawInput;
  /** @type {{ worker?: Worker } | undefined} */
  let current;
  let output = new Output();

  /** @returns {Inputs} */
  function inputs() {
    const lines = (/** @type {string} */ text) => (text ? text.replace(/\n$/, "").split("\n") : []);
    const bytes = rawInput ?? new TextEncoder().encode(input.value);
    return { input: bytes, args: lines(args.value), env: lines(env.value).filter((line) => line.trim()) };
  }

  /** @param {Inputs} given */
  function setInputs(given) {
    const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(
      given.input.subarray(0, KEPT.chars / 10),
    );
    const isText = !/[\r\ufffd]/.test(text) && given.input.length <= KEPT.chars / 10;
    rawInput = isText ? undefined : given.input;
    input.placeholder = isText ? placeholder : `A file of ${given.input.length} bytes. Type to replace it.`;
    [input.value, args.value, env.value] = [isText ? text : "", given.args.join("\n"), given.env.join("\n")];
  }

  /** @type {(state: "running" | "done" | "failed", message: string) => void} */
  function enter(state, message) {
    if (state !== "running") {
      current?.worker?.terminate();
      current = undefined;
      output.finish();
    }
    Object.assign(element("status"), { className: state, textContent: message });
    // A button that is really disabled would lose the keyboard's focus.
    element("stop").ariaDisabled = String(state !== "running");
  }

  /** @type {(program: ReturnType<typeof prepare>, given: Inputs, isDeep: boolean) => Promise<void>} */
  async function start(program, given, isDeep) {
    current?.worker?.terminate();
    /** @type {{ worker?: Worker }} */
    const run = (current = {});
    output.abandon();
    output = new Output();
    enter("running", "Running…");
    const code = await program
      .build(isDeep)
      .catch((failure) => run === current && enter("failed", failure.message));
    if (!code || run !== current) return;

    run.worker = new Worker(workerUrl);
    run.worker.onerror = () => run === current && enter("failed", "The browser could not run the program.");
    run.worker.onmessage = (/** @type {MessageEvent<Progress>} */ { data: report }) => {
      if (run !== current) return;
      // A program here can change nothing outside itself, so it may start again with room for deeper calls.
      if (report.ending?.hasOverflowed) return start(program, given, true);
      output.add(report);
      if (!report.ending) return;
      const { status, error } = report.ending;
      enter(status === 0 ? "done" : "failed", error.trimEnd() || `Exited with status ${status}`);
    };
    run.worker.postMessage({
      code,
      ...given,
      maxChars: KEPT.chars,
      mayRestart: program.mayBeDeep && !isDeep,
    });
  }

  function run() {
    const given = inputs();
    if (given.env.every((variable) => variable.indexOf("=") > 0)) start(prepare(), given, false);
    else enter("failed", "Each variable must be NAME=VALUE.");
  }

  element("run").onclick = run;
  element("stop").onclick = () => current && enter("done", "Stopped");
  const runOnKey = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    run();
  };
  document.addEventListener("keydown", runOnKey, { capture: true });

  const chooser = /** @type {HTMLInputElement} */ (element("input-file"));
  element("choose-input").onclick = () => chooser.click();
  chooser.onchange = async () => {
    const [file] = chooser.files ?? [];
    if (file) setInputs({ ...inputs(), input: new Uint8Array(await file.arrayBuffer()) });
    chooser.value = "";
    onEdit?.();
  };
  for (const field of [input, args, env]) {
    field.oninput = () => {
      if (field === input) [rawInput, input.placeholder] = [undefined, placeholder];
      onEdit?.();
    };
  }

  /** @param {Inputs} given Those of another program. */
  function reset(given) {
    output.abandon();
    output = new Output();
    enter("done", "");
    setInputs(given);
    element("inputs").toggleAttribute(
      "open",
      Object.values(inputs()).some(({ length }) => length > 0),
    );
  }
  return { inputs, reset };
}

/** @param {string} base64 */
function bytesOfBase64(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/** @param {{ usual: string, deep: string | null }} modules In base 64. */
function openConsoleFor({ usual, deep }) {
  /** @type {Build} */
  const build = async (isDeep) => bytesOfBase64((isDeep && deep) || usual);
  openConsole(() => ({ build, mayBeDeep: deep !== null }));
}
