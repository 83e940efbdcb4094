// Runs benchtrail.analysis.values.recompute in Pyodide, away from the page.
import { download } from "./download.mjs";
import { fileName } from "./elements.mjs";

const MODULES = ["pyodide.mjs", "pyodide.asm.mjs"];
const FILES = ["pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"];
let recompute = null;

const lastLine = (error) => String(error?.message ?? error).trim().split("\n").at(-1) || "Python stopped.";
const fail = (error) => self.postMessage({ error: lastLine(error) });

/**
 * @param {string} stage What the page is to say meanwhile.
 * @param {boolean} afresh
 * @returns {(url: string, size?: number) => Promise<Uint8Array>} Downloads a file, and reports the progress of them all.
 */
function downloader(stage, afresh) {
  let bytes = 0;
  const onBytes = (more) => self.postMessage({ stage, bytes: (bytes += more) });
  onBytes(0);
  return async (url, size) => new Uint8Array(await (await download(url, { size, afresh, onBytes })).arrayBuffer());
}

/**
 * Pyodide waits for ever if one of its own downloads fails. So its files are fetched here, and handed to it.
 * @param {object} job
 * @param {string} job.pyodide Its folder.
 * @param {string} job.code Where the zip of benchtrail's analysis is.
 * @param {boolean} job.afresh
 * @returns {Promise<Function>}
 */
async function start({ pyodide, code, afresh }) {
  const bytesOf = downloader("python", afresh);
  const urls = [code, ...[...FILES, ...MODULES].map((name) => pyodide + name)];
  const [archive, ...contents] = await Promise.all(urls.map((url) => bytesOf(url)));
  const files = new Map(FILES.map((name, index) => [name, contents[index]]));
  if (!WebAssembly.validate(files.get(FILES[0]))) throw new Error(`${FILES[0]} did not arrive whole.`);
  try {
    return await launch(pyodide, files, archive);
  } catch (cause) {
    throw new Error(`Python did not start, as when one of its files does not arrive whole (${lastLine(cause)}).`, { cause });
  }
}

/**
 * @param {string} pyodide Its folder.
 * @param {Map<string, Uint8Array>} files Those that it would fetch, by name.
 * @param {Uint8Array} archive
 * @returns {Promise<Function>}
 */
async function launch(pyodide, files, archive) {
  const [{ loadPyodide }] = await Promise.all(MODULES.map((name) => import(pyodide + name)));

  self.postMessage({ stage: "starting" });
  const fromNetwork = self.fetch;
  self.fetch = async (url) => new Response(files.get(fileName(String(url))), { headers: { "content-type": "application/wasm" } });
  const python = await loadPyodide({ indexURL: pyodide });
  self.fetch = fromNetwork;
  python.FS.writeFile("/benchtrail.zip", archive);
  return python.runPython(`
import sys
sys.path.insert(0, "/benchtrail.zip")
from benchtrail.analysis.values.recompute import in_browser
lambda entry, paths, contents: in_browser(entry, {p: c.to_bytes() for p, c in zip(paths, contents)})
`);
}

self.addEventListener("unhandledrejection", (event) => fail(event.reason));
self.onmessage = async ({ data: job }) => {
  try {
    recompute ??= await start(job);
    const bytesOf = downloader("files", job.afresh);
    const downloads = await Promise.allSettled(job.files.map(({ url, size }) => bytesOf(url, size)));
    const failed = downloads.find(({ status }) => status === "rejected");
    if (failed) {
      self.postMessage({ error: failed.reason.message, isSound: true });
      return;
    }
    const contents = downloads.map(({ value }) => value);
    self.postMessage({ stage: "computing" });
    const paths = job.entry.files.map(({ path }) => path);
    self.postMessage({ result: JSON.parse(recompute(JSON.stringify(job.entry), paths, contents)) });
  } catch (error) {
    fail(error);
  }
};
