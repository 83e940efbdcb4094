// Labels the point under the pointer, and opens the panel for a value. Without this, a value links to the trail page.
(() => {
  const PANEL = new URL("panel.mjs", document.currentScript.src);
  const REACH = 22;
  const tip = Object.assign(document.createElement("div"), { className: "bt-tip" });
  let near = null;

  /**
   * @param {MouseEvent} event
   * @returns {SVGAElement | null} The point of a figure that is under the pointer, or close enough to be meant.
   */
  function pointAt({ target, clientX, clientY }) {
    const drawing = target.closest?.(".bt-drawing");
    if (!drawing) return null;
    let [nearest, least] = [target.closest("[data-trail]"), REACH];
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
    const [first, ...rest] = (point.getAttribute("aria-label") ?? "").split(" · ");
    tip.replaceChildren(Object.assign(document.createElement("strong"), { textContent: first }), rest.join(" · "));
    point.classList.add("bt-near");
    document.body.append(tip);
    const box = point.getBoundingClientRect();
    const left = Math.min(box.x + (box.width - tip.offsetWidth) / 2, document.documentElement.clientWidth - tip.offsetWidth - 4);
    const above = box.top - tip.offsetHeight - 8;
    Object.assign(tip.style, { left: `${Math.max(left, 4)}px`, top: `${above > 0 ? above : box.bottom + 8}px` });
  }

  /**
   * @param {string} id
   * @param {Element | null} element The traced element that was clicked, if any.
   * @returns {Promise<void>}
   */
  async function open(id, element) {
    await (await import(PANEL)).open(id, element);
  }

  /** @returns {boolean} Whether the panel can load its data. From a folder on disk it cannot. */
  function available() {
    return location.protocol.startsWith("http") && document.querySelector("[data-panel]") !== null;
  }

  /** Opens the value that the address names. */
  function follow() {
    const id = /^#trail-([0-9a-f]+)$/.exec(location.hash)?.[1];
    if (id && available()) open(id, null).catch(console.warn);
  }

  document.addEventListener("pointermove", (event) => label(event.pointerType === "touch" ? null : pointAt(event)));
  document.addEventListener("scroll", () => label(null), { capture: true, passive: true });
  document.addEventListener(
    "click",
    (event) => {
      if (event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || !available()) return;
      const link = pointAt(event) ?? event.target.closest?.("a.bt-value");
      const element = link?.querySelector("[data-trail]") ?? (event.target.closest?.("a") ? null : event.target.closest?.("[data-trail]"));
      if (!element) return;
      event.preventDefault();
      event.stopPropagation();
      open(element.dataset.trail, element).catch(() => link && location.assign(link.getAttribute("href")));
    },
    { capture: true },
  );
  window.addEventListener("hashchange", follow);
  follow();
})();
