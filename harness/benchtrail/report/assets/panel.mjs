// The panel that shows one value's trail. values.js loads it on the first click.
import { downloadJson } from "./download.mjs";
import { address, button, fileName, make, remark, section } from "./elements.mjs";
import { distribution, leaves, tree, withSelections } from "./formula.mjs";
import { close, show, whenClosed } from "./panel-frame.mjs";
import { recomputeSection } from "./recompute.mjs";
import { rawRows } from "./records.mjs";
import { reportedRows } from "./reported.mjs";

const SLOW_MS = 400;
const FEEDBACK_MS = 4000;
let latest = 0;
whenClosed(() => latest++);

/**
 * @param {string} id Or the start of one.
 * @param {Element | null} clicked The traced element; without one, the page scrolls to the first with this id.
 * @returns {Promise<void>}
 */
export async function open(id, clicked) {
  const turn = ++latest;
  const element = clicked ?? reveal(id);
  const link = element?.closest("a") ?? null;
  const present = (parts) => turn === latest && show(element?.dataset.trail ?? id, link, parts);
  if (!element) return present(unknown(id));

  const url = new URL(document.querySelector("[data-panel]").dataset.panel, location.href).href;
  const slow = setTimeout(() => present(notice("Loading the trail…")), SLOW_MS);
  try {
    return present(content(element, await downloadJson(url)));
  } catch (error) {
    const again = button("Try again", () => open(id, element));
    const elsewhere = link && make("a", { href: link.getAttribute("href") }, "Read it on the trail page");
    return present(notice("The trail could not be loaded", make("p", { role: "alert" }, error.message), make("div.bt-action", again, elsewhere)));
  } finally {
    clearTimeout(slow);
  }
}

/**
 * @param {string} id
 * @returns {Element | undefined}
 */
function reveal(id) {
  const all = id ? [...document.querySelectorAll(`[data-trail^="${CSS.escape(id.toLowerCase())}"]`)] : [];
  if (new Set(all.map((each) => each.dataset.trail)).size > 1) return undefined;
  const element = all.find((each) => each.getClientRects().length && !each.closest("details:not([open])")) ?? all[0];
  element?.closest("details")?.setAttribute("open", "");
  // A claim's limit may be hidden, beside the claim.
  (element?.closest("[hidden]")?.parentElement ?? element)?.scrollIntoView({ block: "center", behavior: "instant" });
  return element;
}

/**
 * @param {string} id
 * @returns {HTMLElement[]}
 */
function unknown(id) {
  return notice(
    "This page has no such value",
    make("p", "The link names the value ", make("code", id), ". The page may have changed since the link was made, or the link was cut short."),
    make("p", "Every value of the site is in ", make("a", { href: address("trail.json") }, "trail.json"), ", with its id and its page."),
  );
}

/**
 * @param {string} title
 * @param {...any} body
 * @returns {HTMLElement[]} The panel, where it has no value to show.
 */
function notice(title, ...body) {
  return [bar(make("span")), make("header.bt-notice", make("h2", { id: "bt-panel-title", tabindex: -1 }, title), body)];
}

/**
 * @param {...any} parts
 * @returns {HTMLElement}
 */
function bar(...parts) {
  const closer = make("button.bt-close", { type: "button", "aria-label": "Close" }, "×");
  closer.onclick = close;
  return make("div.bt-panel-bar", parts, closer);
}

/**
 * @param {string} id
 * @returns {HTMLElement[]} The button, and where it says what happened.
 */
function copyLink(id) {
  const said = make("div.bt-copied", { role: "status" });
  let timer = 0;
  const confirm = () => {
    said.replaceChildren("✓ Link copied");
    timer = setTimeout(() => said.replaceChildren(), FEEDBACK_MS);
  };
  // A site without HTTPS has no clipboard. The older command may still work, and else the reader can copy.
  const select = (link) => {
    const field = make("input", { readonly: "", value: link, "aria-label": "Link to this value" });
    said.replaceChildren("Copy this link:", field);
    field.focus();
    field.select();
    if (document.execCommand("copy")) {
      copier.focus();
      confirm();
    } else field.onblur = () => setTimeout(() => field.isConnected && said.replaceChildren());
  };
  const copier = button("Copy link", async () => {
    const link = new URL(`#trail-${id}`, location.href).href;
    clearTimeout(timer);
    try {
      await navigator.clipboard.writeText(link);
      confirm();
    } catch {
      select(link);
    }
  });
  return [copier, said];
}

/**
 * @param {Element} element
 * @param {object} data The page's panel data.
 * @returns {any[]}
 */
function content(element, data) {
  const id = element.dataset.trail;
  const value = valueOf(id, data);
  const claims = value.uses.filter((use) => use.account);
  const clicked = claims.find((claim) => claim.text === element.textContent);
  const explained = clicked ? [clicked] : claims;
  const own = withSelections(value.step, data);
  const formula = withSelections(explained.find((claim) => claim.choices)?.choices ?? value.step, data);
  const limits = explained.flatMap((claim) => Object.entries(claim.limits)).map(([title, step]) => [title, withSelections(step, data)]);
  const steps = [formula, ...limits.map(([, step]) => step)].flatMap(leaves);
  const ownPaths = pathsOf(leaves(own));
  const sources = pathsOf(steps).map((path) => ({ path, ...data.sources[path] }));
  const ownFiles = sources.filter(({ path }) => ownPaths.includes(path)).flatMap(filesOf);
  const sizes = new Map(ownFiles.map(({ path, size }) => [path, size]));
  return [
    bar(make("span.bt-origin", { "data-origin": value.origin }, data.origins[value.origin]), copyLink(id)),
    heading(value, explained, Boolean(clicked)),
    ownFiles.length > 0 && recomputeSection(asShown(element, ownFiles, data), sizes),
    findings(sources),
    ownDistribution(own, data),
    section("Formula", tree(formula, data)),
    limits.map(([title, step]) => section(title, tree(step, data))),
    reportedRows(steps, data),
    rawRows(steps, data),
    files(sources),
    make("footer", data.trail && make("a", { href: `${address(data.trail)}#${id}` }, "Every value of this page"), make("code", id)),
  ];
}

/**
 * @param {string} id
 * @param {object} data The page's panel data.
 * @returns {object} With what the data leaves out, or keeps once for many values.
 */
function valueOf(id, data) {
  const own = data.values[id];
  if (!own) throw new Error("The site has changed since this page was loaded. Reload the page.");
  const { headings, ...kind } = data.kinds[own.kind];
  const facts = Object.fromEntries(headings.map((name, index) => [name, own.facts[index]]));
  return { text: own.step.result, uses: [], ...kind, ...own, facts };
}

const pathsOf = (steps) => [...new Set(steps.flatMap((step) => step.sources ?? []))];

/**
 * @param {object} source A run, whose files go by their names, or a table.
 * @returns {object[]}
 */
function filesOf(source) {
  const file = ([name, sha256]) => ({ path: source.sizes ? `${source.path}/${name}` : name, sha256, size: source.sizes?.[name] });
  return Object.entries(source.files).map(file);
}

/**
 * @param {Element} element
 * @param {object[]} ownFiles
 * @param {object} data The page's panel data.
 * @returns {object} Its entry in the trail, with what the reader sees in place of what the build wrote down.
 */
function asShown(element, ownFiles, data) {
  const id = element.dataset.trail;
  const { uses, ...value } = valueOf(id, data);
  const formula = value.formula.replace(/"of":(\d+)/g, (_, index) => data.selections[index].slice(1, -1));
  const entry = { ...value, id, formula, files: ownFiles.map(({ path, sha256 }) => ({ path, sha256 })), step: undefined };
  if (!element.matches("data")) return entry;
  const text = element.textContent;
  const use = uses.find((each) => each.text === text);
  const claim = use ? use.claim : text === value.text ? value.claim : undefined;
  return { ...entry, display: use?.display ?? value.display, claim, value: Number(element.value), text };
}

/**
 * @param {object} value
 * @param {object[]} claims
 * @param {boolean} isClaim Whether the words of a claim were clicked, whose account says what the value is.
 * @returns {HTMLElement}
 */
function heading(value, claims, isClaim) {
  // A claim's account has the whole calculation in it.
  const isAccountedFor = isClaim || (claims.length > 0 && Boolean(value.sentence));
  const figure = ([name, text]) => make("div", make("dt", name), make("dd", text));
  return make(
    "header",
    make("h2", { id: "bt-panel-title", tabindex: -1 }, value.step.result),
    !isAccountedFor && make("p.bt-panel-what", value.sentence ?? value.step.words),
    claims.map((claim) => make("p.bt-holds", claim.account)),
    value.status && make("p.bt-callout", `This comes from a ${value.status} run.`),
    make("dl.bt-figures", Object.entries(value.facts).map(figure)),
    value.method && remark(`Method: ${value.method}`),
    value.origin !== "given" && value.notes?.map((note) => remark(note)),
  );
}

/**
 * @param {object} step
 * @param {object} data The page's panel data.
 * @returns {HTMLElement | undefined} A figure in another unit is still that figure, and has its distribution.
 */
function ownDistribution(step, data) {
  const own = step.converts ? step.children[0] : step;
  const legend = own.marked?.interval ? "The line is this value, and the band is its interval." : "The line is this value.";
  return own.marked && section("Distribution", distribution(own, data), remark(legend));
}

/**
 * @param {object[]} sources
 * @returns {HTMLElement | null}
 */
function findings(sources) {
  const found = new Map(sources.flatMap((source) => source.findings ?? []).map(({ code, message }) => [message, code]));
  if (sources.some((source) => source.superseded)) found.set("A newer attempt has the same labels.", "superseded");
  const callout = ([message, code]) => make("p.bt-callout", make("code", code), make("span.bt-verbatim", message));
  return found.size ? section("Findings", [...found].map(callout)) : null;
}

/**
 * @param {object[]} sources
 * @returns {HTMLElement | null}
 */
function files(sources) {
  const item = ({ path, sha256 }) => make("li", make("a", { href: address(path) }, fileName(path)), make("code", sha256));
  const list = (source) => [
    sources.length > 1 && source.sizes && remark(make("strong", source.title)),
    make("ul.bt-files", filesOf(source).map(item)),
  ];
  return sources.length ? section("Files and their SHA-256 hashes", sources.map(list)) : null;
}
