// The raw rows behind a value: which operand and file to look at, and the way to the rows that give it.
import { button, make, remark, section } from "./elements.mjs";
import { RawFile } from "./raw-file.mjs";
import { rowPages } from "./row-pages.mjs";

const UNASKED_BYTES = 2 * 2 ** 20;
const HAS_ROWS = /\.(jsonl|jsonl\.gz|csv)$/;

/**
 * @param {string} name Of a file of the run.
 * @param {object} source The run.
 * @param {object} [view]
 * @returns {string} How to read its rows.
 */
function remarkOn(name, source, view) {
  if (name.startsWith("source")) return "This is the file that was imported.";
  const titled = (view?.columns ?? []).filter(({ title, unit }) => title && unit);
  const inUnits = view?.sampled ? titled.map(({ title, unit }) => `${title} is in ${unit}. `).join("") : "";
  if (name === "values.csv") return inUnits + source.remark;
  const sentences = [inUnits && `${inUnits}After “Counts” comes the record as it was stored, with its units in the headings.`];
  if (name !== "telemetry.csv" || !view) sentences.push("Timestamps count from the start of the run.");
  if (name === "samples.jsonl") sentences.push(source.remark);
  if (name === "telemetry.csv" && view) {
    const [start, end] = source.window.map((time) => (time / 1e6).toFixed(2));
    sentences.push(`The measured work ran from ${start} s to ${end} s.`);
  }
  return sentences.join(" ").trim();
}

/**
 * @param {object} step A leaf.
 * @param {object} data The page's panel data.
 * @param {(path: string, row: number | object) => void} goTo
 * @returns {HTMLElement[]} The rows that give the value, and the least and the greatest sample.
 */
function jumps(step, data, goTo) {
  const jump = (place) => {
    const [words, source, row] = data.places[place];
    return row === null ? words : button(words, () => goTo(step.sources[source], row));
  };
  const [first, second] = step.giving?.map(jump) ?? [];
  const [least, greatest] = step.marked ? data.distributions[step.marked.in].extremes : [];
  const extremes = Object.entries(greatest === undefined ? {} : { Least: least, Greatest: greatest });
  const others = extremes.filter(([, place]) => step.giving?.length !== 1 || step.giving[0] !== place);
  return [
    first && make("p.bt-jumps", `${step.words} `, second ? ["lies between ", first, " and ", second] : ["comes from ", first]),
    others.length > 0 && make("p.bt-jumps", others.map(([name, place]) => make("span", `${name}: `, jump(place), " "))),
  ];
}

/**
 * @param {object} step A leaf that reads runs.
 * @param {object} data The page's panel data.
 * @returns {any[]}
 */
function rowsOf(step, data) {
  const ownView = data.views[step.view];
  const choice = make("select", { "aria-label": "Raw file" });
  const files = new Map();
  for (const path of step.sources) {
    const source = { path, ...data.sources[path] };
    for (const name of Object.keys(source.sizes ?? {}).filter((each) => HAS_ROWS.test(each))) {
      files.set(`${path}/${name}`, { source, name, view: name === ownView?.file ? ownView : undefined });
      choice.append(make("option", { value: `${path}/${name}` }, `${name} of ${source.title}`));
    }
  }
  const [shown, explained] = [make("div"), make("div")];

  const load = async ({ source, name, view }) => {
    const file = await RawFile.load(source, name, view);
    const giving = view ? (step.giving ?? []).map((place) => data.places[place]) : [];
    const own = giving.filter(([, index, row]) => step.sources[index] === source.path && row !== null);
    const rows = own.map(([, , row]) => file.indexOf(row));
    return { file, pages: rowPages(file, { rows, number: step.marked?.at }) };
  };
  // Where a button is replaced, the focus would be lost to the page.
  const put = (...parts) => {
    if (shown.contains(document.activeElement)) choice.focus({ preventScroll: true });
    shown.replaceChildren(...parts);
  };
  const show = async (row) => {
    const chosen = files.get(choice.value);
    if (!chosen.loaded) put(make("p.bt-remark", { role: "status" }, `Loading ${chosen.name}…`));
    try {
      const { file, pages } = await (chosen.loaded ??= load(chosen));
      if (chosen !== files.get(choice.value)) return;
      put(...pages.parts);
      if (row !== undefined) pages.goTo(file.indexOf(row));
    } catch (error) {
      chosen.loaded = null;
      const why = make("span", { role: "alert" }, `Its rows cannot be shown. ${error.message}`);
      if (chosen === files.get(choice.value)) put(make("div.bt-pager", why, button("Load again", () => show(row))));
    }
  };
  const offer = (row) => {
    const { source, name, view, loaded } = files.get(choice.value);
    const size = source.sizes[name];
    explained.replaceChildren(remark(remarkOn(name, source, view)));
    if (size <= UNASKED_BYTES || loaded || row !== undefined) show(row);
    else put(make("div.bt-pager", button(`Load ${Math.round(size / 1e6)} MB`, () => show())));
  };
  const goTo = (path, row) => {
    choice.value = `${path}/${ownView.file}`;
    offer(row);
  };

  if (files.has(`${step.sources[0]}/${ownView?.file}`)) choice.value = `${step.sources[0]}/${ownView.file}`;
  choice.onchange = () => offer();
  offer();
  return [jumps(step, data, goTo), choice, shown, explained];
}

/**
 * @param {object[]} steps The leaves of a formula.
 * @param {object} data The page's panel data.
 * @returns {HTMLElement | null}
 */
export function rawRows(steps, data) {
  const hasRows = (path) => Object.keys(data.sources[path].sizes ?? {}).some((name) => HAS_ROWS.test(name));
  const ofRuns = steps.filter((step) => step.sources?.some(hasRows));
  const ofMetrics = ofRuns.filter((step) => step.view !== undefined);
  const named = (step) => [`${step.words} of ${data.sources[step.sources[0]].title}: ${step.result}`, step];
  const operands = new Map((ofMetrics.length ? ofMetrics : ofRuns).map(named));
  if (!operands.size) return null;
  const choice = make("select", { "aria-label": "Rows of which value" }, [...operands.keys()].map((words, index) => make("option", { value: index }, words)));
  const rows = make("div");
  choice.onchange = () => rows.replaceChildren(make("div", rowsOf([...operands.values()][choice.value], data)));
  choice.onchange();
  return section("Raw rows", operands.size > 1 && choice, rows);
}
