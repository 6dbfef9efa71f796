// The dialogs of the matrix: one for a cell, and one for a class.

const SHARES = { true: "of the true class", pred: "of the predicted class", all: "of all" };

// Agresti and Coull's limits, or Wilson's if classic, as in offdiag/intervals/limits.py.
function proportionLimits(hits, trials, { z, classic }) {
  const padded = trials + z * z;
  const centre = (hits + (z * z) / 2) / padded;
  const spread = classic ? (hits * (1 - hits / trials) + (z * z) / 4) / padded : centre * (1 - centre);
  const half = z * Math.sqrt(spread / padded);
  return [hits ? Math.max(centre - half, 0) : 0, hits < trials ? Math.min(centre + half, 1) : 1, true];
}

// As text, which is empty where the page has no interval. `stop` is a threshold's, or null for the report's own.
function shareInterval(matrix, row, column, mode, stop = null) {
  const { intervals } = matrix.data;
  const numbers = stop === null ? matrix.own : matrix.numbers;
  const trials = numbers.whole(row, column, mode);
  let limits;
  if (intervals?.z && trials) limits = proportionLimits(Number(numbers.count(row, column)), trials, intervals);
  else if (stop === null) limits = intervals?.cells?.[`${row},${column}`]?.[Object.keys(SHARES).indexOf(mode)];
  return limits ? `[${percent(limits[0])}, ${percent(limits[1])}]${limits[2] ? "" : "?"}` : "";
}

function shareCell(matrix, row, column, mode) {
  if (!hasShare(matrix.view, row, column, mode)) return element("td");
  const interval = element("small", {}, shareInterval(matrix, row, column, mode));
  return element("td", { class: "number" }, percent(matrix.own.value(row, column, mode)), " ", interval);
}

const sizeOf = ({ weighted, meanOfRuns, noun }, count) =>
  (weighted ? `weight ${amount(count)}` : rowCount(count, noun)) + (meanOfRuns ? " in an average run" : "");

// How many rows a count stands for, if that is known.
const rowTotal = ({ weighted, meanOfRuns }, count) => (weighted || meanOfRuns ? null : count);

// What to type for the rows with this truth, this prediction or both. An undefined side is any class.
function rowsCommand({ call, rows }, truth, pred) {
  if (!call || truth === null || pred === null) return null;
  if (rows.caller === "python") return `${call}(${truth ? `${truth}, ` : ""}${pred ? `pred=${pred}, ` : ""}limit=None)`;
  return `${call} ${truth ? `--actual ${truth} ` : ""}${pred ? `--predicted ${pred} ` : ""}--limit 0`;
}

// A view with the classes that are not drawn too. They come last, so that the drawn ones keep their places.
function withOutlying(view) {
  const { outlying } = view;
  if (!outlying) return view;
  const joined = Object.fromEntries(["names", "typed", "cells"].map((key) => [key, view[key].concat(outlying[key])]));
  const totals = view.totals.map((own, side) => own.concat(outlying.totals[side]));
  return { ...view, ...joined, totals, drawn: view.names.length, outlying: null };
}

// Among spans, the places for a wrong boundary and for no span are kinds of error.
const isErrorKind = (view, at) => view.errorKinds?.includes(at);

// Neither they nor the column of missing predictions are classes.
const isClass = (view, at) => (at < view.real || at >= view.drawn) && !isErrorKind(view, at);

const hasShare = (view, row, column, mode) => !isErrorKind(view, { true: row, pred: column }[mode]);

function cellRows({ data, view }, row, column, count) {
  if (data.multilabel && !row && !column) return [remark("Rows that rightly lack a label are not listed.")];
  const typed = [row, column].map((at) => (data.multilabel ? [undefined, view.typed[0]][at] : view.typed[at]));
  return listedRows(data.rows, {
    rows: data.rows.lists?.[`${view.key}${row},${column}`],
    total: rowTotal(data, count),
    noun: data.noun,
    command: rowsCommand(data, ...typed),
  });
}

function stopRows({ data, view: { stops } }, row, column, count, stop) {
  const [positive, flagged] = [row, column].map((at) => +(at === stops.sides[1]));
  const place = 2 * positive + flagged;
  return listedRows(stops.rows, {
    rows: stops.rows.lists?.[place]?.slice(0, stops.within[place][stop]),
    total: rowTotal(data, count),
    order: `${flagged ? "highest" : "lowest"} score first`,
  });
}

function cellFacts(matrix, row, column, stop) {
  const { data } = matrix;
  const numbers = stop === null ? matrix.own : matrix.numbers;
  const modes = Object.keys(SHARES).filter((mode) => hasShare(matrix.view, row, column, mode));
  const intervals = modes.map((mode) => shareInterval(matrix, row, column, mode, stop));
  const share = (mode, at) => [percent(numbers.value(row, column, mode)), intervals[at], SHARES[mode]];
  const shares = modes.map((mode, at) => share(mode, at).filter(Boolean).join(" ")).join(", ");
  const size = sizeOf(data, numbers.count(row, column));
  const held = intervals.some(Boolean) ? `Brackets hold ${data.intervals.level} intervals.` : "These shares have no intervals.";
  const key = intervals.every(Boolean) || !data.intervals?.why ? held : `${held} ${data.intervals.why}`;
  if (!numbers.count(row, column) && modes.some((mode) => !numbers.whole(row, column, mode))) {
    return [element("p", {}, `No ${data.noun}s.`)];
  }
  return [element("p", {}, `${size[0].toUpperCase()}${size.slice(1)}: ${shares}.`), remark(key)];
}

function openCell(matrix, row, column, stop = null) {
  const { data, view } = matrix;
  const count = (stop === null ? matrix.own : matrix.numbers).count(row, column);
  // A class's view holds the report's own predictions, so no other threshold leads there.
  const classes = data.multilabel || stop !== null ? [] : [...new Set([row, column])].filter((at) => isClass(view, at));
  const links = classes.map((at) => link(`About class ${view.names[at]}`, () => openClass(matrix, at)));
  const rule = stop === null ? "" : `With ${view.label} predicted where ${view.stops.score} ≥ ${view.stops.cuts[stop]}.`;
  const listed = !count ? [] : (stop === null ? cellRows : stopRows)(matrix, row, column, count, stop);
  openDialog(
    matrix.describe(row, column),
    remark(rule),
    ...cellFacts(matrix, row, column, stop),
    links.length > 0 && element("p", { class: "links" }, links),
    ...listed,
  );
}

// The rows of several cells of a class, in one list with a column for the other class.
function mistakenRows({ data, view }, at, side, cells, total) {
  const { rows: sample } = data;
  if (sample.why) return listedRows(sample, {});
  // Lists of spans already name both classes.
  const title = ["predicted", "true"][side];
  const added = (name) => (sample.columns.includes(title) ? [] : [name]);
  const placed = (row, name) => [row[0], ...added(name), ...row.slice(1)];
  const rowsOf = (cell) => (sample.lists[`${cell[0]},${cell[1]}`] ?? []).map((row) => placed(row, view.names[cell[1 - side]]));
  return listedRows({ ...sample, columns: placed(sample.columns, title) }, {
    rows: cells.flatMap(rowsOf),
    total: rowTotal(data, total),
    noun: data.noun,
    command: side ? rowsCommand(data, undefined, view.typed[at]) : rowsCommand(data, view.typed[at]),
    order: `by ${title} class`,
  });
}

// Side 0 is the class's row of the matrix, and side 1 its column.
function classSide(matrix, at, side) {
  const { data, view, own } = matrix;
  const [mode, name] = [["true", "pred"][side], view.names[at]];
  const title = [`What ${name} is taken for`, `What is taken for ${name}`][side];
  const cells = view.cells.filter((cell) => cell[side] === at && cell[0] !== cell[1]).sort((a, b) => b[2] - a[2]);
  const drawn = cells.reduce((sum, cell) => sum + Number(cell[2]), 0);
  const whole = own.whole(at, at, mode);
  const total = whole - Number(own.count(at, at));
  // Sums of weights differ by rounding.
  const rest = total - drawn > 1e-9 * whole ? total - drawn : 0;
  if (!cells.length && !rest) return element("section", {}, element("h4", {}, title), remark("Nothing."));

  const line = ([row, column, count]) => {
    const other = side ? row : column;
    const heading = isClass(view, other) ? link(view.names[other], () => openClass(matrix, other)) : view.names[other];
    const size = link(amount(count), () => openCell(matrix, row, column), { "aria-label": matrix.describe(row, column) });
    const cellsOfLine = [element("th", { scope: "row" }, heading), element("td", { class: "number" }, size)];
    return element("tr", {}, cellsOfLine, shareCell(matrix, row, column, mode));
  };
  const all = link(sizeOf(data, total), () => openDialog(title, ...mistakenRows(matrix, at, side, cells, total)));
  const onlyClasses = !rest && !cells.some((cell) => isErrorKind(view, cell[1 - side]));
  const spread = !onlyClasses ? "" : `, in ${amount(cells.length)} ${cells.length === 1 ? "class" : "classes"}`;
  const unit = data.weighted ? "weight" : `${data.noun}s`;
  return element(
    "section",
    {},
    element("h4", {}, title),
    element("p", {}, "Mistakes: ", all, `${spread}.`),
    plainTable([[["predicted", "true"][side], null], [unit, "number"], [SHARES[mode], "number"]], cells.map(line)),
    remark(rest && `Classes that the page had no room for hold the other ${sizeOf(data, rest)}.`),
  );
}

function openClass(drawn, at) {
  const matrix = new Matrix(drawn.data, withOutlying(drawn.view));
  const { data, view, own } = matrix;
  const score = (mode) => `${percent(own.value(at, at, mode))} ${shareInterval(matrix, at, at, mode)}`.trim();
  const right = link(sizeOf(data, own.count(at, at)), () => openCell(matrix, at, at));
  openDialog(
    `Class ${view.names[at]}${data.model ? `, for ${data.model}` : ""}`,
    element("p", {}, `This class has ${sizeOf(data, own.whole(at, at, "true"))}. Right: `, right, "."),
    element("p", {}, `Its recall is ${score("true")}, and its precision is ${score("pred")}.`),
    element("div", { class: "sides" }, classSide(matrix, at, 0), classSide(matrix, at, 1)),
  );
}

// A label is decided by itself, so it has misses and false alarms in place of confusions.
function openLabel(matrix) {
  const { data, view, own } = matrix;
  const line = ([row, column]) => {
    const size = link(sizeOf(data, own.count(row, column)), () => openCell(matrix, row, column));
    return element("p", {}, `${matrix.describe(row, column)}: `, size, ".");
  };
  openDialog(`Label ${view.label}${data.model ? `, for ${data.model}` : ""}`, ...[[1, 1], [1, 0], [0, 1]].map(line));
}
