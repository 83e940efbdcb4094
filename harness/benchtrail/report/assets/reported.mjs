// The rows of a table that a reported figure is quoted from, with its cell marked and the table's citation.
import { address, counted, fileName, make, remark, section, table } from "./elements.mjs";

/**
 * @param {object} source A table.
 * @returns {HTMLElement}
 */
function citation({ citation: { title, authors, date, url, note } }) {
  const work = make("cite", /^https?:\/\//.test(url) ? make("a", { href: url }, title) : title);
  return make("p.bt-callout", "From ", work, authors && `, by ${authors}`, date && ` (${date})`, ". ", note);
}

/**
 * @param {string} text
 * @param {number} line
 * @param {object[]} steps Those that read this cell.
 * @param {object} data The page's panel data.
 * @returns {any}
 */
function cell(text, line, steps, data) {
  if (!steps.length) return text;
  if (steps.some((step) => step.empty?.includes(line))) return [text, make("span.bt-left-out", " no figure")];
  const converted = steps.map((step) => step.converted?.[line]).find(Boolean);
  // Where one or two of the cells decide a statistic, the others stand back.
  const decides = (step) => !step.giving || step.giving.some((place) => data.places[place][2] === line);
  return [steps.some(decides) ? make("mark", text) : text, converted && ` = ${converted}`];
}

/**
 * @param {object} step
 * @param {object} data The page's panel data.
 * @returns {HTMLElement | undefined}
 */
function deciding(step, data) {
  const places = step.giving?.map((place) => data.places[place][0]);
  return places && remark(`${step.words} ${places.length > 1 ? "lies between" : "comes from"} ${places.join(" and ")}.`);
}

/** @param {HTMLElement} rows Scrolls them sideways to the first marked cell, once they are in the page. */
function revealMark(rows) {
  requestAnimationFrame(() => {
    const marked = rows.querySelector("mark")?.closest("td");
    if (marked) rows.scrollLeft += Math.max(marked.getBoundingClientRect().right - rows.getBoundingClientRect().right, 0);
  });
}

/**
 * @param {object[]} steps The leaves of a formula.
 * @param {object} data The page's panel data.
 * @returns {HTMLElement[]} A section for each table that they read.
 */
export function reportedRows(steps, data) {
  const reading = steps.filter((step) => step.lines);
  return [...new Set(reading.map((step) => step.sources[0]))].map((path) => {
    const source = data.sources[path];
    const own = reading.filter((step) => step.sources[0] === path);
    const lines = [...new Set(own.flatMap((step) => step.lines))].sort((a, b) => a - b);
    const readers = (line, column) => own.filter((step) => step.column === column && step.lines.includes(line));
    const row = (line) => [
      make("a", { href: `${address(source.page)}#L${line}` }, String(line)),
      ...source.rows[line].map((text, column) => cell(text, line, readers(line, column), data)),
    ];
    const rows = table(`Rows of ${fileName(path)}`, ["Line", ...source.columns], lines.map(row));
    const more = Math.max(...own.map((step) => step.more ?? 0));
    revealMark(rows);
    return section(
      `Reported in ${fileName(path)}`,
      source.citation && citation(source),
      own.map((step) => deciding(step, data)),
      rows,
      more > 0 && remark(make("a", { href: address(source.page) }, "The table"), ` has ${counted(more, "more row")} with these labels.`),
      remark("There are no raw records behind a reported figure: this table is all that can be checked."),
    );
  });
}
