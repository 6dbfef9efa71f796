"""What a slice is called, and which slice a name means."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from offdiag.errors import InputError, quoted, suggestion


class UnknownSliceError(InputError, KeyError):
    __str__ = ValueError.__str__


def slice_values(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def slice_name(key: Any) -> str:
    return "/".join("(missing)" if value is None else str(value) for value in slice_values(key))


def slice_meant(wanted: Any, keys: Collection[Any]) -> Any:
    """The key that is `wanted`, or that is printed as it."""
    wanted = tuple(wanted) if isinstance(wanted, list) else wanted
    found = [key for key in keys if key == wanted] or [key for key in keys if slice_name(key) == wanted]
    if len(found) > 1:
        raise InputError(f"{quoted(wanted)} could mean {quoted(found[0])} or {quoted(found[1])}. Give the tuple.")
    if not found:
        raise UnknownSliceError(f"There is no slice {quoted(wanted)}. {suggestion(wanted, map(slice_name, keys))}")
    return found[0]
