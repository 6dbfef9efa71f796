"""The rows behind a cell of the matrix, and the rows that a new model broke or fixed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from offdiag.arrays import Array, object_array, run_starts
from offdiag.errors import InputError, quoted
from offdiag.results.base import Record
from offdiag.results.confusion import only_ranks
from offdiag.results.decisions import Decisions, confidence_in, decisions_of
from offdiag.results.rereading import Chunk
from offdiag.results.rolled_rows import chunks_behind, listed_records
from offdiag.results.span_rows import Sentences, pairs_by_cell, span_lists
from offdiag.tally.classes import NO_PREDICTION, Classes
from offdiag.tally.sample import Sample

if TYPE_CHECKING:
    from offdiag.results.difference import Difference
    from offdiag.results.report import Report, RowSource


# Puts each decision in a numbered group, or in none with -1. So a mask minus 1 puts what it picks in group 0.
# A matrix puts each in a group for each of its rows.
Sorter = Callable[[Chunk, Decisions], Array]


def rows_behind(report: Report, true: Any, pred: Any, limit: int | None) -> list[Record]:
    """The rows of one cell; with one class or none named, the mistakes in that row, that column, or anywhere."""
    sample, (model,) = report._sample, report._sample.models
    classes = report.confusion._classes if sample.layout.spans else sample.classes
    true_at, pred_at = _position(classes, true), _position(classes, pred)
    if sample.layout.spans:
        return _spans(sample, report._source, model, lambda found: found.in_cell(model, true_at, pred_at), limit)

    def sort(chunk: Chunk, made: Decisions) -> Array:
        if true_at is not None and true_at == pred_at:
            return (~made.wrong & (made.true == true_at)) - 1  # type: ignore[no-any-return]
        chosen = made.wrong if pred_at is None else made.wrong & (made.pred == pred_at)
        if true_at is not None:
            missed = made.wrong & (made.true == true_at)
            chosen = missed if pred_at is None else chosen & np.isin(made.row, made.row[missed])
        return chosen - 1

    return _gather(report._sample, report._source, model, sort, 1, limit)[0]


def rows_where(report: Report, picked: Callable[[Chunk], Array], limit: int | None) -> list[Record]:
    """The rows that a mask picks, right or wrong."""

    def sort(chunk: Chunk, made: Decisions) -> Array:
        return picked(chunk)[made.row] - 1

    return _gather(report._sample, report._source, report._sample.models[0], sort, 1, limit)[0]


def mistakes_among(
    sample: Sample, source: RowSource | None, picked: Callable[[Chunk], Array], limit: int | None
) -> list[Record]:
    """The last model's mistakes in the rows that a mask picks."""

    def sort(chunk: Chunk, made: Decisions) -> Array:
        return (made.wrong & picked(chunk)[made.row]) - 1

    return _gather(sample, source, sample.models[-1], sort, 1, limit)[0]


def rows_of_each(
    sample: Sample, source: RowSource, pick: Sorter, size: int, limit: int | None, *, slices: bool = False
) -> list[list[Record]]:
    """`size` lists that may share rows, in one reading. `pick` marks the last model's decisions for each."""

    def sort(chunk: Chunk, made: Decisions) -> Array:
        return np.where(pick(chunk, made), np.arange(size)[:, None], -1)

    return _gather(sample, source, sample.models[-1], sort, size, limit, slices)


def rows_by_cell(report: Report, cells: Sequence[tuple[int, int]], limit: int) -> list[list[Record]]:
    """The rows of many cells, given as positions, in one reading of the input."""
    if report._sample.layout.spans:
        (model,) = report._sample.models
        return span_lists(report._sample, report._source, model, lambda x: pairs_by_cell(x, model, cells), limit)[0]
    width = len(report._sample.classes) + 2
    keys = np.array([true * width + pred for true, pred in cells], np.int64)
    order = keys.argsort()
    rising = np.append(keys[order], np.iinfo(np.int64).max)
    groups = np.append(order, -1)

    def sort(chunk: Chunk, made: Decisions) -> Array:
        own = made.true.astype(np.int64) * width + made.pred
        nearest = rising.searchsorted(own)
        return np.where(rising[nearest] == own, groups[nearest], -1)

    return _gather(report._sample, report._source, report._sample.models[0], sort, len(cells), limit)


def changed_rows(difference: Difference, change: str, label: Any, limit: int | None) -> list[Record]:
    """The rows that only the baseline gets right ("broken"), or only the new model ("fixed")."""
    if change not in ("broken", "fixed"):
        raise InputError(f"change is {quoted(change)}. It must be 'broken' or 'fixed'.")
    sample = difference._sample
    right, erring = sample.models if change == "broken" else reversed(sample.models)
    at = None if label is None else sample.classes.find(label)
    if sample.layout.spans:
        source = difference.report._source
        return _spans(sample, source, erring, lambda found: found.newly_wrong(erring, right, at), limit)

    def sort(chunk: Chunk, made: Decisions) -> Array:
        other = decisions_of(chunk.truth, chunk.preds[right])
        ours, theirs = made.wrong, other.wrong
        if at is not None and sample.task.decides_each_label:
            ours, theirs = ours & (made.label == at), theirs & (other.label == at)
        elif at is not None:
            ours = ours & (made.true == at)
        return (ours & ~np.isin(made.row, other.row[theirs])) - 1

    return _gather(sample, difference.report._source, erring, sort, 1, limit)[0]


def _spans(
    sample: Sample, source: RowSource | None, model: int, picked: Callable[[Sentences], Array], limit: int | None
) -> list[Record]:
    check_limit(limit)
    return span_lists(sample, source, model, lambda found: [picked(found).nonzero()[0]], limit)[0][0]


def check_limit(limit: int | None) -> None:
    if limit is not None and (not isinstance(limit, Integral) or limit < 1):
        raise InputError(f"limit is {quoted(limit)}. It must be 1 or more, or None for all rows.")


def _position(classes: Classes, wanted: Any) -> int | None:
    if wanted is None:
        return None
    unanswered = len(classes) > classes.real and isinstance(wanted, str) and wanted == NO_PREDICTION
    return classes.real if unanswered else classes.find(wanted)


def _gather(
    sample: Sample,
    source: RowSource | None,
    model: int,
    sort: Sorter,
    size: int,
    limit: int | None,
    slices: bool = False,
) -> list[list[Record]]:
    """For each of `size` groups, the rows where the model is surest. Memory holds one chunk and the result."""
    check_limit(limit)
    if not sample.predicts:
        raise only_ranks("and rows go by their predictions")
    # The group, the sureness and the record of the rows kept so far.
    held = [(np.empty(0, np.intp), np.empty(0), object_array([]))]
    # How sure a later row must be to enter each group: NaN while the group has room.
    bars = np.full(size, np.nan)

    # A function, so that one chunk's working arrays are freed before the next is read.
    def surest_in(chunk: Chunk) -> tuple[Array, Array, Array]:
        made = decisions_of(chunk.truth, chunk.preds[model])
        groups = np.atleast_2d(sort(chunk, made))
        made, groups = made.take((groups >= 0).nonzero()[1]), groups[groups >= 0]
        stated, sureness = confidence_in(sample, model, chunk.scores.get(model), made)
        # Negated, so that every row passes a bar of NaN.
        chosen = np.flatnonzero(~(sureness <= bars[groups]))
        if sample.task.decides_each_label:
            chosen = _once_a_row(chosen, made.row.astype(np.int64) * size + groups, sureness)
        chosen = chosen[_best(groups[chosen], sureness[chosen], limit)[0]]
        records = listed_records(sample, chunk, model, made.row[chosen], stated[chosen]) if len(chosen) else []
        return groups[chosen], sureness[chosen], object_array(records)

    for chunk in chunks_behind(sample, source, slices=slices):
        groups, sureness, found = surest_in(chunk)
        if not len(found):
            continue
        held.append((groups, sureness, found))
        if limit is not None:
            groups, sureness, found = map(np.concatenate, zip(*held, strict=True))
            best, ranks = _best(groups, sureness, limit)
            held, last = [(groups[best], sureness[best], found[best])], best[ranks == limit - 1]
            bars[groups[last]] = sureness[last]
    groups, sureness, found = map(np.concatenate, zip(*held, strict=True))
    lists: list[list[Record]] = [[] for _ in range(size)]
    best = _best(groups, sureness, limit)[0]
    for group, record in zip(groups[best].tolist(), found[best], strict=True):
        lists[group].append(record)
    return lists


def _best(groups: Array, sureness: Array, limit: int | None) -> tuple[Array, Array]:
    """The positions of each group's surest, the earliest first among equals, and their ranks in the group."""
    order = np.lexsort((-sureness, groups))
    starts = run_starts(groups[order])
    ranks = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    return (order, ranks) if limit is None else (order[ranks < limit], ranks[ranks < limit])


def _once_a_row(chosen: Array, rows: Array, sureness: Array) -> Array:
    """A row with several wrong labels is listed once, for the surest of them."""
    return chosen[_best(rows[chosen], sureness[chosen], 1)[0]]
