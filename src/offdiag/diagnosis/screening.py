"""From the tables of every condition and pair, a shortlist of segments that are worth an exact test.

The chance of a false alarm is split among all segments before any is looked at: evenly among the features, and
among the pairs of features. So whatever is done to pick the shortlist, the split still bounds that chance.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, xlogy

from offdiag.arrays import Array, share
from offdiag.diagnosis.features import Condition, Feature, Levelled

# Of the chance of a false alarm. Pairs get the rest, since they are so many more.
SINGLES_SHARE = 0.2
FEWEST_ROWS = 10
# A "segment" of nearly all the rows says nothing.
LARGEST_SHARE = 0.75
_LARGE_ENOUGH = 0.1
# A pair must lie so many times as far from the overall loss as each of its parts does.
_WORTH_A_PAIR = 1.3
_NEARLY_AS_BAD = 0.6
SHORTLIST = 60
_MOST_WITH_ONE_COLUMN = 20
# The screen's test is rough, so it passes segments that fall this far short, in standard errors.
_MARGIN = 0.3


@dataclass(frozen=True)
class Allowance:
    """How the chance `alpha` of a false alarm is split."""

    alpha: float
    features: int
    # The features whose conditions can meet in one row, as a text's words do, and so pair with each other.
    self_paired: int

    @property
    def for_single(self) -> float:
        return (SINGLES_SHARE if self.features + self.self_paired > 1 else 1) / self.features

    @property
    def for_pair(self) -> float:
        return (1 - SINGLES_SHARE) / max(math.comb(self.features, 2) + self.self_paired, 1)


@dataclass(frozen=True)
class Candidate:
    conditions: tuple[Condition, ...]
    # Its share of the chance of a false alarm.
    share: float
    priority: float
    # For one condition, the weighted loss in it, beyond what rows like the others would have.
    excess: float
    # For a pair, by how many standard errors it lies above the rest of each part, and how many that takes.
    leads: tuple[tuple[float, float], ...] = ()

    @property
    def text(self) -> str:
        return " and ".join(condition.text for condition in self.conditions)


@dataclass(frozen=True)
class Screen:
    allowance: Allowance
    # The sums over all rows, and the variance of one row's loss.
    total: Array
    variance: float
    is_share: bool
    paired: bool

    def lead(self, inside: Array, whole: Array) -> Array:
        """By about how many standard errors the loss inside lies above that in the rest of the whole."""
        outside = np.maximum(whole - inside, 0) if not self.paired else whole - inside
        rates = [share(sums[1], sums[0]) for sums in (inside, outside)]
        # The equal rows that would be as much evidence. Rounding may leave an empty rest a trace of weight.
        sizes = [np.where(x[0] > 1e-9 * whole[0], share(x[0] ** 2, x[2]), 0) for x in (inside, outside)]
        if not self.is_share:
            return np.asarray((rates[0] - rates[1]) * np.sqrt(share(sizes[0] * sizes[1], sum(sizes)) / self.variance))
        pooled = share(rates[0] * sizes[0] + rates[1] * sizes[1], sizes[0] + sizes[1])
        gain = sum(size * _divergence(rate, pooled) for rate, size in zip(rates, sizes, strict=True))
        # A loss between 0 and 1 varies less than one that is only ever 0 or 1.
        overall = self.total[1] / self.total[0]
        narrower = max(1, overall * (1 - overall) / self.variance)
        return np.asarray(np.sign(rates[0] - rates[1]) * np.sqrt(2 * np.maximum(gain, 0) * narrower))

    def _gap(self, sums: Array) -> Array:
        return np.asarray(share(sums[1], sums[0]) - self.total[1] / self.total[0])

    def needed(self, shares: Array | float) -> Array:
        return np.asarray(-ndtri(self.allowance.alpha * shares))

    def _promising(self, sums: Array, shares: Array) -> tuple[Array, Array]:
        """Of flat arrays of segments, the places of those that may pass, and their priorities."""
        weight, total = sums[0], self.total
        excess = sums[1] - weight * (max(total[1], 0) / total[0])
        sized = (weight * weight >= (FEWEST_ROWS - 1e-6) * sums[2]) & (weight <= LARGEST_SHARE * total[0])
        # Most fail this cheap test, and are spared the logarithms.
        at = np.flatnonzero(sized & (excess > 0) & (excess * excess > self.variance * sums[2]))
        if not len(at):
            return at, np.zeros(0)
        leads, needed = self.lead(sums[:, at], total[:, None]), self.needed(shares[at])
        passed = leads > needed - _MARGIN
        at, leads, needed = at[passed], leads[passed], needed[passed]
        # The part of the gap that chance cannot explain. Past a size, only severity counts, as that teaches more.
        proven = excess[at] / weight[at] * (1 - (needed - _MARGIN) / leads)
        return at, (proven * np.minimum(weight[at] / total[0], _LARGE_ENOUGH) ** 0.25).round(12)

    def singles(self, feature: Feature, sums: Array) -> Iterator[Candidate]:
        shares = feature.shares * self.allowance.for_single
        found, priorities = self._promising(sums, shares)
        gaps, weights = self._gap(sums[:, found]), sums[0, found]
        excess, chosen = (gaps * weights).round(6), dict(_best_apart([feature], found, priorities, gaps, weights, 5))
        if len(found):
            chosen.setdefault(int(excess.argmax()), priorities[excess.argmax()])
        for at, priority in chosen.items():
            yield Candidate((Condition(feature, int(found[at])),), shares[found[at]], priority, excess[at])

    def pairs(self, one: Levelled, other: Levelled, table: Array) -> Iterator[Candidate]:
        sums = (one.members @ table @ other.members.T).reshape(3, -1)
        shares = np.outer(one.shares, other.shares).ravel() * self.allowance.for_pair
        found, priorities = self._promising(sums, shares)
        if not len(found):
            return
        places = np.divmod(found, len(other.texts))
        parts = table.sum(axis=2) @ one.members.T, table.sum(axis=1) @ other.members.T
        leads, adds = [], np.ones(len(found), bool)
        for side, (feature, partner) in enumerate([(one, other), (other, one)]):
            part, own = parts[side][:, places[side]], feature.shares[places[side]] * self.allowance.for_single
            # Where a part is weak by itself, the best of its many partners would seem to add to it by chance.
            is_weak = self.lead(part, self.total[:, None]) > self.needed(own)
            among_partners = self.needed(partner.shares[places[1 - side]] / self.allowance.features)
            leads.append((self.lead(sums[:, found], part), np.where(is_weak, among_partners, self.needed(1.0))))
            adds &= (leads[-1][0] > leads[-1][1]) & (self._gap(sums[:, found]) > _WORTH_A_PAIR * self._gap(part))
        kept = np.flatnonzero(adds)
        own_sums = sums[:, found[kept]]
        for at, priority in _best_apart(
            [one, other], found[kept], priorities[kept], self._gap(own_sums), own_sums[0], 2
        ):
            best = kept[at]
            conditions = Condition(one, int(places[0][best])), Condition(other, int(places[1][best]))
            own_leads = tuple((float(lead[best]), float(needed[best])) for lead, needed in leads)
            yield Candidate(conditions, shares[found[best]], priority, 0, own_leads)


def _divergence(rate: Array, other: Array) -> Array:
    rate, other = rate.clip(0, 1), other.clip(1e-12, 1 - 1e-12)
    return np.asarray(xlogy(rate, rate / other) + xlogy(1 - rate, (1 - rate) / (1 - other)))


def _best_apart(
    features: Sequence[Feature], found: Array, priorities: Array, gaps: Array, weights: Array, most: int
) -> Iterator[tuple[int, float]]:
    """The best few segments that have no level in common, as places in `found`, with their priorities."""
    conditions = np.unravel_index(found, [len(feature.texts) for feature in features])
    left = np.ones(len(found), bool)

    def common(at: int) -> Array:
        """For each feature, the levels that each segment has in common with this one."""
        return np.array(
            [
                feature.members[own] @ feature.members[own[at]] if isinstance(feature, Levelled) else own == own[at]
                for feature, own in zip(features, conditions, strict=True)
            ]
        )

    for _ in range(most):
        if not left.any():
            return
        best = int(np.where(left, priorities, -np.inf).argmax())
        # A range is stretched over its neighbours while they are nearly as bad, or one weakness would come in pieces.
        holds_best = left & (common(best) == common(best)[:, [best]]).all(axis=0)
        widest = int(np.where(holds_best, (weights * (gaps - _NEARLY_AS_BAD * gaps[best])).round(9), -np.inf).argmax())
        yield widest, priorities[best]
        left &= ~common(widest).all(axis=0)


def shortlist(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The best, with room kept for single conditions and for other columns than the one that matters most."""
    ranked = sorted(candidates, key=lambda each: (-each.priority, len(each.conditions), each.text))
    chosen, uses, broadest = list[Candidate](), Counter[str](), max(ranked, key=lambda x: x.excess, default=None)
    for candidate in ranked:
        columns = {condition.column for condition in candidate.conditions} if len(candidate.conditions) > 1 else {""}
        has_room = len(chosen) < SHORTLIST and all(uses[column] < _MOST_WITH_ONE_COLUMN for column in columns)
        if has_room or candidate is broadest:
            chosen.append(candidate)
            uses.update(columns)
    return chosen
