"""Reduces a long batch of labels to its distinct rows, so that every later check and step has few rows to read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import length_hint
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.batch import Batch
from offdiag.inputs.bin_rules import rules_by_column
from offdiag.inputs.coding import Numbered, numbered
from offdiag.inputs.containers import as_array, as_numbers, library_of, lone_column, one_or_several, row_count
from offdiag.inputs.label_sets import holds_sets
from offdiag.inputs.options import Options
from offdiag.inputs.rows import label_columns
from offdiag.inputs.slice_bins import cut
from offdiag.tally.cells import count_cells
from offdiag.tally.ranges import sampled_range

WORTH_REDUCING = 16_384
# Integers that are further apart than this, such as hashes, are numbered first, so that several keys fit in a cell.
MOST_KEY_BITS = 24


def distinct_rows(batch: Batch, options: Options, *, streaming: bool) -> Batch | None:
    """A batch that counts as this one does, with each combination of keys once. None where that is not at hand.

    An `InputError` from this, or from reading what it gives, may not be the first fault, and names no true row.
    """
    if (size := length_hint(batch.truth)) < WORTH_REDUCING or options.task == "multilabel":
        return None
    if not (_may_repeat(batch) and _can_be_read_twice(batch)):
        return None
    labels = list(label_columns(batch, options, streaming=streaming).values())
    by = {name: lone_column(column, "by") for name, column in one_or_several(batch.by).items()}
    groups = {
        key: lone_column(given, key) for key in ("cluster", "judge") if (given := getattr(batch, key)) is not None
    }
    amounts = {
        key: _numbers(given) for key in ("sample_weight", "counts") if (given := getattr(batch, key)) is not None
    }
    if any(holds_sets(column) or row_count(column) != size for column in (*labels, *by.values(), *groups.values())):
        return None
    if any(amount is None or amount.shape != (size,) for amount in amounts.values()):
        return None
    for name, rule in rules_by_column(options.by_bins, by).items():
        by[name] = cut(by[name], "by", rule, options.date_order)
    keys = [_key(column) for column in (*labels, *by.values(), *groups.values())]
    integers = [key.numbers if isinstance(key, Numbered) else key for key in keys]
    cells = count_cells(integers, amounts.get("sample_weight"), amounts.get("counts"))
    if cells is None:
        return None
    # The columns come back in the order in which they went in.
    columns = (
        replace(key, numbers=own) if isinstance(key, Numbered) else own
        for key, own in zip(keys, cells.keys.values(), strict=True)
    )
    return replace(
        batch,
        truth=next(columns),
        models={name: replace(outputs, pred=next(columns)) for name, outputs in batch.models.items()},
        by={name: next(columns) for name in by} or None,
        **{key: next(columns) for key in groups},
        counts=cells.count,
        sample_weight=cells.values.get("weight"),
        weight_squares=cells.values.get("square"),
        # Two numbers may stand for one label.
        distinct=not any(isinstance(key, Numbered) for key in keys),
    )


def _may_repeat(batch: Batch) -> bool:
    """Scores, ids and runs set every row apart, and an engine's groups are reduced already."""
    apart = (batch.id, batch.run, batch.model, *(outputs.scores for outputs in batch.models.values()))
    is_reduced = batch.distinct or batch.weight_squares is not None
    return not (batch.marked or is_reduced) and all(column is None for column in apart)


def _can_be_read_twice(batch: Batch) -> bool:
    labels = (batch.truth, *(outputs.pred for outputs in batch.models.values()))
    others = (batch.sample_weight, batch.counts, batch.cluster, batch.judge, *one_or_several(batch.by).values())
    return not any(isinstance(column, Iterator) for column in (*labels, *others))


def _numbers(given: Any) -> Array | None:
    if isinstance(given, Mapping):
        return None
    values = as_numbers(lone_column(given, "A column"), "A column")
    return values if values.itemsize <= 8 else None


def _key(column: Any) -> Array | Numbered:
    integers = plain_integers(column)
    if integers is not None and sampled_range([integers]).bits <= MOST_KEY_BITS:
        return integers
    return numbered(column, "A column")


def plain_integers(column: Any) -> Array | None:
    """An unwrapped column as an array, if it holds integers or booleans and none is missing."""
    library = library_of(column)
    if library in ("pandas", "polars", "pyarrow"):
        kind = str(column.type if library == "pyarrow" else column.dtype).lower()
        column = as_array(column) if kind.startswith(("int", "uint", "bool")) else None
    return column if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "iub" else None
