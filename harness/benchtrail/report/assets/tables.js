// Sorts any table of values by a click on a heading, and filters the index of runs.
(() => {
  const collator = new Intl.Collator("en", { numeric: true });
  /** @type {WeakMap<Element, HTMLTableRowElement[]>} */
  const written = new WeakMap();

  /**
   * @param {HTMLTableCellElement | undefined} cell
   * @returns {number | string | null} What to sort by; null for a cell without a value.
   */
  function keyOf(cell) {
    const data = cell?.querySelector("data[value]");
    if (data) return Number(data.value);
    const text = cell?.textContent.trim();
    if (!text || cell.firstElementChild?.matches(".bt-gap")) return null;
    const number = /^[~≥≤<>= ]*([-−+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)(?:$|[ ×–]|\.\.)/i.exec(text);
    return number ? Number(number[1].replace("−", "-").replaceAll(",", "")) : text;
  }

  /** @param {HTMLTableCellElement} heading Goes from ascending to descending, and back to the author's order. */
  function sortBy(heading) {
    const body = heading.closest("table").tBodies[0];
    const headings = [...heading.parentElement.cells];
    const order = { null: "ascending", ascending: "descending" }[heading.getAttribute("aria-sort")];
    if (!written.has(body)) written.set(body, [...body.rows]);
    const rows = written.get(body).map((row) => ({ row, key: keyOf(row.cells[heading.cellIndex]) }));
    for (const other of headings) other.removeAttribute("aria-sort");
    if (order) {
      heading.setAttribute("aria-sort", order);
      rows.sort(({ key: a }, { key: b }) => {
        if (a === null || b === null) return (a === null) - (b === null);
        const ascending = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);
        return order === "ascending" ? ascending : -ascending;
      });
    }
    for (const { row } of rows) body.append(row);
    // A change against the row above would mislead while another row stands there.
    for (const { cellIndex } of headings.filter(({ title }) => title.endsWith("the row above"))) {
      for (const { row } of rows) row.cells[cellIndex].classList.toggle("bt-out-of-order", Boolean(order));
    }
  }

  /** @param {HTMLElement} box Holds the field and the count of matches. */
  function filterRuns(box) {
    const words = box.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
    let found = 0;
    for (const row of document.querySelectorAll(".bt-index tbody tr")) {
      const cells = [row.closest(".bt-study").querySelector("h2").id, ...[...row.cells].map((cell) => cell.textContent)];
      const texts = cells.map((text) => text.toLowerCase());
      // A short number is a load level, and would otherwise be found in nearly every id.
      const matches = (word) => texts.some((text) => (/^[\d.]{1,4}$/.test(word) ? text === word : text.includes(word)));
      row.hidden = !words.every(matches);
      found += !row.hidden;
    }
    for (const part of document.querySelectorAll(".bt-fold, .bt-study")) {
      part.hidden = words.length > 0 && !part.querySelector("tbody tr:not([hidden])");
      if (part.matches("details")) part.open = words.length > 0;
    }
    box.querySelector("output").value = words.length ? `${found} ${found === 1 ? "run" : "runs"}` : "";
  }

  /** Adds the controls, which would do nothing without this script. */
  function enhance() {
    for (const table of document.querySelectorAll("table.bt-table")) {
      if (table.tBodies[0]?.rows.length < 2 || table.querySelector("th button")) continue;
      for (const heading of table.querySelectorAll("thead th")) {
        if (heading.querySelector("a") || !heading.textContent.trim() || heading.title.endsWith("the row above")) continue;
        const button = Object.assign(document.createElement("button"), { type: "button" });
        button.append(...heading.childNodes);
        heading.append(button);
        heading.addEventListener("click", () => sortBy(heading));
      }
    }
    for (const box of document.querySelectorAll(".bt-filter[hidden]")) {
      box.hidden = false;
      box.addEventListener("input", () => filterRuns(box));
    }
  }

  enhance();
  // Material's instant navigation replaces the page without loading this again.
  window.document$?.subscribe(enhance);
})();
