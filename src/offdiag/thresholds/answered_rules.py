"""A rule on the answered rows, as a share of good rows at each cut of the confidence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called, option, quoted
from offdiag.gates.cases import classes_of
from offdiag.gates.rules import EVERY, Rule
from offdiag.metrics import main_name
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import ClassRatio
from offdiag.results.facts import percent
from offdiag.results.handoff import Promise
from offdiag.results.lookup import require
from offdiag.results.report import Report
from offdiag.tally.table import Table
from offdiag.thresholds import proving
from offdiag.thresholds.shares import LEFT_OUT, Shares


@dataclass(frozen=True)
class AnsweredRule:
    rule: Rule
    # The class that it is about, if any.
    index: int | None
    shares: Shares
    level: float

    @classmethod
    def of(cls, rule: Rule, whole: Report, rows: Table, steps: Array, cuts: int) -> AnsweredRule:
        """Each of `rows` is answered from the cut numbered in `steps` on."""
        index, truth, pred = _class_of(rule, whole), rows.keys["truth"], rows.keys["pred"]
        if index is None:
            outcomes = truth == pred
        else:
            assert isinstance(rule.metric, ClassRatio)
            assert rule.metric.proportion is not None
            true, predicted = (truth == index).view(np.int8), (pred == index).view(np.int8)
            success, trial = rule.metric.proportion(Counts(true & predicted, true, predicted, 1))
            outcomes = np.where(trial > 0, (success > 0) == rule.wants_more, LEFT_OUT)
        return cls(rule, index, Shares.of(steps, cuts, rows, outcomes), whole.level)

    @property
    def _asked(self) -> float:
        return self._upwards(self.rule.bound)

    def _upwards(self, value: float) -> float:
        """A value of the metric on a scale where more is wanted, and back again."""
        return value if self.rule.wants_more else 1 - value

    def _as_share(self, bound: float) -> float:
        """F1 is no share of rows, but it rises with one: the Jaccard index."""
        return bound / (2 - bound) if main_name(self.rule.metric.name) == "f1" else bound

    def _proved(self, bound: float, times: float = 1) -> Array:
        shares = self.shares if times == 1 else self.shares.repeated(times)
        return proving.proved(shares, self._as_share(bound), self.level)

    def met(self) -> Array:
        """Whether each cut meets the rule."""
        if self.rule.limit:
            return self._proved(self._asked)
        room = self.shares.values - self._as_share(self._asked)
        enough = room >= -1e-13 if self.rule.comparison.endswith("=") else room > 1e-13
        return enough & (self.shares.total > 0)

    def promise(self, cut: int) -> Promise:
        if self.rule.limit:
            return Promise(self.rule.text, True, self.level, self.rule.text, True)
        chance = proving.chance_of_holding(self.shares, cut, self._as_share(self._asked))
        provable = bool(self._proved(self._asked).any())
        return Promise(self.rule.text, False, chance, self._with_limit(self.rule.bound), provable)

    def _with_limit(self, bound: float) -> str:
        rule = self.rule
        label = f"[{rule.label}]" if rule.label else ""
        return f"{rule.metric.name}{label}.{'low' if rule.wants_more else 'high'} {rule.comparison} {bound:.10g}"

    def why_unmet(self, table: Table) -> str:
        """For a rule that no cut meets: what the rows can show, and what would do."""
        if not self.shares.total[-1] > 0:
            return f"No threshold gives {self.rule.text}, since no row bears on it."
        if not self.rule.limit:
            best = self.shares.values.max()
            best = 2 * best / (1 + best) if main_name(self.rule.metric.name) == "f1" else best
            return f"No threshold gives {self.rule.text} on the answered rows. The best is {self._upwards(best):.4g}."
        rows, clusters = table.total, " in new clusters" * ("cluster" in table.keys)
        said = [
            f"These {rows:,} rows cannot prove {self.rule.text} at any threshold, at the {percent(self.level)} level."
        ]
        bound = proving.best_bound(lambda lower: bool(self._proved(lower).any()), self._asked)
        if bound is not None:
            said.append(f"They can prove {self._with_limit(self._upwards(bound))!r}.")
        needed = proving.rows_to_prove(lambda times: bool(self._proved(self._asked, times).any()), rows)
        if needed is None:
            said.append("More rows like these would not help.")
        else:
            said.append(f"It would take about {needed - rows:,} more rows like these{clusters}, or {needed:,} in all.")
        return " ".join(said)


def check_form(rule: Rule) -> None:
    """Refuse a rule that cannot be held on the answered rows."""
    metric, text = rule.metric, quoted(rule.text)
    if rule.form or rule.slice or rule.hard or rule.is_count or rule.label == EVERY:
        raise InputError(
            f"With {option('goal', 'coverage')}, {called('subject_to')} takes rules such as 'accuracy.low >= 0.9' "
            f"or 'precision[spam] >= 0.99', and {text} is not one."
        )
    if main_name(metric.name) != "accuracy" and not (isinstance(metric, ClassRatio) and metric.proportion):
        raise InputError(
            f"The rule {text} cannot be held on the answered rows, since {metric.name} is not a share of rows. "
            "Use accuracy, or one class's precision, recall, f1, specificity, npv, fpr or fnr."
        )
    if not rule.stops_worsening:
        raise InputError(f"The rule {text} is met however bad the answers are. Write {rule.mirrored()!r}.")
    if rule.limit == ("high" if rule.wants_more else "low"):
        raise InputError(
            f"The rule {text} is easier to meet on fewer rows, so it proves nothing. "
            "Use .low with >=, and .high with <=."
        )


def _class_of(rule: Rule, whole: Report) -> int | None:
    require(whole, rule.metric.name)
    if not rule.metric.averages:
        if rule.label:
            raise InputError(f"{rule.metric.name} is one number for all classes. Leave out [{rule.label}].")
        return None
    classes = whole._sample.classes
    index = classes_of(rule, whole)[0] if rule.label else classes.positive
    if index is None:
        raise InputError(
            f"{rule.metric.name} has a value for each class. Name one in the rule, as in "
            f"{rule.metric.name}[{classes.name(0)}]."
        )
    return index
