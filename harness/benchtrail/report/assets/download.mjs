// Fetches a whole file, or fails with words for the reader. It never waits for ever.
import { fileName } from "./elements.mjs";

const STALLED_MS = 20_000;

/**
 * @param {string} url
 * @param {object} [options]
 * @param {number} [options.size] In bytes, as the build saw it.
 * @param {boolean} [options.afresh] Passes over the browser's copy, which may be what was cut.
 * @param {(bytes: number) => void} [options.onBytes] Hears of each part that arrives.
 * @returns {Promise<Blob>} As the server has it now, since an old copy would pass for a changed file.
 */
export async function download(url, { size, afresh, onBytes } = {}) {
  const name = decodeURIComponent(fileName(new URL(url).pathname));
  const abort = new AbortController();
  let timer = 0;
  const keepWaiting = () => {
    clearTimeout(timer);
    timer = setTimeout(() => abort.abort(), STALLED_MS);
  };
  const parts = [];
  let response;
  try {
    keepWaiting();
    response = await fetch(url, { cache: afresh ? "reload" : "no-cache", signal: abort.signal });
    const reader = response.ok ? response.body.getReader() : null;
    for (let part = await reader?.read(); part && !part.done; part = await reader.read()) {
      keepWaiting();
      parts.push(part.value);
      onBytes?.(part.value.length);
    }
  } catch (cause) {
    throw new Error(`The download of ${name} ${abort.signal.aborted ? "stalled" : "was cut off"}.`, { cause });
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw new Error(`${name} could not be fetched: the server answered with status ${response.status}.`);
  const file = new Blob(parts);
  // Where the server states no length, a download that is cut looks like one that has ended.
  const endIsKnown = response.headers.has("content-length") || response.headers.has("content-encoding");
  if (!endIsKnown && file.size < size) throw new Error(`The download of ${name} ended after ${file.size} of ${size} bytes.`);
  return file;
}

const documents = new Map();

/**
 * @param {string} url
 * @returns {Promise<object>} Fetched once, unless that fails.
 */
export function downloadJson(url) {
  const parse = async () => {
    const file = await download(url, { afresh: documents.has(url) });
    const stream = url.endsWith(".gz") ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
    try {
      return await new Response(stream).json();
    } catch (cause) {
      throw new Error(`${fileName(new URL(url).pathname)} did not arrive whole.`, { cause });
    }
  };
  if (!documents.get(url)) {
    const parsed = parse();
    documents.set(url, parsed);
    parsed.catch(() => documents.set(url, null));
  }
  return documents.get(url);
}
