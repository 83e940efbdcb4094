// The Recompute button, and the worker behind it.
import { downloadJson } from "./download.mjs";
import { address, counted, fileName, make, remark, section, unrounded } from "./elements.mjs";

// What is said in each stage, and how long the worker may be silent in it. Computing takes as long as it takes.
const STAGES = {
  python: { words: "Loading Python", silentMs: 30_000 },
  starting: { words: "Starting Python", silentMs: 120_000 },
  files: { words: "Fetching the raw files", silentMs: 30_000 },
  computing: { words: "Checking the hashes and recomputing" },
};
const UNCHECKED = "No raw records stand behind the table, so this does not check the measurement.";
const QUOTED = {
  purpose: "Reads the table again with the build’s own Python, to check that the page quotes it correctly.",
  heading: "✓ Agrees with the table",
  finding: "The table gives",
};
const COMPUTED = {
  purpose: "Reads the table again with the build’s own Python, and repeats the calculation.",
  heading: "✓ Follows from the table",
  finding: "From the table’s figures, your browser computed",
};
/** Only a value that is computed has a sentence. */
const wordsOnTables = (entry) => (entry.sentence ? COMPUTED : QUOTED);

let worker = null;
let failPending = null;
let hasFailed = false;

/**
 * @param {object} job What `recompute-worker.mjs` takes.
 * @param {(words: string, bytes?: number) => void} onProgress
 * @returns {Promise<object>} What `analysis/values/recompute.py` found.
 */
function inWorker(job, onProgress) {
  failPending?.("Another value is being recomputed.");
  const firstStage = worker ? "files" : "python";
  worker ??= new Worker(new URL("recompute-worker.mjs", import.meta.url), { type: "module" });
  return new Promise((resolve, reject) => {
    let timer = 0;
    const fail = (message, workerIsSound = false) => {
      clearTimeout(timer);
      worker.onmessage = worker.onerror = failPending = null;
      hasFailed = true;
      // A failed import is remembered for the life of a worker, so the next try gets a new one.
      if (!workerIsSound) {
        worker.terminate();
        worker = null;
      }
      reject(new Error(message));
    };
    const enter = (stage, bytes) => {
      const { words, silentMs } = STAGES[stage];
      clearTimeout(timer);
      if (silentMs) timer = setTimeout(fail, silentMs, `${words} stalled.`);
      onProgress(`${words}…`, bytes);
    };
    failPending = fail;
    worker.onerror = () => fail("The script that runs Python could not be loaded.");
    worker.onmessage = ({ data }) => {
      if (data.stage) return enter(data.stage, data.bytes);
      if (data.error) return fail(data.error, data.isSound);
      failPending = null;
      hasFailed = false;
      return resolve(data.result);
    };
    enter(firstStage);
    worker.postMessage({ ...job, afresh: hasFailed });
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
  const claim = entry.claim ? ", and the claim holds" : "";
  const hashes = `${counted(entry.files.length, "file")} had the recorded hash.`;
  if (entry.basis === "tables") {
    const { heading, finding } = wordsOnTables(entry);
    return ["quoted", heading, [`${finding} ${text}${claim}. ${hashes}`, UNCHECKED]];
  }
  // A range has no unrounded number.
  const exactly = "Unrounded" in entry.facts ? ` (${unrounded(value)})` : "";
  const caveat = entry.basis === "both" ? ["Some of it is quoted from a table, whose figures cannot be checked."] : [];
  return ["match", "✓ Match", [`Your browser computed ${text}${exactly}${claim}. ${hashes}`, ...caveat]];
}

/**
 * @param {object} entry An entry of the trail, with the value and the text as the page shows them.
 * @param {Map<string, number>} sizes Of its files, where they are known.
 * @returns {HTMLElement}
 */
export function recomputeSection(entry, sizes) {
  const runtime = () => downloadJson(address("assets/benchtrail/runtime.json"));
  const command = `benchtrail trace ${entry.id}`;
  const button = make("button.bt-recompute", { type: "button" }, "Recompute");
  const verdict = make("div.bt-verdict", { role: "status" });
  const words = entry.basis === "tables" ? wordsOnTables(entry).purpose : "Runs the build’s own Python on the raw files, here in your browser.";
  const whole = section("", make("div.bt-action", button, remark(`${words} The first time loads 13 MB.`)), verdict);
  const offerCommand = () =>
    whole.replaceChildren(remark("To recompute this number from its files, run this beside a copy of the site:"), make("pre", make("code", command)));

  const say = (kind, heading, sentences) => {
    verdict.dataset.verdict = kind;
    verdict.replaceChildren(...[heading && make("strong", heading), ...sentences.map((text) => make("p", text))].filter(Boolean));
  };
  // Hidden from screen readers, which would read out every step.
  const amount = make("span", { "aria-hidden": "true" });
  const showProgress = (stage, bytes) => {
    if (!verdict.textContent.startsWith(stage)) say("working", "", [[stage, amount]]);
    amount.textContent = bytes > 1e5 ? ` ${(bytes / 1e6).toFixed(1)} MB` : "";
  };
  const recompute = async () => {
    showProgress(`${STAGES.python.words}…`);
    const { pyodide, code } = await runtime();
    if (!pyodide) return offerCommand();
    const files = entry.files.map(({ path }) => ({ url: address(path), size: sizes.get(path) }));
    const result = await inWorker({ entry, files, pyodide: address(pyodide), code: address(code) }, showProgress);
    return say(...judge(result, entry));
  };
  button.onclick = async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    try {
      await recompute();
      button.textContent = "Recompute";
    } catch (error) {
      say("error", "It could not be recomputed", [`${error.message} That says nothing about the number.`, `Try again, or with a copy of the site, run: ${command}`]);
      button.textContent = "Try again";
    }
    button.ariaDisabled = "false";
  };
  // If this fails, the button tries again and says why.
  runtime().then(({ pyodide }) => pyodide || offerCommand(), () => {});
  return whole;
}
