// The dialog that lists rows of the input, and the buttons for the rows that a new model changed.

function openDialog(title, ...content) {
  const close = element("button", { class: "control", onclick: () => dialog.close() }, "Close");
  const dialog = element(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    element("header", {}, element("h3", {}, title), close),
    content,
  );
  dialog.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
    const box = dialog.getBoundingClientRect();
    if (target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom)) dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
}

// `total` is how many rows there are, if that is known.
function listedRows(sample, key, total, noun = "row") {
  if (sample.why) return [remark(`No rows are listed. ${sample.why}`)];
  const rows = sample.lists[key];
  if (!rows) return [remark("The page had no room for these rows. The command `offdiag rows` lists any.")];
  const some = rows.length === total ? `All ${rowCount(total, noun)}` : `The first ${rowCount(rows.length, noun)}`;
  const order = sample.ranked ? "most confident first" : "in the order of the input";
  const numbering = sample.columns[0] === "row" ? " Rows are numbered from 0." : "";
  const cell = (text) => element("td", { class: text.length > 40 ? "text long" : null }, text);
  return [
    remark((rows.length > 1 ? `${some}, ${order}.` : "") + numbering),
    plainTable(sample.columns.map((name) => [name, null]), rows.map((row) => element("tr", {}, row.map(cell)))),
  ];
}

function drawChanges(root, { name, counts, rows, noun }) {
  const opener = (change, verb) => {
    if (!counts[change] || rows[change].why) return rowCount(counts[change], noun);
    // A sentence is listed by the spans that are wrong in it.
    const [title, total, listed] = noun === "row" ? ["Rows", counts[change], noun] : ["Sentences", null, "error"];
    const open = () => openDialog(`${title} that ${name} ${verb}`, ...listedRows(rows[change], change, total, listed));
    return element("button", { class: "link", onclick: open }, rowCount(counts[change], noun));
  };
  const sentence = [`${name} fixes `, opener("fixed", "fixes"), " and breaks ", opener("broken", "breaks"), "."];
  filled(root, {}, [element("p", {}, sentence), remark(rows.broken.why && `No rows are listed. ${rows.broken.why}`)]);
}

function drawFinding(root, { title, sample, total }) {
  const open = () => openDialog(title, ...listedRows(sample, "all", total));
  const attributes = { class: "link", onclick: open, "aria-label": `Show the rows of ${title}` };
  root.append(element("button", attributes, "Show the rows"));
}
