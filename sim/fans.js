// The turning blades: those of the fan wall seen edge on, and those of the card seen through it.
/* exported Fans */

const ROTOR_BLADES = 9;
/** A blade of a rotor with a radius of one. */
const BLADE = new Path2D("M.29-.07C.48-.29 .71-.36 .88-.31Q.95-.1 .93.1C.71-.07 .48-.05 .29.07z");

class Fans {
  /**
   * @param {SVGSVGElement} hardware Its housings say where the blades go.
   * @param {number} cell Millimetres to a cell.
   */
  constructor(hardware, cell) {
    const left = hardware.viewBox.baseVal.x;
    const read = (housing, ...names) =>
      names.map((name, index) => (Number(housing.getAttribute(name)) - (index ? 0 : left)) / cell);
    this.wall = [...hardware.querySelectorAll(".fan")].map((fan) => read(fan, "x", "y", "width", "height"));
    this.rotors = [...hardware.querySelectorAll(".rotor")].map((rotor) => read(rotor, "cx", "cy", "r"));
    this.wallTurns = this.rotorTurns = 0;
  }

  /**
   * Far slower than life, or the blades would seem to stand still or run backward.
   * @param {number} duty
   * @param {number} cardSpeed
   * @param {number} seconds
   */
  turn(duty, cardSpeed, seconds) {
    this.wallTurns = (this.wallTurns + (seconds * duty) / 70) % 1;
    this.rotorTurns = (this.rotorTurns + seconds * cardSpeed * 0.6) % 1;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {string} color
   */
  draw(context, color) {
    context.fillStyle = color;
    context.globalAlpha = 0.6;
    context.beginPath();
    for (const [x, y, width, height] of this.wall) {
      // Only the blades above the hub show, crowding together toward the rim.
      const across = (angle) => y + (height / 2) * (1 - 0.92 * Math.cos(Math.min(Math.max(angle, 0), Math.PI)));
      for (let blade = -1; blade < 4; blade++) {
        const angle = ((blade + ((this.wallTurns * 8) % 1)) * Math.PI) / 4;
        context.moveTo(x + 0.2 * width, across(angle));
        context.lineTo(x + 0.2 * width, across(angle + 0.25));
        context.lineTo(x + 0.8 * width, across(angle + 0.75));
        context.lineTo(x + 0.8 * width, across(angle + 0.5));
      }
    }
    context.fill();
    context.globalAlpha = 0.32;
    for (const [x, y, radius] of this.rotors) {
      context.save();
      context.transform(radius, 0, 0, radius, x, y);
      context.rotate(2 * Math.PI * this.rotorTurns);
      for (let blade = 0; blade < ROTOR_BLADES; blade++) {
        context.rotate((2 * Math.PI) / ROTOR_BLADES);
        context.fill(BLADE);
      }
      context.restore();
    }
    context.globalAlpha = 1;
  }
}
