"""Holds a source's rows in plain arrays, so that they can be laid out in another order and counted again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.batch import Batch, Outputs, Provenance
from offdiag.inputs.containers import as_array, is_sparse, lone_column, one_or_several, row_count, unwrap
from offdiag.inputs.options import Options
from offdiag.inputs.rows import label_columns
from offdiag.inputs.scores import ColumnByName
from offdiag.read import Counted, Reading, count_rows
from offdiag.read.binding import EXTRAS
from offdiag.read.routes import Rereader
from offdiag.read.schema import with_order

# What a row says of its item, and so must say alike for every model and run.
ITEM_FACTS = ("sample_weight", "counts", "by", "cluster", "judge", "id")


def _plain(column: Any, what: str) -> Any:
    """An array or a sparse matrix with an entry for each row, or a dict of those."""
    if column is None:
        return None
    if isinstance(column, dict):
        return type(column)((name, _plain(unwrap(own, what), what)) for name, own in column.items())
    return column.tocsr() if is_sparse(column) else as_array(column)


def _plain_scores(outputs: Outputs) -> Any:
    if outputs.kind is None:
        return None
    given = outputs.scores
    scores = given if isinstance(given, dict) else unwrap(given, outputs.kind)
    # A frame's lone column has a name, which is not the user's word on its class.
    is_frame = isinstance(scores, dict) and len(scores) == 1 and not isinstance(given, Mapping)
    return _plain(ColumnByName(scores) if is_frame else scores, outputs.kind)


def joined(columns: Sequence[Any], what: str) -> Any:
    """Plain columns, end to end."""
    first = columns[0]
    if len(columns) == 1 or first is None:
        return first
    if len({frozenset(x) if isinstance(x, dict) and len(x) > 1 else np.shape(x)[1:] for x in columns}) > 1:
        raise InputError(f"The runs do not all have the same columns of {what}. Give them all in one form.")
    if isinstance(first, dict):
        lone = [next(iter(x.values())) if isinstance(x, dict) else x for x in columns]
        if len(first) == 1 and all(x.keys() == first.keys() for x in columns if isinstance(x, dict)):
            return type(first)({next(iter(first)): joined(lone, what)})
        if len(first) == 1:
            return joined(lone, what)
        return type(first)((name, joined([x[name] for x in columns], what)) for name in first)
    if is_sparse(first):
        from scipy.sparse import vstack

        return vstack(columns, format="csr")
    columns = [next(iter(x.values())) if isinstance(x, dict) else x for x in columns]
    # NumPy would make text of numbers that are joined to text.
    alike = len({x.dtype.kind in "biuf" for x in columns}) == 1
    return np.concatenate(columns, dtype=None if alike else object)


def picked(column: Any, rows: Array) -> Any:
    """Some rows of a plain column."""
    if isinstance(column, dict):
        return type(column)((name, picked(own, rows)) for name, own in column.items())
    return None if column is None else column[rows]


def _plain_batch(batch: Batch, options: Options) -> Batch:
    truth, *preds = label_columns(batch, options, streaming=False).values()
    models = {
        name: Outputs(_plain(pred, "y_pred"), _plain_scores(outputs), outputs.kind)
        for (name, outputs), pred in zip(batch.models.items(), preds, strict=True)
    }
    extras = {}
    for what in (what for what in EXTRAS if getattr(batch, what) is not None):
        given = getattr(batch, what)
        if what in ("by", "show"):
            columns = one_or_several(given, "slice" if what == "by" else what)
            extras[what] = {name: _plain(lone_column(own, what), what) for name, own in columns.items()}
        else:
            extras[what] = _plain(lone_column(given, what), what)
    return Batch(_plain(truth, "y_true"), models, marked=batch.marked, **extras)


def whole(batches: Iterable[Batch], options: Options) -> Batch:
    """All the rows as one batch of plain columns."""
    parts = [_plain_batch(batch, options) for batch in batches]
    models = {
        name: Outputs(
            joined([part.models[name].pred for part in parts], "y_pred"),
            joined([part.models[name].scores for part in parts], "scores"),
            outputs.kind,
        )
        for name, outputs in parts[0].models.items()
    }
    extras = {what: joined([getattr(part, what) for part in parts], what) for what in ("truth", *EXTRAS)}
    return Batch(models=models, marked=parts[0].marked, **extras)


@dataclass(frozen=True)
class Run:
    """Where one run of one model is. `rows` has a row of `table` for each item."""

    table: Batch
    outputs: Outputs
    rows: Array


def laid_out(models: Mapping[str, Mapping[Label, Run]], *, has_runs: bool) -> Batch:
    """The models side by side, and their runs one below another. Copies of its first run pad a model with fewer."""
    first = next(run for runs in models.values() for run in runs.values())
    most, items = max(map(len, models.values())), len(first.rows)
    outputs = {}
    for name, named in models.items():
        runs = [*named.values(), *[next(iter(named.values()))] * (most - len(named))]
        if len(kinds := {(run.outputs.kind, run.outputs.pred is None) for run in runs}) > 1:
            given = listed(sorted({called(kind or "y_pred") for kind, _ in kinds}))
            raise InputError(f"The runs of one model must all give the same outputs, but they differ in {given}.")
        table = runs[0].table
        outputs[name] = Outputs(
            joined([picked(run.outputs.pred, run.rows) for run in runs], "y_pred"),
            joined([picked(run.outputs.scores, run.rows) for run in runs], "scores"),
            runs[0].outputs.kind,
            runs=tuple(named) if has_runs else (),
            provenance=Provenance(np.concatenate([run.rows for run in runs]), row_count(table.truth), table.show),
        )
    rows = np.tile(first.rows, most)
    shared = {what: picked(getattr(first.table, what), rows) for what in ("truth", *ITEM_FACTS)}
    if has_runs:
        shared["run"] = np.arange(most).repeat(items)
        shared["id"] = rows if shared["id"] is None else shared["id"]
    return Batch(models=outputs, marked=first.table.marked, **shared)


def for_first_reading(options: Options) -> Options:
    """The first reading only finds and checks the columns, for which any model's threshold will do."""
    return replace(options, threshold=0.5) if _is_keyed(options.threshold) else options


def _is_keyed(threshold: Any) -> bool:
    return isinstance(threshold, tuple) and any(isinstance(pair, tuple) for pair in threshold)


def counted_again(
    firsts: Sequence[Counted], arrange: Callable[..., Batch], threshold: Any, *, streaming: bool, rereads: bool = False
) -> Counted:
    """Counts the rows of some first readings in the layout that `arrange` gives them. It takes a batch from each.

    If it `rereads`, the result goes back to the data for its rows, and so can show any of its columns.
    """
    sources = [first.source for first in firsts if first.source is not None]
    if len(sources) < len(firsts):
        raise InputError(f"{option('run')} and {option('model')} need rows, and a confusion matrix has only counts.")
    options = firsts[0].options

    def rearranged(*each: Iterable[Batch]) -> list[Batch]:
        return [arrange(*(whole(batches, options) for batches in each))]

    [batch] = rearranged(*(source() for source in sources))
    if _is_keyed(threshold):
        options = replace(options, threshold=threshold).among(batch.models)
    counted = count_rows(batch, None, options, Reading(), streaming=streaming)
    state = with_order(counted.state, set(firsts[0].state.orders))
    assumed = state.assumptions.union(*(first.state.assumptions for first in firsts))
    state = replace(state, assumptions=assumed, slice_orders=firsts[0].state.slice_orders)
    notes = list(dict.fromkeys(note for first in firsts for note in first.notes))
    counted = replace(counted, state=state, notes=notes, origin=firsts[0].origin)
    if rereads and len(sources) == 1 and isinstance(sources[0], Rereader):
        return replace(counted, source=replace(sources[0], rearranged=rearranged))
    return counted
