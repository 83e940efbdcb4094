// The presets for a reader's own calibration, by the rules that benchtrail/report/macros/airflow.py has for the report's.
/* exported presetsFor */

const [LEAST_PRESET_DUTY, PRESET_DUTY_STEP] = [10, 5];

/**
 * @param {Fits} fits
 * @param {number} floor In LFM.
 * @returns {Object<string, import("./thermal.js").Settings>}
 */
function presetsFor({ best, points: [first] }, floor) {
  const [duty, power, inlet] = [first.duty, first.power, first.inlet].map(Math.round);
  const baseline = { duty, power, inlet, floor: 0, automatic: false };
  let starved = Math.min(LEAST_PRESET_DUTY, duty);
  for (let slower = LEAST_PRESET_DUTY; slower < duty; slower += PRESET_DUTY_STEP) {
    if (best.settle({ ...baseline, duty: slower }).core >= best.constants.slowdown + 1) starved = slower;
  }
  return { baseline, starved: { ...baseline, duty: starved }, floor: { ...baseline, floor } };
}
