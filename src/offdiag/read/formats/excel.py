"""Excel workbooks."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from offdiag.errors import InputError, listed, option, quoted, suggestion
from offdiag.read.formats.file import Asked, File
from offdiag.read.formats.header import STRONG_HEADER, Row, find_header, header_weight, records
from offdiag.read.formats.matrix import read_matrix
from offdiag.read.formats.tidy import tidy_copy
from offdiag.read.source import HEAD_ROWS
from offdiag.read.workspace import Workspace

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 30_000_000
_CLASSIC_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)([0-9]+)""")


def read_excel(name: str, path: Path, archive: zipfile.ZipFile, asked: Asked, space: Workspace) -> File:
    from python_calamine import CalamineError, CalamineWorkbook

    _check_size(name, archive)
    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            title = _sheet_name(name, book, asked.reading.sheet, asked.names)
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    except CalamineError as error:
        raise InputError(f"{name} is a damaged workbook: {error}") from None

    def rows() -> Iterator[Row]:
        return islice(_rows(sheet), asked.reading.skip_lines, None)

    def place(row: int) -> str:
        line, _ = next(islice(records(name, rows(), header), row, None))
        return f"row {line:,} of {name}"

    head = list(islice(rows(), HEAD_ROWS))
    file = read_matrix(name, head, rows(), "row", asked, space)
    if file is None:
        header = find_header(name, head, asked.names, asked.reading.header)
        file = tidy_copy(name, rows(), header, place, space).taking("header")
    return file.noting(f"sheet {quoted(title)}").taking("sheet", "skip_lines")


def _check_size(name: str, archive: zipfile.ZipFile) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to {unpacked >> 20:,} MB, and the limit for a workbook is "
            f"{MAX_UNPACKED_BYTES >> 20:,} MB. Save it as CSV, which has no limit."
        )
    # Calamine allocates the whole rectangle around a sheet's cells, however few they are.
    for member in archive.infolist():
        rows, columns, tail = 0, 1, b""
        with archive.open(member) as stream:
            while block := stream.read(2**22):
                found = _REFERENCE.findall(tail + block) or [(b"", b"0")]
                rows = max(rows, *(int(digits[:12]) for digits in {digits for _, digits in found}))
                columns = max(columns, *map(_column_number, {letters for letters, _ in found}))
                tail = block[-64:]
        if rows * columns > MAX_CELLS:
            raise InputError(
                f"A sheet of {name} spans {rows:,} rows by {columns:,} columns, and the limit is "
                f"{MAX_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:8][::-1]))


def _sheet_name(name: str, book: Any, given: str | None, wanted: Collection[str]) -> str:
    if given is not None:
        if given not in book.sheet_names:
            raise InputError(f"{name} has no sheet {quoted(given)}. {suggestion(given, book.sheet_names)}")
        return given
    weights: dict[str, int] = {}
    for title in book.sheet_names:
        if head := list(islice(_rows(book.get_sheet_by_name(title, load_merged_cells=False)), 40)):
            weights[title] = max(header_weight(row, wanted) for _, row in head)
    candidates = [title for title, weight in weights.items() if weight >= STRONG_HEADER] or list(weights)
    if not candidates:
        raise InputError(f"{name} is empty.")
    if len(candidates) > 1:
        raise InputError(f"{name} has several sheets: {listed(candidates)}. Choose one with {option('sheet')}.")
    return candidates[0]


def _rows(sheet: Any) -> Iterator[Row]:
    if sheet.start is not None:
        for number, row in enumerate(sheet.iter_rows(preserve_errors=True), 1):
            yield number, [_cell(value) for value in row]


def _cell(value: Any) -> str:
    if type(value).__name__ == "CellError":
        # Newer errors, such as #SPILL!, would pass for labels.
        return value.value if value.value in _CLASSIC_ERRORS else "#N/A"
    # A workbook stores every number as a float.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
