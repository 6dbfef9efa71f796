"""JSON Lines, and JSON as records, columns or a mapping from ids."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

from offdiag.errors import InputError, listed
from offdiag.files.cells import MAX_NESTING
from offdiag.files.names import parse_name
from offdiag.files.table import CLASS_LISTS, SAMPLE_ROWS, Column, Reading, Scan, Table, by_row, check_width
from offdiag.files.text import MAX_LINE_BYTES, TextFile
from offdiag.files.workspace import Workspace, literal

# A document other than a list of records is parsed whole, at about ten times its size in memory.
MAX_DOCUMENT_BYTES = 128 * 2**20
_BETWEEN = re.compile(r"(?:[\s,\ufeff]++|//.*+|```\w*+)*+")
_DECODER = json.JSONDecoder(strict=False)


def looks_like_json(start: bytes) -> bool:
    return bool(re.match(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"', start))


def read_json(file: TextFile, reading: Reading, space: Workspace) -> Table:
    with TextIOWrapper(file.open(), file.encoding, errors="replace") as stream:
        start = stream.read(2**20).lstrip("\ufeff \t\r\n")

    def mended() -> Table:
        found = file if file.encoding != "utf-8" else file.decoded(reading.encoding, whole=True)
        path, (records, lists) = space.new_file(), _contents(found)
        with path.open("w", encoding="utf-8", errors="replace") as stream:
            for record in records:
                stream.write(json.dumps(_record(record), ensure_ascii=False) + "\n")
        copy = TextFile(file.name, path, gzipped=False)
        sample = [json.loads(line) for line in islice(copy.lines(), SAMPLE_ROWS)]
        table = _table(copy, sample, "newline_delimited", space).with_classes(lists)
        return replace(table, details=found.details, encoding_guessed=found.guessed)

    # A file that opens with a run of records is left to DuckDB, which streams it.
    in_list = start.startswith("[")
    sample = list(islice(_leading_values(start, in_list), SAMPLE_ROWS))
    if len(start) < 2**19 or len(sample) < 2 or file.encoding != "utf-8" or not _are_records(sample):
        return mended()
    return replace(_table(file, sample, "array" if in_list else "newline_delimited", space), mended=mended)


def _leading_values(text: str, skip: int) -> Iterator[Any]:
    at = skip
    try:
        while True:
            value, at = _DECODER.raw_decode(text, _skip(text, at))
            yield value
    except (ValueError, RecursionError):
        return


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    assert between
    return between.end()


def _are_records(values: Iterable[Any]) -> bool:
    return all(isinstance(value, dict) for value in values)


def _contents(file: TextFile) -> tuple[Iterable[Any], dict[str, list[Any]]]:
    """The rows, and the lists at the top level if the file is one object."""
    with TextIOWrapper(file.open(), file.encoding, errors="replace") as stream:
        start = stream.read(MAX_LINE_BYTES)
    values = list(islice(_leading_values(start, 0), 2))
    if len(values) == 2 and not start[_skip(start, 0) :].startswith(("{\n", "[\n")):
        return (value for number, line in enumerate(file.lines(), 1) for value in _values(file.name, line, number)), {}
    with file.open() as raw:
        content = b"".join(islice(iter(lambda: raw.read(2**20), b""), (MAX_DOCUMENT_BYTES >> 20) + 1))
    if len(content) > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{file.name} is one JSON document, above the limit of {MAX_DOCUMENT_BYTES >> 20} MB. "
            "JSON Lines, or a valid list of records, has no limit."
        )
    try:
        values = _values(file.name, content.decode(file.encoding), 1)
    except UnicodeError:
        raise InputError(f"{file.name} is not valid {file.encoding} text. Give --encoding.") from None
    if len(values) != 1:
        return values, {}
    return _rows_of(file.name, values[0]), _lists_in(values[0])


def _lists_in(document: Any) -> dict[str, list[Any]]:
    return {key: value for key, value in _record(document).items() if isinstance(value, list)}


def _values(name: str, text: str, first_line: int) -> list[Any]:
    values, at = [], 0
    try:
        while (at := _skip(text, at)) < len(text):
            value, at = _DECODER.raw_decode(text, at)
            values.append(value)
    except json.JSONDecodeError as error:
        line = first_line + min(error.lineno - 1, text.rstrip().count("\n"))
        raise InputError(f"Line {line:,} of {name} is not valid JSON, or is cut off: {error.msg}.") from None
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError:
        raise InputError(f"{name} holds a number with thousands of digits.") from None
    return values


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} nests values deeper than the limit of {MAX_NESTING} levels.")


def _record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"values": value}


def _rows_of(name: str, document: Any) -> Iterable[Any]:
    """The rows of a document in any of the shapes that json.dump and pandas write."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = _lists_in(document)
    if {"columns", "data"} <= lists.keys():
        names = list(map(str, lists["columns"]))
        if all(isinstance(row, list) and len(row) == len(names) for row in lists["data"]):
            return [dict(zip(names, row, strict=True)) for row in lists["data"]]
    of_records = [key for key, value in lists.items() if value and _are_records(value)]
    if len(of_records) == len(lists) == 1 or (of_records and not _roles(lists.keys() - of_records)):
        if len(of_records) > 1:
            raise InputError(f"{name} holds several lists of records: {listed(of_records)}. Save one alone.")
        return lists[of_records[0]]
    # `{"y": "cat"}` maps an id to a label, and `{"y": [...]}` is a column.
    if _roles(document) < (1 if any(isinstance(value, list | dict) for value in document.values()) else 2):
        return [{"id": key} | _record(value) for key, value in document.items()]
    if lists and len(lists) * 2 >= len(document):
        # The longest lists are the columns; `{"classes": [...]}` beside them is not one.
        columns = {key: value for key, value in lists.items() if key not in CLASS_LISTS}
        if len({len(value) for value in columns.values()}) > 1:
            lengths = ", ".join(f"{key!r} has {len(value):,}" for key, value in islice(columns.items(), 6))
            raise InputError(f"The lists in {name} differ in length: {lengths}.")
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if _are_records(document.values()):
        keys = dict.fromkeys(key for column in document.values() for key in column)
        return [{"": key} | {each: column.get(key) for each, column in document.items()} for key in keys]
    return [document]


def _roles(keys: Iterable[str]) -> int:
    roles = map(parse_name, islice(keys, 50))
    return sum(name.role not in (None, "id") and not name.rest for name in roles)


def _flattened(name: str, record: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if len(path) >= MAX_NESTING:
        raise _too_deep(name)
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flattened(name, value, (*path, key))
        else:
            yield (*path, key), value


def _cell(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _table(file: TextFile, sample: list[Any], form: str, space: Workspace) -> Table:
    rows = [dict(_flattened(file.name, record)) for record in sample]
    paths = list(dict.fromkeys(path for row in rows for path in row))
    if not paths:
        raise InputError(f"{file.name} is empty.")
    check_width(file.name, len(paths))
    columns = [
        Column(".".join(path) or "1", [_cell(row.get(path)) for row in rows], named=path != ("",)) for path in paths
    ]
    pointers = ["".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path) for path in paths]
    fields = ", ".join(f"json ->> {literal(pointer)} AS c{at}" for at, pointer in enumerate(pointers))
    scan = Scan(
        f"SELECT {fields} FROM read_json_objects(",
        (space.path_literal(Path(file.path)),),
        f", format = '{form}', hive_partitioning = false, maximum_object_size = {MAX_LINE_BYTES}, "
        f"compression = '{'gzip' if file.gzipped else 'uncompressed'}')",
    )
    return Table(file.name, columns, scan, by_row(file.name, "record"))
