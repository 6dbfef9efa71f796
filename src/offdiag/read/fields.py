"""A field is the column, or the columns, that play one role. This is the one place that finds them by name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from numbers import Number
from typing import Any

from offdiag.errors import InputError, called, listed, quoted, suggestion
from offdiag.inputs.containers import library_of
from offdiag.read import cells
from offdiag.read.names import same_name, without_role
from offdiag.read.source import Column, Dataset

# One column; a column for each class, by the class's name; or a column for each class, in order.
Field = Column | dict[Any, Column] | tuple[Column, ...]


class NoSuchColumnError(InputError):
    """Another file may have it."""


def columns_of(*fields: Field | None) -> list[Column]:
    groups = ([x] if isinstance(x, Column) else x.values() if isinstance(x, dict) else x for x in fields if x)
    return [column for group in groups for column in group]


def described(field: Field) -> str:
    columns = columns_of(field)
    return listed([c.key if c.named or not c.name.isdigit() else int(c.name) for c in columns], 4)


def names_in(given: Any, what: str) -> list[Any]:
    """The column names in what the user gave: one name, several, or a mapping to them."""
    if given is None:
        return []
    # A slice of a pandas frame's `columns` is an Index.
    is_index = library_of(given) == "pandas" and type(given).__name__.endswith("Index")
    several = is_index or isinstance(given, list | tuple | range | Mapping)
    names = list(given.values() if isinstance(given, Mapping) else given) if several else [given]
    if not names:
        raise InputError(f"{what} must name one or more columns, but it is {quoted(given)}.")
    for name in names:
        # pandas names a column by a tuple where there are several header rows.
        if not all(isinstance(part, str | Number | date) for part in (name if isinstance(name, tuple) else [name])):
            raise InputError(
                f"Beside data=, {what} takes the name of a column, but it is a {type(name).__name__}. "
                "Add the values to the data as a column, and name that."
            )
    return names


def look_up(given: Any, datasets: Sequence[Dataset], what: str) -> dict[Any, Column]:
    """The columns that the user named, each from the first dataset that has it.

    A name may be a list with commas, or a pattern with one `*`; the key is then what the star matched.
    """
    names = names_in(given, what)
    if isinstance(given, tuple) and any(column.key == given for each in datasets for column in each.columns):
        names = [given]
    found = [item for name in names for item in _look_up(name, datasets, what).items()]
    if isinstance(given, Mapping) and len(found) == len(given):
        return {key: column for key, (_, column) in zip(given, found, strict=True)}
    if len(dict(found)) < len(found):
        raise InputError(f"{what} must name columns and classes each once, but it is {quoted(given)}.")
    return dict(found)


def _look_up(name: Any, datasets: Sequence[Dataset], what: str) -> dict[Any, Column]:
    text = str(name)
    prefix, star, suffix = text.partition("*")
    for dataset in datasets:
        matches = [column for column in dataset.columns if column.key == name]
        matches = matches or [column for column in dataset.columns if column.name == text]
        if star and not matches and (members := family(dataset.columns, prefix, suffix)):
            return members
        if not star and not matches:
            matches = [column for column in dataset.columns if same_name(column.name, text)]
        if len(matches) > 1:
            raise InputError(f"There are two columns named {quoted(name)} in {dataset.name}. Rename or drop one.")
        if matches:
            return {matches[0].key: matches[0]}
    if isinstance(name, str) and "," in name:
        return look_up([part.strip() for part in name.split(",")], datasets, what)
    choices = [column.key for dataset in datasets for column in dataset.columns]
    hint = suggestion(name, choices)
    hint += f" The columns are {listed(choices, 12)}." if hint.endswith("?") else ""
    where = " or ".join(dataset.name for dataset in datasets)
    raise NoSuchColumnError(f"{called(what)}: there is no column {quoted(name)} in {where}. {hint}")


def one_column(given: Any, datasets: Sequence[Dataset], what: str) -> Column | None:
    found = tuple(look_up(given, datasets, what).values())
    if len(found) > 1:
        raise InputError(f"{what} takes the name of a column, but {len(found)} were named: {described(found)}.")
    return found[0] if found else None


def as_field(found: dict[Any, Column]) -> Field:
    columns = tuple(found.values())
    if len(columns) == 1:
        return columns[0]
    return found if all(column.named for column in columns) else columns


def family(columns: Iterable[Column], prefix: str, suffix: str) -> dict[str, Column]:
    """The named columns that have this prefix and suffix, by what lies between."""
    found: dict[str, Column] = {}
    for column in columns:
        name = column.name
        fits = name.startswith(prefix) and name.endswith(suffix) and len(name) > len(prefix + suffix)
        middle = name.removeprefix(prefix).removesuffix(suffix)
        if column.named and fits and found.setdefault(middle, column) is not column:
            raise InputError(f"Two columns are named {quoted(name)}. Rename one.")
    return found


def role_family(columns: Sequence[Column], roles: Sequence[str]) -> dict[str, Column]:
    """Columns such as `cat_true` and `dog_true`, by label. Empty unless there are two or more."""
    affixes = Counter(
        column.name.partition(label)[::2]
        for column in columns
        if column.role.role in roles and column.role.rest and (label := without_role(column.name)) != column.name
    )
    return next((family(columns, *affix) for affix, count in affixes.most_common(1) if count > 1), {})


def spelt(cell: str) -> str:
    """A label spelt so that `1`, `1.0`, `[1]` and `TRUE` compare equal."""
    text = cells.plain(cell)
    text = cells.unquoted(text[1:-1].strip()) if text[:1] + text[-1:] == "[]" else text
    value = cells.BOOLEANS.get(text.lower(), cells.whole(text))
    return text if value is None else str(value)


def labels_in(column: Column) -> set[str]:
    """The column's labels: all of them if it has been surveyed, else those in its head."""
    return set(map(spelt, set(column.surveyed or column.head))) - {""}


def label_pairs(one: Column, other: Column) -> set[tuple[str, str]]:
    """The labels that two columns have in the same row."""
    sides = (one.surveyed, other.surveyed) if one.surveyed and other.surveyed else (one.head, other.head)
    return {(spelt(ours), spelt(theirs)) for ours, theirs in set(zip(*sides, strict=False))}


def is_copy(one: Column, other: Column) -> bool:
    return all(ours == theirs for ours, theirs in label_pairs(one, other))


def is_indicator(column: Column) -> bool:
    if column.storage == "list":
        return False
    found = {label for label in labels_in(column) if not cells.is_missing_number(label)}
    return bool(found) and found <= {"0", "1"}


def is_partly_known(column: Column) -> bool:
    """Whether it could be an indicator whose unknown cells are empty, or hold a negative number or 255."""
    found = (label for label in labels_in(column) if not cells.is_missing_number(label))
    return column.storage != "list" and all(re.fullmatch(r"0|1|-\d+|255", label) for label in found)


def is_fractional(column: Column) -> bool:
    return bool(column.numbers) and (column.has_fractions or any(value % 1 > 0 for value in column.numbers or ()))


def is_index(column: Column, dataset: Dataset) -> bool:
    """Whether this is the unnamed column of row keys that pandas and R write."""
    if column.named or len(dataset.columns) < 2 or column.matrix is not None:
        return False
    if any(other.named for other in dataset.columns):
        return True
    return column is dataset.columns[0] and len(column.head) > 2 and counts_rows(column)


def counts_rows(column: Column) -> bool:
    return list(column.head) == [str(row) for row in range(len(column.head))]
