"""The plot of a table of gaps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from offdiag.render.plots import choices
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.curves import GUIDE
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.style import short, short_names
from offdiag.render.plots.sweep import MOST_METRICS
from offdiag.results import Estimate
from offdiag.results.gap_table import GapTable, gaps_first, sections_of
from offdiag.results.slice_names import slice_name


def gaps(table: GapTable, canvas: Canvas, *, metrics: Any = None, most: int = choices.ROWS_SHOWN) -> None:
    names = choices.several("metrics", table.metrics if metrics is None else metrics, MOST_METRICS)
    for name in names:
        # Indexing refuses a metric that the table lacks.
        table[name]
    sections = [x for x in sections_of(table) if x.gaps.metric in names and len(x.columns) == 1]
    leads = [x for x in sections if x.gaps.metric == names[0]]
    room, total = max(1, choices.count("most", most) // len(leads)), sum(len(x.gaps) for x in leads)
    rows = []
    for lead in leads:
        surest = set([key for key in gaps_first(lead) if key in lead.gaps][:room])
        rows += [(lead, key) for key in lead.gaps if key in surest]
    series: dict[str, list[Estimate | None]] = {name: [] for name in names}
    remarks = {}
    for section in sections:
        for row, (lead, key) in enumerate(rows):
            if lead.columns == section.columns:
                series[section.gaps.metric].append(gap := section.gaps[key])
                if call := section.call(gap):
                    remarks[section.gaps.metric, row] = call
    shown = short_names(f"{lead.by}: " * (len(leads) > 1) + slice_name(key) for lead, key in rows)
    dot_rows(canvas, shown, series, signed=not table.ratio, remarks=remarks)
    if table.ratio:
        canvas.ax.axvline(1, **GUIDE)
    references = (short(x.gaps.reference or "the other rows", among=map(slice_name, x.gaps)) for x in leads)
    against = " or ".join(dict.fromkeys(references))
    canvas.ax.set_xlabel(f"{'Ratio to' if table.ratio else 'Difference from'} {against}")
    canvas.heading(
        f"Gaps{f' in {leads[0].subject}' * (len(names) == 1)} by {short(', '.join(x.by for x in leads))}",
        f"The {len(rows)} surest of {total:,} in {names[0]}." if len(rows) < total else None,
        interval_note(table.level, series),
    )


KINDS: dict[str, Callable[..., None]] = {"gaps": gaps}
