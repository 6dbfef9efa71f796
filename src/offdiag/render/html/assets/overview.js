// A picture of a matrix too large to read, with a frame around the part that is shown close up.

const PIXELS = 800;

function overview(view, side, moveTo) {
  const size = view.names.length;
  const canvas = element("canvas", { width: PIXELS, height: PIXELS, role: "img", "aria-label": "Overview" });
  const frame = element("div");
  const root = element("div", { class: "overview" }, canvas, frame);
  const pen = canvas.getContext("2d");
  const [step, dot] = [PIXELS / size, Math.max(PIXELS / size, 3)];
  // These two read on both light and dark paper, so the picture need not be drawn again when that changes.
  for (const [right, colour] of [[false, "#ef6c00"], [true, "#3d9be0"]]) {
    const cells = view.cells.filter(([row, column]) => (row === column) === right);
    const logs = cells.map(([, , count]) => Math.log(Number(count)));
    const [low, high] = [Math.min, Math.max].map((pick) => logs.reduce((a, b) => pick(a, b), logs[0]));
    pen.fillStyle = colour;
    cells.forEach(([row, column], at) => {
      pen.globalAlpha = 0.22 + 0.78 * (high > low ? (logs[at] - low) / (high - low) : 1);
      pen.fillRect((column + 0.5) * step - dot / 2, (row + 0.5) * step - dot / 2, dot, dot);
    });
  }
  onDrag(root, (x, y) => moveTo(Math.floor(y * size), Math.floor(x * size)));
  const share = (cells) => `${(100 * cells) / size}%`;
  const place = (top, left) =>
    Object.assign(frame.style, { top: share(top), left: share(left), width: share(side), height: share(side) });
  return { root, place };
}
