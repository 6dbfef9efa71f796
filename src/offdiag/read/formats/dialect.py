"""How the lines of a text file part into fields: the separator, and which quotes group text."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from itertools import chain, islice, takewhile, tee

from offdiag.errors import InputError, quoted
from offdiag.read import cells
from offdiag.read.formats.header import Row, header_weight
from offdiag.read.formats.text import MAX_LINE_BYTES

# In order of preference: a comma may also be a decimal mark, and a space part of a label.
SEPARATORS = ("\t", ";", ",", "|", " ")
NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_SEPARATOR}
# A code fence, Excel's `sep=;`, or the rule under the header of a Markdown table.
MARKUP = re.compile(r"(```\w*|sep=.|\|( ?:?-{2,}:? ?\|)+)\s*")


@dataclass(frozen=True)
class Dialect:
    separator: str
    # Tab files often hold raw text, with stray quotes. For those, how many separators a whole row has.
    raw_separators: int | None = None

    def rows(self, name: str, text: Iterable[str]) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        if self.separator == " ":
            text = (line.strip().removeprefix("# ").replace("\t", " ") + "\n" for line in text)
        # A copy of a tee looks ahead without using up the lines.
        [lines], number = tee(text, 1), 1
        # Blank lines at the top are no rows, and there may be a million.
        number += sum(1 for _ in takewhile("\n".__eq__, copy(lines)))
        for line in islice(lines, number - 1, None):
            if line[:1] in "`s|" and MARKUP.fullmatch(line):
                row, spanned = [], 1
            elif '"' not in line or self._has_stray_quote(line, copy(lines)):
                row, spanned = self._split(line), 1
            else:
                row, spanned = self._unquoted(f"Line {number:,} of {name}", chain([line], lines))
            yield number, row
            number += spanned

    def _split(self, line: str) -> list[str]:
        fields = line.removesuffix("\n").split(self.separator)
        return list(filter(None, fields)) if self.separator == " " else fields

    def _unquoted(self, place: str, lines: Iterable[str]) -> tuple[list[str], int]:
        """The next row, and how many lines it takes."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            raise InputError(
                f"{place} has a quote that is not closed at the end of its field. The file may be cut off; a "
                "quote inside a quoted field must be doubled."
            ) from None
        if reader.line_num > 1 and self._swallows_rows(row):
            raise InputError(
                f"{place} opens a quote that runs over {reader.line_num:,} lines, which each look like whole rows. "
                "If the quote is text, put the field in quotes and double it. If the lines are, save as JSON Lines."
            )
        return row, reader.line_num

    def _has_stray_quote(self, line: str, ahead: Iterable[str]) -> bool:
        """Whether the line is a whole row as it stands and so is the next, though its quotes do not pair up."""
        if line.count(self.separator) != self.raw_separators:
            return False
        with suppress(InputError):
            self._unquoted("", [line])
            return False
        return next((each for each in ahead if each.strip()), line).count(self.separator) == self.raw_separators

    def _swallows_rows(self, row: list[str]) -> bool:
        """Whether the row would make several like itself if its line breaks ended rows."""
        at = next(at for at, cell in enumerate(row) if "\n" in cell)
        others = [cell.replace(self.separator, "") for cell in row]
        lines = self.separator.join([*others[:at], row[at], *others[at + 1 :]]).split("\n")
        rows = [line.split(self.separator) for line in lines if line.strip()]
        whole = [each for each in rows if len(each) == len(row)]
        if len(row) < 2 or len(whole) < max(2, 0.8 * len(rows)):
            return False
        # Prose has commas too, so on a few lines every other field must be one that its column could hold.
        places = [place for place in range(len(row)) if place != at]
        return len(whole) > 9 or all(_is_like(each[place], row[place], row) for each in whole for place in places)


def _is_like(field: str, own: str, row: list[str]) -> bool:
    if cells.number(own) is not None:
        return cells.whole(field.strip()) is not None or ("." in field and cells.number(field) is not None)
    return field.strip() in row or (field[:1].isalnum() and len(field.split()) == len(own.split()))


def find_dialect(lines: list[str], given: str | None, wanted: Collection[str]) -> Dialect:
    """From a file's first lines. `wanted` holds the column names that the user gave."""
    filled = [line for line in lines if line.strip()][:300]
    if given is None and filled and (declared := re.fullmatch(r"sep=(.)\s*", filled[0])):
        given = declared[1]
    if given is None:
        fits = {each: _fit(each, filled, wanted) for each in SEPARATORS}
        separator = max(SEPARATORS, key=fits.__getitem__) if any(map(any, fits.values())) else NO_SEPARATOR
    else:
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) != 1 or separator in '"\r\n\0' or not separator.isascii():
            raise InputError(f"The separator {quoted(given)} must be one character, or tab, space or none.")
    if separator == NO_SEPARATOR:
        return Dialect(separator, 0)
    tabs = Counter(line.count("\t") for line in filled if "\t" in line).most_common(1)
    return Dialect(separator, tabs[0][0] if separator == "\t" and tabs else None)


def _fit(separator: str, lines: list[str], wanted: Collection[str]) -> tuple[int, float]:
    """How well a separator explains the lines: by the header it finds, then by the share of rows alike."""
    if not any(separator in line for line in lines):
        return 0, 0
    rows: list[list[str]] = []
    with suppress(InputError):
        rows.extend(row for _, row in Dialect(separator).rows("", lines))
    if len(rows) < len(lines) // 2:
        rows = rows if len(rows) > 5 else [line.split(separator) for line in lines]
    width, count = Counter(map(len, rows)).most_common(1)[0]
    share = count / len(rows) if width > 1 else 0
    headers = [row for row in rows[:40] if len(row) > 1 and (len(row) == width or separator != " ")]
    named = max((header_weight(row, wanted) for row in headers), default=0)
    if separator == " ":
        # Words with spaces between them are more often one name or label, so every row must agree.
        others = any(each in "".join(lines[-3:]) for each in ",;|")
        alike = share > 0.95 or len({len(row) for row in rows[1:]}) == 1 < len(rows[-1])
        return (min(named, 4), share - 0.01) if alike and not others else (0, 0)
    if named >= (2 if share > 0.5 else 4):
        return min(named, 4), share
    # The comma in `Cause-Effect(e1,e2)` or `tench, Tinca tinca` belongs to the label.
    parted = [row for row in rows if len(row) > 1]
    inside = 2 * sum(_opens_bracket(row[0]) and not _opens_bracket("".join(row)) for row in parted) > len(parted)
    firsts = [row[0] for row in rows if row]
    tabular = share == 1 or separator != "," or not any(", " in line for line in lines)
    tabular = tabular or all(map(str.isdigit, firsts[1:]))
    return (0, share) if share > 0.5 and tabular and not inside else (0, 0)


def _opens_bracket(text: str) -> bool:
    return text.count("(") > text.count(")") or text.count("[") > text.count("]")
