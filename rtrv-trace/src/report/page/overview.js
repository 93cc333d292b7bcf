// Draws the events and findings of the whole run.

const OVERVIEW_HEIGHT = 48;

/** All monitors' counts, in bins of the widest one's width. Those widths are powers of two. */
function mergedBins() {
  const width = monitors
    .map((monitor) => BigInt(monitor.binWidth))
    .reduce((one, other) => (one > other ? one : other), 1n);
  /** @type {Map<bigint, number[]>} */
  const bins = new Map();
  for (const monitor of monitors) {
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

/** The first listed violation or warning of a bin, or else the nearest. @param {bigint} from @param {bigint} until @param {boolean} isWarning */
function findingNear(from, until, isWarning) {
  /** @param {Finding} finding */
  const distance = ({ time }) => Math.max(0, Number(from - BigInt(time)), Number(BigInt(time) - until + 1n));
  const own = run.findings.filter((finding) => (finding.kind === "warning") === isWarning);
  return own.sort((one, other) => distance(one) - distance(other))[0];
}

function drawOverview() {
  const [svg, scale, { width, bins }] = [byId("overview"), new Scale(wholeRun), mergedBins()];
  const most = Math.max(1, ...[...bins.values()].map(([events]) => events));
  svg.replaceChildren();
  frame(svg, scale.left + scale.width, OVERVIEW_HEIGHT);
  shape(svg, "rect", { class: "panel", x: scale.left, width: scale.width, height: OVERVIEW_HEIGHT });
  const isNarrow = scale.left < 170;
  [
    "findings",
    isNarrow ? "events" : "events in the whole run",
    isNarrow ? "steps" : "steps on this page",
  ].forEach((label, row) => {
    shape(svg, "text", { class: "minor end", x: scale.left - 10, y: 11 + 17 * row }, label);
  });
  for (const { name, latchedAt } of monitors) {
    if (latchedAt === null) continue;
    const stretch = { class: "mark unjudged", ...scale.bar(BigInt(latchedAt), runEnd), y: 2, height: 10 };
    shape(svg, "rect", stretch, `${name} was not judged from ${instant(latchedAt)} on`);
  }
  for (const [from, [events, violations, warnings, unjudged]] of bins) {
    const x = scale.x(from);
    const bar = { x, width: Math.max(2, scale.x(from + width) - x) };
    const counts = [counted(events, "event"), counted(violations, "violation"), counted(warnings, "warning")];
    const tip = `${duration(width)} from ${instant(from)}: ${counts.join(", ")}${unjudged ? `, ${grouped(unjudged)} not judged` : ""}`;
    for (const [kind, count] of /** @type {const} */ ([
      ["amount", events],
      ["lost", unjudged],
    ])) {
      const height = Math.ceil((24 * count) / most);
      if (count) shape(svg, "rect", { class: `mark ${kind}`, ...bar, y: 38 - height, height }, tip);
    }
    if (!violations && !warnings) continue;
    const mark = shape(
      svg,
      "rect",
      { class: `mark finding ${violations ? "violation" : "warning"}`, ...bar, y: 2, height: 10 },
      tip,
    );
    mark.addEventListener("pointerdown", (event) => event.stopPropagation());
    mark.addEventListener("click", () => choose(findingNear(from, from + width, !violations)));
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
