// What the other scripts share: when to set a page up, how the reader got to an element, and a note beside one.
(() => {
  const EDGE_PX = 6;
  /** @type {Array<() => void>} */
  const steps = [];
  const note = Object.assign(document.createElement("div"), { className: "bt-note" });
  note.setAttribute("role", "tooltip");
  /** @type {Element | null} */
  let noted = null;
  /** @type {Node | null} What the pointer last pressed, until a key is used. */
  let pressed = null;

  /** Sets up whatever is new in the page. Each step passes over what it has done before. */
  function setUp() {
    for (const step of steps) step();
  }

  /** Keeps the note beside its element: above it, unless the header is in the way. */
  function placeNote() {
    if (!noted) return;
    const box = noted.getBoundingClientRect();
    const rightmost = document.documentElement.clientWidth - note.offsetWidth - EDGE_PX;
    const left = Math.min(box.left + (box.width - note.offsetWidth) / 2, rightmost);
    const headerBottom = document.querySelector(".md-header")?.getBoundingClientRect().bottom ?? 0;
    const above = box.top - note.offsetHeight - EDGE_PX;
    note.style.left = `${Math.max(left, EDGE_PX)}px`;
    note.style.top = `${above > headerBottom ? above : box.bottom + EDGE_PX}px`;
    note.style.visibility = box.bottom < headerBottom ? "hidden" : "";
  }

  /**
   * @param {Element} element
   * @param {Array<{title: string, text: string}>} entries
   */
  function showNote(element, entries) {
    note.replaceChildren();
    for (const { title, text } of entries) {
      const line = document.createElement("p");
      line.append(Object.assign(document.createElement("strong"), { textContent: title }), " ", text);
      note.append(line);
    }
    noted = element;
    // The pointer may rest on a term's note. That of a point would cover its neighbours.
    note.style.pointerEvents = element instanceof SVGElement ? "none" : "";
    document.body.append(note);
    placeNote();
  }

  /** @param {Element | null} element Whose note to hide. One that belongs to another stays. */
  function hideNote(element) {
    if (element !== noted) return;
    noted = null;
    note.remove();
  }

  document.addEventListener("pointerdown", ({ target }) => (pressed = target), true);
  document.addEventListener("keydown", () => (pressed = null), true);
  document.addEventListener("keydown", ({ key }) => key === "Escape" && hideNote(noted));
  document.addEventListener("scroll", placeNote, { capture: true, passive: true });
  window.addEventListener("resize", placeNote);
  // Material wraps Markdown's tables first, and its instant navigation replaces the page without loading this again.
  if (window.document$) queueMicrotask(() => window.document$.subscribe(setUp));
  else if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", setUp);
  else queueMicrotask(setUp);

  window.benchtrailPage = {
    onEachPage: (step) => steps.push(step),
    setUp,
    usesPointer: () => pressed !== null,
    wasPressed: (element) => element.contains(pressed),
    showNote,
    hideNote,
  };
})();
