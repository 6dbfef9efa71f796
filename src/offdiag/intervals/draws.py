"""Seeded draws of what the matrix may really be, where a judge stands in for most true labels.

They are from the posterior under Jeffreys' prior in each stratum. The strata's sizes are drawn too, so that an
interval also covers the sampling of the rows. docs/judges.md gives the reasons.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, run_starts, share
from offdiag.errors import InputError, option
from offdiag.intervals.limits import Limits, quantile
from offdiag.intervals.resampling import SEED
from offdiag.intervals.significance import two_sided
from offdiag.metrics.counts import Counts
from offdiag.tally.outcomes import Outcomes
from offdiag.tally.strata import FEWEST_LABELS, Strata
from offdiag.tally.table import Table, number_rows

MOST_DRAWS = 4000
FEWEST_DRAWS = 200
MOST_VALUES = 1_000_000
# The fewest draws of so many cells take about 2 GB.
MOST_CELLS = 400_000
# Strata that bear on the same question share this many whole priors, so that many cannot outweigh the labels.
PRIORS = 2
# For one class, the strata that do not name it are taken together if there are more than this.
MOST_APART = 8


@dataclass(frozen=True)
class Spread:
    """A number's quantiles, against the normal's. Past the last that the draws can show, they go on in a line."""

    normal: Array
    quantiles: Array
    variance: float

    @classmethod
    def of(cls, draws: Array, value: float) -> Spread | None:
        """The prior pulls the draws away from the value, so the far side is stretched by as much. None if few count."""
        from scipy.special import ndtr

        draws = draws[np.isfinite(draws)]
        if len(draws) < FEWEST_DRAWS / 2:
            return None
        furthest = quantile(1 - 20 / len(draws))
        normal = np.linspace(-furthest, furthest, 21)
        quantiles = np.quantile(draws, ndtr(normal))
        pull = quantiles[10] - value
        quantiles = quantiles - np.where(normal * pull <= 0, pull, 0)
        slopes = (quantiles[[3, -1]] - quantiles[[0, -4]]) / (normal[3] - normal[0])
        ends = quantiles[[0, -1]] + slopes * (-40, 40)
        normal = np.concatenate([[-furthest - 40], normal, [furthest + 40]])
        return cls(normal, np.concatenate([ends[:1], quantiles, ends[1:]]), float(draws.var()))

    def limits(self, level: float) -> Limits:
        low, high = np.interp([-quantile(level), quantile(level)], self.normal, self.quantiles).tolist()
        return low, high

    @property
    def p_value(self) -> float:
        """1 less the level at which the limits reach 0."""
        if self.quantiles[len(self.quantiles) // 2] == 0:
            return 1.0
        return two_sided(float(np.interp(0, self.quantiles, self.normal)))


def _varied(random: np.random.Generator, mass: Array, square: Array, draws: int) -> Array:
    """Each total weight as another sample of rows might have had it."""
    return random.standard_gamma(share(mass * mass, square), (draws, len(mass))) * share(square, mass)


def _prior_shares(parts: Array, labels: Array) -> tuple[Array, Array]:
    """How much of a whole prior each stratum gets, and by what factor its labels' variance grows to make up.

    `parts` is how much each one matters. With no prior, the posterior's variance is (n - 1) / (n + 1) of the true one.
    """
    prior = np.where(labels < 3, 1, np.minimum(1, PRIORS * parts))
    return prior, np.where(labels < 3, 1, share(labels, labels - 2 * (1 - prior)))


def summed(draws: Array, groups: Array, size: int) -> Array:
    """Adds up the columns of each group."""
    order = groups.argsort(kind="stable")
    starts = run_starts(groups[order])
    totals = np.zeros((len(draws), size))
    if len(groups):
        totals[:, groups[order[starts]]] = np.add.reduceat(draws[:, order], starts, axis=1)
    return totals


def _in_step(unseen: Array, outcomes: Outcomes, few: Array, random: np.random.Generator) -> None:
    """Makes the priors of the groups with `few` labels favour the same model in each draw.

    Left independent, they would cancel out, though a model that is right in one such group is often right in all.
    """
    meanings, predicted = outcomes.meanings, outcomes.strata.named[:, 1:]
    right = predicted[meanings.keys["stratum"]] == meanings.keys["truth"][:, None]
    who_is_right = np.zeros(len(outcomes.group), np.intp)
    who_is_right[meanings.keys["outcome"]] = right @ (1 << np.arange(right.shape[1]))
    for who in range(1 << right.shape[1]):
        chosen = few[outcomes.group] & (who_is_right == who)
        unseen[:, chosen] = np.sort(unseen[:, chosen], axis=0)[random.permutation(len(unseen))]


def cell_draws(outcomes: Outcomes, pred_keys: list[str]) -> tuple[dict[str, Array], Array]:
    """The keys of every cell that may have rows, and a row of their weights for each draw."""
    strata, meanings, random = outcomes.strata, outcomes.meanings, np.random.default_rng(SEED)
    labelled, everyone, group = strata.labelled, strata.everyone, strata.group
    home, stratum, outcome = labelled.keys["stratum"], meanings.keys["stratum"], meanings.keys["outcome"]
    if len(meanings) > MOST_CELLS:
        raise InputError(
            f"The judge and the predictions give {len(strata):,} different sets of answers, too many to find intervals "
            f"for. Merge some classes, or pass {option('interval', None)}."
        )
    draws = min(MOST_DRAWS, max(FEWEST_DRAWS, MOST_VALUES // (len(meanings) + len(labelled))))
    group_mass = np.bincount(group, everyone.mass)
    parts = np.maximum(group_mass / group_mass.sum(), 1 / len(group_mass))
    prior, inflation = _prior_shares(parts, np.bincount(group, strata.labels))
    row_weight = np.bincount(group, everyone.square) / group_mass
    stands_for = np.bincount(group, everyone.mass * strata.stands_for) / group_mass

    seen = _varied(random, labelled.mass, labelled.square * inflation[group[home]], draws)
    unseen = random.standard_gamma(outcomes.prior * prior[outcomes.group], (draws, len(outcomes.group)))
    _in_step(unseen, outcomes, np.bincount(group, strata.labels) < FEWEST_LABELS, random)
    unseen *= (row_weight * inflation)[outcomes.group]
    evidence = summed(seen * strata.stands_for[home], outcomes.of_labelled, len(outcomes.group))
    evidence += unseen * stands_for[outcomes.group]
    shares = share(evidence, summed(evidence, outcomes.group, len(group_mass))[:, outcomes.group])
    guessed = _varied(random, strata.unlabelled.mass, strata.unlabelled.square, draws)[:, stratum] * shares[:, outcome]
    guessed += unseen[:, outcome] * (everyone.mass / group_mass[group])[stratum]

    stratum = np.concatenate([home, stratum])
    keys = {"truth": np.concatenate([labelled.keys["truth"], meanings.keys["truth"]])}
    keys |= {key: strata.key(key)[stratum] for key in pred_keys}
    cells, examples = number_rows(list(keys.values()))
    weights = summed(np.hstack([seen, guessed * meanings.values["part"]]), cells, len(examples))
    return {key: column[examples] for key, column in keys.items()}, weights


def class_draws(strata: Strata, index: int, pred_keys: list[str]) -> tuple[Array, Array, list[Counts]]:
    """Draws of one class against the rest: its weight, that of all the rows, and each model's counts.

    No other class lends its labels to the strata that name this one, since a judge may fail on just one class.
    """
    random, labelled, everyone = np.random.default_rng(SEED), strata.labelled, strata.everyone
    draws = MOST_DRAWS if strata.class_count <= 50 else MOST_DRAWS // 4
    kind = (strata.named == index) @ (1 << np.arange(strata.named.shape[1]))
    many = len(np.unique(strata.group[kind == 0])) > MOST_APART
    part, examples = number_rows([kind, np.where(many & (kind == 0), -1, strata.group)])
    parts = Table({"part": part}, everyone.values).grouped()

    home, own = labelled.keys["stratum"], labelled.keys["truth"] == index
    # Each label stands for its share of its group's rows.
    weights, group = strata.stands_for[home], strata.group[home]
    weights = (
        weights * np.bincount(strata.group, everyone.mass)[group] / np.bincount(group, weights * labelled.mass)[group]
    )
    total, hits, squares = (
        np.bincount(part[home], amounts, len(parts))
        for amounts in (weights * labelled.mass, weights * labelled.mass * own, weights**2 * labelled.square)
    )
    labels, rate = share(total * total, squares), share(hits, total).clip(max=1)
    prior, inflation = _prior_shares(parts.mass / np.bincount(kind, everyone.mass)[kind[examples]], labels)
    labels = labels / inflation
    rates = random.beta(labels * rate + prior / 2, labels * (1 - rate) + prior / 2, (draws, len(parts)))
    row_weight = parts.square / parts.mass
    sizes = _varied(random, parts.mass + prior * row_weight, parts.square + prior * row_weight**2, draws)

    true, n = sizes * rates, sizes.sum(axis=1)
    support, counts = true.sum(axis=1), []
    for key in pred_keys:
        said = strata.key(key)[examples] == index
        tp, predicted = true[:, said].sum(axis=1), sizes[:, said].sum(axis=1)
        counts.append(Counts(tp, support, predicted, n, noise=1e-12 * math.fsum(parts.mass)))
    return support, n, counts
