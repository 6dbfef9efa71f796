// Makes a link of each class name on the page. It opens that class's view.

// The data of each matrix on the page, drawn or not, by its element.
const MATRICES = new Map();

const keepClasses = (root, data) => MATRICES.set(root, data);

const modelOf = (root) => root.closest("details")?.querySelector("summary").textContent;

// What opens each class, by its name. Two classes that read alike have nothing.
function classOpeners(data) {
  const openers = new Map();
  const add = (name, open) => openers.set(name, openers.has(name) ? null : open);
  if (!data.views[0].cells) return openers;
  if (data.multilabel) {
    for (const view of data.views.concat(data.outlying ?? [])) add(view.label, () => openLabel(new Matrix(data, view)));
  } else {
    const view = withOutlying(data.views[0]);
    view.names.forEach((name, at) => isClass(view, at) && add(name, () => openClass({ data, view }, at)));
  }
  return openers;
}

function linkClassNames() {
  const several = MATRICES.size > 1;
  const models = [...MATRICES].map(([root, data]) => ({
    name: modelOf(root),
    openers: classOpeners(several ? { ...data, model: modelOf(root) } : data),
  }));
  // A part of the page speaks of its own model, or of the only one.
  const openersFor = (node) => {
    const name = node.closest("section")?.querySelector("[data-model]")?.dataset.model ?? modelOf(node);
    return (several ? models.find((model) => name && model.name === name) : models[0])?.openers;
  };
  const makeLink = (node, openers) => {
    const text = [...node.childNodes].find((child) => child.nodeType === Node.TEXT_NODE);
    const open = text && openers?.get(node.dataset.class ?? text.data.trim());
    if (open) text.replaceWith(link(text.data.trimEnd(), open), text.data.slice(text.data.trimEnd().length));
  };
  for (const table of document.querySelectorAll(".table")) {
    const titles = [...table.querySelectorAll("thead th")].map((title) => title.textContent);
    let selector = null;
    if (table.matches('[data-noun="classes"], [data-noun="labels"], [data-noun="types"], .key, .key *')) selector = "tbody th";
    else if (titles[0] === "true" && titles[1] === "predicted") selector = "tbody td:nth-child(-n + 2)";
    const openers = selector && openersFor(table);
    if (openers) table.querySelectorAll(selector).forEach((node) => makeLink(node, openers));
  }
  document.querySelectorAll("[data-class]").forEach((node) => makeLink(node, openersFor(node)));
}
