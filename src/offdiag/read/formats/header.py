"""Where the table lies among the first rows of a text file or a sheet: titles, the header, the data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from offdiag.errors import InputError, listed, option
from offdiag.read import cells
from offdiag.read.formats.file import check_width
from offdiag.read.names import parse_name, same_name, without_role, words
from offdiag.read.source import Column

# A row with the number of its first line.
Row = tuple[int, list[str]]

# The weight of two known names.
STRONG_HEADER = 4
_HEADER_WITHIN = 40
# In fewer rows, a class that occurs only once is nothing unusual.
_ROWS_FOR_DOUBT = 10
# Names made of only these words are those of a column of ids.
ID_WORDS = frozenset({"image", "img", "name", "sample", "example", "item", "row", "no", "number", "fname"})
# What R and NumPy call a lone column, and what people often call a column of classes.
_USUAL_HEADINGS = {"x", "v1", "value", "values", "name", "output", "result", "answer", "species", "breed", "sentiment"}


@dataclass(frozen=True)
class Header:
    # A column without a name has the empty one.
    names: list[str]
    present: bool
    # The data starts after this line.
    last_line: int
    titles: int
    # How many lines stand above the rows that are all as wide, if the table may start there instead.
    preamble: int | None = None

    def columns(self, rows: Sequence[list[str]]) -> list[Column]:
        return [
            Column(name or str(at + 1), [row[at] for row in rows], named=bool(name))
            for at, name in enumerate(self.names)
        ]

    @property
    def details(self) -> tuple[str, ...]:
        if not self.present:
            return ("no header",)
        return (f"{self.titles} line{'s' * (self.titles > 1)} of title skipped",) if self.titles else ()


def is_blank(row: list[str]) -> bool:
    return not "".join(row).strip()


def header_weight(row: list[str], wanted: Collection[str]) -> int:
    """How strongly a row's cells read as the names of the columns that matter."""
    weight = 0
    # `True,true` is a record, in which two tools spell one class.
    for cell in dict.fromkeys("true" if cell.lower() == "true" else cell for cell in map(str.strip, row[:200])):
        name = parse_name(cell)
        if cell.lower() == "true" and len(row) == 1:
            continue
        if not cell.isdigit() and any(same_name(cell, each) for each in wanted):
            weight += 3
        elif name.role and (not name.rest or (name.role == "pred" and without_role(cell) in row)):
            weight += 2
        elif name.role not in (None, "label", "id") and len(name.rest) == 1:
            weight += 1
    return weight


def has_rival(header: list[str], below: list[list[str]], wanted: Collection[str]) -> bool:
    """False only if no row below could be taken for the header, or make this one look like a record."""
    found = {*chain(*below[:_HEADER_WITHIN]), *set(header).intersection(chain(*below))}
    # A decimal number names no column unless the user says so.
    names = [cell for cell in found if cell in wanted or not cell.replace(".", "", 1).isdigit()]
    return len(names) > 200 or header_weight(names, wanted) >= STRONG_HEADER


def find_header(name: str, head: Sequence[Row], wanted: Collection[str], stated: bool | None) -> Header:
    """`wanted` holds the column names that the user gave, and `stated` their word on whether there is one."""
    filled = [(line, row) for line, row in head if not is_blank(row)]
    if not filled:
        raise InputError(f"{name} is empty.")
    rows = [row for _, row in filled]
    at = None if stated is False else _named_header(rows, wanted)
    if at is None and stated is not False:
        at = _unknown_header(name, rows, forced=bool(stated))
    check_width(name, len(rows[at or 0]))
    if at is None:
        return Header([""] * len(rows[0]), False, filled[0][0] - 1, 0, _preamble(filled))
    names = [cells.plain(cell) for cell in rows[at]]
    names[0] = names[0].removeprefix("#").strip()
    names = ["" if re.fullmatch(r"Unnamed: \d+", each) else each for each in names]
    below = rows[at + 1 :]
    # R's write.table names every column but the row names.
    if len(below) > 2 and {len(row) for row in below} == {len(names) + 1}:
        first, last = [row[0] for row in below], [row[-1].strip() for row in below]
        if len(set(first)) == len(first) and all(last) and all(map(str.isdigit, first)):
            names.insert(0, "")
    preamble = None if header_weight(rows[at], wanted) >= STRONG_HEADER else _preamble(filled)
    return Header(names, True, filled[at][0] + "".join(rows[at]).count("\n"), at, preamble)


def _preamble(filled: Sequence[Row]) -> int | None:
    widths = [len(row) for _, row in filled]
    start = widths.index(widths[-1])
    is_table = set(widths[start:]) == {widths[-1]} and len(widths) - start > 1
    # Lines that agree with each other are more likely records, which nobody should be told to skip.
    alike = max(Counter(widths[:start]).values(), default=0)
    return filled[start][0] - 1 if is_table and 0 < start <= _HEADER_WITHIN and alike <= 3 else None


def _named_header(rows: list[list[str]], wanted: Collection[str]) -> int | None:
    weights = [header_weight(row, wanted) for row in rows[:_HEADER_WITHIN]]
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    # A row of group names may stand above a header as good: the lower one is the header.
    for at in sorted(range(len(weights)), key=lambda at: (-weights[at], len(rows[at]) != usual, -at)):
        if weights[at] < 2:
            break
        header, above = rows[at][:200], rows[:at]
        below = [row for row in rows[at + 1 :] if row != rows[at] or len(set(row)) == 1]
        # Words such as `target` may also be classes, which recur beneath.
        recurring = [cell for place, cell in enumerate(header) if cell.strip() and cell in _column(below, place)]
        if weights[at] >= STRONG_HEADER:
            fits = weights[at] > header_weight(recurring, wanted) and not any(_is_data(row, below) for row in above)
        else:
            # One known word may be a record's text, so only short titles are skipped for its sake.
            titles = all(_filled(row) < _filled(rows[at]) for row in above)
            fits = titles and not recurring and (len(header) > 1 or usual == 1)
        if fits:
            return at
    return None


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row could be a record: as wide as the next, with text or numbers that recur beneath."""
    if not below or len(row) != len(below[0]):
        return False
    recurring = [cell for at, cell in enumerate(row[:200]) if cell.strip() and cell in _column(below, at)]
    return len(recurring) * 2 >= min(len(row), 200)


def _column(rows: list[list[str]], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row)]


def _unknown_header(name: str, rows: list[list[str]], *, forced: bool) -> int | None:
    """The header where no name is a known one, judged by how the first row differs from the rest."""
    at = 0
    while at + 1 < min(len(rows), _HEADER_WITHIN) and len(rows[-1]) > 1 and _is_title(rows[at], rows[at + 1]):
        at += 1
    first, below = [cell.strip() for cell in rows[at][:200]], rows[at + 1 :]
    if forced:
        return at
    columns = [[cell.strip() for cell in _column(below, index)] for index in range(len(first))]
    numeric = [bool(column) and all(map(cells.is_numeric, column[:200])) for column in columns]
    if any(is_numeric and not cells.is_numeric(cell) for cell, is_numeric in zip(first, numeric, strict=True)):
        return None if len(first) == 1 and first[0] in columns[0] else at
    if _is_pandas_header(first, columns):
        return at
    if any(_belongs(cell, column) for cell, column in zip(first, columns, strict=True) if cell):
        return None
    if len(first) > 1 and any(map(_heads_ids, first, columns)):
        return at
    # What is left is text that never recurs, which is odd only in a column where the rest does.
    odd = [_repeats(column) for column in columns]
    if len(set(first)) > 1 and all(odd):
        return at
    usual = any(len(cell) > 1 and cell.lower() in _USUAL_HEADINGS for cell in first) or first == ["x"]
    if (any(odd) and len(below) >= _ROWS_FOR_DOUBT) or (usual and len(below) > 2):
        raise InputError(
            f"The first row of {name}, {listed(first)}, could be a header or a record: it names no usual "
            f"column, and its values never recur. Say which with {option('header', True)} or {option('header', False)}."
            " That holds for all files, so if only this one has a header, delete it instead."
        )
    return None


def _heads_ids(cell: str, column: list[str]) -> bool:
    """Whether the cell names the keys beneath it: `image_id` above any, or any word above keys that hold digits."""
    if len(column) < 2 or len(set(column)) < len(column) or not cell or _has_digit(cell):
        return False
    return all(map(_has_digit, column)) or (_names_ids(cell) and not any(map(_names_ids, column[:200])))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _names_ids(cell: str) -> bool:
    name = parse_name(cell)
    return (name.role == "id" and len(name.rest) < 2) or (bool(name.rest) and ID_WORDS.issuperset(words(cell)))


def _belongs(cell: str, column: list[str]) -> bool:
    """pandas heads an unnamed column with `0`, so a number is a record only among other numbers."""
    lone_number = cell.isdigit() and len(column) >= _ROWS_FOR_DOUBT and not any(map(cells.is_numeric, column))
    return cell in column or (cells.is_numeric(cell) and not lone_number)


def _is_title(row: list[str], following: list[str]) -> bool:
    return bool(row[0].strip()) and is_blank(row[1:]) and (len(row) > 2 or len(row) < len(following))


def _is_pandas_header(first: list[str], columns: list[list[str]]) -> bool:
    """pandas numbers unnamed columns: `,0` above an index, or `0,1,2` above probabilities."""
    indexed = first[0] == "" and all(columns[0])
    numbered = first[indexed:] == [str(number) for number in range(len(first) - indexed)]
    fractions = len(first) > 1 and all("." in "".join(column) for column in columns)
    return numbered and (indexed or fractions)


def _repeats(column: list[str]) -> bool:
    lone = sum(count == 1 for count in Counter(column).values())
    return len(column) > 3 and lone <= len(column) // 20


def records(name: str, rows: Iterable[Row], header: Header) -> Iterator[Row]:
    """The data rows, each as wide as the header. Any other row is blank, or an error."""
    width = len(header.names)
    least = max((at + 1 for at, each in enumerate(header.names) if each), default=width)
    blanks: list[int] = []
    for line, row in rows:
        if line <= header.last_line:
            continue
        if is_blank(row):
            # In a file of one column, a blank line amid the others is an empty cell.
            if width == 1:
                blanks.append(line)
            continue
        if len(row) != width:
            if len(row) < least or not is_blank(row[width:]):
                above = "the header" if header.present else "the first row"
                message = (
                    f"Line {line:,} of {name} has {len(row)} field{'s' * (len(row) > 1)}, but {above} has "
                    f"{width}: {listed(row)}. The row may be cut off, or hold a separator without quotes."
                )
                if header.preamble:
                    skip = option("skip_lines", header.preamble)
                    message += f" If the table starts at line {header.preamble + 1}, pass {skip}."
                raise InputError(message)
            row = (row + [""] * width)[:width]
        if blanks:
            yield from ((blank, [""]) for blank in blanks)
            blanks.clear()
        yield line, row


def check_units(name: str, head: Sequence[list[str]]) -> None:
    """Refuse a row of units below the header, which would count as a record."""
    if len(head) < 3 or len(head[0]) < 2 or any(cells.number(cell) is not None for cell in head[0]):
        return
    first, below = head[0], list(head[1:200])
    columns = [(cell, _column(below, at)) for at, cell in enumerate(first[:200]) if not cells.is_numeric(cell)]
    above_numbers = any(all(map(cells.is_numeric, column)) and not is_blank(column) for _, column in columns)
    if above_numbers and not _is_data(first, list(head[1:])):
        raise InputError(
            f"The first row of {name}, {listed(first)}, holds words above columns of numbers. "
            "If it is a row of units or a second header, delete it."
        )
