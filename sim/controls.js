// The sliders, the presets and the address bar. The inputs hold the settings, so they also keep them in range.
/* exported Controls */

class Controls {
  /**
   * @param {HTMLElement} root
   * @param {{presets: Object, preset: string, suffix: string}} config
   * @param {function(): void} onChange
   */
  constructor(root, config, onChange) {
    Object.assign(this, { root, config, onChange });
    this.inputs = [...root.querySelectorAll(".bt-air-grid input")];
    this.presets = [...root.querySelectorAll("[data-preset]")];
    this.initial = config.presets[config.preset];
    this.put({ ...this.initial, ...this.fromAddress() });
    for (const input of this.inputs) input.addEventListener("input", () => this.change({}));
    for (const button of this.presets) {
      button.addEventListener("click", () => this.change(config.presets[button.dataset.preset]));
    }
  }

  /** @param {Partial<import("./thermal.js").Settings>} settings */
  change(settings) {
    this.put(settings);
    // Browsers limit how often the address may change, and a drag would pass that limit.
    clearTimeout(this.saving);
    this.saving = setTimeout(() => this.toAddress(), 150);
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
      input.style.setProperty("--filled", (value - input.min) / (input.max - input.min));
      this.root.querySelector(`[data-shown="${name}"]`).textContent = text;
    }
    for (const button of this.presets) {
      const preset = Object.entries(this.config.presets[button.dataset.preset]);
      button.setAttribute("aria-pressed", preset.every(([name, value]) => this.settings[name] === value));
    }
  }

  /** @param {{power: number, inlet: number}[]} points The sliders grow to reach a reader's own points. */
  reach(points) {
    for (const input of this.inputs.filter(({ name }) => name === "power" || name === "inlet")) {
      const values = points.map((point) => point[input.name]);
      input.min = Math.floor(Math.min(input.min, ...values));
      input.max = Math.ceil(Math.max(input.max, ...values));
    }
  }

  /** @returns {Object<string, number>} The settings in the address, without any that are not numbers. */
  fromAddress() {
    const query = new URLSearchParams(location.search);
    const found = this.inputs.map(({ name }) => [name, parseFloat(query.get(name + this.config.suffix))]);
    return Object.fromEntries(found.filter(([, value]) => Number.isFinite(value)));
  }

  /** Keeps in the address whatever differs from the page's own settings. */
  toAddress() {
    const address = new URL(location.href);
    for (const [name, value] of Object.entries(this.settings)) {
      if (value === this.initial[name]) address.searchParams.delete(name + this.config.suffix);
      else address.searchParams.set(name + this.config.suffix, Number(value));
    }
    history.replaceState(history.state, "", address);
  }
}
