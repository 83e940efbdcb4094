// The rows of a raw file, a page at a time: the metric first, then whether the row counts, then the record.
import { button, counted, make, remark, table } from "./elements.mjs";

/** @typedef {{rows: number[], number?: number}} Marked The rows that give the value, and the value as they store it. */

const PAGE = 8;
const LONGEST_CELL = 80;
const TIMESTAMPS = ["scheduled", "begun", "sent", "first", "first_answer", "last", "end", "start", "time", "times"];
const FIELD_UNITS = {
  ...Object.fromEntries([...TIMESTAMPS, "pace_time"].map((name) => [name, "µs"])),
  ...Object.fromEntries(["server_load_time", "server_prefill_time", "server_decode_time"].map((name) => [name, "ms"])),
};
const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 });

/**
 * @param {any} item
 * @returns {string}
 */
function spell(item) {
  const text = typeof item === "string" ? item : (JSON.stringify(item ?? undefined) ?? "");
  return text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text;
}

const heading = (words, unit) => [words, unit && [" ", make("span.bt-unit", unit)]];

/**
 * @param {import("./raw-file.mjs").RawFile} file
 * @param {string} name
 * @returns {any[]} With its unit, where the format fixes that. A script names its own metrics.
 */
function fieldHeading(file, name) {
  const isTheFormats = file.name === "samples.jsonl" ? ["start", "end"].includes(name) : !/^(values|source)/.test(file.name);
  return heading(name, isTheFormats && FIELD_UNITS[name]);
}

/**
 * @param {any} figure
 * @param {object} column
 * @returns {string}
 */
function inUnit(figure, { unit, scale = 1 }) {
  const isNumber = unit !== undefined && figure !== "" && Number.isFinite(Number(figure));
  return isNumber ? figures.format(Number(figure) * scale) : spell(figure);
}

/**
 * @param {{counts: boolean | null, why: string}} standing
 * @returns {string}
 */
function standingWords({ counts, why }) {
  if (counts === null) return why;
  return [counts ? "yes" : "no", why].filter(Boolean).join(": ");
}

/**
 * @param {import("./raw-file.mjs").RawFile} file
 * @param {number[]} rows
 * @param {Marked} marked
 * @returns {HTMLElement}
 */
function tableOf(file, rows, marked) {
  const { columns, view } = file;
  const records = rows.map((row) => file.record(row));
  const fields = [...new Set(records.flatMap(Object.keys))];
  const identity = fields.find((name) => name === "id" || (name === "time" && file.name === "telemetry.csv"));
  const isShownFirst = (name) => columns.some(({ key, title }) => key === name && !title);
  const others = fields.filter((name) => name !== identity && !isShownFirst(name));
  const headings = [
    identity ? fieldHeading(file, identity) : "Row",
    ...columns.map(({ key, title, unit }) => (title ? heading(title, unit) : fieldHeading(file, key))),
    ...(view ? [file.name === "telemetry.csv" && !view.sampled ? "When" : "Counts"] : []),
    ...others.map((name) => fieldHeading(file, name)),
  ];
  const standings = rows.map((row) => view && file.standing(row));
  const cells = (row, index) => {
    const record = records[index];
    const figure = (column) => {
      const stored = file.figure(row, column.key, record);
      const gives = marked.rows.includes(row) && (columns.length === 1 || Number(stored) === marked.number);
      return make(gives ? "mark" : "b", inUnit(stored, column));
    };
    return [
      identity ? spell(record[identity]) : String(row + 1),
      ...columns.map(figure),
      ...(view ? [standingWords(standings[index])] : []),
      ...others.map((name) => spell(record[name])),
    ];
  };
  const whole = table(`Rows of ${file.name}`, headings, rows.map(cells));
  whole.querySelectorAll("tbody tr").forEach((line, index) => {
    line.dataset.row = rows[index];
    line.classList.toggle("bt-left-out", standings[index]?.counts === false);
  });
  return whole;
}

/**
 * @param {import("./raw-file.mjs").RawFile} file
 * @param {(row: number) => void} goTo
 * @returns {HTMLElement | null} How many rows count, and a button for each kind of the others, which visits them in turn.
 */
function tally(file, goTo) {
  const kinds = [...file.exceptions()].map(([why, rows]) => ({ why, rows, counts: file.standing(rows[0]).counts }));
  if (!kinds.length) return null;
  const visitor = ({ why, rows }) => {
    let visited = 0;
    return [button(`${why}: ${rows.length.toLocaleString("en")}`, () => goTo(rows[visited++ % rows.length])), " "];
  };
  const leftOut = kinds.filter(({ counts }) => counts === false);
  const noted = kinds.filter(({ counts }) => counts !== false);
  const counting = file.lines.length - leftOut.reduce((sum, { rows }) => sum + rows.length, 0);
  const isRowByRow = kinds.every(({ counts }) => counts !== null);
  return make(
    "p.bt-remark.bt-jumps",
    isRowByRow && `${counting.toLocaleString("en")} of ${counted(file.lines.length, "row")} ${counting === 1 ? "counts" : "count"}. `,
    noted.map(visitor),
    leftOut.length > 0 && ["Left out: ", leftOut.map(visitor)],
  );
}

/**
 * @param {import("./raw-file.mjs").RawFile} file
 * @param {Marked} marked
 * @returns {{parts: HTMLElement[], goTo: (row: number) => void}}
 */
export function rowPages(file, marked) {
  const count = file.lines.length;
  if (!count) return { parts: [remark("This file has no rows.")], goTo: () => {} };
  const [rows, position] = [make("div"), make("span", { "aria-live": "polite" })];
  let first = 0;
  const turnTo = (row) => {
    if (row < 0 || row >= count) return;
    first = row - (row % PAGE);
    const shown = Array.from({ length: Math.min(PAGE, count - first) }, (_, index) => first + index);
    const sideways = rows.firstChild?.scrollLeft ?? 0;
    rows.replaceChildren(tableOf(file, shown, marked));
    rows.firstChild.scrollLeft = sideways;
    const [from, to, all] = [first + 1, first + shown.length, count].map((number) => number.toLocaleString("en"));
    position.textContent = `Rows ${from} to ${to} of ${all}`;
    // A disabled button would drop the keyboard's focus.
    back.ariaDisabled = String(first === 0);
    forth.ariaDisabled = String(first + PAGE >= count);
  };
  const goTo = (row) => {
    turnTo(row);
    rows.firstChild.scrollLeft = 0;
    const line = rows.querySelector(`[data-row="${row}"]`);
    line?.setAttribute("aria-current", "true");
    rows.scrollIntoView({ block: "nearest" });
  };
  const back = button("Previous", () => turnTo(first - PAGE));
  const forth = button("Next", () => turnTo(first + PAGE));
  const wanted = make("input", { type: "number", min: 1, max: count, placeholder: "Row", "aria-label": "Go to row" });
  wanted.onchange = () => wanted.value && goTo(Math.min(Math.max(Math.round(wanted.valueAsNumber), 1), count) - 1);
  turnTo(0);
  const pager = make("div.bt-pager", position, count > PAGE && [wanted, back, forth]);
  return { parts: [rows, pager, tally(file, goTo)].filter(Boolean), goTo };
}
