// Draws the overview, and a lane for each instance that has something in view.

const GUTTER = 190;
const AXIS_HEIGHT = 24;
const STATE_HEIGHT = 34;
const ROW_HEIGHT = 17;
const OVERVIEW_HEIGHT = 48;
const MOST_LANES = 16;

/** @typedef {{from: bigint, length: bigint}} Stretch */
/** @typedef {Step & {start: bigint, end: bigint}} Stay */
/** @typedef {Instance & {name: string, stays: Stay[], findings: Finding[]}} Lane */

/** A deadline may lie after the run's end. */
const lastOfInterest = run.steps.reduce((last, step) => {
  const deadline = BigInt(step.deadline ?? 0);
  return deadline > last && deadline - runEnd <= runEnd - runStart ? deadline : last;
}, runEnd);

/** @type {Stretch} */
let view = padded(runStart, lastOfInterest);
/** @type {string | null} The lane that is drawn first. */
let chosenLane = null;
const wholeRun = view;
const lanes = gatherLanes();

/** @param {bigint} from @param {bigint} until @returns {Stretch} */
function padded(from, until) {
  const margin = (until - from) / 20n + 5n;
  return { from: from - margin, length: until - from + 2n * margin };
}

function gatherLanes() {
  /** @type {Map<string, Lane>} */
  const all = new Map();
  /** @param {Instance} instance */
  const laneOf = ({ monitor, key }) => {
    const name = instanceName({ monitor, key });
    const lane = all.get(name) ?? { monitor, key, name, stays: [], findings: [] };
    all.set(name, lane);
    return lane;
  };
  for (const step of run.steps)
    laneOf(step).stays.push({ ...step, start: BigInt(step.from), end: BigInt(step.time) });
  for (const finding of run.findings) laneOf(finding).findings.push(finding);
  return all;
}

/** The pixels that time is spread over. */
function plotWidth() {
  return Math.max(100, byId("timeline").getBoundingClientRect().width - GUTTER);
}

/** Maps a range of time to pixels. Only differences become floats, so large times lose nothing. */
class Scale {
  /** @param {Stretch} range */
  constructor(range) {
    this.range = range;
    this.width = plotWidth();
  }

  /** @param {bigint} from */
  shows(from, until = from) {
    return until >= this.range.from && from <= this.range.from + this.range.length;
  }

  /** @param {bigint} time */
  x(time) {
    const { from, length } = this.range;
    return GUTTER + (Number(clamp(time - from, 0n, length)) / Number(length)) * this.width;
  }

  /** @param {bigint} from @param {bigint} until */
  bar(from, until) {
    return { x: this.x(from), width: Math.max(1, this.x(until) - this.x(from) - 1) };
  }
}

/** @param {Element} parent @param {number} x @param {number} y @param {string} kind @param {string} tip */
function diamond(parent, x, y, kind, tip) {
  shape(parent, "path", { class: `mark ${kind}`, d: `M${x} ${y - 7}l7 7l-7 7l-7 -7z` }, tip);
}

/** @param {Element} parent @param {Scale} scale @param {number} height */
function drawAxis(parent, scale, height) {
  const least = view.length / BigInt(Math.ceil(scale.width / 130)) + 1n;
  const power = 10n ** BigInt(least.toString().length - 1);
  const gap = [1n, 2n, 5n].map((factor) => factor * power).find((gap) => gap >= least) ?? 10n * power;
  const first = view.from <= 0n ? 0n : ((view.from + gap - 1n) / gap) * gap;
  // Long labels would overlap, so they count from the first tick.
  const base = duration(first + gap).length > 11 ? first : 0n;
  if (base) shape(parent, "text", { class: "minor", x: 0, y: 14 }, `from ${duration(base)}`);
  for (let time = first; scale.shows(time); time += gap) {
    const x = scale.x(time);
    shape(parent, "rect", { class: "grid", x, y: AXIS_HEIGHT - 5, width: 1, height });
    const label = (base ? "+" : "") + duration(time - base);
    if (x < GUTTER + scale.width - 4 * label.length)
      shape(parent, "text", { class: "minor middle", x, y: 14 }, label);
  }
}

/** @param {Element} group @param {Scale} scale @param {Stay} stay */
function drawState(group, scale, stay) {
  if (stay.mode === "stopped" || !scale.shows(stay.start, stay.end)) return;
  const bar = scale.bar(stay.start, stay.end);
  const deadline = stay.deadline ? `, deadline ${duration(stay.deadline)}` : "";
  const tip = `${stay.state} from ${duration(stay.start)} to ${duration(stay.end)}${deadline}`;
  shape(group, "rect", { class: `mark ${stay.mode}`, ...bar, y: 11, height: 20, rx: 2 }, tip);
  const label = fitted(stay.state, bar.width - 12);
  if (label) shape(group, "text", { x: bar.x + 9, y: 25 }, label);
}

/** @param {Element} group @param {Scale} scale @param {Stay} stay @param {(event: number) => number} rowOf */
function drawWindows(group, scale, stay, rowOf) {
  for (const [event, from, until] of stay.windows) {
    const [opens, closes] = [BigInt(from), until ? BigInt(until) : wholeRun.from + wholeRun.length];
    const tip = `${run.events[event]} allowed from ${duration(from)}${until ? ` until just before ${duration(until)}` : " on"}`;
    /** @param {bigint} start @param {bigint} end @param {string} kind */
    const draw = (start, end, kind) => {
      if (start >= end || !scale.shows(start, end)) return;
      shape(
        group,
        "rect",
        { class: `mark ${kind}`, ...scale.bar(start, end), y: rowOf(event) - 5, height: 10 },
        tip,
      );
    };
    draw(opens, clamp(stay.end, opens, closes), "window");
    // After any other step the next stay has windows of its own.
    if (stay.cause === "violation" || stay.cause === "end")
      draw(clamp(stay.end, opens, closes), closes, "window unreached");
  }
}

/** @param {Element} group @param {Scale} scale @param {Stay} stay @param {(event: number) => number} rowOf */
function drawStep(group, scale, stay, rowOf) {
  if (!scale.shows(stay.end) || stay.cause === "end" || stay.cause === "deadline") return;
  const [x, when] = [scale.x(stay.end), duration(stay.end)];
  if (stay.event === null) {
    shape(
      group,
      "rect",
      { class: "mark control", x: x - 1, y: 11, width: 2, height: 20 },
      `${stay.cause} at ${when}`,
    );
    return;
  }
  const slack = stay.slack ? `, slack ${duration(stay.slack)}` : "";
  const tip = `${run.events[stay.event]} at ${when}: ${stay.cause}${slack}`;
  shape(group, "circle", { class: `mark ${stay.cause}`, cx: x, cy: rowOf(stay.event), r: 4.5 }, tip);
}

/** Returns its height. @param {Element} group @param {Scale} scale @param {Lane} lane */
function drawLane(group, scale, lane) {
  const named = lane.stays.flatMap((stay) => [stay.event, ...stay.windows.map(([event]) => event)]);
  const events = [...new Set(named)].filter((event) => event !== null).sort((one, other) => one - other);
  /** @param {number} event */
  const rowOf = (event) => STATE_HEIGHT + (events.indexOf(event) + 0.5) * ROW_HEIGHT;
  const height = STATE_HEIGHT + events.length * ROW_HEIGHT + 5;
  shape(group, "rect", { class: "grid", width: GUTTER + scale.width, height: 1 });
  shape(group, "rect", { class: "panel", y: 11, width: GUTTER - 6, height: 20 }, lane.name);
  shape(group, "text", { class: "strong", x: 4, y: 25 }, fitted(lane.name, GUTTER - 14));
  for (const event of events) {
    const label = fitted(run.events[event], GUTTER - 14);
    shape(group, "text", { class: "minor end", x: GUTTER - 10, y: rowOf(event) + 4 }, label);
  }
  for (const stay of lane.stays) {
    drawState(group, scale, stay);
    drawWindows(group, scale, stay, rowOf);
  }
  for (const deadline of new Set(lane.stays.map((stay) => stay.deadline))) {
    if (deadline === null || !scale.shows(BigInt(deadline))) continue;
    const d = `M${scale.x(BigInt(deadline))} 11l-5 -9h10z`;
    shape(group, "path", { class: "mark due", d }, `deadline ${duration(deadline)}`);
  }
  for (const stay of lane.stays) drawStep(group, scale, stay, rowOf);
  for (const finding of lane.findings.filter((finding) => scale.shows(BigInt(finding.time)))) {
    const [x, kind] = [scale.x(BigInt(finding.time)), finding.kind === "warning" ? "warning" : "violation"];
    shape(group, "rect", { class: `mark ${kind}`, x: x - 0.5, y: 11, width: 1, height: height - 14 });
    diamond(group, x, 21, kind, `${kind} at ${duration(finding.time)}: ${finding.explanation}`);
  }
  return height;
}

/** The chosen lane, then those with findings, then the rest. @param {Scale} scale */
function lanesInView(scale) {
  /** @param {Lane} lane */
  const hasFinding = (lane) => lane.findings.some((finding) => scale.shows(BigInt(finding.time)));
  /** @param {Lane} lane */
  const rank = (lane) => (lane.name === chosenLane ? 0 : 2 - Number(hasFinding(lane)));
  return [...lanes.values()]
    .filter((lane) => hasFinding(lane) || lane.stays.some((stay) => scale.shows(stay.start, stay.end)))
    .sort((one, other) => rank(one) - rank(other) || one.monitor - other.monitor);
}

function drawTimeline() {
  const [svg, scale] = [byId("timeline"), new Scale(view)];
  const shown = lanesInView(scale);
  svg.replaceChildren();
  const axis = shape(svg, "g", {});
  let y = AXIS_HEIGHT;
  for (const lane of shown.slice(0, MOST_LANES)) {
    y += drawLane(shape(svg, "g", { class: "lane", transform: `translate(0 ${y})` }), scale, lane);
  }
  if (scale.shows(runEnd)) {
    const after = { ...scale.bar(runEnd, view.from + view.length), y: AXIS_HEIGHT, height: y - AXIS_HEIGHT };
    shape(axis, "rect", { class: "panel", ...after }, `the run ends at ${duration(runEnd)}`);
  }
  drawAxis(axis, scale, y - AXIS_HEIGHT + 5);
  if (shown.length === 0 || shown.length > MOST_LANES) {
    const more = `${counted(shown.length - MOST_LANES, "more instance")} in this stretch: zoom in, or choose a finding.`;
    shape(
      svg,
      "text",
      { x: GUTTER, y: y + 24 },
      shown.length ? more : "The page holds no step in this stretch.",
    );
    y += 40;
  }
  svg.setAttribute("height", String(y));
  const grain = 10n ** BigInt(Math.max(0, view.length.toString().length - 3));
  const ends = [view.from, view.from + view.length].map((time) => (time < 0n ? 0n : time - (time % grain)));
  byId("range").textContent = ends.map(duration).join(" to ");
}

/** All monitors' counts, in bins of the widest one's width. Those widths are powers of two. */
function mergedBins() {
  const width = run.monitors
    .map((monitor) => BigInt(monitor.binWidth))
    .reduce((one, other) => (one > other ? one : other), 1n);
  /** @type {Map<bigint, number[]>} */
  const bins = new Map();
  for (const monitor of run.monitors) {
    monitor.bins.forEach((counts, index) => {
      const from = BigInt(run.origin) + ((BigInt(index) * BigInt(monitor.binWidth)) / width) * width;
      bins.set(
        from,
        counts.map((count, which) => count + (bins.get(from)?.[which] ?? 0)),
      );
    });
  }
  return { width, bins };
}

function drawOverview() {
  const [svg, scale, { width, bins }] = [byId("overview"), new Scale(wholeRun), mergedBins()];
  const most = Math.max(1, ...[...bins.values()].map(([events]) => events));
  svg.replaceChildren();
  svg.setAttribute("height", String(OVERVIEW_HEIGHT));
  shape(svg, "rect", { class: "panel", x: GUTTER, width: scale.width, height: OVERVIEW_HEIGHT });
  for (const [label, y] of /** @type {const} */ ([
    ["findings", 11],
    ["events in the whole run", 28],
    ["steps on this page", 45],
  ])) {
    shape(svg, "text", { class: "minor end", x: GUTTER - 10, y }, label);
  }
  for (const [from, [events, violations, warnings]] of bins) {
    const x = scale.x(from);
    const bar = { x, width: Math.max(2, scale.x(from + width) - x) };
    const tip = `${duration(width)} from ${duration(from)}: ${counted(events, "event")}, ${counted(violations, "violation")}, ${counted(warnings, "warning")}`;
    const height = Math.ceil((24 * events) / most);
    if (events) shape(svg, "rect", { class: "mark amount", ...bar, y: 38 - height, height }, tip);
    if (violations || warnings)
      shape(
        svg,
        "rect",
        { class: `mark ${violations ? "violation" : "warning"}`, ...bar, y: 2, height: 10 },
        tip,
      );
  }
  const pixels = new Set(run.steps.map((step) => Math.round(scale.x(BigInt(step.time)))));
  shape(svg, "path", { class: "mark control", d: [...pixels].map((x) => `M${x} 41h2v4h-2z`).join("") });
  shape(svg, "rect", {
    id: "viewport",
    class: "viewport",
    y: 0.5,
    height: OVERVIEW_HEIGHT - 1,
    "pointer-events": "none",
  });
}

/** Shows `range`, or the nearest to it that stays within the run. @param {Stretch} range */
function show(range) {
  const length = clamp(range.length, 10n, wholeRun.length);
  view = { from: clamp(range.from, wholeRun.from, wholeRun.from + wholeRun.length - length), length };
  const { x, width } = new Scale(wholeRun).bar(view.from, view.from + length);
  byId("viewport").setAttribute("x", String(x));
  byId("viewport").setAttribute("width", String(width));
  drawTimeline();
}

/** Shows an instance's last few steps up to `time`. @param {Instance} instance @param {string} time */
function showAround(instance, time) {
  chosenLane = instanceName(instance);
  const at = BigInt(time);
  const stays = (lanes.get(chosenLane)?.stays ?? [])
    .filter((stay) => stay.start < at || stay.end === at)
    .slice(-6);
  // Steps that were kept for another finding may lie far back.
  while (stays.some((stay, index) => index > 0 && stay.start > stays[index - 1].end)) stays.shift();
  const before = at - (stays[0]?.start ?? at) || wholeRun.length / 20n;
  const deadline = BigInt(stays.find((stay) => stay.end >= at)?.deadline ?? at);
  show(padded(at - before, clamp(deadline, at + before / 3n, at + 4n * before)));
}
