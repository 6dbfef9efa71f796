"""Which changes of label a list of suspects suggests."""

from __future__ import annotations

from collections import Counter

from offdiag.render.plots import choices
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import name_rows, write_beside
from offdiag.render.plots.style import BLUE, GREY, SMALL, short_by_name
from offdiag.results.base import Record
from offdiag.results.suspects import Suspects


def changes(found: Suspects, canvas: Canvas, *, most: int = 15) -> None:
    commonest = Counter(map(_change, found)).most_common(choices.count("most", most))
    ax = canvas.axes(4.6, max(1.2, 0.28 * len(commonest)), grid="x")
    if commonest:
        edits, counts = zip(*commonest, strict=True)
        short = short_by_name((name for _, names in edits for name in names), 28)
        ax.barh(range(len(counts)), counts, 0.68, color=BLUE)
        for row, count in enumerate(counts):
            write_beside(canvas, row, f"{count:,}", SMALL)
        name_rows(canvas, [form.format(*(short[name] for name in names)) for form, names in edits])
        ax.locator_params(axis="x", integer=True)
        ax.set_xlabel("Rows")
    else:
        ax.text(0.5, 0.5, "No suspects", transform=ax.transAxes, ha="center", va="center", color=GREY)
        ax.set(xticks=[], yticks=[])
    canvas.heading("Commonest suggestions", f"Among the {len(found):,} listed.")


def _change(record: Record) -> tuple[str, tuple[str, ...]]:
    """Its wording, and the whole names that go in it."""

    def name(side: str) -> str:
        return str(record.get(f"{side}_name", record[side]))

    if isinstance(record["true"], list):
        return "remove {}" if record["doubted"] in record["true"] else "add {}", (name("doubted"),)
    return "{} → {}", (name("true"), name("suggested"))


KINDS = {"changes": changes}
