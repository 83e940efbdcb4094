// Labels the point under the pointer, says why a cell is empty, and opens the panel for a value.
// Without this, a value links to the trail page.
(() => {
  const PANEL = new URL("panel.mjs", document.currentScript.src);
  const REACH = 22;
  const STALLED_MS = 10_000;
  const EXPLAINED = ".bt-gap[title], .bt-mark[title]";
  const tip = Object.assign(document.createElement("div"), { className: "bt-tip", role: "status" });
  let near = null;
  let explained = null;

  /**
   * @param {MouseEvent} event
   * @returns {SVGAElement | null} The point of a figure that is under the pointer, or close enough to be meant.
   */
  function pointAt({ target, clientX, clientY }) {
    const drawing = target.closest?.(".bt-drawing");
    if (!drawing) return null;
    const under = target.closest("a")?.querySelector("[data-trail]") ?? target.closest("[data-trail]");
    let [nearest, least] = [under, REACH];
    for (const mark of nearest ? [] : drawing.querySelectorAll("[data-trail]")) {
      const box = mark.getBoundingClientRect();
      const distance = Math.hypot(box.x + box.width / 2 - clientX, box.y + box.height / 2 - clientY);
      if (distance < least) [nearest, least] = [mark, distance];
    }
    return nearest?.closest("a") ?? null;
  }

  /** @param {SVGAElement | null} point */
  function label(point) {
    if (point === near) return;
    near?.classList.remove("bt-near");
    near = point;
    if (!point) {
      tip.remove();
      return;
    }
    // The browser would show the title too, a second later.
    const title = point.querySelector("title");
    if (title) point.setAttribute("aria-label", title.textContent);
    title?.remove();
    const [first, ...rest] = (point.getAttribute("aria-label") ?? point.textContent).split(" · ");
    point.classList.add("bt-near");
    showTip(point, first, rest.join(" · "));
  }

  /**
   * @param {Element} at
   * @param {string} heading
   * @param {string} words
   */
  function showTip(at, heading, words) {
    document.body.append(tip);
    tip.replaceChildren(Object.assign(document.createElement("strong"), { textContent: heading }), words);
    const box = at.getBoundingClientRect();
    const left = Math.min(box.x + (box.width - tip.offsetWidth) / 2, document.documentElement.clientWidth - tip.offsetWidth - 4);
    const above = box.top - tip.offsetHeight - 8;
    Object.assign(tip.style, { left: `${Math.max(left, 4)}px`, top: `${above > 0 ? above : box.bottom + 8}px` });
  }

  /** @param {Element | null} word A tap or the focus shows its title, which otherwise only a mouse would. */
  function explain(word) {
    explained = word;
    if (word) showTip(word, word.textContent, word.title);
    else if (!near) tip.remove();
  }

  /** @param {Element | null} word Its tip goes along with it as the page scrolls. Any other is taken away. */
  function keepOnly(word) {
    label(null);
    const box = word?.getBoundingClientRect();
    explain(box && box.bottom > 0 && box.top < window.innerHeight ? word : null);
  }

  /**
   * @param {string} id
   * @param {Element | null} element The traced element that was clicked, if any.
   * @returns {Promise<void>} Fails if the panel's scripts do not arrive.
   */
  async function open(id, element) {
    const stalled = new Promise((_, reject) => setTimeout(reject, STALLED_MS, new Error("The panel did not load.")));
    const panel = await Promise.race([import(PANEL), stalled]);
    await panel.open(id, element);
  }

  /** @returns {boolean} Whether the panel can load its data. From a folder on disk it cannot. */
  function available() {
    return location.protocol.startsWith("http") && document.querySelector("[data-panel]") !== null;
  }

  /** Opens the value that the address names, or says that there is none. */
  function follow() {
    const isTrailPage = document.querySelector("[data-trail-page]") !== null;
    const id = /^#trail-(.*)$/.exec(location.hash)?.[1] ?? (isTrailPage ? /^#([0-9a-f]+)$/.exec(location.hash)?.[1] : undefined);
    // A heading such as "Trail format" has an anchor like a value's.
    if (id === undefined || document.getElementById(location.hash.slice(1))) return;
    const link = document.querySelector(`a > [data-trail="${CSS.escape(id)}"]`)?.parentElement;
    const toTrailPage = () => link && location.replace(link.getAttribute("href"));
    if (isTrailPage && document.getElementById(id)) location.replace(`#${id}`);
    else if (location.protocol.startsWith("http")) open(id, null).catch(toTrailPage);
    else if (link) toTrailPage();
    else showTip(document.querySelector("h1") ?? document.body, "This page has no such value", `The link names ${id}.`);
  }

  /** A table has its reasons under it. The keyboard must reach the marks in prose, which have none. */
  function enhance() {
    for (const word of document.querySelectorAll(".bt-provisional")) word.tabIndex = 0;
  }

  document.addEventListener("pointermove", (event) => label(event.pointerType === "touch" ? null : pointAt(event)));
  document.addEventListener("scroll", () => keepOnly(explained), { capture: true, passive: true });
  document.addEventListener("keydown", (event) => event.key === "Escape" && keepOnly(null));
  for (const type of ["focusin", "click"]) document.addEventListener(type, ({ target }) => explain(target.closest?.(EXPLAINED)));
  document.addEventListener(
    "click",
    (event) => {
      if (event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || !available()) return;
      const link = pointAt(event) ?? event.target.closest?.("a.bt-value");
      const element = link?.querySelector("[data-trail]") ?? (event.target.closest?.("a") ? null : event.target.closest?.("[data-trail]"));
      if (!element) return;
      explain(null);
      event.preventDefault();
      event.stopPropagation();
      open(element.dataset.trail, element).catch(() => link && location.assign(link.getAttribute("href")));
    },
    { capture: true },
  );
  document.addEventListener("click", ({ target }) => {
    const fold = target.closest?.(".bt-values > summary")?.parentElement;
    fold?.classList.toggle("bt-unfolded", !fold.open);
  });
  window.addEventListener("hashchange", follow);
  window.document$?.subscribe(enhance);
  enhance();
  follow();
})();
