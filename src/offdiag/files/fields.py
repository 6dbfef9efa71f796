"""A field is the column, or the columns, that play one role. Here they are looked up by name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from offdiag.errors import InputError, listed, quoted, suggestion
from offdiag.files import cells
from offdiag.files.names import same_name, without_role
from offdiag.files.table import Column, Table

# One column; a column for each class, by the class's name; or a column for each class, in order.
Field = Column | dict[str, Column] | tuple[Column, ...]


def columns_of(field: Field | None) -> list[Column]:
    if field is None:
        return []
    return [field] if isinstance(field, Column) else list(field.values() if isinstance(field, dict) else field)


def described(field: Field) -> str:
    columns = columns_of(field)
    return listed([c.name if c.named or not c.name.isdigit() else int(c.name) for c in columns], 4)


def names_in(given: Any) -> list[str]:
    """The column names in what the user gave: one name, several, or a mapping to them."""
    if given is None:
        return []
    several = given.values() if isinstance(given, Mapping) else given
    names = list(several) if isinstance(several, Iterable) and not isinstance(several, str) else [given]
    if not names or not all(isinstance(name, str | int) for name in names):
        raise InputError(f"Beside a file, columns are given by name, but {quoted(given)} is not a name.")
    return list(map(str, names))


def look_up(given: Any, tables: Sequence[Table]) -> dict[str, Column]:
    """The columns that the user named, each from the first table that has it.

    A name may be a list with commas, or a pattern with one `*`; the key is then what the star matched.
    """
    found = [item for name in names_in(given) for item in _look_up(name, tables).items()]
    if isinstance(given, Mapping) and len(found) == len(given):
        return {str(key): column for key, (_, column) in zip(given, found, strict=True)}
    if len(dict(found)) < len(found):
        raise InputError(f"{listed(names_in(given))} name the same column or class twice.")
    return dict(found)


def _look_up(name: str, tables: Sequence[Table]) -> dict[str, Column]:
    prefix, star, suffix = name.partition("*")
    for table in tables:
        exact = [column for column in table.columns if column.name == name]
        if star and not exact:
            if matched := family(table.columns, prefix, suffix):
                return matched
        elif alike := exact or [column for column in table.columns if same_name(column.name, name)]:
            if len(alike) > 1:
                raise InputError(f"{table.name} has {len(alike)} columns named {quoted(name)}. Rename one.")
            return {alike[0].name: alike[0]}
    if "," in name:
        return look_up([part.strip() for part in name.split(",")], tables)
    choices = [column.name for table in tables for column in table.columns]
    hint = suggestion(name, choices)
    hint += f" The columns are {listed(choices, 12)}." if hint.endswith("?") else ""
    raise InputError(f"There is no column {quoted(name)} in {' or '.join(t.name for t in tables)}. {hint}")


def one_column(given: Any, tables: Sequence[Table], option: str) -> Column | None:
    found = list(look_up(given, tables).values())
    if len(found) > 1:
        raise InputError(f"{option} takes one column, but {len(found)} were named: {described(tuple(found))}.")
    return found[0] if found else None


def as_field(found: dict[str, Column]) -> Field:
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


def spellings(column: Column) -> list[str]:
    """The sample's labels, spelled so that `1`, `1.0`, `[1]` and `TRUE` compare equal."""
    known = {cell: _spelling(cells.plain(cell)) for cell in set(column.sample)}
    return [known[cell] for cell in column.sample]


def _spelling(text: str) -> str:
    text = cells.unquoted(text[1:-1].strip()) if text[:1] + text[-1:] == "[]" else text
    value = cells.BOOLEANS.get(text.lower(), cells.whole(text))
    return text if value is None else str(value)


def is_indicator(column: Column) -> bool:
    found = {cell for cell in spellings(column) if not cells.is_missing_number(cell)}
    return column.matrix is None and bool(found) and found <= {"0", "1"}


def is_fractional(column: Column) -> bool:
    return any(value % 1 > 0 for value in column.numbers or ())
