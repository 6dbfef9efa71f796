// The confusion matrix: a grid of buttons, each of which opens the rows behind it.

const NARROW = innerWidth <= 600;
const CLOSE_UP = NARROW ? 8 : 16;
const MODES = { count: "Counts", true: "Share of true class", pred: "Share of predicted", all: "Share of all" };
const MOST_CONFUSIONS = 8;
// Up to so many classes: the size of the cells, and the longest name that lies flat above one.
const SIZES = [[2, "two", 16], [6, "few", 8], [14, "some", 4], [Infinity, "many", 3]];
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// Counts by "row,column". `margins` come with a matrix that is only a part of the whole.
function indexed(cells, size, margins) {
  const sums = [0, 1].map(() => Array(size).fill(0));
  for (const [row, column, count] of cells) {
    sums[0][row] += Number(count);
    sums[1][column] += Number(count);
  }
  const { totals = sums, total = sums[0].reduce((a, b) => a + b, 0) } = margins;
  const counts = new Map(cells.map(([row, column, count]) => [`${row},${column}`, count]));
  const count = (row, column) => counts.get(`${row},${column}`) ?? 0;
  const whole = (row, column, mode) => ({ true: totals[0][row], pred: totals[1][column], all: total, count: 1 })[mode];
  return { count, whole, value: (row, column, mode) => Number(count(row, column)) / whole(row, column, mode) };
}

class Matrix {
  constructor(data, view, mode) {
    Object.assign(this, { data, view, mode, top: 0, left: 0, cursor: [0, 0], marked: false, picture: null });
    this.size = view.names.length;
    this.own = view.cells && indexed(view.cells, this.size, view);
    // Focus alone may leave a cell half under the names of the rows.
    const reveal = ({ target }) =>
      target.matches("td :focus-visible") && target.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.holder = element("div", { class: "scroll", onkeydown: (event) => this.steer(event), onfocusin: reveal });
  }

  // The place of a threshold's stop, or null for the report's own predictions.
  show(stop) {
    const { stops } = this.view;
    const cell = (count, place) => [stops.sides[place >> 1], stops.sides[place & 1], count];
    this.stop = stop;
    this.numbers = stop === null ? this.own : indexed(stops.matrices[stop].map(cell), this.size, {});
    this.draw();
  }

  // Brings a cell to the middle of the close-up.
  moveTo(row, column, marked = false) {
    this.cursor = [clamp(row, 0, this.view.real - 1), clamp(column, 0, this.size - 1)];
    [this.top, this.left] = this.cursor.map((at) => at - CLOSE_UP / 2);
    this.marked = marked;
    this.draw();
  }

  steer(event) {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [down, across] = ARROWS[event.key];
    const row = clamp(this.cursor[0] + down, 0, this.view.real - 1);
    const column = clamp(this.cursor[1] + across, 0, this.size - 1);
    this.cursor = [row, column];
    this.top = clamp(this.top, row - CLOSE_UP + 1, row);
    this.left = clamp(this.left, column - CLOSE_UP + 1, column);
    this.marked = false;
    this.draw();
    this.holder.querySelector('[tabindex="0"]').focus();
  }

  // The rows and the columns in sight.
  sight() {
    if (this.data.whole) return [range(0, this.view.real), range(0, this.size)];
    this.top = clamp(this.top, 0, this.view.real - CLOSE_UP);
    this.left = clamp(this.left, 0, this.size - CLOSE_UP);
    this.picture?.place(this.top, this.left);
    return [range(this.top, this.top + CLOSE_UP), range(this.left, this.left + CLOSE_UP)];
  }

  draw() {
    const [rows, columns] = this.sight();
    const { names } = this.view;
    // Mistakes have their own scale, or the diagonal would drown them.
    const peaks = [0, 0];
    for (const row of rows) {
      for (const column of columns) {
        peaks[+(row === column)] = Math.max(peaks[+(row === column)], this.numbers.value(row, column, this.mode) || 0);
      }
    }
    if (this.size === 2) peaks.fill(Math.max(...peaks));
    const title = (at, scope) => element("th", { scope, title: names[at] }, element("span", {}, names[at]));
    const line = (row) => element("tr", {}, title(row, "row"), columns.map((column) => this.cell(row, column, peaks)));
    const [, size, widest] = SIZES.find(([most]) => this.size <= most);
    const upright = columns.some((at) => names[at].length > widest) ? "upright" : "";
    const head = element(
      "thead",
      {},
      element("tr", {}, element("td"), element("th", { class: "axis", colspan: columns.length }, "predicted")),
      element("tr", {}, element("td", { class: "axis" }, "true"), columns.map((column) => title(column, "col"))),
    );
    const body = element("tbody", {}, rows.map(line));
    linkHeadings(this, head.querySelectorAll("[scope]"), columns);
    linkHeadings(this, body.querySelectorAll("th"), rows);
    this.holder.replaceChildren(element("table", { class: `matrix ${size} ${upright}` }, head, body));
  }

  cell(row, column, peaks) {
    const count = this.numbers.count(row, column);
    const value = this.numbers.value(row, column, this.mode);
    const text = this.mode === "count" ? amount(count) : percent(value);
    const current = row === this.cursor[0] && column === this.cursor[1];
    const kinds = { right: row === column, empty: !count, marked: current && this.marked };
    const interval = this.mode === "count" ? "" : shareInterval(this, row, column, this.mode, this.stop);
    const attributes = {
      class: Object.keys(kinds).filter((kind) => kinds[kind]).join(" "),
      style: `--heat:${count ? 0.1 + 0.9 * (value / peaks[+(row === column)]) ** 0.75 : 0}`,
      tabindex: current ? 0 : -1,
      title: `${this.describe(row, column)}: ${text} ${interval}`.trim(),
      "aria-label": `${this.describe(row, column)}: ${text}`,
      onfocus: () => (this.cursor = [row, column]),
      onclick: () => openCell(this, row, column, this.stop),
    };
    return element("td", {}, element("button", attributes, count || this.size <= 6 ? text : "·"));
  }

  describe(row, column) {
    const { names, label } = this.view;
    if (!this.data.multilabel) return `True ${names[row]}, predicted ${names[column]}`;
    return `${label} ${[["rightly absent", "falsely predicted"], ["missed", "found"]][row][column]}`;
  }
}

// Headings open their class. They take no stop of the Tab key, since a cell's dialog leads to both its classes.
function linkHeadings(matrix, headings, classes) {
  headings.forEach((heading, place) => {
    if (matrix.data.multilabel || !matrix.own || !isClass(matrix.view, classes[place])) return;
    filled(heading, { "data-opens": "class", onclick: () => openClass(matrix, classes[place]) }, []);
  });
}

function commonestConfusions(matrix, mistakes) {
  const { names } = matrix.view;
  const lines = mistakes.map(([row, column, count]) => {
    const open = () => {
      matrix.moveTo(row, column, true);
      openCell(matrix, row, column);
    };
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, link(`${names[row]} → ${names[column]}`, open)),
      element("td", { class: "number" }, amount(count)),
      shareCell(matrix, row, column, "true"),
    );
  });
  if (!lines.length) return remark("There are no mistakes.");
  const unit = matrix.data.weighted ? "weight" : `${matrix.data.noun}s`;
  const columns = [["true → predicted", null], [unit, "number"], ["of the true class", "number"]];
  return [element("h3", {}, "Commonest confusions"), plainTable(columns, lines)];
}

function classFinder(matrix) {
  const names = matrix.view.names.slice(0, matrix.view.real);
  const classes = names.map((name, at) => [name, at]).filter(([, at]) => isClass(matrix.view, at));
  const options = classes.sort(([a], [b]) => collator.compare(a, b));
  const go = ({ target }) => {
    if (!target.value) return;
    matrix.moveTo(+target.value, +target.value, true);
    openClass(matrix, +target.value);
    target.value = "";
  };
  return element(
    "select",
    { class: "control hint", "aria-label": "Go to a class", onchange: go },
    element("option", { value: "" }, "Go to a class"),
    options.map(([name, at]) => element("option", { value: at }, name)),
  );
}

// The matrix, and what goes beside it.
function matrixPanels(matrix) {
  const { data, view } = matrix;
  if (view.stops || view.figures.length) {
    const { metrics, dial } = thresholdPanel(view, data.metrics, (stop) => matrix.show(stop));
    return [matrix.holder, dial && element("aside", {}, dial), element("aside", {}, metrics)];
  }
  const mistakes = view.cells.filter(([row, column]) => row !== column).sort((a, b) => b[2] - a[2]);
  mistakes.splice(clamp(view.real + 1, 5, MOST_CONFUSIONS));
  const list = element("aside", {}, commonestConfusions(matrix, mistakes));
  matrix.show(null);
  if (data.whole) return [matrix.holder, list];
  matrix.picture = overview(view, CLOSE_UP, (row, column) => matrix.moveTo(row, column));
  matrix.moveTo(...(mistakes[0] ?? [0, 0]).slice(0, 2));
  const hint = remark("From afar, on a log scale. Drag the frame to look closer.");
  const finder = element("div", { class: "controls" }, classFinder(matrix));
  const whole = element("div", {}, matrix.picture.root, hint, finder);
  return [element("div", { class: "zoom" }, whole, matrix.holder), list];
}

function drawMatrix(root, data) {
  const panels = element("div", { class: "beside" });
  let matrix;
  const choose = (at) => {
    matrix = new Matrix(data, data.views[at], matrix?.mode ?? "count");
    panels.replaceChildren(...matrixPanels(matrix).filter(Boolean));
  };
  const buttons = Object.entries(MODES).map(([mode, text]) => {
    const press = ({ target }) => {
      for (const button of buttons) button.ariaPressed = button === target;
      matrix.mode = mode;
      matrix.draw();
    };
    return element("button", { class: "control", "aria-pressed": mode === "count", onclick: press }, text);
  });
  const choice = element(
    "select",
    { class: "control", onchange: ({ target }) => choose(target.selectedIndex) },
    data.views.map((view) => element("option", {}, view.label)),
  );
  const chosen = data.multilabel ? "Label " : "Positive class ";
  const labels = data.multilabel || data.views.length > 1 ? element("label", {}, chosen, choice) : null;
  choose(0);
  MATRICES.set(root, data);
  const advice = data.rows.why ? `No rows are listed. ${data.rows.why}` : `Click a cell for its ${data.noun}s and the intervals of its shares.`;
  const key = element(
    "p",
    { class: "remark" },
    `Blue is right and orange is wrong. ${data.remark} `,
    element("span", { class: "hint" }, advice),
  );
  filled(root, {}, [element("div", { class: "controls" }, labels, buttons), key, panels]);
}
