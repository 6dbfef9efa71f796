// Dialogs. One may open over another, and each has an entry in the history, so that Back closes the top one.

const openDialogs = () => [...document.querySelectorAll("dialog[open]")];
let historyEntries = 0;
let goingBack = false;

// Going back takes a moment, and a dialog that opens meanwhile gets its entry afterwards.
function matchHistory() {
  if (goingBack) return;
  const wanted = openDialogs().length;
  while (historyEntries < wanted) history.pushState({ dialogs: ++historyEntries }, "");
  goingBack = historyEntries > wanted;
  if (goingBack) history.go(wanted - historyEntries);
}

// A page that is loaded again has no dialog open, whatever its entry says.
history.replaceState(null, "");
addEventListener("popstate", ({ state }) => {
  historyEntries = state?.dialogs ?? 0;
  if (!goingBack) openDialogs().slice(historyEntries).reverse().forEach((dialog) => dialog.close());
  goingBack = false;
  matchHistory();
});

function openDialog(title, ...content) {
  const close = element("button", { class: "control", onclick: () => dialog.close() }, "Close");
  const closed = () => {
    dialog.remove();
    matchHistory();
  };
  const dialog = element(
    "dialog",
    { "aria-label": title, onclose: closed },
    element("header", {}, element("h3", {}, title), close),
    element("div", { class: "content" }, content),
  );
  dialog.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
    const box = dialog.getBoundingClientRect();
    if (target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom)) dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
  matchHistory();
}
