// Brings the page to life.

const WIDGETS = {
  matrix: drawMatrix, classes: keepClasses, curves: drawCurves, changes: drawChanges, finding: drawFinding,
};

for (const root of document.querySelectorAll("[data-widget]")) {
  WIDGETS[root.dataset.widget](root, JSON.parse(root.firstElementChild.textContent));
}
// Links come first, while every table still holds all its lines.
linkClassNames();
document.querySelectorAll(".table[data-noun]").forEach(enhanceTable);
