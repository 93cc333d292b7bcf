// The list of violations and warnings, the details of the chosen one, and its address.

/** @type {Record<string, (one: Finding, other: Finding) => number>} */
const ORDERS = {
  "by-time": (one, other) => Number(BigInt(one.time) - BigInt(other.time)),
  "by-miss": (one, other) => Number(BigInt(other.missedBy ?? 0) - BigInt(one.missedBy ?? 0)),
};

/** @type {Finding[]} In the order in which they are shown. */
let listed = [];
/** @type {Finding | undefined} */
let chosen;

/** @param {Finding} finding */
function kindOf({ kind }) {
  return kind === "warning"
    ? element("span", "is-warning", kind)
    : element("span", "is-violated", `${kind} violation`);
}

/** @param {Finding} finding */
function missOf({ missedBy, aftermath }) {
  return missedBy === null ? "" : `missed by ${aftermath ? "at least " : ""}${duration(missedBy)}`;
}

/** @param {string} place @param {string} text */
function quotation(place, text) {
  return element("pre", "", element("span", "quiet", `${place}  `), text);
}

/** @param {Finding} finding */
function details(finding) {
  const { message, explanation, line, lineBefore } = finding;
  const total = about.totals.find(({ monitor }) => monitor === run.monitors[finding.monitor]?.name);
  const requirement = [total?.requirements.join(", "), total?.description].filter(Boolean).join(": ");
  const facts = [finding.state && `in ${finding.state}`, ...finding.values, `${finding.time} ns`];
  if (finding.index !== null) facts.push(`event index ${finding.index}`);
  const lines = [lineBefore?.[0] === line?.[0] ? null : lineBefore, line];
  return [
    element("h3", "", `${instanceName(finding)}: `, kindOf(finding), ` at ${timeOf(finding)}`),
    element("p", "", ...styled(finding.aftermath ? `${message}; ${finding.aftermath}` : message)),
    ...(requirement ? [element("p", "", ...styled(requirement))] : []),
    quotation(finding.place, finding.source),
    ...lines.flatMap((own) => (own ? [quotation(`${run.trace}:${own[0]}`, own[1])] : [])),
    ...(explanation === message ? [] : [element("p", "quiet", ...styled(explanation))]),
    element("p", "quiet", facts.filter(Boolean).join(" · ")),
  ];
}

/** The fragment that leads to a trace of this page, and perhaps to one of its findings. @param {Run} own @param {Finding} [finding] */
function addressOf(own, finding) {
  const parts = new URLSearchParams(runs.length > 1 ? { trace: String(runs.indexOf(own) + 1) } : {});
  if (finding) parts.set("finding", String(own.findings.indexOf(finding) + 1));
  return `#${parts}`;
}

/** @param {Finding | undefined} finding */
function display(finding) {
  if (!finding) return;
  chosen = finding;
  const list = byId("findings");
  list.querySelectorAll("button").forEach((row, place) => {
    row.setAttribute("aria-current", String(listed[place] === finding));
    const isHidden =
      row.offsetTop < list.scrollTop || row.offsetTop + row.offsetHeight > list.scrollTop + list.clientHeight;
    if (listed[place] === finding && isHidden) list.scrollTop = row.offsetTop - list.clientHeight / 2;
  });
  byId("position").textContent = `${listed.indexOf(finding) + 1} of ${listed.length}`;
  fill("detail", details(finding));
  showAround(finding, finding.time);
}

/** Shows a finding, and has the page's address lead to it. @param {Finding | undefined} finding */
function choose(finding) {
  if (finding) history.replaceState(null, "", addressOf(run, finding));
  display(finding);
}

/** @param {number} places */
function chooseNext(places) {
  if (chosen) choose(listed[listed.indexOf(chosen) + places]);
}

/** @param {string} order */
function listFindings(order) {
  listed = [...run.findings].sort(ORDERS[order]);
  for (const id of Object.keys(ORDERS)) byId(id).setAttribute("aria-pressed", String(id === order));
  /** @param {Finding} finding */
  const item = (finding) => {
    const label = [`${timeOf(finding)} · ${instanceName(finding)} · `, kindOf(finding), " "];
    const more = [
      element("span", "miss", missOf(finding)),
      element("span", "on-paper", ...styled(finding.message)),
    ];
    return element(
      "li",
      "",
      button(() => choose(finding), ...label, ...more),
    );
  };
  fill("findings", listed.map(item));
}

/** Shows what the address leads to. */
function followAddress() {
  if ((runs[Number(address().get("trace")) - 1] ?? data) !== run) return location.reload();
  display(run.findings[Number(address().get("finding")) - 1] ?? listed[0]);
}

function connectFindings() {
  listFindings("by-time");
  for (const order of Object.keys(ORDERS)) {
    byId(order).addEventListener("click", () => {
      listFindings(order);
      choose(listed[0]);
    });
  }
  window.addEventListener("hashchange", followAddress);
}

/** @param {Run["groups"][number]} group */
function groupRow({ first, last, count }) {
  return element(
    "tr",
    "",
    element("td", "", run.monitors[first.monitor]?.name ?? ""),
    element("td", "", kindOf(first), first.state && ` in ${first.state}`),
    element("td", "number", grouped(count)),
    ...[first.time, last].map((time) => element("td", "", instant(time))),
    element("td", "", ...styled(`${first.message} (${first.place})`)),
  );
}
