"""One model's truth against its predictions, and how strongly they speak for another reading."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.inputs.layout import of_model
from offdiag.tally.state import State

# In standard errors. Chance reaches it about once in 30,000 evaluations.
STRONG_EVIDENCE = 4


@dataclass(frozen=True)
class Sides:
    """One model's cells, with codes that index `values`. The code -1 or -2 is a prediction of no class."""

    values: Array
    truth: Array
    pred: Array
    counts: Array

    @classmethod
    def of(cls, state: State, model: int) -> Sides:
        cells = state.table("cells", model)
        assert cells is not None
        return cls(state.vocab["class"], cells.keys["truth"], cells.keys[of_model("pred", model)], cells.count)

    def lead_over_chance(self) -> float:
        """How far the right rows exceed what unrelated predictions would give, in standard errors."""
        rows, right, by_chance = self._totals()
        spread = math.sqrt(max(by_chance * (1 - by_chance / rows), 0))
        return (right - by_chance) / spread if spread else 0.0

    def kappa(self) -> float:
        rows, right, by_chance = self._totals()
        return (right - by_chance) / (rows - by_chance) if rows > by_chance else 0.0

    def _totals(self) -> tuple[float, float, float]:
        """All the rows, the right ones, and how many unrelated predictions would get right."""
        rows = float(self.counts.sum())
        by_chance = float(np.bincount(self.truth, self.counts, len(self.values) + 2)[self.pred] @ self.counts) / rows
        return rows, float(self.counts[self.truth == self.pred].sum()), by_chance

    def knows_all_but(self, code: int) -> bool:
        """Whether the model has learnt the other classes, so that it would have predicted this one if it could."""
        rest = self.truth != code
        others = Sides(self.values, self.truth[rest], self.pred[rest], self.counts[rest])
        if not rest.any() or self.counts[~rest].sum() < 2 or not np.isin(others.truth, self.pred).all():
            return False
        return others.lead_over_chance() > 3

    def far_better(self, reading: Mapping[Label, Label], *, suspected: bool) -> bool:
        """Whether the model is far more accurate if each prediction means what `reading` maps it to.

        Where the classes alone make the reading `suspected`, a large gain is enough, on however few rows.
        """
        labels = self.values.tolist()
        code = {label: at for at, label in enumerate(labels)}
        meant = np.array([*(code.get(reading.get(label, label), -1) for label in labels), -1, -1])[self.pred]
        rows = float(self.counts.sum())
        as_read, otherwise = (float(self.counts[self.truth == pred].sum()) for pred in (self.pred, meant))
        if suspected and otherwise - as_read >= rows / 2:
            return True
        true_totals = np.bincount(self.truth, self.counts, len(labels) + 1)
        by_chance = float(true_totals[meant] @ self.counts) / rows
        beats_chance = otherwise - by_chance > STRONG_EVIDENCE * math.sqrt(by_chance * (1 - by_chance / rows))
        beats_plain = otherwise - as_read > STRONG_EVIDENCE * math.sqrt(otherwise + as_read)
        rival = max(as_read, by_chance)
        return beats_chance and beats_plain and otherwise - rival > min(rival, rows - rival) / 4
