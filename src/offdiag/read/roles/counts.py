"""Whether a table has a row for each cell of a confusion matrix, or of one for each slice, and which column counts."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import as_numbers
from offdiag.read import cells
from offdiag.read.binding import label_fields, score_fields
from offdiag.read.fields import columns_of, is_fractional, is_index, spelt
from offdiag.read.labels import distinct_cells
from offdiag.read.names import words
from offdiag.read.source import Column, Grouping, Source
from offdiag.tally.score_misreadings import separation
from offdiag.tally.table import number_rows

COUNT_NAMES = [("count",), ("counts",), ("cnt",), ("n",), ("freq",), ("frequency",)]
# What pandas, Polars, SQL and people also call the size of a group. Features have these names as often.
_GROUP_SIZES = [words(x) for x in ("0", "size", "len", "count_star()", "count(1)", "n_samples", "support", "total")]
_GROUP_SIZES += [("value",), ("num",), ("number",), ("cases",), ("rows",)]
# Alone, pandas' `proportion` stands for the counts. Beside counts, such a column only repeats them.
_SHARES = [("proportion",), ("prop",), ("percent",), ("percentage",), ("pct",), ("share",)]
_SLICE_WORDS = {"fold", "split", "repeat", "seed", "resample"}
_MOST_SLICES = 2
# Among examples, all the rows differ by chance about e**-x of the time, where x rows are expected to repeat.
_FEWEST_EXPECTED_REPEATS = 1.5
# In stacked matrices, a row of right answers has a larger count than a row of mistakes at least this often.
_LEAST_SEPARATION = 0.9


@dataclass(frozen=True)
class CountTable:
    """Columns that are named and laid out as a table of counts. Only all the rows can show that it is one."""

    counts: Column
    labels: list[Column]
    slices: list[Column]
    # Whether the slices are such by their names, or by the user's word.
    slices_known: bool

    def has_row_for_each_cell(self, source: Source) -> bool:
        keys = list(dict.fromkeys(source.alias(column, "label") for column in self.labels))
        slice_keys = [source.alias(column, "slice") for column in self.slices]
        groups = source.grouped(Grouping([*keys, *slice_keys]))
        labels, slices = ([distinct_cells(groups[key])[1] for key in own] for own in (keys, slice_keys))
        rows = len(number_rows([*labels, *slices])[1])
        if rows < as_numbers(groups["rows"], "rows").sum():
            return False
        if not slices:
            return True
        sizes = [len(np.unique(codes)) for codes in slices]
        # An id, or a column like one, makes any rows differ.
        if rows < 3 or 2 * max(sizes) > rows:
            return False
        alike = np.bincount(number_rows(labels)[0])
        expected_repeats = float(alike @ (alike - 1)) / 2 / math.prod(sizes)
        return self.slices_known or max(sizes) == 1 or expected_repeats >= _FEWEST_EXPECTED_REPEATS

    def may_be_stacked(self, source: Source) -> bool:
        """Whether rows that repeat look like several matrices, one below another, with nothing to tell them apart.

        In those, mistakes take up many rows and have the small numbers. A feature of single examples does neither.
        """
        if self.slices or len(self.labels) != 2:
            return False
        keys = [source.alias(column, "label") for column in (*self.labels, self.counts)]
        groups = source.grouped(Grouping(keys))
        truth, pred, texts = (_texts(groups[key]) for key in keys)
        amounts, rows = np.array(list(map(cells.number, texts)), float), as_numbers(groups["rows"], "rows")
        right = truth == pred
        if not (amounts >= 0).all() or (amounts % 1).any() or not right.any() or 4 * rows[~right].sum() < rows.sum():
            return False
        return separation(amounts, right, rows.astype(float))[0] >= _LEAST_SEPARATION


def _texts(column: Array) -> Array:
    distinct, codes = distinct_cells(column)
    return np.asarray(object_array([spelt(cells.as_text(cell)) for cell in distinct])[codes])


def table_of_counts(batch: Batch, source: Source) -> CountTable | None:
    """`batch` holds the columns that have a role so far."""
    [dataset], labels = source.datasets, label_fields(batch)
    if not all(isinstance(field, Column) and field.matrix is None for field in labels):
        return None
    rest = [column for column in dataset.columns if column not in labels and not is_index(column, dataset)]
    named = (COUNT_NAMES, _GROUP_SIZES, _SHARES[:1])
    counts = next((column for names in named for column in rest if words(column.name) in names), None)
    if counts is None or counts in columns_of(batch.by) or batch.cluster or batch.id or score_fields(batch):
        return None
    slices = [column for column in rest if column is not counts and words(column.name) not in _SHARES]
    unnamed = [column for column in slices if column not in columns_of(batch.by)]
    if len(unnamed) > _MOST_SLICES or not counts.numbers or not all(map(_may_slice, unnamed)):
        return None
    known = all(not _SLICE_WORDS.isdisjoint(words(column.name)) for column in unnamed)
    return CountTable(counts, columns_of(*labels), slices, known)


def _may_slice(column: Column) -> bool:
    """Grouping by ids, text or measurements would bring every row back."""
    if column.storage == "list" or column.matrix is not None or is_fractional(column):
        return False
    return column.distinct_share < 0.9
