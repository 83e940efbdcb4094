// A table that is wider than its place says so, and keeps its first column in view.
(() => {
  const WORDY_CHARACTERS = 24;
  const MOST_PINNED_SHARE = 0.42;
  /** @type {WeakMap<Element, string>} The size at which each was last fitted. */
  const fitted = new WeakMap();
  // A change of layout within the observer's own turn is reported as an error.
  const observer = new ResizeObserver((entries) => {
    requestAnimationFrame(() => entries.forEach(({ target }) => fit(target.closest(".bt-scroll"))));
  });

  /** @param {HTMLElement} scroller */
  function markSides(scroller) {
    const passed = Math.abs(scroller.scrollLeft);
    const remaining = scroller.scrollWidth - scroller.clientWidth - passed;
    const sides = [passed > 1 && "before", remaining > 1 && "after"].filter(Boolean).join(" ");
    if (sides) scroller.dataset.more = sides;
    else delete scroller.dataset.more;
  }

  /**
   * @param {HTMLElement} scroller
   * @returns {string}
   */
  function sizeOf(scroller) {
    return `${scroller.clientWidth} ${scroller.querySelector("table").offsetWidth}`;
  }

  /** @param {HTMLElement} scroller Its first column is wrapped if it would leave the others little room. */
  function fit(scroller) {
    const firstCell = scroller.querySelector("tr > *");
    if (!firstCell || fitted.get(scroller) === sizeOf(scroller)) return;
    delete scroller.dataset.wrapped;
    const most = Math.round(scroller.clientWidth * MOST_PINNED_SHARE);
    const overflows = scroller.scrollWidth > scroller.clientWidth + 1;
    const natural = firstCell.offsetWidth;
    scroller.style.setProperty("--bt-pinned", `${Math.min(natural, most)}px`);
    if (overflows && natural > most) scroller.dataset.wrapped = "";
    markSides(scroller);
    fitted.set(scroller, sizeOf(scroller));
    scroller.dispatchEvent(new Event("bt-fitted", { bubbles: true }));
  }

  /** Markdown's own tables scroll like the others, and their sentences get room for more than a word a line. */
  function adoptPlainTables() {
    for (const wrapper of document.querySelectorAll(".md-content .md-typeset__scrollwrap:not(.bt-scroll)")) {
      wrapper.classList.add("bt-scroll");
      for (const cell of wrapper.querySelectorAll("td")) {
        cell.classList.toggle("bt-sentence", cell.textContent.length > WORDY_CHARACTERS);
      }
    }
  }

  /** Watches each table, which also fits it for the first time. */
  function watchTables() {
    for (const table of document.querySelectorAll(".bt-scroll:not(dialog *, [data-watched]) table")) {
      const scroller = table.closest(".bt-scroll");
      scroller.dataset.watched = "";
      scroller.addEventListener("scroll", () => markSides(scroller), { passive: true });
      observer.observe(scroller);
      observer.observe(table);
    }
  }

  window.benchtrailPage.onEachPage(adoptPlainTables);
  window.benchtrailPage.onEachPage(watchTables);
})();
