// Brings the page to life.

const WIDGETS = { matrix: drawMatrix, curves: drawCurves, changes: drawChanges, finding: drawFinding };

document.querySelectorAll(".table[data-noun]").forEach(enhanceTable);
for (const root of document.querySelectorAll("[data-widget]")) {
  WIDGETS[root.dataset.widget](root, JSON.parse(root.firstElementChild.textContent));
}
