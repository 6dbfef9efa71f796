"""Finds the sentences in nested or flat columns, and reduces the columns beside them to one value a sentence."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from offdiag.arrays import Array, object_array, offsets_of, run_starts
from offdiag.errors import InputError, RowError, called, option, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.coding import encode
from offdiag.inputs.containers import (
    as_array,
    as_list,
    is_missing,
    is_row,
    library_of,
    lone_column,
    one_or_several,
    row_count,
)

BESIDE = ("sample_weight", "cluster", "id")


def sentence_column(given: Any, what: str) -> Any:
    """Like `lone_column`, but a matrix of one column stays sentences of one token."""
    column = lone_column(given, what)
    if isinstance(column, dict) or getattr(column, "ndim", 1) > 2:
        raise InputError(f"{what} must be one column: a list of tags for each sentence, or a tag for each token.")
    was_matrix = isinstance(column, np.ndarray) and getattr(given, "ndim", 1) == 2 and not hasattr(given, "columns")
    return column.reshape(len(column), -1) if was_matrix and len(column) else column


def is_nested(column: Any) -> bool:
    """Whether each row holds a whole sentence."""
    if getattr(column, "ndim", 1) == 2:
        return True
    library = library_of(column)
    rows = column.head(50) if library in ("pandas", "polars") and hasattr(column, "head") else column[:50]
    return any(map(is_row, as_list(rows)))


def end_to_end(column: Any, what: str) -> tuple[Any, Array]:
    """The items of all the sentences as one column, and where each sentence begins."""
    if getattr(column, "ndim", 1) == 2:
        return column.reshape(-1), np.arange(len(column) + 1) * column.shape[1]
    if library_of(column) == "polars" and not column.has_nulls() and hasattr(column.dtype, "inner"):
        lists = column.arr.to_list() if hasattr(column.dtype, "size") else column
        sizes = lists.list.len()
        return lists.filter(sizes > 0).explode(), offsets_of(sizes.to_numpy())
    rows = column if type(column) is list else as_list(column)
    if set(map(type, rows)) - {list, tuple}:
        rows = [_as_items(row, at, what) for at, row in enumerate(rows)]
    items: list[Any] = reduce(operator.iadd, rows, [])
    return items, offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))


def _as_items(row: Any, at: int, what: str) -> list[Any]:
    if not is_row(row):
        problem = "is missing" if is_missing(row) else f"holds {quoted(row)}"
        raise RowError(what, problem, at, ". Each sentence needs a list, which may be empty.")
    if isinstance(row, set | frozenset) and any(isinstance(item, str | int) for item in row):
        raise RowError(what, "holds a set", at, ", which does not keep the order of the tags. Pass a list.")
    return as_list(row)


def offsets_by_cluster(cluster: Any, tokens: int) -> Array:
    """Where each sentence of flat tags begins."""
    if cluster is None:
        raise InputError(
            f"y_true has one tag a row, which does not show where a sentence ends. Pass {option('cluster')} with "
            "each token's sentence, or a list of tags for each sentence. Split any text that holds several tags."
        )
    coded = encode(lone_column(cluster, "cluster"), "cluster")
    check_length(len(coded.codes), tokens, "cluster", "tokens")
    if (absent := coded.codes < 0).any():
        raise RowError("cluster", "is missing", int(absent.argmax()), ". Every token needs its sentence.")
    starts = run_starts(coded.codes)
    names = coded.codes[starts]
    if (repeated := np.bincount(names) > 1).any():
        name = repeated.argmax()
        remedy = (
            ", after other sentences. The tokens of a sentence must stand together and in order. Sort the rows by "
            "sentence and position; if the numbers start again in each document, give each sentence its own."
        )
        raise RowError("cluster", f"comes back to {quoted(coded.values[name])}", starts[names == name][1], remedy)
    return np.append(starts, tokens)


def check_length(length: int, wanted: int, what: str, unit: str) -> None:
    if length != wanted:
        raise InputError(f"y_true has {wanted:,} {unit}, but {what} has {length:,}. They must pair up one by one.")


def by_sentence(batch: Batch, offsets: Array) -> Batch:
    """Of flat tags: the batch with one value a sentence. A column to show that varies becomes a list a sentence."""

    def reduced(given: Any, what: str, *, shown: bool = False) -> Any:
        if given is None:
            return None
        column = lone_column(given, what)
        codes = encode(column, what).codes
        check_length(len(codes), offsets[-1], what, "tokens")
        varies = codes != codes[offsets[:-1]].repeat(np.diff(offsets))
        if not varies.any():
            return _take(column, offsets[:-1])
        if not shown:
            remedy = f". Spans are counted by sentence, so {called(what.split()[0])} takes one value for each."
            raise RowError(what, "changes within a sentence", int(varies.argmax()), remedy)
        values = as_list(column)
        return object_array([values[start:end] for start, end in pairwise(offsets.tolist())])

    by, show = one_or_several(batch.by), one_or_several(batch.show, "show")
    return replace(
        batch,
        by={name: reduced(column, f"by ({name})") for name, column in by.items()} or None,
        show={name: reduced(column, f"show ({name})", shown=True) for name, column in show.items()} or None,
        **{what: reduced(getattr(batch, what), what) for what in BESIDE},
    )


def _take(column: Any, rows: Array) -> Any:
    """In the column's own library, so that categories keep their order and dates their type."""
    library = library_of(column)
    if library == "polars":
        return column.gather(rows)
    return column.take(rows) if library in ("pandas", "pyarrow") else as_array(column)[rows]


def check_one_a_sentence(batch: Batch, sentences: int) -> None:
    columns = {what: getattr(batch, what) for what in BESIDE}
    columns |= {f"by ({name})": column for name, column in one_or_several(batch.by).items()}
    columns |= {f"show ({name})": column for name, column in one_or_several(batch.show, "show").items()}
    for what, column in columns.items():
        if column is None:
            continue
        values = lone_column(column, what)
        check_length(row_count(values), sentences, what, "sentences")
        if not what.startswith("show") and not isinstance(values, dict) and is_nested(values):
            raise InputError(f"{what} holds lists. Spans are counted by sentence, so it takes one value for each.")
