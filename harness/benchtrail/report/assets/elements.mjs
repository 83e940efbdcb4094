// The parts of the panel are made as elements, never as HTML, so that text from data stays text.

/**
 * @param {string} tag A name with any classes, as in `p.bt-remark`.
 * @param {...any} content Text, elements, lists of either, and objects of attributes. Empty ones are skipped.
 * @returns {HTMLElement}
 */
export function make(tag, ...content) {
  const [name, ...classes] = tag.split(".");
  const drawn = ["svg", "path", "rect", "line"].includes(name);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  for (const part of content.flat(Infinity).filter(Boolean)) {
    if (part.constructor !== Object) element.append(part);
    else for (const [key, value] of Object.entries(part)) element.setAttribute(key, value);
  }
  return element;
}

/**
 * @param {string} path Within the site.
 * @returns {string} Its address, wherever the site is served from.
 */
export function address(path) {
  return new URL(`../../${path.split("/").map(encodeURIComponent).join("/")}`, import.meta.url).href;
}

/**
 * @param {string} words
 * @param {() => void} onClick
 * @returns {HTMLElement}
 */
export function button(words, onClick) {
  return Object.assign(make("button", { type: "button" }, words), { onclick: onClick });
}

/**
 * @param {string} name For a screen reader.
 * @param {any[]} headings
 * @param {any[][]} rows
 * @returns {HTMLElement}
 */
export function table(name, headings, rows) {
  const head = make("tr", headings.map((heading) => make("th", { scope: "col" }, heading)));
  const body = rows.map((row) => make("tr", row.map((cell) => make("td", cell))));
  const whole = make("table.bt-table", make("thead", head), make("tbody", body));
  return make("div.bt-scroll", { tabindex: 0, role: "group", "aria-label": name }, whole);
}

export const section = (title, ...content) => make("section", title && make("h3", title), content);
export const remark = (...content) => make("p.bt-remark", content);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
// Twelve digits, since the rest is the noise of binary fractions.
export const unrounded = (number) => String(Number.isInteger(number) ? number : Number(number.toPrecision(12)));
export const fileName = (path) => path.split("/").at(-1);
