"""Whether rows of cells are laid out as a confusion matrix, and where its headings and its numbers are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from offdiag.errors import InputError, option
from offdiag.read import cells
from offdiag.read.fields import spelt
from offdiag.read.formats.file import MAX_COLUMNS
from offdiag.read.formats.header import Row, is_blank
from offdiag.read.names import parse_name, without_role, words
from offdiag.read.source import HEAD_LISTS, Dataset

Axis = Literal["rows", "columns"]
_HEADINGS_WITHIN = 10
_MOST_DISTINCT = 200_000
_OUTCOME = re.compile(r"(t|f)(?:rue|alse)?(p|n)(?:os|eg)?(?:itive|ative)?s?")


@dataclass(frozen=True)
class Grid:
    # The cells that should be numbers, each row with the number of its line.
    body: list[Row]
    # The classes, or None where the file does not name them.
    rows: list[str] | None = None
    columns: list[str] | None = None
    # Where the headings say that the true classes are.
    truth: Axis | None = None


def may_be_grid(head: Sequence[Row]) -> bool:
    """A quick look at the first rows, which rules out nearly every file of predictions."""
    rows = [row for _, row in head if not is_blank(row)]
    if len(rows) < 3 * _HEADINGS_WITHIN:
        return True
    top, below = rows[:_HEADINGS_WITHIN], rows[_HEADINGS_WITHIN:]
    headers = [row for row in top if len(row) == len(below[0])]
    return _are_amounts([below[0][2:-1]]) and not any(_heads_examples(row, below) for row in headers)


def _heads_examples(header: list[str], below: list[list[str]]) -> bool:
    """In a matrix, only the column of the classes may have a usual name, and no class is in it twice."""
    names = {at: parse_name(header[at]) for at in (0, 1, len(header) - 1) if at < len(header)}
    named = [at for at, name in names.items() if name.role and not name.rest]
    repeats = any(len({tuple(row[at : at + 1]) for row in below}) < len(below) for at in named)
    return repeats or len(named) > 1 or (names[0].role == "id" and not _are_amounts([header[1:]]))


def trimmed(rows: Iterable[Row], *, stated: bool) -> list[Row] | None:
    """Without blank rows and columns. None if there are more rows than a matrix of this width could have.

    Unless the user `stated` that it is one, many distinct cells show scores, which would fill the memory.
    """
    kept: list[Row] = []
    distinct: dict[str, str] = {}
    for line, row in rows:
        if not is_blank(row):
            kept.append((line, list(map(distinct.setdefault, row, row))))
        if len(distinct) > _MOST_DISTINCT and not stated:
            return None
        if len(kept) > min(max(2 * len(row), 1_000), MAX_COLUMNS + _HEADINGS_WITHIN):
            return None
    used = {at for _, row in kept for at, cell in enumerate(row) if cell.strip()}
    return [(line, [cell.strip() for at, cell in enumerate(row) if at in used]) for line, row in kept]


def _is_amount(cell: str) -> bool:
    """A pivot table leaves the cells of 0 blank."""
    return cell.isdecimal() or not cell.strip() or (cells.number(cell) is not None and "-" not in cell[:1])


def _are_amounts(rows: Iterable[list[str]]) -> bool:
    return all(_is_amount(cell) for row in rows for cell in row)


def _filled(row: list[str]) -> list[str]:
    return list(filter(None, row))


def _below_titles(rows: list[Row]) -> Iterable[int]:
    """Each place where the table could start: every row above is shorter, and none is a row of numbers."""
    for at, (_, row) in enumerate(rows[:_HEADINGS_WITHIN]):
        yield at
        is_full = len(row) == len(rows[-1][1]) == len(_filled(row))
        if (is_full or _are_amounts([row[1:]])) and len(_filled(row)) > 1:
            return


def _without_footnotes(rows: list[Row], headings: Sequence[str] = ()) -> list[Row]:
    end = len(rows)
    while end and len(note := _filled(rows[end - 1][1])) == 1 and not _is_amount(note[0]) and note[0] not in headings:
        end -= 1
    return rows[:end]


def named_grid(rows: list[Row], *, stated: bool) -> Grid | None:
    """A matrix with a class at the start of each row and above each column.

    Unless the user `stated` that it is one, the two sets of classes must show it.
    """
    for at in _below_titles(rows):
        (_, header), *below = _classes_first([rows[at], *_without_footnotes(rows[at + 1 :], rows[at][1])])
        grid = _headed_by(header, below)
        if grid and _share_classes(grid, stated=stated):
            return grid
    return None


def _classes_first(table: list[Row]) -> list[Row]:
    """With the column that names the rows moved to the front. Parquet has it last, and people put it anywhere."""
    header, last = table[0][1], table[-1][1]
    if any(len(row) != len(header) for _, row in table) or not last[0] or not _is_amount(last[0]):
        return table
    places = [at for at, name in enumerate(header) if not _is_amount(last[at]) or not name or _role(name)]
    if len(places) != 1:
        return table
    [at] = places
    return [(line, [row[at], *row[:at], *row[at + 1 :]]) for line, row in table]


def _headed_by(header: list[str], below: list[Row]) -> Grid | None:
    if not below or len(below[-1][1]) < 2:
        return None
    width = len(below[-1][1])
    # R's write.table has no cell above the names of the rows.
    header = ["", *header] if len(header) == width - 1 else header
    corner = cells.plain(header[0])
    if len(header) != width or cells.number(corner) is not None or parse_name(corner).role == "id":
        return None
    of_rows, of_columns = [*re.split(r"\s*[\\/]\s*", corner, maxsplit=1), ""][:2]
    first = _filled(below[0][1])
    if len(first) == 1 and below[0][1][0] and (len(below[0][1]) < width or _role(first[0])):
        # pandas prints the name of the columns in the corner, and that of the rows on a line of its own.
        of_rows, of_columns, below = first[0], corner, below[1:]
    elif width > 3 and not any(header[:2]) and len(side := {row[0] for _, row in below} - {""}) == 1:
        # A sheet may have the name of the rows in a column of its own.
        of_rows, header, below = side.pop(), header[1:], [(line, row[1:]) for line, row in below]
    if not below or any(len(row) != len(header) for _, row in below):
        return None
    rows, columns = [cells.plain(row[0]) for _, row in below], list(map(cells.plain, header[1:]))
    roles = _role(of_rows), _role(of_columns)
    if (marks := (_mark(rows), _mark(columns))) in (("truth", "pred"), ("pred", "truth")):
        rows, columns, roles = list(map(without_role, rows)), list(map(without_role, columns)), marks
    return Grid([(line, row[1:]) for line, row in below], rows, columns, _axis(*roles))


def _role(heading: str) -> str | None:
    """Of the name of an axis. One with an arrow, or that speaks of both sides, may be meant for the other axis."""
    roles = {parse_name(word).role for word in words(heading)} & {"truth", "pred"}
    is_plain = re.fullmatch(r"[\w .:]+", heading) and len(parse_name(heading).rest) < 2
    return roles.pop() if is_plain and len(roles) == 1 else None


def _mark(classes: list[str]) -> str | None:
    """The role that all of `actual cat` and `actual dog` share."""
    roles = {parse_name(each).role if without_role(each) != each else None for each in classes}
    return roles.pop() if len(roles) == 1 else None


def _axis(of_rows: str | None, of_columns: str | None) -> Axis | None:
    if of_rows == of_columns:
        return None
    return "rows" if of_rows == "truth" or of_columns == "pred" else "columns"


def _share_classes(grid: Grid, *, stated: bool) -> bool:
    assert grid.rows
    assert grid.columns
    rows, columns = ({spelt(each).casefold() for each in axis} for axis in (grid.rows, grid.columns))
    if len(set(grid.rows)) < len(grid.rows) or not (shared := rows & columns - {""}):
        return False
    # Where the classes match wholly, a few other cells are faults in a matrix, which are named later.
    faults = sum(not _is_amount(cell) for _, row in grid.body for cell in row)
    if faults and (rows != columns or 2 * faults > len(rows) ** 2):
        return False
    if stated:
        return True
    # A column with a usual name holds labels or scores. Beside other words, these two may be classes.
    others = columns - rows - (set() if all(map(cells.is_numeric, rows)) else {"true", "y"})
    if any(name.role and not (name.role == "label" and name.rest) for name in map(parse_name, others)):
        return False
    if 2 * len(shared) > max(len(rows), len(columns)):
        return True
    # Rows of scores may be numbered as the classes are, and a few such rows may each have another class.
    is_numbered = grid.truth is None and all(map(str.isdigit, rows))
    is_whole = all(not cell or cells.whole(cell) is not None for _, row in grid.body for cell in row)
    return not is_numbered and (shared == columns or (is_whole and 2 * len(shared) >= len(rows)))


def bare_grid(rows: list[Row], *, stated: bool) -> Grid | None:
    """A square of numbers, perhaps below a row of classes, as NumPy saves one or pandas without its index."""
    rows = _without_footnotes([(line, row) for line, row in rows if not row[0].startswith("#")])
    width = len(rows[-1][1]) if rows else 0
    body, above = rows[-width:], [row for _, row in rows[:-width]]
    if width < 2 or len(body) < width or any(len(_filled(row)) != width for _, row in body):
        return None
    classes = above.pop() if above and len(set(_filled(above[-1]))) == len(above[-1]) == width else None
    is_title = [len(_filled(row)) < width and bool(row[0]) and not _are_amounts([row]) for row in above]
    if not all(is_title) or not _are_amounts(row for _, row in body):
        return None
    # Other numbers above the square are one more row, which makes it a table of predictions.
    if classes and _are_amounts([classes]) and list(map(spelt, classes)) != list(map(str, range(width))):
        classes_are_known = stated and sorted(classes, key=lambda each: cells.number(each) or 0) == classes
        if not classes_are_known:
            return None
    has_roles = any(parse_name(each).role for each in classes or ())
    if not stated and (has_roles or all(spelt(cell) in ("0", "1") for _, row in body for cell in row)):
        return None
    return Grid(body, classes, classes)


def outcome_table(rows: list[Row]) -> list[tuple[int, dict[str, str]]] | None:
    """For each line of a table of TP, FP, FN and TN, its four cells by those names in lower case."""
    if len(rows) in (4, 5) and all(len(row) == 2 for _, row in rows):
        down = {_outcome(row[0]): row[1] for _, row in rows[-4:]}
        if len(down.keys() - {""}) == 4 and _are_amounts([list(down.values())]):
            return [(rows[-1][0], down)]
    for at in _below_titles(rows):
        header, below = rows[at][1], _without_footnotes(rows[at + 1 :])
        places = {outcome: place for place, cell in enumerate(header) if (outcome := _outcome(cell))}
        # Beside predictions, such columns only mark each row's outcome.
        if len(places) < 4 or not below or any(parse_name(cell).role == "pred" for cell in header):
            continue
        if all(len(row) == len(header) for _, row in below):
            return [(line, {outcome: row[place] for outcome, place in places.items()}) for line, row in below]
    return None


def _outcome(heading: str) -> str:
    found = _OUTCOME.fullmatch("".join(words(heading)))
    return found[1] + found[2] if found else ""


def rows_of(dataset: Dataset, cells_by_row: Iterable[Sequence[str]]) -> list[Row]:
    """The header and the rows of a typed table."""
    names = [column.name if column.named else "" for column in dataset.columns]
    return list(enumerate(map(list, [names, *cells_by_row])))


def first_rows(dataset: Dataset) -> list[Row]:
    return rows_of(dataset, islice(zip(*(column.head for column in dataset.columns), strict=False), HEAD_LISTS))


def check_not_matrix(frame: Dataset) -> None:
    """In a frame that holds a matrix, the columns of the classes would pass for scores."""
    storages = [column.storage for column in frame.columns]
    sides = sum(column.role.role in ("truth", "pred") for column in frame.columns)
    if sides > 1 or storages.count("number") < max(len(storages) - 1, 2):
        return
    by_row = zip(*(column.head for column in frame.columns), strict=False)
    rows = trimmed(rows_of(frame, by_row), stated=False) if may_be_grid(first_rows(frame)) else None
    if rows and named_grid(rows, stated=False):
        raise InputError(
            "The data has a row and a column for each class, as a confusion matrix does. If it is one, pass it to "
            f"from_confusion, with the classes as its index. If its rows are examples, name the scores with "
            f"{option('proba')}, {option('logits')} or {option('scores')}."
        )
