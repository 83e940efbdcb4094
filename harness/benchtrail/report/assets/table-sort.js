// Sorts any table of values by a click on a heading.
(() => {
  const NEXT_ORDER = { null: "ascending", ascending: "descending" };
  const collator = new Intl.Collator("en", { numeric: true });
  /** @type {WeakMap<HTMLTableElement, HTMLTableRowElement[]>} The rows in the author's order. */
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

  /**
   * @param {HTMLTableRowElement[]} rows
   * @param {number} column
   * @param {string} order
   * @returns {HTMLTableRowElement[]} Those without a value come last either way.
   */
  function sorted(rows, column, order) {
    const keyed = rows.map((row) => ({ row, key: keyOf(row.cells[column]) }));
    keyed.sort(({ key: a }, { key: b }) => {
      if (a === null || b === null) return (a === null) - (b === null);
      const ascending = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);
      return order === "ascending" ? ascending : -ascending;
    });
    return keyed.map(({ row }) => row);
  }

  /**
   * @param {HTMLTableCellElement} cell
   * @param {HTMLTableCellElement} heading
   * @returns {string} A label as it stands, and a number with its heading and its unit.
   */
  function wordsOf(cell, heading) {
    const text = (cell.querySelector("data") ?? cell).textContent.trim();
    if (typeof keyOf(cell) !== "number") return text;
    const unit = heading.querySelector(".bt-unit")?.textContent ?? "";
    const title = heading.textContent.slice(0, heading.textContent.length - unit.length).trim();
    return `${title} ${text} ${unit}`.trim();
  }

  /**
   * @param {HTMLTableElement} table
   * @param {HTMLTableRowElement[]} rows
   * @returns {string[]} For each row, the first cells that tell it from all the others.
   */
  function namesOf(table, rows) {
    let names = rows.map(() => "");
    for (const heading of table.querySelectorAll("thead th:not([data-against])")) {
      const words = rows.map((row) => wordsOf(row.cells[heading.cellIndex], heading));
      const longer = names.map((name, index) => [name, words[index]].filter(Boolean).join(", "));
      if (new Set(longer).size > new Set(names).size) names = longer;
    }
    return names;
  }

  /**
   * A change is against the row above as the author wrote it. While the table is sorted, it names that row.
   * @param {HTMLTableElement} table
   * @param {HTMLTableRowElement[]} rows In the author's order.
   */
  function nameReferences(table, rows) {
    const headings = table.querySelectorAll("thead th[data-against]");
    const names = headings.length ? namesOf(table, rows) : [];
    for (const { cellIndex } of headings) {
      rows.slice(1).forEach((row, above) => {
        const cell = row.cells[cellIndex];
        if (!cell.querySelector("data")) return;
        const textContent = `against ${names[above] || `row ${above + 1}`}`;
        cell.append(Object.assign(document.createElement("small"), { className: "bt-against", textContent }));
      });
    }
  }

  /**
   * Makes the words around a table true of the order that it is in.
   * @param {HTMLTableElement} table
   * @param {boolean} isSorted
   */
  function reword(table, isSorted) {
    for (const heading of table.querySelectorAll("thead th[data-against]")) {
      heading.title = `${heading.dataset.against}${isSorted ? "the row that each change names" : "the row above"}`;
    }
    for (const foot of table.closest(".bt-block")?.querySelectorAll(".bt-foot") ?? []) {
      for (const text of [...foot.childNodes].filter((node) => node instanceof Text)) {
        text.data = text.data.replace(/(From the top|Before sorting), the rows ha(ve|d)/, () =>
          isSorted ? "Before sorting, the rows had" : "From the top, the rows have",
        );
      }
    }
  }

  /** @param {HTMLTableCellElement} heading Goes from ascending to descending, and back to the author's order. */
  function sortBy(heading) {
    const table = heading.closest("table");
    const body = table.tBodies[0];
    const order = NEXT_ORDER[heading.getAttribute("aria-sort")];
    if (!written.has(table)) written.set(table, [...body.rows]);
    const rows = written.get(table);
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    for (const reference of body.querySelectorAll(".bt-against")) reference.remove();
    for (const row of order ? sorted(rows, heading.cellIndex, order) : rows) body.append(row);
    if (order) {
      heading.setAttribute("aria-sort", order);
      nameReferences(table, rows);
    }
    reword(table, Boolean(order));
  }

  /** Adds the buttons, which would do nothing without this script. */
  function addButtons() {
    for (const table of document.querySelectorAll("table.bt-table:not(dialog *, .bt-unsorted, :has(.bt-soak-status))")) {
      if (table.tBodies[0]?.rows.length < 2 || table.querySelector("th button")) continue;
      for (const heading of table.querySelectorAll("thead th")) {
        if (heading.querySelector("a") || !heading.textContent.trim()) continue;
        const button = Object.assign(document.createElement("button"), { type: "button" });
        button.append(...heading.childNodes);
        heading.append(button);
        heading.addEventListener("click", () => sortBy(heading));
      }
    }
  }

  window.benchtrailPage.onEachPage(addButtons);
})();
