import js from "@eslint/js";
import jsdoc from "eslint-plugin-jsdoc";
import globals from "globals";

export default [
  { ignores: [".*/", "site/", "dist/"] },
  js.configs.recommended,
  {
    // Classic scripts, since ES modules do not load from file://.
    files: ["sim/**/*.js", "harness/**/*.js"],
    languageOptions: { sourceType: "script", globals: { ...globals.browser, ...globals.worker } },
    plugins: { jsdoc },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "jsdoc/check-param-names": "error",
      "jsdoc/require-jsdoc": ["error", { require: { FunctionDeclaration: true, MethodDefinition: true } }],
      "jsdoc/require-param": "error",
      "jsdoc/require-param-type": "error",
      "jsdoc/require-returns": "error",
      "jsdoc/require-returns-type": "error",
    },
  },
  { files: ["**/*.mjs"], languageOptions: { sourceType: "module", globals: { ...globals.browser, ...globals.worker } } },
  { files: ["tests/**", "scripts/**"], languageOptions: { globals: globals.node } },
];
