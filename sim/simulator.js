// Joins the model, the views and the controls, and decides when to animate.
/* global Address, CalibrationChoice, CalibrationNotes, Controls, CurveChart, HistoryChart, Palette, PythonConsole,
  ReadingsForm, Readouts, Sharing, View, presetsFor */

/** Simulated seconds of heating for each second on screen. */
const TIME_LAPSE = 10;
/** A longer gap between frames is a stall, not time to catch up on. */
const LONGEST_FRAME = 0.25;
/** Figures that change every frame cannot be read. */
const READOUT_SECONDS = 0.1;

class Simulator {
  /** @param {HTMLElement} root */
  constructor(root) {
    const find = (selector) => root.querySelector(selector);
    this.root = root;
    this.config = JSON.parse(root.dataset.config);
    root.toggleAttribute("data-live", true);
    find("[data-presets]").open = false;
    Palette.label(find("[data-scale]"));
    this.palette = new Palette(root);
    this.views = [...root.querySelectorAll("[data-view]")].map((frame) => new View(frame));
    this.curve = new CurveChart(find('[data-chart="curve"]'));
    this.history = new HistoryChart(find('[data-chart="history"]'));
    this.readouts = new Readouts(root);
    this.controls = new Controls(root, () => this.changed());

    const address = new Address(this.config.suffix);
    const recalibrated = () => this.recalibrated();
    this.choice = new CalibrationChoice(this.config, address);
    this.notes = new CalibrationNotes(root, this.choice, recalibrated);
    this.sharing = new Sharing(root, address, this.controls, this.choice);
    if (find("[data-points]")) this.form = new ReadingsForm(find("[data-points]"), this.choice, recalibrated);
    if (this.config.python) this.python = new PythonConsole(find("[data-console]"), this);

    this.runButton = find('[data-action="run"]');
    this.runButton.addEventListener("click", () => this.run(!this.running));
    find('[data-action="reset"]').addEventListener("click", () => {
      this.controls.change(this.controls.initial);
      if (this.running) this.settle();
    });
    this.startControls();
    this.notes.show([...this.choice.problems, ...this.controls.follow(address.settings)]);
    this.settleCore();
    this.fit();
    this.watch();
    this.sharing.land();
    // So that the address of a reader who came back can be shared as it stands.
    if (address.isBare && this.choice.whose === "own") this.sharing.save();
  }

  /** Follows the reader's preferences, the size of the page, and whether anyone can see it. */
  watch() {
    const stillness = matchMedia("(prefers-reduced-motion: reduce)");
    stillness.addEventListener("change", () => {
      this.run(!stillness.matches);
      if (stillness.matches) this.settle();
    });
    this.run(!stillness.matches);

    document.addEventListener("visibilitychange", () => this.schedule());
    new IntersectionObserver((entries) => {
      this.onScreen = entries.at(-1).isIntersecting;
      this.schedule();
    }).observe(this.root.querySelector(".bt-air-grid"));

    new ResizeObserver(() => this.fit()).observe(this.root);
    const watchDensity = () => {
      const changed = () => [this.fit(), watchDensity()];
      matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", changed, { once: true });
    };
    watchDensity();

    new MutationObserver(() => this.followColors()).observe(document.body, { attributeFilter: ["data-md-color-scheme"] });
    this.watchPrinting();
  }

  /** Paper gets light colours, drawings of its own width, and the table of presets. */
  watchPrinting() {
    const presets = this.root.querySelector("[data-presets]");
    let wasOpen;
    addEventListener("beforeprint", () => {
      wasOpen ??= presets.open;
      presets.open = true;
      for (const view of this.views) view.flatten();
    });
    addEventListener("afterprint", () => {
      presets.open = wasOpen;
      wasOpen = undefined;
    });
    matchMedia("print").addEventListener("change", () => {
      this.followColors();
      this.fit();
    });
  }

  /** Canvases do not follow the stylesheet by themselves. */
  followColors() {
    const palette = new Palette(this.root);
    if (palette.key === this.palette.key) return;
    this.palette = palette;
    this.redraw();
  }

  /** @returns {ThermalModel} */
  get model() {
    return this.choice.fits.best;
  }

  /** @returns {import("./thermal.js").State} */
  get state() {
    return this.model.state(this.core, this.controls.settings);
  }

  /** @param {boolean} running */
  run(running) {
    this.running = running;
    this.runButton.textContent = running ? "Pause" : "Run";
    this.schedule();
  }

  /** Asks for frames while it runs in sight, and for none otherwise. */
  schedule() {
    cancelAnimationFrame(this.request);
    if (!this.running || !this.onScreen || document.hidden) return;
    let last;
    const frame = (now) => {
      this.request = requestAnimationFrame(frame);
      if (now > last) this.advance(Math.min((now - last) / 1000, LONGEST_FRAME));
      last = now;
    };
    this.request = requestAnimationFrame(frame);
  }

  /** @param {number} seconds On screen. */
  advance(seconds) {
    const { model, controls } = this;
    this.core = model.step(this.core, controls.settings, seconds * TIME_LAPSE);
    const { state } = this;
    for (const view of this.views) view.advance(state, model.fanSpeed(this.core), seconds, this.palette);
    if (this.history.record(this.core, seconds * TIME_LAPSE)) this.history.draw(model.constants.slowdown);
    if ((this.unread += seconds) >= READOUT_SECONDS) this.showFigures();
  }

  /** While it runs, the card heats or cools toward new settings. At rest it goes straight there. */
  changed() {
    this.sharing.saveSoon();
    if (!this.running) {
      this.settle();
      return;
    }
    this.lookAhead();
    this.drawCharts();
  }

  /** Works out where the settings lead. */
  lookAhead() {
    this.outlook = this.choice.fits.outlook(this.controls.settings);
    this.readouts.showSettled(this.outlook);
  }

  /** Gives the sliders, the presets and the form to the calibration in use. */
  startControls() {
    const { whose, fits } = this.choice;
    const { presets, preset } = this.config;
    if (whose === "report") this.controls.start(presets, preset, fits.points);
    else this.controls.start(presetsFor(fits, presets.floor.floor), "baseline", fits.points);
    this.form?.show();
  }

  /** Starts afresh with the calibration that the reader has chosen. */
  recalibrated() {
    this.startControls();
    this.notes.show([]);
    this.sharing.save();
    this.settle();
  }

  /** Skips to where the settings lead. */
  settle() {
    this.settleCore();
    this.redraw();
  }

  /** The same, without drawing. */
  settleCore() {
    this.lookAhead();
    this.core = this.outlook.settled.core;
    this.history.reset(this.core);
  }

  /** Matches the drawings to their size on the page. */
  fit() {
    for (const chart of [this.curve, this.history]) chart.fit();
    if (this.views.filter((view) => view.fit()).length) this.redraw();
    else this.drawCharts();
  }

  /** Draws everything anew for the present core temperature. */
  redraw() {
    for (const view of this.views) {
      view.settle(this.state, this.palette);
      if (matchMedia("print").matches) view.flatten();
    }
    this.drawCharts();
  }

  /** Draws both charts, and the figures with them. */
  drawCharts() {
    this.curve.draw(this.choice.fits, this.outlook, this.controls.leastDuty, this.core);
    this.history.draw(this.model.constants.slowdown);
    this.showFigures();
  }

  /** Updates the readouts and the point on the curve. */
  showFigures() {
    this.unread = 0;
    this.readouts.show(this.outlook, this.state);
    this.curve.mark(this.state);
  }
}

for (const root of document.querySelectorAll(".bt-air")) root.simulator ??= new Simulator(root);
