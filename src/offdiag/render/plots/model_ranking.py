"""The plot of a ranking: each model's place, on a bar that spans its plausible ranks."""

from __future__ import annotations

from collections.abc import Callable

from matplotlib.ticker import MaxNLocator

from offdiag.render.numbers import digits_for, with_interval
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import POINTS, Canvas
from offdiag.render.plots.dots import name_rows, write_beside
from offdiag.render.plots.style import BLUE, GREY, SMALL, short, short_names
from offdiag.results import metric_named
from offdiag.results.facts import percent
from offdiag.results.model_ranking import ModelRanking, facts_of, is_tested, subject_of

MODELS_SHOWN = 100


def ranks(ranking: ModelRanking, canvas: Canvas, *, most: int = MODELS_SHOWN) -> None:
    ranked = max(1, sum(entry.rank is not None for entry in ranking))
    entries, tested = ranking[: choices.count("most", most)], is_tested(ranking)
    row_points = 20 if len(entries) <= choices.ROWS_SHOWN else 11
    ax = canvas.axes(4.6, max(1.2, len(entries) * row_points / POINTS), grid="x")
    room = min(canvas.room[1] / len(entries), 20)
    digits = digits_for(entry.estimate for entry in entries)
    for row, entry in enumerate(entries):
        if entry.rank is None or entry.best is None or entry.worst is None:
            write_beside(canvas, row, "undefined", min(SMALL, 0.75 * room))
            continue
        colour = BLUE if entry.best == 1 else GREY
        if tested:
            # Each rank is a slot one wide, so that a certain rank still has a bar.
            ax.barh(row, entry.worst - entry.best + 1, 0.62, entry.best - 0.5, color=colour, alpha=0.3, linewidth=0)
        ax.plot([entry.rank], [row], "o", color=colour, markersize=min(5.5, 0.4 * room))
        write_beside(canvas, row, with_interval(entry.estimate, digits), min(SMALL, 0.75 * room))
    ax.set_xlim(0.5, ranked + 0.5)
    ticks = MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]).tick_values(1, ranked)
    ax.set_xticks([1, *(int(tick) for tick in ticks if 1 < tick <= ranked)])
    ax.set_xlabel("Rank")
    name_rows(canvas, short_names(entry.name for entry in entries))
    metric = metric_named(ranking.metric)
    bars = (
        f"Bars span the plausible ranks, which hold all together at {percent(ranking.level)}. "
        f"Blue models may be the {'best' if metric.has_direction else 'highest'}."
    )
    canvas.heading(
        f"Ranking by {short(subject_of(ranking))}" + " (lower is better)" * (not metric.higher_is_better),
        choices.rows_note(facts_of(ranking)),
        f"The first {len(entries)} of {len(ranking):,}." if len(entries) < len(ranking) else None,
        bars if tested else None,
    )


KINDS: dict[str, Callable[..., None]] = {"ranking": ranks}
