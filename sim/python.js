// The panel that runs the package's own Python model in a worker. Nothing is fetched before its button is pressed.
/* exported PythonPanel */

const MOST_POINTS = 20;

class PythonPanel {
  /**
   * @param {HTMLElement} panel
   * @param {Simulator} simulator
   */
  constructor(panel, simulator) {
    this.simulator = simulator;
    this.find = (selector) => panel.querySelector(selector);
    this.columns = [...panel.querySelectorAll("[data-name]")];
    this.waiting = [];
    const on = (selector, event, act) =>
      this.find(selector).addEventListener(event, (happened) => {
        happened.preventDefault();
        act();
      });
    on('[data-action="load"]', "click", () => this.load());
    on('[data-action="add"]', "click", () => this.showPoints([...this.points(), {}], true));
    on('[data-action="restore"]', "click", () => this.restore());
    on('[data-action="stop"]', "click", () => this.stop("Stopped. Python starts again when you next use it."));
    on("[data-points]", "submit", () => this.recalibrate());
    on("[data-what-if]", "submit", () => this.whatIf());
    this.showPoints(simulator.points);
  }

  /** Starts Python, unless it is running. */
  load() {
    if (this.worker) return;
    if (location.protocol === "file:") {
      this.fail("browsers start no worker from a file. Serve the site, as with benchtrail serve");
      return;
    }
    const { worker, ...files } = this.simulator.config.python;
    this.find("progress").hidden = false;
    this.find("[data-fallback]").hidden = true;
    this.find("[data-python-status]").textContent = "Loading Python…";
    this.worker = new Worker(worker, { type: "module" });
    this.worker.onerror = (event) => this.fail(event.message || "its worker did not load");
    this.worker.onmessage = ({ data }) => {
      if (data.failure) this.fail(data.failure);
      else if (data.answer) this.waiting.shift()(JSON.parse(data.answer));
      else if (data.version) this.ready(data.version);
      else this.find("[data-loaded]").textContent = `${(data.bytes / 1e6).toFixed(1)} MB`;
    };
    this.worker.postMessage(Object.fromEntries(Object.entries(files).map(([name, link]) => [name, new URL(link, location.href).href])));
  }

  /** @param {string} version */
  ready(version) {
    const hadFocus = document.activeElement === this.find('[data-action="load"]');
    this.find(".bt-air-loader").hidden = true;
    this.find(".bt-air-bench").hidden = false;
    this.find("[data-python-status]").textContent = `Python ${version} is running in this page.`;
    if (hadFocus) this.find("tbody input").focus({ preventScroll: true });
  }

  /** @param {string} cause */
  fail(cause) {
    this.stop(`Python could not run: ${cause.replace(/\.$/, "")}. The simulator above still works.`);
    this.find("[data-fallback]").hidden = false;
  }

  /** @param {string} message Ending the worker is the only way to end an endless loop. */
  stop(message) {
    this.worker?.terminate();
    this.worker = null;
    this.find("progress").hidden = true;
    this.find("[data-loaded]").textContent = "";
    this.find("[data-python-status]").textContent = message;
    for (const resolve of this.waiting.splice(0)) resolve({ error: message });
  }

  /**
   * @param {Object} request For benchtrail/airflow/workbench.py.
   * @returns {Promise<Object>}
   */
  ask(request) {
    this.load();
    this.worker.postMessage({ request: JSON.stringify(request) });
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  /** @returns {Object[]} The rows of the table. An empty cell is null, and one that is no number is text. */
  points() {
    const read = (input) => (input.value.trim() ? Number(input.value.replace(",", ".")) : null);
    return [...this.find("tbody").rows].map((row) =>
      Object.fromEntries(
        [...row.querySelectorAll("input")].map((input) => [input.name, Number.isNaN(read(input)) ? input.value : read(input)]),
      ),
    );
  }

  /**
   * @param {Object[]} points
   * @param {boolean} [focusLast]
   */
  showPoints(points, focusLast = false) {
    const body = this.find("tbody");
    body.replaceChildren();
    points.forEach((point, index) => {
      const row = body.insertRow();
      for (const column of this.columns) {
        const { name } = column.dataset;
        const input = row.insertCell().appendChild(document.createElement("input"));
        Object.assign(input, { name, value: point[name] ?? "", inputMode: "decimal", autocomplete: "off" });
        input.setAttribute("aria-label", `Point ${index + 1}: ${column.textContent}`);
      }
    });
    this.find('[data-action="add"]').disabled = points.length >= MOST_POINTS;
    if (focusLast) body.lastChild.querySelector("input").focus();
  }

  /** Fits the model to the table, and hands it to the simulator. */
  async recalibrate() {
    const points = this.points().filter((point) => Object.values(point).some((value) => value !== null));
    // Empty rows go, so that the number of a point in a message is that of its row.
    if (points.length && points.length < this.find("tbody").rows.length) this.showPoints(points);
    const { model, worstMiss, error } = await this.ask({ model: this.simulator.config.model, points });
    this.find("[data-fit]").toggleAttribute("data-error", Boolean(error));
    this.find("[data-fit]").textContent =
      error ??
      `The simulator now runs on ${model.resistance.toFixed(3)} K/W, card fans that gain ` +
        `${(100 * model.fan_slope).toFixed(1)} % per kelvin, and ${model.chassis_flow.toFixed(0)} W/K of air at full duty. ` +
        `It misses your points by at most ${worstMiss.toFixed(1)} K.`;
    if (!error) this.simulator.calibrate(model, points);
  }

  /** Goes back to the calibration that the page was built with. */
  restore() {
    const { model, points } = this.simulator.config;
    this.showPoints(points);
    this.find("[data-fit]").textContent = "";
    this.simulator.calibrate(model, points);
  }

  /** Runs the reader's code against the model and settings of the moment. */
  async whatIf() {
    const { model, controls, points } = this.simulator;
    const [shown, stop] = [this.find("[data-output]"), this.find('[data-action="stop"]')];
    shown.textContent = "Running…";
    stop.disabled = false;
    const code = this.find("textarea").value;
    const { output = "", error } = await this.ask({ model: model.constants, settings: controls.settings, points, code });
    stop.disabled = !this.waiting.length;
    shown.textContent = [output.trimEnd(), error].filter(Boolean).join("\n") || "It printed nothing.";
  }
}
