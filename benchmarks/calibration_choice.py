"""How often `calibrate` leaves scores alone, and whether its held-out log loss is what new rows then give.

Run it with `python -m benchmarks.calibration_choice [RUNS]`.
"""

import sys

import numpy as np
from scipy.special import softmax

import offdiag as od

# Each has the rows, the classes, the spread of the logits, and the rows in a cluster.
SETTINGS = [(30, 2, 3, 1), (300, 2, 1, 1), (3000, 2, 2, 1), (100, 3, 3, 1), (1000, 5, 2, 1), (1000, 2, 1, 20)]


def draw(random, rows, classes, spread, together=1, sharpness=1):
    """True labels, probabilities that are right if `sharpness` is 1, and clusters whose rows are all alike."""
    logits = spread * random.standard_normal((rows // together, classes))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    cluster = np.arange(len(truth)).repeat(together)
    return truth[cluster], softmax(sharpness * logits, axis=1)[cluster], cluster if together > 1 else None


def simulate(setting, runs, sharpness=1):
    """The share of runs left alone, and the mean of the held-out gain in log loss less the gain on new rows."""
    random, alone, flattery = np.random.default_rng(0), [], []
    new_truth, new_proba, _ = draw(random, 20_000, *setting[1:3], sharpness=sharpness)
    true_cells = np.arange(len(new_truth)), new_truth
    for _ in range(runs):
        truth, proba, cluster = draw(random, *setting, sharpness)
        fit = od.calibrate(truth, proba=proba, cluster=cluster, labels=range(setting[1]), interval=None)
        real_gain = np.log(fit.apply(new_proba)[true_cells] / new_proba[true_cells]).mean()
        alone.append(fit.method == "none")
        flattery.append(-fit.change["log_loss"].value - real_gain)
    return np.mean(alone), np.mean(flattery)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 400
    print("| Rows | Classes | Cluster size | Scores | Left alone | Held-out gain less real gain |")
    print("|--:|--:|--:|---|--:|--:|")
    for sharpness, name in ((1, "calibrated"), (2, "too sure")):
        for setting in SETTINGS:
            alone, flattery = simulate(setting, runs, sharpness)
            print(
                f"| {setting[0]:,} | {setting[1]} | {setting[3]} | {name} | {alone:.1%} | {flattery:+.4f} |", flush=True
            )
