// The two small charts, as SVG: the settled core temperature against duty, and its recent history.
/* global clamp, spell */
/* exported CurveChart, HistoryChart */

const MARGIN = { left: 26, right: 8, top: 8, bottom: 19 };
const [HISTORY_SECONDS, HISTORY_STEP] = [300, 2];
const CURVE_DUTIES = [6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 18, 20, 22, 25, 28, 31, 34, 37, 40, 45, 50, 55, 60, 70, 85, 100];
const MOST_LABELLED_POINTS = 4;

const settledCore = (model, duty, { power, inlet }) => model.settle({ duty, power, inlet, floor: 0, automatic: false }).core;

class Chart {
  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    this.svg = svg;
  }

  /** Reads the chart's size, apart from drawing, so that no frame waits for layout. */
  fit() {
    [this.width, this.height] = [this.svg.clientWidth, this.svg.clientHeight];
    // Paper has another width, and may be laid out before any script hears of it.
    this.svg.setAttribute("viewBox", `0 0 ${this.width} ${this.height}`);
  }

  /**
   * @param {string} tag
   * @param {Object<string, string | number>} attributes
   * @param {string} [text]
   * @returns {SVGElement}
   */
  add(tag, attributes, text = "") {
    const element = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return element;
  }

  /**
   * Empties the chart and draws its axes.
   * @param {number[]} ends Of the horizontal axis.
   * @param {Array<[number, string]>} ticks Along it.
   * @param {number[]} temperatures All that must fit.
   * @param {number} slowdown
   */
  begin(ends, ticks, temperatures, slowdown) {
    const least = Math.min(...temperatures, slowdown) - 1;
    const most = Math.max(...temperatures, slowdown + 1.5) + 1;
    const room = this.height - MARGIN.top - MARGIN.bottom;
    const step = [5, 10, 20, 50, 100, 500].find((size) => ((most - least) / size + 1) * 17 <= room) ?? 1000;
    const [low, high] = [Math.floor(least / step) * step, Math.ceil(most / step) * step];
    Object.assign(this, { low, high });
    const [left, right] = [MARGIN.left, this.width - MARGIN.right];
    this.x = (value) => left + (right - left) * clamp((value - ends[0]) / (ends[1] - ends[0]), 0, 1);
    this.y = (value) => MARGIN.top + room * clamp((high - value) / (high - low), 0, 1);
    this.svg.replaceChildren();
    for (let tick = low; tick <= high; tick += step) {
      this.add("path", { class: "gridline", d: `M${left} ${this.y(tick)}H${right}` });
      this.add("text", { x: left - 5, y: this.y(tick) + 3.5, "text-anchor": "end" }, tick);
    }
    for (const [value, text] of ticks) {
      const anchor = value === ends[0] ? "start" : value === ends[1] ? "end" : "middle";
      this.add("text", { x: this.x(value), y: this.height - 4, "text-anchor": anchor }, text);
    }
    this.add("path", { class: "limit", d: `M${left} ${this.y(slowdown)}H${right}` });
  }

  /**
   * @param {number} slowdown
   * @param {number} core Where the curve ends. If that is just above the line, the label goes below.
   */
  labelLimit(slowdown, core) {
    const line = this.y(slowdown);
    const below = core > slowdown && line - this.y(core) < 18 && this.y(this.low) - line > 12;
    const place = { x: this.width - MARGIN.right - 6, y: line + (below ? 11 : -4), "text-anchor": "end" };
    this.add("text", { class: "warning", ...place }, `throttles at ${slowdown} °C`);
  }

  /**
   * @param {number[][]} points
   * @returns {string} Their places, as SVG takes them.
   */
  place(points) {
    return points.map(([x, y]) => `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`).join(" ");
  }

  /**
   * @param {string} kind
   * @param {number[][]} points
   */
  line(kind, points) {
    this.add("polyline", { class: kind, points: this.place(points) });
  }
}

class CurveChart extends Chart {
  /**
   * @param {Fits} fits Each of its points lies on a faint curve for its own power and inlet.
   * @param {import("./bands.js").Outlook} outlook
   * @param {number} leastDuty
   * @param {number} core At this moment, which may be far from the curve.
   */
  draw(fits, outlook, leastDuty, core) {
    const { power, inlet } = outlook.settings;
    const key = [power, inlet, this.width, this.height].join();
    if (fits === this.drawn?.fits && key === this.drawn.key && this.low <= core && core <= this.high) return;
    this.drawn = { fits, key };

    const { best, points } = fits;
    const { slowdown, spike } = best.constants;
    const duties = [leastDuty, ...CURVE_DUTIES.filter((duty) => duty > leastDuty)];
    const bands = duties.map((duty) => fits.band((model) => settledCore(model, duty, outlook.settings)));
    const along = (end) => bands.map((band, index) => [duties[index], band[end]]);
    const ticks = [leastDuty, 25, 50, 75, 100].map((duty) => [duty, duty === 100 ? "100 %" : duty]);
    const temperatures = [core, bands[0].high, bands.at(-1).low, slowdown - spike, ...points.map((point) => point.core)];
    this.begin([leastDuty, 100], ticks, temperatures, slowdown);

    this.add("polygon", { class: "band", points: this.place([...along("high"), ...along("low").reverse()]) });
    if (spike) this.add("path", { class: "spikes", d: `M${this.x(leastDuty)} ${this.y(slowdown - spike)}H${this.x(100)}` });
    this.drawLeastSafeDuty(outlook.leastSafeDuty, leastDuty);
    const areFew = points.length <= MOST_LABELLED_POINTS;
    for (const point of areFew ? points : []) {
      const curve = duties.map((duty) => [duty, settledCore(best, duty, point)]);
      this.line("other", curve.filter(([, settled]) => this.low <= settled && settled <= this.high));
    }
    this.line("curve", along("best"));
    this.dot = this.add("circle", { class: "now", r: 6.5 });
    for (const point of points) this.drawPoint(point, areFew);
    this.labelLimit(slowdown, bands.at(-1).best);

    const [first, last] = [along("best")[0], along("best").at(-1)].map(([duty, settled]) => `${spell(settled, 1)} °C at ${duty} %`);
    this.svg.setAttribute("aria-label", `Settled core temperature against fan duty: from ${first} to ${last}`);
  }

  /**
   * @param {import("./bands.js").Band} band
   * @param {number} leastDuty
   */
  drawLeastSafeDuty({ low, high }, leastDuty) {
    if (low > 100 || high < leastDuty) return;
    const width = Math.max(this.x(high) - this.x(low), 2);
    this.add("rect", { class: "least", x: this.x(low), y: this.y(this.low) - 4, width, height: 4 });
  }

  /**
   * @param {import("./calibration.js").Point} point
   * @param {boolean} labelled
   */
  drawPoint(point, labelled) {
    const [x, y] = [this.x(point.duty), this.y(point.core)];
    this.add("path", { class: "measured", d: `M${x} ${y - 4.5}l4.5 4.5-4.5 4.5-4.5-4.5z` });
    const hasRoomOnLeft = x > MARGIN.left + 36;
    const hasRoomBelow = y + 13 < this.y(this.low);
    const place = { x: hasRoomOnLeft ? x - 6 : x + 6, y: hasRoomBelow ? y + 13 : y - 3, "text-anchor": hasRoomOnLeft ? "end" : "start" };
    if (labelled) this.add("text", place, `${spell(point.power)} W`);
  }

  /** @param {import("./thermal.js").State} state */
  mark(state) {
    this.dot.setAttribute("cx", this.x(state.duty).toFixed(1));
    this.dot.setAttribute("cy", this.y(state.core).toFixed(1));
  }
}

class HistoryChart extends Chart {
  /** @param {number} core Taken to have held all along. */
  reset(core) {
    this.cores = Array(HISTORY_SECONDS / HISTORY_STEP + 1).fill(core);
    this.waited = 0;
  }

  /**
   * @param {number} core
   * @param {number} seconds Simulated since the last call.
   * @returns {boolean} Whether there is something new to draw.
   */
  record(core, seconds) {
    const samples = Math.floor((this.waited += seconds) / HISTORY_STEP);
    this.waited -= samples * HISTORY_STEP;
    if (!samples || this.cores.every((earlier) => Math.abs(earlier - core) < 0.005)) return false;
    this.cores = [...this.cores, ...Array(samples).fill(core)].slice(-this.cores.length);
    return true;
  }

  /** @param {number} slowdown */
  draw(slowdown) {
    const ticks = [[-HISTORY_SECONDS, `${HISTORY_SECONDS / 60} min ago`], [0, "now"]];
    this.begin([-HISTORY_SECONDS, 0], ticks, this.cores, slowdown);
    this.line("curve", this.cores.map((core, index) => [index * HISTORY_STEP - HISTORY_SECONDS, core]));
    this.add("circle", { class: "now", r: 3.5, cx: this.x(0), cy: this.y(this.cores.at(-1)) });
    this.labelLimit(slowdown, this.cores.at(-1));
  }
}
