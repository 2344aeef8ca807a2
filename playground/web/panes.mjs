// Puts the compiler's new panes in the place of the old. The compiler has escaped all of the user's text in them.

/** @typedef {{ menus: string, notice: string | null, order: string[], panes: Record<string, string> }} Markup */

/** @type {WeakMap<Element, string>} What each element was last made from. */
const sources = new WeakMap();

/** @type {(parent: Element, html: string) => void} */
function fill(parent, html) {
  if (sources.get(parent) !== html) parent.innerHTML = html;
  sources.set(parent, html);
}

/**
 * The pane and its body stay, and with them its width, its focus and how far it is scrolled.
 * @type {(pane: HTMLElement, html: string) => void}
 */
function refill(pane, html) {
  if (sources.get(pane) === html) return;
  sources.set(pane, html);
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  const parts = all("section > *", template.content);
  const [newBody] = parts.splice(-1);
  const [body = /** @type {HTMLElement} */ (pane.appendChild(newBody.cloneNode()))] = all(".body", pane);
  all(":scope > :not(.body)", pane).forEach((part) => part.remove());
  body.before(...parts);

  // A key changes little of a pane, and what stays need not be laid out again.
  const [old, count] = [[...body.children], newBody.childElementCount];
  [...newBody.children].forEach((piece, index) => {
    const { outerHTML } = piece;
    if (old[index] && sources.get(old[index]) === outerHTML) return;
    sources.set(piece, outerHTML);
    if (piece.matches("details") && old[index]?.hasAttribute("open")) piece.setAttribute("open", "");
    if (old[index]) old[index].replaceWith(piece);
    else body.append(piece);
  });
  old.slice(count).forEach((piece) => piece.remove());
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
