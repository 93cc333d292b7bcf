// Draws the axis, and a lane for each instance that has something in view.

const AXIS_HEIGHT = 24;
const STATE_HEIGHT = 34;
const ROW_HEIGHT = 17;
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
/** @type {string | null} The lane that is always drawn. */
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

/** The pixels for the lanes' names. */
function gutter() {
  return Math.min(190, Math.round(byId("axis").getBoundingClientRect().width / 4));
}

/** The pixels that time is spread over. */
function plotWidth() {
  return Math.max(100, byId("axis").getBoundingClientRect().width - gutter());
}

/** Maps a range of time to pixels. Only differences become floats, so large times lose nothing. */
class Scale {
  /** @param {Stretch} range */
  constructor(range) {
    this.range = range;
    this.left = gutter();
    this.width = plotWidth();
  }

  /** @param {bigint} from */
  shows(from, until = from) {
    return until >= this.range.from && from <= this.range.from + this.range.length;
  }

  /** @param {bigint} time */
  x(time) {
    const { from, length } = this.range;
    return this.left + (Number(clamp(time - from, 0n, length)) / Number(length)) * this.width;
  }

  /** @param {bigint} from @param {bigint} until */
  bar(from, until) {
    return { x: this.x(from), width: Math.max(1, this.x(until) - this.x(from) - 1) };
  }
}

/** Draws the axis, and returns where its ticks are. @param {Scale} scale */
function drawAxis(scale) {
  const axis = byId("axis");
  const least = view.length / BigInt(Math.ceil(scale.width / 130)) + 1n;
  const power = 10n ** BigInt(least.toString().length - 1);
  const gap = [1n, 2n, 5n].map((factor) => factor * power).find((gap) => gap >= least) ?? 10n * power;
  const zero = run.startText === null ? 0n : runStart;
  const first = view.from <= zero ? zero : zero + ((view.from - zero + gap - 1n) / gap) * gap;
  // Long labels would overlap, so they count from the first tick.
  const isRelative = instant(first + gap).length > 11;
  const base = isRelative ? instant(first) : "";
  byId("base").textContent = visible([run.startText, base].filter(Boolean).join(" "));
  byId("base").hidden = !isRelative && run.startText === null;
  axis.replaceChildren();
  frame(axis, scale.left + scale.width, AXIS_HEIGHT);
  const ticks = [];
  for (let time = first; scale.shows(time); time += gap) {
    const [x, label] = [scale.x(time), isRelative ? `+${duration(time - first)}` : instant(time)];
    shape(axis, "rect", { class: "grid", x, y: AXIS_HEIGHT - 5, width: 1, height: 5 });
    if (x < scale.left + scale.width - 4 * label.length)
      shape(axis, "text", { class: "minor middle", x, y: 14 }, label);
    ticks.push(x);
  }
  return ticks;
}

/** @param {Element} group @param {Scale} scale @param {Stay} stay */
function drawState(group, scale, stay) {
  if (stay.mode === "stopped" || !scale.shows(stay.start, stay.end)) return;
  const bar = scale.bar(stay.start, stay.end);
  const deadline = stay.deadline ? `, deadline ${instant(stay.deadline)}` : "";
  const state = stay.mode === "violated" ? "not judged" : stay.state;
  const tip = `${state} from ${instant(stay.start)} to ${instant(stay.end)}${deadline}`;
  shape(group, "rect", { class: `mark ${stay.mode}`, ...bar, y: 11, height: 20, rx: 2 }, tip);
  const label = fitted(state, bar.width - 12);
  if (label) shape(group, "text", { x: bar.x + 9, y: 25 }, label);
}

/** @param {Element} group @param {Scale} scale @param {Stay} stay @param {(event: number) => number} rowOf */
function drawWindows(group, scale, stay, rowOf) {
  for (const [event, from, until] of stay.windows) {
    const [opens, closes] = [BigInt(from), until ? BigInt(until) : wholeRun.from + wholeRun.length];
    const tip = `${run.events[event]} allowed from ${instant(from)}${until ? ` until just before ${instant(until)}` : " on"}`;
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
  const [x, when] = [scale.x(stay.end), instant(stay.end)];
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
  const rows = STATE_HEIGHT + events.length * ROW_HEIGHT + 5;
  const height = rows + drawPlots(group, scale, lane, rows);
  shape(group, "rect", { class: "grid", width: scale.left + scale.width, height: 1 });
  shape(
    group,
    "rect",
    { class: lane.name === chosenLane ? "chosen" : "panel", y: 11, width: scale.left - 6, height: 20 },
    lane.name,
  );
  shape(group, "text", { class: "strong", x: 4, y: 25 }, fitted(lane.name, scale.left - 14));
  for (const event of events) {
    const label = fitted(run.events[event], scale.left - 14);
    shape(group, "text", { class: "minor end", x: scale.left - 10, y: rowOf(event) + 4 }, label);
  }
  const latched = lane.key === null ? run.monitors[lane.monitor]?.latchedAt : null;
  if (latched && scale.shows(BigInt(latched), runEnd)) {
    const stretch = {
      class: "mark unjudged",
      ...scale.bar(BigInt(latched), runEnd),
      y: 11,
      height: rows - 14,
    };
    shape(group, "rect", stretch, `not judged from ${instant(latched)} on: the monitor had latched`);
    shape(group, "text", { x: stretch.x + 12, y: 25 }, fitted("not judged", stretch.width - 12));
  }
  for (const stay of lane.stays) {
    if (!latched || stay.mode !== "violated") drawState(group, scale, stay);
    drawWindows(group, scale, stay, rowOf);
  }
  for (const deadline of new Set(lane.stays.map((stay) => stay.deadline))) {
    if (deadline === null || !scale.shows(BigInt(deadline))) continue;
    const d = `M${scale.x(BigInt(deadline))} 11l-5 -9h10z`;
    shape(group, "path", { class: "mark due", d }, `deadline ${instant(deadline)}`);
  }
  for (const stay of lane.stays) drawStep(group, scale, stay, rowOf);
  for (const finding of lane.findings.filter((finding) => scale.shows(BigInt(finding.time)))) {
    const [x, kind] = [scale.x(BigInt(finding.time)), finding.kind === "warning" ? "warning" : "violation"];
    shape(group, "rect", { class: `mark ${kind}`, x: x - 0.5, y: 11, width: 1, height: height - 14 });
    const tip = `${kind} at ${timeOf(finding)}: ${finding.message.replaceAll("`", "")}`;
    const diamond = shape(
      group,
      "path",
      { class: `mark finding ${kind}`, d: `M${x} 14l7 7l-7 7l-7 -7z` },
      tip,
    );
    // A drag of the timeline would capture the pointer, and with it the click.
    diamond.addEventListener("pointerdown", (event) => event.stopPropagation());
    diamond.addEventListener("click", () => choose(finding));
  }
  return height;
}

/** By monitor, and then by key. @param {Lane} one @param {Lane} other */
function inOrder(one, other) {
  return one.monitor - other.monitor || one.name.localeCompare(other.name, "en", { numeric: true });
}

/** The chosen lane, then those with findings, then the rest. @param {Scale} scale */
function lanesInView(scale) {
  /** @param {Lane} lane */
  const hasFinding = (lane) => lane.findings.some((finding) => scale.shows(BigInt(finding.time)));
  /** @param {Lane} lane */
  const rank = (lane) => (lane.name === chosenLane ? 0 : 2 - Number(hasFinding(lane)));
  /** @param {Lane} lane */
  const isLatched = (lane) => lane.key === null && Boolean(run.monitors[lane.monitor]?.latchedAt);
  return [...lanes.values()]
    .filter(
      (lane) =>
        hasFinding(lane) || isLatched(lane) || lane.stays.some((stay) => scale.shows(stay.start, stay.end)),
    )
    .map((lane) => ({ lane, rank: rank(lane) }))
    .sort((one, other) => one.rank - other.rank || one.lane.monitor - other.lane.monitor)
    .map(({ lane }) => lane);
}

function drawTimeline() {
  const [svg, scale] = [byId("timeline"), new Scale(view)];
  const shown = lanesInView(scale);
  svg.replaceChildren();
  const behind = shape(svg, "g", {});
  let y = 0;
  for (const lane of shown.slice(0, MOST_LANES).sort(inOrder)) {
    y += drawLane(shape(svg, "g", { class: "lane", transform: `translate(0 ${y})` }), scale, lane);
  }
  if (scale.shows(runEnd)) {
    const after = { ...scale.bar(runEnd, view.from + view.length), height: y };
    shape(behind, "rect", { class: "panel", ...after }, `the run ends at ${instant(runEnd)}`);
  }
  for (const x of drawAxis(scale)) shape(behind, "rect", { class: "grid", x, width: 1, height: y });
  frame(svg, scale.left + scale.width, Math.max(1, y));
  const more = `${counted(shown.length - MOST_LANES, "more instance")} in this stretch: zoom in, or choose a finding.`;
  byId("more").textContent = shown.length ? more : "The page holds no step in this stretch.";
  byId("more").hidden = shown.length > 0 && shown.length <= MOST_LANES;
  const grain = 10n ** BigInt(Math.max(0, view.length.toString().length - 3));
  const ends = [view.from, view.from + view.length].map((time) => (time < 0n ? 0n : time - (time % grain)));
  byId("range").textContent = ends.map(instant).join(" to ");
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
