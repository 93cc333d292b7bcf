// Plots an instance's values under its events, beside the limits that the spec compares them with.

const PLOT_HEIGHT = 64;

/**
 * A value holds throughout a stay.
 * @param {Element} group @param {Scale} scale @param {{stay: Stay, point: Point}[]} samples
 * @param {Monitor["plots"][number]} plot @param {number} top
 */
function drawPlot(group, scale, samples, { name, limits }, top) {
  const heights = [...samples.map(({ point }) => point), ...limits].sort((one, other) => one[0] - other[0]);
  const [least, most] = [heights[0], heights[heights.length - 1]];
  /** @param {Point} point */
  const y = ([height]) =>
    top +
    8 +
    (PLOT_HEIGHT - 18) *
      (most[0] > least[0] ? (most[0] / 2 - height / 2) / (most[0] / 2 - least[0] / 2) : 0.5);
  const [right, room] = [scale.left - 10, scale.left - 14];
  shape(group, "text", { class: "strong end", x: right, y: top + PLOT_HEIGHT / 2 + 3 }, fitted(name, room));
  shape(group, "text", { class: "minor end", x: right, y: top + 12 }, fitted(most[1], room));
  shape(group, "text", { class: "minor end", x: right, y: top + PLOT_HEIGHT - 6 }, fitted(least[1], room));
  for (const limit of limits) {
    shape(
      group,
      "path",
      { class: "limit", d: `M${scale.left} ${y(limit)}h${scale.width}` },
      `a limit of ${name}: ${limit[1]}`,
    );
    shape(
      group,
      "text",
      { class: "limit-text end", x: scale.left + scale.width - 2, y: y(limit) - 2 },
      limit[1],
    );
  }
  samples.forEach(({ stay, point }, index) => {
    const before = samples[index - 1];
    const rise = before?.stay.end === stay.start ? `${y(before.point)}V` : "";
    const d = `M${scale.x(stay.start)} ${rise}${y(point)}H${Math.max(scale.x(stay.end), scale.x(stay.start) + 2)}`;
    shape(group, "path", { class: "value", d }, `${name} = ${point[1]} from ${instant(stay.start)}`);
  });
}

/** Returns their height. @param {Element} group @param {Scale} scale @param {Lane} lane @param {number} top */
function drawPlots(group, scale, lane, top) {
  const stays = lane.stays.filter((stay) => scale.shows(stay.start, stay.end));
  let height = 0;
  run.monitors[lane.monitor]?.plots.forEach((plot, index) => {
    const samples = stays.flatMap((stay) => {
      const point = stay.values[index];
      return point ? [{ stay, point }] : [];
    });
    if (samples.length === 0) return;
    drawPlot(group, scale, samples, plot, top + height);
    height += PLOT_HEIGHT;
  });
  return height;
}
