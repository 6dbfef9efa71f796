// Small helpers. Elements are built from text nodes alone, so that no label is ever read as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const range = (start, stop) => Array.from({ length: stop - start }, (_, at) => start + at);

const remark = (text, kind = "") => (text ? element("p", { class: `remark ${kind}` }, text) : null);

const link = (text, onclick, attributes = {}) => element("button", { class: "link", onclick, ...attributes }, text);

// A count, or a sum of weights. Counts past 2**53 arrive as text.
function amount(value) {
  if (typeof value === "string") return BigInt(value).toLocaleString("en-US");
  const digits = Number.isInteger(value) ? 0 : clamp(2 - Math.floor(Math.log10(value)), 1, 20);
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

const rowCount = (value, noun = "row") => `${amount(value)} ${noun}${value === 1 ? "" : "s"}`;

// Neither a rare cell nor a near miss is rounded to 0% or 100%.
function percent(share) {
  if (Number.isNaN(share)) return "-";
  if (share === 0 || share === 1) return `${share * 100}%`;
  return share < 0.001 ? "<0.1%" : share > 0.999 ? ">99.9%" : `${(share * 100).toFixed(1)}%`;
}

// The script's form of the templates' `figure`.
function estimateCell([text, interval, bar, hint]) {
  return element(
    "td",
    { class: "estimate", title: hint || null },
    element("b", {}, text),
    interval ? [" ", element("small", {}, interval)] : null,
    bar.length ? element("i", { style: `--l:${bar[0]};--v:${bar[1]};--h:${bar[2]}` }) : null,
  );
}

// Each column is [title, class].
function plainTable(columns, rows) {
  const titles = columns.map(([title, kind]) => element("th", { scope: "col", class: kind }, title));
  const table = element("table", {}, element("thead", {}, element("tr", {}, titles)), element("tbody", {}, rows));
  return element("div", { class: "table" }, element("div", { class: "scroll" }, table));
}

// Calls back with the pointer's place in the node, from 0 to 1 each way, for as long as it is held down.
function onDrag(node, moved) {
  const report = (event) => {
    const box = node.getBoundingClientRect();
    moved((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  };
  node.addEventListener("pointerdown", (event) => {
    node.setPointerCapture(event.pointerId);
    report(event);
  });
  node.addEventListener("pointermove", (event) => node.hasPointerCapture(event.pointerId) && report(event));
}
