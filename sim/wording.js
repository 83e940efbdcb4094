// The simulator's sentences and figures as text. Numbers are rounded as the report rounds them.
/* global SHARED, worstMiss */
/* exported describeFit, describeMisfit, describePoints, settledFigures, spell, verdictOf, write */

/** @typedef {{words: string, outcome: "throttled" | "marginal" | "clear"}} Verdict */

const SEVERITY = { none: 0, possible: 0, spikes: 1, steady: 2 };
const MOST_POINTS_LISTED = 4;

const write = (element, text) => {
  if (element.textContent !== text) element.textContent = text;
};

/**
 * @param {number} number
 * @param {number} [decimals]
 * @returns {string} Halves round away from zero, after the six decimals that a traced value keeps.
 */
function spell(number, decimals = 0) {
  const millionths = Math.round(Math.abs(number) * 1e6);
  const steps = Math.round(millionths / 10 ** (6 - decimals));
  const digits = (steps / 10 ** decimals).toFixed(decimals);
  return number < 0 && steps ? `−${digits}` : digits;
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} [decimals]
 * @returns {string}
 */
function spellRange(low, high, decimals = 0) {
  const [from, to] = [spell(low, decimals), spell(high, decimals)];
  if (from === to) return from;
  return low < 0 ? `${from} to ${to}` : `${from}–${to}`;
}

/**
 * @param {import("./bands.js").Outlook} outlook
 * @returns {Verdict} Once nothing changes any more.
 */
function settledVerdict({ model, settings, throttling }) {
  const { slowdown, spike } = model.constants;
  if (throttling === "none") return { words: "Does not throttle", outcome: "clear" };
  if (throttling === "spikes") return { words: `Throttles in brief spikes, which reach the limit of ${slowdown} °C`, outcome: "marginal" };
  if (throttling === "possible") {
    return { words: `Too close to call: ${spike ? "spikes" : "the core"} may reach ${slowdown} °C`, outcome: "marginal" };
  }
  const held = Number(spell(model.sustainablePower(settings)));
  let words = `Throttling: the card could hold only ${held} W`;
  if (held >= settings.power) words = `Throttling: the card falls just short of ${settings.power} W`;
  if (held === 0) words = "Throttling: the air is too hot for any load";
  return { words, outcome: "throttled" };
}

/**
 * @param {import("./bands.js").Outlook} outlook
 * @param {number} core At this moment, which may be on its way to the settled one.
 * @returns {Verdict}
 */
function verdictOf(outlook, core) {
  const { model, settled, throttling, misfit } = outlook;
  const isInDoubt = settled.core > model.hottestSafeCore - misfit && settled.core < model.constants.slowdown + misfit;
  if (misfit && isInDoubt) return { words: `Cannot tell: the fit is up to ${spell(misfit, 1)} °C off`, outcome: "marginal" };

  let now = "none";
  if (model.constants.spike && core >= model.hottestSafeCore) now = "spikes";
  if (core >= model.constants.slowdown) now = "steady";
  const hasArrived = Math.abs(core - settled.core) < SHARED.leastMargin;
  if (hasArrived || SEVERITY[now] === SEVERITY[throttling]) return settledVerdict(outlook);

  const goal = `${spell(settled.core, 1)} °C`;
  if (SEVERITY[now] < SEVERITY[throttling]) {
    return { words: `Heating to ${goal}, where it throttles${throttling === "spikes" ? " in spikes" : ""}`, outcome: "marginal" };
  }
  if (now === "spikes") return { words: `Spikes still throttle it, while it cools to ${goal}`, outcome: "marginal" };
  return { words: `Still throttling, while it cools to ${goal}`, outcome: "throttled" };
}

/** @typedef {{figure: string, unit: string, remark: string}} Figure */

/**
 * @param {import("./bands.js").Outlook} outlook
 * @returns {Figure}
 */
function leastSafeDutyFigure({ model, leastSafeDuty: { best, low, high } }) {
  if (low === Infinity) return { figure: "None", unit: "", remark: "even full duty is not enough" };
  if (high === Infinity) return { figure: `≥ ${low}`, unit: "%", remark: "full duty may not be enough" };
  const airflow = spellRange(model.airflowAt(low), model.airflowAt(high));
  return { figure: spellRange(low, high), unit: "%", remark: `${airflow} LFM; best\u00a0fit\u00a0${best}\u00a0%` };
}

/**
 * @param {import("./bands.js").Outlook} outlook
 * @returns {Object<string, Figure>}
 */
function settledFigures(outlook) {
  const { model, settled, core } = outlook;
  const { slowdown } = model.constants;
  const headroomBand = spellRange(slowdown - core.high, slowdown - core.low, 1);
  return {
    core: { figure: spell(core.best, 1), unit: "°C", remark: `band ${spellRange(core.low, core.high, 1)}` },
    headroom: { figure: spell(slowdown - core.best, 1), unit: "°C", remark: `band ${headroomBand}` },
    airflow: { figure: spell(model.airflowAt(settled.duty)), unit: "LFM", remark: `assumed, at ${spell(settled.duty)} % duty` },
    duty: leastSafeDutyFigure(outlook),
  };
}

/**
 * @param {Fits} fits
 * @returns {string}
 */
function describePoints({ points }) {
  const listed = points.slice(0, MOST_POINTS_LISTED).map(({ core, power, duty }) => `${core} °C at ${power} W and ${duty} % duty`);
  if (points.length > listed.length) listed.push(`and ${points.length - listed.length} more`);
  return `${listed.join("; ")}.`;
}

/**
 * @param {Fits} fits
 * @returns {string} Empty where the fit meets its readings.
 */
function describeMisfit({ misfit }) {
  if (!misfit) return "";
  return `The fit misses its readings by up to ${spell(misfit, 1)} °C, which the bands do not include. Every temperature here may be that far off.`;
}

/**
 * @param {Fits} fits
 * @returns {string}
 */
function describeFit({ best, points }) {
  const { resistance, fan_slope, chassis_flow } = best.constants;
  const assumedUnless = (isFitted) => (isFitted ? "" : " (assumed)");
  const slope = assumedUnless(points.some((point) => point.core !== points[0].core));
  const flow = assumedUnless(points.some((point) => point.exhaust !== null));
  return (
    `The simulator now runs on ${spell(resistance, 3)} K/W, card fans that gain ${spell(100 * fan_slope, 1)} % per kelvin${slope}, ` +
    `and ${spell(chassis_flow)} W/K of air at full duty${flow}. It misses these points by at most ` +
    `${spell(worstMiss(best, points), 1)} °C. The slowdown, the spikes and the other assumptions are still the report's.`
  );
}
