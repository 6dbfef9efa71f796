"""Whether a threshold for handing off keeps its promise on rows that it has not seen.

`python -m benchmarks.handoff FILE [DRAWS]` prints the tables in docs/handoff.md. FILE holds a model's predictions,
with the columns true_label, pred_label and confidence. Each draw chooses a threshold from some of its rows, and the
whole file then judges that threshold.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import offdiag as od

ROWS, TARGET = 1000, 0.9
CLUSTERS, CLUSTER_SIZE = 200, 10
Draw = Callable[[np.random.Generator], tuple[np.ndarray, dict[str, Any]]]


def designs(rows: pd.DataFrame) -> dict[str, Draw]:
    """Each gives the positions of the rows that are drawn, and the options that describe the draw."""
    size = len(rows)
    # A cluster is a run of rows of one true class, so its rows tend to be hard or easy together.
    clusters = np.argsort(rows.true_label.to_numpy(), kind="stable")[: size - size % CLUSTER_SIZE]
    clusters = clusters.reshape(-1, CLUSTER_SIZE)
    # The classes that the model finds hard are drawn three times as often, and weigh a third as much.
    recall = (rows.true_label == rows.pred_label).groupby(rows.true_label).transform("mean").to_numpy()
    odds = np.where(recall < np.median(recall), 3.0, 1.0)

    def plain(rows_drawn: int) -> Draw:
        return lambda random: (random.integers(size, size=rows_drawn), {})

    def weighted(random: np.random.Generator) -> tuple[np.ndarray, dict[str, Any]]:
        drawn = random.choice(size, ROWS, p=odds / odds.sum())
        return drawn, {"sample_weight": 1 / odds[drawn]}

    def clustered(random: np.random.Generator) -> tuple[np.ndarray, dict[str, Any]]:
        drawn = clusters[random.integers(len(clusters), size=CLUSTERS)].ravel()
        return drawn, {"cluster": np.arange(len(drawn)) // CLUSTER_SIZE}

    return {
        "300 rows": plain(300),
        f"{ROWS:,} rows": plain(ROWS),
        "10,000 rows": plain(10_000),
        f"{ROWS:,} weighted rows": weighted,
        f"{CLUSTERS} clusters of {CLUSTER_SIZE}": clustered,
        "The same, without `cluster`": lambda random: (clustered(random)[0], {}),
    }


def outcomes(rows: pd.DataFrame, draw: Draw, rule: str, target: float, draws: int) -> pd.DataFrame:
    """A record for each draw. One that finds no threshold answers nothing, and so misses nothing."""
    right, confidence = (rows.true_label == rows.pred_label).to_numpy(), rows.confidence.to_numpy()
    random, records = np.random.default_rng(0), []
    for _ in range(draws):
        drawn, options = draw(random)
        try:
            found = od.choose_threshold(
                correct=right[drawn], confidence=confidence[drawn], goal="coverage", subject_to=rule, **options
            )
        except od.InputError:
            records.append({"refused": True, "missed": False, "answered": 0.0})
            continue
        kept = confidence >= found.threshold
        accuracy = right[kept].mean()
        covered = found.accuracy.low <= accuracy <= found.accuracy.high
        records.append(
            {"refused": False, "missed": accuracy < target, "answered": kept.mean(), "covered": float(covered)}
            | {"chance": found.rules[0].chance, "ceiling": float(not found.rules[0].provable)}
        )
    return pd.DataFrame(records)


def main(path: str, draws: int) -> None:
    rows = pd.read_csv(path)
    drawing = designs(rows)
    print("| Drawn | Missed | Answered | No threshold | Interval covers |\n|---|---|---|---|---|")
    for name, draw in drawing.items():
        mean = outcomes(rows, draw, f"accuracy.low >= {TARGET}", TARGET, draws).mean()
        print(f"| {name} | {mean.missed:.1%} | {mean.answered:.1%} | {mean.refused:.1%} | {mean.covered:.1%} |")
    print('\n| Drawn | Rule | Stated chance | With "at best" | Held | Answered |\n|---|---|---|---|---|---|')
    cases = [(name, TARGET) for name in list(drawing)[:-1]] + [(f"{ROWS:,} rows", x) for x in (0.98, 0.74)]
    for name, target in cases:
        found = outcomes(rows, drawing[name], f"accuracy >= {target}", target, draws)
        mean = found[~found.refused].mean()
        shares = f"{mean.chance:.0%} | {mean.ceiling:.0%} | {1 - mean.missed:.0%} | {mean.answered:.1%}"
        print(f"| {name} | `accuracy >= {target}` | {shares} |")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
