"use strict";

// The page's whole state is in its address, as `#show=kir,cfg&line=5&pass=2`, so a link brings it back.

const USUAL_PANES = `kir,cfg,${document.body.dataset.machine}`;

/** @type {Record<string, string>} */
const COMMENTS = {
  kal: "#.*",
  kir: "#.*",
  asm: "# .*|//.*",
  c: "/\\*.*|//.*",
  ll: ";.*",
  wat: ";;.*|\\(;.*?;\\)",
  lua: "--.*",
  js: "/\\*.*|//.*",
  py: "#.*",
  go: "//.*",
  java: "/\\*.*|//.*",
};
const KEYWORDS =
  "def|extern|if|then|else|for|in|var|binary|unary|func|jump|branch|switch|return|exit|trap|call|goto|while|do|break|" +
  "to|step|import|let|const|throw|elif|pass|global|panic|default|" +
  "tailcall|host|continue|case|static|define|br|br_if|br_table|ret|phi|block|loop|end|function|local|not|j[a-z]{1,3}";

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

const readState = () => new URLSearchParams(location.hash.slice(1));
const shownPanes = () => (readState().get("show") ?? USUAL_PANES).split(",").filter(Boolean);
const chosenLine = () => Number(readState().get("line"));
const chosenPass = () => Math.max(0, Math.min(Number(readState().get("pass")) || 0, passes.length - 1));

/** @type {(key: string, value: string | number) => void} */
function setState(key, value) {
  const state = readState();
  state.set(key, String(value));
  history.replaceState(null, "", `#${String(state).replaceAll("%2C", ",")}`);
  render();
}

/**
 * Colours a listing. It builds nodes from text, so nothing in the text can become markup.
 * @param {HTMLElement} listing
 */
function colour(listing) {
  const language = listing.dataset.language ?? "";
  delete listing.dataset.language;
  const kinds = {
    comment: COMMENTS[language] ?? "(?!)",
    string: '"(?:\\\\.|[^"])*"',
    label: "^(?!\\d)[\\w.]+(?=[:(].*:$|:\\s*(?:;|$))|::\\w+::",
    value: "[%$][\\w.]+",
    item: "@[\\w.]+",
    number: "\\b\\d[\\w.]*",
    keyword: `\\b(?:${KEYWORDS})(?![\\w.])`,
    word: "[\\w.]+",
  };
  const pattern = new RegExp(
    Object.values(kinds)
      .map((kind) => `(${kind})`)
      .join("|"),
    "g",
  );
  for (const line of listing.children) {
    const text = line.textContent ?? "";
    let done = 0;
    line.textContent = "";
    for (const match of text.matchAll(pattern)) {
      const className = Object.keys(kinds)[match.slice(1).findIndex(Boolean)];
      if (className === "word") continue;
      line.append(
        text.slice(done, match.index),
        Object.assign(document.createElement("span"), { className, textContent: match[0] }),
      );
      done = match.index + match[0].length;
    }
    line.append(text.slice(done));
  }
}

/** @type {(className: string, elements: Element[]) => void} */
function markOnly(className, elements) {
  all(`.${className}`).forEach((element) => element.classList.remove(className));
  elements.forEach((element) => element.classList.add(className));
}

/** @type {(line: number) => HTMLElement[]} */
const fromLine = (line) => (line ? all(`section:not([hidden]) [data-line="${line}"]`) : []);

/**
 * Scrolls a pane to the first thing that matches, unless one is in view already.
 * @type {(pane: HTMLElement, selector: string) => void}
 */
function reveal(pane, selector) {
  const [body] = all(".body", pane);
  const view = body.getBoundingClientRect();
  const boxes = all(selector, body)
    .map((element) => element.getBoundingClientRect())
    .filter((box) => box.height > 0);
  if (boxes.length > 0 && !boxes.some((box) => box.top >= view.top && box.bottom <= view.bottom)) {
    body.scrollTop += boxes[0].top - view.top - view.height / 4;
    if (boxes[0].left > view.right - 100) body.scrollLeft += boxes[0].left - view.left - 50;
  }
}

function render() {
  const shown = ["source", ...shownPanes()];
  for (const pane of all("section")) pane.hidden = !shown.includes(pane.id.replace("pane-", ""));
  for (const button of all("nav button"))
    button.ariaPressed = String(shown.includes(button.dataset.pane ?? ""));
  passes.forEach((pass, index) => {
    pass.hidden = index !== chosenPass();
    passButtons[index].ariaPressed = String(!pass.hidden);
  });
  all("[data-language]")
    .filter((listing) => !listing.closest("[hidden]"))
    .forEach(colour);
  markOnly("chosen", fromLine(chosenLine()));
  all("section:not([hidden])").forEach((pane) => reveal(pane, ".chosen"));
}

/** @param {number} index */
function choosePass(index) {
  setState("pass", Math.max(0, Math.min(index, passes.length - 1)));
  reveal(all("#pane-passes")[0], ".added, .removed");
}

const passes = all("[data-pass]");
const passButtons = passes.map((pass, index) =>
  Object.assign(document.createElement("button"), {
    textContent: pass.dataset.pass,
    onclick: () => choosePass(index),
  }),
);
if (passes.length > 0) {
  const steps = Object.assign(document.createElement("div"), { className: "steps" });
  steps.append(...passButtons);
  all("#pane-passes > header")[0].after(steps);
}

for (const button of all("nav button")) {
  button.onclick = () => {
    const [id, shown] = [button.dataset.pane ?? "", shownPanes()];
    setState("show", (shown.includes(id) ? shown.filter((other) => other !== id) : [...shown, id]).join(","));
    document.getElementById(`pane-${id}`)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
}

/** @type {(event: Event, selector: string) => HTMLElement | null} */
const under = (event, selector) => (event.target instanceof Element ? event.target.closest(selector) : null);

document.onclick = (event) => {
  const line = Number(under(event, "[data-line]")?.dataset.line);
  if (line && !getSelection()?.toString()) setState("line", line === chosenLine() ? 0 : line);
};

document.onmouseover = (event) => {
  markOnly("hovered", fromLine(Number(under(event, "[data-line]")?.dataset.line)));

  const [name, listing] = [under(event, ".value")?.textContent, under(event, ".code")];
  markOnly(
    "same",
    name && listing ? all(".value", listing).filter((value) => value.textContent === name) : [],
  );

  const [vertex, drawing] = [under(event, "[data-vertex]")?.dataset.vertex, under(event, "svg")];
  markOnly("near", vertex && drawing ? all(`[data-ends~="${vertex}"]`, drawing) : []);
};

document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (across && shownPanes().includes("passes")) {
    choosePass(chosenPass() + across);
  } else if (down && chosenLine()) {
    const lines = all("#pane-source [data-line]").map((line) => Number(line.dataset.line));
    setState("line", lines[lines.indexOf(chosenLine()) + down] ?? chosenLine());
  } else if (event.key === "Escape") {
    setState("line", 0);
  } else {
    return;
  }
  event.preventDefault();
};

window.onhashchange = render;
render();
