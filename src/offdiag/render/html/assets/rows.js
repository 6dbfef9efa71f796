// The buttons for the rows that a new model changed, and for the rows of a finding.

function drawChanges(root, { name, counts, rows, noun, commands }) {
  const opener = (change, verb) => {
    if (!counts[change] || rows[change].why) return rowCount(counts[change], noun);
    // A sentence is listed by the spans that are wrong in it.
    const [title, total, listed] = noun === "row" ? ["Rows", counts[change], noun] : ["Sentences", null, "error"];
    const list = { rows: rows[change].lists[change], total, noun: listed, command: commands[change] };
    const open = () => openDialog(`${title} that ${name} ${verb}`, ...listedRows(rows[change], list));
    return link(rowCount(counts[change], noun), open);
  };
  root.dataset.model = name;
  const sentence = [`${name} fixes `, opener("fixed", "fixes"), " and breaks ", opener("broken", "breaks"), "."];
  filled(root, {}, [element("p", {}, sentence), remark(rows.broken.why && `No rows are listed. ${rows.broken.why}`)]);
}

function drawFinding(root, { title, sample, total, command }) {
  const open = () => openDialog(title, ...listedRows(sample, { rows: sample.lists?.all, total, command }));
  const attributes = { class: "link", onclick: open, "aria-label": `Show the rows of ${title}` };
  root.append(element("button", attributes, "Show the rows"));
}
