// A formula as a tree, down to its runs and their distributions.
import { address, counted, fileName, make, remark } from "./elements.mjs";

const [WIDTH, HEIGHT] = [420, 60];
const MOST_DRAWN = 6;

export const leaves = (step) => step.children?.flatMap(leaves) ?? [step];

/**
 * @param {object} step As the panel's data has it, where a leaf names its labels and runs by an index.
 * @param {object} data The page's panel data.
 * @returns {object} With `labels` and `sources` in each leaf that reads runs.
 */
export function withSelections(step, data) {
  if (step.children) return { ...step, children: step.children.map((child) => withSelections(child, data)) };
  if (step.of === undefined) return step;
  const { labels, sources } = JSON.parse(data.selections[step.of]);
  return { ...step, labels, sources };
}

/**
 * @param {object} step A leaf that has a distribution.
 * @param {object} data The page's panel data.
 * @returns {HTMLElement} A histogram with the value as a line, and its interval as a band.
 */
export function distribution({ marked, result }, data) {
  const { low, high, log, ends, counts } = data.distributions[marked.in];
  const scale = log ? (x) => Math.log(Math.max(x, low)) : (x) => x;
  const share = (x) => (high > low ? (scale(x) - scale(low)) / (scale(high) - scale(low)) : 0.5);
  const place = (x) => WIDTH * Math.min(Math.max(share(x), 0), 1);
  const [step, tallest] = [WIDTH / counts.length, Math.max(...counts)];
  const bars = counts.map((count, index) =>
    count ? `M${index * step + 1} ${HEIGHT}v-${Math.max((0.92 * HEIGHT * count) / tallest, 2)}h${step - 2}V${HEIGHT}z` : "",
  );
  const [from, to] = marked.interval?.map(place) ?? [];
  const samples = counted(counts.reduce((sum, count) => sum + count), "sample");
  const description = `Histogram of ${samples} from ${ends[0]} to ${ends[1]}, with a mark at ${result}`;
  return make(
    "div.bt-spread",
    make(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": description },
      marked.interval && make("rect.bt-band", { x: from, width: to - from, height: HEIGHT }),
      make("path.bt-bars", { d: bars.join("") }),
      make("line", { x1: place(marked.at), x2: place(marked.at), y1: 0, y2: HEIGHT }),
    ),
    make("div.bt-spread-ends", [ends[0], samples + (log ? ", log scale" : ""), ends[1]].map((text) => make("span", text))),
  );
}

/**
 * @param {object} root The first step.
 * @param {object} data The page's panel data.
 * @returns {HTMLElement[]}
 */
export function tree(root, data) {
  const all = leaves(root);
  const drawn = root.children && !root.converts && all.length <= MOST_DRAWN;
  const link = (path, step) => {
    const line = step.lines ? `#L${step.lines[0]}` : "";
    return [make("a", { href: address(data.sources[path].page) + line }, fileName(path)), " "];
  };
  const chip = ([name, label]) => [make("span.bt-chip", make("span", name), ` ${label}`), " "];
  // Labels that every run has stand once, so that those which differ stand out.
  const reading = all.filter((leaf) => leaf.labels);
  const shared = ([name, label]) => reading.length > 1 && reading.every((leaf) => leaf.labels[name] === label);
  const common = Object.entries(reading[0]?.labels ?? {}).filter(shared);
  const own = (step) => Object.entries(step.labels).filter((label) => !shared(label));
  const branch = (step) =>
    make(
      "li",
      make("strong", step.result),
      ` ${step.words}`,
      step.sources && make("div.bt-from", own(step).map(chip), step.sources.map((path) => link(path, step))),
      drawn && step.marked && distribution(step, data),
      step.children && make("ul", step.children.map(branch)),
    );
  const metrics = [...new Set(all.map((leaf) => leaf.metric).filter(Boolean))];
  const defined = (metric) => remark(make("code", metric), ` ${data.definitions[metric]}`);
  return [make("ul.bt-formula", branch(root)), common.length > 0 && make("p.bt-from.bt-shared", "All from ", common.map(chip)), ...metrics.map(defined)];
}
