"""Which thresholds are proved to meet the `.low` and `.high` rules, and what to say if none is."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.gates.rules import Rule
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.limits import quantile
from offdiag.metrics import main_name
from offdiag.metrics.operating import Points
from offdiag.results.facts import percent
from offdiag.results.threshold import Assurance, Cut
from offdiag.tally.table import Table
from offdiag.thresholds.goals import Goal
from offdiag.thresholds.proportions import PROPORTIONS, Method, floor_for, guaranteed_form, proportion_of, shares_for
from offdiag.thresholds.proving import best_bound, chance_of_holding, may_hold, rows_to_prove
from offdiag.thresholds.shares import Shares

# Of more cuts than three times this, so many are tested at even steps, and so many more towards each end.
SPREAD = 7000


@dataclass(frozen=True)
class Proofs:
    """What the rows say about each guaranteed rule, at the cuts that are `tested`."""

    rules: tuple[Rule, ...]
    shares: tuple[Shares, ...]
    methods: tuple[Method, ...]
    tested: Array
    # At each tested cut: whether the plain rules are met, and the rows predicted for each true positive.
    allowed: Array
    reach: Array
    level: float

    @classmethod
    def of(
        cls, goal: Goal, points: Points, thresholds: Array, scores: Array, hit: Array, table: Table, level: float
    ) -> Proofs:
        tested = _tested(len(points.tp))
        # The first cut predicts no row, and the last every row.
        steps = len(tested) - thresholds[tested[1:] - 1][::-1].searchsorted(scores, "right")
        shares = tuple(shares_for(rule, steps, len(tested), hit, table) for rule in goal.guaranteed)
        there = points.at(tested.tolist())
        reach = (there.tp + there.fp) / points.positives
        methods = tuple(PROPORTIONS[main_name(rule.metric.name)].method for rule in goal.guaranteed)
        return cls(goal.guaranteed, shares, methods, tested, goal.plain.shortfall(there) == 0, reach, level)

    def passes(self, at: int) -> Array:
        """Where one rule is proved. The rules share the risk equally, so that they hold together."""
        rule, risk = self.rules[at], (1 - self.level) / len(self.rules)
        return self.methods[at](self.shares[at], floor_for(rule), risk, self.reach)

    def proved(self) -> Array:
        """The numbers of the cuts that meet every rule."""
        return self.tested[np.logical_and.reduce([self.allowed, *map(self.passes, range(len(self.rules)))])]

    def as_held(self, goal: Goal, points: Points) -> Goal:
        """With plain rules that ask as much of these rows as the proofs did, for tuning again on resamples."""
        held = []
        for at, rule in enumerate(self.rules):
            values = goal.matrix.values(rule.metric.name, points.at(self.tested[self.passes(at)].tolist()))
            bound, comparison = (np.nanmin(values), ">=") if rule.wants_more else (np.nanmax(values), "<=")
            held.append(replace(rule, limit=None, bound=float(bound), comparison=comparison))
        return replace(goal, constraints=(*goal.plain.constraints, *held))

    def refusal(self, every_rule: Sequence[Rule], where: str, table: Table) -> InputError:
        asked = " and ".join(rule.text for rule in every_rule)
        weaker = [text for at in range(len(self.rules)) if (text := self._weaker(at, alone=False))]
        if weaker:
            can = f"They can prove {' or '.join(weaker)}{', with the rest unchanged' * (len(every_rule) > 1)}."
        elif alone := [text for at in range(len(self.rules)) if (text := self._weaker(at, alone=True))]:
            can = f"Taken one at a time, they can prove {' and '.join(alone)}."
        else:
            can = "They can prove no useful bound."
        needed = rows_to_prove(lambda times: len(self._repeated(times).proved()) > 0, table.total)
        if needed is None and self._may_yet_hold():
            more = (
                "No threshold does better than what is asked, but the rows are too few to say whether more would help."
            )
        elif needed is None:
            more = "More rows are unlikely to help: even on these, no threshold does better than what is asked."
        else:
            clusters = ", in new clusters," * ("cluster" in table.keys)
            extra = _rounded_up(needed - table.total)
            more = f"About {extra:,} more rows like these{clusters} would give an even chance of proving it."
        return InputError(
            f"These {table.total:,} rows cannot prove {asked} {where} at the {percent(self.level)} level. {can} {more}"
        )

    def _may_yet_hold(self) -> bool:
        """Whether the rows leave it open that some cut meets every rule."""
        open_cuts = [
            may_hold(own, floor_for(rule), self.level) for rule, own in zip(self.rules, self.shares, strict=True)
        ]
        return bool(np.logical_and.reduce([self.allowed, *open_cuts]).any())

    def _repeated(self, times: float) -> Proofs:
        return replace(self, shares=tuple(shares.repeated(times) for shares in self.shares))

    def _weaker(self, at: int, *, alone: bool) -> str | None:
        """The strongest form of one rule that can be proved, with the other rules or without them."""
        rule = self.rules[at]

        def loosened(floor: float) -> Rule:
            return replace(rule, bound=floor if rule.wants_more else round(1 - floor, 10))

        def can_prove(floor: float) -> bool:
            changed = replace(self, rules=(*self.rules[:at], loosened(floor), *self.rules[at + 1 :]))
            return bool(changed.passes(at).any() if alone else len(changed.proved()))

        asked = rule.bound if rule.wants_more else 1 - rule.bound
        floor = asked if can_prove(asked) else best_bound(can_prove, asked)
        return None if floor is None else guaranteed_form(loosened(floor))


def _tested(cuts: int) -> Array:
    if cuts <= 3 * SPREAD:
        return np.arange(cuts)
    near_an_end = np.geomspace(1, cuts - 1, SPREAD)
    spread = np.concatenate([np.linspace(0, cuts - 1, SPREAD), near_an_end, cuts - 1 - near_an_end])
    return np.unique(spread.round().astype(np.intp))


def _rounded_up(rows: int) -> int:
    unit = 10 ** max(0, len(str(rows)) - 2)
    return int(math.ceil(rows / unit) * unit)


def assurance(rule: Rule, cut: Cut, flagged: Array, hit: Array, table: Table, level: float) -> Assurance:
    """How likely a rule is to hold on new data, at the cut that predicts the `flagged` entries."""
    if rule.limit:
        return Assurance(rule.text, True, level)
    measured, expected = (side[main_name(rule.metric.name)] for side in (cut.measured, cut.expected))
    if (own := proportion_of(rule)) is None:
        chance = _from_interval(rule, expected, level)
    else:
        # Where the metric wanders, the search settles on a lucky cut, which must clear the bound by that much more.
        raised = replace(rule, bound=rule.bound + (0 if own.moves_one_way else measured.value - expected.value))
        chance = chance_of_holding(shares_for(rule, (~flagged).astype(np.intp), 2, hit, table), 0, floor_for(raised))
    return Assurance(rule.text, False, chance, guaranteed_form(rule))


def _from_interval(rule: Rule, expected: Estimate, level: float) -> float:
    """As if the errors were normal, on the side of the interval where the bound lies."""
    gap = expected.value - rule.bound
    reach = expected.value - expected.low if gap > 0 else expected.high - expected.value
    if not reach > 0:
        return math.nan
    deviations = gap / reach * quantile(level) * (1 if rule.wants_more else -1)
    return math.erfc(-deviations / math.sqrt(2)) / 2
