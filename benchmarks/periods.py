"""False alarms, power and the error in the date, in simulated years of weekly data: python -m benchmarks.periods"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

import offdiag as od

WEEKS = 52
MONDAYS = np.datetime64("2024-01-01") + 7 * np.arange(WEEKS)


@dataclass(frozen=True)
class World:
    """The last class is the rare one. Its recall is 0.8, and that of the others 0.95."""

    rows: int = 500
    classes: int = 2
    rare_share: float = 0.1
    seasonal: bool = False
    weighted: bool = False
    # Rows that share much of their luck: those of a "day", of a "patient" seen for some weeks, or of a "site".
    cluster: str | None = None
    metric: str | None = None
    # The rare class's recall from a random week on, and for how many weeks.
    fall_to: float = 0.8
    lasting: int = WEEKS


STEADY = {
    "Two classes": World(),
    "40 rows a week": World(rows=40),
    "Seasonal mix": World(seasonal=True),
    "Seasonal mix, 5 classes": World(classes=5, seasonal=True),
    "Seasonal mix, `recall`": World(seasonal=True, metric="recall"),
    "Seasonal mix, `roc_auc`": World(seasonal=True, metric="roc_auc"),
    "`f1`": World(metric="f1"),
    "`log_loss`": World(metric="log_loss"),
    "Weights": World(weighted=True),
    "Clusters: days": World(cluster="day"),
    "Clusters: patients, over 8 weeks": World(cluster="patient"),
    "Clusters: 30 sites": World(cluster="site"),
}
CHANGED = {
    "0.70 from then on": World(fall_to=0.7),
    "0.65 from then on": World(fall_to=0.65),
    "0.65 from then on, seasonal mix": World(fall_to=0.65, seasonal=True),
    "0.65 from then on, weights": World(fall_to=0.65, weighted=True),
    "0.65 from then on, clusters: days": World(fall_to=0.65, cluster="day"),
    "0.65 from then on, clusters: 30 sites": World(fall_to=0.65, cluster="site"),
    "0.65 from then on, `f1`": World(fall_to=0.65, metric="f1"),
    "0.30 for a week": World(fall_to=0.3, lasting=1),
    "0.30 for a week, of 20 such rows": World(rows=200, fall_to=0.3, lasting=1),
    "0.30 for a week, 5 classes": World(classes=5, fall_to=0.3, lasting=1),
}


def year(world: World, seed: int) -> tuple[od.Report, int]:
    """The report, and the week in which any fall began."""
    random, size = np.random.default_rng(seed), world.rows * WEEKS
    week, start = np.repeat(np.arange(WEEKS), world.rows), int(random.integers(13, 39))
    rare = random.random(size) < world.rare_share * 3 ** (world.seasonal * np.sin(2 * np.pi * week / WEEKS))
    truth = np.where(rare, world.classes - 1, random.integers(world.classes - 1, size=size))
    fallen = (week >= start) & (week < start + world.lasting)
    recall = np.where(rare, np.where(fallen, world.fall_to, 0.8), 0.95)
    luck, cluster = random.normal(size=size), None
    if world.cluster:
        cluster = {
            "day": week * 7 + random.integers(7, size=size),
            "patient": (week + random.integers(8, size=size)) * 5 + random.integers(5, size=size),
            "site": random.integers(30, size=size),
        }[world.cluster]
        luck = 0.8**0.5 * luck + 0.2**0.5 * random.normal(size=cluster.max() + 1)[cluster]
    margin = ndtri(recall) + luck
    pred = np.where(margin > 0, truth, (truth + random.integers(1, world.classes, size)) % world.classes)
    report = od.evaluate(
        truth,
        pred,
        proba=ndtr(np.where(rare, margin, -margin)) if world.metric in ("roc_auc", "log_loss") else None,
        by=MONDAYS[week],
        by_bins="week",
        cluster=cluster,
        sample_weight=random.lognormal(0, 1, size) if world.weighted else None,
        metrics=world.metric,
    )
    return report, start


def false_alarms(world: World, years: int) -> tuple[float, float]:
    """The shares of steady years with a change, and with a change or a worse week."""
    slices = [year(replace(world, fall_to=0.8), seed)[0].slices for seed in range(years)]
    flags = np.array([(own.change is not None, bool(own.worse)) for own in slices])
    return float(flags[:, 0].mean()), float(flags.any(axis=1).mean())


def power(world: World, years: int) -> tuple[float, float, float]:
    """The share of years in which a fall is found, and the median and 90th percentile of its date's error in weeks."""
    errors = []
    for seed in range(years):
        report, start = year(world, seed)
        if (change := report.slices.change) and change.worse:
            errors.append(abs(np.datetime64(change.start) - MONDAYS[start]).astype(int) / 7)
    return len(errors) / years, *np.quantile(errors or [np.nan], [0.5, 0.9], method="higher").tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=400)
    years = parser.parse_args().years
    print("| A steady model | A change | A change or a worse week |\n|---|--:|--:|")
    for name, world in STEADY.items():
        print("| {} | {:.1%} | {:.1%} |".format(name, *false_alarms(world, years)), flush=True)
    print("\n| The rare class's recall falls to | Found | Weeks off: median | 90th percentile |\n|---|--:|--:|--:|")
    for name, world in CHANGED.items():
        print("| {} | {:.0%} | {:.0f} | {:.0f} |".format(name, *power(world, years // 2)), flush=True)


if __name__ == "__main__":
    main()
