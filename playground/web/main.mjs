// Joins the editor, the compiler, the panes and the console. The last two are the scripts that `build.mjs`
// puts into the page, and this knows their names as globals.

import { Compiler, loadModule } from "./compiler.mjs";
import { Editor } from "./editor.mjs";
import { Keeper, MAX_FILE_BYTES } from "./keeping.mjs";
import { clearPanes, showPanes } from "./panes.mjs";

/** @import { Work } from "./keeping.mjs" */

/** @type {{ name: string, text: string, input: string }[]} The first is what a new visitor sees. */
const EXAMPLES = JSON.parse(process.env.EXAMPLES ?? "");

/** A request that has taken this long is given up for a newer one. A shorter one costs less to wait for. */
const PATIENCE_MILLISECONDS = 400;
/** A longer text is compiled and kept only after a pause in the typing. */
const MAX_PROMPT_CHARS = 50_000;
const PAUSE_MILLISECONDS = 500;

const FILE_SUFFIXES = /** @type {Record<string, string>} */ ({ asm: "s", obj: "o" });

/** @type {(id: string) => HTMLInputElement} */
const field = (id) => /** @type {HTMLInputElement} */ (element(id));
/** @type {(message: string) => void} */
const say = (message) => void (element("notice").textContent = message);
/** @type {(failure: Error) => void} */
const complain = (failure) => say(failure.message);

const module = loadModule().catch((failure) => {
  throw new Error(`The compiler could not be loaded: ${failure.message}.`);
});
const [explainer, builder, converter] = [1, 2, 3].map(() => new Compiler(module));
const address = new Address();
const stages = new Stages(address, (key) => (key === "line" ? editor.goToLine(stages.line) : explain()));
const editor = new Editor({
  onEdit: edited,
  onMove: (line) => line !== stages.line && stages.chooseLine(line),
});
const terminal = openConsole(() => {
  const [given, text] = [request(), file()];
  /** @type {Build} */
  const build = async (deep) => (await builder.ask({ ...given, action: { build: { deep } } }, text)).body;
  return { build, mayBeDeep: true };
}, edited);
const keeper = new Keeper(address, () => ({ name: name(), text: editor.text, ...terminal.inputs() }));

let stem = "program";
const name = () => `${stem}.${field("language").value}`;
const file = () => new TextEncoder().encode(editor.text);

function request() {
  const [level, regs] = ["level", "regs"].map((id) => Number(field(id).value));
  return { name: name(), level, regs: regs || undefined, quiet: field("quiet").checked };
}

// Explaining

/** Counts the changes that the panes depend on. */
let version = 0;
/** @type {number | undefined} When the request that is under way was made. */
let askedAt;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let impatience;

function edited() {
  version++;
  document.body.ariaBusy = "true";
  keeper.isChanged = true;
  say("");
  clearTimeout(timer);
  const catchUp = () => Promise.all([explain(), keep()]);
  if (editor.length < MAX_PROMPT_CHARS) catchUp();
  else timer = setTimeout(catchUp, PAUSE_MILLISECONDS);
}

const keep = () =>
  keeper.keep().catch(() => say("This program is too large to last through a reload. Download it."));

async function explain() {
  const asked = ++version;
  document.body.ariaBusy = "true";
  clearTimeout(impatience);
  const wait = askedAt === undefined ? 0 : askedAt + PATIENCE_MILLISECONDS - performance.now();
  if (wait > 0) return void (impatience = setTimeout(explain, wait));

  const startedAt = (askedAt = performance.now());
  const functions = field("functions")
    .value.split(/[\s,]+/)
    .filter(Boolean);
  const action = { explain: { panes: stages.shown, functions } };
  const { head } = await explainer.ask({ ...request(), action }, file()).catch(({ message }) => ({
    head: { diagnostics: [], problem: message },
  }));
  if (askedAt !== startedAt) return;
  askedAt = undefined;
  // For the benchmark, and for a browser's profiler.
  performance.measure("compile", { start: startedAt });
  if (asked !== version) return explain();

  element("failure").textContent = head.problem ?? "";
  editor.showProblems(head.diagnostics);
  document.body.classList.toggle("stale", !head.stages);
  if (head.stages) showPanes(head.stages);
  stages.render();
  document.body.ariaBusy = "false";
}

// Programs

/** @param {Work} work */
function show(work) {
  clearTimeout(timer);
  const [, start = "program", suffix = "kal"] = /^(.+)\.(kal|kir|eir|wat)$/.exec(work.name) ?? [];
  [stem, field("language").value] = [start, suffix];
  document.title = `${name()} · KIR playground`;
  editor.load(work.text, suffix);
  editor.goToLine(stages.line);
  terminal.reset(work);
  clearPanes();
  explain();
}

/** @param {Work} work */
async function replace(work) {
  await keeper.setAside();
  for (const key of ["line", "pass", "functions"]) address.set(key, undefined);
  showOptions();
  say("");
  show(work);
  await keep();
}

/** @type {(example: typeof EXAMPLES[0]) => Work} */
const workOf = ({ name, text, input }) => ({
  name,
  text,
  input: new TextEncoder().encode(input),
  args: [],
  env: [],
});

/** @param {File | undefined} chosen */
async function open(chosen) {
  if (!chosen) return;
  const refuse = () =>
    say(`${chosen.name} is over the playground's limit of ${MAX_FILE_BYTES >> 20} MiB of text.`);
  if (chosen.size > MAX_FILE_BYTES) return refuse();
  say(`Opening ${chosen.name}…`);
  const bytes = new Uint8Array(await chosen.arrayBuffer());
  const { head, body } = await converter.ask({ ...request(), name: chosen.name, action: "open" }, bytes);
  if (body.length > MAX_FILE_BYTES) return refuse();
  const name = `${chosen.name.replace(/(?<=.)\.[^.]*$/, "")}.${head.suffix}`;
  await replace({ ...terminal.inputs(), name, text: new TextDecoder().decode(body) });
}

/** @type {(target: string, kind: string) => Promise<void>} */
async function download(target, kind) {
  const { body } = await converter.ask({ ...request(), action: { emit: { target, kind } } }, file());
  saveFile(`${stem}.${FILE_SUFFIXES[kind] ?? kind}`, body);
}

async function share() {
  await keeper.keep();
  address.write();
  if (!keeper.isInAddress) return say("This program is too large for a link. Download it instead.");
  // Only a page that is served securely has a clipboard.
  const isCopied = await navigator.clipboard?.writeText(location.href).then(
    () => true,
    () => false,
  );
  say(isCopied ? "The link is copied." : "The address bar has the link.");
}

// The controls

const DEFAULTS = { level: "2", regs: "", functions: "" };

function showOptions() {
  for (const [id, usual] of Object.entries(DEFAULTS)) {
    const value = address.get(id) ?? usual;
    field(id).value = value;
    // A menu has no such choice.
    if (field(id).value !== value) field(id).value = usual;
  }
  field("quiet").checked = address.get("quiet") === "1";
}

for (const [id, usual] of Object.entries({ ...DEFAULTS, quiet: "" })) {
  field(id).oninput = () => {
    const value = id === "quiet" ? (field(id).checked ? "1" : "") : field(id).value;
    address.set(id, value === usual ? undefined : value);
    explain();
  };
}
field("language").onchange = () => {
  editor.setLanguage(field("language").value);
  edited();
};
element("examples").append(...EXAMPLES.map(({ name }) => new Option(name, name)));
field("examples").onchange = () => {
  const example = EXAMPLES.find(({ name }) => name === field("examples").value);
  if (example) replace(workOf(example)).catch(complain);
};
field("examples").onblur = () => (field("examples").value = "");
field("source-file").onchange = async () => {
  await open(field("source-file").files?.[0]).catch(complain);
  field("source-file").value = "";
};
element("files").onclick = (event) => {
  const button = under(event, "button");
  if (!button) return;
  element("files").removeAttribute("open");
  all("#files > summary")[0].focus();
  const { target = "", kind = "" } = button.dataset;
  if (button.id === "open") field("source-file").click();
  else if (button.id === "save") saveFile(name(), file());
  else (button.id === "share" ? share() : download(target, kind)).catch(complain);
};
// These come before the editor's own, which would paste the file in.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  const listener = (/** @type {DragEvent} */ event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    if (type === "drop") open(event.dataTransfer.files[0]).catch(complain);
  };
  document.addEventListener(type, listener, { capture: true });
}

// Starting

/** Shows what the address holds. It runs nothing, since a link may come from anyone. */
async function visit() {
  const draft = keeper.takeDraft();
  showOptions();
  if (draft) {
    show(draft);
    keep();
  } else if (address.get("program") === keeper.kept) {
    editor.goToLine(stages.line);
    explain();
  } else {
    const work = await keeper.restore().catch((failure) => {
      complain(failure);
      return workOf({ name: "", text: "", input: "" });
    });
    show(work ?? workOf(EXAMPLES[0]));
  }
}

addEventListener("hashchange", ({ oldURL }) => {
  keeper.leave(oldURL);
  visit();
});
visit();
// Without one, as on a plain `http:` host, the page still works offline until it is closed.
module.then(() => navigator.serviceWorker?.register("offline.js")).catch(() => {});
