"""How often averages over many small classes hold when a stratified split has fixed the size of each class."""

from dataclasses import dataclass
from functools import partial

import numpy as np

import offdiag as od
from benchmarks.coverage.figures import figures, grid

FLOOR = 93
CLASSES = 1000
METRICS = ["precision_macro", "f1_macro", "jaccard_macro", "precision_weighted", "f1_weighted"]
# The share of predictions that are made at random, by the first model and by a better one.
GUESSED, NEW_GUESSED = 0.3, 0.1
CLUSTER_ROWS, TRAINING_RUNS = 3, 3


@dataclass(frozen=True)
class SizesWorld:
    name: str
    design: str = "plain"
    fewest: int = 10
    most: int = 40

    @property
    def sizes(self):
        """The rows or clusters in each class."""
        return self.fewest + np.arange(CLASSES) % (self.most - self.fewest + 1)

    def draw(self, random):
        """A result that maps each metric to its estimate."""
        truth = np.arange(CLASSES).repeat(self.sizes)
        if self.design == "drawn":
            truth = random.choice(truth, len(truth))
        pred = predict(random, truth, GUESSED)
        match self.design:
            case "weights":
                return od.evaluate(truth, pred, sample_weight=random.lognormal(0, 0.5, len(truth)))
            case "prevalence":
                return od.evaluate(truth, pred, prevalence="balanced")
            case "clusters":
                cluster = np.arange(len(truth)).repeat(CLUSTER_ROWS)
                own = predict(random, truth[cluster], GUESSED)
                shared = random.random(len(cluster)) < 0.7
                return od.evaluate(truth[cluster], np.where(shared, pred[cluster], own), cluster=cluster)
            case "paired":
                return od.compare(truth, {"old": pred, "new": predict(random, truth, NEW_GUESSED)})["new"]
            case "runs":
                run, item = np.divmod(np.arange(TRAINING_RUNS * len(truth)), len(truth))
                own = predict(random, truth[item], GUESSED)
                shared = random.random(len(item)) < 0.7
                return od.evaluate(truth[item], np.where(shared, pred[item], own), run=run, id=item)
        return od.evaluate(truth, pred)

    def true_values(self):
        sizes = np.ones(CLASSES) if self.design == "prevalence" else self.sizes
        old = exact_values(sizes, GUESSED)
        if self.design != "paired":
            return old
        return {metric: value - old[metric] for metric, value in exact_values(sizes, NEW_GUESSED).items()}


def predict(random, truth, guessed):
    return np.where(random.random(len(truth)) < guessed, random.integers(CLASSES, size=len(truth)), truth)


def exact_values(sizes, guessed):
    hits = sizes * (1 - guessed + guessed / CLASSES)
    predicted = sizes * (1 - guessed) + guessed * sizes.mean()
    by_class = {
        "precision": hits / predicted,
        "f1": 2 * hits / (sizes + predicted),
        "jaccard": hits / (sizes + predicted - hits),
    }
    parts = (metric.split("_") for metric in METRICS)
    return {
        f"{name}_{how}": np.average(by_class[name], weights=sizes if how == "weighted" else None) for name, how in parts
    }


WORLDS = [
    SizesWorld("10 to 40 rows"),
    # These vary as much as sizes that were drawn from equally common classes.
    SizesWorld("17 to 33 rows", fewest=17, most=33),
    *(SizesWorld(design, design) for design in ("weights", "prevalence", "clusters", "paired", "runs", "drawn")),
]


def coverage(world, runs):
    """Each metric's `Figure`."""
    random = np.random.default_rng(1)
    return figures((world.draw(random) for _ in range(runs)), world.true_values())


def tables(pool, runs):
    runs //= 2
    columns = pool.map(partial(coverage, runs=runs), WORLDS)
    return [partial(grid, "sizes", "Many small classes of chosen sizes", runs, WORLDS, columns, FLOOR)]
