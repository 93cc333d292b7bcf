// Fills in the verdicts, the findings and the histograms, and starts the page.

/** @param {string} id @param {Node[]} children */
function fill(id, children) {
  byId(id).replaceChildren(...children);
}

/** @param {() => void} act @param {...(string | Node)} label */
function button(act, ...label) {
  const made = element("button", "", ...label);
  made.addEventListener("click", act);
  return made;
}

/** @param {Monitor} monitor @param {number} index */
function verdictRow({ name, verdict, events, violations, warnings, closest }, index) {
  const reveal = () => {
    if (closest) showAround({ monitor: index, key: closest.key }, closest.time);
    byId("timeline").scrollIntoView({ block: "nearest" });
  };
  return element(
    "tr",
    "",
    element("td", "", name),
    element("td", `is-${verdict}`, verdict),
    ...[events, violations, warnings].map((count) => element("td", "number", grouped(count))),
    element(
      "td",
      "",
      closest ? button(reveal, `${duration(closest.slack)} at ${duration(closest.time)}`) : "none",
    ),
  );
}

/** @param {Finding} finding */
function kindOf({ kind }) {
  return kind === "warning"
    ? element("span", "is-warning", kind)
    : element("span", "is-violated", `${kind} violation`);
}

/** @param {number} index */
function choose(index) {
  const finding = run.findings[index];
  byId("findings")
    .querySelectorAll("button")
    .forEach((own, place) => {
      own.setAttribute("aria-current", String(place === index));
    });
  const facts = [`${finding.time} ns`, ...finding.values];
  if (finding.index !== null) facts.push(`event index ${finding.index}`);
  const state = finding.state && ` in ${finding.state}`;
  fill("detail", [
    element("h3", "", `${instanceName(finding)}: `, kindOf(finding), ` at ${duration(finding.time)}${state}`),
    element("p", "", finding.explanation),
    element("pre", "", element("span", "quiet", `${finding.place}  `), finding.source),
    element("p", "quiet", facts.join(" · ")),
  ]);
  showAround(finding, finding.time);
}

/** @param {Finding} finding @param {number} index */
function findingItem(finding, index) {
  const label = [`${duration(finding.time)} · ${instanceName(finding)} · `, kindOf(finding)];
  return element(
    "li",
    "",
    button(() => choose(index), ...label),
  );
}

/** @param {Run["groups"][number]} group */
function groupRow({ first, last, count }) {
  return element(
    "tr",
    "",
    element("td", "", run.monitors[first.monitor].name),
    element("td", "", kindOf(first), first.state && ` in ${first.state}`),
    element("td", "number", grouped(count)),
    ...[duration(first.time), duration(last), `${first.explanation} (${first.place})`].map((text) =>
      element("td", "", text),
    ),
  );
}

/** @param {Monitor} monitor */
function histogram({ name, slack }) {
  const [left, width, height] = [30, 330, 90];
  const total = slack.reduce((sum, [, , count]) => sum + count, 0);
  const note = total ? counted(total, "event") : "no event had slack";
  const figure = element("div", "", element("h3", "", name, element("span", "quiet", ` · ${note}`)));
  if (!total) return figure;
  const svg = shape(figure, "svg", {
    width: width + 2 * left,
    height: height + 36,
    role: "img",
    "aria-label": `Slack of ${name}`,
  });
  const [most, gap] = [Math.max(...slack.map(([, , count]) => count)), Math.min(80, width / slack.length)];
  const tallest = slack.findIndex(([, , count]) => count === most);
  slack.forEach(([from, until, count], index) => {
    const tall = count && Math.max(2, (height * count) / most);
    const bar = { x: left + index * gap, y: 16 + height - tall, width: Math.max(1, gap - 1), height: tall };
    const tip = `${counted(count, "event")} with ${duration(from)} to just under ${duration(until)}`;
    if (count) shape(svg, "rect", { class: "mark amount", ...bar }, tip);
    if (index === tallest) shape(svg, "text", { class: "middle", x: bar.x + gap / 2, y: 12 }, grouped(count));
  });
  shape(svg, "rect", { class: "grid", x: left, y: 16 + height, width: gap * slack.length, height: 1 });
  const bounds = [slack[0][0], ...slack.map(([, until]) => until)];
  for (let index = 0; index < bounds.length; index += Math.ceil(70 / gap)) {
    const rounded = BigInt(Number(Number(bounds[index]).toPrecision(3)));
    shape(svg, "text", { class: "minor middle", x: left + index * gap, y: height + 31 }, duration(rounded));
  }
  return figure;
}

/** Says what the page does not hold. */
function describeLimits() {
  const total = run.groups.reduce((sum, group) => sum + group.count, 0);
  const listed = run.findings.length;
  byId("findings-section").hidden = total === 0;
  byId("groups-section").hidden = total === listed;
  if (total > listed) {
    byId("left-out").textContent =
      `${grouped(listed)} of ${grouped(total)} are listed: the first ones, and the first of each kind. All are counted in the overview and under the timeline.`;
  }
  if (run.steps.length < run.stepCount) {
    byId("kept").textContent =
      `The page holds ${grouped(run.steps.length)} of ${counted(run.stepCount, "step")}: the run's two ends, those around each listed finding, and those up to each least slack. A blank stretch may have had steps that were left out.`;
  }
}

function start() {
  document.title = visible(`${run.trace} against ${run.spec}`);
  byId("title").textContent = document.title;
  byId("summary").textContent =
    `${counted(run.eventCount, "event")} in ${duration(runEnd - runStart)}, from ${duration(runStart)} to ${duration(runEnd)}`;
  fill("verdicts", run.monitors.map(verdictRow));
  fill(
    "notes",
    run.notes.map((note) => element("li", "", note)),
  );
  fill("findings", run.findings.map(findingItem));
  fill("groups", run.groups.map(groupRow));
  fill("histograms", run.monitors.map(histogram));
  describeLimits();
  drawOverview();
  connectControls();
  // A long run opens on its first steps, since all of it would be a blur.
  const opening = run.steps.at(60);
  if (run.findings.length) choose(0);
  else show(opening ? padded(runStart, BigInt(opening.time)) : wholeRun);
}

start();
