"""What a history says: the best epochs, then the epochs themselves. It fits a screen or two."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, names_fitted, see_all, spread
from offdiag.render.numbers import UNDEFINED, digits_for, doubts, with_interval
from offdiag.results.facts import percent
from offdiag.results.history import BestEpoch, Entry, Epoch, History, entries_of, held_out
from offdiag.results.notes import counted

MOST_METRICS = 3
EPOCHS_SHOWN = 10
MOST_SPANS = 4


def document(history: History, all_classes: bool) -> Document:
    if not history:
        return Document([Paragraph(["History: no epochs yet."], lead=True)])
    entries, body = entries_of(history), []
    levels = {entry.level for entry in entries if any(x.method for x in entry.metrics.values())}
    epochs = counted(len({entry.epoch for entry in entries}), "epoch")
    runs = f"{len(history.runs)} runs, " * (len(history.runs) > 1)
    brackets = f" Brackets hold {' or '.join(map(percent, sorted(levels)))} intervals." * bool(levels)
    for run in history.runs:
        own = [entry for entry in entries if entry.run == run]
        prefix = "" if run is None else f"{run}: "
        body += [_best(history, own, split, prefix, all_classes) for split in held_out(history, run)]
        if all_classes or len(history.runs) == 1:
            body.append(_epochs(own, prefix, all_classes))
    notes = [*history.notes, *doubts(x for entry in entries for x in entry.metrics.values())]
    return Document([Paragraph([f"History: {runs}{epochs}.{brackets}"], lead=True)], body, notes)


def _defined(entries: Sequence[Entry], split: str) -> list[str]:
    """The split's metrics that have a value at some epoch."""
    pairs = [pair for entry in entries if entry.split == split for pair in entry.metrics.items()]
    defined = {name for name, x in pairs if not math.isnan(x.value)}
    return [name for name in dict(pairs) if name in defined]


def _best(history: History, entries: list[Entry], split: str, prefix: str, everything: bool) -> Grid:
    names, run = _defined(entries, split), entries[0].run
    title = f"{prefix}best on {split}" if prefix else f"Best on {split}"
    if len(names) > MOST_LISTED and not everything:
        names, title = names[:MOST_LISTED], f"{title}: the first {MOST_LISTED} of {len(names):,} ({see_all()})"
    bests = [history.best(name, split=split, run=run) for name in names]
    digits = digits_for(best.estimate for best in bests)
    rows = []
    for best in bests:
        ties = _ties(best, list(history.series(best.metric, split=split, run=run)))
        rows.append([best.metric, str(best.epoch), with_interval(best.estimate, digits), ties])
    return Grid(title, ["metric", "epoch", "value", "epochs too close to call"], names_fitted(rows), (0, 2, 3))


def _ties(best: BestEpoch, epochs: list[Epoch]) -> str:
    spans = list(_spans(epochs, set(best.ties)))
    if len(spans) > MOST_SPANS:
        return f"{len(best.ties):,} between {best.ties[0]} and {best.ties[-1]}"
    return ", ".join(spans) or ("none" if best.estimate.method else "unknown without intervals")


def _spans(epochs: list[Epoch], chosen: set[Epoch]) -> Iterator[str]:
    for inside, neighbours in groupby(epochs, chosen.__contains__):
        if inside:
            first, *rest = neighbours
            yield f"{first} to {rest[-1]}" if rest else str(first)


def _epochs(entries: list[Entry], prefix: str, everything: bool) -> Grid:
    names = list(dict.fromkeys(name for entry in entries for name in entry.metrics))
    epochs, cuts = sorted({entry.epoch for entry in entries}), []
    if len(entries) > MOST_LISTED and len(epochs) > EPOCHS_SHOWN and not everything:
        shown = {epochs[at] for at in spread(len(epochs), EPOCHS_SHOWN)}
        entries = [entry for entry in entries if entry.epoch in shown]
        cuts.append(f"{EPOCHS_SHOWN} of {len(epochs):,} epochs")
    if len(names) > MOST_METRICS and not everything:
        cuts.append(f"{MOST_METRICS} of {len(names):,} metrics")
        names = names[:MOST_METRICS]
    rows = []
    for entry in entries:
        figures = [with_interval(entry.metrics[name]) if name in entry.metrics else UNDEFINED for name in names]
        rows.append([str(entry.epoch), entry.split, f"{entry.n:,}", *figures])
    title = f"{' and '.join(cuts)} ({see_all()})" if cuts else f"{prefix}every epoch" if prefix else None
    return Grid(title, ["epoch", "split", "rows", *names], names_fitted(rows, 1), [1, *range(3, 3 + len(names))])
