"""CSV, TSV and plain text.

DuckDB's own guesses and lenient modes drop rows without a word, so the layout is found here and DuckDB reads
strictly. A file with irregular rows goes through a tidy copy, which mends what is harmless and refuses the rest.
"""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice

import duckdb

from offdiag.errors import InputError
from offdiag.read.formats.dialect import NO_SEPARATOR, SEPARATORS, Dialect, find_dialect
from offdiag.read.formats.file import Asked, File, Layout
from offdiag.read.formats.header import (
    STRONG_HEADER,
    Header,
    Row,
    check_units,
    find_header,
    header_weight,
    is_blank,
    records,
)
from offdiag.read.formats.matrix import read_matrix
from offdiag.read.formats.text import TextFile, is_blank_text
from offdiag.read.formats.tidy import csv_scan, tidy_copy
from offdiag.read.formats.totals import check_totals, is_footnote
from offdiag.read.source import HEAD_ROWS
from offdiag.read.workspace import Workspace

_HEAD_LETTERS = 2**20
_MOST_BLANK_IN_HEAD = 100
_LINES_WORTH_FINDING = 2_000_000


def read_delimited(text: TextFile, asked: Asked, space: Workspace) -> File:
    name, (lines, complete) = text.name, first_lines(text)
    if not complete and (blank := _blank_lines_above(text, lines)):
        text = replace(text, skipped=blank)
        lines, complete = first_lines(text)
    dialect = find_dialect(lines, asked.reading.separator, asked.names)
    head = _first_rows(dialect, name, lines, complete)
    # Headings on lines of their own can outnumber the rows of a small matrix, and hide what parts its cells.
    if dialect.separator == NO_SEPARATOR and asked.reading.separator is None and complete and '"' not in "".join(lines):
        last = next((line for line in reversed(lines) if line.strip("` \n")), "")
        rows = list(Dialect(next(filter(last.__contains__, SEPARATORS), " ")).rows(name, lines))
        matrix = read_matrix(name, rows, rows, "line", asked, space)
    else:
        with closing(text.lines()) as all_lines:
            matrix = read_matrix(name, head, dialect.rows(name, all_lines), "line", asked, space)
    if matrix:
        return matrix.taking("separator")
    header = find_header(name, head, asked.names, asked.reading.header)
    file = _table(text, dialect, lines, complete, head, header, space).taking("header", "separator")
    is_utf8 = text.encoding == "utf-8" and asked.reading.encoding is None
    if is_utf8 and file.columns[0].head and _is_sure_header(lines[0], head[0][1], header, dialect, asked):
        return replace(file, layout=Layout(lines[0], dialect.separator, text.path.suffix, text.gzipped))
    return file


def _blank_lines_above(text: TextFile, first: list[str]) -> int:
    """How many lines stand above the table, if so many are blank that they would crowd it out of the `first`."""
    if not all(map(is_blank_text, first[text.skipped : text.skipped + _MOST_BLANK_IN_HEAD])):
        return 0
    blanks, count, line = set[str](), 0, ""
    with closing(text.lines()) as lines:
        for line in lines:
            if line not in blanks and not is_blank_text(line):
                break
            blanks.add(line)
            count += 1
    # Above a single column, a comma may be a label.
    marks = {mark for blank in blanks for mark in blank if not mark.isspace()}
    return count if marks <= set(line) else 0


def _is_sure_header(line: str, row: list[str], header: Header, dialect: Dialect, asked: Asked) -> bool:
    """Whether a file's first line shows the separator and the columns by itself."""
    if not header.present or header.last_line != 1 or len(row) != len(header.names) or len(row) < 2:
        return False
    separators = {each for each in SEPARATORS if each in line and each != " "}
    return separators == {dialect.separator} and header_weight(row, asked.names) >= STRONG_HEADER


def _table(
    text: TextFile,
    dialect: Dialect,
    lines: list[str],
    complete: bool,
    head: list[Row],
    header: Header,
    space: Workspace,
) -> File:
    name = text.name
    first_records = [row for _, row in records(name, head, header)]

    def place(row: int) -> str:
        if row < _LINES_WORTH_FINDING:
            for line, _ in islice(records(name, dialect.rows(name, text.lines()), header), row, None):
                return f"line {line:,} of {name}"
        return f"row {row + 1:,} of {name}"

    def tidied() -> File:
        return tidy_copy(name, dialect.rows(name, text.lines()), header, place, space)

    if complete or text.encoding != "utf-8" or dialect.separator == " " or not _is_regular(lines, head, header):
        return tidied()
    # DuckDB heeds quotes even in the lines that it skips.
    with closing(replace(text, skipped=0).lines()) as unskipped:
        if any('"' in line for line in islice(unskipped, text.skipped)):
            return tidied()
    # DuckDB silently drops a last line that is too long.
    last = next((row for _, row in _first_rows(dialect, name, [text.last_line()], complete=False)), [])
    if len(last) != len(header.names) or is_blank(last) or is_footnote(last):
        return tidied()
    scan = csv_scan(space.path_literal(text.path), len(last), dialect.separator, header.last_line, text.gzipped)
    scan = replace(scan, after=f"{scan.after} WHERE {_regular_rows(text, len(last))}")
    with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
        check_units(name, first_records)
        check_totals(name, first_records, [last], scan, space)
        return File(name, header.columns(first_records), scan, place, header.details, tidied=tidied)
    return tidied()


def _is_regular(lines: list[str], head: list[Row], header: Header) -> bool:
    """Whether DuckDB would see the same rows in the first lines as Python does."""
    data = [row for line, row in head if line > header.last_line and lines[line - 1] != "\n"]
    # An open quote in the lines that DuckDB skips would have it skip the whole file.
    quotes_closed = not any(line.count('"') % 2 for line in lines)
    return quotes_closed and all(len(row) == len(header.names) and not is_blank(row) for row in data)


def _regular_rows(text: TextFile, width: int) -> str:
    """SQL that stops at what only the tidy copy can judge. Tests that cannot fail are spared, to save time."""
    held, stop = text.may_hold(' "'), "error('an irregular row')"
    if width == 1:
        filled = f"if(c0 >= '!' AND NOT starts_with(c0, '```'), true, {stop})"
    elif " " in held:
        filled = f"if(c0 >= '!' OR c{width - 1} >= '!', true, {stop})"
    else:
        filled = f"(c0 IS NOT NULL OR if(c{width - 1} >= '!', true, {stop}))"
    if '"' not in held:
        return filled
    # A line break in a cell may follow a stray quote, and DuckDB overlooks quotes that come after padding.
    broken = "contains(COLUMNS(*), '\n') OR contains(COLUMNS(*), '\r')"
    padded = "ends_with(COLUMNS(*), '\"') AND regexp_matches(COLUMNS(*), '^[ \ufeff]+\"')"
    return f"{filled} AND if({broken} OR {padded}, {stop}, true)"


def first_lines(text: TextFile) -> tuple[list[str], bool]:
    """And whether they are all there is."""
    lines, letters = [], 0
    with closing(text.lines()) as stream:
        for line in stream:
            lines.append(line)
            letters += len(line)
            kept = len(lines) - text.skipped
            if kept > HEAD_ROWS or (letters > _HEAD_LETTERS and kept > 50) or letters > 2**25:
                return lines, False
    return lines, True


def _first_rows(dialect: Dialect, name: str, lines: list[str], complete: bool) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(dialect.rows(name, lines))
    except InputError:
        # The lines may end inside a quoted field. A real fault comes up again when all is read.
        if complete or (not rows and len(lines) > 1):
            raise
    return rows
