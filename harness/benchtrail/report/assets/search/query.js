// Runs in Material's search worker, before its own code, and so gets each query first.
// To Material, the dashes of a flag and a colon are syntax, and it finds nothing for --json or for "ttft:".
"use strict";
self.addEventListener("message", ({ data: message }) => {
  if (typeof message.data !== "string") return;
  message.data = message.data.replace(/(^|[\s"])--+/g, "$1").replace(/(?<!\b(?:title|text|tags)):/g, " ");
});
