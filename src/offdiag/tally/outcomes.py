"""What the truth of an unlabelled row may be, and the matrix that follows from the true labels' shares of each.

An outcome belongs to one group of strata. It is "the class that the judge names", "the class that a model names", or
some other class. Said so, it means the same in all the strata of a group, whatever classes they name.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, share
from offdiag.tally.strata import NO_CLASS, Strata
from offdiag.tally.table import Table

# A stratum's rows are spread over at most so many classes that neither its labels nor its answers name.
MOST_OTHERS = 6
# Its multiples spread evenly between 0 and 1.
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Outcomes:
    strata: Strata
    # For each outcome: its group, its rows in Jeffreys' prior, and its weight if the group has no label.
    group: Array
    prior: Array
    fallback: Array
    # The outcome of each entry of `strata.labelled`.
    of_labelled: Array
    # By "stratum", "outcome" and "truth": the "part" of that outcome's rows which are of that class.
    meanings: Table

    def shares(self) -> Array:
        """Each outcome's share of its group."""
        labelled = self.strata.labelled
        weights = labelled.mass * self.strata.stands_for[labelled.keys["stratum"]]
        seen = np.bincount(self.of_labelled, weights, len(self.group))
        seen = np.where(np.bincount(self.group, seen)[self.group] > 0, seen, self.fallback)
        return share(seen, np.bincount(self.group, seen)[self.group])

    def corrected(self, pred_keys: list[str]) -> Table:
        """The cells of all the rows, as weights. Their counts are still those of the true labels."""
        strata, meanings, labelled = self.strata, self.meanings, self.strata.labelled
        guessed = strata.unlabelled.mass[meanings.keys["stratum"]] * self.shares()[meanings.keys["outcome"]]
        stratum, truth = (np.concatenate([labelled.keys[key], meanings.keys[key]]) for key in ("stratum", "truth"))
        weight = np.concatenate([labelled.mass, guessed * meanings.values["part"]])
        values = {
            "count": np.concatenate([labelled.count, np.zeros(len(meanings), np.int64)]),
            "weight": weight,
            "square": weight * share(strata.everyone.square, strata.everyone.mass)[stratum],
        }
        keys = {"truth": truth} | {key: strata.key(key)[stratum] for key in pred_keys}
        cells = Table(keys, values).take(weight > 0).grouped()
        # A row of a cell cannot weigh more than the cell.
        return Table(cells.keys, {**cells.values, "square": np.minimum(cells.square, cells.mass**2)})


def outcomes_of(strata: Strata) -> Outcomes:
    labelled, roles = strata.labelled, strata.named.shape[1]
    truth, home = labelled.keys["truth"], labelled.keys["stratum"]
    matches = strata.named[home] == truth[:, None]
    role = np.where(matches.any(axis=1), matches.argmax(axis=1), NO_CLASS)
    class_mass = np.bincount(truth, labelled.mass * strata.stands_for[home], strata.class_count)
    common = _commonest(strata, class_mass, MOST_OTHERS + roles)
    usual = _usual_shares(strata, class_mass)
    of_labelled = np.zeros(len(labelled), np.intp)
    facts: list[tuple[int, float, float]] = []
    meanings: list[tuple[Array, ...]] = []
    groups = int(strata.group.max()) + 1
    each_group = zip(_split(strata.group, groups), _split(strata.group[home], groups), strict=True)
    for group, (members, entries) in enumerate(each_group):
        named, strays = strata.named[members], entries[role[entries] == NO_CLASS]
        # With no label to go by, a verdict that is a class is as good as a prediction.
        has_verdict = named[0, 0] != NO_CLASS
        for own in np.flatnonzero(strata.roles[members[0]] == np.arange(roles)):
            of_labelled[entries[role[entries] == own]] = len(facts)
            meanings.append((members, np.full(len(members), len(facts)), named[:, own], np.ones(len(members))))
            facts.append((group, 0.5, 1.0))
        if len(members) == 1:
            others = np.setdiff1d(np.concatenate([truth[strays], common]), named)
            of_labelled[strays] = len(facts) + others.searchsorted(truth[strays])
            meanings.append((members.repeat(len(others)), len(facts) + np.arange(len(others)), others, others * 0 + 1))
            likely = share(class_mass[others], class_mass[others].sum()) if class_mass.any() else np.ones(len(others))
            facts += [(group, 0.5 / len(others), 0 if has_verdict else weight) for weight in likely.tolist()]
        elif len((found := _other_classes(named, labelled.take(strays), usual, common))[0]):
            of_labelled[strays] = len(facts)
            meanings.append((members[found[0]], np.full(len(found[0]), len(facts)), *found[1:]))
            facts.append((group, 0.5, 0 if has_verdict else 1.0))
    stratum, outcome, classes, part = map(np.concatenate, zip(*meanings, strict=True))
    table = Table({"stratum": stratum, "outcome": outcome, "truth": classes}, {"part": part})
    group_of, prior, fallback = map(np.array, zip(*facts, strict=True))
    return Outcomes(strata, group_of, prior, fallback, of_labelled, table)


def _split(groups: Array, size: int) -> list[Array]:
    """The positions of each group's members."""
    return np.split(groups.argsort(kind="stable"), np.bincount(groups, minlength=size).cumsum()[:-1])


def _commonest(strata: Strata, class_mass: Array, most: int) -> Array:
    """Some classes that a row might have, leaving out those that are only declared."""
    occurs = class_mass > 0
    occurs[strata.named[strata.named != NO_CLASS]] = True
    order = np.lexsort((-class_mass, ~occurs))
    return order[: min(most, max(2, int(occurs.sum())))]


def _other_classes(named: Array, seen: Table, usual: Array, common: Array) -> tuple[Array, Array, Array]:
    """Shares "some other class" out in each stratum of a pool: gives a row of `named`, a class and its part.

    `seen` has the pool's labels of other classes, by "truth", and `usual` is each class's share of all the rows.
    """
    likely = np.bincount(seen.keys["truth"], seen.mass, len(usual))
    if len(usual) <= MOST_OTHERS:
        classes = np.broadcast_to(np.arange(len(usual)), (len(named), len(usual)))
        weights = likely[classes] * 1.0
    else:
        # Among many classes, one label says little of which it will be next time, so each gives one row to the rest.
        kept = likely - share(likely, np.bincount(seen.keys["truth"], seen.count, len(usual)))
        running = (kept + usual * (likely.sum() - kept.sum() or 1)).cumsum()
        # The strata take the classes in turn, which keeps the table small.
        turns = np.arange(1, 2 * len(named) + 1).reshape(-1, 2) * GOLDEN % 1
        classes, weights = running.searchsorted(turns * running[-1]), np.ones(turns.shape)
    classes = np.column_stack([classes, np.broadcast_to(common, (len(named), len(common)))])
    allowed = (classes[:, :, None] != named[:, None, :]).all(axis=2)
    weights = np.pad(weights, ((0, 0), (0, len(common)))) * allowed
    weights = np.where(weights.any(axis=1, keepdims=True), weights, allowed & np.isin(classes, common))
    parts = share(weights, weights.sum(axis=1, keepdims=True))
    rows, columns = parts.nonzero()
    return rows, classes[rows, columns], parts[rows, columns]


def _usual_shares(strata: Strata, class_mass: Array) -> Array:
    """Roughly each class's share of the rows: by the verdicts that name one, and a little by the true labels."""
    named = strata.named[:, 0] != NO_CLASS
    mass = np.bincount(strata.named[named, 0], strata.everyone.mass[named], strata.class_count) + class_mass / 10
    return share(mass, mass.sum()) if mass.any() else np.full(len(mass), 1 / len(mass))
