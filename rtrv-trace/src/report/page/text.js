// The run's data, and how text and times get on the page. The scripts are joined into one, this one first.

/**
 * Times, durations and keys are decimal strings, and are computed with as BigInt.
 * @typedef {{monitor: number, key: string | null}} Instance
 * @typedef {[height: number, text: string]} Point
 * @typedef {Instance & {from: string, time: string, mode: string, state: string, deadline: string | null,
 *   cause: string, event: number | null, slack: string | null, values: (Point | null)[],
 *   windows: [event: number, from: string, until: string | null][]}} Step
 * @typedef {[number: number, text: string] | null} TraceLine
 * @typedef {Instance & {kind: string, time: string, timeText: string | null, index: number | null, state: string,
 *   values: string[], message: string, explanation: string, aftermath: string | null, missedBy: string | null,
 *   place: string, source: string, line: TraceLine, lineBefore: TraceLine}} Finding
 * @typedef {{name: string, verdict: string, shortfall: string | null, isVacuous: boolean, events: number,
 *   violations: number, warnings: number, unjudged: number, latchedAt: string | null, triggered: number | null,
 *   open: number, binWidth: string, bins: number[][], closest: {time: string, key: string | null} | null,
 *   worst: string | null, p99: string | null, p50: string | null, plots: {name: string, limits: Point[]}[],
 *   slack: [from: string, until: string, count: number][]}} Monitor
 * @typedef {{trace: string, sha256: string | null, start: string, end: string, startText: string | null,
 *   endText: string | null, origin: string, eventCount: number, stepCount: number, notes: string[],
 *   events: string[], keys: Record<string, string>, monitors: (Monitor | null)[], findings: Finding[],
 *   groups: {first: Finding, last: string, count: number}[], steps: Step[]}} Run
 * @typedef {{name: string, sha256?: string | null}} Source
 * @typedef {{kind: string, text: string, file: string, line: number, source: string, count: number,
 *   slack_ns?: number}} Item
 * @typedef {{provenance: {rtrv_version: string, command: string, spec: Source, other_files: Source[],
 *     constants: {name: string, value: string, overridden: boolean, written?: string}[]},
 *   requirements: {id: string, result: string, monitors: string[]}[],
 *   totals: {monitor: string, description: string, requirements: string[], triggered: number | null}[],
 *   coverage: {monitor: string, items: Item[]}[] | null}} About
 */

/** @type {Run & {others: Run[], about: About}} */
const data = JSON.parse(byId("data").textContent ?? "");
const about = data.about;
/** @type {Run[]} */
const runs = [data, ...data.others];
const run = runs[Number(address().get("trace")) - 1] ?? data;
const runStart = BigInt(run.start);
const runEnd = BigInt(run.end);
/** Those that were checked, each with its position in the spec. */
const monitors = run.monitors.flatMap((monitor, index) => (monitor ? [{ ...monitor, index }] : []));

/** What follows the `#`. */
function address() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** Spells out the characters that would be invisible, or would reorder their neighbours. @param {string} text */
function visible(text) {
  return text.replace(
    /(?!\t)[\p{Cc}\p{Bidi_Control}]/gu,
    (found) => `\\u{${found.charCodeAt(0).toString(16)}}`,
  );
}

/** @param {string} tag @param {string} className @param {...(string | Node)} children */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return made;
}

/** @param {string} id @param {(string | Node)[]} children */
function fill(id, children) {
  byId(id).replaceChildren(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
}

/** @param {() => void} act @param {...(string | Node)} label */
function button(act, ...label) {
  const made = element("button", "", ...label);
  made.addEventListener("click", act);
  return made;
}

/** A text with its parts between backticks in the style of code. @param {string} text */
function styled(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));
}

/** Gives a drawing its size, and has it scale to any other width, as on paper. @param {Element} svg @param {number} width @param {number} height */
function frame(svg, width, height) {
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
}

/**
 * Adds an SVG element. `text` is the content of a text, and the tooltip of anything else.
 * @param {Element} parent @param {string} tag @param {Record<string, string | number>} attributes
 */
function shape(parent, tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  if (tag === "text" || tag === "title") made.textContent = visible(text);
  else if (text) shape(made, "title", {}, text);
  parent.append(made);
  return made;
}

/** Exact, as specs write it: `1.5ms`. @param {bigint | string} nanoseconds @returns {string} */
function duration(nanoseconds) {
  const value = BigInt(nanoseconds);
  if (value < 0n) return `-${duration(-value)}`;
  const power = Math.min(3, Math.floor((value.toString().length - 1) / 3));
  const scale = 1000n ** BigInt(power);
  const fraction = (value % scale)
    .toString()
    .padStart(3 * power, "0")
    .replace(/0+$/, "");
  return `${value / scale}${fraction && "."}${fraction}${["ns", "us", "ms", "s"][power]}`;
}

/** Where the trace has dates or times of day, this counts from the run's start. @param {bigint | string} time */
function instant(time) {
  if (run.startText === null) return duration(time);
  const offset = BigInt(time) - runStart;
  return (offset < 0n ? "" : "+") + duration(offset);
}

/** As the trace writes it. @param {Finding} finding */
function timeOf({ time, timeText }) {
  return timeText ?? duration(time);
}

/** @param {number} count */
function grouped(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Instance} instance */
function instanceName({ monitor, key }) {
  return run.monitors[monitor]?.name + (key === null ? "" : `[${run.keys[key] ?? key}]`);
}

/** As much of `text` as fits in about `width` pixels. @param {string} text @param {number} width */
function fitted(text, width) {
  const room = Math.floor(width / 7);
  if (text.length <= room) return text;
  return room < 3 ? "" : `${text.slice(0, room - 1)}…`;
}

/** @param {bigint} value @param {bigint} least @param {bigint} most */
function clamp(value, least, most) {
  if (value < least) return least;
  return value > most ? most : value;
}
