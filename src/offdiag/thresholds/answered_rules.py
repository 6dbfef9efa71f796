"""A rule on the answered rows, as a share of good rows at each cut of the confidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called, option, quoted
from offdiag.gates.cases import classes_of
from offdiag.gates.rules import EVERY, Rule
from offdiag.metrics import main_name
from offdiag.results.handoff import COVERAGE, Promise
from offdiag.results.lookup import require
from offdiag.results.report import Report
from offdiag.tally.table import Table
from offdiag.thresholds import proving
from offdiag.thresholds.goals import check_guarantee
from offdiag.thresholds.guarantees import Proofs
from offdiag.thresholds.proportions import floor_for, from_the_top, guaranteed_form, outcomes_for, proportion_of
from offdiag.thresholds.shares import Shares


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
        outcomes = truth == pred if index is None else outcomes_for(rule, truth == index, pred == index)
        return cls(rule, index, Shares.of(steps, cuts, rows, outcomes), whole.level)

    def holds(self) -> Array:
        """Whether each cut meets the rule's bound on these rows."""
        room = self.shares.values - floor_for(self.rule)
        enough = room >= -1e-13 if self.rule.comparison.endswith("=") else room > 1e-13
        return enough & (self.shares.total > 0)

    def promise(self, cut: int) -> Promise:
        if self.rule.limit:
            return Promise(self.rule.text, True, self.level)
        floor = floor_for(self.rule)
        chance = proving.chance_of_holding(self.shares, cut, floor)
        provable = bool(proving.proved(self.shares, floor, self.level).any())
        return Promise(self.rule.text, False, chance, guaranteed_form(self.rule), provable)

    def why_unmet(self) -> str:
        """For a rule that no cut meets even on these rows."""
        if not self.shares.total[-1] > 0:
            return f"No threshold gives {self.rule.text}, since no row bears on it."
        best = self.shares.values.max()
        best = getattr(self.rule.metric, "from_proportion", float)(best if self.rule.wants_more else 1 - best)
        return f"No threshold gives {self.rule.text} on the answered rows. The best is {best:.4g}."


def last_cut(held: Sequence[AnsweredRule], rows: Table) -> int:
    """The cut that answers the most rows while every rule is met."""
    plain, guaranteed = [x for x in held if not x.rule.limit], [x for x in held if x.rule.limit]
    if unmet := [x.why_unmet() for x in held if not (x.shares.total if x.rule.limit else x.holds()).any()]:
        raise InputError(" ".join(unmet))
    cuts = np.arange(len(held[0].shares))
    allowed = np.logical_and.reduce([cuts >= 0, *(x.holds() for x in plain)])
    if not allowed.any():
        asked = " and ".join(x.rule.text for x in plain)
        raise InputError(f"No threshold gives {asked} together, though each can be met alone. Loosen one.")
    rules, shares = tuple(x.rule for x in guaranteed), tuple(x.shares for x in guaranteed)
    # Whatever the metric, it is best on the most confident rows.
    proofs = Proofs(rules, shares, (from_the_top,) * len(rules), cuts, allowed, np.empty(0), held[0].level)
    if not len(proved := proofs.proved()):
        raise proofs.refusal([x.rule for x in held], "on the answered rows", rows)
    return int(proved[-1])


def check_form(rule: Rule) -> None:
    """Refuse a rule that cannot be held on the answered rows."""
    metric, text = rule.metric, quoted(rule.text)
    if rule.form or rule.slice or rule.hard or rule.is_count or rule.label == EVERY:
        raise InputError(
            f"With {option('goal', COVERAGE)}, {called('subject_to')} takes rules such as 'accuracy.low >= 0.9' "
            f"or 'precision[spam] >= 0.99', and {text} is not one."
        )
    if main_name(metric.name) != "accuracy" and not (metric.averages and proportion_of(rule)):
        raise InputError(
            f"The rule {text} cannot be held on the answered rows. "
            "Use accuracy, or one class's precision, recall, f1, jaccard, specificity, npv, fpr or fnr."
        )
    if rule.limit:
        check_guarantee(rule)
    if not rule.stops_worsening:
        raise InputError(f"The rule {text} is met however bad the answers are. Write {rule.mirrored()!r}.")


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
