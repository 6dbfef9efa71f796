"""A saved confusion matrix, as a file with a row for each cell: the truth, the prediction and the amount."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, product

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, listed, option, quoted
from offdiag.read import cells
from offdiag.read.confusion import are_whole, ends_in_missing, holds_fractions, named_unalike, unnamed_classes, unpaired
from offdiag.read.fields import spelt
from offdiag.read.formats.file import MAX_COLUMNS, Asked, File, declared_order
from offdiag.read.formats.grid import (
    Axis,
    Grid,
    bare_grid,
    first_rows,
    may_be_grid,
    named_grid,
    outcome_table,
    rows_of,
    trimmed,
)
from offdiag.read.formats.header import Row
from offdiag.read.formats.tidy import written
from offdiag.read.names import same_name
from offdiag.read.source import HEAD_ROWS, Column
from offdiag.read.workspace import Workspace

_TOTAL = re.compile(r"All|Sum|(?i:((grand|row|col(umn)?)[ _])?totals?|support|gesamt|summe)|合计|总计")
_METRIC = re.compile(r"(?i)class\.error|(error rate|precision|recall|accuracy|sensitivity|specificity|f1)\b.*|.*%.*")
_MAY_MARK_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_matrix(
    name: str, head: Sequence[Row], rows: Iterable[Row], unit: str, asked: Asked, space: Workspace
) -> File | None:
    """None if the file is no matrix. `rows` are all of them, each called a `unit`, and `head` the first few."""
    stated = asked.reading.matrix is not None
    if not (stated or (asked.may_be_matrix and may_be_grid(head))):
        return None
    kept = trimmed(rows, stated=stated) or []
    if outcomes := outcome_table(kept):
        return _file(name, _two_classes(name, outcomes), "rows", unit, asked, space).noting("TP, FP, FN and TN")
    # Beside another file, a square of numbers is more likely the scores of a few rows.
    grid = named_grid(kept, stated=stated) or (bare_grid(kept, stated=stated) if asked.alone else None)
    if grid is None and stated:
        raise InputError(
            f"{name} is not laid out as the confusion matrix that {option('matrix')} says it is. That is a square "
            "of numbers, or a table of them with the classes named alike above the columns and before the rows."
        )
    if grid is None:
        return None
    truth = asked.reading.matrix or grid.truth
    file = _file(name, grid, truth, unit, asked, space).noting(f"truth in {truth}").taking("matrix")
    return file.taking("header") if asked.reading.header == (grid.columns is not None) else file


def typed_matrix(file: File, asked: Asked, space: Workspace) -> File | None:
    """The matrix in a table that was read from Parquet, or in a JSON list of lists."""
    if not asked.may_be_matrix:
        return None
    [first, *others] = file.columns
    if not others and first.name == "values" and asked.alone and all(cell[:1] == "[" for cell in first.head):
        lists = _all_rows(file, space)
        is_flat = all(cell.count("[") == 1 for (cell,) in lists)
        head = rows = [(at, cells.items(cell)) for at, (cell,) in enumerate(lists, 1) if is_flat]
    elif first.name == "id" and asked.reading.matrix:
        # An object of objects has no rows and columns: pandas puts the columns outside, and most people the rows.
        raise InputError(f"{file.name} does not show which of its keys are the rows. Save the matrix as CSV.")
    elif asked.reading.matrix or (_holds_numbers(file) and may_be_grid(first_rows(file))):
        rows = rows_of(file, _all_rows(file, space))
        head = rows
    else:
        return None
    matrix = read_matrix(file.name, head, rows, "row", asked, space)
    return matrix and matrix.taking(*file.options).noting(*file.details)


def _holds_numbers(file: File) -> bool:
    """In all columns but one. Types and names tell without a look at the rows."""
    roles = [column.role.role for column in file.columns if not column.role.rest]
    typed = [column.storage for column in file.columns if column.storage not in ("number", "text")]
    return len(typed) < 2 and "list" not in typed and sum(role in ("truth", "label", "pred") for role in roles) < 2


def _all_rows(file: File, space: Workspace) -> list[list[str]]:
    """Or else enough to show that they are too many for a matrix."""
    most = min(max(2 * len(file.columns), 1_000), 2 * MAX_COLUMNS) + 1
    found = space.run(f"SELECT COLUMNS(*)::VARCHAR FROM ({file.scan.sql}) LIMIT {most}")
    return [[cell or "" for cell in row] for row in found]


def _two_classes(name: str, outcomes: list[tuple[int, dict[str, str]]]) -> Grid:
    if len(outcomes) > 1:
        raise InputError(
            f"{name} has {len(outcomes):,} rows of TP, FP, FN and TN. They may be folds, labels or models, so they "
            "cannot simply be added up. Keep one row, or save a file for each fold."
        )
    [(line, found)] = outcomes
    if not all(cells.number(cell) is not None for cell in found.values()):
        raise InputError(f"{name} needs a number for each of TP, FP, FN and TN, but has {listed(found.values())}.")
    return Grid([(line, [found["tn"], found["fp"]]), (line, [found["fn"], found["tp"]])])


def _file(name: str, grid: Grid, truth: Axis | None, unit: str, asked: Asked, space: Workspace) -> File:
    if not asked.alone:
        raise unpaired(name)
    rows, columns = _classes(grid, asked)
    amounts = _amounts(name, grid, unit)
    kept_rows = _classes_among(name, rows, columns, amounts, asked)
    kept_columns = _classes_among(name, columns, rows, amounts.T, asked)
    left_out = [rows[at] for at in np.flatnonzero(~kept_rows)] + [columns[at] for at in np.flatnonzero(~kept_columns)]
    has_blanks = _has_blanks(name, grid, kept_rows, kept_columns, unit)
    lines = np.array([line for line, _ in grid.body])[kept_rows]
    rows, columns = np.array(rows, object)[kept_rows].tolist(), np.array(columns, object)[kept_columns].tolist()
    amounts = amounts[kept_rows][:, kept_columns]
    _check_names(name, rows, columns, amounts, asked)
    _check_amounts(name, amounts, truth, asked)
    if truth is None:
        raise _no_axis(name, amounts, grid)
    true, pred = (rows, columns) if truth == "rows" else (columns, rows)
    if ends_in_missing(true, pred, asked.options):
        pred[-1] = ""
    at_row, at_column = amounts.nonzero()
    if not len(at_row):
        raise InputError(f"The matrix in {name} holds only zeros.")
    role = "counts" if are_whole(amounts) else "sample_weight"

    def entries(most: int | None) -> Iterable[list[str]]:
        for row, column in zip(at_row[:most].tolist(), at_column[:most].tolist(), strict=True):
            pair = [rows[row], columns[column]]
            yield [*(pair if truth == "rows" else reversed(pair)), f"{amounts[row, column]:.17g}"]

    scan, _ = written(entries(None), 3, space)
    head = list(entries(HEAD_ROWS))
    named = [Column(key, [row[at] for row in head]) for at, key in enumerate(["true", "predicted", role])]
    # A table that lacks a class on one axis does not say where that class belongs.
    order = max(true, pred, key=len)
    orders = [declared_order(list(filter(None, order)))] if {*true, *pred} == set(order) else []
    details = (f"{listed(dict.fromkeys(left_out))} left out",) * bool(left_out) + ("blank cells are 0",) * has_blanks
    file = File(name, named, scan, lambda entry: f"{unit} {lines[at_row[entry]]:,} of {name}", details)
    return replace(file, orders=lambda _: orders, is_matrix=True)


def _classes(grid: Grid, asked: Asked) -> tuple[list[str], list[str]]:
    """Of the rows and of the columns. `labels` names those that are only numbered, as in `from_confusion`."""
    numbers = [str(at) for at in range(len(grid.body))]
    labels = {spelt(str(label)) for label in asked.options.labels or numbers}
    if grid.rows is not None and grid.columns is not None:
        is_numbered = grid.rows == grid.columns == numbers and not labels.issuperset(numbers)
        if not is_numbered:
            return list(grid.rows), list(grid.columns)
    classes = list(map(str, unnamed_classes((len(numbers),) * 2, asked.options).tolist()))
    return classes, classes.copy()


def _amounts(name: str, grid: Grid, unit: str) -> Array:
    texts = {cell: line for line, row in grid.body for cell in row}
    numbers = {cell: cells.number(cell) for cell in texts} | {"": 0.0}
    for cell, line in texts.items():
        if (number := numbers[cell]) is None or not 0 <= number <= 2**53:
            raise InputError(f"At {unit} {line:,} of {name}, the matrix holds {quoted(cell)}, which is no count.")
    marked = [cell for cell in texts if "." in cell or "," in cell]
    if marked and all(map(_MAY_MARK_THOUSANDS.fullmatch, marked)) and any(map(str.isdecimal, texts)):
        raise InputError(
            f"The matrix in {name} holds {listed(marked, 3)}, where the mark could part thousands or decimals. Save "
            "the numbers without thousands separators."
        )
    return np.array([[numbers[cell] for cell in row] for _, row in grid.body])


def _has_blanks(name: str, grid: Grid, kept_rows: Array, kept_columns: Array, unit: str) -> bool:
    """A pivot table leaves every 0 blank. Beside a written 0, a blank is a count that is missing."""
    lines = {cell: line for line, row in compress(grid.body, kept_rows) for cell in compress(row, kept_columns)}
    if "" in lines and any(cells.number(cell) == 0 for cell in lines):
        raise InputError(f"At {unit} {lines['']:,} of {name}, a cell of the matrix is empty. If it is 0, write that.")
    return "" in lines


def _classes_among(name: str, own: list[str], other: list[str], amounts: Array, asked: Asked) -> Array:
    """Which of the headings `own`, one for each row of `amounts`, are classes and not totals or metrics."""
    declared = set(map(str, asked.options.labels or ()))
    kept = np.array([each in declared or each in other or not _METRIC.fullmatch(each) for each in own])
    across = np.array([each in declared or each in own or not _METRIC.fullmatch(each) for each in other])
    first, last = kept.nonzero()[0][[0, -1]].tolist()
    total = first if _TOTAL.fullmatch(own[first]) else last
    table = amounts[kept][:, across][:: -1 if total == first else 1]
    if own[total] in declared or len(table) < 2:
        return kept
    # Shares are rounded when they are saved.
    rounding = 0 if are_whole(table) else 0.02 * table[-1].max()
    adds_up = np.allclose(table[:-1].sum(axis=0), table[-1], 0, rounding)
    as_class = f"If it is a class, list the classes in {option('labels')}."
    if _TOTAL.fullmatch(own[total]) and adds_up:
        kept[total] = False
    elif _TOTAL.fullmatch(own[total]) and own[total].lower() != "support":
        raise InputError(f"In {name}, {quoted(own[total])} is not the sum of the other classes. Delete it. {as_class}")
    elif adds_up and len(table) > 2 and table[-1].all() and table[-1].sum() > 20:
        raise InputError(f"In {name}, {quoted(own[total])} holds the sums of the other classes. Delete it. {as_class}")
    return kept


def _check_names(name: str, rows: list[str], columns: list[str], amounts: Array, asked: Asked) -> None:
    """Refuse a class that has another name on each axis, since its right answers would count as wrong."""
    if len(set(columns)) < len(columns):
        raise InputError(f"The matrix in {name} has two columns for one class: {listed(columns, 12)}.")
    ours, theirs = ([spelt(each).casefold() for each in axis] for axis in (rows, columns))
    known = set(ours) & set(theirs) | {spelt(str(label)).casefold() for label in asked.options.labels or ()}
    only_rows, only_columns = ([at for at, each in enumerate(axis) if each not in known] for axis in (ours, theirs))
    for row, column in product(only_rows[:100], only_columns[:100]):
        # R writes `hot dog` as `hot.dog` above a column, and `1` as `X1`.
        is_respelt = same_name(ours[row], theirs[column]) or f"x{ours[row]}" == theirs[column]
        on_diagonal = row == column and len(rows) == len(columns)
        is_commonest = 2 * amounts[row, column] > max(amounts[row].sum(), amounts[:, column].sum())
        if is_respelt or (on_diagonal and is_commonest):
            raise named_unalike(f"The matrix in {name}", rows, columns, f"list them all in {option('labels')}")


def _common_sum(amounts: Array) -> int | None:
    """1 or 100 if each class adds up to that, give or take the rounding of percentages."""
    for axis in (0, 1):
        sums, rounding = amounts.sum(axis=axis), np.count_nonzero(amounts, axis=axis) / 2
        if sums.max() == 1:
            return 1
        if sums.any() and (abs(sums - 100) < rounding)[sums > 0].all():
            return 100
    return None


def _check_amounts(name: str, amounts: Array, truth: Axis | None, asked: Asked) -> None:
    """Shares are never taken on the headings' word alone."""
    stated = asked.reading.matrix is not None
    axis = option("matrix", truth) if truth else option("matrix")
    if not are_whole(amounts) and not (stated and asked.options.interval is None):
        as_weights = f"{axis} and {option('interval', None)}"
        if stated:
            raise holds_fractions(f"The confusion matrix in {name}", as_weights)
        # A matrix of shares and one example of each class, with its probabilities, are the same bytes.
        raise InputError(
            f"{name} could be a few examples with their probabilities, or a confusion matrix. If the rows are "
            f"examples, name the score columns with {option('proba')}. {holds_fractions('As a matrix it', as_weights)}"
        )
    if truth and not stated and (total := _common_sum(amounts)):
        raise InputError(
            f"In the confusion matrix in {name}, each class adds up to about {total}, so it may hold shares, which "
            f"hide how common each class is. If they are counts, say so with {axis}."
        )


def _no_axis(name: str, amounts: Array, grid: Grid) -> InputError:
    message = (
        f"{name} looks like a confusion matrix, but no heading says where the true classes are, and a wrong guess "
        f"would swap precision and recall. Pass {option('matrix', 'rows')} if each row is a true class, as in "
        f"scikit-learn, or {option('matrix', 'columns')}, as in caret."
    )
    if total := _common_sum(amounts):
        message += f" Each class adds up to about {total}: if those are shares, give the counts instead."
    if grid.rows is grid.columns:
        message += f" If the rows are examples, name the columns with {option('y_true')} and {option('y_pred')}."
    return InputError(message)
