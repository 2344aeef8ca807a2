// The colours of code, for the panes and the playground's editor alike.

const WORD = "[a-z][\\w.]*";
const C_LIKE = "if|else|for|while|do|switch|case|default|break|continue|goto|return|static|const";

/** @type {Record<string, { comment: string, keyword: string, value?: string }>} */
const SYNTAX = {
  kal: {
    comment: "#.*",
    keyword: "def|extern|if|then|else|for|in|var|binary|unary|while|do|break|continue|return|to|step|import",
  },
  kir: { comment: "#.*", keyword: `(?<=^ *|= )${WORD}` },
  eir: { comment: "#.*", keyword: `(?<=^\\s*)${WORD}`, value: "\\b(?:[A-D]|[SB]P)\\b" },
  wat: { comment: ";;.*|\\(;.*?;\\)", keyword: WORD },
  asm: { comment: "# .*|//.*", keyword: `(?<=^\\s+)${WORD}` },
  ll: { comment: ";.*", keyword: `(?<=^ *|= )${WORD}` },
  lua: { comment: "--.*", keyword: `${C_LIKE}|then|elseif|end|function|local|not|and|or|repeat|until` },
  py: { comment: "#.*", keyword: `${C_LIKE}|def|elif|pass|global|not|and|or|raise` },
  c: { comment: "/\\*.*|//.*", keyword: C_LIKE },
  js: { comment: "/\\*.*|//.*", keyword: `${C_LIKE}|function|let|throw` },
  go: { comment: "/\\*.*|//.*", keyword: `${C_LIKE}|func|var|panic` },
  java: { comment: "/\\*.*|//.*", keyword: `${C_LIKE}|class|throw` },
};

/**
 * Matches each token of one line in the group of its class.
 * @param {string} language
 */
function tokenPattern(language) {
  const { comment = "(?!)", keyword = "(?!)", value = "[%$][\\w.]+" } = SYNTAX[language] ?? {};
  const classes = {
    comment,
    string: `"(?:\\\\.|[^"\\\\])*"|'(?:\\\\.|[^'\\\\])'`,
    label: "^(?!\\d)[\\w.]+(?=[:(].*:$|:\\s*(?:[;#]|$))|::\\w+::",
    value,
    item: "@[\\w.]+",
    number: "\\b\\d[\\w.]*",
    keyword: `\\b(?:${keyword})(?![\\w.])`,
  };
  const groups = Object.entries(classes).map(([name, pattern]) => `(?<${name}>${pattern})`);
  // Any other word is matched whole, so that no token is found inside it.
  return new RegExp([...groups, "[\\w.]+"].join("|"), "g");
}

/** @type {(token: RegExpMatchArray) => string | undefined} */
const classOf = ({ groups = {} }) => Object.keys(groups).find((name) => groups[name]);

/**
 * It builds nodes from text, so nothing in the text can become markup.
 * @type {(line: Element, pattern: RegExp) => void}
 */
function colourLine(line, pattern) {
  const text = line.textContent ?? "";
  const parts = [];
  let done = 0;
  for (const token of text.matchAll(pattern)) {
    const className = classOf(token);
    if (!className) continue;
    const span = Object.assign(document.createElement("span"), { className, textContent: token[0] });
    // The comments of assembly name the values in the registers.
    if (className === "comment") colourLine(span, /(?<value>%[\w.]+)/g);
    parts.push(text.slice(done, token.index), span);
    done = token.index + token[0].length;
  }
  line.replaceChildren(...parts, text.slice(done));
}

/**
 * Colours only what is in sight or near it, since a pane may have thousands of lines.
 * @param {Element} view
 */
function colourInSight(view) {
  const MARGIN_PIXELS = 300;
  const { top, bottom } = view.getBoundingClientRect();
  const isNear = (/** @type {Element} */ block) => {
    const box = block.getBoundingClientRect();
    return box.bottom > top - MARGIN_PIXELS && box.top < bottom + MARGIN_PIXELS;
  };
  const unreached = [...view.querySelectorAll(":is(.code, .flow):not(.reached)")];
  for (const block of unreached.filter((block) => block.checkVisibility() && isNear(block))) {
    block.classList.add("reached");
    if (!block.matches(".code")) continue;
    const pattern = tokenPattern(block.getAttribute("data-language") ?? "");
    for (const line of block.children) colourLine(line, pattern);
  }
}
