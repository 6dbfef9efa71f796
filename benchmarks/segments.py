"""How often diagnose reports a segment on noise, finds a planted one, and holds it in its interval.

`python -m benchmarks.segments` prints the table in docs/segments.md.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import offdiag as od

ROWS, FEATURES, ERRORS = 2_000, 20, 0.1
WORDS = np.array([f"word{at}" for at in range(400)])


def four_valued(rng, rows=ROWS):
    return {f"f{at}": rng.integers(4, size=rows) for at in range(FEATURES)}


def numeric_and_text(rng):
    numbers = {f"x{at}": rng.lognormal(size=ROWS) for at in range(FEATURES - 2)}
    # As in a language, a few words are far commoner than the rest.
    texts = WORDS[(rng.random((2, ROWS, 12)) ** 3 * len(WORDS)).astype(int)]
    return numbers | {f"text{at}": [" ".join(row[: rng.integers(4, 13)]) for row in texts[at]] for at in range(2)}


def predicted(rng, truth, chance_of_error):
    return truth ^ (rng.random(len(truth)) < chance_of_error)


def clusters(rng, size, mean=ERRORS):
    """Half the features belong to the cluster, and clusters differ widely in how hard they are."""
    cluster = np.arange(ROWS) // size
    features, shared = four_valued(rng), four_valued(rng, ROWS // size)
    features |= {name: shared[name][cluster] for name in list(shared)[::2]}
    return features, rng.beta(3 * mean, 3 * (1 - mean), ROWS // size)[cluster], {"cluster": cluster}


def setting(name, rng):
    """The features, each row's chance of an error, and the options."""
    match name:
        case "numeric and text features":
            return numeric_and_text(rng), ERRORS, {}
        case "clusters of 2" | "clusters of 10" | "clusters of 50":
            return clusters(rng, int(name.split()[-1]))
        case "clusters of 10, 70% errors":
            return clusters(rng, 10, 0.7)
        case "weights":
            return four_valued(rng), ERRORS, {"sample_weight": rng.lognormal(0, 0.7, ROWS)}
        case "recall" | "precision" | "fpr" | "f1" | "log_loss":
            return four_valued(rng), ERRORS, {"metrics": name}
    return four_valued(rng), ERRORS, {}


def run(name, planted, seed):
    """Whether any segment is reported; whether the planted cell comes first; and whether its interval then holds."""
    rng = np.random.default_rng(seed)
    features, chance, options = setting(name, rng)
    truth = rng.random(ROWS) < 0.5
    cell = (features["f1"] == 1) & (features["f3"] == 2) if planted else np.zeros(ROWS, bool)
    pred = predicted(rng, truth, np.where(cell, planted, chance))
    if name == "log_loss":
        sure = rng.uniform(0.5, 1, ROWS)
        options["proba"] = np.where(pred, sure, 1 - sure)
    if name == "two models":
        pred = {"old": predicted(rng, truth, ERRORS), "new": pred}
    segments = od.diagnose(truth, pred, features=features, **options).segments
    first = bool(segments) and segments[0].text == "f1 = 1 and f3 = 2"
    # A sure answer that is wrong loses 1 + log(2) on average, and one that is right 1 - log(2).
    right = {"fpr": planted, "two models": ERRORS - planted, "log_loss": 1 + (2 * planted - 1) * np.log(2)}
    holds = first and segments[0].estimate.low <= right.get(name, 1 - planted) <= segments[0].estimate.high
    return bool(segments), first, holds


def shares(name, planted, runs, mapper=map):
    """Of the runs, those with a segment and those that find the cell; and of those, the intervals that hold."""
    reported, first, holds = np.sum(list(mapper(run, [name] * runs, [planted] * runs, range(runs))), axis=0)
    return reported / runs, first / runs, holds / max(first, 1)


SETTINGS = ["plain", "numeric and text features", "weights", "clusters of 2", "clusters of 10", "clusters of 50"]
SETTINGS += ["clusters of 10, 70% errors", "recall", "precision", "fpr", "f1", "log_loss", "two models"]


def main(runs):
    print("| Setting | A segment on noise | Cell first, at 25% | At 30% | At 45% | Its interval holds |")
    print("|---|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for name in SETTINGS:
            cells = [f"{shares(name, 0, runs, pool.map)[0]:.1%}"]
            if "numeric" in name or "70%" in name:
                cells += [""] * 4
            else:
                found = [shares(name, planted, runs, pool.map) for planted in (0.25, 0.3, 0.45)]
                held = sum(first * holds for _, first, holds in found) / max(sum(x[1] for x in found), 1e-9)
                cells += [*(f"{first:.0%}" for _, first, _ in found), f"{held:.0%}"]
            print(f"| {name[0].upper()}{name[1:]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000)
