// Runs Pyodide off the page's thread. The first message names the files to load; each later one is a request.

const failed = (error) => postMessage({ failure: String(error.message ?? error).trim().split("\n").at(-1) });

// Pyodide reports no progress, and waits for ever if its WebAssembly does not arrive. So watch what it fetches.
const plainFetch = fetch;
let bytes = 0;
self.fetch = async (address, options) => {
  const name = String(address).split("/").at(-1);
  const response = await plainFetch(address, options).catch(() => null);
  if (!response?.ok) {
    const error = new Error(`${name} could not be fetched${response ? ` (HTTP ${response.status})` : ""}`);
    failed(error);
    throw error;
  }
  const counter = new WritableStream({ write: (chunk) => postMessage({ bytes: (bytes += chunk.length) }) });
  response.clone().body.pipeTo(counter).catch(failed);
  return response;
};
for (const method of ["instantiate", "instantiateStreaming"]) {
  const plain = WebAssembly[method];
  WebAssembly[method] = (...given) => plain(...given).catch((error) => (failed(error), Promise.reject(error)));
}

async function start(files) {
  const { loadPyodide } = await import(`${files.runtime}pyodide.mjs`);
  const archive = fetch(files.package).then((response) => response.arrayBuffer());
  const pyodide = await loadPyodide({ indexURL: files.runtime });
  pyodide.unpackArchive(await archive, "zip");
  const { answer } = pyodide.pyimport("benchtrail.airflow.workbench");
  postMessage({ version: pyodide.runPython("import sys; sys.version.split()[0]") });
  return answer;
}

const print = (printed) => postMessage({ printed });

let started;
onmessage = ({ data }) => {
  if (data.request) started.then((answer) => postMessage({ answer: answer(data.request, print) })).catch(failed);
  else (started = start(data)).catch(failed);
};
