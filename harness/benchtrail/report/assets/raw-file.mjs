// A raw file of a run as one metric sees it. The build has worked out the metric and the role of each row.
import { download, downloadJson } from "./download.mjs";
import { address } from "./elements.mjs";

const TELEMETRY = "telemetry.csv";
const COUNTS = { counts: true, why: "" };
const leftOut = (why) => ({ counts: false, why });

/**
 * @param {string} line Of a CSV file.
 * @returns {string[]}
 */
function cellsOf(line) {
  if (!line.includes('"')) return line.split(",");
  return [...line.matchAll(/(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g)].map((cell) => cell[1]?.replaceAll('""', '"') ?? cell[2]);
}

/**
 * @param {string} path
 * @param {number} size
 * @returns {Promise<string[]>} Its whole lines. A run that was cut short may end in the middle of one.
 */
async function linesOf(path, size) {
  let stream = (await download(address(path), { size })).stream();
  if (path.endsWith(".gz")) stream = stream.pipeThrough(new DecompressionStream("gzip"));
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => reader.read().catch(() => ({ done: true }));
  const lines = [];
  let unfinished = "";
  for (let part = await next(); !part.done; part = await next()) {
    const whole = (unfinished + part.value).split(/\r?\n/);
    unfinished = whole.pop();
    for (const line of whole) lines.push(line);
  }
  return lines;
}

export class RawFile {
  /**
   * @param {object} source The run, with its `path`.
   * @param {string} name Of the file.
   * @param {object} [view] How the metric reads it, if it does; see `pages/row_views.py`.
   * @returns {Promise<RawFile>}
   */
  static async load(source, name, view) {
    const needsRoles = view && !name.endsWith(".csv");
    const [lines, ofRun] = await Promise.all([
      linesOf(`${source.path}/${name}`, source.sizes[name]),
      needsRoles ? downloadJson(address(source.row_columns)) : {},
    ]);
    return new RawFile(source, name, view, lines, ofRun);
  }

  /**
   * @param {object} source
   * @param {string} name
   * @param {object | undefined} view
   * @param {string[]} lines
   * @param {object} ofRun The roles and the columns of the run's files.
   */
  constructor(source, name, view, lines, ofRun) {
    Object.assign(this, { source, name, view, lines });
    this.header = name.endsWith(".csv") ? cellsOf(lines.shift() ?? "") : null;
    this.roleWords = ofRun.roles;
    const { roles, columns = {} } = ofRun.rows?.[name] ?? {};
    this.roles = roles;
    this.computed = new Map();
    for (const { key } of view?.columns ?? []) {
      const column = columns[key]?.startsWith("=") ? columns[columns[key].slice(1)] : columns[key];
      if (column !== undefined) this.computed.set(key, column.split(","));
    }
    this.polled = view?.polled && new Set(view.polled[source.path]);
    /** A sampled metric has its column even where no row has a number. */
    this.columns = (view?.columns ?? []).filter(({ key }) => view.sampled || !this.header || this.header.includes(key));
  }

  /**
   * @param {number} row
   * @returns {object} Its fields, with one for each of a sample's metrics.
   */
  record(row) {
    if (this.header) {
      const cells = cellsOf(this.lines[row]);
      return Object.fromEntries(this.header.map((name, index) => [name, cells[index] ?? ""]));
    }
    const { values = {}, ...rest } = JSON.parse(this.lines[row]);
    const metrics = Object.entries(values).map(([name, number]) => [name in rest ? `values.${name}` : name, number]);
    return { ...rest, ...Object.fromEntries(metrics) };
  }

  /**
   * @param {number} row
   * @param {string} key Of one of the view's columns.
   * @param {object} [record] The row's, where that is at hand.
   * @returns {any} The empty string where it has none.
   */
  figure(row, key, record) {
    if (this.computed.has(key)) return this.computed.get(key)[row] ?? "";
    const fields = record ?? this.record(row);
    return fields[`values.${key}`] ?? fields[key] ?? "";
  }

  /**
   * @param {number} row
   * @returns {{counts: boolean | null, why: string}} `counts` is null where the figure is not taken row by row.
   */
  standing(row) {
    if (this.name === TELEMETRY) return this.standingInTelemetry(this.record(row));
    const role = this.roles?.[row];
    if (role && !(this.view.counting ?? ".").includes(role)) return leftOut(this.roleWords[role]);
    if (this.view.sampled && this.figure(row, this.columns[0].key) === "") return leftOut("no figure");
    return role && role !== "." ? { counts: true, why: this.roleWords[role] } : COUNTS;
  }

  /**
   * @param {object} record
   * @returns {{counts: boolean | null, why: string}}
   */
  standingInTelemetry(record) {
    const { gpu, sampled } = this.view;
    if (gpu !== undefined && record.gpu && Number(record.gpu) !== gpu) return leftOut("another GPU");
    if (this.columns.every(({ key }) => !record[key])) return leftOut("no reading");
    const [time, [start, end]] = [Number(record.time), this.source.window];
    const outside = record.phase === "idle" ? "idle baseline" : time < start ? "before the work" : time > end ? "after the work" : "";
    if (!outside && this.polled && !this.polled.has(time)) return leftOut("between polls");
    if (!sampled) return { counts: null, why: outside || "during the work" };
    return outside ? leftOut(outside) : COUNTS;
  }

  /** @returns {Map<string, number[]>} The rows that do not simply count, by the words for them. */
  exceptions() {
    const rows = new Map();
    for (let row = 0; this.view && row < this.lines.length; row++) {
      const { why } = this.standing(row);
      if (why && !rows.has(why)) rows.set(why, []);
      rows.get(why)?.push(row);
    }
    return rows;
  }

  /**
   * @param {number | object} row Its index, or cells that only it has.
   * @returns {number}
   */
  indexOf(row) {
    if (typeof row === "number") return row;
    const hasCells = (record) => Object.entries(row).every(([name, text]) => (record[name] ?? "") === text);
    return this.lines.findIndex((line, index) => line.includes(row.time) && hasCells(this.record(index)));
  }
}
