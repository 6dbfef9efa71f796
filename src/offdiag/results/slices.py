"""The result for each slice, and which slices are really worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any, Generic, TypeVar

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option, quoted, suggestion
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.significance import holm, two_sided
from offdiag.intervals.units import Units
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.results.base import Displayed, Library, data_frame, unused_name
from offdiag.results.gaps import Gaps
from offdiag.results.groups import Groups
from offdiag.results.readings import columns, readings
from offdiag.results.slice_names import UnknownSliceError, slice_name, slice_values
from offdiag.tally.sample import Slices, sliced_by
from offdiag.tally.state import State

Part = TypeVar("Part")

__all__ = ["SliceResults", "UnknownSliceError", "each_model", "is_tested", "slice_name", "slice_values"]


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
        whole: Analysis | None = None,
    ) -> None:
        # `test` gives each part's p-value for being worse, or None if it cannot run.
        # `by_model` holds the slices of a comparison's differences. `whole` is of all the rows of one model.
        assert state.layout is not None
        self.columns = state.layout.by
        self._states, self._build, self._test = Slices(state), build, test
        self._level, self._by_model = level, by_model
        self._built: dict[Any, Part] = {}
        self._state, self._whole = state, whole
        self._coarser: dict[tuple[str, ...], SliceResults[Part]] = {}
        self._measured: dict[tuple[str, Label], Groups] = {}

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

    def by(self, *columns: str) -> SliceResults[Part]:
        """The slices of only these `columns` of `by`, as if no others had been given.

        >>> by = {"sex": ["f", "f", "m", "m"], "site": ["a", "b", "a", "b"]}
        >>> slices = od.evaluate([0, 1, 0, 1], [0, 1, 0, 0], by=by).slices
        >>> len(slices), list(slices.by("sex")), slices.by("site")["b"]["accuracy"].value
        (4, ['f', 'm'], 0.5)
        """
        for name in columns:
            if name not in self.columns:
                hint = suggestion(name, self.columns) if self.columns else f"Pass {option('by')} to make slices."
                raise InputError(f"The slices have no column {quoted(name)}. {hint}")
        if not 0 < len(columns) == len(set(columns)):
            raise InputError(f"Name one or more of the columns {listed(self.columns)}, each once.")
        if columns != self.columns and columns not in self._coarser:
            whole: Any = self._build(sliced_by(self._state, list(map(self.columns.index, columns))))
            self._coarser[columns] = whole.slices
        return self._coarser.get(columns, self)

    def gaps(
        self,
        metric: str,
        label: Label = None,
        *,
        reference: Any = None,
        ratio: bool = False,
        level: float | None = None,
    ) -> Gaps:
        """Each slice's `metric`, for the class `label` if given, minus that of the other rows.

        With `reference`, a slice's key or printed name, it is minus that slice's. `ratio` divides instead.
        The intervals hold all at once at `level`, and each `p_value` allows for the number of slices.

        >>> slices = od.evaluate([0] * 200, [1] * 40 + [0] * 140 + [1] * 20, by=["a"] * 100 + ["b"] * 100).slices
        >>> print(slices.gaps("fpr", reference="a")["b"])
        -0.200 [-0.319, -0.073]
        """
        return Gaps(self._groups(metric, label), reference, ratio, level)

    def gap(self, metric: str, label: Label = None, *, ratio: bool = False, level: float | None = None) -> Estimate:
        """The widest gap in `metric`, for the class `label` if given: the greatest slice's value minus the least.

        With `ratio`, it is the least over the greatest. The interval, at `level`, reaches 0 (or a ratio of 1) unless
        two slices really differ. `reason` names any slice that has no value, or that is tiny and sets the value.

        >>> slices = od.evaluate([0] * 200, [1] * 40 + [0] * 140 + [1] * 20, by=["a"] * 100 + ["b"] * 100).slices
        >>> print(slices.gap("fpr"), slices.gap("fpr", ratio=True))
        0.200 [0.073, 0.319] 0.500 [0.315, 0.786]
        """
        groups = self._groups(metric, label)
        return groups.widest(groups.checked(level, ratio=ratio), ratio=ratio)[0]

    def _groups(self, metric: str, label: Label = None) -> Groups:
        if not self.columns:
            raise InputError(f"A gap is between slices, and there are none. Pass {option('by')} to make some.")
        if self._whole is None:
            raise InputError(
                "A gap is between the slices of one model, and these are a comparison's. "
                "Ask one of its reports, as in comparison.reports[name].slices."
            )
        if (metric, label) not in self._measured:
            parts: Mapping[Any, Any] = self
            self._measured[metric, label] = Groups(self._whole, parts, metric, label)
        return self._measured[metric, label]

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
