"""Draws the rows to label: at random within each verdict, and most where the judge is least to be trusted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral

import numpy as np

from offdiag.arrays import Array, share
from offdiag.errors import InputError, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.coding import positions
from offdiag.inputs.containers import lone_column, one_or_several
from offdiag.inputs.layout import of_model
from offdiag.inputs.options import Options
from offdiag.inputs.rows import read_rows
from offdiag.results.base import Record, unused_name
from offdiag.results.report import RowSource
from offdiag.results.rereading import CHANGED
from offdiag.results.row_records import values_at
from offdiag.tally.state import State
from offdiag.tally.table import Table
from offdiag.tally.verdicts import verdict_classes

LABEL_COLUMN = "label"
# Until labels show otherwise, each verdict is taken to be wrong on this share of all the rows.
LIKELY_ERRORS = 0.03
# That guess counts for so many true labels. With fewer, a lucky first round would starve a verdict in the second.
GUESS_LABELS = 10


def rows_to_label(
    state: State, options: Options, source: RowSource | None, count: int, seed: int, *, has_truth: bool
) -> list[Record]:
    """Without `has_truth`, the state's truth is only a stand-in. The rows come shuffled, and without their verdicts."""
    for name, value, least in (("The number of rows to label", count, 1), ("The seed", seed, 0)):
        if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} is {quoted(value)}. It must be a whole number, {least} or more.")
    cells = state.table("cells", 0)
    if source is None or cells is None:
        raise InputError("There are no rows to draw from. A saved tally or matrix holds only counts.")
    random, size = np.random.default_rng(seed), len(state.vocab["judge"]) + 1
    verdict, labelled = cells.keys["judge"] % size, (cells.keys["truth"] >= 0) & has_truth
    rows, labels = (np.bincount(verdict, cells.count * chosen, size).astype(np.int64) for chosen in (True, labelled))
    if count > (left := int((rows - labels).sum())):
        raise InputError(f"{count:,} rows were asked for, and only {left:,} have no true label.")
    need = np.bincount(verdict, cells.mass, size) * _spreads(state, cells, verdict, labelled)
    quotas = _rounded(_allotted(need, labels, rows, count), count, random)
    # Each row is named by its verdict, and by its place among that verdict's unlabelled rows.
    firsts = np.cumsum(rows) - rows
    wanted = np.concatenate(
        [firsts[at] + random.choice(rows[at] - labels[at], quotas[at], replace=False) for at in quotas.nonzero()[0]]
    )
    records = list(_found(state, options, source, firsts, wanted, has_truth))
    if len(records) != count:
        raise InputError(CHANGED)
    return [records[at] for at in random.permutation(count).tolist()]


def _spreads(state: State, cells: Table, verdict: Array, labelled: Array) -> Array:
    """About the standard deviation of the truth within each verdict."""
    size = len(state.vocab["judge"]) + 1
    mass = np.bincount(verdict, cells.mass, size)
    spelt = verdict_classes(state.vocab["judge"], state.vocab["class"].tolist(), {})
    pred = cells.keys[of_model("pred", 0)]
    # Where a model often contradicts a verdict, one of the two is often wrong.
    disputed = share(np.bincount(verdict, cells.mass * (pred != spelt[verdict]) * (pred >= 0) * ~labelled, size), mass)
    errors = np.minimum(0.5, share(LIKELY_ERRORS * mass.sum(), mass) + disputed / 4)
    seen = Table({"verdict": verdict, "truth": cells.keys["truth"]}, {"count": cells.count}).take(labelled).grouped()
    labels = np.bincount(seen.keys["verdict"], seen.mass, size)
    unlike = labels - share(np.bincount(seen.keys["verdict"], seen.mass**2, size), labels)
    return np.sqrt((unlike + GUESS_LABELS * 2 * errors * (1 - errors)) / (labels + GUESS_LABELS))  # type: ignore[no-any-return]


def _allotted(need: Array, labels: Array, rows: Array, count: int) -> Array:
    """Neyman's allocation: the new labels that bring each verdict's total nearest to being in proportion to `need`."""
    low, high = 0.0, float(share(rows, need).max())
    for _ in range(100):
        middle = (low + high) / 2
        enough = ((need * middle).clip(labels, rows) - labels).sum() >= count
        low, high = (low, middle) if enough else (middle, high)
    return (need * high).clip(labels, rows) - labels  # type: ignore[no-any-return]


def _rounded(amounts: Array, total: int, random: np.random.Generator) -> Array:
    """Whole numbers with the same sum, where each fraction is its chance of being rounded up."""
    running = np.minimum(np.floor(amounts.cumsum().round(6) + random.random()), total)
    return np.diff(running, prepend=0).astype(np.int64)  # type: ignore[no-any-return]


def _found(
    state: State, options: Options, source: RowSource, firsts: Array, wanted: Array, has_truth: bool
) -> Iterator[Record]:
    start, next_name = 0, firsts.copy()
    for batch in source():
        rows = read_rows(replace(batch, id=None), options, streaming=False)
        size = len(lone_column(batch.judge, "judge"))
        if rows.layout is not None:
            codes = np.append(positions(rows.vocab["judge"], state.vocab["judge"]), len(firsts) - 1)
            open_rows = np.flatnonzero((rows.keys["truth"] < 0) | (not has_truth))
            verdicts = codes[rows.keys["judge"][open_rows]]
            order, sizes = verdicts.argsort(kind="stable"), np.bincount(verdicts, minlength=len(firsts))
            names = np.arange(len(order)) + (next_name - (sizes.cumsum() - sizes))[verdicts[order]]
            chosen = np.sort(open_rows[order[np.isin(names, wanted)]])
            yield from _records(batch, chosen if rows.kept is None else rows.kept[chosen], start)
            next_name += sizes
        start += size


def _records(batch: Batch, places: Array, start: int) -> Iterator[Record]:
    columns = {"row": (start + places).tolist()}
    if batch.id is not None:
        columns["id"] = values_at(lone_column(batch.id, "id"), places)
    for name, column in one_or_several(batch.show, "show").items():
        columns[unused_name(name, {*columns, LABEL_COLUMN})] = values_at(lone_column(column, f"show ({name})"), places)
    columns[LABEL_COLUMN] = [None] * len(places)
    return (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
