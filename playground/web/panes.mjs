// Puts the compiler's new panes in the place of the old. The compiler has escaped all of the user's text in them.

/** @typedef {{ menus: string, notice: string | null, order: string[], panes: Record<string, Pane> }} Markup */
/** @typedef {{ frame: string, pieces: string[] }} Pane */

/** @type {WeakMap<Element, string>} What each element was last made from. */
const sources = new WeakMap();

/** @type {(parent: Element, html: string) => void} */
function fill(parent, html) {
  if (sources.get(parent) !== html) parent.innerHTML = html;
  sources.set(parent, html);
}

/** @type {(html: string) => Element} */
const parse = (innerHTML) => Object.assign(document.createElement("template"), { innerHTML }).content.children[0];

/**
 * The pane and its body stay, and with them its width, its focus and how far it is scrolled.
 * @type {(pane: HTMLElement, markup: Pane) => void}
 */
function refill(pane, { frame, pieces }) {
  if (sources.get(pane) !== frame) {
    sources.set(pane, frame);
    const parts = [...parse(frame).children];
    const [emptyBody] = parts.splice(-1);
    if (!pane.hasChildNodes()) pane.append(emptyBody);
    all(":scope > :not(.body)", pane).forEach((part) => part.remove());
    pane.prepend(...parts);
  }

  // A key changes little of a pane, and what stays need not be parsed and laid out again.
  const [body] = all(".body", pane);
  const old = [...body.children];
  pieces.forEach((html, index) => {
    if (sources.get(old[index]) === html) return;
    const piece = parse(html);
    sources.set(piece, html);
    if (piece.matches("details") && old[index]?.hasAttribute("open")) piece.setAttribute("open", "");
    if (old[index]) old[index].replaceWith(piece);
    else body.append(piece);
  });
  old.slice(pieces.length).forEach((piece) => piece.remove());
}

/** Comes before another program is shown, which starts at the top of each pane. */
export const clearPanes = () => element("panes").replaceChildren();

/** @param {Markup} markup */
export function showPanes({ menus, notice, order, panes }) {
  fill(all("nav")[0], menus);
  fill(element("omission"), notice ?? "");
  const ids = order.map((id) => `pane-${id}`);
  for (const pane of all("section:not(#pane-source)")) if (!ids.includes(pane.id)) pane.remove();
  /** @type {Element | undefined} */
  let previous;
  for (const name of order) {
    const id = `pane-${name}`;
    const pane =
      document.getElementById(id) ?? Object.assign(document.createElement("section"), { id, hidden: true });
    if (!pane.isConnected)
      element("panes").insertBefore(pane, previous ? previous.nextSibling : element("panes").firstChild);
    if (name in panes) refill(pane, panes[name]);
    previous = pane;
  }
}
