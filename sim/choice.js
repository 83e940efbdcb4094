// Whose readings the simulator is calibrated on: the report's, the reader's own, or those in a link.
/* global Address, Fits, ReadingsError */
/* exported CalibrationChoice */

const spellPoints = (points) => points.map(Address.spellPoint).join(" ");

class CalibrationChoice {
  /**
   * An address that says anything of the simulator means the same to everyone. A bare one opens as this reader left it.
   * @param {{model: Object, unfitted: Object, points: Object[], suffix: string}} config
   * @param {Address} address
   */
  constructor(config, address) {
    this.assumed = { ...config.model, ...config.unfitted };
    this.key = `benchtrail-airflow${config.suffix}:${location.pathname.replace(/index\.html$/, "")}`;
    /** Sentences on what was wrong with the link or with storage. */
    this.problems = [];
    /** @type {{report: Fits, own: Fits | null, link: Fits | null}} */
    this.available = { report: new Fits(config.points, this.assumed), own: null, link: null };
    this.load();
    if (address.points.length) this.available.link = this.tryToFit(address.points, "The readings in this link");

    const { own, link } = this.available;
    /** @type {"report" | "own" | "link"} */
    this.whose = "report";
    if (link) this.whose = own && spellPoints(own.points) === spellPoints(link.points) ? "own" : "link";
    else if (address.isBare && this.prefersOwn) this.whose = "own";
  }

  /** @returns {Fits} */
  get fits() {
    return this.available[this.whose];
  }

  /** @param {"report" | "own"} whose */
  use(whose) {
    this.whose = whose;
    this.prefersOwn = whose === "own";
    // Without readings here there is nothing to keep, and another tab may have kept some.
    if (this.available.own) this.save();
  }

  /**
   * Throws a ReadingsError, and changes nothing, if they cannot be fitted.
   * @param {import("./calibration.js").Point[]} points
   */
  useOwn(points) {
    this.available.own = new Fits(points, this.assumed);
    this.use("own");
  }

  /** Removes the reader's own readings from this browser. */
  forget() {
    this.available.own = null;
    this.use("report");
    this.save();
  }

  /**
   * @param {*} points
   * @param {string} what They are, for the reader.
   * @returns {Fits | null}
   */
  tryToFit(points, what) {
    try {
      return new Fits(points, this.assumed);
    } catch (error) {
      if (!(error instanceof ReadingsError)) throw error;
      this.problems.push(`${what} cannot be used. ${error.message}`);
      return null;
    }
  }

  /** Reads what this browser has kept. */
  load() {
    let text = null;
    try {
      text = localStorage.getItem(this.key);
    } catch {
      // A browser that refuses storage has kept nothing.
    }
    if (text === null) return;
    const what = "The readings that this browser kept";
    let kept;
    try {
      kept = JSON.parse(text);
    } catch {
      this.problems.push(`${what} are damaged. Enter them again.`);
    }
    if (kept !== undefined) this.available.own = this.tryToFit(kept?.points, what);
    this.isKept = Boolean(this.available.own);
    this.prefersOwn = this.isKept && kept.inUse === true;
    if (!this.isKept) this.save();
  }

  /** Keeps the reader's own readings, where the browser allows it. */
  save() {
    const { own } = this.available;
    try {
      if (own) localStorage.setItem(this.key, JSON.stringify({ points: own.points, inUse: this.prefersOwn }));
      else localStorage.removeItem(this.key);
      this.isKept = Boolean(own);
    } catch {
      this.isKept = false;
    }
  }
}
