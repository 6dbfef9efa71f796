"""One metric in every slice of a report: each slice against another or the other rows, and the widest gap."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, listed
from offdiag.intervals import gaps
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.designs import analysis_of
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.groups import Group, NearlyAll
from offdiag.intervals.judged_groups import JudgedGroup
from offdiag.intervals.other_rows import OtherRows
from offdiag.lazy import cached_property
from offdiag.metrics import Metric, lookup, selection
from offdiag.metrics.masks import Overlap
from offdiag.results.lookup import Measured, answer
from offdiag.results.slice_names import slice_name
from offdiag.tally.sample import Sample
from offdiag.tally.slices import Slices
from offdiag.tally.state import ROWS, State
from offdiag.tally.table import Table

# A rate of fewer rows than this is known no better than to within about 0.17.
FEWEST_TO_JUDGE = 30
# Among more slices than this, one with under SLIVER of the rows leaves the others' interval much as the whole's.
MANY_SLICES = 50
SLIVER = 0.02
# Stands for the other rows where a slice's key is expected, since None is a key.
OTHER_ROWS: Any = object()


def question(whole: Analysis, name: str, label: Label) -> tuple[Metric, int | None]:
    """The metric and the class that a name means, as in indexing a report."""
    metric, classes = selection.supported(name, whole.sample), whole.sample.classes
    if metric.averages and label is not None:
        return metric, classes.find(label)
    if label is None and (not metric.averages or classes.positive is not None):
        return metric, classes.positive if metric.averages else None
    # This raises unless the name is ROC AUC between two classes, or the positive class is in no row.
    answer(whole, name, label)
    return (metric, None) if classes.positive_label is not None else (lookup(f"{name}_macro"), None)


def _names(keys: Iterable[Any]) -> str:
    return listed(map(slice_name, keys))


@dataclass(frozen=True)
class Widest:
    estimate: Estimate
    # The two slices that most surely differ, the higher first, and the gap between those two.
    pair: tuple[Any, ...] = ()
    of_pair: Estimate = Estimate(math.nan)  # noqa: RUF009 - it cannot be changed


class Groups:
    def __init__(self, whole: Analysis, parts: Mapping[Any, Measured], name: str, label: Label) -> None:
        self.name, self.label, self._whole = name, label, whole
        self.metric, self._index = question(whole, name, label)
        self.level = whole.sample.options.level
        self.own = {key: part.estimate(name, label) for key, part in parts.items()}
        self.sizes = {key: part.n for key, part in parts.items()}
        self.columns, self.has_intervals = whole.sample.layout.by, whole.sample.options.interval is not None
        self.subject = name if label is None else f"{name} of class {whole.sample.classes.short_name(self._index or 0)}"
        self.undefined = [key for key, x in self.own.items() if math.isnan(x.value)]
        self.defined = {key: self._group(parts[key]._analysis) for key, x in self.own.items() if not math.isnan(x)}
        for key, group in self.defined.items():
            group.estimate = self.own[key]

    def _group(self, analysis: Analysis) -> Group:
        kind = JudgedGroup if analysis.sample.corrected else Group
        return kind(analysis, self.metric, self._index, self._whole)

    def _analysis_of(self, state: State) -> Analysis:
        sample = self._whole.sample
        return analysis_of(Sample(state, sample.classes, sample.options, sample.models))

    @cached_property
    def too_small(self) -> list[Any]:
        """The slices that have a value, but one that rests on too few rows to show any but a huge gap."""
        return [key for key, x in self.defined.items() if x.rows < FEWEST_TO_JUDGE or x.unjudged_share > 0.25]

    def checked(self, level: float | None, *, ratio: bool) -> float:
        """The level to use."""
        if ratio and self.metric.low < 0:
            raise InputError(f"{self.name} can be negative, so a ratio of it means nothing. Take the difference.")
        if level is not None and not 0 < level < 1:
            raise InputError(f"level is {level!r}. It must lie between 0 and 1, such as 0.95.")
        return level or self.level

    @cached_property
    def _everything(self) -> Group:
        return self._group(self._whole)

    @cached_property
    def _needed(self) -> State:
        """The state, with only the tables that the metric reads."""
        state, scored = self._whole.sample.state, self.metric.needs != "labels"
        return replace(state, tables={key: x for key, x in state.tables.items() if scored or key.startswith("cells")})

    @cached_property
    def _slices(self) -> Slices:
        return Slices(self._needed)

    @cached_property
    def _unclustered(self) -> Slices:
        """Clusters change no value, and without them there is far less to add up."""
        if isinstance(self.metric, Overlap) and self.metric.per_image:
            return self._slices
        tables = {}
        for name, table in self._needed.tables.items():
            bare = Table({key: codes for key, codes in table.keys.items() if key != "cluster"}, table.values)
            tables[name] = bare.grouped() if name.startswith("cells") else bare
        return Slices(replace(self._needed, tables=tables))

    def _sliver_share(self, key: Any) -> float | None:
        """The slice's share of the rows behind the metric, if it is one of many and a sliver of the whole."""
        if len(self.own) <= MANY_SLICES or self._whole.sample.corrected:
            return None
        own = self.defined[key]
        share = own.rows / max(self._everything.rows, 1)
        weight = own.analysis.cells.counts.n / self._whole.cells.counts.n
        return share if max(share, weight) < SLIVER else None

    def is_ordinary(self, key: Any) -> bool:
        """Whether a slice is plainly like the other rows, so that a search need not work out their value."""
        own = self.own[key]
        return own.low <= self._everything.value <= own.high and self._sliver_share(key) is not None

    def others(self, key: Any) -> Group:
        """All the rows outside a slice."""
        if (share := self._sliver_share(key)) is None:
            return self._group(self._analysis_of(self._slices.without(key)))
        return NearlyAll(self._everything, self.defined[key], self._value_outside(key), share)

    @cached_property
    def _other_rows(self) -> OtherRows:
        return OtherRows(self._everything)

    def _value_outside(self, key: Any) -> float:
        if self._other_rows.serves:
            value = self._other_rows.value(self.defined[key], self._slices.entries(ROWS, key))
            if not math.isnan(value):
                return value
        return self._analysis_of(self._unclustered.total_less(key)).value(self.metric, self._index)

    def against(self, key: Any, reference: Any, level: float, *, ratio: bool) -> Estimate:
        """One slice against another, or against OTHER_ROWS, allowing for every slice being so compared."""
        if key not in self.defined:
            return Estimate(math.nan, reason=self.own[key].reason, p_value=math.nan)
        if len(self.own) < 2:
            return Estimate(math.nan, reason="there are no other rows", p_value=math.nan)
        if reference is OTHER_ROWS:
            # Each of two slices is the other's rest, which makes one test.
            other, name, tests = self.others(key), "the other rows", len(self.defined) - (len(self.own) == 2)
        elif reference in self.defined:
            other, name, tests = self.defined[reference], _names([reference]), len(self.defined) - 1
        else:
            reason = f"in {_names([reference])}, {self.own[reference].reason}"
            return Estimate(math.nan, reason=reason, p_value=math.nan)
        if math.isnan(other.value):
            return Estimate(math.nan, reason=f"in {name}, {self.metric.undefined}", p_value=math.nan)
        own = self.defined[key]
        gap = gaps.between(own, other, level, tests, ratio=ratio)
        doubt = own.doubt or (other.doubt and f"in {name}, {other.doubt}")
        return revised(gap, reason=doubt, reliable=False) if doubt and gap.method else gap

    def widest(self, level: float, *, ratio: bool) -> Widest:
        keys = list(self.defined)
        lacking = self.undefined and f"{_names(self.undefined)}, where {self.own[self.undefined[0]].reason}"
        if len(keys) < 2:
            reason = f"it has no value in {lacking}" if lacking else "there is only one slice"
            return Widest(Estimate(math.nan, reason=reason, p_value=math.nan))
        gap, pair = gaps.widest(list(self.defined.values()), level, ratio=ratio)
        surest = tuple(keys[at] for at in pair)
        if math.isnan(gap.value):
            return Widest(gap)
        doubts = [f"it leaves out {lacking}"] if lacking else []
        if doubtful := [key for key in keys if self.defined[key].doubt]:
            doubts.append(f"in {_names(doubtful[:1])}, {self.defined[doubtful[0]].doubt}")
        ends = {pick(keys, key=self.own.__getitem__) for pick in (min, max)}
        small = [key for key in self.too_small if key in ends]
        remarks = [f"its value is set by {_names(small)}, with too few rows to judge"] if small else []
        higher, lower = (self.defined[key] for key in surest)
        of_pair = gaps.between(higher, lower, level, math.comb(len(keys), 2), ratio=ratio)
        if doubt := higher.doubt or lower.doubt:
            of_pair = revised(of_pair, reason=doubt, reliable=False)
        return Widest(revised(gap, reason="; ".join(doubts + remarks) or None, reliable=not doubts), surest, of_pair)
