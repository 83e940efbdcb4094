// The sliders and the presets. The inputs hold the settings, so they also keep them in range.
/* global ScrollGuard, parseReading */
/* exported Controls */

const SWITCH_WORDS = new Map([["1", true], ["true", true], ["0", false], ["false", false]]);

class Controls {
  /**
   * @param {HTMLElement} root
   * @param {function(): void} onChange
   */
  constructor(root, onChange) {
    Object.assign(this, { root, onChange });
    this.inputs = [...root.querySelectorAll(".bt-air-grid input")];
    this.buttons = [...root.querySelectorAll("[data-preset]")];
    this.builtRanges = new Map(this.inputs.map((input) => [input, [input.min, input.max]]));
    for (const input of this.inputs) {
      if (input.type === "range") new ScrollGuard(input, () => this.change({}));
      else input.addEventListener("input", () => this.change({}));
    }
    for (const button of this.buttons) {
      button.addEventListener("click", () => this.change(this.presets[button.dataset.preset]));
    }
  }

  /**
   * Starts afresh for a calibration.
   * @param {Object<string, import("./thermal.js").Settings>} presets
   * @param {string} opening The preset to start at.
   * @param {import("./calibration.js").Point[]} points The sliders grow to reach them.
   */
  start(presets, opening, points) {
    this.presets = presets;
    this.initial = presets[opening];
    for (const [input, [min, max]] of this.builtRanges) {
      if (!(input.name in points[0])) continue;
      const readings = points.map((point) => point[input.name]);
      input.min = Math.floor(Math.min(min, ...readings));
      input.max = Math.ceil(Math.max(max, ...readings));
    }
    this.put(this.initial);
  }

  /** @returns {number} The end of the duty's slider. */
  get leastDuty() {
    return Number(this.inputs.find((input) => input.name === "duty").min);
  }

  /** @returns {Partial<import("./thermal.js").Settings>} Those that differ from the opening preset. */
  get changes() {
    return Object.fromEntries(Object.entries(this.settings).filter(([name, value]) => value !== this.initial[name]));
  }

  /** @param {Partial<import("./thermal.js").Settings>} settings */
  change(settings) {
    this.put(settings);
    this.onChange();
  }

  /** @param {Partial<import("./thermal.js").Settings>} settings */
  put(settings) {
    this.settings = {};
    for (const input of this.inputs) {
      const { name } = input;
      if (input.type === "checkbox") {
        this.settings[name] = input.checked = Boolean(settings[name] ?? input.checked);
        continue;
      }
      input.value = settings[name] ?? input.value;
      const value = (this.settings[name] = input.valueAsNumber);
      const text = name === "floor" && !value ? "off" : `${value} ${input.dataset.unit}`;
      input.setAttribute("aria-valuetext", text);
      input.style.setProperty("--air-filled", (value - input.min) / (input.max - input.min));
      this.root.querySelector(`[data-shown="${name}"]`).textContent = text;
    }
    for (const button of this.buttons) {
      const preset = Object.entries(this.presets[button.dataset.preset]);
      button.setAttribute("aria-pressed", preset.every(([name, value]) => this.settings[name] === value));
    }
  }

  /**
   * @param {Object<string, string>} written Settings as a link has them.
   * @returns {string[]} A sentence for each that could not be taken as it stands.
   */
  follow(written) {
    const problems = [];
    for (const { name, type, min, max, dataset } of this.inputs.filter((input) => input.name in written)) {
      if (type === "checkbox") {
        const checked = SWITCH_WORDS.get(written[name]);
        this.put({ [name]: checked });
        if (checked === undefined) problems.push(`The link's "${name}" is neither 1 nor 0, so it is left out.`);
        continue;
      }
      const asked = parseReading(written[name]);
      if (Number.isFinite(asked)) this.put({ [name]: asked });
      const used = this.settings[name];
      if (used !== asked) {
        problems.push(`The link's ${name} is not a whole number from ${min} to ${max}, so ${used} ${dataset.unit} is used.`);
      }
    }
    return problems;
  }
}
