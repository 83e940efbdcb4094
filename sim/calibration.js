// The fit of benchtrail/airflow/calibration.py, so that a reader's own readings need no Python.
/* global SHARED, ThermalModel, clamp */
/* exported ReadingsError, calibrate, fit, worstMiss */

/** @typedef {{duty: number, power: number, inlet: number, core: number, exhaust: number | null}} Point */

/** Its message is for the reader: where, what, and what to do. */
class ReadingsError extends Error {}

const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const settingsOf = ({ duty, power, inlet }) => ({ duty, power, inlet, floor: 0, automatic: false });

/**
 * @param {Point[]} points From the reader, a link or storage, so they may be anything.
 * @param {Object<string, number>} assumed
 * @returns {ThermalModel}
 */
function calibrate(points, assumed) {
  const count = Array.isArray(points) ? points.length : 0;
  if (count < 1 || count > SHARED.mostPoints) {
    throw new ReadingsError(`There are ${count} measured points. Give from 1 to ${SHARED.mostPoints}.`);
  }
  points.forEach((point, index) => checkPoint(point ?? {}, `Point ${index + 1}`));
  const model = fit(points, assumed);
  const tooCool = resistances(model.constants, points).findIndex((each) => each < SHARED.leastResistance);
  if (tooCool >= 0) {
    throw new ReadingsError(
      `Point ${tooCool + 1}: A core at ${points[tooCool].core} °C is hardly warmer than the air that the model brings ` +
        "to the card. Check the duty and the inlet temperature, and give the exhaust temperature if you have it.",
    );
  }
  return model;
}

/**
 * @param {Point[]} points
 * @param {Object<string, number>} assumed
 * @returns {ThermalModel} As from `calibrate`, without its checks.
 */
function fit(points, assumed) {
  const cores = points.map((point) => point.core);
  const constants = { ...assumed, fan_reference: Math.max(...cores) };
  const withExhaust = points.filter((point) => point.exhaust !== null);
  if (withExhaust.length) constants.chassis_flow = mean(withExhaust.map((point) => chassisFlow(constants, point)));
  if (new Set(cores).size > 1) constants.fan_slope = bestSlope(constants, points);
  constants.resistance = Math.max(mean(resistances(constants, points)), SHARED.leastResistance);
  return new ThermalModel(constants);
}

/**
 * @param {ThermalModel} model
 * @param {Point[]} points
 * @returns {number} How many kelvin the model's core lies from the readings, at most.
 */
function worstMiss(model, points) {
  return Math.max(...points.map((point) => Math.abs(model.settle(settingsOf(point)).core - point.core)));
}

/**
 * @param {Point} point
 * @param {string} where
 */
function checkPoint(point, where) {
  for (const [name, [low, high, unit]] of Object.entries(SHARED.limits)) {
    const reading = point[name];
    const isNumber = typeof reading === "number";
    if (name === "exhaust" && reading === null) continue;
    if (isNumber && low <= reading && reading <= high) continue;
    const notANumber = typeof reading === "string" ? "text" : "missing";
    throw new ReadingsError(`${where}: The ${name} is ${isNumber ? reading : notANumber}. Give a number from ${low} to ${high} ${unit}.`);
  }
  const { inlet, exhaust, core } = point;
  if (exhaust !== null && (exhaust < inlet + SHARED.leastExhaustRise || exhaust >= core)) {
    throw new ReadingsError(
      `${where}: An exhaust at ${exhaust} °C does not lie between the inlet and the core. ` +
        "Check the three temperatures, or leave the exhaust out.",
    );
  }
}

/**
 * @param {Object<string, number>} constants
 * @param {Point} point
 * @returns {number} The flow at full duty that its exhaust temperature asks for.
 */
function chassisFlow(constants, point) {
  const rise = Math.max(point.exhaust - point.inlet, SHARED.leastExhaustRise);
  const flow = (constants.host_power + point.power) / rise;
  return (flow * 100) / point.duty;
}

/**
 * @param {Object<string, number>} constants
 * @param {Point[]} points
 * @returns {number[]} The resistance that each asks for, at the reference fan speed.
 */
function resistances(constants, points) {
  const model = new ThermalModel(constants);
  return points.map((point) => {
    const { upstream, share } = model.state(point.core, settingsOf(point));
    const speed = model.fanSpeed(point.core);
    const rise = point.power / (constants.card_flow * speed);
    const intake = upstream + (rise * share) / (1 - share);
    return ((point.core - intake) / point.power) * speed ** SHARED.fanExponent;
  });
}

/**
 * @param {Object<string, number>} constants
 * @param {Point[]} points
 * @returns {number} The fan curve on which they best agree about the resistance, by ever finer grids.
 */
function bestSlope(constants, points) {
  const disagreement = (slope) => {
    const asked = resistances({ ...constants, fan_slope: slope }, points);
    const middle = mean(asked);
    return mean(asked.map((resistance) => (resistance - middle) ** 2));
  };
  let best = SHARED.steepestFanSlope / 2;
  let reach = best;
  for (let round = 0; round < 7; round++) {
    const slopes = Array.from({ length: 17 }, (_, step) => clamp(best + (reach * (step - 8)) / 8, 0, SHARED.steepestFanSlope));
    const disagreements = slopes.map(disagreement);
    best = slopes[disagreements.indexOf(Math.min(...disagreements))];
    reach /= 8;
  }
  return best;
}
