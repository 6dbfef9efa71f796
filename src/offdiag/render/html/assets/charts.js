// Line charts as SVG, and the section of curves.

const COLOURS = 5;
const QUARTERS = [0, 0.25, 0.5, 0.75, 1].map((place) => [place, String(place)]);

// Five colours, then the same five dashed.
const stroke = (at) => ({ style: `color:var(--s${at % COLOURS})`, class: at >= COLOURS ? "dashed" : "" });

const swatch = (at) =>
  shape("svg", { class: "swatch", "aria-hidden": true }, shape("path", { d: "M0 5H22", ...stroke(at) }));

// Both axes run from 0 to 1. Ticks are [place, text].
function chart(label, xTitle, yTitle, { width = 270, height = 262, xTicks = QUARTERS, yTicks = QUARTERS } = {}) {
  const [left, right, top, bottom] = [yTitle ? 48 : 34, width - 14, 8, height - 36];
  const x = (value) => left + value * (right - left);
  const y = (value) => bottom - value * (bottom - top);
  const path = (points) => `M${points.map(([a, b]) => `${x(a).toFixed(1)} ${y(b).toFixed(1)}`).join("L")}`;
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label });
  const line = (points, attributes) => svg.appendChild(shape("path", { d: path(points), ...attributes }));
  for (const [place, text] of xTicks) {
    line([[place, 0], [place, 1]], { class: "grid" });
    svg.append(shape("text", { x: x(place), y: bottom + 15 }, text));
  }
  for (const [place, text] of yTicks) {
    line([[0, place], [1, place]], { class: "grid" });
    svg.append(shape("text", { x: left - 5, y: y(place) + 4, class: "y" }, text));
  }
  svg.append(
    shape("text", { x: x(0.5), y: height - 4 }, xTitle),
    shape("text", { transform: `translate(11 ${y(0.5)}) rotate(-90)` }, yTitle),
  );
  const dot = (a, b, attributes) => svg.append(shape("circle", { cx: x(a), cy: y(b), r: 3, ...attributes }));
  return { svg, line, dot, path, placeOf: (share) => (share * width - left) / (right - left) };
}

const captioned = (title, text, { svg }) =>
  element("figure", {}, element("figcaption", {}, title, element("span", {}, text)), svg);

const DIAGONAL = [[0, 0], [1, 1]];

// Precision holds until the next point, as average precision counts it. A slope would flatter the model.
const stepped = (points) => points.flatMap(([x, y], at) => [[at ? points[at - 1][0] : 0, y], [x, y]]);

function rankingCharts(classes) {
  const roc = chart("ROC curves", "false positive rate", "recall");
  const pr = chart("Precision-recall curves", "recall", "precision");
  roc.line(DIAGONAL, { class: "guide" });
  const lines = classes.map((own, at) => [roc.line(own.roc, stroke(at)), pr.line(stepped(own.pr), stroke(at))]);
  const single = (chosen) => () =>
    lines.forEach((pair, at) => pair.forEach((line) => line.classList.toggle("dimmed", at !== (chosen ?? at))));
  const key = classes.map((own, at) =>
    element(
      "tr",
      { tabindex: 0, onpointerenter: single(at), onfocus: single(at), onpointerleave: single(), onblur: single() },
      element("th", { scope: "row" }, swatch(at), own.name),
      own.figures.map(estimateCell),
    ),
  );
  const columns = ["curve", "roc_auc", "average_precision"].map((title) => [title, null]);
  return {
    figures: [
      captioned("ROC", "Nearer the top left is better. The dotted line is chance.", roc),
      captioned("Precision and recall", "Nearer the top right is better.", pr),
    ],
    key: element("div", { class: "key" }, plainTable(columns, key)),
  };
}

function reliabilityChart(bins, ofPositive) {
  const titles = ofPositive ? ["stated probability", "share truly positive"] : ["confidence", "accuracy"];
  const plot = chart("Reliability diagram", ...titles);
  plot.line(DIAGONAL, { class: "guide" });
  for (const [stated, observed, low, high] of bins) {
    if (low !== undefined) plot.line([[stated, low], [stated, high]], stroke(0));
    plot.dot(stated, observed, stroke(0));
  }
  return captioned("Reliability", "Below the dotted line, the stated probabilities are too high.", plot);
}

function coverageChart(points) {
  const lowest = Math.min(...points.map(([, accuracy]) => accuracy));
  const floor = [0.96, 0.8, 0.6, 0].find((candidate) => candidate <= lowest);
  const yTicks = QUARTERS.map(([place]) => [place, String(+(floor + place * (1 - floor)).toFixed(2))]);
  const plot = chart("Accuracy against coverage", "share of rows kept", "accuracy", { yTicks });
  plot.line(stepped(points).map(([kept, accuracy]) => [kept, (accuracy - floor) / (1 - floor)]), stroke(0));
  return captioned("Abstaining", "Accuracy if only the most confident rows are kept.", plot);
}

function drawCurves(root, data) {
  const { figures = [], key = null } = data.classes.length ? rankingCharts(data.classes) : {};
  if (data.reliability) figures.push(reliabilityChart(data.reliability, data.of_positive));
  if (data.coverage) figures.push(coverageChart(data.coverage));
  filled(root, {}, [remark(data.remark), element("div", { class: "charts" }, figures), key]);
}
