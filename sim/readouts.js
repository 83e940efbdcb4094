// The figures and the verdict. A screen reader hears one sentence, and only when the outcome changes.
/* exported Readouts */

/** A share that rounds to a whole percent. */
const NOTICEABLE_SHARE = 0.005;

const write = (element, text) => {
  if (element.textContent !== text) element.textContent = text;
};

/**
 * @param {import("./thermal.js").State} state
 * @returns {"throttled" | "reingesting" | "clear"}
 */
function outcomeOf(state) {
  return state.throttled ? "throttled" : state.share >= NOTICEABLE_SHARE ? "reingesting" : "clear";
}

class Readouts {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.figures = [...root.querySelectorAll("[data-readout]")];
    this.verdict = root.querySelector("[data-verdict]");
    this.raised = root.querySelector("[data-raised]");
    this.announcer = root.querySelector("[data-announce]");
  }

  /**
   * @param {ThermalModel} model
   * @param {import("./thermal.js").Settings} settings
   * @param {import("./thermal.js").State} state
   * @returns {string}
   */
  words(model, settings, state) {
    return {
      throttled: `Throttling: the card could hold only ${Math.floor(model.sustainablePower(settings))} W`,
      reingesting: "The card is breathing its own exhaust",
      clear: "All of the exhaust leaves the chassis",
    }[outcomeOf(state)];
  }

  /**
   * @param {ThermalModel} model
   * @param {import("./thermal.js").Settings} settings
   * @param {import("./thermal.js").State} state
   */
  show(model, settings, state) {
    for (const figure of this.figures) {
      const name = figure.dataset.readout;
      write(figure, name === "share" ? (100 * state.share).toFixed(0) : state[name].toFixed(1));
    }
    write(this.verdict, this.words(model, settings, state));
    const byFloor = state.duty <= (100 * settings.floor) / model.constants.full_airflow;
    const cause = byFloor ? "the floor" : "automatic control";
    write(this.raised, state.duty > settings.duty + 0.5 ? `raised to ${state.duty.toFixed(0)} % by ${cause}` : "");
    if (this.root.dataset.outcome !== outcomeOf(state)) this.root.dataset.outcome = outcomeOf(state);
    this.root.toggleAttribute("data-reingesting", state.share >= NOTICEABLE_SHARE);
  }

  /**
   * Says where new settings lead, once the reader has stopped changing them.
   * @param {ThermalModel} model
   * @param {import("./thermal.js").Settings} settings
   */
  announce(model, settings) {
    const settled = model.settle(settings);
    this.announced ??= outcomeOf(settled);
    clearTimeout(this.announcing);
    if (outcomeOf(settled) === this.announced) return;
    this.announcing = setTimeout(() => {
      this.announced = outcomeOf(settled);
      write(this.announcer, `${this.words(model, settings, settled)}. The core settles at ${settled.core.toFixed(0)} °C.`);
    }, 600);
  }
}
