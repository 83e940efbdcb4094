// The flow through one view, as a weighted sum of the two fields that Python solved. Lengths are in cells.
/* global clamp, interpolate */
/* exported Flow, Role */

/** The same numbers as in benchtrail/airflow/scene.py. */
const Role = { OPEN: 0, SOLID: 1, INLET: 2, VENT: 3, INTAKE: 4, EXHAUST: 5, SIDE: 6 };

/** The mean speed on screen at full duty, in mm/s: about a fifteenth of life, so that the eye can follow. */
const FULL_SPEED = 250;
/** Below this change of speed within a cell, a short series stands in for the logarithm and the exponential. */
const SLIGHT = 0.05;

/**
 * A bit of air. x and y lie within its cell, from 0 to 1. A sink takes it once its `reach` is used up.
 * @typedef {{column: number, row: number, x: number, y: number, reach: number, temperature: number,
 *   exhaust: boolean}} Parcel
 */

const summed = (differences) => {
  let sum = 0;
  return Float32Array.from(differences, (difference) => (sum += difference));
};

/**
 * @param {number} position
 * @param {number} speed
 * @param {number} ahead The speed at the face that the air is heading for.
 * @param {number} seconds
 * @returns {number} The time to that face: infinite if the air stops short of it, or plainly needs longer.
 */
function timeToFace(position, speed, ahead, seconds) {
  const distance = (speed > 0 ? 1 : 0) - position;
  if (speed * ahead <= 0 || Math.max(Math.abs(speed), Math.abs(ahead)) * seconds < Math.abs(distance)) return Infinity;
  const change = ahead / speed - 1;
  return (distance / speed) * (Math.abs(change) < SLIGHT ? 1 - change * (1 / 2 - change / 3) : Math.log1p(change) / change);
}

/**
 * @param {number} position
 * @param {number} speed
 * @param {number} gradient
 * @param {number} time
 * @returns {number} The position within the cell after that time.
 */
function moved(position, speed, gradient, time) {
  const growth = Math.min(gradient * time, 50);
  const factor = Math.abs(growth) < SLIGHT ? 1 + growth * (1 / 2 + growth / 6) : Math.expm1(growth) / growth;
  return clamp(position + speed * time * factor, 0, 1);
}

class Flow {
  /** @param {Object} packed One view from benchtrail/airflow/fields.py. */
  constructor(packed) {
    this.packed = packed;
    this.rows = packed.rows;
    this.columns = packed.columns;
    this.roles = Uint8Array.from(packed.roles, Number);
    this.heat = Float32Array.from(packed.heatMillionths, (share) => share / 1e6);
    this.chassis = packed.chassis.map(summed);
    this.card = packed.card.map(summed);
    [this.u, this.v] = this.chassis.map((faces) => new Float32Array(faces.length));
    this.cells = Object.values(Role).map(() => []);
    this.roles.forEach((role, cell) => this.cells[role].push(cell));
  }

  /** @param {import("./thermal.js").State} state */
  follow(state) {
    const speed = (FULL_SPEED * state.duty) / 100 / this.packed.cell;
    this.mix(speed, interpolate(this.packed.ratios, state.strain));
    this.inlet = state.inlet;
    this.cardRise = state.card_exhaust - state.intake;
    this.cardMidpoint = state.intake + this.cardRise / 2;
    // Spread over the cells that give off heat, this warms the whole inflow to the model's upstream temperature.
    this.warming = (state.upstream - state.inlet) * this.inflow;
  }

  /**
   * @param {number} speed The mean crossflow, in cells a second.
   * @param {number} ratio The card's flow over the crossflow.
   */
  mix(speed, ratio) {
    if (Math.abs(speed / this.speed - 1) < 1e-3 && Math.abs(ratio / this.ratio - 1) < 1e-3) return;
    [this.speed, this.ratio] = [speed, ratio];
    const scale = speed / this.packed.meanFlow;
    [this.u, this.v].forEach((faces, axis) => {
      const [chassis, card] = [this.chassis[axis], this.card[axis]];
      for (let face = 0; face < faces.length; face++) faces[face] = scale * (chassis[face] + ratio * card[face]);
    });
    this.given = [];
    for (const role of [Role.INLET, Role.EXHAUST]) {
      let sum = 0;
      this.given[role] = this.cells[role].map((cell) => (sum += this.source(cell)));
    }
    this.inflow = this.given[Role.INLET].at(-1);
  }

  /**
   * @param {number} cell
   * @returns {number} What the cell adds to the flow.
   */
  source(cell) {
    const west = cell + Math.floor(cell / this.columns);
    return this.u[west + 1] - this.u[west] + this.v[cell + this.columns] - this.v[cell];
  }

  /**
   * Puts a parcel in the inlet or the card's exhaust.
   * @param {Parcel} parcel
   * @param {number} role
   * @param {number} share Where, from 0 to 1 through all that the source gives out.
   * @param {number} y
   */
  release(parcel, role, share, y) {
    const given = this.given[role];
    const amount = share * given.at(-1);
    const index = given.findIndex((sum) => sum >= amount);
    const before = index ? given[index - 1] : 0;
    this.place(parcel, this.cells[role][index], (amount - before) / (given[index] - before), y);
  }

  /**
   * @param {Parcel} parcel
   * @param {number} cell
   * @param {number} x
   * @param {number} y
   */
  place(parcel, cell, x, y) {
    parcel.column = cell % this.columns;
    parcel.row = Math.floor(cell / this.columns);
    parcel.x = x;
    parcel.y = y;
  }

  /**
   * Moves a parcel exactly, from face to face, as benchtrail/airflow/tracer.py does. No path depends on
   * the length of a frame, and none can enter a solid.
   * @param {Parcel} parcel
   * @param {number} seconds
   * @param {{lineTo: function(number, number): void}} [pen] Follows it, with a corner at every second cell.
   * @returns {number} The role of the sink that took it, or Role.OPEN.
   */
  carry(parcel, seconds, pen) {
    const { u, v, columns, roles, heat } = this;
    let { column, row, x, y } = parcel;
    let sink = Role.OPEN;
    for (let hop = 0; hop < 200; hop++) {
      const cell = row * columns + column;
      const west = u[cell + row];
      const east = u[cell + row + 1];
      const north = v[cell];
      const south = v[cell + columns];
      const speedX = west + (east - west) * x;
      const speedY = north + (south - north) * y;
      const timeX = timeToFace(x, speedX, speedX > 0 ? east : west, seconds);
      const timeY = timeToFace(y, speedY, speedY > 0 ? south : north, seconds);
      const suction = roles[cell] === Role.OPEN ? 0 : west - east + north - south;
      const timeTaken = suction > 0 ? parcel.reach / suction : Infinity;
      const time = Math.min(timeX, timeY, timeTaken, seconds);
      x = moved(x, speedX, east - west, time);
      y = moved(y, speedY, south - north, time);
      if (heat[cell]) parcel.temperature += heat[cell] * this.warming * time;
      if (suction > 0) parcel.reach -= suction * time;
      if (time === timeTaken) sink = roles[cell];
      if (time === timeTaken || time === seconds) break;
      if (hop % 2) pen?.lineTo(column + x, row + y);
      seconds -= time;
      if (time === timeX) {
        column += speedX > 0 ? 1 : -1;
        x = speedX > 0 ? 0 : 1;
      } else {
        row += speedY > 0 ? 1 : -1;
        y = speedY > 0 ? 0 : 1;
      }
    }
    pen?.lineTo(column + x, row + y);
    parcel.column = column;
    parcel.row = row;
    parcel.x = x;
    parcel.y = y;
    return sink;
  }

  /**
   * @param {number} count How many paths to follow from the card's exhaust, each for an equal part of it.
   * @returns {number[][][]} The points of those that come back to its intake.
   */
  returningPaths(count) {
    const paths = [];
    const seconds = 0.5 / (this.speed * (1 + this.ratio));
    for (let index = 0; index < count; index++) {
      const parcel = { column: 0, row: 0, x: 0, y: 0, reach: Math.LN2, temperature: 0, exhaust: true };
      this.release(parcel, Role.EXHAUST, (index + 0.5) / count, 0.5);
      const points = [];
      let sink = Role.OPEN;
      while (sink === Role.OPEN && points.length < 600) {
        points.push([parcel.column + parcel.x, parcel.row + parcel.y]);
        sink = this.carry(parcel, seconds);
      }
      if (sink === Role.INTAKE) paths.push(points);
    }
    return paths;
  }
}
