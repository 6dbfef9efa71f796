"""Rows that a judge and the models answer alike are a stratum. Its few true labels speak for all its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, share
from offdiag.lazy import cached_property
from offdiag.tally.table import Table, number_rows

# In place of a class: for a row that nobody labelled, and for an answer that is no class.
NO_CLASS = -1
# Strata with fewer true labels than this share them, where there are at least FEWEST_POOLED of one kind.
FEWEST_LABELS = 5
FEWEST_POOLED = 3
# Weights that leave a label less than this share of its worth are uneven, and then need this many labels' worth.
EVEN_WEIGHTS = 0.98
ENOUGH_FOR_WEIGHTS = 300


@dataclass(frozen=True)
class Strata:
    # Its keys are "truth", "judge" and `pred_keys`. Those of classes are positions among them.
    table: Table
    pred_keys: Sequence[str]
    # The class that each code of "judge" spells, with the code of a missing verdict last.
    verdict_classes: Array
    class_count: int

    @cached_property
    def _numbered(self) -> tuple[Array, Array]:
        verdicts = self.table.keys["judge"]
        return number_rows(
            [self.verdict_classes[verdicts], verdicts, *map(self.table.keys.__getitem__, self.pred_keys)]
        )

    def __len__(self) -> int:
        return len(self._numbered[1])

    def key(self, name: str) -> Array:
        """Each stratum's verdict, or one model's prediction."""
        return self.table.keys[name][self._numbered[1]]

    @cached_property
    def named(self) -> Array:
        """A row for each stratum: the class that the judge names, then those that the models do."""
        named = np.column_stack([self.verdict_classes[self.key("judge")], *map(self.key, self.pred_keys)])
        return np.where(named < self.class_count, named, NO_CLASS)

    @cached_property
    def roles(self) -> Array:
        """Who agrees with whom: in place of each class in `named`, the first column that names it."""
        first = (self.named[:, :, None] == self.named[:, None, :]).argmax(axis=2)
        return np.where(self.named == NO_CLASS, NO_CLASS, first)

    @cached_property
    def labelled(self) -> Table:
        """The rows that have a true label, by "stratum" and "truth"."""
        truth = self.table.keys["truth"]
        entries = Table({"stratum": self._numbered[0], "truth": truth}, self.table.amounts)
        return entries.take(truth != NO_CLASS).grouped()

    def _sums(self, amounts: Array) -> Array:
        return np.bincount(self._numbered[0], amounts, len(self))

    @cached_property
    def everyone(self) -> Table:
        """An entry for each stratum, of all its rows."""
        return self._by_stratum(np.ones(len(self.table)))

    @cached_property
    def unlabelled(self) -> Table:
        """An entry for each stratum, of its rows without a true label."""
        return self._by_stratum(self.table.keys["truth"] == NO_CLASS)

    def _by_stratum(self, chosen: Array) -> Table:
        amounts = {"count": self.table.count, "weight": self.table.mass, "square": self.table.square}
        return Table({"stratum": np.arange(len(self))}, {name: self._sums(x * chosen) for name, x in amounts.items()})

    @cached_property
    def labels(self) -> Array:
        """How many true labels each stratum has."""
        return self.everyone.count - self.unlabelled.count

    @cached_property
    def uneven_weights(self) -> str | None:
        """Why the intervals may be too narrow: heavy rows may differ from the rest, and few of them get a label."""
        rows = self.everyone
        worth = share(rows.mass**2, rows.count).sum() / rows.square.sum()
        if worth < EVEN_WEIGHTS and worth * self.labels.sum() < ENOUGH_FOR_WEIGHTS:
            return "the weights are uneven, and too few of the heavy rows have a true label"
        return None

    @cached_property
    def group(self) -> Array:
        """Numbers the sets of strata that share their labels. Most are a set by themselves."""
        rows = self.everyone.count
        expected = rows * self.labels.sum() / rows.sum()
        small = np.maximum(self.labels, expected) < FEWEST_LABELS
        kind = number_rows(list(self.roles.T))[0]
        pooled = small & (np.bincount(kind, small)[kind] >= FEWEST_POOLED)
        return number_rows([np.where(pooled, len(self) + kind, np.arange(len(self)))])[0]

    @cached_property
    def stands_for(self) -> Array:
        """In each stratum, how many rows there are to a true label, by the way that the labelled rows were drawn."""
        verdict = number_rows([self.key("judge")])[0]
        rows, labels = np.bincount(verdict, self.everyone.count), np.bincount(verdict, self.labels)
        overall = rows.sum() / max(labels.sum(), 1)
        # Rates that differ only by chance would add noise, and leave out the verdicts that got no label.
        if even_labelling(np.zeros(len(rows), np.intp), rows, labels) > 0.01:
            return np.full(len(self), overall)
        return np.where(labels > 0, share(rows, labels), overall)[verdict]


def even_labelling(sets: Array, rows: Array, labels: Array) -> float:
    """The p-value for "within each set, every entry's rows were as likely to be labelled"."""
    from scipy.special import chdtrc

    rate = share(np.bincount(sets, labels), np.bincount(sets, rows))
    expected = rows * rate[sets]
    # The chi-squared law fails for entries that expect few labels, so those of a set are taken together.
    merged = number_rows([sets, np.where(expected < 2, -1, np.arange(len(rows)))])
    variance = np.bincount(merged[0], expected) * (1 - rate[sets[merged[1]]])
    usable = variance >= 1
    squares = share(np.bincount(merged[0], labels - expected) ** 2, variance.clip(1))
    freedom = int(np.count_nonzero(variance) - np.count_nonzero((rate > 0) & (rate < 1)))
    return float(chdtrc(freedom, squares.sum())) if freedom > 0 and usable.any() else 1.0
