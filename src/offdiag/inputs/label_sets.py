"""Multilabel rows: sets of labels, from indicator matrices or from lists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from offdiag.arrays import Array, offsets_of, sorted_distinct
from offdiag.errors import InputError, RowError, option, quoted
from offdiag.inputs.coding import MISSING, encode, plain_label
from offdiag.inputs.containers import Prepared, as_array, as_numbers, is_missing, is_row, is_sparse, library_of
from offdiag.inputs.unknown_cells import is_marked, marks_empty_cells
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property


@dataclass(frozen=True)
class LabelSets:
    """Set i is `members[offsets[i]:offsets[i + 1]]`: class codes, rising, without repeats."""

    offsets: Array
    members: Array
    # Under `ignore`, each set's labels whose truth is not known. They are never among its members, even in a
    # prediction, so a prediction equals its truth if it is right about the rest.
    unknown: LabelSets | None = None

    @classmethod
    def of(cls, owners: Array, members: Array, count: int) -> LabelSets:
        """From (set, member) pairs in any order."""
        packed = owners.astype(np.int64) << 32 | members
        if not (packed[1:] > packed[:-1]).all():
            packed = sorted_distinct(packed)
        return cls(offsets_of(np.bincount(packed >> 32, minlength=count)), packed.astype(np.int32))

    @classmethod
    def joined(cls, parts: Sequence[LabelSets]) -> LabelSets:
        sizes = np.concatenate([part.sizes for part in parts])
        unknown = [part.unknown for part in parts if part.unknown is not None]
        members = np.concatenate([part.members for part in parts])
        return cls(offsets_of(sizes), members, cls.joined(unknown) if unknown else None)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    def owners(self) -> Array:
        """The set that each member belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    def pairs(self) -> Array:
        """Each member with its set, as one rising number."""
        return self.owners().astype(np.int64) << 32 | self.members  # type: ignore[no-any-return]

    def holds(self, member: int) -> Array:
        """Whether each set has this member."""
        found = np.zeros(len(self), bool)
        found[self.offsets.searchsorted(np.flatnonzero(self.members == member), "right") - 1] = True
        return found

    def hiding(self, unknown: LabelSets | None) -> LabelSets:
        """These sets, where the truth of some labels is not known."""
        if unknown is None:
            return self
        kept = np.isin(self.pairs(), unknown.pairs(), assume_unique=True, invert=True)
        return replace(LabelSets.of(self.owners()[kept], self.members[kept], len(self)), unknown=unknown)

    def take(self, chosen: Array) -> LabelSets:
        sizes = self.sizes[chosen]
        offsets = offsets_of(sizes)
        source = np.repeat(self.offsets[chosen] - offsets[:-1], sizes)
        source += np.arange(offsets[-1])
        return LabelSets(offsets, self.members[source], None if self.unknown is None else self.unknown.take(chosen))

    def recoded(self, lookup: Array) -> LabelSets:
        members = lookup.astype(np.int32)[self.members]
        unknown = None if self.unknown is None else self.unknown.recoded(lookup)
        if (lookup[1:] > lookup[:-1]).all():
            return LabelSets(self.offsets, members, unknown)
        return replace(LabelSets.of(self.owners(), members, len(self)), unknown=unknown)


@dataclass(frozen=True)
class SetColumn:
    """One set a row. Members index `labels`; a bare matrix has none, and they index its `width` columns."""

    sets: LabelSets
    labels: tuple[Any, ...] | None
    width: int
    missing: Array
    is_matrix: bool
    # For lists of labels, how long each was as written.
    lengths: Array | None = None
    # Whether it was read as a matrix from lists such as [0, 1], which could as well hold the labels 0 and 1.
    guessed: bool = False


def holds_sets(column: Any) -> bool:
    """Whether an unwrapped column has a collection in each row."""
    if isinstance(column, Prepared):
        return False
    if isinstance(column, dict) or is_sparse(column) or getattr(column, "ndim", 1) > 1:
        return True
    library = library_of(column)
    if library in ("polars", "pyarrow") or (library == "pandas" and hasattr(column.dtype, "pyarrow_dtype")):
        kind = str(column.type if library == "pyarrow" else column.dtype).lower()
        return "list" in kind.partition("<")[0].partition("(")[0] or kind.startswith("array")
    if not isinstance(column, list) and column.dtype.kind != "O":
        return False
    if library == "pandas" and column.dtype.name == "category":
        # Iterating over the rows would first copy them all.
        column = column.dtype.categories
    first = next((item for item in column if not (is_missing(item) or isinstance(item, float))), None)
    return is_row(first)


def from_mask(mask: Array) -> LabelSets:
    """The sets that a boolean matrix marks."""
    return LabelSets(offsets_of(np.count_nonzero(mask, axis=1)), mask.nonzero()[1].astype(np.int32))


def read_sets(column: Any, what: str, marks: Sequence[float] = ()) -> SetColumn:
    """In a matrix, a cell that holds one of the `marks` is unknown."""
    if is_sparse(column):
        return _from_sparse(column, what, marks)
    if isinstance(column, dict):
        names = tuple(plain_label(name, what) for name in column)
        return _from_matrix(as_numbers(column, what).reshape(-1, len(names)), names, what, marks)
    if getattr(column, "ndim", 1) == 2:
        if column.dtype.kind in "UST":
            return _from_lists(column.tolist(), what, marks)
        return _from_matrix(as_numbers(column, what), None, what, marks)
    if library_of(column) == "polars":
        return _from_lists(column.to_list(), what, marks)
    if library_of(column) == "pyarrow":
        return _from_lists(column.to_pylist(), what, marks)
    return _from_lists(column if isinstance(column, list) else list(as_array(column)), what, marks)


def _not_an_indicator(what: str, value: Any) -> InputError:
    advice = ""
    if what == "y_true" and float(value).is_integer():
        value = int(value)
        advice = f"If {value} marks a cell whose truth is not known, pass {option('ignore', value)}. "
        advice += "If it means no, make it 0. " * (value == -1)
    return InputError(
        f"{what} is a matrix that holds {quoted(value)}, so it is not a 0/1 indicator matrix. {advice}Pass "
        f"probabilities as {option('proba')}, and label ids as sets. Pass one mask as a stack of one, mask[None]. "
        f"Flatten token labels with .ravel(), and give each token's sequence as {option('cluster')}."
    )


def _from_matrix(matrix: Array, names: tuple[Any, ...] | None, what: str, marks: Sequence[float]) -> SetColumn:
    missing = np.zeros(len(matrix), bool)
    parts = [from_mask(np.zeros((0, 1), bool))]
    unknown = parts.copy()
    for block in row_blocks(*matrix.shape):
        values = matrix[block]
        if marks:
            hidden = is_marked(values, marks)
            unknown.append(from_mask(hidden))
            values = np.where(hidden, 0, values)
        marked, absent = values == 1, values != values
        if not (valid := marked | absent | (values == 0)).all():
            raise _not_an_indicator(what, values[~valid][0])
        missing[block] = absent.any(axis=1)
        parts.append(from_mask(marked))
    sets = replace(LabelSets.joined(parts), unknown=LabelSets.joined(unknown) if marks else None)
    return SetColumn(sets, names, matrix.shape[1], missing, is_matrix=True)


def _from_sparse(matrix: Any, what: str, marks: Sequence[float]) -> SetColumn:
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    hidden = is_marked(matrix.data, marks)
    if (odd := (matrix.data != 1) & ~hidden).any():
        raise _not_an_indicator(what, matrix.data[odd][0])
    sets = LabelSets(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))
    if marks:
        sets = sets.hiding(LabelSets.of(sets.owners()[hidden], sets.members[hidden], len(sets)))
    return SetColumn(sets, None, matrix.shape[1], np.zeros(len(sets), bool), is_matrix=True)


def _from_lists(rows: list[Any], what: str, marks: Sequence[float]) -> SetColumn:
    missing = np.zeros(len(rows), bool)
    kinds = set(map(type, rows))
    if not kinds <= {list, tuple, set, frozenset}:
        for at, row in enumerate(rows):
            missing[at] = not is_row(row)
            if missing[at] and plain_label(row, what) is not None:
                raise RowError(what, f"holds {quoted(row)}", at, ", among lists of labels. Put it in a list.")
        rows = [() if absent else row for row, absent in zip(rows, missing.tolist(), strict=True)]
        rows = [row.tolist() if hasattr(row, "tolist") else row for row in rows]
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))
    coded = encode(list(chain.from_iterable(rows)), what)
    labels = tuple(coded.values.tolist())
    owners = np.repeat(np.arange(len(rows)), sizes)
    incomplete = missing.copy()
    incomplete[owners[coded.codes == MISSING]] = True
    missing = missing if marks_empty_cells(marks) else incomplete
    # Equally long lists of 0 and 1 are the rows of an indicator matrix; sets always hold labels.
    width = int(sizes.max(initial=0))
    rectangular = width > 1 and not kinds & {set, frozenset} and (sizes[~missing] == width).all()
    if rectangular and set(labels).difference(marks) - {0, 1} == {-1}:
        raise _not_an_indicator(what, -1)
    if rectangular and set(labels) <= {0, 1, *marks}:
        marked = coded.codes == (labels.index(1) if 1 in labels else len(labels))
        places = np.arange(len(owners)) - offsets_of(sizes)[owners]
        sets = LabelSets.of(owners[marked], places[marked], len(rows))
        if marks:
            hidden = is_marked(np.array([*labels, np.nan], float), marks)[coded.codes]
            sets = replace(sets, unknown=LabelSets.of(owners[hidden], places[hidden], len(rows)))
        guessed = width == 2 and bool((sets.sizes[~missing] == 1).all())
        return SetColumn(sets, None, width, missing, is_matrix=True, guessed=guessed)
    kept = coded.codes != MISSING
    sets = LabelSets.of(owners[kept], coded.codes[kept], len(rows))
    if len(sets.members) < kept.sum() and (sizes == width).all() and labels and not isinstance(labels[0], str):
        raise _not_an_indicator(what, next((label for label in labels if label not in (0, 1)), labels[0]))
    return SetColumn(sets, labels, len(labels), incomplete, is_matrix=False, lengths=sizes)
