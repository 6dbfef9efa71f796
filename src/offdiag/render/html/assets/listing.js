// A list of rows of the input, with a search, filters by class, and the command that gives all of them.

const ROWS_AT_ONCE = 200;
const FEWEST_TO_SEARCH = 6;
const CLASS_COLUMNS = ["true", "baseline", "predicted"];

// A choice among the classes in a column, the commonest first, or null if there is but one.
function classFilter(title, column, rows, onchange) {
  const counts = new Map();
  for (const row of rows) counts.set(row[column], (counts.get(row[column]) ?? 0) + 1);
  if (counts.size < 2) return null;
  const names = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a) || collator.compare(a, b));
  const control = element(
    "select",
    { class: "control", "aria-label": `Filter by ${title} class`, onchange },
    element("option", {}, `Any ${title} class`),
    names.map((name) => element("option", {}, `${name} (${amount(counts.get(name))})`)),
  );
  return { control, passes: (row) => !control.selectedIndex || row[column] === names[control.selectedIndex - 1] };
}

function searchableRows(columns, rows) {
  let most = ROWS_AT_ONCE;
  const table = plainTable(columns.map((name) => [name, null]), []);
  const status = element("span", { class: "remark", role: "status" });
  const search = element("input", {
    type: "search", class: "control", placeholder: "Search these rows", "aria-label": "Search these rows", oninput: draw,
  });
  const filters = columns
    .map((title, column) => CLASS_COLUMNS.includes(title) && classFilter(title, column, rows, draw))
    .filter(Boolean);
  const more = element("button", { class: "control", onclick: () => { most *= 3; draw(); } }, "Show more");

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const matches = (row) => row.some((text) => text.toLowerCase().includes(wanted));
    const found = rows.filter((row) => filters.every(({ passes }) => passes(row)) && matches(row));
    const cell = (text) => element("td", { class: text.length > 40 ? "text long" : null }, text);
    table.querySelector("tbody").replaceChildren(...found.slice(0, most).map((row) => element("tr", {}, row.map(cell))));
    status.textContent = found.length < rows.length ? `${amount(found.length)} of the ${amount(rows.length)} listed` : "";
    more.hidden = found.length <= most;
  }

  draw();
  const controls = element("div", { class: "controls" }, search, filters.map(({ control }) => control), status);
  return [rows.length >= FEWEST_TO_SEARCH && controls, table, more];
}

function commandForAll({ caller }, command) {
  if (!command) return null;
  const lead = caller === "python" ? "For all of them, in Python: " : "For all of them, run this in a folder with the input: ";
  return element("p", { class: "remark" }, lead, element("code", {}, command));
}

// `rows` are some of the sample's, and `total` is how many there are in the input, if that is known.
function listedRows(sample, { rows, total = null, noun = "row", command = null, order = null }) {
  if (sample.why) return [remark(`No rows are listed. ${sample.why}`)];
  if (!rows?.length) return [remark("The page had no room for these rows."), commandForAll(sample, command)];
  const held = rowCount(rows.length, noun);
  const some = rows.length === total ? `All ${held}` : total ? `${held} of ${amount(total)}` : `The first ${held}`;
  order ??= sample.ranked ? "most confident first" : "in the order of the input";
  const numbering = sample.columns[0] === "row" ? " Rows are numbered from 0." : "";
  return [
    remark((rows.length > 1 || total > 1 ? `${some}, ${order}.` : "") + numbering),
    commandForAll(sample, command),
    ...searchableRows(sample.columns, rows),
  ];
}
