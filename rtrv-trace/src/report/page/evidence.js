// What is true of all traces: the requirements, the coverage, and what the report was made from.

/** @param {...(string | Node | (string | Node)[])} cells */
function row(...cells) {
  return element("tr", "", ...cells.map((cell) => element("td", "", ...[cell].flat())));
}

/** @param {About["requirements"][number]} requirement */
function requirementRow({ id, result, monitors: names }) {
  const style = { met: "is-ok", violated: "is-violated" }[result] ?? "is-warning";
  const lines = names.map((name) => {
    const total = about.totals.find(({ monitor }) => monitor === name);
    const count = typeof total?.triggered === "number" ? ` (${counted(total.triggered, "trigger")})` : "";
    const description = total?.description ? `: ${total.description.replaceAll("\n", " ")}` : "";
    return element("div", "", element("strong", "", name), count, ...styled(description));
  });
  return row(id, element("span", style, result), lines);
}

/** @param {Run} own */
function traceItem(own) {
  const link = element("a", "", own.trace);
  link.setAttribute("href", addressOf(own));
  link.setAttribute("aria-current", String(own === run));
  const has = (/** @type {string} */ verdict) => own.monitors.some((monitor) => monitor?.verdict === verdict);
  const worst = ["violated", "unchecked"].find(has);
  return element("li", "", link, " ", worst ? element("span", `is-${worst}`, worst) : "");
}

/** One monitor's states, edges and bounds, under the spec's lines. @param {{monitor: string, items: Item[]}} coverage */
function coverageOf({ monitor, items }) {
  const reached = items.filter((item) => item.count > 0).length;
  const rows = items.flatMap((item, index) => {
    const before = items[index - 1];
    const slack = item.slack_ns === undefined ? "" : `worst slack ${duration(BigInt(item.slack_ns))}`;
    const count = item.count ? grouped(item.count) : element("span", "is-warning", "never");
    const own = row(count, item.kind, element("code", "", item.text), slack);
    if (before?.file === item.file && before.line === item.line) return [own];
    const heading = row(quotation(`${item.file}:${item.line}`, item.source));
    heading.firstElementChild?.setAttribute("colspan", "4");
    return [heading, own];
  });
  const title = element(
    "h3",
    "",
    monitor,
    element("span", "quiet", ` · reached ${reached} of ${items.length}`),
  );
  return element("div", "", title, element("table", "", ...rows));
}

function provenanceRows() {
  const { rtrv_version, command, spec, other_files, constants } = about.provenance;
  /** @param {string} label @param {Source} source */
  const file = (label, { name, sha256 }) =>
    row(label, [name, element("div", "quiet", "SHA-256 ", element("code", "", sha256 ?? "unknown"))]);
  return [
    row("Tool", `rtrv ${rtrv_version}`),
    row("Command", element("code", "", command)),
    file("Spec", spec),
    ...other_files.map((source) => file("Uses", source)),
    ...runs.map(({ trace, sha256 }) => file("Trace", { name: trace, sha256 })),
    ...constants.map((constant) => row("Constant", constantOf(constant))),
  ];
}

/** @param {About["provenance"]["constants"][number]} constant */
function constantOf({ name, value, overridden, written }) {
  const mark = ` is overridden${written ? `: the spec says ${written}` : ""}`;
  return [element("code", "", `${name} = ${value}`), overridden ? element("span", "is-warning", mark) : ""];
}

function fillEvidence() {
  byId("traces").hidden = runs.length === 1;
  fill("traces", runs.map(traceItem));
  byId("requirements-section").hidden = about.requirements.length === 0;
  fill("requirements", about.requirements.map(requirementRow));
  byId("coverage-section").hidden = about.coverage === null;
  fill("coverage", (about.coverage ?? []).filter(({ items }) => items.length).map(coverageOf));
  fill("provenance", provenanceRows());
  for (const scope of document.querySelectorAll(".scope"))
    scope.textContent = runs.length > 1 ? `over all ${runs.length} traces` : "";
}
