"""How often the intervals of span metrics hold. A sentence's difficulty is shared by its spans and by both models."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np

import offdiag as od
from benchmarks.coverage.figures import figures, grid

FLOOR = 93
POPULATION = 200_000
METRICS = ["f1_micro", "precision_micro", "recall_micro", "f1_macro", ("f1", "T0"), ("recall", "T0")]
METRICS += [("precision", "T1")]
# Each span has a slot of three tokens. It fills the first two, and an error of each kind rewrites them.
RIGHT, WRONG_TYPE, SHORTENED, MISSED = range(4)


@dataclass(frozen=True)
class SpanWorld:
    name: str
    sentences: int
    # The means of the spans in a sentence, and of the share of them that the first model gets wrong.
    spans: float
    error_rate: float
    # The lower, the more a sentence's spans are right or wrong together.
    evenness: float = 2.0
    types: int = 4
    weighted: bool = False

    def draw(self, random, sentences=None):
        """The true tags, those of two models, and the weights."""
        size = sentences or self.sentences
        slots = random.poisson(self.spans, size) + 1
        hardness = random.beta(self.evenness * self.error_rate, self.evenness * (1 - self.error_rate), size)
        chance, starts = hardness.repeat(slots), np.append(0, slots.cumsum())
        shares = 1 / np.arange(1, self.types + 1)
        kind = random.choice(self.types, len(chance), p=shares / shares.sum())
        # A sentence's first slot is empty, and there a model may invent a span.
        empty = np.isin(np.arange(len(chance)), starts)
        sides = [self._tags(kind, np.where(empty, MISSED, RIGHT), starts)]
        luck = random.random(len(chance))
        for skill in (1.0, 0.8):
            wrong = np.where(random.random(len(chance)) < 0.5, luck, random.random(len(chance))) < chance * skill
            fate = np.where(wrong, random.integers(1, 4, len(chance)), RIGHT)
            sides.append(self._tags(kind, np.where(empty & ~wrong, MISSED, fate), starts))
        return *sides, random.lognormal(0, 0.7, size) if self.weighted else None

    def _tags(self, kind, fate, starts):
        names = np.array(["O", *(f"{prefix}-T{at}" for at in range(self.types) for prefix in "BI")], object)
        begin = 1 + 2 * ((kind + (fate == WRONG_TYPE)) % self.types)
        codes = np.column_stack([begin * (fate != MISSED), (begin + 1) * (fate < SHORTENED), 0 * begin])
        tags = names[codes.ravel()].tolist()
        return [tags[first:end] for first, end in pairwise((3 * starts).tolist())]


WORLDS = [
    SpanWorld("50 sentences", 50, 2, 0.2),
    SpanWorld("300 sentences", 300, 1.6, 0.1),
    SpanWorld("300, 1% wrong", 300, 1.6, 0.01),
    SpanWorld("300, weighted", 300, 1.6, 0.1, weighted=True),
    SpanWorld("60 documents of 30 spans", 60, 30, 0.15, evenness=5),
]


def estimates(drawn, **options):
    """Each metric of the first model, and the second's gain in micro F1."""
    truth, old, new, weights = drawn
    result = od.compare(truth, {"old": old, "new": new}, task="spans", sample_weight=weights, **options)
    found = {metric: result.reports["old"][metric] for metric in METRICS}
    return found | {"difference in f1_micro": result["new"]["f1_micro"]}


@cache
def true_values(world, sentences):
    drawn = world.draw(np.random.default_rng(0), int(sentences / max(1, world.spans / 4)))
    return {metric: estimate.value for metric, estimate in estimates(drawn, interval=None).items()}


def coverage(world, runs, population=POPULATION):
    """Each metric's `Figure`."""
    random = np.random.default_rng(1)
    return figures((estimates(world.draw(random)) for _ in range(runs)), true_values(world, population))


def tables(pool, runs):
    columns = pool.map(partial(coverage, runs=runs), WORLDS)
    return [partial(grid, "spans", "Spans", runs, WORLDS, columns, FLOOR, one="type")]
