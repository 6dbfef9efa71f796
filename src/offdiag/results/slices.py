"""The result for each slice, and which slices are really worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from offdiag.errors import InputError, quoted, suggestion
from offdiag.intervals.significance import holm, two_sided
from offdiag.intervals.units import Units
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.tally.sample import Slices
from offdiag.tally.state import State

Part = TypeVar("Part")


class UnknownSliceError(InputError, KeyError):
    __str__ = ValueError.__str__


def slice_name(key: Any) -> str:
    values = key if isinstance(key, tuple) else (key,)
    return "/".join("(missing)" if value is None else str(value) for value in values)


class SliceResults(Mapping[Any, Part], Generic[Part]):
    """Keys are the values of `by`, or tuples of them if it has several columns. Empty without `by`."""

    def __init__(
        self,
        state: State,
        build: Callable[[State], Part],
        test: Callable[[list[Part]], list[float]],
        level: float,
    ) -> None:
        assert state.layout is not None
        self.columns = state.layout.by
        self._states, self._build, self.p_values, self._level = Slices(state), build, test, level
        self._built: dict[Any, Part] = {}

    def __getitem__(self, key: Any) -> Part:
        if key not in self._built:
            try:
                state = self._states[key]
            except KeyError:
                hint = suggestion(key, self) if self.columns else "Pass by= to make slices."
                raise UnknownSliceError(f"There is no slice {quoted(key)}. {hint}") from None
            self._built[key] = self._build(state)
        return self._built[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)

    def __repr__(self) -> str:
        return f"Slices({', '.join(map(slice_name, list(self)[:20]))}{', ...' * (len(self) > 20)})"

    @cached_property
    def worse(self) -> dict[Any, float]:
        """The slices that are really worse, each with its p-value after Holm's correction, surest first."""
        adjusted = dict(zip(self, holm(self.p_values(list(self.values()))), strict=True)) if self else {}
        flagged = [key for key, p_value in adjusted.items() if p_value < 1 - self._level]
        return {key: adjusted[key] for key in sorted(flagged, key=adjusted.__getitem__)}


def worse_than_rest(slices: list[Cells]) -> list[float]:
    """For each slice, the two-sided p-value of its accuracy against the other rows', or 1 if it is no lower."""
    sizes = np.array([lines.table.mass.sum() for lines in slices])
    errors = np.array([lines.table.mass @ ~lines.right for lines in slices])
    rate = errors.sum() / sizes.sum()
    if len(slices) < 2 or not 0 < rate < 1:
        return [1.0] * len(slices)
    if Units(slices[0].table).plain and sizes.sum() < 1e9:
        from scipy.stats import hypergeom

        tails = 2 * hypergeom.sf(errors - 1, sizes.sum(), errors.sum(), sizes)
        return [
            min(1.0, tail) if high else 1.0 for tail, high in zip(tails.tolist(), errors > rate * sizes, strict=True)
        ]
    # Measured about the common rate, so that a slice of one cluster or one heavy row proves nothing.
    spreads = []
    for lines in slices:
        units, surplus = Units(lines.table), ~lines.right - rate
        within = np.bincount(units.cluster, lines.table.mass * surplus) if units.clustered else None
        spreads.append(float(lines.table.square @ surplus**2 if within is None else within @ within))
    p_values = []
    for size, wrong, spread in zip(sizes.tolist(), errors.tolist(), spreads, strict=True):
        part = size / sizes.sum()
        error = math.sqrt(spread * (1 - part) ** 2 + (sum(spreads) - spread) * part**2)
        p_values.append(two_sided((wrong - rate * size) / error) if wrong > rate * size and error else 1.0)
    return p_values
