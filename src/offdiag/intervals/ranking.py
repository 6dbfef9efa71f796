"""The influence of rows on ROC AUC and average precision."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from offdiag.arrays import Array, run_starts, share
from offdiag.inputs.layout import of_model
from offdiag.intervals.plain_precision import plain_average_precision
from offdiag.intervals.units import Influence, Parts, Units
from offdiag.kernels import kernel
from offdiag.kernels.threads import row_blocks, spread_out
from offdiag.lazy import cached_property
from offdiag.metrics.counts import averaged_step
from offdiag.metrics.kinds import Average, Ranking
from offdiag.metrics.scores import average_precision
from offdiag.tally.binning import edges_for
from offdiag.tally.placements import Placements, placements
from offdiag.tally.ranking import Slotted, slotted
from offdiag.tally.sample import Sample
from offdiag.tally.scored import Scored


@dataclass(frozen=True)
class Judged:
    """One class's result. `slopes` and `rows` hold the negative side and then the positive."""

    value: float
    slopes: Array
    positive_weight: float
    rows: tuple[float, float]
    slack: tuple[float, float]


@dataclass(frozen=True)
class RankingEvidence:
    sample: Sample
    model: int
    # Both None if the scores are binned.
    scored: Scored | None
    row_units: Units | None

    @cached_property
    def units(self) -> Units:
        if self.row_units:
            return self.row_units
        table = self.sample.raw("ranking")
        # Sorted by score column first, so that each column's entries lie together.
        return Units(table.grouped(dict.fromkeys(["column", *table.keys])))

    @cached_property
    def _column_of(self) -> dict[int, int]:
        """From a class's position to its score column. -1 is the class that a 1-D score speaks against."""
        classes, own = self.sample.classes, self.sample.score_columns(self.model)
        columns = {classes.position[label]: at for at, label in enumerate(own) if label in classes.position}
        if len(own) != 1:
            return columns
        counted = [at for at in range(classes.real) if classes.label(at) not in self.sample.options.ignore]
        return dict.fromkeys(counted, -1) | columns

    @cached_property
    def _rankings(self) -> list[Slotted]:
        """One for each score column."""
        if self.scored is not None:
            return _known_cells(self.scored, pooled=False)
        keys, kind = self.units.table.keys, self.sample.layout.models[self.model].kind
        assert kind is not None
        size = len(edges_for(self.sample.options.bins or 0, kind)) + 1
        slots = (keys[of_model("step", self.model)] + size * keys["hit"].astype(np.int32)).astype(np.int32)
        starts = keys["column"].searchsorted(np.arange(len(self.sample.score_columns(self.model)) + 1)).tolist()
        return [Slotted(slots[entries], size, entries) for entries in map(slice, starts, starts[1:])]

    @cached_property
    def _against(self) -> Slotted:
        if self.scored is None:
            return self._rankings[0].mirrored()
        assert isinstance(self.scored.truth, np.ndarray)
        rows = (~self.scored.truth).nonzero()[0]
        return slotted(-self.scored.ranked, rows, np.zeros(len(rows), np.intp))[0]

    def _ranking_of(self, index: int) -> Slotted:
        column = self._column_of[index]
        return self._against if column < 0 else self._rankings[column]

    def _judge(self, metric: Ranking, rankings: list[Slotted], units: Units, power: float) -> Judged | None:
        """The metric of these rankings, pooled. A pairwise one's slopes over m rows grow by (m / (m - 1)) ** power."""
        table = units.table

        def sides(amounts: Array) -> Array:
            return sum(np.array(ranking.sides(amounts)) for ranking in rankings)  # type: ignore[return-value]

        mass = sides(table.mass)
        negatives, positives = mass.sum(axis=1).tolist()
        if not positives or (metric.pairwise and not negatives):
            return None
        squares = sides(table.square).sum(axis=1).tolist() if table.weighted else (negatives, positives)
        rows = negatives**2 / (squares[0] or 1), positives**2 / squares[1]
        if not metric.pairwise and negatives:
            # One heavy negative among the positives moves precision as far as several of them do.
            rows = rows[0], max(1.0, min(rows[1], positives * negatives / squares[0]))
        ranked = metric.formula(mass[0], mass[1], self._row_weight)
        grown = [(m / max(m - 1, 1)) ** power if metric.pairwise else 1.0 for m in rows]
        slopes = np.concatenate([side * factor for side, factor in zip(ranked.slopes(), grown, strict=True)])
        slack = metric.slack(mass[0], mass[1]) if self.scored is None else (0.0, 0.0)
        return Judged(ranked.value, slopes, positives, rows, slack)

    @cached_property
    def _row_weight(self) -> float:
        table = self.units.table
        return float(table.square.sum() / table.mass.sum()) if table.weighted else 1.0

    def _parts(self, rankings: list[Slotted], slopes: list[Array], units: Units) -> Parts:
        changes = np.zeros(len(units.table))
        for ranking, own in zip(rankings, slopes, strict=True):
            covered = changes[ranking.entries]
            kernel.add_from_slot(ranking.slots, own, covered)
            changes[ranking.entries] = covered
        changes *= units.row_weight
        if self.scored is not None or units.clustered:
            # Undoes the jackknife's (n - 1) / n, which DeLong's variance does not have.
            factor = 1 if units.clustered else math.sqrt(units.size / max(units.size - 1, 1))
            return [(units, units.pooled(changes) * factor)]
        # Bins forget which scores shared a row, so each column is a part of its own. With one label a row,
        # no two positives share a row, so they make one part together.
        keys = units.table.keys
        alone = self.sample.task.decides_each_label or all(x.entries == rankings[0].entries for x in rankings)
        group = keys["column"] if alone else np.where(keys["hit"] > 0, -1, keys["column"])
        order = np.argsort(group, kind="stable")
        pieces = np.split(order, run_starts(group[order])[1:])
        return [(Units(units.table.take(piece), whole=False), changes[piece]) for piece in pieces]

    def of_class(self, metric: Ranking, index: int) -> Influence:
        scored, units = self.scored, self.units
        if index not in self._column_of:
            return Influence(math.nan, units)
        if scored and scored.values.ndim == 1 and units.plain and not units.table.amounts:
            if metric.pairwise:
                return self._plain_auc(metric, index)
            if metric is average_precision and self._column_of[index] == 0:
                parts = partial(self._each_rows_change, metric, index)
                return plain_average_precision(scored.values, scored.is_hit(0), units, parts)
        return self._single(metric, [self._ranking_of(index)])

    def _each_rows_change(self, metric: Ranking, index: int) -> Parts:
        return self._single(metric, [self._ranking_of(index)]).parts()

    def _single(self, metric: Ranking, rankings: list[Slotted]) -> Influence:
        judged = self._judge(metric, rankings, self.units, 0.5) if rankings else None
        if judged is None:
            return Influence(math.nan, self.units)
        step = _auc_step(judged.rows) if metric.pairwise else 1 / judged.rows[1]
        parts = partial(self._parts, rankings, [judged.slopes] * len(rankings), self.units)
        return Influence(judged.value, self.units, (0, 1), step, parts, slack=judged.slack, pairwise=metric.pairwise)

    @cached_property
    def _placements(self) -> Placements:
        assert self.scored is not None
        assert isinstance(self.scored.truth, np.ndarray)
        return placements(self.scored.values, self.scored.truth)

    def _plain_auc(self, metric: Ranking, index: int) -> Influence:
        """One unweighted column needs only its two sides sorted, not each row's place."""
        p, n, wins, positive_squares, negative_squares = self._placements
        if not p or not n:
            return Influence(math.nan, self.units)
        value = wins / p / n
        spreads = positive_squares / n**2 / p - value**2, negative_squares / p**2 / n - value**2
        variance = max(0.0, spreads[0]) / max(p - 1, 1) + max(0.0, spreads[1]) / max(n - 1, 1)
        parts = partial(self._each_rows_change, metric, index)
        return Influence(value, self.units, (0, 1), _auc_step((n, p)), parts, lambda: (0.0, variance), pairwise=True)

    def of_average(self, metric: Ranking, how: Average) -> Influence:
        classes = self.sample.classes
        chosen = [index for index in self._column_of if classes.included[index]]
        if -1 in self._column_of.values() and (metric.pairwise or how == "micro"):
            # One column ranks both classes equally well.
            return self.of_class(metric, classes.positive or 0)
        if how == "micro":
            return self._single(metric, self._pooled(sorted(self._column_of[index] for index in chosen)))
        return self._mean_over(metric, chosen, how)

    def _mean_over(self, metric: Ranking, indexes: list[int], how: Average) -> Influence:
        classes, units = self.sample.classes, self._balanced() if how == "ovo" else self.units
        rankings = {index: self._ranking_of(index) for index in indexes}
        entries = len(units.table) if self.scored else 0
        found = spread_out(
            lambda block: [(at, self._judge(metric, [rankings[at]], units, 1)) for at in indexes[block]],
            row_blocks(len(indexes), entries),
            len(indexes) * entries,
        )
        results = {index: judged for block in found for index, judged in block if judged}
        weights = np.array([judged.positive_weight if how == "weighted" else 1.0 for judged in results.values()])
        if how == "custom":
            importance = classes.spread("class_weight", self.sample.options.class_weight or (), 1.0, classes.included)
            weights *= importance[list(results)]
        if not weights.sum() > 0:
            return Influence(math.nan, units)
        shares = weights / weights.sum()
        value = float(shares @ [judged.value for judged in results.values()])

        def parts() -> Parts:
            slopes = [judged.slopes * part for judged, part in zip(results.values(), shares.tolist(), strict=True)]
            if how == "weighted":
                # A positive row that leaves also takes some of its class's weight.
                for own, judged in zip(slopes, results.values(), strict=True):
                    own[len(own) // 2 :] += (value - judged.value) / weights.sum()
            return self._parts([rankings[index] for index in results], slopes, units)

        step = averaged_step(shares, np.array([judged.rows[1] for judged in results.values()])) / (1 + metric.pairwise)
        down, up = (shares @ np.array([judged.slack for judged in results.values()])).tolist()
        return Influence(value, units, (0, 1), step, parts, slack=(down, up), pairwise=metric.pairwise)

    def _pooled(self, columns: list[int]) -> list[Slotted]:
        """These columns' rankings on common slots, which binned ones already have."""
        rankings = _known_cells(self.scored, pooled=True) if self.scored else self._rankings
        return [rankings[at] for at in columns]

    def _balanced(self) -> Units:
        """One-vs-one AUC is one-vs-rest AUC with every class given the same total weight."""
        table, truth, classes = self.units.table, self.sample.row_classes, self.sample.classes
        factors = share(classes.included, np.bincount(truth, table.mass, len(classes)))
        return Units(table.scaled(factors[truth]), truth)


def _known_cells(scored: Scored, *, pooled: bool) -> list[Slotted]:
    """Each column's ranking, of the rows whose truth is known."""
    rankings = slotted(scored.ranked, *scored.hits, pooled=pooled)
    return [ranking.among(scored.known_rows(at)) for at, ranking in enumerate(rankings)]


def _auc_step(rows: tuple[float, float]) -> float:
    return (rows[0] ** -2 + rows[1] ** -2) / (1 / rows[0] + 1 / rows[1]) / 2
