"""A quick, rough test of every condition and pair, from their tables.

Sums come as a block has them, three to a segment: its weight, its weighted loss, and its rows' squared weights.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, xlogy

from offdiag.arrays import Array, share
from offdiag.diagnosis.allowance import Allowance
from offdiag.diagnosis.features import Condition, Feature, Levelled, Ranges
from offdiag.diagnosis.shortlist import Candidate, Promising

FEWEST_ROWS = 10
# A "segment" of nearly all the rows says little. One condition may hold more, if the rest has under half its loss.
LARGEST_SHARE, LARGEST_STARK_SHARE = 0.75, 0.95
# Past this share of the rows only severity counts, as that teaches more.
_LARGE_ENOUGH = 0.1
# A pair must lie so many times as far from the overall loss as each of its parts does.
_WORTH_A_PAIR = 1.3
# About so many nearly separate pieces of a weak range each have a chance to find a lucky partner.
_PIECES = 5
# The test is rough, so it passes segments that fall this far short, in standard errors.
_MARGIN = 0.3


@dataclass(frozen=True)
class Screen:
    allowance: Allowance
    # The sums over all rows, and the variance of one row's loss.
    total: Array
    variance: float
    # As `Loss` has them.
    is_share: bool
    paired: bool

    def singles(self, feature: Feature, sums: Array) -> Iterator[Candidate]:
        shares = feature.shares * self.allowance.for_single
        found = self._promising([feature], sums, shares)
        if not len(found.places):
            return
        excess, chosen = (found.gaps * found.weights).round(6), dict(found.best_apart(5))
        excess[found.weights > LARGEST_SHARE * self.total[0]] = 0
        broadest = int(excess.argmax())
        chosen.setdefault(broadest, found.priorities[broadest])
        for at, priority in chosen.items():
            place = int(found.places[at])
            yield Candidate((Condition(feature, place),), shares[place], priority, excess[at])

    def pairs(self, one: Levelled, other: Levelled, table: Array) -> Iterator[Candidate]:
        """`table` has the sums for each level of the one and of the other."""
        sums = (one.members @ table @ other.members.T).reshape(3, -1)
        shares = np.outer(one.shares, other.shares).ravel() * self.allowance.for_pair
        found = self._promising([one, other], sums, shares)
        if not len(found.places):
            return
        firsts, seconds = found.conditions
        one_by_one = table.sum(axis=2) @ one.members.T, table.sum(axis=1) @ other.members.T
        # For each side: its feature, each pair's condition there, and the share of its partner.
        sides = (one, firsts, other.shares[seconds]), (other, seconds, one.shares[firsts])
        leads, adds = [], np.ones(len(firsts), bool)
        for singles, (feature, own, partner_shares) in zip(one_by_one, sides, strict=True):
            part, tries = singles[:, own], _PIECES if isinstance(feature, Ranges) else 1
            lead = self.lead(sums[:, found.places], part)
            needed = self._needed_over(part, feature.shares[own], partner_shares / tries)
            adds &= (lead > needed) & (found.gaps > _WORTH_A_PAIR * self._gap(part))
            leads.append((lead, needed))
        kept = np.flatnonzero(adds)
        for position, priority in found.only(kept).best_apart(2):
            at = kept[position]
            conditions = Condition(one, int(firsts[at])), Condition(other, int(seconds[at]))
            own_leads = tuple((float(lead[at]), float(needed[at])) for lead, needed in leads)
            yield Candidate(conditions, shares[found.places[at]], priority, leads=own_leads)

    def lead(self, inside: Array, whole: Array) -> Array:
        """By about how many standard errors the loss inside lies above that in the rest of the whole."""
        outside = whole - inside if self.paired else np.maximum(whole - inside, 0)
        (rate, rows), (other_rate, other_rows) = _rate_and_rows(inside, whole), _rate_and_rows(outside, whole)
        if not self.is_share:
            precision = share(rows * other_rows, rows + other_rows) / self.variance
            return np.asarray((rate - other_rate) * np.sqrt(precision))
        # A likelihood ratio, since a plain z overrates a few errors in a small segment.
        pooled = share(rate * rows + other_rate * other_rows, rows + other_rows)
        gain = rows * _divergence(rate, pooled) + other_rows * _divergence(other_rate, pooled)
        # A loss between 0 and 1 varies less than one that is only ever 0 or 1.
        narrower = max(1, self._overall * (1 - self._overall) / self.variance)
        return np.asarray(np.sign(rate - other_rate) * np.sqrt(2 * np.maximum(gain, 0) * narrower))

    @property
    def _overall(self) -> float:
        return float(self.total[1] / self.total[0])

    def _gap(self, sums: Array) -> Array:
        return np.asarray(share(sums[1], sums[0]) - self._overall)

    def _needed(self, shares: Array | float) -> Array:
        """The lead that a segment with this share of the allowance needs."""
        return np.asarray(-ndtri(self.allowance.alpha * shares))

    def _needed_over(self, part: Array, own_shares: Array, partner_shares: Array) -> Array:
        """The lead that a pair needs over the rest of one of its parts."""
        is_weak = self.lead(part, self.total[:, None]) > self._needed(own_shares * self.allowance.for_single)
        # Where a part is weak by itself, the best of its many partners would seem to add to it by chance.
        among_partners = self._needed(partner_shares / self.allowance.features)
        return np.where(is_weak, among_partners, self._needed(1.0))

    def _promising(self, features: Sequence[Feature], sums: Array, shares: Array) -> Promising:
        weight, lost, square = sums
        # With two models, a segment must be worse than the baseline even where the overall change is a gain.
        excess = lost - weight * max(self._overall, 0)
        # Most fail this cheap test, and are spared the logarithms.
        stands_out = (excess > 0) & (excess * excess > self.variance * square)
        at = np.flatnonzero(stands_out & self._is_sized(sums, alone=len(features) == 1))
        if not len(at):
            return Promising(features, at, at, at, at)
        leads, needed = self.lead(sums[:, at], self.total[:, None]), self._needed(shares[at]) - _MARGIN
        passed = leads > needed
        at = at[passed]
        # The part of the gap that chance cannot explain.
        proven = excess[at] / weight[at] * (1 - needed[passed] / leads[passed])
        priorities = proven * np.minimum(weight[at] / self.total[0], _LARGE_ENOUGH) ** 0.25
        # Rounded, so that the order in which the rows were summed breaks no ties.
        return Promising(features, at, priorities.round(12), self._gap(sums[:, at]), weight[at])

    def _is_sized(self, sums: Array, *, alone: bool) -> Array:
        (weight, lost, square), (all_weight, all_lost, _) = sums, self.total
        small_enough = weight <= LARGEST_SHARE * all_weight
        if alone:
            stark = 2 * (all_lost - lost) * weight < lost * (all_weight - weight)
            small_enough |= stark & (weight <= LARGEST_STARK_SHARE * all_weight)
        return np.asarray(small_enough & (weight * weight >= (FEWEST_ROWS - 1e-6) * square))


def _rate_and_rows(sums: Array, whole: Array) -> tuple[Array, Array]:
    """The mean loss, and the rows of equal weight that would be as much evidence."""
    weight, lost, square = sums
    # Rounding may leave an empty rest a trace of weight.
    return share(lost, weight), np.where(weight > 1e-9 * whole[0], share(weight**2, square), 0)


def _divergence(rate: Array, other: Array) -> Array:
    """Kullback and Leibler's, between two coins."""
    rate, other = rate.clip(0, 1), other.clip(1e-12, 1 - 1e-12)
    return np.asarray(xlogy(rate, rate / other) + xlogy(1 - rate, (1 - rate) / (1 - other)))
