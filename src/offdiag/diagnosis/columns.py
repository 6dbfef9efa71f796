"""Finds the columns to search: by name in the data that was read, or in whatever was passed beside arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.errors import InputError, option, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import (
    check_indexes,
    is_sparse,
    lone_column,
    named_columns,
    one_or_several,
    row_count,
    unwrap,
)
from offdiag.inputs.masks import for_each_image, holds_masks
from offdiag.read.fields import names_in
from offdiag.read.routes import Rereader
from offdiag.results.report import RowSource

MOST_COLUMNS = 2_000


@dataclass(frozen=True)
class FeatureColumns:
    source: RowSource
    # Each column by its name. Beside data, the name stands for the column too.
    columns: Mapping[str, Any]
    left_out: Mapping[str, str]

    @classmethod
    def of(cls, source: RowSource | None, features: Any) -> FeatureColumns:
        if source is None:
            raise InputError("A diagnosis needs each row, and a tally or a matrix holds only counts.")
        left_out = {}
        if not isinstance(source, Rereader):
            columns = _beside(next(iter(source())), features)
        elif features is not None:
            columns = {name: name for name in _named_in(source, features)}
        else:
            columns = {name: name for name, is_flat in source.unused.items() if is_flat}
            left_out = {name: "holds lists" for name in source.unused if name not in columns}
        _check_limit(len(columns))
        return cls(source, columns, left_out)

    def showing(self, names: Sequence[str], *, with_shown: bool) -> RowSource:
        """The rows with these features; and `with_shown`, with what the user asked to see too."""
        source, columns = self.source, {name: self.columns[name] for name in names}
        if isinstance(source, Rereader):
            shown = _named_in(source, source.request.given.show) if with_shown else []
            return source.showing(list(dict.fromkeys([*shown, *names])))
        return lambda: (
            replace(batch, show=one_or_several(batch.show if with_shown else None, "show") | columns)
            for batch in map(_with_images_as_clusters, source())
        )


def _with_images_as_clusters(batch: Batch) -> Batch:
    """The search allows for clusters, and knows an image by the value that it was counted under."""
    if batch.masks is None:
        return batch
    named = for_each_image(batch.id, batch.masks.sizes)
    images = batch.id if named else np.arange(len(batch.masks.sizes))
    return replace(batch, cluster=images if batch.cluster is None else batch.cluster, id=None if named else batch.id)


def columns_in(table: Any) -> dict[str, Any]:
    """The columns of a frame, a dict, a list of records, a matrix or a lone column, by name."""
    if type(table).__name__ == "LazyFrame":
        raise InputError("features is a lazy frame. Call .collect(), or pass it as data= and name its columns.")
    if is_sparse(table):
        raise InputError("features is a sparse matrix, and absent entries have no value. Pass .toarray().")
    named = named_columns(table)
    if named is None:
        named = _without_names(table)
    if len(set(map(str, named))) < len(named):
        repeated = next(name for name in named if not isinstance(name, str) and str(name) in named)
        raise InputError(f"features has two columns named {quoted(str(repeated))}. Rename or drop one.")
    return {str(name): column for name, column in named.items()}


def _without_names(table: Any) -> dict[Any, Any]:
    if fields := getattr(getattr(table, "dtype", None), "names", None):
        return {name: table[name] for name in fields}
    rows = unwrap(table, "features")
    if isinstance(rows, list):
        if rows and all(isinstance(row, Mapping) for row in rows):
            names = dict.fromkeys(name for row in rows for name in row)
            return {name: [row.get(name) for row in rows] for name in names}
        rows = np.array(rows, object)
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        _check_limit(rows.shape[1])
        return {f"column {at}": column for at, column in enumerate(rows.T)}
    return one_or_several(table, "feature")


def _check_limit(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"There are {columns:,} columns to search, and the limit is {MOST_COLUMNS:,}. "
            f"Name fewer with {option('features')}."
        )


def _named_in(source: Rereader, names: Any) -> list[str]:
    return source.look_up(names, "features") if names_in(names, "features") else []


def _beside(batch: Batch, features: Any) -> dict[str, Any]:
    """The columns that were passed beside arrays, checked against the truth."""
    if features is None:
        return {name: lone_column(column, "by") for name, column in one_or_several(batch.by).items()}
    if holds_masks(batch):
        raise InputError("features takes a value for each row, and these are masks. Flatten both, and pass cluster=.")
    first = next(iter(batch.models.values()))
    rows = row_count(unwrap(first.pred if batch.marked else batch.truth, "y_true"))
    rows = first.provenance.length if first.provenance else rows
    is_texts = isinstance(features, list | tuple) and all(isinstance(item, str) for item in features)
    if isinstance(features, str) or (is_texts and len(features) != rows):
        raise InputError(
            f"features is {quoted(features)}. Pass a data frame or a dict of columns; or names, with data=."
        )
    given = columns_in(features)
    check_indexes({"y_true": batch.truth} | {f"features ({name})": column for name, column in given.items()})
    columns = {name: lone_column(column, f"features ({name})") for name, column in given.items()}
    for name, column in columns.items():
        if row_count(column) != rows:
            raise InputError(
                f"y_true has {rows:,} rows, but features ({name}) has {row_count(column):,}. They must pair up."
            )
    return columns
