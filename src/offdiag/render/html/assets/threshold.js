// The metrics beside a 2x2 matrix, and the threshold slider. Every stop was worked out when the page was written.

const CHARTED = 3;

// Precision, recall and F1 at each stop, with their intervals as bands. Stops lie evenly, as on the slider.
function stopChart(stops, metrics) {
  const last = Math.max(stops.cuts.length - 1, 1);
  const even = QUARTERS.map(([place]) => Math.min(Math.round(place * last), stops.cuts.length - 1));
  const round = QUARTERS.map(([, text]) => stops.cuts.indexOf(text));
  const ticked = new Set(round.every((at, tick) => Math.abs(at - even[tick]) < last / 8 && at >= 0) ? round : even);
  const xTicks = [...ticked].map((at) => [at / last, String(+Number(stops.cuts[at]).toPrecision(3))]);
  const plot = chart("Metrics against the threshold", "threshold", "", { width: 360, height: 190, xTicks });
  metrics.slice(0, CHARTED).forEach((_, metric) => {
    const known = stops.figures
      .map((figures, at) => ({ x: at / last, value: parseFloat(figures[metric][0]), bar: figures[metric][2] }))
      .filter(({ value }) => !Number.isNaN(value));
    const edge = (end) => known.filter(({ bar }) => bar.length).map(({ x, bar }) => [x, bar[end] / 100]);
    if (edge(0).length) plot.line([...edge(0), ...edge(2).reverse()], { ...stroke(metric), class: "band" });
    if (known.length) plot.line(known.map(({ x, value }) => [x, value]), stroke(metric));
  });
  const marker = plot.line([[0, 0], [0, 1]], {});
  return {
    svg: plot.svg,
    mark: (at) => marker.setAttribute("d", plot.path([[at / last, 0], [at / last, 1]])),
    stopAt: (share) => clamp(Math.round(plot.placeOf(share) * last), 0, stops.cuts.length - 1),
  };
}

// `show` is given the place of a stop, or null for the report's own.
function thresholdPanel(view, metrics, show) {
  const { stops } = view;
  const holder = element("div");
  const list = (figures) => {
    const name = (at) => element("th", { scope: "row" }, stops && at < CHARTED ? swatch(at) : null, metrics[at]);
    const rows = figures.map((figure, at) => element("tr", {}, name(at), estimateCell(figure)));
    holder.replaceChildren(plainTable([["metric", null], [`with ${view.label} as positive`, null]], rows));
  };
  if (!stops) {
    list(view.figures);
    show(null);
    return { metrics: holder, dial: null };
  }

  const output = element("output");
  const plot = stopChart(stops, metrics);
  const slider = element("input", {
    type: "range", min: 0, max: stops.cuts.length - 1, "aria-label": "Threshold",
    oninput: () => move(slider.valueAsNumber),
  });
  const reset = element("button", { class: "control", onclick: () => { move(null); slider.focus(); } }, "Reset");

  function move(wanted) {
    const at = wanted ?? stops.start;
    const own = view.cells !== null && (wanted === null || (stops.exact && at === stops.start));
    const rule = `${stops.score} ≥ ${stops.cuts[at]}`;
    slider.value = at;
    slider.ariaValueText = rule;
    output.textContent = own && !stops.exact ? "The predictions as given" : `Positive where ${rule}`;
    reset.hidden = own || (view.cells === null && at === stops.start);
    plot.mark(at);
    list(own ? view.figures : stops.figures[at]);
    show(own ? null : at);
  }

  onDrag(plot.svg, (share) => move(plot.stopAt(share)));
  move(null);
  const advice = "Drag to try another threshold. One picked by eye on these rows will do a little worse on new ones.";
  const controls = element("div", { class: "controls" }, output, reset);
  return {
    metrics: holder,
    dial: element("div", { class: "dial" }, controls, slider, plot.svg, remark(advice, "hint"), remark(stops.remark)),
  };
}
