// The dialog that holds the panel: where it stands, where the focus goes, and its entry in the browser's history.
import { make } from "./elements.mjs";

const MARGIN = 28;
const TAB_STOPS = "a[href], button, select, input, [tabindex='0']";
// The same width as in 5-review.css. On a wide screen the page stays in reach, so the next number is one click away.
const wide = matchMedia("(min-width: 76.25em)");
const dialog = make("dialog.bt-panel.md-typeset", { "aria-labelledby": "bt-panel-title" });
let opener = null;
/** How far the page was scrolled to bring the number out from under the sheet. */
let scrolledBy = 0;
/** Settles once the browser has gone back from the panel's entry. */
let wentBack = Promise.resolve();
let hashBefore = "";
let lastTop = 0;
let onClose = () => {};

/**
 * @param {string} id
 * @param {Element | null} link What the focus returns to.
 * @param {any[]} parts
 * @returns {Promise<void>}
 */
export async function show(id, link, parts) {
  await wentBack;
  enterHistory(`#trail-${id}`);
  opener?.classList.remove("bt-chosen");
  opener = link;
  opener?.classList.add("bt-chosen");
  dialog.replaceChildren(...parts.flat(Infinity).filter(Boolean));
  if (!dialog.isConnected) document.body.append(dialog);
  place();
  lastTop = window.scrollY;
  dialog.scrollTop = 0;
  dialog.querySelector("h2").focus({ preventScroll: true });
}

/** @param {() => void} listener Hears when the panel is closed, or the reader has gone elsewhere. */
export function whenClosed(listener) {
  onClose = listener;
}

/** Closes the panel, and leaves the history as it was before. */
export function close() {
  if (!dialog.open) return;
  hide(true);
  if (history.state?.panel) {
    const top = window.scrollY;
    const { search } = location;
    wentBack = new Promise((resolve) => window.addEventListener("popstate", resolve, { once: true })).then(() => {
      // The simulator may have put its settings into the address meanwhile.
      history.replaceState(history.state, "", location.pathname + search + location.hash);
      stayAt(top);
    });
    history.back();
  } else history.replaceState(history.state, "", location.pathname + location.search);
}

/** @param {string} hash The first value adds an entry, so that Back closes the panel. Later ones take its place. */
function enterHistory(hash) {
  if (location.hash === hash) return;
  if (dialog.open) {
    history.replaceState(history.state, "", hash);
    return;
  }
  hashBefore = location.hash;
  history.pushState({ ...history.state, panel: true }, "", hash);
}

/** @param {number} top Going back would otherwise undo whatever the reader has scrolled since the panel opened. */
function stayAt(top) {
  const scroll = () => window.scrollTo({ top, behavior: "instant" });
  scroll();
  requestAnimationFrame(scroll);
}

/** @param {boolean} returnsToOpener False where the reader has followed a link to another place. */
function hide(returnsToOpener) {
  onClose();
  dialog.close();
  keepingPlace(makeRoom);
  if (returnsToOpener) window.scrollBy({ top: -scrolledBy, behavior: "instant" });
  scrolledBy = 0;
  document.body.classList.remove("bt-under-sheet");
  opener?.classList.remove("bt-chosen");
  if (returnsToOpener) opener?.focus({ preventScroll: true });
}

/** Opens the dialog beside the page, or as a sheet below its number. */
function place() {
  if (dialog.open && dialog.matches(":modal") === wide.matches) dialog.close();
  if (!dialog.open) dialog[wide.matches ? "show" : "showModal"]();
  document.body.classList.toggle("bt-under-sheet", !wide.matches);
  keepingPlace(makeRoom);
  if (!opener) return;
  const scroller = opener.closest(".bt-scroll");
  if (scroller) scroller.scrollLeft += Math.max(opener.getBoundingClientRect().right - scroller.getBoundingClientRect().right, 0);
  if (wide.matches) return;
  const { top, bottom } = opener.getBoundingClientRect();
  const stripTop = Math.max(document.querySelector(".md-header")?.getBoundingClientRect().bottom ?? 0, 0);
  const stripBottom = window.innerHeight - dialog.offsetHeight;
  if (top >= stripTop && bottom <= stripBottom) return;
  const before = window.scrollY;
  window.scrollBy({ top: (top + bottom - stripTop - stripBottom) / 2, behavior: "instant" });
  scrolledBy += window.scrollY - before;
}

/** @param {() => void} change Makes the text wrap anew. The opener stays at its height, if it is in view. */
function keepingPlace(change) {
  const before = opener?.getBoundingClientRect().top;
  change();
  if (before >= 0 && before < window.innerHeight) window.scrollBy({ top: opener.getBoundingClientRect().top - before, behavior: "instant" });
}

/** Slides the page out from under the panel as far as its margin allows, and narrows it by the rest. */
function makeRoom() {
  const [page, content, text] = [".md-main__inner", ".md-content", ".md-content__inner"].map((selector) => document.querySelector(selector));
  if (!page || !content || !text) return;
  content.style.paddingRight = "";
  const { left, right } = text.getBoundingClientRect();
  const moved = -parseFloat(getComputedStyle(page).left) || 0;
  const covered = right + moved + MARGIN - (document.documentElement.clientWidth - dialog.offsetWidth);
  const needed = dialog.open && wide.matches ? Math.max(covered, 0) : 0;
  const distance = Math.max(Math.min(needed, left + moved - MARGIN), 0);
  page.style.left = `${-distance}px`;
  page.classList.toggle("bt-aside", distance > 0);
  if (needed > distance) content.style.paddingRight = `${needed - distance}px`;
}

/** @param {KeyboardEvent} event Tab goes round within the panel. */
function keepFocus(event) {
  const stops = [...dialog.querySelectorAll(TAB_STOPS)].filter((stop) => stop.getClientRects().length);
  const [edge, opposite] = event.shiftKey ? [stops[0], stops.at(-1)] : [stops.at(-1), stops[0]];
  const onward = event.shiftKey ? Node.DOCUMENT_POSITION_PRECEDING : Node.DOCUMENT_POSITION_FOLLOWING;
  const focused = document.activeElement;
  if (dialog.contains(focused) && focused.compareDocumentPosition(edge) & onward) return;
  event.preventDefault();
  opposite.focus();
}

/** The address decides: when it no longer names the value, as after Back, the panel is gone. */
function followAddress() {
  if (!dialog.open || location.hash.startsWith("#trail-")) return;
  if (location.hash !== hashBefore) {
    hide(false);
    return;
  }
  window.scrollTo({ top: lastTop, behavior: "instant" });
  hide(true);
  stayAt(window.scrollY);
}

document.addEventListener("keydown", (event) => {
  if (!dialog.open) return;
  if (event.key === "Tab" && (dialog.contains(event.target) || !wide.matches)) keepFocus(event);
  if (event.key !== "Escape") return;
  event.preventDefault();
  close();
});
// A phone's own Back gesture asks a modal dialog to close.
dialog.addEventListener("cancel", close);
// A click on the backdrop is one on the dialog, outside its box.
dialog.addEventListener("click", ({ target, clientX, clientY }) => {
  const { top, left, right } = dialog.getBoundingClientRect();
  if (target === dialog && (clientY < top || clientX < left || clientX > right)) close();
});
wide.addEventListener("change", () => dialog.open && place());
window.addEventListener("resize", () => dialog.open && makeRoom());
window.addEventListener("scroll", () => (lastTop = window.scrollY), { passive: true });
window.addEventListener("popstate", followAddress);
window.document$?.subscribe(followAddress);
