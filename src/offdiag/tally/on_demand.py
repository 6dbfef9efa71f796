"""Tables and columns that are made only if they are read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

Value = TypeVar("Value")


class OnDemand(Mapping[str, Value]):
    """It has the names of `source`. `make` takes a name, and is called when that name is first read."""

    def __init__(self, source: Mapping[str, Any], make: Callable[[str], Value]) -> None:
        self._source, self._make = source, make
        self._made: dict[str, Value] = {}

    def __getitem__(self, name: str) -> Value:
        if name not in self._made:
            if name not in self._source:
                raise KeyError(name)
            self._made[name] = self._make(name)
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._source

    def __iter__(self) -> Iterator[str]:
        return iter(self._source)

    def __len__(self) -> int:
        return len(self._source)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the values, and not the source that they came from."""
        return dict, (dict(self),)
