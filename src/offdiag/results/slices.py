"""The result for each slice, and which slices are really worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option, quoted, suggestion
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.significance import holm
from offdiag.lazy import cached_property
from offdiag.results.base import Displayed, Library, data_frame, unused_name
from offdiag.results.change import Change
from offdiag.results.gap_table import GapTable
from offdiag.results.gaps import Gaps
from offdiag.results.groups import Groups
from offdiag.results.periods import SHARE_OF_ALARMS, Bins, Periods, bins_of
from offdiag.results.readings import columns, readings
from offdiag.results.slice_names import UnknownSliceError, slice_name, slice_values
from offdiag.results.worse import Shortfall
from offdiag.tally.runs import needs_one_run
from offdiag.tally.slices import Slices, sliced_by
from offdiag.tally.state import State
from offdiag.tally.verdicts import needs_every_label

if TYPE_CHECKING:
    from offdiag.results.report import Report

Part = TypeVar("Part")

__all__ = [
    "SliceResults",
    "UnknownSliceError",
    "bins_in",
    "each_model",
    "each_view",
    "holding",
    "in_passing",
    "is_tested",
    "periods_in",
    "shortfalls",
    "slice_name",
    "slice_values",
]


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
        test: Callable[[Iterable[Part]], list[Shortfall] | None],
        level: float,
        by_model: Mapping[str, SliceResults[Any]] | None = None,
        whole: Report | None = None,
        shared: Callable[[Any], Part] | None = None,
    ) -> None:
        # `test` gives the evidence that each part is worse, or None if it cannot run.
        # `by_model` holds the slices of a comparison's differences. `whole` is of all the rows of one model.
        # `shared` takes a slice's key, and gives its part where another result builds it anyway.
        assert state.layout is not None
        self.columns = state.layout.by
        self._states, self._build, self._test = Slices(state), build, test
        self._level, self._by_model = level, by_model
        self._built: dict[Any, Part] = {}
        self._state, self._whole, self._shared = state, whole, shared
        self._coarser: dict[tuple[str, ...], SliceResults[Part]] = {}
        self._measured: dict[tuple[str, Label], Groups] = {}

    def __getitem__(self, key: Any) -> Part:
        if self._shared is not None:
            return self._shared(key)
        if key not in self._built:
            try:
                state = self._states[key]
            except KeyError:
                hint = (
                    (holding(self, key) or suggestion(key, self))
                    if self.columns
                    else f"Pass {option('by')} to make slices."
                )
                raise UnknownSliceError(f"There is no slice {quoted(key)}. {hint}") from None
            self._built[key] = self._build(state)
        return self._built[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)

    @cached_property
    def _shortfalls(self) -> list[Shortfall] | None:
        return self._test(self.values()) if self else None

    @cached_property
    def worse(self) -> dict[Any, float]:
        """The slices that are really worse, each with its p-value after Holm's correction, surest first.

        In a report that is on the first of `metrics`. Without them it is on accuracy at the same mix of classes, or
        on the recall of any one class. It is also empty where no test can run, as with scores that only rank.
        """
        share = 1 - SHARE_OF_ALARMS if periods_in(self) else 1
        p_values = {key: x.p_value / share for key, x in zip(self, self._shortfalls or (), strict=False)}
        # The correction only raises a p-value, so the large ones need no place in its order.
        small = {key: p_value for key, p_value in p_values.items() if p_value < 1 - self._level}
        tests = sum(not math.isnan(p_value) for p_value in p_values.values())
        adjusted = dict(zip(small, holm(list(small.values()), tests), strict=True))
        flagged = [key for key, p_value in adjusted.items() if p_value < 1 - self._level]
        return {key: adjusted[key] for key in sorted(flagged, key=adjusted.__getitem__)}

    @cached_property
    def worse_on(self) -> dict[Any, str]:
        """For each slice in `worse`, what is worse there, such as "accuracy" or "recall of class fraud"."""
        return {key: shortfall.subject for key, shortfall in shortfalls(self).items()}

    def _views(self) -> list[SliceResults[Part]]:
        return [*map(self.by, self.columns if len(self.columns) > 1 else ()), self]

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
        return groups.widest(groups.checked(level, ratio=ratio), ratio=ratio).estimate

    def gap_table(
        self,
        metrics: str | Iterable[str] | None = None,
        label: Label = None,
        *,
        reference: Any = None,
        ratio: bool = False,
        level: float | None = None,
    ) -> GapTable:
        """`gaps` and `gap` for several `metrics`, by each column alone and crossed: a result to print, save or plot.

        The metrics are by default the report's own. Without those they are recall, fpr and selection_rate, of the
        positive class or the class `label`; or else the first of the headline. `reference` is a slice, a list with
        one for each of several columns, or a mapping from column to slice. `ratio` and `level` are as in `gaps`.

        >>> slices = od.evaluate([0] * 200, [1] * 40 + [0] * 140 + [1] * 20, by=["a"] * 100 + ["b"] * 100).slices
        >>> table = slices.gap_table(reference="a", ratio=True)
        >>> table.metrics, table["fpr"]["b"].value
        (['recall', 'fpr', 'selection_rate'], 0.5)
        """
        return GapTable(self, metrics, label, reference, ratio, level)

    def _of_one_model(self) -> Report:
        """The report of all the rows."""
        if not self.columns:
            raise InputError(f"A gap is between slices, and there are none. Pass {option('by')} to make some.")
        if self._whole is None:
            raise InputError(
                "A gap is between the slices of one model, and these are a comparison's. "
                "Ask one of its reports, as in comparison.reports[name].slices."
            )
        return self._whole

    def _groups(self, metric: str, label: Label = None) -> Groups:
        if (metric, label) not in self._measured:
            parts: Mapping[Any, Any] = self
            self._measured[metric, label] = Groups(self._of_one_model()._analysis, parts, metric, label)
        return self._measured[metric, label]

    @cached_property
    def _bins(self) -> Bins | None:
        return None if self._whole is None else bins_of(self._whole._sample)

    @property
    def change(self) -> Change | None:
        """When the results really changed, where `by_bins` cuts `by` into periods; None if they did not.

        It follows the first of `metrics`, or else each class's recall, which a new mix of classes leaves alone.
        """
        if self._state.layout and self._state.layout.judged:
            raise needs_every_label("Finding a change")
        if (periods := periods_in(self)) is None:
            raise InputError(
                f"A change is between the periods of one model's report. Pass dates as {option('by')}, with "
                f"{option('by_bins', 'week')} or another period; of a comparison, ask reports[name].slices."
            )
        if self._of_one_model()._sample.layout.has_runs:
            raise needs_one_run("The search for a change")
        return periods.change

    def to_frame(self, library: Library = "pandas") -> Any:
        """A row for each slice, as a "pandas" or "polars" frame, as `library` says.

        The columns are those of `by`, n, worse, and each headline metric with its _low and _high. worse is missing
        where no test ran. A comparison has rows for each model but the baseline, named in a column model, and its
        numbers are differences. A metric or a `by` column whose name is taken gains an underscore.
        """
        rows = [(model, own, key) for model, own in each_model(self) for key in own]
        models = {"model": [model for model, _, _ in rows]} if self._by_model else {}
        parts = (part for _, own in each_model(self) for _, part in in_passing(own))
        measured = [(part.n, columns(readings(part))) for part in parts]
        facts: dict[str, list[Any]] = {
            "n": [n for n, _ in measured],
            "worse": [key in own.worse if is_tested(own) else None for _, own, key in rows],
        }
        numbers = [row for _, row in measured]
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


def in_passing(slices: SliceResults[Part]) -> Iterator[tuple[Any, Part]]:
    """As `items`, but a part is not kept. With many classes, thousands of them would fill the memory."""
    for key in slices:
        is_kept = key in slices._built or slices._shared is not None
        yield key, slices[key] if is_kept else slices._build(slices._states[key])


def bins_in(slices: SliceResults[Any]) -> Bins | None:
    return slices._bins


def holding(slices: SliceResults[Any], value: Any) -> str | None:
    """Says which period or bin a date or a number falls in."""
    bins = bins_in(slices) if len(slices.columns) == 1 else None
    return bins.hint(value) if bins else None


def periods_in(slices: SliceResults[Any]) -> Periods | None:
    return slices._bins if isinstance(slices._bins, Periods) else None


def is_tested(slices: SliceResults[Any]) -> bool:
    """Whether `worse` comes from a test."""
    return slices._shortfalls is not None


def each_model(slices: SliceResults[Any]) -> list[tuple[str | None, SliceResults[Any]]]:
    """A comparison's slices as those of each model's difference. Any others come back as they are, with no name."""
    return list(slices._by_model.items()) if slices._by_model else [(None, slices)]


def each_view(slices: SliceResults[Any]) -> list[SliceResults[Any]]:
    """The slices by each column alone, if there are several, and then crossed."""
    return slices._views()


def shortfalls(slices: SliceResults[Any]) -> dict[Any, Shortfall]:
    """The evidence against each slice that is really worse."""
    found = dict(zip(slices, slices._shortfalls or (), strict=False)) if slices.worse else {}
    return {key: found[key] for key in slices.worse}
