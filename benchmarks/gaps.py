"""Simulates the gaps between slices, and `slices.worse`. Prints the tables of docs/groups.md.

python -m benchmarks.gaps [RUNS]
"""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np

import offdiag as od

UNEVEN = (2000, 300, 60, 15, 4, 1)
METRICS = ("recall", "fpr", "f1_macro", "mcc", "roc_auc", "log_loss")


@dataclass(frozen=True)
class World:
    """Binary scores in groups of fixed sizes. The second group's scores separate the classes by `loss` less."""

    sizes: tuple[int, ...] = UNEVEN
    loss: float = 0.0
    skill: float = 1.0
    weighted: bool = False
    # "within" groups, "across" them, or "opposed": across them, and helping one group as it harms the next.
    clusters: str | None = None
    rows_a_cluster: int = 10

    def report(self, random, *, independent=False):
        group = np.repeat(np.arange(len(self.sizes)), self.sizes)
        size, options = len(group), {}
        truth, skill = random.random(size) < 0.3, self.skill - self.loss * (group == 1)
        if self.clusters:
            rows = np.arange(size) if self.clusters == "within" else random.permutation(size)
            cluster = (
                np.arange(size)
                if independent
                else group * size * (self.clusters == "within") + rows // self.rows_a_cluster
            )
            _, cluster = np.unique(cluster, return_inverse=True)
            side = (-1) ** group if self.clusters == "opposed" else 1
            skill = skill + side * random.normal(0, 0.7, cluster.max() + 1)[cluster]
            options = {} if independent else {"cluster": cluster}
        if self.weighted and not independent:
            options["sample_weight"] = random.lognormal(0, 0.8, size)
        proba = 1 / (1 + np.exp(-1.5 * (np.where(truth, skill, -skill) + random.normal(size=size))))
        return od.evaluate(truth, proba=proba, by=group, **options)

    def reports(self, runs):
        random = np.random.default_rng(0)
        return (self.report(random) for _ in range(runs))


@cache
def true_values(world):
    """Each metric in the first two groups, from a million rows."""
    vast = World((500_000, 500_000), world.loss, world.skill, clusters=world.clusters)
    slices = vast.report(np.random.default_rng(1), independent=True).slices
    return {name: (slices[0][name].value, slices[1][name].value) for name in METRICS}


def no_gap(world, runs, metrics=METRICS):
    """For each metric, the percentage of runs in which the widest gap's interval holds 0."""
    return 100 * np.mean(
        [[not report.slices.gap(name).low > 0 for name in metrics] for report in world.reports(runs)], axis=0
    )


def coverage(world, runs, metrics=METRICS, *, ratio=False):
    """For each metric, the percentage of runs in which all the intervals against the first group hold at once."""

    def holds(report, name):
        first, second = true_values(world)[name]
        gaps = report.slices.gaps(name, reference=0, ratio=ratio)
        true = {key: second if key == 1 else first for key in gaps}
        true = {key: x / first if ratio else x - first for key, x in true.items()}
        return not any(x.low > true[key] or x.high < true[key] for key, x in gaps.items())

    return 100 * np.mean([[holds(report, name) for name in metrics] for report in world.reports(runs)], axis=0)


def weeks(random, *, collapse=False, mixed=False, design=None, count=20, rows=1000):
    """A rare class is found 80% of the time, and the common one 97%. In week 7 the first may fall to 30%."""
    week = np.arange(count * rows) // rows
    shares = random.choice([0.02, 0.03, 0.1, 0.4], count) if mixed else np.full(count, 0.03)
    truth = random.random(len(week)) < shares[week]
    chance = np.where(truth, np.where(collapse & (week == 7), 0.3, 0.8), 0.97)
    options = {}
    if design == "weights":
        options["sample_weight"] = random.uniform(0.5, 2, len(week))
    if design == "clusters":
        options["cluster"] = np.arange(len(week)) // 5
    luck = random.random(len(week))
    if design == "clusters":
        luck = np.where(random.random(len(week)) < 0.5, random.random(len(week) // 5)[options["cluster"]], luck)
    return od.evaluate(truth, truth ^ (luck > chance), by=week, **options)


def flagged(runs, **world):
    """The percentage of runs in which week 7 is flagged if it collapsed, or else any week is."""
    random = np.random.default_rng(0)
    found = [weeks(random, **world).slices.worse for _ in range(runs)]
    return 100 * np.mean([7 in worse if world.get("collapse") else bool(worse) for worse in found])


def table(header, rows):
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for name, numbers in rows:
        print(f"| {name} | {' | '.join('-' if np.isnan(x) else f'{x:.1f}' for x in numbers)} |", flush=True)
    print()


def main(runs):
    equal = {
        "Groups of 2,000, 300, 60, 15, 4 and 1": World(),
        "The same, with few errors": World(skill=2.2),
        "The same, with weights": World(weighted=True),
        "The same, in clusters within groups": World(clusters="within"),
        "The same, in clusters across groups": World(clusters="across"),
        "One group of 3,000, and 30 of 12": World((3000, *[12] * 30)),
        "Two groups of 500": World((500, 500)),
    }
    table(["No true gap", *METRICS], ((name, no_gap(world, runs)) for name, world in equal.items()))
    two = {"sizes": (1000, 300), "loss": 0.4}
    unequal = {
        "Groups of 1,000 and 300": World(**two),
        "Groups of 1,000 and 40": World((1000, 40), 0.4),
        "Groups of 2,000, 300, 60, 15, 4 and 1": World(loss=0.4),
        "1,000 and 300, with weights": World(**two, weighted=True),
        "1,000 and 300, in clusters within groups": World(**two, clusters="within"),
        "1,000 and 300, in clusters across groups": World(**two, clusters="across", rows_a_cluster=30),
        "The same, where a cluster helps one group and harms the other": World(
            **two, clusters="opposed", rows_a_cluster=30
        ),
    }
    table(["A true gap", *METRICS], ((name, coverage(world, runs)) for name, world in unequal.items()))
    positive = [name for name in METRICS if name != "mcc"]
    chosen = list(unequal.items())[::5]
    table(["As ratios", *positive], ((name, coverage(world, runs, positive, ratio=True)) for name, world in chosen))
    designs = {"Plain": None, "Weights": "weights", "Clusters of 5": "clusters"}
    cases = [{}, {"mixed": True}, {"collapse": True}]
    table(
        [
            "20 weeks of 1,000 rows",
            "All alike: any flagged",
            "Only the mix differs: any flagged",
            "The collapse is flagged",
        ],
        ((name, [flagged(runs, design=design, **case) for case in cases]) for name, design in designs.items()),
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
