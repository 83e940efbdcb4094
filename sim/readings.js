// The form for a reader's own readings, and the notes that say whose are in use.
/* global ReadingsError, describeFit, describeMisfit, describePoints, parseReading, write */
/* exported ReadingsForm, CalibrationNotes */

const MOST_ROWS = 20;

class CalibrationNotes {
  /**
   * @param {HTMLElement} root
   * @param {CalibrationChoice} choice
   * @param {function(): void} onChoice
   */
  constructor(root, choice, onChoice) {
    Object.assign(this, { root, choice });
    this.find = (selector) => root.querySelector(selector);
    this.buttons = { report: this.find('[data-use="report"]'), own: this.find('[data-use="own"]') };
    for (const [whose, button] of Object.entries(this.buttons)) {
      button.addEventListener("click", () => {
        choice.use(whose);
        onChoice();
        // The button has just been hidden.
        const next = Object.values(this.buttons).find((other) => !other.hidden) ?? this.find('[name="duty"]');
        next.focus({ preventScroll: true });
      });
    }
  }

  /** @param {string[]} problems With the link or with storage. */
  show(problems) {
    const { whose, available, fits, isKept } = this.choice;
    const kept = isKept ? "kept in this browser and in the address" : "kept in the address only, since this browser stores nothing";
    const elsewhere = "The page's text and tables still give the report's figures.";
    const sentences = {
      report: "Calibrated on the report's readings. Your own are still here.",
      own: `Calibrated on your own readings, ${kept}. ${elsewhere}`,
      link: `Calibrated on readings that came with this link, not on the report's. ${elsewhere}`,
    };
    this.root.dataset.whose = whose;
    this.find("[data-choice]").hidden = whose === "report" && !available.own;
    write(this.find("[data-choice] p"), sentences[whose]);
    this.buttons.report.hidden = whose === "report";
    this.buttons.own.hidden = whose === "own" || !available.own;

    for (const note of this.root.querySelectorAll("[data-calibration]")) {
      note.hidden = (note.dataset.calibration === "built") !== (whose === "report");
    }
    const owner = whose === "own" ? "Your own" : "This link's";
    write(this.find('[data-calibration="own"]'), `${owner} calibration, on these points (◆): ${describePoints(fits)}`);
    const warnings = [...problems, describeMisfit(fits)].filter(Boolean);
    this.find("[data-problems]").hidden = !warnings.length;
    write(this.find("[data-problems]"), warnings.join(" "));
  }
}

class ReadingsForm {
  /**
   * @param {HTMLFormElement} form
   * @param {CalibrationChoice} choice
   * @param {function(): void} onChoice
   */
  constructor(form, choice, onChoice) {
    Object.assign(this, { choice, onChoice });
    this.find = (selector) => form.querySelector(selector);
    this.columns = [...form.querySelectorAll("[data-name]")];
    const on = (action, act) => this.find(`[data-action="${action}"]`).addEventListener("click", act);
    on("add", () => {
      this.showPoints([...this.points(), {}]);
      this.find("tbody tr:last-child input").focus();
    });
    on("restore", () => {
      choice.use("report");
      onChoice();
    });
    on("forget", () => {
      choice.forget();
      onChoice();
      this.find('[data-action="restore"]').focus();
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.recalibrate();
    });
  }

  /** Shows the readings that are in use. */
  show() {
    const { whose, fits, available } = this.choice;
    this.showPoints(fits.points);
    this.say(whose === "report" ? "" : describeFit(fits), false);
    this.find('[data-action="forget"]').hidden = !available.own;
  }

  /** @returns {Object[]} The rows of the table. An empty cell is null, and one that is no number is text. */
  points() {
    const read = (row) => [...row.querySelectorAll("input")].map((input) => [input.name, parseReading(input.value)]);
    return [...this.find("tbody").rows].map((row) => Object.fromEntries(read(row)));
  }

  /** @param {Object[]} points */
  showPoints(points) {
    const body = this.find("tbody");
    while (body.rows.length > points.length) body.deleteRow(-1);
    while (body.rows.length < points.length) this.addRow(body);
    points.forEach((point, index) => {
      for (const input of body.rows[index].querySelectorAll("input")) input.value = point[input.name] ?? "";
    });
    this.find('[data-action="add"]').disabled = points.length >= MOST_ROWS;
  }

  /** @param {HTMLTableSectionElement} body */
  addRow(body) {
    const row = body.insertRow();
    for (const column of this.columns) {
      const input = row.insertCell().appendChild(document.createElement("input"));
      Object.assign(input, { name: column.dataset.name, inputMode: "decimal", autocomplete: "off" });
      input.setAttribute("aria-label", `Point ${body.rows.length}: ${column.textContent}`);
    }
  }

  /** Fits the model to the table, and hands it to the simulator. */
  recalibrate() {
    const points = this.points().filter((point) => Object.values(point).some((value) => value !== null));
    // Empty rows go, so that the number of a point in a message is that of its row.
    if (points.length) this.showPoints(points);
    try {
      this.choice.useOwn(points);
    } catch (error) {
      if (!(error instanceof ReadingsError)) throw error;
      this.say(error.message, true);
      return;
    }
    this.onChoice();
  }

  /**
   * @param {string} message
   * @param {boolean} isError
   */
  say(message, isError) {
    this.find("[data-fit]").toggleAttribute("data-error", isError);
    write(this.find("[data-fit]"), message);
  }
}
