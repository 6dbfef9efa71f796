"""Matches the names that a call gives to a source's columns.

Each becomes an alias made from the column's position, so that no user's text ever enters a query.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from numbers import Number
from typing import Any

from offdiag.errors import InputError, listed, quoted, suggestion
from offdiag.inputs.batch import SCORE_KINDS, Batch
from offdiag.inputs.containers import library_of
from offdiag.inputs.scores import names_negative_class

# One column's alias, or the alias of each of several under the name that it goes by.
Field = str | dict[Any, str] | None
SINGLE = ("sample_weight", "counts", "cluster", "id")
GROUPS = ("by", "show")


def alias(position: int) -> str:
    return f"c{position}"


def position(aliased: str) -> int:
    return int(aliased[1:])


def resolve(columns: Batch, available: Sequence[Any]) -> Batch:
    """The batch with a Field in place of each name, list of names or mapping to names."""
    _require_names(columns, available)
    places: dict[Any, list[int]] = {}
    for at, name in enumerate(available):
        places.setdefault(name, []).append(at)

    def find(what: str, name: Any) -> str:
        if not _is_name(name):
            raise InputError(
                f"Beside data=, {what} takes the name of a column, but it is a {type(name).__name__}. "
                f"Add the values to the data as a column, and name that."
            )
        if name not in places:
            raise InputError(f"{what}: the data has no column {quoted(name)}. {suggestion(name, available)}")
        if len(places[name]) > 1:
            raise InputError(f"The data has two columns named {quoted(name)}. Rename or drop one.")
        return alias(places[name][0])

    def field(what: str, given: Any) -> Field:
        if what in SINGLE or not _is_several(given) or (_is_name(given) and given in places):
            keeps_name = what in GROUPS or (what in SCORE_KINDS and names_negative_class(given))
            return {given: find(what, given)} if keeps_name and _is_name(given) else find(what, given)
        pairs = given.items() if isinstance(given, Mapping) else ((name, name) for name in given)
        found = [(key, find(what, name)) for key, name in pairs]
        if not found or len({each for _, each in found}) < len(found):
            raise InputError(f"{what} must name one or more columns, each once, but it is {quoted(given)}.")
        return dict(found)

    return _mapped(columns, field)


def bind(named: Batch, columns: Mapping[str, Any]) -> Batch:
    """The batch with the columns that its aliases stand for."""
    return _mapped(
        named,
        lambda _, field: (
            columns[field] if isinstance(field, str) else {key: columns[each] for key, each in field.items()}
        ),
    )


def aliases(*fields: Field) -> list[str]:
    """Each column of the fields, once."""
    groups = ([field] if isinstance(field, str) else field.values() for field in fields if field)
    return list(dict.fromkeys(each for group in groups for each in group))


def label_fields(named: Batch) -> list[Field]:
    return [named.truth, *(outputs.pred for outputs in named.models.values())]


def score_fields(named: Batch) -> list[Field]:
    return [outputs.scores for outputs in named.models.values() if outputs.kind]


def all_aliases(named: Batch) -> list[str]:
    others = (getattr(named, what) for what in (*SINGLE, *GROUPS))
    return aliases(*label_fields(named), *score_fields(named), *others)


def _mapped(batch: Batch, change: Callable[[str, Any], Any]) -> Batch:
    def changed(what: str, value: Any) -> Any:
        return None if value is None else change(what, value)

    return Batch(
        changed("y_true", batch.truth),
        {
            name: replace(out, pred=changed("y_pred", out.pred), scores=changed(out.kind or "", out.scores))
            for name, out in batch.models.items()
        },
        **{what: changed(what, getattr(batch, what)) for what in (*SINGLE, *GROUPS)},
    )


def _is_name(value: Any) -> bool:
    # pandas names a column by a tuple where there are several header rows.
    parts = value if isinstance(value, tuple) else [value]
    return all(isinstance(part, str | Number | date) for part in parts)


def _is_several(value: Any) -> bool:
    """A slice of a pandas frame's `columns` is an Index."""
    is_index = library_of(value) == "pandas" and type(value).__name__.endswith("Index")
    return is_index or isinstance(value, list | tuple | range | Mapping)


def _require_names(columns: Batch, available: Sequence[Any]) -> None:
    choices = f"The data has {listed(available, 12) or 'no columns'}."
    if columns.truth is None:
        raise InputError(f"Name the column of true labels with y_true=. {choices}")
    if any(outputs.pred is None and outputs.scores is None for outputs in columns.models.values()):
        raise InputError(
            f"Name the column of predictions with y_pred=, or the scores with proba=, logits= or scores=. {choices}"
        )
