// The energy balance of benchtrail/airflow/thermal.py, with the same names. Its constants come from the page.
/* global SHARED */
/* exported ThermalModel, clamp, interpolate */

/** @typedef {{duty: number, power: number, inlet: number, floor: number, automatic: boolean}} Settings */
/**
 * @typedef {{duty: number, inlet: number, upstream: number, intake: number, core: number, card_exhaust: number,
 *   exhaust: number, heat: number, strain: number, share: number, throttled: boolean}} State
 */

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * @param {number[][]} pairs Points in order of their first number.
 * @param {number} x
 * @returns {number} The line through them at x, level beyond their ends.
 */
function interpolate(pairs, x) {
  let index = 1;
  while (index < pairs.length - 1 && pairs[index][0] < x) index++;
  const [left, right] = [pairs[index - 1], pairs[index]];
  return left[1] + (right[1] - left[1]) * clamp((x - left[0]) / (right[0] - left[0]), 0, 1);
}

class ThermalModel {
  /** @param {Object<string, number>} constants The fields of Python's Model. */
  constructor(constants) {
    this.constants = constants;
    /** Below this, even spikes stay under the slowdown. */
    this.hottestSafeCore = constants.slowdown - constants.spike - SHARED.leastMargin;
  }

  /**
   * @param {number} airflow LFM in the slot.
   * @returns {number} The duty that gives it.
   */
  dutyFor(airflow) {
    return (100 * airflow) / this.constants.full_airflow;
  }

  /**
   * @param {number} duty
   * @returns {number} LFM in the slot.
   */
  airflowAt(duty) {
    return (this.constants.full_airflow * duty) / 100;
  }

  /**
   * @param {number} core
   * @returns {number} The speed of the card's fans, relative to that at the reference temperature.
   */
  fanSpeed(core) {
    return clamp(1 + this.constants.fan_slope * (core - this.constants.fan_reference), ...SHARED.fanSpeeds);
  }

  /**
   * @param {number} core
   * @param {Settings} settings
   * @returns {State}
   */
  state(core, settings) {
    const model = this.constants;
    const asked = settings.automatic ? 100 * (1 + (core - model.slowdown) / SHARED.controlBand) : 0;
    const floor = this.dutyFor(settings.floor);
    const duty = Math.min(Math.max(settings.duty, floor, asked, SHARED.leastDuty), 100);
    const speed = this.fanSpeed(core);
    const chassisFlow = (model.chassis_flow * duty) / 100;
    const cardFlow = model.card_flow * speed;
    const strain = (speed * model.onset_duty) / duty;
    const share = interpolate(SHARED.shares, strain);
    const upstream = settings.inlet + model.host_power / chassisFlow;
    const recirculation = share / (1 - share) / cardFlow;
    const heat = (core - upstream) / (model.resistance * speed ** -SHARED.fanExponent + recirculation);
    const intake = upstream + heat * recirculation;
    return {
      duty,
      inlet: settings.inlet,
      upstream,
      intake,
      core,
      card_exhaust: intake + heat / cardFlow,
      exhaust: upstream + heat / chassisFlow,
      heat,
      strain,
      share,
      throttled: core >= model.slowdown,
    };
  }

  /**
   * @param {number} core
   * @param {Settings} settings
   * @param {number} seconds
   * @returns {number} The core's temperature that much later.
   */
  step(core, settings, seconds) {
    const steps = Math.ceil(seconds / 0.5);
    for (let step = 0; step < steps; step++) {
      core += ((settings.power - this.state(core, settings).heat) * seconds) / steps / this.constants.thermal_mass;
    }
    return core;
  }

  /**
   * @param {Settings} settings
   * @returns {State} The state in which the card gives off exactly its power.
   */
  settle(settings) {
    let [low, high] = [-100, 2000];
    for (let halving = 0; halving < 48; halving++) {
      const middle = (low + high) / 2;
      if (this.state(middle, settings).heat < settings.power) low = middle;
      else high = middle;
    }
    return this.state((low + high) / 2, settings);
  }

  /**
   * @param {Settings} settings
   * @returns {number} The most power that keeps the core below its slowdown.
   */
  sustainablePower(settings) {
    return Math.max(this.state(this.constants.slowdown, settings).heat, 0);
  }

  /**
   * @param {Settings} settings
   * @returns {boolean} Whether the core settles so low that even its spikes stay below the slowdown.
   */
  isSafe(settings) {
    return this.state(this.hottestSafeCore, settings).heat > settings.power;
  }

  /**
   * @param {Settings} settings
   * @returns {number} The least whole duty that is safe at this power and inlet; infinite if full duty is not.
   */
  leastSafeDuty({ power, inlet }) {
    for (let duty = SHARED.leastDuty; duty <= 100; duty++) {
      if (this.isSafe({ duty, power, inlet, floor: 0, automatic: false })) return duty;
    }
    return Infinity;
  }
}
