"""Populations with known answers, from which test sets are drawn."""

from dataclasses import dataclass, field

import numpy as np

import offdiag as od
from benchmarks.data import class_shares


@dataclass(frozen=True)
class World:
    """Two models that score the same rows. Each sees the true class through shared and private noise."""

    name: str
    rows: int
    classes: int
    skill: float
    new_skill: float | None = None
    long_tail: bool = False
    # Every class has the same number of rows, by design.
    even: bool = False
    multilabel: bool = False
    scored: bool = False
    # Rounds the logits, which makes ties.
    tied: bool = False
    # Above 1 the probabilities are overconfident; at 1 they are calibrated.
    sharpness: float = 1.0
    weighted: bool = False
    cluster_size: int = 1
    options: dict = field(default_factory=dict)

    def draw(self, random, rows=None):
        """The truth, both models' outputs, and the other columns."""
        rows = rows or self.rows
        shares = class_shares(self.classes, self.long_tail)
        if self.multilabel:
            truth = hot = random.random((rows, self.classes)) < shares * 1.5 * 2 * random.random((rows, 1))
        else:
            truth = np.arange(rows) % self.classes if self.even else random.choice(self.classes, rows, p=shares)
        columns, ease = {}, np.ones(rows)
        if self.weighted:
            columns["sample_weight"] = random.lognormal(sigma=0.8, size=rows)
            ease = np.where(columns["sample_weight"] > 1.5, 0.7, 1.1)
        groups = np.arange(rows) // self.cluster_size
        if self.cluster_size > 1:
            columns["cluster"] = groups
        outputs = []
        if self.scored or self.multilabel:
            hot = hot if self.multilabel else truth[:, None] == np.arange(self.classes)
            shared = random.normal(size=(groups[-1] + 1, self.classes))[groups]
        else:
            shared = random.normal(size=groups[-1] + 1)[groups]
        for skill in (self.skill, self.new_skill or self.skill):
            # A cluster's rows share noise, and so each model has its own luck with each cluster.
            own = random.normal(size=(groups[-1] + 1, *shared.shape[1:]))[groups]
            noise = 0.7 * shared + 0.4 * own + np.sqrt(0.35) * random.normal(size=shared.shape)
            if self.scored or self.multilabel:
                logits = skill * (noise + skill * ease[:, None] * (hot - 0.5)) + np.log(shares)
                outputs.append((logits.round() if self.tied else logits) * self.sharpness)
            else:
                # Half of the errors go to the next class, so that the matrix has structure.
                wrong = np.where(random.random(rows) < 0.5, truth + 1, truth + random.integers(1, self.classes, rows))
                outputs.append(np.where(noise < skill * ease, truth, wrong % self.classes))
        return truth, outputs, columns

    def _given(self, output):
        if not (self.scored or self.multilabel):
            return "y_pred", output
        return "logits", output[:, 1] - output[:, 0] if self.classes == 2 else output

    def _options(self):
        costs = {"fp": 1, "fn": 5} if self.multilabel else {(1, 0): 5}
        weights = {at: 1 + at % 3 for at in range(self.classes)}
        return {"labels": range(self.classes), "costs": costs, "class_weight": weights} | self.options

    def report(self, drawn, **options):
        truth, outputs, columns = drawn
        return od.evaluate(truth, **dict([self._given(outputs[0])]), **columns, **self._options() | options)

    def difference(self, drawn, **options):
        truth, outputs, columns = drawn
        (keyword, old), (_, new) = map(self._given, outputs)
        return od.compare(truth, **{keyword: {"old": old, "new": new}}, **columns, **self._options() | options)

    def has_enough_rows(self, drawn):
        """Five rows in each class: below that, offdiag marks macro intervals as unreliable."""
        return (drawn[0].sum(axis=0) if self.multilabel else np.bincount(drawn[0], minlength=self.classes)).min() >= 5

    def draws(self, count):
        random = np.random.default_rng(1)
        while count:
            if self.has_enough_rows(drawn := self.draw(random)):
                count -= 1
                yield drawn

    def population(self):
        """So many rows that their values stand in for the truth."""
        rows = max(40 * self.rows, 1_000_000) if self.scored or self.multilabel else max(200 * self.rows, 4_000_000)
        return self.draw(np.random.default_rng(0), min(rows, 10_000_000))
