// Reads a run from its own page, so that comparing runs needs no file for each run or for each pair.

/**
 * @typedef {{text: string, href?: string, origin?: string, hint?: string, isMinor?: boolean}} Entry
 * @typedef {{name: string, id: string, title: string, study: string, href: string,
 *   sections: Map<string, Map<string, Entry>>, figures: Map<string, Entry>,
 *   terms: Map<string, string>, work: Record<string, Record<string, string>>}} Run
 */

const MAIN_STATISTICS = ["p50", "mean", "p99"];
const textOf = (element) => element?.textContent.trim() ?? "";

/** @returns {Entry} A figure that links to its trail on the run's page, or the reason why there is none. */
function figureIn(holder, href, unit = "") {
  const data = holder.querySelector("data[data-trail]");
  if (!data) return { text: textOf(holder), hint: holder.querySelector("[title]")?.title };
  return {
    text: `${textOf(data)} ${unit}`.trim(),
    href: `${href}#trail-${data.dataset.trail}`,
    origin: data.closest("a").dataset.origin,
  };
}

function figuresIn(page, href) {
  const figures = new Map();
  for (const card of page.querySelectorAll(".bt-headline > p")) {
    figures.set(textOf(card.querySelector(":scope > span")), figureIn(card.querySelector("strong"), href));
  }
  const statistics = [...page.querySelectorAll(".bt-distributions thead th")].map(textOf);
  for (const row of page.querySelectorAll(".bt-distributions tbody tr")) {
    const [metric, unit] = [...row.cells].map(textOf);
    for (const cell of row.querySelectorAll(".bt-number")) {
      const statistic = statistics[cell.cellIndex];
      const isCount = statistic === "n";
      const entry = { ...figureIn(cell, href, isCount ? "" : unit), isMinor: !MAIN_STATISTICS.includes(statistic) };
      figures.set(`${metric} ${isCount ? "samples" : statistic}`, entry);
    }
  }
  return figures;
}

function sectionsIn(page) {
  const findings = [...page.querySelectorAll(".bt-callout > code")].map(textOf);
  const outcome = new Map([
    ["status", { text: [...page.querySelectorAll(".bt-lede :is(.bt-status, .bt-ruling)")].map(textOf).join(", ") }],
    ["origin", { text: textOf(page.querySelector(".bt-lede .bt-origin")) }],
    ["findings", { text: [...new Set(findings)].join(", ").replaceAll("_", " ") || "none" }],
    ["superseded", { text: page.querySelector(".bt-superseded") ? "yes" : "no" }],
  ]);
  if (page.querySelector(".bt-commit")) outcome.set("commit", { text: textOf(page.querySelector(".bt-commit")) });
  const labels = new Map();
  for (const chip of page.querySelectorAll(".bt-from .bt-chip")) {
    const name = textOf(chip.firstElementChild);
    labels.set(name, { text: textOf(chip).slice(name.length).trim() });
  }
  const sections = new Map([["Outcome", outcome], ["Labels", labels]]);
  for (const section of page.querySelectorAll(".bt-columns > section")) {
    const facts = [...section.querySelectorAll("dt")].map((term) => [textOf(term), { text: textOf(term.nextElementSibling) }]);
    sections.set(textOf(section.querySelector("h3")), new Map(facts));
  }
  return sections;
}

/**
 * @param {string} name As `study/id`, from the address.
 * @returns {Promise<Run>}
 */
export async function readRun(name) {
  const parts = name.split("/");
  if (parts.length !== 2 || parts.some((part) => ["", ".", ".."].includes(part))) {
    throw new Error(`The address names “${name}”, which is not a run. A run is named as study/id.`);
  }
  const href = new URL(`${parts.map(encodeURIComponent).join("/")}.html`, location.href).href;
  const unreachable = () => new Error(`The page of the run “${name}” could not be fetched. Reload to try again.`);
  const response = await fetch(href).catch(() => Promise.reject(unreachable()));
  if (!response.ok && response.status !== 404) throw unreachable();
  const html = await response.text().catch(() => Promise.reject(unreachable()));
  const page = new DOMParser().parseFromString(html, "text/html");
  const lede = page.querySelector(".bt-lede[data-work]");
  if (!lede) throw new Error(`This site has no run “${name}”.`);
  const content = lede.parentElement;
  return {
    name,
    id: parts[1],
    href,
    title: textOf(content.querySelector("h1")),
    study: textOf(content.querySelector(".bt-crumb a:last-child")),
    sections: sectionsIn(content),
    figures: figuresIn(content, href),
    terms: new Map([...content.querySelectorAll(".bt-term")].map((term) => [textOf(term), term.title])),
    work: JSON.parse(lede.dataset.work),
  };
}
