"""How the recommended sets of rules fare, and whether a verdict's "would catch" is true.

python -m benchmarks.gate_rules [RUNS]
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

import offdiag as od

SMALL = ["delta(accuracy).high >= 0", "accuracy.value >= 0.85", "recall[*].value >= 0.7", "rows[*] >= 12"]
LARGE = ["delta(f1_macro) >= -0.01", "delta(recall[*]) >= -0.05", "recall[*].value >= 0.85", "rows >= 10000"]
PLAIN = ["f1_macro >= 0.8", "recall[*] > 0.5", "delta(f1_macro) >= -0.01"]
SKILL = 0.92
# How much of a row's difficulty two trainings share. At this, they differ in being right on about 7% of the rows.
LIKENESS = 0.8


@dataclass(frozen=True)
class Design:
    """A test set with so many rows in each class. The first class is the smallest."""

    name: str
    sizes: tuple[int, ...]

    def draw(self, random, first=SKILL, others=SKILL):
        """A baseline, and a retrained model with these true recalls in the first class and in the others."""
        truth = np.repeat(np.arange(len(self.sizes)), self.sizes)
        shared, models = random.normal(size=len(truth)), {}
        # Both models lean to the same wrong class.
        wrong = (truth + random.integers(1, len(self.sizes), len(truth))) % len(self.sizes)
        for name, recall in [("old", SKILL), ("new", np.where(truth == 0, first, others))]:
            difficulty = LIKENESS**0.5 * shared + (1 - LIKENESS) ** 0.5 * random.normal(size=len(truth))
            models[name] = np.where(difficulty < norm.ppf(recall), truth, wrong)
        return od.compare(truth, models)


FEW, MANY = Design("200 rows", (12, 60, 128)), Design("10,000 rows", (1000,) * 10)
GATES = {
    FEW: {"Plain": (PLAIN, False), "Plain, inconclusive allowed": (PLAIN, True), "Small": (SMALL, False)},
    MANY: {"Large": (LARGE, False)},
}
# The true recalls of the first class and of the others.
CHANGES = {
    FEW: {
        "Equal": (SKILL, SKILL),
        "12 rows to 0.58": (0.58, SKILL),
        "All to 0.87": (0.87, 0.87),
        "All to 0.82": (0.82, 0.82),
    },
    MANY: {
        "Equal": (SKILL, SKILL),
        "One class to 0.85": (0.85, SKILL),
        "All to 0.91": (0.91, 0.91),
        "All to 0.90": (0.9, 0.9),
    },
}


def red_shares(design, change, runs):
    """For each of the design's gates, the share of runs in which it is red."""
    random, gates = np.random.default_rng(0), GATES[design]
    results = (design.draw(random, *CHANGES[design][change]) for _ in range(runs))
    red = [[not od.check(x, rules, allow_inconclusive=allow) for rules, allow in gates.values()] for x in results]
    return dict(zip(gates, np.mean(red, axis=0).tolist(), strict=True))


@dataclass(frozen=True)
class Claim:
    """A rule, on models that trade this share of their rows. `part` is the true class that gets worse, if only one."""

    rule: str
    rows: int
    churn: float
    classes: int = 4
    part: int | None = None
    cluster_size: int = 1

    def draw(self, random, loss=0.0):
        truth, luck = np.arange(self.rows) % self.classes, random.random(self.rows)
        wrong = (truth + random.integers(1, self.classes, self.rows)) % self.classes
        old, new = luck > 1 - SKILL, (luck < self.churn / 2) | (luck > 1 - SKILL + self.churn / 2)
        new &= random.random(self.rows) >= loss / SKILL * (self.part is None or truth == self.part)
        models = {"old": np.where(old, truth, wrong), "new": np.where(new, truth, wrong)}
        return od.compare(
            truth, models, cluster=np.arange(self.rows) // self.cluster_size if self.cluster_size > 1 else None
        )

    def tested(self, runs):
        """The drop that verdicts on an equal model state, and how often that drop and half of it fail."""
        random = np.random.default_rng(0)
        stated = np.median([od.check(self.draw(random), self.rule).outcomes[0].catches.drop for _ in range(21)])
        failed = [
            np.mean([od.check(self.draw(random, loss), self.rule).status == "fail" for _ in range(runs)])
            for loss in (stated, stated / 2)
        ]
        return float(stated), *failed


@dataclass(frozen=True)
class RankingClaim(Claim):
    """Scores that separate two classes by 2 standard deviations, of whose variance `churn` is each model's own."""

    def draw(self, random, loss=0.0):
        truth, shared = np.arange(self.rows) % 2, random.normal(size=self.rows)
        old, new = (
            2 * truth + (1 - self.churn) ** 0.5 * shared + self.churn**0.5 * random.normal(size=self.rows)
            for _ in range(2)
        )
        # The worse model has noise added, which spreads the scores just enough to lose that much AUC.
        spread = 2**0.5 / norm.ppf(norm.cdf(2**0.5) - loss)
        new = new + max(spread**2 - 1, 0) ** 0.5 * random.normal(size=self.rows) * (loss > 0)
        return od.compare(truth, scores={"old": old, "new": new})


CLAIMS = [
    Claim("delta(accuracy) >= 0", 200, 0),
    Claim("delta(accuracy) >= -0.01", 200, 0.08),
    Claim("delta(accuracy) >= 0", 12, 0),
    Claim("delta(accuracy).value >= -0.03", 200, 0.08),
    Claim("delta(accuracy).low >= -0.05", 1000, 0.08),
    Claim("delta(f1_macro) >= -0.01", 200, 0),
    Claim("delta(f1_macro) >= -0.01", 2000, 0.08),
    Claim("delta(recall[*]) >= -0.05", 400, 0.08, part=0),
    Claim("delta(accuracy) >= 0", 1000, 0.08, cluster_size=10),
    RankingClaim("delta(roc_auc) >= -0.005", 1000, 0),
    RankingClaim("delta(roc_auc) >= -0.005", 1000, 0.2),
]


def main(runs):
    for design, changes in CHANGES.items():
        shares = [red_shares(design, change, runs) for change in changes]
        print(f"| {design.name} | {' | '.join(changes)} |\n|---|{'--:|' * len(changes)}")
        for gate in GATES[design]:
            print(f"| {gate} | {' | '.join(f'{100 * each[gate]:.1f}%' for each in shares)} |")
        print()
    print("| Rule | Rows | Churn | Stated drop | Fails it | Fails half of it |\n|---|--:|--:|--:|--:|--:|")
    for claim in CLAIMS:
        drop, whole, half = claim.tested(runs)
        rows = f"{claim.rows:,}" + f" in clusters of {claim.cluster_size}" * (claim.cluster_size > 1)
        print(f"| `{claim.rule}` | {rows} | {claim.churn:.0%} | {drop:.3f} | {whole:.0%} | {half:.0%} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
