"""JSON Lines, and JSON as records, columns or a mapping from ids."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import duckdb

from offdiag.errors import InputError, listed, option, quoted, suggestion
from offdiag.read.cells import MAX_NESTING
from offdiag.read.formats.file import CLASS_LISTS, MAX_COLUMNS, Asked, File, Scan, by_row, check_width
from offdiag.read.formats.text import MAX_LINE_BYTES, TextFile
from offdiag.read.names import parse_name, same_name
from offdiag.read.source import HEAD_LISTS, HEAD_ROWS, Column
from offdiag.read.workspace import Workspace, literal

# A document other than a list of records is parsed whole, at about ten times its size in memory.
MAX_DOCUMENT_MEGABYTES = 128
_BETWEEN = re.compile(r"(?:[\s,\ufeff]++|//.*+|```\w*+)*+")
_DECODER = json.JSONDecoder(strict=False)
# The keys that lead to a value, from the outermost.
Keys = tuple[str, ...]
_SPLITS = {"train", "training", "test", "val", "valid", "validation", "dev", "eval"}


def looks_like_json(text: TextFile) -> bool:
    with text.text() as stream:
        return bool(re.match(r'\ufeff?\s*(?:\[\s*)?\{\s*"', stream.read(1024)))


def read_json(text: TextFile, asked: Asked, space: Workspace) -> File:
    with text.text() as stream:
        start = stream.read(MAX_LINE_BYTES).lstrip("\ufeff \t\r\n")
    in_list = start.startswith("[")
    leading = list(islice(_leading_values(start, in_list), HEAD_ROWS))
    # DuckDB streams a large file of records, if it is strict JSON in UTF-8. Any other is written anew for it.
    as_it_lies = text.encoding == "utf-8" and not text.skipped
    if len(start) > 2**19 and len(leading) > 1 and as_it_lies and _are_records(leading):
        with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
            return _file(text, leading, "array" if in_list else "newline_delimited", space)
    one_a_line = not in_list and len(leading) > 1 and not start[_skip(start, 0) :].startswith("{\n")
    one_a_line = one_a_line or (
        in_list and not start.startswith("[\n") and len([*islice(_leading_values(start, 0), 2)]) > 1
    )
    records, lists, key = (_values_by_line(text), {}, None) if one_a_line else _document(text, asked)
    copy = TextFile(text.name, space.new_file(), gzipped=False)
    with copy.path.open("w", encoding="utf-8", errors="replace") as stream:
        stream.writelines(json.dumps(_record(record), ensure_ascii=False) + "\n" for record in records)
    head = list(map(json.loads, islice(copy.lines(), HEAD_ROWS)))
    file = _file(copy, head, "newline_delimited", space, complete=len(head) < HEAD_ROWS)
    file = file.with_classes(lists)
    return file if key is None else file.noting(f"records {quoted(key)}").taking("records")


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


def _values_by_line(text: TextFile) -> Iterable[Any]:
    return (value for number, line in enumerate(text.lines(), 1) for value in _values(text.name, line, number))


def _document(text: TextFile, asked: Asked) -> tuple[Iterable[Any], dict[str, list[Any]], str | None]:
    """The rows; and if the file is one object, the lists beside them and the key that was chosen among several."""
    with text.text() as stream:
        blocks = list(islice(iter(lambda: stream.read(2**20), ""), MAX_DOCUMENT_MEGABYTES + 1))
    if len(blocks) > MAX_DOCUMENT_MEGABYTES:
        raise InputError(
            f"{text.name} is one JSON document, above the limit of {MAX_DOCUMENT_MEGABYTES} MB. "
            "JSON Lines, or a valid list of records, has no limit."
        )
    values = _values(text.name, "".join(blocks), text.skipped + 1)
    if len(values) != 1:
        return values, {}, None
    [document] = values
    key = (asked.reading.records or _key_of_rows(text.name, document, asked)) if _are_records(values) else None
    if key is None:
        return _rows_of(text.name, document), _lists_in(document), None
    parts = dict(_parts(document))
    if key not in parts:
        raise InputError(f"{text.name} has no list or object {quoted(key)}. {suggestion(key, parts)}")
    return _rows_of(text.name, parts[key]), _lists_in(document) | _lists_in(parts[key]), key


def _parts(document: dict[str, Any], path: Keys = ()) -> Iterator[tuple[str, Any]]:
    """The lists and objects within an object, each by its keys: `outer.inner`."""
    for key, value in document.items():
        if isinstance(value, list | dict):
            yield ".".join((*path, key)), value
        if isinstance(value, dict) and len(path) < MAX_NESTING:
            yield from _parts(value, (*path, key))


def _key_of_rows(name: str, document: dict[str, Any], asked: Asked) -> str | None:
    """Where the rows are, if the document has several lists of records, or objects that hold a list for each column."""
    lists, wanted = _lists_in(document), asked.names
    keys = [key for key, value in lists.items() if value and _are_records(value)]
    if not (keys or _roles(document)) and (tables := _tables(document, asked)):
        keys = tables
    elif len(keys) < 2 or _roles(lists.keys() - keys):
        return None
    elif len(holders := [key for key in keys if _holds_columns(name, lists[key], wanted)]) > 1:
        keys = holders
    # A shorter list with the usual names may be a sample of the rows, such as the mistakes.
    elif holders and (wanted or len(lists[holders[0]]) == max(len(lists[key]) for key in keys)):
        return holders[0]
    if len(keys) > 1:
        may_be_ids = keys[0] not in lists and _SPLITS.isdisjoint(map(str.lower, keys))
        records = may_be_ids * f" If each is one example, pass {option('task', 'multilabel')}."
        raise InputError(
            f"{name} holds several sets of rows: {listed(keys)}. Choose one with {option('records')}.{records}"
        )
    return keys[0]


def _tables(document: dict[str, Any], asked: Asked) -> list[str]:
    """The keys of objects such as `{"y_true": [...]}`, unless they are ids, each of one multilabel record."""
    truths = {
        key: labels
        for key, value in document.items()
        if isinstance(value, dict)
        for inner, labels in _lists_in(value).items()
        if inner in asked.names or parse_name(inner).role in ("truth", "label")
    }
    if not _SPLITS.isdisjoint(map(str.lower, truths)):
        return list(truths)
    # No record has a label twice, and few files have more labels than records.
    is_column = (len(labels) > len(truths) and len(set(map(str, labels))) < len(labels) for labels in truths.values())
    return list(truths) if asked.options.task != "multilabel" and all(is_column) else []


def _holds_columns(name: str, records: list[Any], wanted: Collection[str]) -> bool:
    columns = {".".join(path) for record in records[:HEAD_LISTS] for path, _ in _flattened(name, record)}
    if wanted:
        return any(same_name(column, each) for column in columns for each in wanted)
    return any(parse_name(column).role in ("truth", "label", "pred") for column in columns)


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
            raise InputError(
                f"{name} holds several lists of records there: {listed(of_records)}. Choose one by giving "
                f"{option('records')} both keys, with a point between them."
            )
        return lists[of_records[0]]
    # `{"y": "cat"}` maps an id to a label, and `{"y": [...]}` is a column.
    if _roles(document) < (1 if any(isinstance(value, list | dict) for value in document.values()) else 2):
        return [{"id": key} | _record(value) for key, value in document.items()]
    if lists and (len(lists) * 2 >= len(document) or _roles(lists) > 1):
        # Lists of the classes or of the losses may stand beside the columns.
        columns = {key: value for key, value in lists.items() if key not in CLASS_LISTS}
        sizes = {len(value) for key, value in columns.items() if parse_name(key).role}
        columns = {key: value for key, value in columns.items() if len(value) in sizes or _roles(columns) < 2}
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


def _flattened(name: str, record: dict[str, Any], path: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if len(path) >= MAX_NESTING:
        raise _too_deep(name)
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flattened(name, value, (*path, key))
        else:
            yield (*path, key), value


def _file(text: TextFile, head: list[Any], form: str, space: Workspace, *, complete: bool = False) -> File:
    """`complete` says that the `head` holds all the records."""
    objects = Scan(
        "FROM read_json_objects(",
        (space.path_literal(text.path),),
        f", format = '{form}', hive_partitioning = false, maximum_object_size = {MAX_LINE_BYTES}, "
        f"compression = '{'gzip' if text.gzipped else 'uncompressed'}')",
    )
    rows = [dict(_flattened(text.name, record)) for record in head]
    paths = list(dict.fromkeys(path for row in rows for path in row))
    if not paths:
        raise InputError(f"{text.name} is empty.")
    # A key may first appear anywhere, and may hold keys of its own.
    while not complete and len(paths) <= MAX_COLUMNS:
        examples = [dict(_flattened(text.name, _record(x))) for x in _examples(text.name, objects, rows, space)]
        known = set(paths)
        late = [row for row in examples if not known.issuperset(row)]
        if not late:
            break
        rows += late
        paths += sorted({path for row in late for path in row} - known)
    check_width(text.name, len(paths))
    # A key that is null in some records and holds an object in others is no column itself.
    parents = {path[:depth] for path in paths for depth in range(1, len(path))}
    paths = [path for path in paths if path not in parents or any(row.get(path) for row in rows)]
    columns = []
    for path in paths:
        values = [row.get(path) for row in rows]
        column = Column(".".join(path) or "1", list(map(_cell, values)), named=path != ("",))
        columns.append(replace(column, in_quotes=all(isinstance(value, str | None) for value in values)))
    fields = ", ".join(f"json ->> {_pointer(path)} AS c{at}" for at, path in enumerate(paths))
    scan = replace(objects, before=f"SELECT {fields} {objects.before}")
    return File(text.name, columns, scan, by_row(text.name, "record"))


def _examples(name: str, objects: Scan, rows: list[dict[Keys, Any]], space: Workspace) -> list[Any]:
    """A record for each key that occurs anywhere within the objects that these rows have, or may have."""
    nodes = {path[:depth] for row in rows for path in row for depth in range(len(path))}
    filled = {path for row in rows for path, value in row.items() if value not in (None, {})}
    nodes |= {path for row in rows for path in row} - filled
    keys = f"json_keys(json, [{', '.join(map(_pointer, nodes))}])"
    shapes = f"SELECT {keys} AS keys, any_value(json) AS json {objects.sql} GROUP BY keys"
    by_node = f"SELECT json, unnest(keys) AS own, generate_subscripts(keys, 1) AS node FROM ({shapes})"
    by_key = f"SELECT json, node, unnest(own) AS key FROM ({by_node})"
    found = space.run(f"SELECT DISTINCT any_value(json) FROM ({by_key}) GROUP BY node, key LIMIT {MAX_COLUMNS + 1}")
    return [value for (record,) in found for value in _values(name, record, 1)]


def _pointer(path: Keys) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path) or "$")


def _cell(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
