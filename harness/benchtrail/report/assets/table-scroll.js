// A table that is wider than its place says so, and keeps its first column in view.
(() => {
  const WORDY_CHARACTERS = 24;
  const MOST_PINNED_SHARE = 0.42;
  /** @type {WeakMap<Element, string>} The size at which each was last fitted. */
  const fitted = new WeakMap();
  // A change of layout within the observer's own turn is reported as an error.
  const observer = new ResizeObserver((entries) => {
    const scrollers = new Set(entries.map(({ target }) => target.closest(".bt-scroll")));
    requestAnimationFrame(() => fit([...scrollers].filter(isResized)));
  });

  /**
   * @param {HTMLElement} scroller
   * @returns {string} Where it has more to show: before, after, both or nowhere.
   */
  function sidesOf(scroller) {
    const passed = Math.abs(scroller.scrollLeft);
    const remaining = scroller.scrollWidth - scroller.clientWidth - passed;
    return [passed > 1 && "before", remaining > 1 && "after"].filter(Boolean).join(" ");
  }

  /**
   * @param {HTMLElement} scroller
   * @param {string} sides
   */
  function mark(scroller, sides) {
    if (!sides) delete scroller.dataset.more;
    else if (scroller.dataset.more !== sides) scroller.dataset.more = sides;
  }

  /**
   * @param {HTMLElement} scroller
   * @returns {string}
   */
  function sizeOf(scroller) {
    return `${scroller.clientWidth} ${scroller.querySelector("table").offsetWidth}`;
  }

  /**
   * @param {HTMLElement} scroller
   * @returns {boolean} Never within a closed fold, whose table would be laid out just to be measured.
   */
  function isResized(scroller) {
    return !scroller.closest("details:not([open])") && fitted.get(scroller) !== sizeOf(scroller);
  }

  /**
   * @param {HTMLElement} scroller
   * @returns {number} The width to wrap its first column to, if that would leave the others little room; else 0.
   */
  function wrappedWidth(scroller) {
    const most = Math.round(scroller.clientWidth * MOST_PINNED_SHARE);
    return sidesOf(scroller) && scroller.querySelector("tr > *")?.offsetWidth > most ? most : 0;
  }

  /** @param {HTMLElement[]} scrollers All are measured before any is changed, or each would lay the page out anew. */
  function fit(scrollers) {
    for (const scroller of scrollers) delete scroller.dataset.wrapped;
    scrollers.map(wrappedWidth).forEach((width, index) => {
      if (!width) return;
      scrollers[index].style.setProperty("--bt-pinned", `${width}px`);
      scrollers[index].dataset.wrapped = "";
    });
    scrollers.map(sidesOf).forEach((sides, index) => mark(scrollers[index], sides));
    for (const scroller of scrollers) fitted.set(scroller, sizeOf(scroller));
    for (const scroller of scrollers) scroller.dispatchEvent(new Event("bt-fitted", { bubbles: true }));
  }

  /** Markdown's own tables scroll like the others, and their sentences get room for more than a word a line. */
  function adoptPlainTables() {
    for (const wrapper of document.querySelectorAll(".md-content .md-typeset__scrollwrap:not(.bt-scroll)")) {
      wrapper.classList.add("bt-scroll");
      for (const cell of wrapper.querySelectorAll("td")) {
        cell.classList.toggle("bt-roomy", cell.textContent.length > WORDY_CHARACTERS);
      }
    }
  }

  /** Watches each table, which also fits it for the first time. */
  function watchTables() {
    for (const table of document.querySelectorAll(".bt-scroll:not(dialog *, [data-watched]) table")) {
      const scroller = table.closest(".bt-scroll");
      scroller.dataset.watched = "";
      scroller.addEventListener("scroll", () => mark(scroller, sidesOf(scroller)), { passive: true });
      observer.observe(scroller);
      observer.observe(table);
    }
  }

  /** @param {Event} event A fold has opened or closed, which need not change the size of what is in it. */
  function onToggle({ target: fold }) {
    for (const scroller of fold.open ? fold.querySelectorAll("[data-watched]") : []) {
      observer.unobserve(scroller);
      observer.observe(scroller);
    }
  }

  document.addEventListener("toggle", onToggle, true);
  window.benchtrailPage.onEachPage(adoptPlainTables);
  window.benchtrailPage.onEachPage(watchTables);
})();
