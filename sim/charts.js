// The two small charts, as SVG: the settled core temperature against duty, and its recent history.
/* global clamp */
/* exported CurveChart, HistoryChart */

const MARGIN = { left: 26, right: 8, top: 8, bottom: 19 };
const [HISTORY_SECONDS, HISTORY_STEP] = [300, 2];

class Chart {
  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    this.svg = svg;
  }

  /** Reads the chart's size, apart from drawing, so that no frame waits for layout. */
  fit() {
    [this.width, this.height] = [this.svg.clientWidth, this.svg.clientHeight];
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
    const [least, most] = [Math.min(...temperatures) - 1, Math.max(...temperatures, slowdown + 1.5) + 1];
    const room = this.height - MARGIN.top - MARGIN.bottom;
    const step = [5, 10, 20, 50, 100, 500].find((size) => ((most - least) / size + 1) * 17 <= room) ?? 1000;
    const [low, high] = [Math.floor(least / step) * step, Math.ceil(most / step) * step];
    const [left, right] = [MARGIN.left, this.width - MARGIN.right];
    this.x = (value) => left + (right - left) * clamp((value - ends[0]) / (ends[1] - ends[0]), 0, 1);
    this.y = (value) => MARGIN.top + room * clamp((high - value) / (high - low), 0, 1);
    this.svg.replaceChildren();
    this.add("path", { class: "hot", d: `M${left} ${MARGIN.top}H${right}V${this.y(slowdown)}H${left}z` });
    for (let tick = low; tick <= high; tick += step) {
      this.add("path", { class: "grid", d: `M${left} ${this.y(tick)}H${right}` });
      this.add("text", { x: left - 5, y: this.y(tick) + 3.5, "text-anchor": "end" }, tick);
    }
    for (const [value, text] of ticks) {
      const anchor = value === ends[0] ? "start" : value === ends[1] ? "end" : "middle";
      this.add("text", { x: this.x(value), y: this.height - 4, "text-anchor": anchor }, text);
    }
    this.add("path", { class: "limit", d: `M${left} ${this.y(slowdown)}H${right}` });
  }

  /**
   * @param {string} kind
   * @param {number[][]} points
   */
  line(kind, points) {
    this.add("polyline", { class: kind, points: points.map(([x, y]) => `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`).join(" ") });
  }
}

class CurveChart extends Chart {
  /**
   * @param {ThermalModel} model
   * @param {import("./thermal.js").Settings} settings
   * @param {Object[]} points The measured ones. Each lies on a faint curve for its own power and inlet.
   */
  draw(model, settings, points) {
    const duties = [10, 11, 12, 13, 14, 16, 18, 20, 22, 25, 28, 31, 35, 40, 45, 50, 60, 70, 85, 100];
    const curve = ({ power, inlet }) =>
      duties.map((duty) => [duty, model.settle({ duty, power, inlet, floor: 0, automatic: false }).core]);
    const own = curve(settings);
    const { slowdown } = model.constants;
    const ticks = [10, 25, 50, 75, 100].map((duty) => [duty, `${duty} %`]);
    this.begin([10, 100], ticks, [...own.map(([, core]) => core), ...points.map((point) => point.core)], slowdown);
    this.add("text", { class: "warning", x: this.x(100) - 3, y: this.y(slowdown) - 4, "text-anchor": "end" }, "throttles");
    const few = points.length <= 4;
    if (few) points.forEach((point) => this.line("other", curve(point)));
    this.line("curve", own);
    this.dot = this.add("circle", { class: "now", r: 6.5 });
    for (const point of points) {
      const [x, y] = [this.x(point.duty), this.y(point.core)];
      this.add("path", { class: "measured", d: `M${x} ${y - 4.5}l4.5 4.5-4.5 4.5-4.5-4.5z` });
      if (few) this.add("text", { x: x - 6, y: y + 13, "text-anchor": "end" }, `${Math.round(point.power)} W`);
    }
    const [first, last] = [own[0], own.at(-1)].map(([duty, core]) => `${core.toFixed(0)} °C at ${duty} %`);
    this.svg.setAttribute("aria-label", `Settled core temperature against fan duty: from ${first} to ${last}`);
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
  }
}
