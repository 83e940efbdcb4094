// The temperature of the air in every cell, carried by the flow. It is the glow behind the particles.
/* global Role */
/* exported HeatField */

class HeatField {
  /** @param {Flow} flow */
  constructor(flow) {
    this.flow = flow;
    this.temperatures = new Float32Array(flow.roles.length);
    this.sweeps = 0;
  }

  /** @param {import("./thermal.js").State} state */
  settle(state) {
    this.temperatures.fill(state.upstream);
    for (let sweep = 0; sweep < 24; sweep++) this.advance(state, 1000);
  }

  /**
   * One implicit upwind step: each cell takes the mean of itself and of what flows in. The sweeps change
   * direction, since the air does not all move one way.
   * @param {import("./thermal.js").State} state
   * @param {number} seconds
   */
  advance(state, seconds) {
    const { u, v, rows, columns, roles, heat, warming } = this.flow;
    const air = this.temperatures;
    const upward = this.sweeps & 1;
    const forward = this.sweeps++ & 2;
    for (let down = 0; down < rows; down++) {
      const row = upward ? rows - 1 - down : down;
      for (let along = 0; along < columns; along++) {
        const cell = row * columns + (forward ? columns - 1 - along : along);
        const role = roles[cell];
        if (role === Role.SOLID) continue;
        const west = Math.max(u[cell + row], 0);
        const east = Math.max(-u[cell + row + 1], 0);
        const north = Math.max(v[cell], 0);
        const south = Math.max(-v[cell + columns], 0);
        const fresh = role === Role.INLET || role === Role.EXHAUST ? this.flow.source(cell) : 0;
        let sum = air[cell] + seconds * (heat[cell] * warming + fresh * (role === Role.INLET ? state.inlet : state.card_exhaust));
        if (west) sum += seconds * west * air[cell - 1];
        if (east) sum += seconds * east * air[cell + 1];
        if (north) sum += seconds * north * air[cell - columns];
        if (south) sum += seconds * south * air[cell + columns];
        air[cell] = sum / (1 + seconds * (west + east + north + south + fresh));
      }
    }
  }
}
