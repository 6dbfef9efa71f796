"""CSV, TSV and plain text.

DuckDB's own guesses and lenient modes drop rows without a word, so the layout is found here and DuckDB reads
strictly. A file with irregular rows goes through a tidy copy, which mends what is harmless and refuses the rest.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, islice

import duckdb

from offdiag.errors import InputError, listed, quoted
from offdiag.read import cells
from offdiag.read.formats.dialect import Dialect, find_dialect
from offdiag.read.formats.file import File, Scan
from offdiag.read.formats.header import Header, Row, check_units, find_header, is_blank, records
from offdiag.read.formats.text import MAX_LINE_BYTES, TextFile
from offdiag.read.reading import Reading
from offdiag.read.source import HEAD_ROWS
from offdiag.read.workspace import Workspace, literal

_OPTIONS = frozenset({"separator", "header"})
_HEAD_LETTERS = 2**20
_LINES_WORTH_FINDING = 2_000_000
_TOTAL = re.compile(r"(?i)(grand |sub)?totals?(:| \(.*\))?|sum|average|mean|accuracy:?|gesamt|summe|合计|总计")


def read_delimited(text: TextFile, reading: Reading, wanted: Collection[str], space: Workspace) -> File:
    name, (lines, complete) = text.name, _first_lines(text)
    dialect = find_dialect(lines, reading.separator, wanted)
    head = _first_rows(dialect, name, lines, complete)
    header = find_header(name, head, wanted, reading.header)
    first_records = [row for _, row in records(name, head, header)]

    def place(row: int) -> str:
        if row < _LINES_WORTH_FINDING:
            for line, _ in islice(records(name, dialect.rows(name, text.lines()), header), row, None):
                return f"line {line:,} of {name}"
        return f"row {row + 1:,} of {name}"

    def tidied() -> File:
        file = tidy_copy(name, dialect.rows(name, text.lines()), header, place, space)
        return replace(file, details=text.details + file.details, encoding_guessed=text.guessed, options=_OPTIONS)

    if complete or text.encoding != "utf-8" or dialect.separator == " " or not _is_regular(lines, head, header):
        return tidied()
    # DuckDB silently drops a last line that is too long.
    last = next((row for _, row in _first_rows(dialect, name, [text.last_line()], complete=False)), [])
    if len(last) != len(header.names) or is_blank(last):
        return tidied()
    scan = _scan(space.path_literal(text.path), len(last), dialect.separator, header.last_line, text.gzipped)
    scan = replace(scan, after=f"{scan.after} WHERE {_regular_rows(text, len(last))}")
    with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
        _check_ends(name, first_records, last, scan, space)
        return File(name, header.columns(first_records), scan, place, header.details, tidied=tidied, options=_OPTIONS)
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


def tidy_copy(name: str, rows: Iterable[Row], header: Header, place: Callable[[int], str], space: Workspace) -> File:
    """The records in a scratch file of plain CSV."""
    data = (row for _, row in records(name, rows, header))
    head = list(islice(data, HEAD_ROWS))
    path, last = space.new_file(), []
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        write = csv.writer(stream).writerow
        for last in chain(head, data):
            write(last)
    scan = _scan(space.path_literal(path), len(header.names), ",", 0, False)
    # DuckDB would take a line break inside the first row's cells for the end of a line.
    scan = replace(scan, after=", new_line = '\\r\\n'" + scan.after)
    _check_ends(name, head, last, scan, space)
    return File(name, header.columns(head), scan, place, header.details)


def _scan(path: str, width: int, separator: str, skip: int, gzipped: bool) -> Scan:
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
    return Scan(
        "FROM read_csv(",
        (path,),
        f", auto_detect = false, header = false, hive_partitioning = false, skip = {skip}, "
        f"delim = {literal(separator)}, quote = '\"', escape = '\"', columns = {{{columns}}}, "
        f"max_line_size = {MAX_LINE_BYTES}, buffer_size = {MAX_LINE_BYTES + 2**16}, "
        f"compression = '{'gzip' if gzipped else 'none'}')",
    )


def _first_lines(text: TextFile) -> tuple[list[str], bool]:
    """And whether they are all there is."""
    lines, letters = [], 0
    with closing(text.lines()) as stream:
        for line in stream:
            lines.append(line)
            letters += len(line)
            if len(lines) > HEAD_ROWS or (letters > _HEAD_LETTERS and len(lines) > 50) or letters > 2**25:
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


def _check_ends(name: str, head: list[list[str]], last: list[str], scan: Scan, space: Workspace) -> None:
    """Refuse a row of units below the header or of totals below the data: each would count as a record."""
    check_units(name, head)
    last, above = last[:200], head[:-1]
    word = next((cell.strip() for cell in last if cell.strip()), "")
    if len(last) > 1 and _TOTAL.fullmatch(word):
        holds_word = " OR ".join(f"trim(c{at}) = {literal(word)}" for at in range(len(last)))
        if space.value(f"SELECT count(*) FROM ({scan.sql}) WHERE {holds_word}") == 1:
            raise InputError(f"The last row of {name} starts with {quoted(word)}: delete this row of totals.")
    tests = []
    for at, total in enumerate(map(cells.number, last if len(above) > 3 else ())):
        # A sum is far larger than any of its terms. The first rows rule out nearly every file.
        if total and 0 < total < 1e300 and all(3 * (cells.number(row[at]) or 0) < total for row in above):
            value = f"try_cast(replace(c{at}, ',', '.') AS DOUBLE)"
            tests.append(f"abs(sum({value}) - {2 * total}) < 0.01 AND count_if(3 * {value} >= {total}) = 1")
    if len(tests) > 1 and sum(map(bool, space.run(f"SELECT {', '.join(tests)} FROM ({scan.sql})")[0])) > 1:
        raise InputError(f"The last row of {name}, {listed(last)}, holds the sums of the rows above: delete it.")
