// One simulator's part of the page's address: its settings, and the readings that it is calibrated on.
/* global SHARED */
/* exported Address, parseReading */

const SETTINGS = ["duty", "power", "inlet", "floor", "automatic"];
const READINGS = Object.keys(SHARED.limits);

/**
 * @param {string} text
 * @returns {number | string | null} Null if it is empty, and the text itself if it is no decimal number.
 */
function parseReading(text) {
  const written = text.trim().replace(",", ".");
  if (!written) return null;
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(written) ? Number(written) : text;
}

class Address {
  /** @param {string} suffix Ends each name, for all but the first simulator of a page. */
  constructor(suffix) {
    this.suffix = suffix;
    const query = new URLSearchParams(location.search);
    const named = SETTINGS.filter((name) => query.has(name + suffix));
    /** As they were written, when the page was opened. */
    this.settings = Object.fromEntries(named.map((name) => [name, query.get(name + suffix)]));
    this.points = query.getAll(`point${suffix}`).map((text) => Address.parsePoint(text));
    this.isBare = !named.length && !this.points.length;
  }

  /**
   * @param {string} text Such as 30_180_23_80_31. Whatever follows the fifth reading spoils that one.
   * @returns {import("./calibration.js").Point} Unchecked.
   */
  static parsePoint(text) {
    const parts = text.split("_");
    const rest = parts.splice(READINGS.length - 1).join("_");
    const written = (name, index) => (name === READINGS.at(-1) ? rest : (parts[index] ?? ""));
    return Object.fromEntries(READINGS.map((name, index) => [name, parseReading(written(name, index))]));
  }

  /**
   * @param {import("./calibration.js").Point} point
   * @returns {string}
   */
  static spellPoint(point) {
    return READINGS.map((name) => point[name]).filter((reading) => reading !== null).join("_");
  }

  /**
   * @param {Partial<import("./thermal.js").Settings>} settings
   * @param {import("./calibration.js").Point[]} points
   * @returns {URL} The page's address with these and no others. What is not the simulator's stays.
   */
  with(settings, points) {
    const address = new URL(location.href);
    const query = address.searchParams;
    for (const name of SETTINGS) {
      if (name in settings) query.set(name + this.suffix, Number(settings[name]));
      else query.delete(name + this.suffix);
    }
    query.delete(`point${this.suffix}`);
    for (const point of points) query.append(`point${this.suffix}`, Address.spellPoint(point));
    return address;
  }
}
