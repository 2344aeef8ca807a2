// The editor, which is CodeMirror with the panes' own colours.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { nextDiagnostic, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  MatchDecorator,
  ViewPlugin,
  highlightActiveLine,
  keymap,
  lineNumbers,
} from "@codemirror/view";

/** @typedef {{ from: number, to: number, severity: "error" | "warning" | "note", message: string, help?: string }} Problem */

/** A text with more is most likely a converted binary, whose lines of data would be slow to wrap. */
const MAX_WRAPPED_CHARS = 1_000_000;

/** @param {string} language */
function supportOf(language) {
  const decorator = new MatchDecorator({
    regexp: tokenPattern(language),
    decoration: (token) => (classOf(token) ? Decoration.mark({ class: classOf(token) }) : null),
  });
  const colours = ViewPlugin.define(
    (view) => ({
      marks: decorator.createDeco(view),
      update(update) {
        // A token may depend on all of its line, so the decorator's own narrower update would miss some.
        if (update.docChanged || update.viewportChanged) this.marks = decorator.createDeco(update.view);
      },
    }),
    { decorations: (plugin) => plugin.marks },
  );
  return [
    colours,
    EditorState.languageData.of(() => [{ commentTokens: { line: language === "wat" ? ";;" : "#" } }]),
  ];
}

export class Editor {
  language = new Compartment();

  /** @param {{ onEdit: () => void, onMove: (line: number) => void }} listeners */
  constructor({ onEdit, onMove }) {
    this.extensions = [
      lineNumbers(),
      history(),
      highlightActiveLine(),
      bracketMatching(),
      // Tab is left to move the focus, so that the keyboard can leave the editor.
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, { key: "F8", run: nextDiagnostic }]),
      EditorView.contentAttributes.of({ "aria-label": "Program", tabindex: "0" }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onEdit();
        const isByUser = update.transactions.some((transaction) => !transaction.isUserEvent("linked"));
        if (isByUser && (update.docChanged || update.selectionSet)) onMove(this.line);
      }),
    ];
    this.view = new EditorView({ parent: element("editor") });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  get length() {
    return this.view.state.doc.length;
  }

  get line() {
    const { doc, selection } = this.view.state;
    return doc.lineAt(selection.main.head).number;
  }

  /** @type {(text: string, language: string) => void} */
  load(doc, language) {
    const wrapping = doc.length <= MAX_WRAPPED_CHARS ? EditorView.lineWrapping : [];
    const extensions = [this.extensions, wrapping, this.language.of(supportOf(language))];
    this.view.setState(EditorState.create({ doc, extensions }));
    this.view.dispatch({ scrollIntoView: true, userEvent: "linked" });
  }

  /** @param {string} language */
  setLanguage(language) {
    this.view.dispatch({ effects: this.language.reconfigure(supportOf(language)) });
  }

  /** @param {number} line It was chosen in a pane. */
  goToLine(line) {
    const { doc } = this.view.state;
    if (line < 1 || line > doc.lines || line === this.line) return;
    this.view.dispatch({
      selection: { anchor: doc.line(line).from },
      scrollIntoView: true,
      userEvent: "linked",
    });
  }

  /**
   * Marks each in the text, and lists it below as a button that leads there.
   * @param {Problem[]} problems Of the text as it is now.
   */
  showProblems(problems) {
    const { state } = this.view;
    const marks = problems.map(({ from, to, severity, message, help }) => ({
      from: Math.min(from, this.length),
      to: Math.min(to, this.length),
      severity: severity === "note" ? /** @type {const} */ ("info") : severity,
      message: help ? `${message}\nHelp: ${help}` : message,
    }));
    this.view.dispatch(setDiagnostics(state, marks));
    const buttons = marks.map(({ from, severity, message }) => {
      const line = state.doc.lineAt(from);
      return Object.assign(document.createElement("button"), {
        className: severity,
        textContent: `${line.number}:${from - line.from + 1}: ${severity}: ${message.replace("\n", ". ")}`,
        onclick: () => {
          this.view.dispatch({ selection: { anchor: Math.min(from, this.length) }, scrollIntoView: true });
          this.view.focus();
        },
      });
    });
    element("problems").replaceChildren(...buttons);
  }
}
