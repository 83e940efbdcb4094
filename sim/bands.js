// How far a result moves when the readings are a little off, as in benchtrail/airflow/bands.py.
/* global SHARED, calibrate, fit, worstMiss */
/* exported Fits */

/** @typedef {{best: number, low: number, high: number}} Band */
/** @typedef {"steady" | "spikes" | "possible" | "none"} Throttling */

/**
 * @param {import("./calibration.js").Point[]} points
 * @returns {import("./calibration.js").Point[][]} The points with one reading, or all of one sensor's, too high or low.
 */
function misreadings(points) {
  const found = [];
  for (const sensor of ["inlet", "core", "exhaust"]) {
    const read = points.filter((point) => point[sensor] !== null);
    const groups = read.length ? [read] : [];
    if (read.length > 1 && points.length <= SHARED.mostPointsOneByOne) groups.push(...read.map((point) => [point]));
    for (const group of groups) {
      for (const error of [-SHARED.readingError, SHARED.readingError]) {
        found.push(points.map((point) => (group.includes(point) ? { ...point, [sensor]: point[sensor] + error } : point)));
      }
    }
  }
  return found;
}

class Fits {
  /**
   * Throws a ReadingsError for points that cannot be fitted.
   * @param {import("./calibration.js").Point[]} points
   * @param {Object<string, number>} assumed
   */
  constructor(points, assumed) {
    this.points = points;
    this.best = calibrate(points, assumed);
    const miss = worstMiss(this.best, points);
    /** How far the fit is from a reading, if that is more than the bands allow for. Otherwise 0. */
    this.misfit = miss > SHARED.readingError ? miss : 0;
    this.all = [this.best, ...misreadings(points).map((misread) => fit(misread, assumed))];
  }

  /**
   * @param {function(ThermalModel): number} predict
   * @returns {Band}
   */
  band(predict) {
    const results = this.all.map(predict);
    return { best: results[0], low: Math.min(...results), high: Math.max(...results) };
  }

  /**
   * @param {import("./thermal.js").Settings} settings
   * @returns {Throttling} It is "possible" where the best fit stays clear, and another does not.
   */
  throttling(settings) {
    if (this.best.settle(settings).throttled) return "steady";
    if (this.best.constants.spike && !this.best.isSafe(settings)) return "spikes";
    return this.all.every((model) => model.isSafe(settings)) ? "none" : "possible";
  }

  /**
   * @param {import("./thermal.js").Settings} settings
   * @returns {Outlook}
   */
  outlook(settings) {
    return {
      model: this.best,
      settings,
      settled: this.best.settle(settings),
      core: this.band((model) => model.settle(settings).core),
      leastSafeDuty: this.band((model) => model.leastSafeDuty(settings)),
      throttling: this.throttling(settings),
      misfit: this.misfit,
    };
  }
}

/**
 * Where settings lead. Every figure, sentence and chart is taken from one of these, so that they agree.
 * @typedef {{model: ThermalModel, settings: import("./thermal.js").Settings, settled: import("./thermal.js").State,
 *   core: Band, leastSafeDuty: Band, throttling: Throttling, misfit: number}} Outlook
 */
