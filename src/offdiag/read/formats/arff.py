"""ARFF, as Weka and OpenML save predictions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice

from offdiag.errors import InputError, listed, quoted
from offdiag.read.formats.file import File, check_width, declared_order
from offdiag.read.formats.text import TextFile
from offdiag.read.formats.tidy import written
from offdiag.read.source import HEAD_ROWS, Column
from offdiag.read.workspace import Workspace

# Quoted text, a brace, a comma, a bare word, a comment, or a quote that is not closed.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{},]|[^\s{},%'"][^\s{},%]*+|%.*|['"]""")
_NEEDS_TOKENS = re.compile(r"""['"%{}\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
_MISSING = "?"
# A line's number, and its tokens other than commas.
Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Attribute:
    name: str
    # The values that a nominal attribute declares, in their order.
    values: dict[str, None]
    # What a sparse row means by leaving it out.
    omitted: str


def is_arff(text: TextFile) -> bool:
    return bool(re.match(r"(?i)@relation\s", text.first_line(comment="%")))


def read_arff(text: TextFile, space: Workspace) -> File:
    name = text.name
    with closing(text.lines()) as stream:
        lines = _tokenized(name, stream)
        attributes = _attributes(name, lines)
        rows = (_row(name, line, attributes) for line in lines)
        head = list(islice(rows, HEAD_ROWS))
        scan, _ = written(chain(head, rows), len(attributes), space)

    def place(row: int) -> str:
        with closing(text.lines()) as stream:
            lines = _tokenized(name, stream)
            _attributes(name, lines)
            number, _ = next(islice(lines, row, None))
        return f"line {number:,} of {name}"

    orders = {each.name: [declared_order(list(each.values))] for each in attributes if each.values}
    columns = [Column(each.name, [row[at] for row in head]) for at, each in enumerate(attributes)]
    return File(name, columns, scan, place, orders=lambda column: orders.get(column, []))


def _tokenized(name: str, lines: Iterator[str]) -> Iterator[Line]:
    """The lines that hold more than a comment."""
    for number, line in enumerate(map(str.strip, lines), 1):
        if _NEEDS_TOKENS.search(line):
            tokens = [token for token in _TOKEN.findall(line) if token[0] not in ",%"]
        else:
            tokens = list(filter(None, line.split(",")))
        if "'" in tokens or '"' in tokens:
            raise InputError(f"Line {number:,} of {name} has a quote that is not closed. The file may be cut off.")
        if tokens:
            yield number, tokens


def _value(token: str) -> str:
    if token[0] not in "'\"":
        return "" if token == _MISSING else token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attributes(name: str, lines: Iterator[Line]) -> list[Attribute]:
    """Uses up the lines as far as `@data`."""
    attributes: list[Attribute] = []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and attributes and not rest:
            check_width(name, len(attributes))
            return attributes
        if keyword.lower() == "@attribute" and len(rest) > 1:
            attributes.append(_attribute(f"Line {number:,} of {name}", rest[0], rest[1:]))
        elif keyword.lower() != "@relation":
            raise InputError(f"Line {number:,} of {name} starts with {quoted(keyword)}, where an @attribute is needed.")
    raise InputError(f"{name} has no @data line. It may be cut off.")


def _attribute(place: str, name: str, kind: list[str]) -> Attribute:
    if (kind[0], kind[-1]) == ("{", "}"):
        values = dict.fromkeys(filter(None, map(_value, kind[1:-1])))
        return Attribute(_value(name), values, next(iter(values), ""))
    if kind[0].lower() not in (*_NUMERIC, "string", "date"):
        raise InputError(
            f"{place} declares {quoted(_value(name))} as {quoted(' '.join(kind))}. offdiag reads numeric, string "
            "and date attributes, and nominal ones whose values are in braces on one line."
        )
    return Attribute(_value(name), {}, "0" if kind[0].lower() in _NUMERIC else "")


def _row(name: str, line: Line, attributes: list[Attribute]) -> list[str]:
    number, tokens = line
    if "{" in tokens[1:]:
        raise InputError(
            f"Line {number:,} of {name} ends in a weight in braces, which is not read. Save the weights as an "
            "attribute, and name that."
        )
    row = _sparse_row(name, line, attributes) if tokens[0] == "{" else list(map(_value, tokens))
    if len(row) != len(attributes):
        raise InputError(
            f"Line {number:,} of {name} has {len(row)} values for {len(attributes)} attributes: {listed(row)}. "
            "The row may be cut off, or hold a space or a comma without quotes."
        )
    for value, attribute in zip(row, attributes, strict=True):
        if value and attribute.values and value not in attribute.values:
            raise InputError(
                f"Line {number:,} of {name} has {quoted(value)} for {quoted(attribute.name)}, which declares only "
                f"{listed(attribute.values)}."
            )
    return row


def _sparse_row(name: str, line: Line, attributes: list[Attribute]) -> list[str]:
    """`{1 up, 3 0.5}` gives positions from 0, each with its value."""
    number, tokens = line
    positions, values = tokens[1:-1:2], tokens[2:-1:2]
    fits = all(each.isdecimal() and len(each) < 9 and int(each) < len(attributes) for each in positions)
    if tokens[-1] != "}" or len(set(positions)) != len(values) or len(positions) != len(values) or not fits:
        raise InputError(f"Line {number:,} of {name} is not a whole sparse row, such as {{0 1, 2 up}}.")
    row = [attribute.omitted for attribute in attributes]
    for position, value in zip(positions, values, strict=True):
        row[int(position)] = _value(value)
    return row
