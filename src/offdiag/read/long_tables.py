"""Long tables, which have a row for each item of each model, and perhaps of each run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import DifferentRowsError, InputError, called, listed, option, quoted
from offdiag.inputs.batch import ONLY_MODEL, Batch
from offdiag.inputs.coding import Coded, encode, is_text, positions, union
from offdiag.inputs.containers import is_sparse
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import natural_key
from offdiag.read import Counted, Reading, files_by_model
from offdiag.read.answers import as_text, counted_as_text, with_text_labels
from offdiag.read.entry import Counter
from offdiag.read.labels import distinct_cells
from offdiag.read.rearranging import ITEM_FACTS, Run, counted_again, for_first_reading, joined, laid_out, picked
from offdiag.tally.text_classes import holds_text

# Far more is likely to be a column of something else, such as the items.
MOST_MODELS = 1_000


def count_long(
    batch: Batch, data: Any, options: Options, reading: Reading, count: Counter, *, streaming: bool
) -> Counted:
    """One table with a column of models, or a table for each model with a column of runs."""
    loose = for_first_reading(options)
    if batch.model is None:
        pairs = zip(batch.models.values(), data.values(), strict=True)
        each = ((replace(batch, models={ONLY_MODEL: own}), paths) for own, paths in pairs)
        firsts = [count(own, paths, loose, reading) for own, paths in each]
    elif len(batch.models) > 1 or files_by_model(data):
        raise InputError(f"{called('model')} reads one long table. Give one column of predictions, in one table.")
    else:
        firsts = [count(batch, data, loose, reading)]
    unshared = 0
    # One model's answers in words make text of every model's numbered classes.
    wordy = bool(options.unknown) and len({holds_text(first.state) for first in firsts}) > 1
    if wordy:
        firsts = list(map(counted_as_text, firsts))

    def arrange(*tables: Batch) -> Batch:
        nonlocal unshared
        if wordy:
            tables = tuple(with_text_labels(table, loose, text_elsewhere=True)[0] for table in tables)
        if len(tables) > 1 and len({is_text(encode(table.id[:1], "id").values) for table in tables}) > 1:
            # A text file's ids are text, even where they are all digits.
            tables = tuple(replace(table, id=as_text(table.id, "id", {})) for table in tables)
        if batch.model is None:
            parts = {name: (table, np.arange(len(table.id))) for name, table in zip(batch.models, tables, strict=True)}
        else:
            parts = _by_model(tables[0])
        models, unshared = _aligned(parts, drop=options.missing == "drop")
        return laid_out(models, has_runs=batch.run is not None)

    counted = counted_again(firsts, arrange, options.threshold, streaming=streaming, rereads=True)
    if unshared:
        return replace(
            counted,
            notes=[*counted.notes, f"Left out {unshared:,} item{'s' * (unshared > 1)} that some model or run lacks."],
        )
    return counted


def _grouped(coded: Coded, rows: Array) -> dict[Label, Array]:
    """The rows that have each value, for the values in the order in which they first come."""
    order = np.argsort(coded.codes[rows], kind="stable")
    groups = np.split(rows[order], np.flatnonzero(np.diff(coded.codes[rows][order])) + 1)
    return {coded.values.item(coded.codes[own[0]]): own for own in sorted(groups, key=lambda own: own[0])}


def _by_model(table: Batch) -> dict[str, tuple[Batch, Array]]:
    coded = encode(table.model, "model")
    if not 2 <= len(coded.values) <= MOST_MODELS:
        raise InputError(
            f"{called('model')} holds {listed(coded.values)}. A comparison needs from 2 to {MOST_MODELS:,} models."
        )
    return {str(name): (table, rows) for name, rows in _grouped(coded, np.arange(len(coded.codes))).items()}


def _aligned(parts: Mapping[str, tuple[Batch, Array]], *, drop: bool) -> tuple[dict[str, dict[Label, Run]], int]:
    """Each run of each model with its rows in one order of the items; and how many items were left out."""
    tables = {id(table): table for table, _ in parts.values()}
    coded = {key: encode(table.id, "id") for key, table in tables.items()}
    runs = {key: encode(table.run, "run") for key, table in tables.items() if table.run is not None}
    items = union([own.values for own in coded.values()], "id")
    item_of = {key: positions(own.values, items)[own.codes] for key, own in coded.items()}
    models: dict[str, dict[Label, Run]] = {}
    for name, (table, rows) in parts.items():
        by_run: dict[Label, Array] = _grouped(runs[id(table)], rows) if runs else {None: rows}
        [outputs] = table.models.values()
        models[name] = {
            run: Run(table, outputs, _row_of_each(items, item_of[id(table)], by_run[run], _where(name, run)))
            for run in sorted(by_run, key=natural_key)
        }
    every = {_where(name, run): own for name in models for run, own in models[name].items()}
    shared = np.logical_and.reduce([own.rows >= 0 for own in every.values()])
    if not shared.any():
        raise DifferentRowsError(
            f"No id has a row for every one of {', '.join(list(every)[:6])}{', ...' * (len(every) > 6)}, so nothing "
            "can be compared. Check how the names and the ids are spelt."
        )
    if not (shared.all() or drop):
        raise _lacking(items, every)
    # In the order of the first model's rows.
    order = np.flatnonzero(shared)[next(iter(every.values())).rows[shared].argsort()]
    models = {name: {run: replace(x, rows=x.rows[order]) for run, x in own.items()} for name, own in models.items()}
    _check_same_facts({_where(name, run): own for name in models for run, own in models[name].items()})
    return models, int((~shared).sum())


def _where(model: str, run: Label) -> str:
    return quoted(model) if run is None else f"the run {quoted(run)} of {quoted(model)}"


def _row_of_each(items: Array, item_of: Array, rows: Array, where: str) -> Array:
    """For each item, its row among these; -1 if it has none."""
    if (again := np.flatnonzero(np.bincount(item_of[rows]) > 1)).size:
        raise InputError(
            f"The item {quoted(items[again[0]])} comes more than once for {where}. Each {called('id')} must come "
            f"once. If the repeats are runs, such as seeds, name their column with {option('run')}."
        )
    found = np.full(len(items), -1)
    found[item_of[rows]] = rows
    return found


def _lacking(items: Array, every: Mapping[str, Run]) -> InputError:
    where, run = next((where, run) for where, run in every.items() if (run.rows < 0).any())
    return DifferentRowsError(
        f"There is no row of {where} for the id {listed(items[run.rows < 0], 3)}. Models can be compared only on "
        f"the same items. Complete the table, or pass {option('missing', 'drop')} to keep the items that all have."
    )


def _check_same_facts(every: Mapping[str, Run]) -> None:
    runs, places = list(every.values()), list(every)
    for what in ("truth", *(fact for fact in ITEM_FACTS if fact != "id")):
        column = joined([picked(getattr(run.table, what), run.rows) for run in runs], what)
        for values in _comparable(column):
            values = values.reshape(len(runs), len(runs[0].rows), -1)
            if (unlike := (values != values[0]).any(axis=2)).any():
                other, item = np.argwhere(unlike)[0]
                raise DifferentRowsError(
                    f"The item {quoted(runs[0].table.id[runs[0].rows[item]])} does not have the same "
                    f"{called('y_true' if what == 'truth' else what)} for {places[0]} as for {places[other]}. It "
                    "describes the item, so it must be the same in all of the item's rows."
                )


def _comparable(column: Any) -> Iterator[Array]:
    """Numbers that are equal where the column's entries are."""
    if isinstance(column, dict):
        for own in column.values():
            yield from _comparable(own)
    elif is_sparse(column):
        yield column.toarray()
    elif column is not None:
        distinct, codes = distinct_cells(column.reshape(-1))
        if any(isinstance(cell, tuple) for cell in distinct) and not all(set(x or ()) <= {0, 1} for x in distinct):
            # The order of a row's labels means nothing.
            sets = [frozenset(cell or ()) for cell in distinct]
            numbers = {labels: at for at, labels in enumerate(sets)}
            codes = np.array([numbers[labels] for labels in sets])[codes]
        yield codes
