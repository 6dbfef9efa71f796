// Sorts and searches a table that the page already holds.

const FIRST_LINES = 20;
const MOST_UNFOLDED = 30;
const collator = new Intl.Collator("en", { numeric: true });

function enhanceTable(root) {
  const body = root.querySelector("tbody");
  const titles = [...root.querySelectorAll("thead th")];
  const original = [...body.rows];
  const noun = root.dataset.noun;
  const nameOf = (line) => line.cells[0].firstChild?.textContent ?? "";
  let lines = original;
  let folded = lines.length > MOST_UNFOLDED;
  let printing = false;

  const status = element("span", { class: "remark", role: "status" });
  const search = element("input", {
    type: "search", class: "control", placeholder: `Search ${noun}`, "aria-label": `Search ${noun}`, oninput: draw,
  });
  const unfold = element("button", { class: "control", onclick: () => { folded = !folded; draw(); } });

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const found = lines.filter((line) => nameOf(line).toLowerCase().includes(wanted));
    // A whole name beats the many that merely contain it, as "7" does among 1,000 numbered classes.
    const whole = (line) => nameOf(line).toLowerCase() === wanted;
    if (wanted) found.sort((a, b) => whole(b) - whole(a));
    const shown = folded && !printing ? found.slice(0, FIRST_LINES) : found;
    body.replaceChildren(...shown);
    const some = `${amount(shown.length)} of ${amount(lines.length)} ${noun}`;
    status.textContent = shown.length < lines.length ? some : "";
    unfold.textContent = folded ? `Show all ${amount(found.length)}` : `Show the first ${FIRST_LINES}`;
    unfold.hidden = lines.length <= MOST_UNFOLDED || found.length <= FIRST_LINES;
  }

  function sortBy(column) {
    const direction = titles[column].ariaSort === "ascending" ? -1 : 1;
    for (const title of titles) title.ariaSort = null;
    titles[column].ariaSort = direction > 0 ? "ascending" : "descending";
    const key = (line) => (column ? parseFloat(line.cells[column].textContent.replaceAll(",", "")) : nameOf(line));
    const keyed = original.map((line) => [key(line), line]);
    // An undefined value comes last either way.
    const byNumber = (a, b) => Number.isNaN(a) - Number.isNaN(b) || direction * (a - b) || 0;
    keyed.sort(([a], [b]) => (column ? byNumber(a, b) : direction * collator.compare(a, b)));
    lines = keyed.map(([, line]) => line);
    draw();
  }

  titles.forEach((title, column) => {
    const button = element("button", { onclick: () => sortBy(column) }, title.textContent);
    // Chromium leaves a button blank in a heading that it repeats on a later sheet.
    title.replaceChildren(button, element("span", { class: "on-paper", "data-text": title.textContent }));
  });
  if (lines.length > 2) {
    root.querySelector(".scroll").before(element("div", { class: "controls" }, search, unfold, status));
  }
  addEventListener("beforeprint", () => { printing = true; draw(); });
  addEventListener("afterprint", () => { printing = false; draw(); });
  draw();
}
