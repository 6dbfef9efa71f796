// Paper cannot be unfolded, so every section is open while the page prints.

let openedForPaper = [];

addEventListener("beforeprint", () => {
  openedForPaper.push(...document.querySelectorAll("details:not([open])"));
  for (const section of openedForPaper) section.open = true;
});
addEventListener("afterprint", () => {
  for (const section of openedForPaper) section.open = false;
  openedForPaper = [];
});
