// The run's data, and how text and times get on the page. The scripts are joined into one, this one first.

/**
 * Times, durations and keys are decimal strings, and are computed with as BigInt.
 * @typedef {{monitor: number, key: string | null}} Instance
 * @typedef {Instance & {from: string, time: string, mode: string, state: string, deadline: string | null,
 *   cause: string, event: number | null, slack: string | null,
 *   windows: [event: number, from: string, until: string | null][]}} Step
 * @typedef {Instance & {kind: string, time: string, index: number | null, state: string, values: string[],
 *   explanation: string, place: string, source: string}} Finding
 * @typedef {{name: string, verdict: string, events: number, violations: number, warnings: number,
 *   binWidth: string, bins: [events: number, violations: number, warnings: number][],
 *   closest: {slack: string, time: string, key: string | null} | null,
 *   slack: [from: string, until: string, count: number][]}} Monitor
 * @typedef {{spec: string, trace: string, start: string, end: string, origin: string, eventCount: number,
 *   stepCount: number, notes: string[], events: string[], monitors: Monitor[], findings: Finding[],
 *   groups: {first: Finding, last: string, count: number}[], steps: Step[]}} Run
 */

/** @type {Run} */
const run = JSON.parse(byId("data").textContent ?? "");
const runStart = BigInt(run.start);
const runEnd = BigInt(run.end);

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
  return run.monitors[monitor].name + (key === null ? "" : `[${key}]`);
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
