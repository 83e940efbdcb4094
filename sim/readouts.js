// The figures and the verdict. A screen reader hears one sentence, and only when the outcome changes.
/* global settledFigures, spell, verdictOf, write */
/* exported Readouts */

/** A share that rounds to a whole percent. */
const NOTICEABLE_SHARE = 0.005;
const QUIET_BEFORE_ANNOUNCING_MS = 600;

class Readouts {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.figures = [...root.querySelectorAll("[data-readout]")];
    this.settledTiles = [...root.querySelectorAll("[data-settled]")];
    this.verdicts = [...root.querySelectorAll(".bt-air-verdict")];
    this.raised = root.querySelector("[data-raised]");
    this.announcer = root.querySelector("[data-announce]");
  }

  /**
   * @param {import("./bands.js").Outlook} outlook
   * @param {import("./thermal.js").State} state At this moment.
   */
  show(outlook, state) {
    for (const figure of this.figures) {
      const name = figure.dataset.readout;
      write(figure, name === "share" ? spell(100 * state.share) : spell(state[name], 1));
    }
    const { words, outcome } = verdictOf(outlook, state.core);
    for (const verdict of this.verdicts) write(verdict, words);
    if (this.root.dataset.outcome !== outcome) this.root.dataset.outcome = outcome;
    this.root.toggleAttribute("data-reingesting", state.share >= NOTICEABLE_SHARE);

    const { model, settings } = outlook;
    const cause = state.duty <= model.dutyFor(settings.floor) ? "the floor" : "automatic control";
    write(this.raised, state.duty >= settings.duty + 0.5 ? `raised to ${spell(state.duty)} % by ${cause}` : "");
  }

  /** @param {import("./bands.js").Outlook} outlook */
  showSettled(outlook) {
    const figures = settledFigures(outlook);
    for (const tile of this.settledTiles) {
      for (const [part, text] of Object.entries(figures[tile.dataset.settled])) {
        write(tile.querySelector(`[data-part="${part}"]`), text);
      }
    }
    this.announce(outlook);
  }

  /**
   * Says where new settings lead, once the reader has stopped changing them.
   * @param {import("./bands.js").Outlook} outlook
   */
  announce(outlook) {
    const { throttling, settled } = outlook;
    this.announced ??= throttling;
    clearTimeout(this.announcing);
    if (throttling === this.announced) return;
    this.announcing = setTimeout(() => {
      this.announced = throttling;
      write(this.announcer, `${verdictOf(outlook, settled.core).words}. The core settles at ${spell(settled.core, 1)} °C.`);
    }, QUIET_BEFORE_ANNOUNCING_MS);
  }
}
