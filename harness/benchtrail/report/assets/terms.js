// A term, or a table's heading, explains itself to the pointer, a finger and the keyboard.
(() => {
  const { benchtrailPage: page } = window;
  const EXPLAINED = ".bt-table th[title], th:has(.bt-term), .bt-term";
  const LINGER_MS = 250;
  /** @type {HTMLElement | null} */
  let current = null;
  /** @type {Map<HTMLElement, string>} Taken off while the note shows, or the browser would show them too. */
  const titles = new Map();
  let leaving = 0;

  /**
   * @param {EventTarget} target
   * @returns {HTMLElement | null} A heading explains all of its terms at once.
   */
  function explainedAt(target) {
    // While it is explained, a heading has no title to be found by.
    if (current?.contains(target)) return current;
    const found = target.closest?.(EXPLAINED);
    return found?.closest("th") ?? found ?? null;
  }

  /**
   * @param {HTMLElement} element
   * @returns {Array<{title: string, text: string}>}
   */
  function entriesOf(element) {
    const terms = element.matches(".bt-term") ? [element] : [...element.querySelectorAll(".bt-term")];
    const entries = terms.map((term) => ({ title: term.textContent, text: term.getAttribute("aria-description") }));
    if (element.title && !entries.some(({ text }) => text.startsWith(element.title))) {
      entries.unshift({ title: "", text: element.title });
    }
    return entries;
  }

  /** Takes the note away, and gives the titles back. */
  function hide() {
    page.hideNote(current);
    // Sorting may have given a heading a newer one.
    for (const [element, title] of titles) element.title ||= title;
    titles.clear();
    current = null;
  }

  /** @param {HTMLElement | null} element */
  function explain(element) {
    clearTimeout(leaving);
    if (current) hide();
    if (!element) return;
    current = element;
    page.showNote(element, entriesOf(element));
  }

  /** @param {PointerEvent} event */
  function onPointerOver({ target, pointerType }) {
    if (pointerType === "touch") return;
    clearTimeout(leaving);
    if (target.closest(".bt-note")) return;
    const element = explainedAt(target);
    if (!element) {
      // The pointer may be on its way to the note.
      const isHeld = !page.usesPointer() && current?.contains(document.activeElement);
      if (current && !isHeld) leaving = setTimeout(hide, LINGER_MS);
      return;
    }
    explain(element);
    for (const titled of [element, ...element.querySelectorAll(".bt-term")].filter(({ title }) => title)) {
      titles.set(titled, titled.title);
      titled.title = "";
    }
  }

  /** A term in a table or a figure is reached with the arrow keys. Each other one is a stop, once in a page. */
  function makeReachable() {
    for (const term of document.querySelectorAll(".bt-term:not([aria-description])")) {
      if (!term.closest("[data-stop]")) term.tabIndex = 0;
      term.setAttribute("aria-description", term.title);
    }
  }

  document.addEventListener("pointerover", onPointerOver);
  document.addEventListener("pointerup", ({ target, pointerType }) => {
    if (pointerType === "touch") explain(explainedAt(target));
  });
  document.addEventListener("click", ({ target }) => {
    // Sorting changes what such a heading says.
    if (current?.matches("[data-against]") && current.contains(target)) explain(current);
  });
  document.addEventListener("focusin", ({ target }) => explain(explainedAt(target)));
  document.addEventListener("focusout", ({ target }) => {
    if (current?.contains(target) && !page.usesPointer()) hide();
  });
  page.onEachPage(makeReachable);
})();
