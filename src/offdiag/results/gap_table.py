"""The gaps in several metrics, for each column of `by` and for their crossing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed, quoted
from offdiag.intervals.estimate import Estimate
from offdiag.lazy import cached_property
from offdiag.metrics import lookup, selection
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.gaps import Gaps
from offdiag.results.groups import FEWEST_TO_JUDGE, Groups, Widest
from offdiag.results.slice_names import slice_meant, slice_name, slice_values
from offdiag.results.worse import single_number
from offdiag.tally.sample import Sample

if TYPE_CHECKING:
    from offdiag.results.report import Report
    from offdiag.results.slices import SliceResults

RATES = ("recall", "fpr", "selection_rate")


@dataclass(frozen=True)
class Section:
    """One metric, by some columns. It is one of so many `sections`, which are searched together."""

    groups: Groups
    gaps: Gaps
    sections: int
    # Whether each slice's gap is shown. A report shows only the widest.
    in_full: bool = True

    @property
    def columns(self) -> tuple[str, ...]:
        return self.groups.columns

    @property
    def subject(self) -> str:
        return self.groups.subject

    @property
    def by(self) -> str:
        return " and ".join(self.columns)

    @cached_property
    def widest(self) -> Widest:
        return self.groups.widest(self.gaps.level, ratio=self.gaps.ratio)

    def is_real(self, gap: Estimate) -> bool:
        return gap.p_value is not None and gap.p_value * self.sections < 1 - self.gaps.level

    def call(self, gap: Estimate) -> str:
        """A gap that is more than chance within this section, but not among all of them, is only "likely"."""
        likely = gap.p_value is not None and gap.p_value < 1 - self.gaps.level
        return "real" if self.is_real(gap) else "likely" * likely

    @property
    def has_real_gap(self) -> bool:
        """Whether some two slices really differ."""
        return self.is_real(self.widest.estimate)

    @cached_property
    def too_small(self) -> list[Any]:
        """The slices that have no value or too few rows, unless that was enough to show a gap."""
        doubtful = {*self.groups.undefined, *self.groups.too_small}.difference(self.widest.pair * self.has_real_gap)
        small = [key for key in self.groups.own if key in doubtful]
        return [key for key in small if not (self.in_full and key in self.gaps and self.call(self.gaps[key]))]

    def summary(self) -> dict[str, Any]:
        """What the JSON holds of the widest gap."""
        widest, surest = self.widest, None
        if self.has_real_gap:
            higher, lower = map(slice_name, widest.pair)
            surest = {"higher": higher, "lower": lower, "gap": widest.of_pair.to_dict()}
        return {
            "by": list(self.columns),
            "metric": self.gaps.metric,
            "widest": widest.estimate.to_dict(),
            "real": self.has_real_gap,
            "surest": surest,
            "too_small": list(map(slice_name, self.too_small)),
        }


class GapTable(Result):
    """Each slice's value and gap in several metrics. `slices.gap_table` makes these.

    Index it by a metric for `slices.gaps` of that metric, or by a metric and a column, as in `table["fpr", "sex"]`.
    """

    _view = "gap_table"

    def __init__(
        self,
        slices: SliceResults[Any],
        metrics: str | Iterable[str] | None,
        label: Label,
        reference: Any,
        ratio: bool,
        level: float | None,
    ) -> None:
        self._whole = slices._of_one_model()
        sample = self._whole._sample
        names = _metrics(sample, label) if metrics is None else [metrics] if isinstance(metrics, str) else metrics
        if not (names := list(dict.fromkeys(names))):
            raise InputError(f"{called('metrics')} is empty. Name at least one.")
        per_class = [name for name in names if selection.supported(name, sample).averages]
        if label is not None and not per_class:
            raise InputError(
                f"{called('label')} picks a class, but none of {listed(names)} has a value for each class."
            )
        references, views = _references(slices, reference), slices._views()
        self._sections = []
        for view in views:
            own = _reference_of(view, references)
            for name in names:
                groups = view._groups(name, label if name in per_class else None)
                gaps = Gaps(groups, own, ratio, level)
                self._sections.append(Section(groups, gaps, len(views) * len(names)))
        self.metrics, self.ratio, self.level = names, ratio, self._sections[0].gaps.level

    def __getitem__(self, key: str | tuple[str, str]) -> Gaps:
        metric, columns = (key[0], key[1:]) if isinstance(key, tuple) else (key, self._sections[-1].columns)
        for section in self._sections:
            if (section.gaps.metric, section.columns) == (metric, columns):
                return section.gaps
        known = f"Its metrics are {listed(self.metrics)}, and its columns {listed(self._sections[-1].columns)}."
        raise InputError(f"The table has no {quoted(key)}. {known}")

    @property
    def notes(self) -> list[str]:
        """How the rows were read, and which slices cannot be judged, as sentences."""
        return [*self._whole._reading_notes, *size_notes(self._sections)]

    def to_dict(self) -> dict[str, Any]:
        tables = []
        for section in self._sections:
            groups, gaps = section.groups, section.gaps
            slices = [
                {"slice": slice_name(key), "by": dict(zip(section.columns, slice_values(key), strict=True))}
                | {"n": groups.sizes[key], "value": own.to_dict(), "gap": gaps[key].to_dict() if key in gaps else None}
                | {"real": key in gaps and section.is_real(gaps[key])}
                for key, own in groups.own.items()
            ]
            tables.append(section.summary() | {"label": gaps.label, "reference": gaps.reference, "slices": slices})
        return {"schema": SCHEMA, "level": self.level, "ratio": self.ratio, "gaps": tables, "notes": self.notes}

    def to_records(self) -> list[Record]:
        records, nothing = [], Estimate(math.nan, p_value=math.nan)
        for section in self._sections:
            gaps, small = section.gaps, set(section.too_small)
            for key, own in section.groups.own.items():
                gap, kind = gaps.get(key, nothing), "ratio" if self.ratio else "gap"
                records.append(
                    {"by": section.by, "metric": gaps.metric, "slice": slice_name(key), "n": section.groups.sizes[key]}
                    | {"value": own.value, "low": own.low, "high": own.high, "reference": gaps.reference}
                    | {kind: gap.value, f"{kind}_low": gap.low, f"{kind}_high": gap.high, "p_value": gap.p_value}
                    | {"real": section.is_real(gap), "too_small": key in small}
                )
        return records


def sections_of(table: GapTable) -> list[Section]:
    return table._sections


def report_of(table: GapTable) -> Report:
    return table._whole


def alone(gaps: Gaps) -> Section:
    return Section(gaps._groups, gaps, 1)


def gaps_first(section: Section) -> list[Any]:
    """The reference, then the slices from the surest gap down. Among equally sure ones, the largest come first."""
    gaps, sizes = section.gaps, section.groups.sizes
    p_values = {key: 2 if x.p_value is None or math.isnan(x.p_value) else x.p_value for key, x in gaps.items()}
    return sorted(sizes, key=lambda key: (p_values.get(key, -1), -sizes[key]))


def rate_gaps(slices: SliceResults[Any]) -> list[Section]:
    """What a binary report says of its slices unasked. Empty for any other."""
    if len(slices) < 2:
        return []
    sample = slices._of_one_model()._sample
    if sample.classes.positive is None or not sample.predicts or sample.options.interval is None:
        return []
    return [replace(x, in_full=False) for x in sections_of(slices.gap_table(RATES)) if len(x.groups.own) > 1]


def size_notes(sections: Sequence[Section]) -> list[str]:
    """One sentence for each set of columns."""
    found: dict[str, dict[str, list[str]]] = {}
    for section in sections:
        if small := section.too_small:
            found.setdefault(section.by, {}).setdefault(listed(map(slice_name, small)), []).append(section.gaps.metric)
    averages = " or too few of many classes" * any(x.groups.metric.class_average for x in sections)
    return [
        f"Too small to judge by {by}, with under {FEWEST_TO_JUDGE} rows behind the metric{averages}: "
        + "; ".join(f"{names} on {', '.join(metrics)}" for names, metrics in parts.items())
        + "."
        for by, parts in found.items()
    ]


def _metrics(sample: Sample, label: Label) -> list[str]:
    if chosen := sample.options.metrics:
        return [name if label is not None and lookup(name).averages else single_number(name, sample) for name in chosen]
    if label is not None or sample.classes.positive_label is not None:
        return list(RATES) if sample.predicts else ["roc_auc"]
    return selection.headline(sample)[:1]


def _references(slices: SliceResults[Any], given: Any) -> dict[str, Any]:
    """The reference of each column that has one, from a mapping, or from values that each belong to one column."""
    if isinstance(given, Mapping):
        return {column: slice_meant(value, slices.by(column)) for column, value in given.items()}
    found: dict[str, Any] = {}
    for value in () if given is None else given if isinstance(given, list | tuple) else [given]:
        holders = [name for name in slices.columns if _holds(slices.by(name), value)]
        column, _, rest = str(value).partition("=")
        if not holders and column in slices.columns:
            holders, value = [column], rest
        if len(holders) > 1:
            example = quoted(f"{holders[0]}={value}")
            raise InputError(f"The reference {quoted(value)} is in {listed(holders)}. Say which, as in {example}.")
        # With no holder this raises, and lists the choices.
        key = slice_meant(value, [key for name in holders or slices.columns for key in slices.by(name)])
        if found.setdefault(holders[0], key) != key:
            raise InputError(f"{holders[0]} takes one reference, but was given {listed([found[holders[0]], key])}.")
    return found


def _reference_of(view: SliceResults[Any], references: Mapping[str, Any]) -> Any:
    """A crossing has a reference only if each of its columns has one, and some row has them all."""
    if not set(view.columns) <= set(references):
        return None
    values = tuple(references[column] for column in view.columns)
    if len(values) > 1:
        return values if values in view else None
    # None would mean that there is no reference.
    return slice_name(None) if values[0] is None else values[0]


def _holds(keys: Iterable[Any], value: Any) -> bool:
    return any(value in (key, slice_name(key)) for key in keys)
