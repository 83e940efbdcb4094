// The console that runs the package's own Python model in a worker. Nothing is fetched before its button is pressed.
/* global write */
/* exported PythonConsole */

class PythonConsole {
  /**
   * @param {HTMLElement} panel
   * @param {Simulator} simulator
   */
  constructor(panel, simulator) {
    this.simulator = simulator;
    this.find = (selector) => panel.querySelector(selector);
    this.output = this.find("[data-output]");
    this.find('[data-action="load"]').addEventListener("click", () => this.load());
    this.find('[data-action="stop"]').addEventListener("click", () => {
      this.stop("Stopped. Python starts again when you next use it.");
      this.find('[type="submit"]').focus();
    });
    this.find("form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.run();
    });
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
    write(this.find("[data-python-status]"), "Loading Python…");
    this.worker = new Worker(worker, { type: "module" });
    this.worker.onerror = (event) => this.fail(event.message || "its worker did not load");
    this.worker.onmessage = ({ data }) => {
      if (data.failure) this.fail(data.failure);
      else if (data.printed) this.print(data.printed);
      else if (data.answer) this.finish(JSON.parse(data.answer).error);
      else if (data.version) this.ready(data.version);
      else write(this.find("[data-loaded]"), `${(data.bytes / 1e6).toFixed(1)} MB`);
    };
    this.worker.postMessage(Object.fromEntries(Object.entries(files).map(([name, link]) => [name, new URL(link, location.href).href])));
  }

  /** @param {string} version */
  ready(version) {
    const hadFocus = document.activeElement === this.find('[data-action="load"]');
    this.find(".bt-air-loader").hidden = true;
    this.find("form").hidden = false;
    write(this.find("[data-python-status]"), `Python ${version} is running in this page.`);
    if (hadFocus) this.find("textarea").focus({ preventScroll: true });
  }

  /** @param {string} cause */
  fail(cause) {
    this.stop(`Python could not run: ${cause.replace(/\.$/, "")}. The simulator above still works.`);
    this.find("[data-fallback]").hidden = false;
  }

  /** @param {string} message Ending the worker is the only way to end an endless loop. */
  stop(message) {
    if (this.worker) this.worker.onmessage = null;
    this.worker?.terminate();
    this.worker = null;
    this.find("progress").hidden = true;
    write(this.find("[data-loaded]"), "");
    write(this.find("[data-python-status]"), this.busy ? "" : message);
    if (this.busy) this.finish(message);
  }

  /** Runs the reader's code against the model and settings of the moment, in place of any that still runs. */
  run() {
    if (this.busy) this.stop("");
    this.busy = true;
    this.unshown = "";
    this.output.replaceChildren();
    this.output.hidden = true;
    this.say("Running…", false);
    this.find('[data-action="stop"]').disabled = false;
    this.load();
    const { model, controls, choice } = this.simulator;
    const request = { model: model.constants, settings: controls.settings, points: choice.fits.points, code: this.find("textarea").value };
    this.worker.postMessage({ request: JSON.stringify(request) });
  }

  /** @param {string} text A loop may print thousands of pieces, so they are shown together. */
  print(text) {
    if (!this.unshown) setTimeout(() => this.showOutput(), 50);
    this.unshown += text;
  }

  /** Follows the end of the output, unless the reader has scrolled up. */
  showOutput() {
    const { output } = this;
    if (!this.unshown) return;
    const wasAtEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 4;
    output.hidden = false;
    output.append(this.unshown);
    this.unshown = "";
    if (wasAtEnd) output.scrollTop = output.scrollHeight;
  }

  /** @param {string} error Empty if there was none. */
  finish(error) {
    this.busy = false;
    this.showOutput();
    this.find('[data-action="stop"]').disabled = true;
    this.say(error || (this.output.hidden ? "Finished. It printed nothing." : "Finished."), Boolean(error));
  }

  /**
   * @param {string} message It stands above the output, where no amount of that can hide it.
   * @param {boolean} isError
   */
  say(message, isError) {
    this.find("[data-result]").toggleAttribute("data-error", isError);
    write(this.find("[data-result]"), message);
  }
}
