"""Lays paired items out as columns.

Every item weighs 1, as it does in the tools' own averages. For each model, that 1 is shared equally among the item's
attempts, and an attempt with partial credit is a right part and a wrong part. A row is a stretch of the item in which
no model's answer changes. So most items are one row, an item with epochs is a row for each, and nothing is rounded.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from offdiag.arrays import Label
from offdiag.read.logs.items import Attempt, Item
from offdiag.read.logs.pairing import Key, spelt

# So that two models' thirds of an item end at the same place.
_DIGITS = 12


@dataclass(frozen=True)
class Part:
    """The stretch of an item that ends here, for one model."""

    end: float
    attempt: Attempt
    correct: bool | None


@dataclass(frozen=True)
class Row:
    key: Key
    # Its number among the item's rows, from 1; None if it is the only one.
    number: int | None
    item: Item
    weight: float
    parts: Sequence[Part]


def rows_of(items: Mapping[Key, Sequence[Item]], *, keep_unscored: bool) -> list[Row]:
    rows = []
    for key, records in items.items():
        models = [list(_parts(item, keep_unscored=keep_unscored)) for item in records]
        ends = sorted({part.end for parts in models for part in parts} - {0})
        for number, (start, end) in enumerate(pairwise([0.0, *ends]), 1):
            parts = [next(part for part in own if part.end >= end) for own in models]
            rows.append(Row(key, number if len(ends) > 1 else None, records[0], end - start, parts))
    return rows


def _parts(item: Item, *, keep_unscored: bool) -> Iterator[Part]:
    attempts = [each for each in item.attempts if keep_unscored or each.mark is not None] or item.attempts[:1]
    for at, attempt in enumerate(attempts):
        mark = attempt.mark
        if mark is not None and 0 < mark < 1:
            yield Part(round((at + mark) / len(attempts), _DIGITS), attempt, True)
        yield Part(round((at + 1) / len(attempts), _DIGITS), attempt, None if mark is None else mark == 1)


def has_partial_credit(rows: Sequence[Row]) -> bool:
    return any(part.attempt.mark not in (0, 1, None) for row in rows for part in row.parts)


def shared_columns(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """What does not depend on the model. `item`, `weight` and `task` are there only where they are needed."""
    columns: dict[str, list[Any]] = {"id": _one_type([_row_id(row) for row in rows])}
    clusters = _clusters(rows)
    if len(set(clusters)) < len(rows):
        columns["item"] = _one_type(clusters)
    if len({round(row.weight, _DIGITS - 2) for row in rows}) > 1:
        columns["weight"] = [row.weight for row in rows]
    if rows[0].key[0]:
        columns["task"] = [row.key[0] for row in rows]
    if len({part.attempt.epoch for row in rows for part in row.parts}) > 1:
        columns["epoch"] = [max(part.attempt.epoch for part in row.parts) for row in rows]
    return columns | by_name([row.item.columns for row in rows])


def by_name(records: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: _one_type([record.get(name) for record in records]) for name in names}


def _row_id(row: Row) -> Label:
    return spelt(row.key) if row.number is None else f"{spelt(row.key)} #{row.number}"


def _clusters(rows: Sequence[Row]) -> list[Label]:
    """Each row's item. Tasks that put the same question, as two prompts do, share that item."""
    prints = {row.key: row.item.fingerprint for row in rows}
    uses = Counter((task, fingerprint) for (task, _), fingerprint in prints.items())
    firsts: dict[str, Key] = {}
    same = {key: firsts.setdefault(own, key) for key, own in prints.items() if own and uses[key[0], own] == 1}
    return [spelt(same.get(row.key, row.key)) for row in rows]


def _one_type(values: list[Any]) -> list[Any]:
    """Numbers that are mixed with text become text."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        return [None if value is None else str(value) for value in values]
    return values
