// Shows two runs side by side. It only tells equal from unequal: every figure is the one on the run's own page.
import { make } from "./elements.mjs";
import { readRun } from "./run-reading.mjs";

const SIDES = ["A", "B"];
/** What was set comes before the figures, and what else was seen comes after them. */
const AFTER_FIGURES = ["Observed", "Machine noise", "Tool"];
const FLAG = /^--?[A-Za-z]/;
const view = document.querySelector(".bt-comparison");

/** The topics of the identity table in which they differ. A fact that only one run states is no difference. */
function unlikeTopics([a, b]) {
  return Object.keys(a.work).filter((topic) => {
    const shared = Object.keys(a.work[topic]).filter((fact) => b.work[topic]?.[fact]);
    // One file can go by two names, so of the weights' facts the first that both state decides.
    const deciding = topic === "weights" ? shared.slice(0, 1) : shared;
    return deciding.some((fact) => a.work[topic][fact] !== b.work[topic][fact]);
  });
}

/** @returns {string[] | null} Each flag of a command with its values, or each item of another list. */
function optionsIn(text = "") {
  let words;
  try {
    words = JSON.parse(text);
  } catch {
    return null;
  }
  if (!Array.isArray(words) || words.some((word) => typeof word !== "string")) return null;
  const options = [];
  for (const word of words) {
    const spelled = /^$|\s/.test(word) ? JSON.stringify(word) : word;
    if (!FLAG.test(word) && FLAG.test(options.at(-1) ?? "")) options.push(`${options.pop()} ${spelled}`);
    else options.push(spelled);
  }
  return options;
}

/** A command, with the options marked that the other run's lacks. Any other text stays as it is. */
function marked(text, other) {
  const ours = optionsIn(text);
  if (!ours) return text;
  const theirs = optionsIn(other) ?? ours;
  return ours.map((option) => [make(theirs.includes(option) ? "span.bt-option" : "mark.bt-option", option), " "]);
}

/** A figure's name. The terms that the runs' pages explain are explained here too, each once. */
function named(name, unexplained) {
  const spelling = [...unexplained.keys()].find((term) => ` ${name} `.includes(` ${term} `));
  if (!spelling) return name;
  const term = make("abbr.bt-term", { title: unexplained.get(spelling) }, spelling);
  unexplained.delete(spelling);
  const start = name.indexOf(spelling);
  return [named(name.slice(0, start), unexplained), term, named(name.slice(start + spelling.length), unexplained)];
}

function cell(entry, other, isFigure) {
  const tag = isFigure ? "td.bt-number" : "td";
  if (!entry) return make(tag, make("span.bt-gap", isFigure ? "none" : "not stated"));
  if (entry.href) return make(tag, make("a.bt-value", { href: entry.href, "data-origin": entry.origin }, entry.text));
  if (isFigure) return make(tag, make("span.bt-gap", entry.hint ? make("abbr.bt-term", { title: entry.hint }, entry.text) : entry.text));
  return make(tag, marked(entry.text, other?.text));
}

/** @returns {HTMLElement | null} A table with a row for each entry that either run has. */
function section(title, runs, showsAll) {
  const isFigure = title === "Figures";
  const [ours, theirs] = runs.map((run) => (isFigure ? run.figures : (run.sections.get(title) ?? new Map())));
  const terms = isFigure ? runs.flatMap((run) => [...run.terms]) : [];
  const unexplained = new Map(terms.sort(([a], [b]) => b.length - a.length));
  const rows = [];
  const reasons = new Set();
  for (const name of new Set([...ours.keys(), ...theirs.keys()])) {
    const [a, b] = [ours.get(name), theirs.get(name)];
    const isSame = a?.text === b?.text;
    const isEmpty = isFigure && !a?.href && !b?.href;
    if (!showsAll && (isSame || isEmpty || (a ?? b).isMinor)) continue;
    for (const entry of [a, b]) if (entry?.hint) reasons.add(entry.hint);
    rows.push(make(isSame ? "tr.bt-same" : "tr", make("td", named(name, unexplained)), cell(a, b, isFigure), cell(b, a, isFigure)));
  }
  if (!rows.length) return null;
  const headings = SIDES.map((side) => make(isFigure ? "th.bt-number" : "th", { scope: "col" }, `Run ${side}`));
  const head = make("thead", make("tr", make("th", { scope: "col" }, isFigure ? "Metric" : "Name"), headings));
  const table = make("table.bt-table.bt-unsorted", head, make("tbody", rows));
  return make("section", make("h2", title), make("div.bt-scroll", table), [...reasons].map((reason) => make("p.bt-remark", reason)));
}

function tables(runs, showsAll) {
  const titles = [...new Set(runs.flatMap((run) => [...run.sections.keys()]))];
  const before = titles.filter((title) => !AFTER_FIGURES.includes(title));
  const after = titles.filter((title) => AFTER_FIGURES.includes(title));
  const sections = [];
  const alike = [];
  for (const title of [...before, "Figures", ...after]) {
    const made = section(title, runs, showsAll);
    if (made) sections.push(made);
    else if (title !== "Figures") alike.push(`“${title}”`);
  }
  return [alike.length ? make("p.bt-remark", `The two runs’ pages say the same under ${alike.join(", ")}.`) : "", ...sections];
}

function card(run, side) {
  const change = make("a", { href: `index.html?${new URLSearchParams({ pick: run.name })}` }, "Compare with another");
  const title = make("a", { href: run.href }, run.title);
  return make("p", make("b", `Run ${side}`), make("strong", title), make("span", run.study), make("span", run.id), change);
}

function caution(runs) {
  const words = JSON.parse(view.dataset.topics);
  const topics = unlikeTopics(runs).map((topic) => `${words[topic]}.`);
  return topics.length ? make("p.bt-callout", make("strong", "What may have moved the figures. "), topics.join(" ")) : "";
}

function addressOf(a, b, showsAll) {
  const query = new URLSearchParams({ a: a.name, b: b.name, ...(showsAll && { all: "1" }) });
  return `?${query.toString().replaceAll("%2F", "/")}`;
}

function show(runs) {
  const [a, b] = runs;
  const body = make("div");
  const toggle = make("input", { type: "checkbox" });
  const swap = make("a", "Swap A and B");
  const draw = () => {
    history.replaceState(history.state, "", addressOf(a, b, toggle.checked));
    swap.href = addressOf(b, a, toggle.checked);
    body.replaceChildren(...tables(runs, toggle.checked));
    window.benchtrailPage.setUp();
  };
  toggle.checked = new URLSearchParams(location.search).has("all");
  toggle.addEventListener("change", draw);
  const command = make("code", `benchtrail compare ${a.id} ${b.id}`);
  view.replaceChildren(
    make("div.bt-sides", card(a, "A"), card(b, "B")),
    caution(runs),
    make("p.bt-controls", make("label", toggle, " Show what is the same, and every statistic"), swap),
    body,
    make("p.bt-remark", "Figures that differ may do so by chance. For changes with intervals and a verdict, run ", command, "."),
  );
  draw();
}

async function compare() {
  const query = new URLSearchParams(location.search);
  const names = [query.get("a"), query.get("b")];
  view.replaceChildren(make("p", { role: "status" }, "Loading the two runs…"));
  try {
    if (!names.every(Boolean)) throw new Error("The address does not name two runs.");
    if (names[0] === names[1]) throw new Error("The address names the same run twice.");
    show(await Promise.all(names.map(readRun)));
  } catch (error) {
    const list = make("a", { href: "index.html" }, "Pick two in the list of runs");
    view.replaceChildren(make("p.bt-callout", { role: "alert" }, error.message, " ", list, "."));
  }
}

compare();
