// The Recompute button, and the worker behind it.
import { address, counted, fileName, load, make, remark, section, unrounded } from "./elements.mjs";

let runtime = null;
let worker = null;

/**
 * @param {object} job What `recompute-worker.mjs` takes.
 * @param {(words: string) => void} onProgress
 * @returns {Promise<object>} What `analysis/values/recompute.py` found.
 */
function inWorker(job, onProgress) {
  worker ??= new Worker(new URL("recompute-worker.mjs", import.meta.url), { type: "module" });
  const { port1: answers, port2 } = new MessageChannel();
  return new Promise((resolve, reject) => {
    const fail = (message) => {
      // A failed import is remembered for the life of a worker, so the next try gets a new one.
      worker?.terminate();
      worker = null;
      reject(new Error(message));
    };
    worker.addEventListener("error", () => fail("The worker could not be started."));
    answers.onmessage = ({ data }) => {
      if (data.progress) onProgress(data.progress);
      else if (data.error) fail(data.error);
      else resolve(data.result);
    };
    worker.postMessage(job, [port2]);
  });
}

/**
 * @param {object} result What `analysis/values/recompute.py` found.
 * @param {object} entry What it was given.
 * @returns {[string, string, string[]]} The verdict, its heading and its sentences.
 */
function judge({ text, value, changed, differences }, entry) {
  if (changed.length || differences.length) {
    const files = changed.map((path) => `${fileName(path)} has changed: ${path} does not have the recorded hash.`);
    const same = differences.length ? [] : [`The result is still ${text}.`];
    return ["mismatch", "✗ Mismatch", [...files, ...differences, ...same]];
  }
  const hashes = `${counted(entry.files.length, "file")} had the recorded hash.`;
  return ["match", "✓ Match", [`Your browser computed ${text} (${unrounded(value)})${entry.claim ? ", and the claim holds" : ""}. ${hashes}`]];
}

/**
 * @param {object} entry An entry of the trail, with the value and the text as the page shows them.
 * @returns {Promise<HTMLElement>}
 */
export async function recomputeSection(entry) {
  runtime ??= await load(address("assets/benchtrail/runtime.json")).then((response) => response.json());
  if (!runtime.pyodide) {
    const command = make("pre", make("code", `benchtrail trace ${entry.id}`));
    return section("", remark("To recompute this number from its raw files, run this beside a copy of the site:"), command);
  }
  const button = make("button.bt-recompute", { type: "button" }, "Recompute");
  const verdict = make("div.bt-verdict", { role: "status" });
  const say = (kind, heading, sentences) => {
    verdict.dataset.verdict = kind;
    verdict.replaceChildren(...[heading && make("strong", heading), ...sentences.map((text) => make("p", text))].filter(Boolean));
  };
  button.onclick = async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    const urls = entry.files.map(({ path }) => address(path));
    const job = { entry, urls, pyodide: address(runtime.pyodide), code: address(runtime.code) };
    try {
      say(...judge(await inWorker(job, (words) => say("working", "", [words])), entry));
    } catch (error) {
      say("error", "It could not be recomputed here", [error.message, `With a copy of the site, run: benchtrail trace ${entry.id}`]);
    }
    button.ariaDisabled = "false";
  };
  const words = "Runs the build’s own Python on the raw files, here in your browser. The first time loads 13 MB.";
  return section("", make("div.bt-action", button, remark(words)), verdict);
}
