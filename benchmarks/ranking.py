"""How often a ranking's plausible ranks all hold, and how often it names the true best alone.

`python -m benchmarks.ranking` prints the tables in docs/comparing.md.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

import offdiag as od

CLASS_SHARES = (0.6, 0.3, 0.1)
ROWS_A_CLUSTER = 10
RUNS_A_MODEL = 3


@dataclass(frozen=True)
class Setting:
    metric: str
    rows: int
    # The value that the models share. For macro F1 it is their accuracy.
    quality: float = 0.8
    # "weights", "clusters", "runs", "judge" or "bins".
    design: str | None = None


TIES = {
    "Accuracy, 30 rows": Setting("accuracy", 30),
    "Accuracy, 2,000 rows": Setting("accuracy", 2000),
    "Accuracy of 0.99, 300 rows": Setting("accuracy", 300, 0.99),
    "Macro F1, 40 rows": Setting("f1_macro", 40),
    "Macro F1, 2,000 rows": Setting("f1_macro", 2000),
    "AUC, 40 rows": Setting("roc_auc", 40),
    "AUC, 2,000 rows": Setting("roc_auc", 2000),
    "AUC of 0.99, 200 rows": Setting("roc_auc", 200, 0.99),
    "AUC, 500 rows, binned": Setting("roc_auc", 500, design="bins"),
    "Accuracy, 300 weighted rows": Setting("accuracy", 300, design="weights"),
    "Accuracy, 30 clusters of 10": Setting("accuracy", 300, design="clusters"),
    "Accuracy, 3 runs of 300 rows": Setting("accuracy", 300, design="runs"),
}
# With how far the first model is ahead of the others.
LEADS = {
    "Accuracy +0.05, 500 rows": (Setting("accuracy", 500), 0.05),
    "Accuracy +0.05, 2,000 rows": (Setting("accuracy", 2000), 0.05),
    "AUC +0.05, 2,000 rows": (Setting("roc_auc", 2000), 0.05),
}
MODELS = (3, 10, 100)
# A judge corrects each pair by itself, which is too slow to repeat for many models.
JUDGED = Setting("accuracy", 1000, design="judge")


def luck(rng, models, rows, design):
    """Standard normal, for each model and row. Half of its variance is the row's, and a fifth a family's."""
    families = rng.normal(size=(3, rows))[np.arange(models) % 3]
    own = rng.normal(size=(models, rows))
    if design == "clusters":
        own = (own + rng.normal(size=(models, rows // ROWS_A_CLUSTER)).repeat(ROWS_A_CLUSTER, axis=1)) / 2**0.5
    return 0.5**0.5 * rng.normal(size=rows) + 0.2**0.5 * families + 0.3**0.5 * own


def ranking(rng, setting, models, lead=0.0):
    rows, design, options = setting.rows, setting.design, {}
    quality = ndtri(setting.quality + lead * (np.arange(models) == 0))[:, None]
    noise = luck(rng, models, rows, design)
    names = [f"m{at}" for at in range(models)]
    if setting.metric == "roc_auc":
        truth = rng.permutation(rows) < 0.25 * rows
        scores = noise + 2**0.5 * quality * truth
        bins = {"bins": np.linspace(-4, 7, 500)} if design == "bins" else {}
        return od.compare(truth, scores=dict(zip(names, scores, strict=True)), **bins).ranking
    truth = rng.choice(3, rows, p=CLASS_SHARES)
    if design == "runs":
        options = {"run": np.arange(RUNS_A_MODEL).repeat(rows), "id": np.tile(np.arange(rows), RUNS_A_MODEL)}
        # Each run has a quality of its own, and luck of its own on each row.
        by_run = rng.normal(0, 0.1, (models, RUNS_A_MODEL)).repeat(rows, axis=1)
        noise = np.tile(noise, RUNS_A_MODEL) + by_run + rng.normal(0, 0.3, by_run.shape)
        truth = np.tile(truth, RUNS_A_MODEL)
    elif design == "clusters":
        options = {"cluster": np.arange(rows) // ROWS_A_CLUSTER}
    elif design == "weights":
        options = {"sample_weight": rng.lognormal(0, 0.7, rows)}
    answers = np.where(noise < quality, truth, (truth + rng.integers(1, 3, noise.shape)) % 3)
    if design == "judge":
        options = {"judge": np.where(rng.random(rows) < 0.9, truth, rng.choice(3, rows))}
        truth = np.where(np.arange(rows) < 100, truth, np.nan)
    return od.compare(truth, dict(zip(names, answers, strict=True)), labels=[0, 1, 2], **options).rank(setting.metric)


def share_holding(setting, models, repeats):
    """Among equal models, the ranks hold only if no model is put ahead of another."""
    rng = np.random.default_rng(0)
    return np.mean([not any(x.ahead_of for x in ranking(rng, setting, models)) for _ in range(repeats)])


def shares_with_a_best(setting, lead, models, repeats):
    """How often the ranks hold, and how often the true best is named alone."""
    rng = np.random.default_rng(0)
    found = [ranking(rng, setting, models, lead) for _ in range(repeats)]
    holding = [not any(x.ahead_of for x in one if x.name != "m0") for one in found]
    return np.mean(holding), np.mean([one.winner == "m0" for one in found])


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 1_000
    repeats = {3: most, 10: most, 100: most // 5}
    header = f"{' | '.join(f'{models} models' for models in MODELS)} |\n|---|--:|--:|--:|"
    print(f"| The models tie | {header}")
    for name, setting in TIES.items():
        shares = [share_holding(setting, models, repeats[models]) for models in MODELS]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
    print(f"\n| One is ahead: ranks hold, and it is named alone | {header}")
    for name, (setting, lead) in LEADS.items():
        pairs = [shares_with_a_best(setting, lead, models, repeats[models]) for models in MODELS]
        print(f"| {name} | {' | '.join(f'{held:.1%}, {alone:.0%}' for held, alone in pairs)} |", flush=True)
    print(f"\n3 models tie, with a judge and 100 true labels: {share_holding(JUDGED, 3, most // 5):.1%}")
