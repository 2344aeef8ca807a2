// Names are left to `tsc`, which knows Node's, the browser's, and which of our scripts are joined.
const { configs } = require("@eslint/js");

module.exports = [
  { ignores: ["target", "dist"] },
  configs.recommended,
  {
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local", argsIgnorePattern: "^_" }] },
  },
  { files: ["**/*.mjs"], languageOptions: { sourceType: "module" } },
];
