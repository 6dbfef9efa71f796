"""CSV, TSV and plain text.

DuckDB's own guesses can drop rows, so the layout is found here and DuckDB is told all of it. A file that
DuckDB refuses is copied through Python's reader, which mends what is harmless and names the line otherwise.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

from offdiag.errors import InputError, quoted
from offdiag.files.layout import Layout, Row, check_ends, find_layout, header_weight, is_blank, records
from offdiag.files.table import SAMPLE_ROWS, Reading, Scan, Table
from offdiag.files.text import MAX_LINE_BYTES, TextFile
from offdiag.files.workspace import Workspace, literal

# In order of preference: a comma may also be a decimal mark, and a space part of a label.
SEPARATORS = ("\t", ";", ",", "|", " ")
NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_SEPARATOR}
# A code fence, Excel's `sep=;`, or the rule under the header of a Markdown table.
MARKUP = re.compile(r"(```\w*|sep=.|\|( ?:?-{2,}:? ?\|)+)\s*")
_FLAGS = frozenset({"separator", "header"})
_HEAD_LETTERS = 2**20
_LINES_WORTH_FINDING = 2_000_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool = True

    def rows(self, name: str, lines: Iterable[str]) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        # Markup becomes blank lines, which keeps the numbering.
        lines = ("\n" if line[0] in "`s|" and MARKUP.fullmatch(line) else line for line in lines if line)
        if self.separator == " ":
            lines = (line.strip().removeprefix("# ").replace("\t", " ") + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"Line {line:,} of {name} has a quote that is not closed at the end of its field. The file "
                "may be cut off; a quote inside a quoted field must be doubled."
            ) from None


def read_delimited(file: TextFile, reading: Reading, wanted: Collection[str], space: Workspace) -> Table:
    lines, complete = _head(file)
    dialect = _dialect(file.name, lines, complete, reading.separator, wanted)
    head = _parsed(dialect, file.name, lines, complete)
    layout = find_layout(file.name, head, wanted, reading.header)
    sample = [row for _, row in records(file.name, head, layout)]

    def place(row: int) -> str:
        if row < _LINES_WORTH_FINDING:
            found = records(file.name, dialect.rows(file.name, file.lines()), layout)
            for line, _ in islice(found, row, None):
                return f"line {line:,} of {file.name}"
        return f"row {row + 1:,} of {file.name}"

    def mended() -> Table:
        if file.encoding == "utf-8" and (found := file.decoded(reading.encoding, whole=True)) != file:
            return read_delimited(found, reading, wanted, space)
        table = copied(file.name, dialect.rows(file.name, file.lines()), layout, place, space)
        return replace(table, details=file.details + table.details, encoding_guessed=file.guessed, flags=_FLAGS)

    if complete or file.encoding != "utf-8" or dialect.separator == " " or not _is_regular(lines, head, layout):
        return mended()
    last = _last_row(file, dialect)
    if len(last) != len(layout.names):
        return mended()
    check_ends(file.name, sample, last)
    scan = _scan(space.path_literal(file.path), len(layout.names), dialect, layout.last_skipped, file.gzipped)
    return Table(file.name, layout.columns(sample), scan, place, layout.details, mended=mended, flags=_FLAGS)


def _is_regular(lines: list[str], head: list[Row], layout: Layout) -> bool:
    """Whether DuckDB would see the same rows in the first lines as Python does."""
    for line, row in head:
        if line <= layout.last_skipped:
            if "\n" in "".join(row):
                return False
        elif lines[line - 1] != "\n" and (len(row) != len(layout.names) or is_blank(row)):
            return False
    return True


def copied(name: str, rows: Iterable[Row], layout: Layout, place: Callable[[int], str], space: Workspace) -> Table:
    """The table in a scratch file of plain CSV."""
    data = (row for _, row in records(name, rows, layout))
    sample = list(islice(data, SAMPLE_ROWS))
    path, last = space.new_file(), []
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        write = csv.writer(stream).writerow
        for last in chain(sample, data):
            write(last)
    check_ends(name, sample, last)
    scan = _scan(space.path_literal(path), len(layout.names), Dialect(","), 0, False)
    # DuckDB would take a line break inside the first row's cells for the end of a line.
    scan = replace(scan, after=", new_line = '\\r\\n'" + scan.after)
    return Table(name, layout.columns(sample), scan, place, layout.details)


def _scan(file: str, width: int, dialect: Dialect, skip: int, gzipped: bool) -> Scan:
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
    quote = literal('"' if dialect.quotes else "")
    return Scan(
        "FROM read_csv(",
        (file,),
        f", auto_detect = false, header = false, hive_partitioning = false, skip = {skip}, "
        f"delim = {literal(dialect.separator)}, quote = {quote}, escape = {quote}, columns = {{{columns}}}, "
        f"max_line_size = {MAX_LINE_BYTES}, buffer_size = {MAX_LINE_BYTES + 2**16}, "
        f"compression = '{'gzip' if gzipped else 'none'}')",
    )


def _head(file: TextFile) -> tuple[list[str], bool]:
    """The first lines, and whether they are all there is."""
    lines, letters = [], 0
    for line in file.lines():
        lines.append(line)
        letters += len(line)
        if len(lines) > SAMPLE_ROWS or (letters > _HEAD_LETTERS and len(lines) > 50) or letters > 2**25:
            return lines, False
    return lines, True


def _parsed(dialect: Dialect, name: str, lines: list[str], complete: bool) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(dialect.rows(name, lines))
    except InputError:
        # The head may end inside a quoted field. A real fault comes up again when all is read.
        if complete or not rows:
            raise
    return rows


def _last_row(file: TextFile, dialect: Dialect) -> list[str]:
    """Empty if the file's end needs a closer look. DuckDB silently drops a last line that is too long."""
    with suppress(InputError):
        for _, row in dialect.rows(file.name, [file.last_line()]):
            return [] if is_blank(row) else row
    return []


def _dialect(name: str, lines: list[str], complete: bool, given: str | None, wanted: Collection[str]) -> Dialect:
    if given is None and lines and (declared := re.fullmatch(r"sep=(.)\s*", lines[0])):
        given = declared[1]
    if given is not None:
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) != 1 or separator in '"\r\n\0' or not separator.isascii():
            raise InputError(f"The separator {quoted(given)} must be one character, or tab, space or none.")
    else:
        filled = [line for line in lines if line.strip()][:300]
        fits = {each: _fit(each, filled, wanted) for each in SEPARATORS}
        separator = max(SEPARATORS, key=fits.__getitem__) if any(map(any, fits.values())) else NO_SEPARATOR
    return Dialect(separator, _has_quoting(separator, name, lines, complete))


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
    inside = any(row[0].count("(") > row[0].count(")") or row[0].count("[") > row[0].count("]") for row in rows if row)
    firsts = [row[0] for row in rows if row]
    tabular = share == 1 or separator != "," or not any(", " in line for line in lines)
    tabular = tabular or all(map(str.isdigit, firsts[1:]))
    return (0, share) if share > 0.5 and tabular and not inside else (0, 0)


def _has_quoting(separator: str, name: str, lines: list[str], complete: bool) -> bool:
    """Whether quotes group text. Tab files often hold raw text, where a stray quote would swallow rows."""
    filled = [line for line in lines if line.strip()]
    if separator not in ("\t", NO_SEPARATOR) or len({line.count(separator) for line in filled}) != 1:
        return True
    try:
        return len(_parsed(Dialect(separator), name, filled, complete)) == len(filled)
    except InputError:
        return False
