"""The result for each slice, and which slices are really worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any, Generic, TypeVar

import numpy as np

from offdiag.errors import InputError, option, quoted, suggestion
from offdiag.intervals.significance import holm, two_sided
from offdiag.intervals.units import Units
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.results.base import Displayed, Library, data_frame, unused_name
from offdiag.results.readings import columns, readings
from offdiag.tally.sample import Slices
from offdiag.tally.state import State

Part = TypeVar("Part")


class UnknownSliceError(InputError, KeyError):
    __str__ = ValueError.__str__


def slice_values(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def slice_name(key: Any) -> str:
    return "/".join("(missing)" if value is None else str(value) for value in slice_values(key))


class SliceResults(Displayed, Mapping[Any, Part], Generic[Part]):
    """A result for each value of `by`, or each tuple of values if it has several `columns`. Empty without `by`.

    >>> slices = od.evaluate([0, 1, 0, 1], [0, 1, 0, 0], by=["day", "day", "night", "night"]).slices
    >>> list(slices), slices["night"]["accuracy"].value, slices.worse
    (['day', 'night'], 0.5, {})
    """

    _view = "slices"

    def __init__(
        self,
        state: State,
        build: Callable[[State], Part],
        test: Callable[[list[Part]], list[float] | None],
        level: float,
        by_model: Mapping[str, SliceResults[Any]] | None = None,
    ) -> None:
        # `test` gives each part's p-value for being worse, or None if it cannot run.
        # `by_model` holds the slices of a comparison's differences.
        assert state.layout is not None
        self.columns = state.layout.by
        self._states, self._build, self._test = Slices(state), build, test
        self._level, self._by_model = level, by_model
        self._built: dict[Any, Part] = {}

    def __getitem__(self, key: Any) -> Part:
        if key not in self._built:
            try:
                state = self._states[key]
            except KeyError:
                hint = suggestion(key, self) if self.columns else f"Pass {option('by')} to make slices."
                raise UnknownSliceError(f"There is no slice {quoted(key)}. {hint}") from None
            self._built[key] = self._build(state)
        return self._built[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)

    @cached_property
    def _p_values(self) -> list[float] | None:
        return self._test(list(self.values())) if self else None

    @cached_property
    def worse(self) -> dict[Any, float]:
        """The slices that are really worse, each with its p-value after Holm's correction, surest first.

        It is also empty where no test can run, as with scores that only rank.
        """
        adjusted = dict(zip(self, holm(self._p_values), strict=True)) if self._p_values else {}
        flagged = [key for key, p_value in adjusted.items() if p_value < 1 - self._level]
        return {key: adjusted[key] for key in sorted(flagged, key=adjusted.__getitem__)}

    def to_frame(self, library: Library = "pandas") -> Any:
        """A row for each slice, as a "pandas" or "polars" frame, as `library` says.

        The columns are those of `by`, n, worse, and each headline metric with its _low and _high. worse is missing
        where no test ran. A comparison has rows for each model but the baseline, named in a column model, and its
        numbers are differences. A metric or a `by` column whose name is taken gains an underscore.
        """
        rows = [(model, own, key) for model, own in each_model(self) for key in own]
        models = {"model": [model for model, _, _ in rows]} if self._by_model else {}
        facts: dict[str, list[Any]] = {
            "n": [own[key].n for _, own, key in rows],
            "worse": [key in own.worse if is_tested(own) else None for _, own, key in rows],
        }
        numbers = [columns(readings(own[key])) for _, own, key in rows]
        for name in dict.fromkeys(name for row in numbers for name in row):
            facts[unused_name(name, models | facts)] = [row.get(name) for row in numbers]
        keys: dict[str, list[Any]] = {}
        for at, name in enumerate(self.columns):
            keys[unused_name(name, models | facts | keys)] = [slice_values(key)[at] for _, _, key in rows]
        frame = data_frame(library, models | keys | facts)
        for name, values in keys.items():
            if library == "pandas" and None in values:
                # Beside a missing key, plain columns turn integers into floats, which rounds the large ones.
                frame[name] = import_module("pandas").array(values)
        return frame


def is_tested(slices: SliceResults[Any]) -> bool:
    """Whether `worse` comes from a test."""
    return slices._p_values is not None


def each_model(slices: SliceResults[Any]) -> list[tuple[str | None, SliceResults[Any]]]:
    """A comparison's slices as those of each model's difference. Any others come back as they are, with no name."""
    return list(slices._by_model.items()) if slices._by_model else [(None, slices)]


def worse_than_rest(slices: list[Cells]) -> list[float]:
    """For each slice, the two-sided p-value of its accuracy against the other rows', or 1 if it is no lower."""
    sizes = np.array([cells.table.mass.sum() for cells in slices])
    errors = np.array([cells.table.mass @ ~cells.right for cells in slices])
    rate = errors.sum() / sizes.sum()
    if len(slices) < 2 or not 0 < rate < 1:
        return [1.0] * len(slices)
    if Units(slices[0].table).plain and sizes.sum() < 1e9:
        from scipy.stats import hypergeom

        tails = np.minimum(1.0, 2 * hypergeom.sf(errors - 1, sizes.sum(), errors.sum(), sizes))
        return list(np.where(errors > rate * sizes, tails, 1.0).tolist())
    # A score test. Spread is taken about the common rate, so that one cluster or one heavy row proves nothing.
    spreads = []
    for cells in slices:
        units, surplus = Units(cells.table), ~cells.right - rate
        within = np.bincount(units.cluster, cells.table.mass * surplus) if units.clustered else None
        spreads.append(float(cells.table.square @ surplus**2 if within is None else within @ within))
    p_values = []
    for size, wrong, spread in zip(sizes.tolist(), errors.tolist(), spreads, strict=True):
        part = size / sizes.sum()
        error = math.sqrt(spread * (1 - part) ** 2 + (sum(spreads) - spread) * part**2)
        p_values.append(two_sided((wrong - rate * size) / error) if wrong > rate * size and error else 1.0)
    return p_values
