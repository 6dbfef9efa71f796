"""Reads what users give for a roll-up, and finds the group of each class."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from numbers import Integral
from typing import Any, TypeAlias

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option, quoted, worded
from offdiag.inputs.coding import plain_label
from offdiag.inputs.containers import is_row, library_of
from offdiag.inputs.spelling import folded

Hierarchy: TypeAlias = int | Mapping[Any, Any] | Callable[[Any], Any] | Iterable[Any]
# Each class's label and its display name.
Named = Mapping[Label, str]
SEPARATOR = "/"


def groups_of(hierarchy: Any, classes: Named, separator: str | None, order: Sequence[Label] | None) -> list[Label]:
    """The group of each class. A bare list of groups follows `order`, or else the integers from 0."""
    if isinstance(hierarchy, Integral) and not isinstance(hierarchy, bool):
        return _by_level(int(hierarchy), classes, SEPARATOR if separator is None else separator)
    if separator is not None:
        raise InputError(f"{_separator_option()} splits paths, so it goes with a level such as 1, and no mapping.")
    if callable(hierarchy):
        groups = [_returned(hierarchy, label) for label in classes]
    else:
        groups = _looked_up(_as_mapping(_pairs(hierarchy, order, classes)), classes)
    if lacking := [label for label, group in zip(classes, groups, strict=True) if _is_blank(group)]:
        shown = [label if classes[label] == str(label) else classes[label] for label in lacking]
        raise InputError(
            f"The roll-up gives no group to {listed(shown)}. Give every class one; a class may be its own group."
        )
    return groups


def _is_blank(group: Label) -> bool:
    """An empty cell of a table would otherwise gather unrelated classes in one group."""
    return group is None or (isinstance(group, str) and not group.strip())


def check_groups_differ(groups: Iterable[Label]) -> None:
    """A slip in one line of a mapping would split a group in two. Single letters may differ in case alone."""
    spellings: dict[str, list[Label]] = {}
    for group in dict.fromkeys(groups):
        if isinstance(group, str) and len(group) > 1:
            spellings.setdefault(folded(group), []).append(group)
    if twins := next((own for own in spellings.values() if len(own) > 1), None):
        remedy = worded(" If they are different groups, pass labels= to rollup with all of them.", "")
        raise InputError(
            f"The roll-up has the groups {listed(twins)}, which differ only in letter case, form or spaces. Spell "
            f"them alike.{remedy}"
        )


def _separator_option() -> str:
    return worded("separator=", "--rollup-separator")


def _by_level(level: int, classes: Named, separator: str) -> list[Label]:
    if level < 1:
        raise InputError(f"The level of a roll-up is {level}. It counts from the top of the paths, which is 1.")
    if not isinstance(separator, str) or not separator:
        raise InputError(f"{_separator_option()} is {quoted(separator)}. It must be some text, such as '.'.")
    # One label such as "n/a" does not make the labels paths, if more of the names are.
    labels = [label for label in classes if isinstance(label, str)]
    paths = max(labels, list(classes.values()), key=lambda texts: sum(separator in text for text in texts))
    if any(separator in path for path in paths):
        return [_ancestor(path, level, separator) for path in paths]
    raise InputError(
        f"A roll-up by level needs classes or {option('names')} such as 'animal/dog/pug', and none of "
        f"{listed(classes.values())} holds {quoted(separator)}. Give {_separator_option()}, or a mapping."
    )


def _ancestor(path: str, level: int, separator: str) -> str:
    """The whole path down to a level, so that animal/other and vehicle/other stay apart."""
    rooted = path.startswith(separator)
    return separator.join(path.split(separator)[: level + rooted]).strip()


def _returned(function: Callable[[Any], Any], label: Label) -> Label:
    try:
        return plain_label(function(label), "A group")
    except LookupError:
        return None


def _pairs(hierarchy: Any, order: Sequence[Label] | None, classes: Named) -> list[tuple[Any, Any]]:
    """Each class that is mentioned, with its group."""
    flat = getattr(hierarchy, "ndim", 1) == 1 and not hasattr(hierarchy, "columns")
    if isinstance(hierarchy, str | bytes | Set) or not isinstance(hierarchy, Iterable) or not flat:
        raise InputError(
            f"A roll-up cannot follow {quoted(hierarchy)}. Pass a mapping from each class to its group or from each "
            "group to its classes, a function, or a level such as 1."
        )
    if isinstance(hierarchy, Mapping) or (library_of(hierarchy) == "pandas" and hasattr(hierarchy, "items")):
        items = list(hierarchy.items())
        if not any(_is_collection(value) for _, value in items):
            return items
        return [(member, group) for group, own in items for member in (own if _is_collection(own) else [own])]
    groups = list(hierarchy)
    if order is not None and len(order) != len(groups):
        raise InputError(f"The roll-up lists {len(groups):,} groups, one for each of {len(order):,} labels. Mend it.")
    if order is None and "0" not in map(str, classes):
        raise InputError(
            "The roll-up is a bare list of groups, and no class is 0, so it is unclear which class it starts with. "
            f"Map each class to its group, or list the classes in {option('labels')}."
        )
    return list(zip(order or range(len(groups)), groups, strict=True))


def _is_collection(value: Any) -> bool:
    return is_row(value) or isinstance(value, range | Set)


def _as_mapping(pairs: Iterable[tuple[Any, Any]]) -> dict[Label, Label]:
    mapping: dict[Label, Label] = {}
    for key, value in pairs:
        member, group = plain_label(key, "A class"), plain_label(value, "A group")
        if mapping.setdefault(member, group) != group:
            raise _in_two_groups(member, [mapping[member], group])
    return mapping


def _in_two_groups(label: Label, groups: Iterable[Label]) -> InputError:
    return InputError(
        f"The roll-up puts the class {quoted(label)} in more than one group ({listed(groups)}). "
        "List each class once, by its label or by its name."
    )


def _looked_up(mapping: Mapping[Label, Label], classes: Named) -> list[Label]:
    """Keys are labels or display names. They are also matched as text, since that is all a file holds."""
    if all(label in mapping for label in classes):
        return [mapping[label] for label in classes]
    by_text = _as_mapping((str(key), group) for key, group in mapping.items())
    groups = []
    for label, name in classes.items():
        found = {mapping.get(label), by_text.get(str(label)), by_text.get(name)} - {None}
        if len(found) > 1:
            raise _in_two_groups(label, sorted(found, key=str))
        groups.append(next(iter(found), None))
    return groups
