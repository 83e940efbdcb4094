// Keeps the address in step with the simulator, and makes a link that opens it the same for anyone.
/* global write */
/* exported Sharing */

/** Browsers limit how often the address may change, and a drag would pass that limit. */
const QUIET_BEFORE_SAVING_MS = 150;

class Sharing {
  /**
   * @param {HTMLElement} root
   * @param {Address} address
   * @param {Controls} controls
   * @param {CalibrationChoice} choice
   */
  constructor(root, address, controls, choice) {
    Object.assign(this, { root, address, controls, choice });
    this.status = root.querySelector("[data-copied]");
    root.querySelector('[data-action="copy"]').addEventListener("click", () => this.copy());
  }

  /**
   * @param {boolean} neverBare A bare address would open with whatever readings its reader keeps.
   * @returns {URL}
   */
  link(neverBare) {
    const { controls, choice } = this;
    const points = choice.whose === "report" ? [] : choice.fits.points;
    const settings = controls.changes;
    if (neverBare && !points.length) settings.duty = controls.settings.duty;
    return this.address.with(settings, points);
  }

  /** Puts the settings and the readings in the address. */
  save() {
    clearTimeout(this.saving);
    history.replaceState(history.state, "", this.link(this.choice.prefersOwn));
  }

  /** The same, once the reader has stopped changing them. */
  saveSoon() {
    write(this.status, "");
    clearTimeout(this.saving);
    this.saving = setTimeout(() => this.save(), QUIET_BEFORE_SAVING_MS);
  }

  /** Where the clipboard is refused, the link goes into the address bar. */
  async copy() {
    const link = this.link(true);
    link.hash = this.root.id;
    try {
      await navigator.clipboard.writeText(link.href);
      write(this.status, "Copied, with these settings and this calibration.");
    } catch {
      clearTimeout(this.saving);
      history.replaceState(history.state, "", link);
      write(this.status, "The browser would not copy it. The link is in the address bar.");
    }
  }

  /** A link with settings is a link to the simulator, however far down the page that is. */
  land() {
    const [{ type } = {}] = performance.getEntriesByType("navigation");
    if (this.address.isBare || location.hash || type !== "navigate" || scrollY) return;
    if (this.root.getBoundingClientRect().top > innerHeight / 2) this.root.scrollIntoView();
  }
}
