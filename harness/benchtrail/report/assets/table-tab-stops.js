// A table, a figure or a row of cards is one Tab stop, and the arrow keys move inside it.
// The stop is a frame that hands the focus on, since any one item may be hidden by a filter, a fold or the width.
(() => {
  const { benchtrailPage: page } = window;
  const BLOCKS = "figure.bt-block, .bt-scroll, .bt-headline";
  const FOCUSABLE = "a[href], button, summary, input[type=checkbox], .bt-term, [tabindex]:not(.bt-scroll)";
  const PASSED_OVER = ".bt-label, button *";
  const ROWS_PER_PAGE = 10;
  const SCROLL_STEP_PX = 120;
  const KEYS = "Arrow keys move inside · Home, End · Enter opens · Tab leaves";
  const hint = Object.assign(document.createElement("div"), { className: "bt-keys", textContent: KEYS });
  /** @type {WeakMap<Element, Element>} Where the reader last was in each block. */
  const lastItems = new WeakMap();

  /**
   * @param {Element} element
   * @returns {boolean}
   */
  function isShown(element) {
    const closed = (element.matches("summary") ? element.parentElement : element).parentElement.closest("details:not([open])");
    return !closed && element.getClientRects().length > 0 && getComputedStyle(element).visibility === "visible";
  }

  /**
   * @param {HTMLElement} block
   * @returns {Element[]}
   */
  function itemsOf(block) {
    return [...block.querySelectorAll(FOCUSABLE)].filter((item) => !item.matches(PASSED_OVER) && isShown(item));
  }

  /**
   * @param {HTMLElement} block
   * @returns {Element[][]} The rows of a table, the series of a chart, and each line of links below.
   */
  function linesOf(block) {
    const lines = new Map();
    for (const item of itemsOf(block)) {
      const drawing = item.closest(".bt-drawing");
      const key = drawing ?? item.closest("tr, .bt-headline, p, li, summary, figcaption") ?? item;
      if (!lines.has(key)) lines.set(key, []);
      lines.get(key).push(item);
    }
    return [...lines].flatMap(([key, items]) => (key.matches(".bt-drawing") ? linesOfChart(key, items) : [items]));
  }

  /**
   * @param {Element} drawing
   * @param {Element[]} marks
   * @returns {Element[][]} A line for each bar, or for each series of a line chart. Other points make one line.
   */
  function linesOfChart(drawing, marks) {
    const description = drawing.querySelector("svg").getAttribute("aria-label");
    const boxes = new Map(marks.map((mark) => [mark, mark.getBoundingClientRect()]));
    const sortedBy = (side) => [...marks].sort((a, b) => boxes.get(a)[side] - boxes.get(b)[side]);
    if (/\. (Bar chart|Forest plot)\b/.test(description)) return sortedBy("top").map((mark) => [mark]);
    if (!/\. (Line chart|Cumulative distribution)\b/.test(description)) return [sortedBy("left")];
    const colorOf = (mark) => mark.firstElementChild.getAttribute("fill");
    const colors = [...new Set(marks.map(colorOf))];
    return colors.map((color) => marks.filter((mark) => colorOf(mark) === color));
  }

  /**
   * @param {Element} item
   * @param {Element[]} from Its own line.
   * @param {Element[]} line
   * @returns {Element} What stands above or below the item in another line.
   */
  function counterpart(item, from, line) {
    const columnOf = (element) => element.closest("td, th")?.cellIndex;
    const column = columnOf(item);
    if (column === undefined || columnOf(line[0]) === undefined) {
      const isInChart = item.closest(".bt-drawing") && line[0].closest(".bt-drawing");
      return isInChart ? (line[from.indexOf(item)] ?? line.at(-1)) : line[0];
    }
    const distance = (element) => Math.abs(columnOf(element) - column);
    return line.reduce((nearest, other) => (distance(other) < distance(nearest) ? other : nearest));
  }

  /**
   * @param {Element} item
   * @param {Element[][]} lines
   * @param {string} key
   * @returns {Element | undefined} Nothing for a key that does not move.
   */
  function destination(item, lines, key) {
    const all = lines.flat();
    const index = lines.findIndex((line) => line.includes(item));
    const along = (step) => all[all.indexOf(item) + step] ?? item;
    const across = (step) => {
      const line = lines[Math.min(Math.max(index + step, 0), lines.length - 1)];
      if (line !== lines[index]) return counterpart(item, lines[index], line);
      // Cards may be stacked, so there Up and Down go along the one line.
      return item.closest(".bt-headline") ? along(Math.sign(step)) : item;
    };
    const moves = {
      ArrowLeft: () => along(-1),
      ArrowRight: () => along(1),
      ArrowUp: () => across(-1),
      ArrowDown: () => across(1),
      PageUp: () => across(-ROWS_PER_PAGE),
      PageDown: () => across(ROWS_PER_PAGE),
      Home: () => all[0],
      End: () => all.at(-1),
    };
    if (!Object.hasOwn(moves, key)) return undefined;
    return index < 0 ? all[0] : moves[key]();
  }

  /**
   * Columns of plain text have nothing to focus, so the keys scroll to them.
   * @param {Element} item
   * @param {Element} next
   * @param {string} key
   * @returns {boolean} Whether there was more of the row to see.
   */
  function scrollAlongRow(item, next, key) {
    const side = { ArrowLeft: "before", ArrowRight: "after" }[key];
    const scroller = item.closest(`.bt-scroll[data-more~="${side}"]`);
    const leavesRow = next === item || next.closest("tr") !== item.closest("tr");
    if (!scroller || !leavesRow) return false;
    scroller.scrollBy({ left: side === "after" ? SCROLL_STEP_PX : -SCROLL_STEP_PX });
    return true;
  }

  /** @param {HTMLElement} block Its stop is the part that scrolls, if one shows, or else the block itself. */
  function placeStop(block) {
    for (const item of block.querySelectorAll(`:is(${FOCUSABLE}):not([tabindex="-1"])`)) item.setAttribute("tabindex", "-1");
    const frames = [...block.querySelectorAll(".bt-scroll"), block];
    const stop = frames.find((frame) => !block.contains(frame.closest("details:not([open])")));
    const isNeeded = block.querySelector(FOCUSABLE) || stop.matches("[data-more], .bt-tall");
    for (const frame of frames) frame.tabIndex = frame === stop && isNeeded ? 0 : -1;
  }

  /** @param {HTMLElement} block Lets Tab pass over its stop, which would hand the focus back. */
  function leave(block) {
    for (const frame of [block, ...block.querySelectorAll(".bt-scroll")]) frame.tabIndex = -1;
    // From an item that is no stop, Chromium would go back to the first stop of a fold that has none after it.
    document.activeElement.setAttribute("tabindex", "0");
    setTimeout(placeStop, 0, block);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const { currentTarget: block, target, key } = event;
    if (key === "Tab") leave(block);
    const isItem = target.matches(FOCUSABLE) && !target.matches(BLOCKS);
    if (!isItem || event.altKey || event.metaKey || event.shiftKey) return;
    const mark = target.closest(".bt-drawing") && target.querySelector("[data-trail]");
    if (key === "Enter" && mark && !event.ctrlKey) {
      event.preventDefault();
      mark.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
      return;
    }
    const next = destination(target, linesOf(block), key);
    if (!next) return;
    event.preventDefault();
    if (!scrollAlongRow(target, next, key)) next.focus({ preventScroll: true });
  }

  /** @param {Element} point */
  function label(point) {
    const words = point.getAttribute("aria-label") ?? point.querySelector("title")?.textContent ?? "";
    const [title, ...rest] = words.split(" · ");
    if (title) page.showNote(point, [{ title, text: rest.join(" · ") }]);
  }

  /** @param {FocusEvent} event */
  function onFocus({ currentTarget: block, target }) {
    if (page.wasPressed(block)) return;
    if (target.matches(BLOCKS)) {
      const items = itemsOf(block);
      const last = lastItems.get(block);
      (items.includes(last) ? last : items[0])?.focus({ preventScroll: true });
      hint.textContent = items.length ? KEYS : "Arrow keys scroll · Tab leaves";
    } else {
      lastItems.set(block, target);
      hint.textContent = KEYS;
      if (target.closest(".bt-drawing")) label(target);
    }
    document.body.append(hint);
  }

  /** @param {FocusEvent} event */
  function onBlur({ currentTarget: block, target, relatedTarget }) {
    page.hideNote(target);
    if (block.contains(relatedTarget)) return;
    hint.remove();
    placeStop(block);
  }

  /** Takes over each block that no other holds. */
  function makeStops() {
    for (const block of document.querySelectorAll(`:is(${BLOCKS}):not(dialog *, [data-stop])`)) {
      if (block.parentElement.closest(BLOCKS)) continue;
      block.dataset.stop = "";
      if (!block.matches("figure")) block.setAttribute("role", "group");
      block.setAttribute("aria-description", KEYS);
      block.addEventListener("keydown", onKey);
      block.addEventListener("focusin", onFocus);
      block.addEventListener("focusout", onBlur);
      block.addEventListener("toggle", () => placeStop(block), true);
      block.addEventListener("bt-fitted", () => placeStop(block));
      placeStop(block);
    }
  }

  document.addEventListener("pointerdown", () => hint.remove());
  page.onEachPage(makeStops);
})();
