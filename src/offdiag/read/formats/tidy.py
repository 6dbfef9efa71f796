"""Rows that Python has parsed, as a scratch file of plain CSV that DuckDB reads."""

from __future__ import annotations

import csv
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice

from offdiag.read.formats.file import File, Scan
from offdiag.read.formats.header import Header, Row, check_units, records
from offdiag.read.formats.text import MAX_LINE_BYTES
from offdiag.read.formats.totals import LAST_ROWS, check_totals
from offdiag.read.source import HEAD_ROWS
from offdiag.read.workspace import Workspace, literal


def tidy_copy(name: str, rows: Iterable[Row], header: Header, place: Callable[[int], str], space: Workspace) -> File:
    """The records of a table that a person may have laid out, with blank rows, units or totals."""
    data = (row for _, row in records(name, rows, header))
    head = list(islice(data, HEAD_ROWS))
    scan, tail = written(chain(head, data), len(header.names), space)
    check_units(name, head)
    check_totals(name, head, tail, scan, space)
    return File(name, header.columns(head), scan, place, header.details)


def written(rows: Iterable[list[str]], width: int, space: Workspace) -> tuple[Scan, list[list[str]]]:
    """The copy's scan, and its last rows."""
    path, tail = space.new_file(), deque[list[str]](maxlen=LAST_ROWS)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        write = csv.writer(stream).writerow
        for row in rows:
            write(row)
            tail.append(row)
    scan = csv_scan(space.path_literal(path), width, ",", 0, False)
    # DuckDB would take a line break inside the first row's cells for the end of a line.
    return replace(scan, after=", new_line = '\\r\\n'" + scan.after), list(tail)


def csv_scan(path: str, width: int, separator: str, skip: int, gzipped: bool) -> Scan:
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(width))
    return Scan(
        "FROM read_csv(",
        (path,),
        f", auto_detect = false, header = false, hive_partitioning = false, skip = {skip}, "
        f"delim = {literal(separator)}, quote = '\"', escape = '\"', columns = {{{columns}}}, "
        f"max_line_size = {MAX_LINE_BYTES}, buffer_size = {MAX_LINE_BYTES + 2**16}, "
        f"compression = '{'gzip' if gzipped else 'none'}')",
    )
