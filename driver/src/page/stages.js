// The panes and their menus, in the page of `kir explain` and in the playground.

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

/** @type {(event: Event, selector: string) => HTMLElement | null} */
const under = (event, selector) => (event.target instanceof Element ? event.target.closest(selector) : null);

/** @type {(className: string, elements: Element[]) => void} */
function markOnly(className, elements) {
  all(`.${className}`).forEach((element) => element.classList.remove(className));
  elements.forEach((element) => element.classList.add(className));
}

/** @type {(line: number) => HTMLElement[]} */
const fromLine = (line) => (line ? all(`section:not([hidden]) :is([data-line="${line}"], [data-folded~="${line}"])`) : []);

/**
 * Scrolls a pane to the first thing that matches, unless one is in sight already.
 * @type {(pane: HTMLElement, selector: string) => void}
 */
function reveal(pane, selector) {
  for (const body of all(".body", pane)) {
    const { top, left } = body.getBoundingClientRect();
    const [height, width] = [body.clientHeight, body.clientWidth];
    const found = all(selector, body).filter((element) => element.checkVisibility());
    const boxes = found.map((element) => ({
      box: element.getBoundingClientRect(),
      isDrawn: element.closest("svg"),
    }));
    /** @type {(item: typeof boxes[0]) => boolean} */
    const isLevel = ({ box }) => box.top >= top && box.bottom <= top + height;
    /** @type {(item: typeof boxes[0]) => boolean} A line of a listing is as wide as its pane. */
    const isAcross = ({ box, isDrawn }) => !isDrawn || (box.left >= left && box.right <= left + width);
    if (boxes.length === 0 || boxes.some((item) => isLevel(item) && isAcross(item))) continue;
    const nearest = boxes.find(isLevel) ?? boxes[0];
    if (!isLevel(nearest)) body.scrollTop += nearest.box.top - top - height / 4;
    if (!isAcross(nearest))
      body.scrollLeft += nearest.box.left - left - Math.max(width - nearest.box.width, 0) / 2;
  }
}

class Stages {
  /**
   * @param {Address} address
   * @param {(key: "show" | "line") => void} [onChoice] Is told when the user chooses other panes or another line.
   */
  constructor(address, onChoice) {
    this.address = address;
    this.onChoice = onChoice;
    document.addEventListener("click", (event) => this.click(event));
    document.addEventListener("keydown", (event) => this.press(event));
    document.addEventListener("mouseover", (event) => this.point(event));
    document.addEventListener("focusin", (event) => this.closeMenus(event));
    for (const type of ["scroll", "toggle"]) {
      document.addEventListener(type, (event) => this.colour(under(event, "section")), { capture: true });
    }
    addEventListener("resize", () => this.colour(document));
    addEventListener("hashchange", () => this.render());
  }

  get shown() {
    return (this.address.get("show") ?? `kir,cfg,${document.body.dataset.machine}`)
      .split(",")
      .filter(Boolean);
  }

  get line() {
    return this.address.number("line");
  }

  get pass() {
    return Math.max(0, Math.min(this.address.number("pass"), all("[data-pass]").length - 1));
  }

  /** Makes the page show what the address says. */
  render() {
    const shown = ["source", ...this.shown];
    for (const pane of all("section")) pane.hidden = !shown.includes(pane.id.replace("pane-", ""));
    for (const button of all("nav button[data-pane]")) {
      button.ariaPressed = String(shown.includes(button.dataset.pane ?? ""));
    }
    this.showPass();
    for (const pane of all("section:not([hidden], .seen):has(.body)")) {
      // A drawing may be wider than its pane, and start in its middle.
      reveal(pane, "figure:first-of-type .node:first-of-type");
      pane.classList.add("seen");
    }
    this.showLine();
  }

  /** @param {ParentNode | null} within */
  colour(within) {
    if (within) all(".body", within).forEach(colourInSight);
  }

  showLine() {
    markOnly("chosen", fromLine(this.line));
    all("section:not([hidden])").forEach((pane) => reveal(pane, ".chosen"));
    this.colour(document);
  }

  showPass() {
    const chosen = this.pass;
    all("[data-pass]").forEach((pass, index) => (pass.hidden = index !== chosen));
    all(".steps button").forEach((button, index) => {
      button.ariaPressed = String(index === chosen);
      button.tabIndex = index === chosen ? 0 : -1;
    });
  }

  /** @param {number} line */
  chooseLine(line) {
    this.address.set("line", line || undefined);
    this.showLine();
    this.onChoice?.("line");
  }

  /** @param {number} index */
  choosePass(index) {
    const [pane] = all("#pane-passes");
    this.address.set("pass", Math.max(0, Math.min(index, all("[data-pass]").length - 1)));
    this.showPass();
    reveal(pane, ".added, .removed");
    this.colour(pane);
    for (const button of all(".steps [aria-pressed=true]")) {
      const steps = /** @type {HTMLElement} */ (button.parentElement);
      steps.scrollLeft = button.offsetLeft - steps.offsetLeft - steps.clientWidth / 2;
      if (steps.contains(document.activeElement)) button.focus();
    }
  }

  /** @param {string} id */
  toggle(id) {
    const { shown } = this;
    this.address.set(
      "show",
      (shown.includes(id) ? shown.filter((other) => other !== id) : [...shown, id]).join(","),
    );
    this.render();
    this.onChoice?.("show");
    const pane = document.getElementById(`pane-${id}`);
    if (!pane || pane.hidden) return;
    // The source stays where it is, and would cover the pane.
    const row = /** @type {HTMLElement} */ (pane.parentElement);
    row.style.scrollPaddingLeft = `${all("#pane-source", row)[0]?.offsetWidth ?? 0}px`;
    pane.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {Event} event */
  closeMenus(event) {
    for (const menu of all(".menu[open]")) if (menu !== under(event, ".menu")) menu.removeAttribute("open");
  }

  /** @param {MouseEvent} event */
  click(event) {
    this.closeMenus(event);
    const [button, step] = [under(event, "button[data-pane]"), under(event, ".steps button")];
    const line = Number(under(event, "[data-line]")?.dataset.line);
    if (button?.closest("section")) all("nav summary")[0].focus({ preventScroll: true });
    if (button) this.toggle(button.dataset.pane ?? "");
    else if (step) this.choosePass(all(".steps button").indexOf(step));
    else if (line && getSelection()?.type !== "Range") this.chooseLine(line === this.line ? 0 : line);
  }

  /** @param {MouseEvent} event */
  point(event) {
    markOnly("hovered", fromLine(Number(under(event, "[data-line]")?.dataset.line)));

    const nameOf = (/** @type {HTMLElement | null} */ value) => value?.dataset.value ?? value?.textContent;
    const name = nameOf(under(event, "section .value"));
    const values = name ? all("section:not([hidden]) .body .value") : [];
    markOnly(
      "same",
      values.filter((value) => nameOf(value) === name),
    );

    const [vertex, drawing] = [under(event, "[data-vertex]")?.dataset.vertex, under(event, "svg")];
    markOnly("near", vertex && drawing ? all(`[data-ends~="${vertex}"]`, drawing) : []);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const menu = under(event, ".menu[open]");
    if (menu && event.key === "Escape") {
      menu.removeAttribute("open");
      return all("summary", menu)[0].focus();
    }
    const isTyping = under(event, "input, textarea, select, [contenteditable], #console");
    if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;

    // In a pane the arrows scroll, except in the source, where they choose a line.
    const [isInPane, isInSource] = [under(event, ".body"), under(event, "#pane-source .body")];
    const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const lines = () => all("#pane-source [data-line]").map((line) => Number(line.dataset.line));
    if (across && !isInPane && all("#pane-passes:not([hidden])").length > 0) {
      this.choosePass(this.pass + across);
    } else if (down && (isInSource || (this.line && !isInPane))) {
      const known = lines();
      this.chooseLine(this.line ? (known[known.indexOf(this.line) + down] ?? this.line) : known[0]);
    } else if (isInSource && ["Enter", " "].includes(event.key)) {
      this.chooseLine(this.line ? 0 : lines()[0]);
    } else if (event.key === "Escape") {
      this.chooseLine(0);
    } else {
      return;
    }
    event.preventDefault();
  }
}
