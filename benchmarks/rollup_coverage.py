"""How often the interval of `errors_inside` holds the true share. Run `python -m benchmarks.rollup_coverage`."""

import numpy as np

import offdiag as od

TRIALS = 1000
ERROR_RATE = 0.2
RUNS = 5
GROUPS = [0, 0, 1, 1]
# The design, the rows, and the true share of the errors that stay inside a group.
CASES = [
    ("plain", 300, 0.05),
    ("plain", 300, 0.5),
    ("plain", 50, 0.1),
    ("weights", 300, 0.2),
    ("clusters", 300, 0.5),
    ("runs", 300, 0.3),
]


def trial(rng: np.random.Generator, design: str, rows: int, share: float) -> od.Estimate | None:
    truth, options, chance = rng.integers(0, 4, rows), {}, np.full(rows, share)
    if design == "weights":
        options = {"sample_weight": rng.exponential(size=rows)}
    elif design == "clusters":
        options = {"cluster": np.arange(rows) // 10}
        chance = rng.beta(4 * share, 4 * (1 - share), rows // 10).repeat(10)
    elif design == "runs":
        options = dict(zip(("run", "id"), np.divmod(np.arange(RUNS * rows), rows), strict=True))
        truth, chance = np.tile(truth, RUNS), rng.beta(20 * share, 20 * (1 - share), RUNS).repeat(rows)
    # Flipping the low bit keeps a class in its group, and flipping the high bit moves it out.
    mistaken = truth ^ np.where(rng.random(len(truth)) < chance, 1, 2)
    pred = np.where(rng.random(len(truth)) < ERROR_RATE, mistaken, truth)
    return od.evaluate(truth, pred, labels=range(4), **options).rollup(GROUPS).errors_inside


def main() -> None:
    rng = np.random.default_rng(0)
    for design, rows, share in CASES:
        estimates = [trial(rng, design, rows, share) for _ in range(TRIALS)]
        covered = np.mean([x is not None and x.low <= share <= x.high for x in estimates])
        print(f"{design:9}{rows:4} rows, share {share:.2f}: {covered:.1%}")


if __name__ == "__main__":
    main()
