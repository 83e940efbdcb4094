// Runs benchtrail.analysis.values.recompute in Pyodide, away from the page.
import { load } from "./elements.mjs";

const bytesOf = async (url) => new Uint8Array(await (await load(url)).arrayBuffer());
let started = null;

/**
 * @param {string} folder Where Pyodide is.
 * @param {string} code Where the zip of benchtrail's analysis is.
 * @returns {Promise<Function>}
 */
async function start(folder, code) {
  const { loadPyodide } = await import(`${folder}pyodide.mjs`);
  const [python, archive] = await Promise.all([loadPyodide({ indexURL: folder }), bytesOf(code)]);
  python.FS.writeFile("/benchtrail.zip", archive);
  return python.runPython(`
import sys
sys.path.insert(0, "/benchtrail.zip")
from benchtrail.analysis.values.recompute import in_browser
lambda entry, paths, contents: in_browser(entry, {p: c.to_bytes() for p, c in zip(paths, contents)})
`);
}

self.onmessage = async ({ data: { entry, urls, pyodide, code }, ports: [port] }) => {
  try {
    port.postMessage({ progress: started ? "Fetching the raw files…" : "Loading Python…" });
    started ??= start(pyodide, code);
    const [recompute, ...contents] = await Promise.all([started, ...urls.map(bytesOf)]);
    port.postMessage({ progress: "Checking the hashes and recomputing…" });
    const paths = entry.files.map(({ path }) => path);
    port.postMessage({ result: JSON.parse(recompute(JSON.stringify(entry), paths, contents)) });
  } catch (error) {
    port.postMessage({ error: String(error.message ?? error).trim().split("\n").at(-1) || "Python stopped." });
  }
};
