// Draws one view in layers: the glow of the air, the trails of its particles, the loop of returning exhaust, and marks.
/* global SHARED, Fans, Flow, HeatField, Particles, Role, clamp */
/* exported View */

const PARTICLES = { plan: 2200, section: 750 };
const RETURNING_PATHS = { plan: 30, section: 24 };
// Trails fade in fixed steps: a smaller step would be lost in the eight bits of a canvas.
const [FADE_SECONDS, FADE] = [1 / 30, 0.085];
const GLOW_SECONDS = 1 / 15;
const [RING_SECONDS, RING_GAP] = [1.3, 0.16];

class View {
  /** @param {HTMLElement} frame */
  constructor(frame) {
    this.name = frame.dataset.view;
    this.flow = new Flow(SHARED.fields[this.name]);
    this.field = new HeatField(this.flow);
    this.particles = new Particles(this.flow, PARTICLES[this.name]);
    this.particles.onLeave = (particle) => this.addRing(particle);
    const layer = (name) => frame.querySelector(`[data-layer="${name}"]`).getContext("2d");
    [this.glow, this.trails, this.loop, this.marks] = ["heat", "trails", "loop", "marks"].map(layer);
    Object.assign(this.glow.canvas, { width: this.flow.columns, height: this.flow.rows });
    this.image = this.glow.createImageData(this.flow.columns, this.flow.rows);
    this.fans = new Fans(frame.querySelector("svg"), this.flow.packed.cell);
    this.time = this.unfaded = this.glowed = 0;
    this.rings = [];
  }

  /** @returns {boolean} Whether the canvases had to change size, which empties them. */
  fit() {
    const shown = this.trails.canvas.clientWidth;
    const width = Math.round(shown * Math.min(devicePixelRatio, 3));
    if (!shown || width === this.width) return false;
    this.width = width;
    /** The size of a CSS pixel in cells, which are the unit of all drawing. */
    this.pixel = this.flow.columns / shown;
    this.weight = this.pixel * clamp(shown / 720, 0.62, 1.15);
    // A line of one device pixel is drawn several times faster than any wider one.
    const hairline = (0.98 * this.flow.columns) / width;
    this.trailWidth = this.weight < 1.5 * hairline ? Math.min(hairline, this.weight) : this.weight * 0.85;
    for (const context of [this.trails, this.loop, this.marks]) {
      Object.assign(context.canvas, { width, height: Math.round((width * this.flow.rows) / this.flow.columns) });
      context.scale(width / this.flow.columns, context.canvas.height / this.flow.rows);
    }
    return true;
  }

  /** Makes each layer one picture. Chromium would print every stroke and fade, in a PDF that hangs its viewer. */
  flatten() {
    for (const context of [this.glow, this.trails, this.loop, this.marks]) {
      const { width, height } = context.canvas;
      const copy = Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
      copy.drawImage(context.canvas, 0, 0);
      context.putImageData(copy.getImageData(0, 0, width, height), 0, 0);
    }
  }

  /** @param {import("./thermal.js").State} state */
  follow(state) {
    this.flow.follow(state);
    // Fast air leaves long trails, which would bury the hardware at full strength.
    this.ink = clamp(30 / state.duty, 0.4, 1);
  }

  /**
   * Draws the air as it is once nothing changes any more.
   * @param {import("./thermal.js").State} state
   * @param {Palette} palette
   */
  settle(state, palette) {
    this.follow(state);
    this.field.settle(state);
    this.particles.scatter(this.field.temperatures);
    this.rings = [];
    this.time = this.unfaded = this.glowed = 0;
    this.tracedRatio = NaN;
    this.trails.clearRect(0, 0, this.flow.columns, this.flow.rows);
    for (let step = 0; step < 22; step++) this.move(FADE_SECONDS, palette);
    this.drawGlow(palette);
    this.drawMarks(palette);
  }

  /**
   * @param {import("./thermal.js").State} state
   * @param {number} cardSpeed
   * @param {number} seconds
   * @param {Palette} palette
   */
  advance(state, cardSpeed, seconds, palette) {
    this.follow(state);
    this.move(seconds, palette);
    if (this.time - this.glowed >= GLOW_SECONDS) {
      this.field.advance(state, this.time - this.glowed);
      this.glowed = this.time;
      this.drawGlow(palette);
    }
    this.fans.turn(state.duty, cardSpeed, seconds);
    this.drawMarks(palette);
  }

  /**
   * Moves the particles, and adds the way that they came to the trails.
   * @param {number} seconds
   * @param {Palette} palette
   */
  move(seconds, palette) {
    const { trails } = this;
    this.time += seconds;
    const fades = Math.floor((this.unfaded += seconds) / FADE_SECONDS + 1e-6);
    if (fades) {
      this.unfaded -= fades * FADE_SECONDS;
      trails.globalCompositeOperation = "destination-out";
      trails.globalAlpha = 1 - (1 - FADE) ** fades;
      trails.fillRect(0, 0, this.flow.columns, this.flow.rows);
      trails.globalCompositeOperation = "source-over";
    }
    const byShade = palette.colors.map(() => []);
    for (const particle of this.particles.all) byShade[palette.shade(particle.temperature)].push(particle);
    trails.lineCap = "square";
    trails.lineJoin = "bevel";
    trails.lineWidth = this.trailWidth;
    byShade.forEach((particles, shade) => {
      if (!particles.length) return;
      const warmth = shade / byShade.length;
      trails.beginPath();
      this.particles.advance(seconds, particles, trails);
      trails.strokeStyle = palette.colors[shade];
      trails.globalAlpha = Math.min(0.65 + warmth, 1) * clamp(this.ink + warmth ** 2, 0, 1);
      trails.stroke();
    });
  }

  /** @param {Palette} palette */
  drawGlow(palette) {
    const pixels = new Uint32Array(this.image.data.buffer);
    const glows = new Uint32Array(palette.glows.buffer);
    const { roles } = this.flow;
    const { temperatures } = this.field;
    for (let cell = 0; cell < pixels.length; cell++) {
      pixels[cell] = roles[cell] === Role.SOLID ? 0 : glows[palette.shade(temperatures[cell])];
    }
    this.glow.putImageData(this.image, 0, 0);
  }

  /** @param {Object} particle Of the many that leave the section, a few get a ring. */
  addRing(particle) {
    if (this.rings.length && this.time - this.rings.at(-1).born < RING_GAP) return;
    const [x, y] = [particle.column + particle.x, Math.max(particle.row + particle.y, 1.6)];
    if (this.rings.some((ring) => Math.hypot(ring.x - x, ring.y - y) < 3)) return;
    this.rings.push({ x, y, born: this.time, temperature: particle.temperature });
  }

  /** @param {Palette} palette */
  drawMarks(palette) {
    const { marks } = this;
    marks.clearRect(0, 0, this.flow.columns, this.flow.rows);
    if (!(Math.abs(this.flow.ratio / this.tracedRatio - 1) < 0.004)) this.drawLoop(palette);
    this.fans.draw(marks, palette.metal);
    this.drawArrows(palette);
    this.rings = this.rings.filter((ring) => this.time - ring.born < RING_SECONDS);
    for (const ring of this.rings) {
      const age = (this.time - ring.born) / RING_SECONDS;
      marks.globalAlpha = Math.min(2.5 * (1 - age), 1);
      marks.beginPath();
      marks.arc(ring.x, ring.y, 0.7 + 0.8 * age, 0, 2 * Math.PI);
      marks.fillStyle = palette.halo;
      marks.fill();
      marks.strokeStyle = marks.fillStyle = palette.colors[palette.shade(ring.temperature)];
      marks.lineWidth = 1.5 * this.weight;
      marks.stroke();
      marks.beginPath();
      marks.arc(ring.x, ring.y, 0.26, 0, 2 * Math.PI);
      marks.fill();
    }
    marks.globalAlpha = 1;
  }

  /**
   * Each line is an equal part of the exhaust, on its way back into the card.
   * @param {Palette} palette
   */
  drawLoop(palette) {
    const { loop, flow } = this;
    this.tracedRatio = flow.ratio;
    const [, leastRatio] = flow.packed.ratios[1];
    this.returning = flow.ratio > leastRatio ? flow.returningPaths(RETURNING_PATHS[this.name]) : [];
    loop.clearRect(0, 0, flow.columns, flow.rows);
    loop.beginPath();
    for (const points of this.returning) points.forEach(([x, y], at) => loop[at ? "lineTo" : "moveTo"](x, y));
    loop.lineCap = loop.lineJoin = "round";
    for (const [color, width, opacity] of [[palette.halo, 5, 0.6], [palette.returning, 1.7, 1]]) {
      Object.assign(loop, { strokeStyle: color, lineWidth: width * this.weight, globalAlpha: opacity });
      loop.stroke();
    }
  }

  /** @param {Palette} palette */
  drawArrows(palette) {
    const { marks } = this;
    const size = 5.5 * this.weight;
    marks.fillStyle = palette.returning;
    marks.beginPath();
    this.returning.forEach((points, index) => {
      for (const offset of [0, 0.5]) {
        const place = ((this.time * 0.22 + offset + index * 0.19) % 1) * (points.length - 1);
        const [from, to] = [points[Math.floor(place)], points[Math.floor(place) + 1]];
        const [x, y] = from.map((start, axis) => start + (to[axis] - start) * (place % 1));
        const heading = Math.atan2(to[1] - from[1], to[0] - from[0]);
        [0, 2.4, -2.4].forEach((turn, corner) => {
          marks[corner ? "lineTo" : "moveTo"](x + size * Math.cos(heading + turn), y + size * Math.sin(heading + turn));
        });
      }
    });
    marks.fill();
  }
}
