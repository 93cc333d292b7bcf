// Fills in the verdicts and the histograms, and starts the page.

/** @param {Monitor & {index: number}} monitor */
function verdictRow(monitor) {
  const { name, verdict, shortfall, closest, worst, latchedAt, unjudged, index } = monitor;
  const reveal = () => {
    if (!closest) return;
    const { time, key } = closest;
    const finding = run.findings.find((own) => own.monitor === index && own.key === key && own.time === time);
    if (finding) choose(finding);
    else showAround({ monitor: index, key }, time);
    byId("axis").scrollIntoView({ block: "center" });
  };
  const since = latchedAt === null ? "" : ` from ${instant(latchedAt)} on`;
  const gap = unjudged ? `${counted(unjudged, "event")} not judged${since}` : "";
  const remark = shortfall && verdict !== "unchecked" ? `, but ${shortfall}` : gap && `; ${gap}`;
  const slack = worst === null ? "none" : duration(worst);
  const counts = [monitor.triggered, monitor.open, monitor.events, monitor.violations, monitor.warnings];
  const cells = [
    element("td", "", name),
    element(
      "td",
      "",
      element("span", `is-${verdict === "ok" && monitor.isVacuous ? "warning" : verdict}`, verdict),
      remark,
    ),
    ...counts.map((count) => element("td", "number", count === null ? "unknown" : grouped(count))),
    element("td", "", closest ? button(reveal, `${slack} at ${instant(closest.time)}`) : slack),
  ];
  // A narrow window shows each cell after its column's name.
  document.querySelectorAll("#verdict-table th").forEach((heading, column) => {
    cells[column].dataset.label = heading.textContent ?? "";
  });
  return element("tr", "", ...cells);
}

/** @param {Monitor} monitor */
function histogram({ name, slack, worst, p99, p50 }) {
  const [left, width, height] = [40, 300, 90];
  const total = slack.reduce((sum, [, , count]) => sum + count, 0);
  const note = total ? counted(total, "event") : "no event had slack";
  const figure = element("div", "", element("h3", "", name, element("span", "quiet", ` · ${note}`)));
  if (worst === null || p99 === null || p50 === null) return figure;
  const least = element("span", BigInt(worst) < 0n ? "is-violated" : "", `worst ${duration(worst)}`);
  figure.append(element("p", "", least, ` · p99 ${duration(p99)} · p50 ${duration(p50)}`));
  const svg = shape(figure, "svg", { role: "img", "aria-label": `Slack of ${name}` });
  frame(svg, width + 2 * left, height + 36);
  const [most, gap] = [Math.max(...slack.map(([, , count]) => count)), Math.min(80, width / slack.length)];
  const tallest = slack.findIndex(([, , count]) => count === most);
  slack.forEach(([from, until, count], index) => {
    const tall = count && Math.max(3, (height * count) / most);
    const bar = { x: left + index * gap, y: 16 + height - tall, width: Math.max(1, gap - 1), height: tall };
    const tip = `${counted(count, "event")} with ${duration(from)} to just under ${duration(until)}`;
    if (count)
      shape(svg, "rect", { class: `mark ${BigInt(from) < 0n ? "violation" : "amount"}`, ...bar }, tip);
    if (index === tallest) shape(svg, "text", { class: "middle", x: bar.x + gap / 2, y: 12 }, grouped(count));
  });
  shape(svg, "rect", { class: "grid", x: left, y: 16 + height, width: gap * slack.length, height: 1 });
  const bounds = [slack[0][0], ...slack.map(([, until]) => until)].map(duration);
  const stride = Math.ceil((7 * Math.max(...bounds.map((label) => label.length)) + 10) / gap);
  for (let index = 0; index < bounds.length; index += stride) {
    shape(svg, "rect", { class: "grid", x: left + index * gap, y: 16 + height, width: 1, height: 4 });
    shape(svg, "text", { class: "minor middle", x: left + index * gap, y: height + 32 }, bounds[index]);
  }
  return figure;
}

/** Says what the page does not hold. */
function describeLimits() {
  const total = run.groups.reduce((sum, group) => sum + group.count, 0);
  const count = run.findings.length;
  byId("findings-section").hidden = total === 0;
  byId("groups-section").hidden = total === count;
  if (total > count) {
    byId("left-out").textContent =
      `${grouped(count)} of ${grouped(total)} are listed: the first ones, the worst, the first of each kind, and one from each stretch of the run. All are counted in the overview and under the timeline.`;
  }
  if (run.steps.length < run.stepCount) {
    byId("kept").textContent =
      `The page holds ${grouped(run.steps.length)} of ${counted(run.stepCount, "step")}: the run's two ends, those around each listed finding, and those up to each least slack. A blank stretch may have had steps that were left out.`;
  }
}

function start() {
  document.title = visible(`${run.trace} against ${about.provenance.spec.name}`);
  byId("title").textContent = document.title;
  const [from, to] = [run.startText ?? duration(runStart), run.endText ?? duration(runEnd)];
  fill("summary", [
    `${counted(run.eventCount, "event")} in ${duration(runEnd - runStart)}, from ${from} to ${to}`,
  ]);
  fill("verdicts", monitors.map(verdictRow));
  const overrides = about.provenance.constants.filter(({ overridden }) => overridden).map(constantOf);
  fill(
    "notes",
    [...overrides, ...run.notes.map(styled)].map((note) => element("li", "", ...note)),
  );
  fill("groups", run.groups.map(groupRow));
  fill("histograms", monitors.map(histogram));
  fillEvidence();
  describeLimits();
  drawOverview();
  connectControls();
  connectFindings();
  // A long run opens on its first steps, since all of it would be a blur.
  const opening = run.steps.at(60);
  show(opening ? padded(runStart, BigInt(opening.time)) : wholeRun);
  followAddress();
}

start();
