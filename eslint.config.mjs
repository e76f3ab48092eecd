import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { ignores: ["crates/liao-web/**"], languageOptions: { globals: globals.node } },
  { files: ["crates/liao-web/**"], languageOptions: { globals: globals.browser } },
  // Browser tests run in Node and send functions into the page.
  { files: ["**/tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
