"""What a threshold is chosen for, and which candidate serves it best."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called, option, quoted
from offdiag.gates.rules import Rule, parse
from offdiag.metrics import lookup, main_name
from offdiag.metrics.operating import YOUDEN, Points, TwoByTwo
from offdiag.results.handoff import COVERAGE
from offdiag.thresholds.proportions import PROPORTIONS, guaranteed_form, proportion_of


@dataclass(frozen=True)
class Goal:
    name: str
    constraints: tuple[Rule, ...]
    matrix: TwoByTwo

    @property
    def constrained(self) -> tuple[str, ...]:
        return tuple(main_name(rule.metric.name) for rule in self.constraints)

    @property
    def guaranteed(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.constraints if rule.limit)

    @property
    def plain(self) -> Goal:
        """With only the rules that are held to the rows at hand."""
        return replace(self, constraints=tuple(rule for rule in self.constraints if not rule.limit))

    def shortfall(self, points: Points) -> Array:
        """How far each point is from meeting the constraints: 0 where it does."""
        total = np.zeros(len(points.tp))
        for rule in self.constraints:
            gap = (rule.bound - self.matrix.values(rule.metric.name, points)) * (1 if rule.wants_more else -1)
            met = gap <= 1e-13 if rule.comparison.endswith("=") else gap < -1e-13
            total += np.where(met, 0, np.nan_to_num(gap, nan=1e9).clip(1e-13))
        return total

    def best(self, points: Points) -> tuple[int, bool]:
        """The best point, the first among equals, and whether it meets the constraints. If none does, the nearest."""
        at, met = self.best_of_each(replace(points, tp=points.tp[None], fp=points.fp[None]))
        return int(at[0]), bool(met[0])

    def best_of_each(self, sweeps: Points) -> tuple[Array, Array]:
        """`best` for each row of points."""
        points, shape = replace(sweeps, tp=sweeps.tp.ravel(), fp=sweeps.fp.ravel()), sweeps.tp.shape
        direction = 1 if self.name == YOUDEN or lookup(self.name).higher_is_better else -1
        merit = self.matrix.values(self.name, points).reshape(shape) * direction
        if not np.isfinite(merit).all():
            merit = np.nan_to_num(merit, nan=-1e300)
        least = np.zeros((len(merit), 1))
        if self.constraints:
            shortfall = self.shortfall(points).reshape(shape)
            least = shortfall.min(axis=1, keepdims=True)
            merit = np.where(shortfall <= least, merit, -np.inf)
        top = merit.max(axis=1, keepdims=True)
        return (merit >= top - 1e-13 * np.maximum(1.0, np.abs(top))).argmax(axis=1), least[:, 0] == 0


def rules_in(subject_to: str | Sequence[str] | None) -> tuple[Rule, ...]:
    texts = [subject_to] if isinstance(subject_to, str) else subject_to or ()
    if any(re.match(rf"\s*{COVERAGE}\b", str(text), re.IGNORECASE) for text in texts):
        raise InputError(
            f"The share of rows that is answered is a goal, and no rule can name it. Pass {option('goal', COVERAGE)} "
            f"and {option('subject_to', 'accuracy.low >= 0.9')}. The result's curve gives the accuracy at each share."
        )
    return tuple(map(parse, texts))


def constraints_of(subject_to: str | Sequence[str] | None) -> tuple[Rule, ...]:
    rules = rules_in(subject_to)
    for rule in rules:
        if not replace(rule, limit=None).is_plain:
            raise InputError(
                f"{called('subject_to')} takes rules such as 'precision >= 0.9' and 'precision.low >= 0.9', "
                f"and {quoted(rule.text)} is neither."
            )
    return rules


def check_guarantee(rule: Rule) -> None:
    if proportion_of(rule) is None:
        plain = f"{rule.metric.name} {rule.comparison} {rule.bound:g}"
        raise InputError(
            f"A threshold cannot guarantee {quoted(rule.text)}. It can guarantee {', '.join(PROPORTIONS)}. "
            f"Name one of those, or write {plain!r} to hold the rule to these rows only."
        )
    if not rule.stops_worsening:
        meant = guaranteed_form(replace(rule, comparison=rule.comparison.translate(str.maketrans("<>", "><"))))
        raise InputError(f"The rule {quoted(rule.text)} asks for a worse {rule.metric.name}. Did you mean {meant!r}?")
    if (rule.limit == "low") != rule.wants_more:
        raise InputError(
            f"The rule {quoted(rule.text)} names the hopeful end of the interval, so it guarantees nothing. "
            f"Write {guaranteed_form(rule)!r}."
        )
