"""Whether a slice's rows are wrong more often than rows of the same kind in the other slices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.retraining import joint_freedom
from offdiag.lazy import cached_property
from offdiag.tally.table import Table, number_rows


@dataclass(frozen=True)
class Errors:
    """A table of rows, keyed by "slice", "kind", "wrong" and perhaps "cluster" and "run".

    Slices, kinds and runs count from 0. A kind is a true class, say. A pair is one kind in one slice. Every p-value
    is one-sided.
    """

    table: Table

    @cached_property
    def _numbered(self) -> tuple[Array, Array]:
        return number_rows([self.table.keys["slice"], self.table.keys["kind"]])

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """The slice and the kind of each pair that has rows."""
        return self.table.keys["slice"][self._numbered[1]], self.table.keys["kind"][self._numbered[1]]

    def _sums(self, amounts: Array) -> tuple[Array, Array]:
        """For each pair, the sum over its own entries, and over all those of its kind."""
        own, kinds = np.bincount(self._numbered[0], amounts), self.pairs[1]
        return own, np.bincount(kinds, own)[kinds]

    @cached_property
    def _surplus(self) -> Array:
        """For each entry, 1 if it is wrong, less the rate at which its kind is."""
        mass, wrong = self.table.mass, self.table.keys["wrong"]
        return wrong - (self._sums(mass * wrong)[1] / self._sums(mass)[1])[self._numbered[0]]

    @cached_property
    def _moments(self) -> tuple[Array, Array, Array]:
        """For each pair: its errors beyond those expected; their variance if slices do not differ; one row's reach."""
        table, (pair, _) = self.table, self._numbered
        part, (own, every) = np.divide(*self._sums(table.mass)), self._sums(table.square)
        spread = self._sums(table.square * self._surplus**2)[1] / every
        variance = spread * (own * (1 - part) ** 2 + np.maximum(every - own, 0) * part**2)
        heaviest = _greatest(pair, table.square / table.mass)
        reach = np.maximum(heaviest * (1 - part), _greatest(self.pairs[1], heaviest)[self.pairs[1]] * part)
        return self._sums(table.mass * self._surplus)[0], variance, reach if table.weighted else np.ones(len(part))

    @cached_property
    def testable(self) -> Array:
        """Whether each pair's kind also has rows elsewhere, and is neither always right nor always wrong."""
        return self._moments[1] > 0

    @cached_property
    def _plain(self) -> bool:
        return not self.table.weighted and "cluster" not in self.table.keys and self.table.total < 1e9

    @cached_property
    def _runs(self) -> int:
        return int(self.table.keys["run"].max()) + 1 if "run" in self.table.keys else 1

    def by_pair(self) -> Array:
        """Without weights or clusters, this is Fisher's exact test."""
        p_values = self._tested(np.arange(len(self.pairs[0])), self.pairs[1])
        if not self._plain:
            return p_values
        from scipy.stats import hypergeom

        rows, all_rows = self._sums(self.table.mass)
        errors, all_errors = self._sums(self.table.mass * self.table.keys["wrong"])
        # The exact tail is slow, so it replaces only those that could survive a correction for so many tests.
        odd = p_values < len(p_values) ** -0.5
        p_values[odd] = hypergeom.sf(errors[odd] - 1, all_rows[odd], all_errors[odd], rows[odd])
        return p_values

    def by_slice(self) -> Array:
        """Over all of a slice's kinds together, as in Cochran, Mantel and Haenszel's test."""
        if not self.pairs[1].any():
            return self.by_pair()
        return self._tested(self.pairs[0], np.zeros(self.pairs[0].max() + 1, np.intp))

    def _tested(self, test: Array, family: Array) -> Array:
        """`test` gives the test that each pair adds to, and `family` groups the tests that share their rows' kinds."""
        from scipy.special import gammainc

        excess, variance = (np.bincount(test, x * self.testable) for x in self._moments[:2])
        reach = _greatest(test, self._moments[2] * self.testable)
        # A normal tail would be too thin for a few rare errors. A Poisson's, in steps of the heaviest row, is not.
        expected, odd = share(variance, reach**2) / self._runs, (excess > 0) & (variance > 0)
        p_values = np.ones(len(excess))
        p_values[odd] = gammainc(expected[odd] + excess[odd] / reach[odd] / self._runs, expected[odd])
        if "cluster" in self.table.keys:
            return np.maximum(p_values, self._across_clusters(test, family, excess, variance))
        return p_values

    def _across_clusters(self, test: Array, family: Array, excess: Array, variance: Array) -> Array:
        """Student's t over a test's clusters, which are taken to vary at least as much as those of its family."""
        from scipy.special import stdtr

        table, of_entry = self.table, test[self._numbered[0]]
        unit, examples = number_rows([of_entry, table.keys["cluster"]])
        owner, mass = of_entry[examples], np.bincount(unit, table.mass)
        sums, clusters, weight = (
            np.bincount(unit, table.mass * self._surplus),
            np.bincount(owner),
            np.bincount(owner, mass),
        )
        as_rows = np.bincount(family[of_entry], table.square * self._surplus**2)
        inflation = np.maximum(1, share(np.bincount(family[owner], sums**2), as_rows))[family]
        residuals = np.bincount(owner, (sums - mass * (np.bincount(owner, sums) / weight)[owner]) ** 2)
        outside = 1 - weight / np.bincount(family, weight)[family]
        spread = np.maximum(residuals * outside**2 * share(clusters, clusters - 1), inflation * variance)
        freedom = np.minimum(clusters, np.bincount(family, clusters)[family] - clusters) - 1
        enough, freedom = freedom > 0, freedom.clip(1)
        if self._runs > 1:
            retraining = self._run_variance(of_entry)
            facts = zip(spread.tolist(), freedom.tolist(), retraining.tolist(), strict=True)
            freedom = np.array([joint_freedom(rows, own, [(runs, self._runs)]) for rows, own, runs in facts])
            spread = spread + retraining
        return np.where(enough, stdtr(freedom, -share(excess, np.sqrt(spread))), 1.0)

    def _run_variance(self, test_of_entry: Array) -> Array:
        """Of each test's excess of errors, from how much that differs between the runs."""
        keys, mass, runs = self.table.keys, self.table.mass, self._runs
        peers = number_rows([keys["kind"], keys["run"]])[0]
        surplus = keys["wrong"] - (np.bincount(peers, mass * keys["wrong"]) / np.bincount(peers, mass))[peers]
        by_run = np.bincount(test_of_entry * runs + keys["run"], mass * surplus).reshape(-1, runs)
        return by_run.var(axis=1, ddof=1) * runs  # type: ignore[no-any-return]


def _greatest(groups: Array, values: Array) -> Array:
    greatest = np.zeros(int(groups.max()) + 1)
    np.maximum.at(greatest, groups, values)
    return greatest
