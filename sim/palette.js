// The colours of the air. The stylesheet holds them, so that they follow the page into dark mode.
/* global clamp */
/* exported Palette */

const [COLDEST, HOTTEST, SHADES] = [15, 55, 40];

class Palette {
  /** @param {HTMLElement} root */
  constructor(root) {
    const style = getComputedStyle(root);
    const read = (name) => style.getPropertyValue(name).trim();
    this.key = read("--air-scale");
    this.returning = read("--air-returning");
    this.metal = read("--air-edge");
    this.halo = read("--air-stage");
    const stops = this.key.match(/#\w{6}/g).map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
    const glow = Number(read("--air-glow"));
    this.colors = [];
    /** Red, green, blue and opacity of the glow in each shade. Cool air has next to none. */
    this.glows = new Uint8ClampedArray(SHADES * 4);
    for (let shade = 0; shade < SHADES; shade++) {
      const place = (shade / SHADES) * (stops.length - 1);
      const [low, high] = stops.slice(Math.floor(place));
      const color = low.map((part, channel) => Math.round(part + (high[channel] - part) * (place % 1)));
      this.colors.push(`rgb(${color})`);
      this.glows.set([...color, 255 * glow * clamp((shade / SHADES) * 1.7 - 0.3, 0.12, 1)], shade * 4);
    }
  }

  /**
   * @param {number} temperature
   * @returns {number} Its index among the colours.
   */
  shade(temperature) {
    return clamp(Math.floor(((temperature - COLDEST) / (HOTTEST - COLDEST)) * SHADES), 0, SHADES - 1);
  }

  /** @param {HTMLElement} legend Gets the temperatures along the colour scale. */
  static label(legend) {
    for (let temperature = COLDEST; temperature <= HOTTEST; temperature += 10) {
      legend.appendChild(document.createElement("i")).textContent = temperature + (temperature === HOTTEST ? "+" : "");
    }
  }
}
