"""Of the many segments that look weak, the few that are worth an exact test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.diagnosis.features import Condition, Feature, Levelled

SHORTLIST = 60
# So that the column that matters most leaves room for the others, and pairs for single conditions.
_MOST_OF_A_KIND = 20
_NEARLY_AS_BAD = 0.6


@dataclass(frozen=True)
class Candidate:
    conditions: tuple[Condition, ...]
    # Its share of the chance of a false alarm.
    share: float
    priority: float
    # For one condition, the weighted loss in it, beyond what rows like the others would have.
    excess: float = 0
    # For a pair, by how many standard errors it lies above the rest of each part, and how many that takes.
    leads: tuple[tuple[float, float], ...] = ()

    @property
    def text(self) -> str:
        return " and ".join(condition.text for condition in self.conditions)


@dataclass(frozen=True)
class Promising:
    """Segments of one feature, or of one pair of features, that may pass. Each array has an entry for each."""

    features: Sequence[Feature]
    # Its place among all the conditions, or pairs of conditions, laid out flat.
    places: Array
    priorities: Array
    # How far its loss lies above the overall loss.
    gaps: Array
    weights: Array

    def only(self, kept: Array) -> Promising:
        return Promising(self.features, self.places[kept], self.priorities[kept], self.gaps[kept], self.weights[kept])

    @property
    def conditions(self) -> tuple[Array, ...]:
        """For each feature, each segment's condition."""
        return np.unravel_index(self.places, [len(feature.texts) for feature in self.features])

    def best_apart(self, most: int) -> Iterator[tuple[int, float]]:
        """The best few that have no level in common: the position of each, and its priority."""
        left = np.ones(len(self.places), bool)
        for _ in range(most):
            if not left.any():
                return
            best = int(np.where(left, self.priorities, -np.inf).argmax())
            widest = self._stretched(best, left)
            yield widest, self.priorities[best]
            left &= ~self._levels_shared_with(widest).all(axis=0)

    def _stretched(self, best: int, left: Array) -> int:
        """A range takes in its neighbours while they are nearly as bad, or one weakness would come in pieces."""
        shared = self._levels_shared_with(best)
        holds_best = left & (shared == shared[:, [best]]).all(axis=0)
        worth = self.weights * (self.gaps - _NEARLY_AS_BAD * self.gaps[best])
        return int(np.where(holds_best, worth.round(9), -np.inf).argmax())

    def _levels_shared_with(self, at: int) -> Array:
        """For each feature and each segment, how many levels it has in common with this one."""
        return np.array(
            [
                feature.members[own] @ feature.members[own[at]] if isinstance(feature, Levelled) else own == own[at]
                for feature, own in zip(self.features, self.conditions, strict=True)
            ]
        )


def shortlist(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The best first. The one condition that accounts for most of the loss is always among them."""
    ranked = sorted(candidates, key=lambda each: (-each.priority, len(each.conditions), each.text))
    broadest = max(ranked, key=lambda each: each.excess, default=None)
    chosen, uses = list[Candidate](), Counter[str | None]()
    for candidate in ranked:
        # A pair counts against each of its columns. Single conditions all count against None.
        kinds = {condition.column for condition in candidate.conditions} if len(candidate.conditions) > 1 else {None}
        has_room = len(chosen) < SHORTLIST and all(uses[kind] < _MOST_OF_A_KIND for kind in kinds)
        if has_room or candidate is broadest:
            chosen.append(candidate)
            uses.update(kinds)
    return chosen
