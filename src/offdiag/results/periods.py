"""A report's rows along a column that `by_bins` has cut, and when the results changed if that column is time."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, quoted
from offdiag.inputs.bin_rules import Rule, is_of_time, rules_by_column
from offdiag.inputs.layout import slice_key
from offdiag.inputs.options import Options
from offdiag.inputs.slice_bins import bin_keys, cut, period_key, period_number
from offdiag.intervals import period_series
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.change_points import Series, Stretch, likeliest_stretch
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.limits import quantile
from offdiag.lazy import cached_property
from offdiag.metrics import lookup, selection
from offdiag.metrics.kinds import UserMetric
from offdiag.results.change import Change
from offdiag.results.lookup import Measured
from offdiag.results.notes import counted
from offdiag.tally.sample import Sample

# The search for a change has this part of the false alarms that `level` allows, and `slices.worse` the rest.
SHARE_OF_ALARMS = 0.5
MOST_NAMED = 3


@dataclass(frozen=True)
class Watched:
    """One number that is followed over the periods."""

    metric: str
    label: Label = None
    # Whether every period is weighted to the whole data's mix of true classes.
    fixed_mix: bool = False


def bins_of(sample: Sample) -> Bins | None:
    """Of the first column that is cut by time, or else of the first that is cut at all."""
    rules = rules_by_column(sample.options.by_bins, sample.layout.by)
    if not rules:
        return None
    column = max(rules, key=lambda name: is_of_time(rules[name]))
    return (Periods if is_of_time(rules[column]) and not sample.layout.judged else Bins)(sample, column, rules[column])


class Bins:
    """Any other columns of `by` are pooled, and rows without a value are left out."""

    def __init__(self, sample: Sample, column: str, rule: Rule) -> None:
        assert not isinstance(rule, int)
        self.column, self.period = column, rule if isinstance(rule, str) else None
        self._rule, self._sample, self._key = rule, sample, slice_key(sample.layout.by.index(column))
        keys, cells = sample.state.vocab[self._key].tolist(), sample.state.table("cells", sample.models[0])
        assert cells is not None
        if isinstance(rule, str):
            places = [period_number(key, rule) for key in keys]
        else:
            places = list(map({key: at for at, key in enumerate(bin_keys(rule))}.__getitem__, keys))
        # The last is for the code of a missing value.
        self._place_of_code = np.array([*places, 0])
        # The key at each place that has rows, in order. Neighbouring periods have consecutive places.
        used = set(np.unique(cells.keys[self._key]).tolist())
        self.keys: dict[int, str] = dict(sorted((places[code], keys[code]) for code in used if code >= 0))

    def key_at(self, place: int) -> str:
        """Also of a place without rows."""
        return period_key(place, self._rule) if isinstance(self._rule, str) else bin_keys(self._rule)[place]

    def hint(self, value: object) -> str | None:
        """For a number or a date that is no key. The key that is spelt most like it is often of another slice."""
        try:
            coded = cut([value], self.column, self._rule, self._sample.options.date_order)
        except InputError:
            return None
        if coded.codes[0] < 0:
            return None
        key = str(coded.values[coded.codes[0]])
        return f"It falls in the slice {quoted(key)}{'' if key in self.keys.values() else ', which has no rows'}."

    @property
    def watched(self) -> Watched:
        """What a plot shows, unless it is asked for another metric."""
        sample = self._sample
        if sample.options.metrics is None and sample.predicts and sample.task.has_class_matrix:
            return Watched("balanced_accuracy")
        return Watched(next(iter(selection.headline(sample)), None) or f"{selection.table_metrics(sample)[0]}_macro")

    def name(self, watched: Watched) -> str:
        classes = self._sample.classes
        of_class = "" if watched.label is None else f" of {classes.name(classes.find(watched.label))}"
        return watched.metric + of_class + " at a fixed mix of classes" * watched.fixed_mix

    def estimates(self, watched: Watched) -> list[Estimate]:
        """One for each of `keys`."""
        return [self.estimate(watched, place, place) for place in self.keys]

    def estimate(self, watched: Watched, first: float = -math.inf, last: float = math.inf) -> Estimate:
        """On the rows from one place to another."""
        sample, tables = self._sample, {}
        for name, (order, places) in self._in_order.items():
            entries = order[places.searchsorted(first) : places.searchsorted(last, "right")]
            tables[name] = sample.state.tables[name].take(entries)
        options = self._at_fixed_mix if watched.fixed_mix else sample.options
        part = Sample(replace(sample.state, tables=tables), sample.classes, options, sample.models)
        return Measured(part).estimate(watched.metric, watched.label)

    @cached_property
    def _in_order(self) -> dict[str, tuple[Array, Array]]:
        """For each table, the entries that have a place, sorted by it; and those places."""
        found = {}
        for name, table in self._sample.state.tables.items():
            entries = (table.keys[self._key] >= 0).nonzero()[0]
            places = self._place_of_code[table.keys[self._key][entries]].astype(float)
            order = places.argsort(kind="stable")
            found[name] = entries[order], places[order]
        return found

    @cached_property
    def _at_fixed_mix(self) -> Options:
        sample = self._sample
        mix = np.bincount(sample.cells.keys["truth"], sample.cells.mass, len(sample.classes))
        shares = zip(sample.classes.labels[mix > 0].tolist(), (mix[mix > 0] / mix.sum()).tolist(), strict=True)
        return replace(sample.options, prevalence=tuple(shares))


class Periods(Bins):
    @property
    def watched(self) -> Watched:
        change = self.change
        return Watched(change.metric, change.label, change.fixed_mix) if change else super().watched

    @cached_property
    def _metric(self) -> str | None:
        """What is tested, or None for each class's recall."""
        sample = self._sample
        # A user's function does not say what each row adds to it.
        asked = [name for name in sample.options.metrics or () if not isinstance(lookup(name), UserMetric)]
        return next(iter(asked), None if sample.predicts else "roc_auc")

    def _series(self) -> Iterator[tuple[Watched, Series | None]]:
        analysis = Analysis(period_series.by_period(self._sample, self._key, self._place_of_code))
        classes, name = self._sample.classes, self._metric
        if name is None:
            if classes.task == "multiclass":
                yield Watched("accuracy", fixed_mix=True), period_series.of_all_classes(analysis.cells)
            for each, index, series in period_series.of_each_class(analysis.cells):
                yield Watched(each, classes.label(index)), series
            return
        metric, watched = lookup(name), [Watched(name)]
        indexes: list[int | None] = [classes.positive if metric.averages else None]
        if metric.averages and classes.positive is None:
            indexes = [index for index in range(classes.real) if classes.included[index]]
            watched = [Watched(name, label) for label in classes.labels[np.array(indexes, int)].tolist()]
        yield from zip(watched, period_series.of_metric(analysis, metric, indexes), strict=True)

    @cached_property
    def _tests(self) -> dict[Watched, Stretch]:
        """Their p-values allow for each other, and for `slices.worse`."""
        if len(self.keys) < 2 or self._sample.layout.has_runs:
            return {}
        found = {watched: own for watched, x in self._series() if x and (own := likeliest_stretch(x))}
        shares = _shares(found)
        return {x: replace(own, log_p=own.log_p - math.log(shares[x])) for x, own in found.items()}

    @cached_property
    def _real(self) -> list[Watched]:
        """Surest first."""
        real = [x for x, stretch in self._tests.items() if self._is_real(stretch)]
        return sorted(real, key=lambda watched: self._tests[watched].log_p)

    def _is_real(self, stretch: Stretch) -> bool:
        return stretch.log_p < math.log(1 - self._sample.options.level)

    def _real_stretch(self, watched: Watched, series: Series, *, lasting: bool = False) -> Stretch | None:
        if (found := likeliest_stretch(series, lasting=lasting)) is None:
            return None
        found = replace(found, log_p=found.log_p - math.log(_shares(self._tests)[watched]))
        return found if self._is_real(found) else None

    @property
    def change(self) -> Change | None:
        return next(iter(self.changes), None)

    @cached_property
    def changes(self) -> list[Change]:
        """The clearest, then the clearest in the same number after that one, and so on."""
        return next(filter(None, (list(self._changes(watched)) for watched in self._real)), [])

    def _changes(self, watched: Watched) -> Iterator[Change]:
        series = next(own for each, own in self._series() if each == watched and own)
        stretch: Stretch | None = self._tests[watched]
        origin = -math.inf
        while stretch:
            stretch = self._simplest(watched, series, stretch)
            if (change := self._change(watched, stretch, origin)) is None:
                return
            yield change
            origin = stretch.first if stretch.last is None else stretch.last + 1
            series = series.between(origin, math.inf)
            stretch = self._real_stretch(watched, series)

    def _simplest(self, watched: Watched, series: Series, stretch: Stretch) -> Stretch:
        """One step, if that leaves nothing to explain. Else some lucky weeks before a fall would pass for a rise."""
        if stretch.last is None or (step := self._real_stretch(watched, series, lasting=True)) is None:
            return stretch
        sides = series.between(-math.inf, step.first - 1), series.between(step.first, math.inf)
        return stretch if any(self._real_stretch(watched, side) for side in sides) else step

    def _change(self, watched: Watched, stretch: Stretch, origin: float) -> Change | None:
        """Among the periods from `origin` on. None if the metric is undefined on a side, as ROC AUC is on one class."""
        first, last, p_value = stretch.first, stretch.last, math.exp(stretch.log_p)
        before = self.estimate(watched, origin, first - 1)
        after = self.estimate(watched, first, math.inf if last is None else last)
        since = None if last is None else self.estimate(watched, last + 1)
        if math.isnan(after - before):
            return None
        start, end = self.keys[first], None if last is None else self.keys[last]
        # Enough to tell the two apart, as with a rate of false alarms that rose from 0.0001 to 0.0004.
        digits = next((count for count in range(3, 12) if abs(after - before) >= 2 * 10**-count), 12)
        moved = f"{'fell' if after < before else 'rose'} from {before:.{digits}f} to {after:.{digits}f}"
        if since is None:
            when = f", beginning with {self._called(start)}"
        else:
            when = (
                f" in {self._called(start)}" if start == end else f" from {self._called(start)} to {self._called(end)}"
            )
            when += "" if math.isnan(since) else f", and has averaged {since:.{digits}f} since"
        chance = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
        text = f"A real change: {self.name(watched)} {moved}{when} ({chance}, allowing for {self._count})."
        if origin > -math.inf:
            text = f"After that it {moved}{when} ({chance})."
        metric = lookup(watched.metric)
        worse = metric.has_direction and (after < before) == metric.higher_is_better
        return Change(
            watched.metric, watched.label, start, end, before, after, since, worse, p_value, watched.fixed_mix, text
        )

    def _called(self, key: str | None) -> str:
        return {"week": f"the week of {key}", "hour": f"the hour from {key}", None: f"the period {key}"}.get(
            self.period, f"{key}"
        )

    @property
    def _count(self) -> str:
        return counted(len(self.keys), self.period or "period")

    @property
    def conclusion(self) -> str:
        if self.change:
            return " ".join(change.text for change in self.changes[:MOST_NAMED]) + self._more() + self._others()
        if self._sample.layout.has_runs:
            return f"No change was looked for in {self._count}: that search takes one run at a time."
        if not self._tests:
            cause = "there are too few" if len(self.keys) < 2 else "the results never vary, or rest on one cluster"
            return f"No change was looked for in {self._count}: {cause}."
        subject = self._metric or f"how well any {self._sample.task.noun} is recognised"
        return f"No real change in {subject} over {self._count}.{self._reach()}"

    def _more(self) -> str:
        untold = self.changes[MOST_NAMED:]
        return f" It changed again, last in {self._called(untold[-1].start)}." if untold else ""

    def _others(self) -> str:
        """The other classes that changed, at whatever time."""
        names = [self.name(x) for x in self._real if x != self.watched and x.label is not None]
        more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
        return f" Also changed: {', '.join(names[:MOST_NAMED])}{more}." if names else ""

    def _reach(self) -> str:
        """The lasting change from the middle period on that would be found four times in five."""
        positive, level = self._sample.classes.positive_label, self._sample.options.level
        watched = next((x for x in self._tests if x.label == positive), next(iter(self._tests)))
        whole = self.estimate(watched)
        # Two halves differ with twice the standard error of the whole.
        error = (whole.high - whole.low) / quantile(level)
        # Half of a test's share goes to lasting changes, and half of that to each direction.
        tail = (1 - level) * _shares(self._tests)[watched] / 4 / (len(self.keys) - 1)
        reach = (NormalDist().inv_cdf(0.8) - NormalDist().inv_cdf(tail)) * error
        if not (whole.reliable and 0 < reach < math.inf):
            return ""
        size = f"about {reach:.2g} in {self.name(watched)}"
        return f" A change of {size}, lasting from the middle on, would likely have shown."

    @property
    def convention(self) -> str:
        weeks = "Weeks start on Monday, and go by its date. " * (self.period == "week")
        return f"{weeks}Times with a zone are taken in UTC, and others as they are written."


def _shares(tests: Collection[Watched]) -> dict[Watched, float]:
    """Of the false alarms. The test of all classes together has as many as the others between them."""
    parts = {watched: max(len(tests) - 1, 1) if watched.fixed_mix else 1 for watched in tests}
    total = sum(parts.values())
    return {watched: SHARE_OF_ALARMS * part / total for watched, part in parts.items()}
