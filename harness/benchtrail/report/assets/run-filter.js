// Filters the list of runs. The filter is kept in the address, so that Back and a shared link bring it along.
(() => {
  // The first letter typed matches nearly every run, and thousands of rows take seconds to lay out.
  const MOST_ROWS_UNFOLDED = 300;
  /** @type {WeakMap<Element, Array<{heading: string, text: string}>>} */
  const cellsByRow = new WeakMap();

  /**
   * @param {string} text
   * @returns {string} A finding is the same by its code and by its words.
   */
  function plain(text) {
    return text.toLowerCase().replace(/[_\s]+/g, " ").trim();
  }

  /**
   * @param {HTMLTableRowElement} row
   * @returns {Array<{heading: string, text: string}>} With its study's name and title.
   */
  function cellsOf(row) {
    if (!cellsByRow.has(row)) {
      const headings = row.closest("table").tHead.rows[0].cells;
      const study = row.closest(".bt-study").querySelector("h2");
      const own = [...row.cells].map((cell) => [headings[cell.cellIndex].textContent, cell.textContent]);
      const all = [["study", study.id], ["title", study.firstChild.textContent], ...own];
      cellsByRow.set(row, all.map(([heading, text]) => ({ heading: plain(heading), text: plain(text) })));
    }
    return cellsByRow.get(row);
  }

  /**
   * @param {string} word As typed: any text, or `name=value` for one column.
   * @param {string[]} later The words after it, in which a value with spaces may go on.
   * @returns {(cell: {heading: string, text: string}) => boolean}
   */
  function matcher(word, later) {
    const whole = plain(word);
    const [, name, value] = /^(.+?)=(.+)$/.exec(whole) ?? [];
    // A short number is a load level, and would otherwise be found in nearly every id. So is "ok" in "tokens".
    const isShort = /^([\d.]{1,4}|ok)$/.test(whole);
    const readings = [value, ...later].map((_, count) => plain([value, ...later.slice(0, count)].join(" ")));
    return ({ heading, text }) => {
      if (heading === name) return ["status", "findings"].includes(name) ? text.includes(value) : readings.includes(text);
      if (isShort) return heading !== "title" && text.split(" ").includes(whole);
      return text.includes(whole);
    };
  }

  /** @param {HTMLElement} box Holds the field and the count of matches. */
  function filter(box) {
    const typed = box.querySelector("input").value.replace(/\s*=\s*/g, "=").replace(/["“”]/g, "");
    const words = typed.split(/[\s,]+/).filter(Boolean);
    const matchers = words.map((word, index) => matcher(word, words.slice(index + 1)));
    const isFiltered = matchers.length > 0;
    let found = 0;
    for (const row of document.querySelectorAll(".bt-index tbody tr")) {
      row.hidden = !matchers.every((matches) => cellsOf(row).some(matches));
      found += !row.hidden;
    }
    for (const part of document.querySelectorAll(".bt-fold, .bt-study, .bt-study > .bt-scroll")) {
      part.hidden = isFiltered && !part.querySelector("tbody tr:not([hidden])");
    }
    let unfolded = 0;
    for (const fold of document.querySelectorAll(".bt-fold")) {
      fold.open = isFiltered && !fold.hidden && unfolded < MOST_ROWS_UNFOLDED;
      unfolded += fold.querySelectorAll("tbody tr:not([hidden])").length;
    }
    const count = found ? `${found.toLocaleString("en")} ${found === 1 ? "run" : "runs"}` : "No run matches.";
    box.querySelector("output").value = isFiltered ? count : "";
  }

  /** @param {string} words */
  function remember(words) {
    const address = new URL(location.href);
    if (words.trim()) address.searchParams.set("filter", words);
    else address.searchParams.delete("filter");
    history.replaceState(history.state, "", address);
  }

  /** Back brings the folds as the reader left them. */
  function keepFolds() {
    const folds = [...document.querySelectorAll(".bt-fold")];
    for (const index of history.state?.openFolds ?? []) folds[index]?.toggleAttribute("open", true);
    const save = () => {
      const openFolds = folds.flatMap((fold, index) => (fold.open ? [index] : []));
      history.replaceState({ ...history.state, openFolds }, "");
    };
    for (const fold of folds) fold.addEventListener("click", ({ target }) => target.closest("a") && save());
  }

  /** Shows the field, which would do nothing without this script. */
  function addFilter() {
    const box = document.querySelector(".bt-filter[hidden]");
    if (!box) return;
    const field = box.querySelector("input");
    box.hidden = false;
    field.value = new URLSearchParams(location.search).get("filter") ?? "";
    if (field.value) filter(box);
    keepFolds();
    field.addEventListener("input", () => {
      filter(box);
      remember(field.value);
    });
  }

  window.benchtrailPage.onEachPage(addFilter);
})();
