// Particles that ride the flow and carry heat. They are spread evenly, so a count of them measures the air.
/* global Role */
/* exported Particles */

class Particles {
  /**
   * @param {Flow} flow
   * @param {number} count
   */
  constructor(flow, count) {
    this.flow = flow;
    const particle = () => ({ column: 0, row: 0, x: 0.5, y: 0.5, reach: 0.5, temperature: 0.5, exhaust: false });
    this.all = Array.from({ length: count }, particle);
    /** Called with each particle of exhaust that leaves the plane of the view. */
    this.onLeave = () => {};
  }

  /** @returns {number} From a seeded sequence within (0, 1), so that equal settings give an equal picture. */
  random() {
    this.seed = (this.seed * 48271) % 2147483647;
    return this.seed / 2147483647;
  }

  /** @param {ArrayLike<number>} temperatures Of the air in each cell. */
  scatter(temperatures) {
    const { flow } = this;
    const cells = flow.cells.filter((_, role) => role !== Role.SOLID).flat();
    this.seed = 1234567;
    this.ingested = this.reingested = 0;
    for (const particle of this.all) {
      const cell = cells[Math.floor(this.random() * cells.length)];
      flow.place(particle, cell, this.random(), this.random());
      particle.reach = -Math.log(this.random());
      particle.temperature = temperatures[cell];
      particle.exhaust = temperatures[cell] > flow.cardMidpoint;
    }
  }

  /**
   * @param {number} seconds
   * @param {Object[]} [particles] All of them, unless some are named.
   * @param {CanvasPath} [pen] Draws the way that each goes.
   */
  advance(seconds, particles = this.all, pen = undefined) {
    for (const particle of particles) {
      pen?.moveTo(particle.column + particle.x, particle.row + particle.y);
      const sink = this.flow.carry(particle, seconds, pen);
      if (sink !== Role.OPEN) this.renew(particle, sink);
    }
  }

  /**
   * The card mixes and warms what it takes in. What leaves the view comes in again at the front.
   * @param {Object} particle
   * @param {number} sink
   */
  renew(particle, sink) {
    const { flow } = this;
    const ingested = sink === Role.INTAKE;
    if (ingested) this.ingested++;
    if (ingested && particle.exhaust) this.reingested++;
    if (sink === Role.SIDE && particle.exhaust) this.onLeave(particle);
    flow.release(particle, ingested ? Role.EXHAUST : Role.INLET, this.random(), this.random());
    particle.temperature = ingested ? particle.temperature + flow.cardRise : flow.inlet;
    particle.exhaust = ingested;
    particle.reach = -Math.log(this.random());
  }
}
