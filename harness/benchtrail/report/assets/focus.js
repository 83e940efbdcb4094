// The keyboard's focus stays in sight: clear of the sticky header, and never behind the drawer.
(() => {
  const { benchtrailPage: page } = window;
  const CLEAR_ABOVE_PX = 12;
  const CLEAR_BELOW_PX = 52; // The hint of the keys stands there.
  /** @type {Element | null} What gets the focus back when the reader returns to this window. */
  let leftAt = null;

  /** @param {Element} element */
  function revealSideways(element) {
    const scroller = element.parentElement.closest(".bt-scroll[data-more]");
    const cell = element.closest("td, th");
    if (!scroller || !cell?.cellIndex) return;
    const box = element.getBoundingClientRect();
    const pinnedEdge = cell.parentElement.cells[0].getBoundingClientRect().right;
    const covered = pinnedEdge + CLEAR_ABOVE_PX - box.left;
    const beyond = box.right + CLEAR_ABOVE_PX - scroller.getBoundingClientRect().right;
    scroller.scrollBy({ left: covered > 0 ? -covered : Math.min(Math.max(beyond, 0), -covered) });
  }

  /** @param {Element} element */
  function reveal(element) {
    if (element.matches(".bt-tall *")) element.scrollIntoView({ block: "nearest", inline: "nearest" });
    revealSideways(element);
    const box = element.getBoundingClientRect();
    const headerBottom = Math.max(document.querySelector(".md-header")?.getBoundingClientRect().bottom ?? 0, 0);
    const floor = document.querySelector(".bt-picked:not([hidden])")?.getBoundingClientRect().top ?? window.innerHeight;
    const covered = headerBottom + CLEAR_ABOVE_PX - box.top;
    const beyond = box.bottom + CLEAR_BELOW_PX - floor;
    // Of something taller than the window, the top is shown.
    const top = covered > 0 ? -covered : Math.min(Math.max(beyond, 0), -covered);
    window.scrollBy({ top, behavior: "instant" });
  }

  /** @param {FocusEvent} event */
  function onFocus({ target }) {
    const isBack = target === leftAt;
    leftAt = null;
    if (isBack || page.usesPointer() || target !== document.activeElement) return;
    const drawer = document.getElementById("__drawer");
    if (drawer?.checked && !target.closest(".md-sidebar--primary, [for=__drawer]")) drawer.click();
    if (target.closest(".md-content, [data-stop]") && !target.closest("dialog, .bt-picked")) reveal(target);
  }

  /** @param {Event} event Follows the drawer, or one of its levels, as it opens or closes. */
  function followDrawer({ target: toggle }) {
    const button = document.querySelector(".md-header__button[for=__drawer]");
    const sidebar = document.querySelector(".md-sidebar--primary");
    if (!button?.offsetWidth || !sidebar) return;
    const isDrawer = toggle.id === "__drawer";
    if (isDrawer) button.setAttribute("aria-expanded", toggle.checked);
    if (page.usesPointer() || !(isDrawer || sidebar.contains(toggle))) return;
    if (isDrawer && !toggle.checked) {
      if (sidebar.contains(document.activeElement) || document.activeElement === document.body) button.focus();
      return;
    }
    const links = [...sidebar.querySelectorAll(".md-nav__link:is([href], [tabindex='0'])")];
    const shown = links.filter((link) => link.offsetWidth && getComputedStyle(link).visibility === "visible");
    const wanted = shown.find((link) => link.htmlFor === toggle.id || link.matches(".md-nav__link--active"));
    (wanted ?? shown[0])?.focus({ preventScroll: true });
  }

  /** Material's drawer is worked by labels, on which it takes Enter for a click, but which Tab passes over. */
  function openDrawerToKeys() {
    const button = document.querySelector(".md-header__button[for=__drawer]");
    button?.setAttribute("role", "button");
    button?.setAttribute("aria-label", "Navigation");
    button?.setAttribute("aria-expanded", "false");
    const levels = document.querySelectorAll(".md-nav--primary :is(.md-nav .md-nav__title, label.md-nav__link)");
    const hasDrawer = Boolean(button?.offsetWidth);
    for (const label of [button, ...levels].filter(Boolean)) {
      label.dataset.wideTabindex ??= label.getAttribute("tabindex") || "-1";
      label.tabIndex = hasDrawer ? 0 : Number(label.dataset.wideTabindex);
    }
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const drawer = document.getElementById("__drawer");
    const closes = event.key === "Escape" && drawer?.checked;
    const presses = event.key === " " && event.target.matches("[role=button][for=__drawer]");
    if (!closes && !presses) return;
    event.preventDefault();
    drawer.click();
  }

  document.addEventListener("focusin", onFocus);
  document.addEventListener("change", followDrawer);
  document.addEventListener("keydown", onKey);
  window.addEventListener("blur", () => (leftAt = document.activeElement));
  matchMedia("(min-width: 76.25em)").addEventListener("change", openDrawerToKeys);
  page.onEachPage(openDrawerToKeys);
})();
