// The flow through one view, as a weighted sum of the two fields that Python solved. Lengths are in cells.
/* global clamp, interpolate */
/* exported Flow, Role */

/** The same numbers as in benchtrail/airflow/scene.py. */
const Role = { OPEN: 0, SOLID: 1, INLET: 2, VENT: 3, INTAKE: 4, EXHAUST: 5, SIDE: 6 };

/** The mean speed on screen at full duty, in mm/s: about a fifteenth of life, so that the eye can follow. */
const FULL_SPEED = 250;

/**
 * A bit of air. x and y lie within its cell, from 0 to 1. A sink takes it once its `reach` is used up.
 * @typedef {{column: number, row: number, x: number, y: number, reach: number, temperature: number}} Parcel
 */

const summed = (differences) => {
  let sum = 0;
  return Float32Array.from(differences, (difference) => (sum += difference));
};

/**
 * @param {number} position
 * @param {number} speed
 * @param {number} ahead The speed at the face that the air is heading for.
 * @returns {number} The time to that face: infinite if the air stops short of it.
 */
function timeToFace(position, speed, ahead) {
  if (speed * ahead <= 0) return Infinity;
  const change = ahead / speed - 1;
  return (((speed > 0 ? 1 : 0) - position) / speed) * (Math.abs(change) < 1e-6 ? 1 : Math.log1p(change) / change);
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
  return clamp(position + speed * time * (Math.abs(growth) < 1e-3 ? 1 + growth / 2 : Math.expm1(growth) / growth), 0, 1);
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
   * @param {{lineTo: function(number, number): void}} [pen] Follows it, cell by cell.
   * @returns {number} The role of the sink that took it, or Role.OPEN.
   */
  carry(parcel, seconds, pen) {
    const { u, v, columns, roles } = this;
    for (let hop = 0; hop < 200; hop++) {
      const cell = parcel.row * columns + parcel.column;
      const west = u[cell + parcel.row];
      const east = u[cell + parcel.row + 1];
      const north = v[cell];
      const south = v[cell + columns];
      const speedX = west + (east - west) * parcel.x;
      const speedY = north + (south - north) * parcel.y;
      const timeX = timeToFace(parcel.x, speedX, speedX > 0 ? east : west);
      const timeY = timeToFace(parcel.y, speedY, speedY > 0 ? south : north);
      const suction = roles[cell] === Role.OPEN ? 0 : Math.max(west - east + north - south, 0);
      const timeTaken = suction > 0 ? parcel.reach / suction : Infinity;
      const time = Math.min(timeX, timeY, timeTaken, seconds);
      parcel.x = moved(parcel.x, speedX, east - west, time);
      parcel.y = moved(parcel.y, speedY, south - north, time);
      parcel.temperature += this.heat[cell] * this.warming * time;
      parcel.reach -= suction * time;
      pen?.lineTo(parcel.column + parcel.x, parcel.row + parcel.y);
      if (time === timeTaken) return roles[cell];
      if (time === seconds) break;
      seconds -= time;
      if (time === timeX) {
        parcel.column += Math.sign(speedX);
        parcel.x = speedX > 0 ? 0 : 1;
      } else {
        parcel.row += Math.sign(speedY);
        parcel.y = speedY > 0 ? 0 : 1;
      }
    }
    return Role.OPEN;
  }

  /**
   * @param {number} count How many paths to follow from the card's exhaust, each for an equal part of it.
   * @returns {number[][][]} The points of those that come back to its intake.
   */
  returningPaths(count) {
    const paths = [];
    const seconds = 0.5 / (this.speed * (1 + this.ratio));
    for (let index = 0; index < count; index++) {
      const parcel = { column: 0, row: 0, x: 0, y: 0, reach: Math.LN2, temperature: 0 };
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
