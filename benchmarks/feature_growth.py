"""Each feature at two sizes, along each axis on which its work grows. Ten times the work may take 12 times as long."""

import math

import numpy as np

import offdiag as od
from benchmarks import data, spans
from benchmarks.harness import growth


def printed(call, *arguments, **options):
    return lambda: str(call(*arguments, **options))


def several_labels(rows, labels):
    """One cell in ten is true."""
    random = np.random.default_rng(0)
    truth = (random.random((rows, labels)) < 0.1).astype(np.int8)
    return truth, 1 / (1 + np.exp(2 - 2 * truth - random.normal(size=truth.shape)))


def several_models(models, rows=2000, classes=5):
    truth, random = data.labels(rows, classes)[0], np.random.default_rng(1)
    return truth, {f"m{at}": data.predictions(truth, classes, random, 0.7 + 0.1 * at / models) for at in range(models)}


def judging(truth):
    """One row in ten keeps its true label, and the judge copies 90% of them."""
    human = np.where(np.arange(len(truth)) % 10 == 0, truth, np.nan)
    return human, data.predictions(truth, truth.max() + 1, np.random.default_rng(2), 0.9)


def with_pairs(pairs):
    """How many things make about this many pairs."""
    return round(0.5 + math.sqrt(2 * pairs))


def label_thresholds(labels):
    truth, proba = several_labels(10_000, labels)
    return printed(od.choose_threshold, truth, proba=proba, goal="f1")


def guaranteed_threshold(rows):
    truth, proba = data.binary_scores(rows)
    return printed(od.choose_threshold, truth, proba=proba, goal="precision", subject_to="recall.low >= 0.8")


def handoff(rows):
    truth, proba = data.probabilities(rows, 5)
    return printed(od.choose_threshold, truth, proba=proba, goal="coverage", subject_to="accuracy.low >= 0.85")


def page(rows):
    truth, proba = data.binary_scores(rows)
    return lambda: od.evaluate(truth, proba=proba).render("html")


def ranking(pairs):
    return printed(od.compare, *several_models(with_pairs(pairs)))


def judged_ranking(pairs):
    truth, models = several_models(with_pairs(pairs), classes=2)
    human, verdicts = judging(truth)
    return printed(od.compare, human, models, judge=verdicts)


def comparison_json(rivals):
    truth, predictions = several_models(1 + rivals, rows=10_000, classes=20)
    return lambda: od.compare(truth, predictions, by=np.arange(len(truth)) % 3).render("json")


def of_runs(runs=5, rows=2000):
    truth, predictions = several_models(runs, rows)
    return printed(od.evaluate, truth, np.array(list(predictions.values())), run="stack")


def judged(rows=50_000, classes=3):
    truth, pred = data.labels(rows, classes)
    human, verdicts = judging(truth)
    return printed(od.evaluate, human, pred, judge=verdicts)


def shares(rows=50_000, classes=3):
    human, verdicts = judging(data.labels(rows, classes)[0])
    return printed(od.class_shares, human, judge=verdicts)


def of_spans(sentences):
    random = np.random.default_rng(0)
    true = spans.tags(20 * sentences, random)
    said = np.where(random.random(len(true)) < 0.05, spans.tags(len(true), random), true)
    return printed(od.evaluate, true.reshape(-1, 20).tolist(), said.reshape(-1, 20).tolist(), task="spans")


def rollup(classes):
    report = od.evaluate(*data.labels(50 * classes, classes))
    return printed(report.rollup, {at: at // 10 for at in range(classes)})


def unknown_cells(rows=3000, labels=20):
    truth, proba = several_labels(rows, labels)
    truth[np.random.default_rng(1).random(truth.shape) < 0.2] = -1
    return printed(od.evaluate, truth, proba=proba, ignore=-1, task="multilabel")


def extraction(rows, how):
    """No two answers are alike."""
    truth, pred = data.labels(rows, 5)
    answers = [f"Case {row}: I think it is kind{at}." for row, at in enumerate(pred)]
    return printed(od.evaluate, [f"kind{at}" for at in truth], answers, extract=how, unknown="wrong")


def calibration(rows=5000, classes=10):
    truth, proba = data.probabilities(rows, classes)
    return printed(od.calibrate, truth, proba=proba)


def features(rows, columns):
    random = np.random.default_rng(1)
    return {f"f{at}": random.integers(4, size=rows) if at % 2 else random.random(rows) for at in range(columns)}


def diagnosis(rows=10_000, classes=5, columns=10):
    return printed(od.diagnose, *data.labels(rows, classes), features=features(rows, columns))


def diagnosis_page(rows):
    (truth, proba), columns = data.binary_scores(rows), features(rows, 10)
    return lambda: od.diagnose(truth, proba=proba, features=columns).render("html")


def suspects(rows=5000, classes=10):
    truth, proba = data.probabilities(rows, classes)
    return lambda: str(od.evaluate(truth, proba=proba).suspects())


def gaps(groups):
    (truth, pred), by = data.labels(200 * groups, 2), np.arange(200 * groups) % groups

    def run():
        slices = od.evaluate(truth, pred, by=by).slices
        return str(slices.gaps("fpr")), slices.gap("fpr")

    return run


def gaps_of_scores(groups):
    (truth, proba), by = data.binary_scores(1000 * groups), np.arange(1000 * groups) % groups
    return lambda: str(od.evaluate(truth, proba=proba, by=by).slices.gaps("roc_auc"))


def periods(days):
    when = np.datetime64("2020-01-01") + np.arange(200 * days) % days
    return printed(od.evaluate, *data.labels(len(when), 3), by=when, by_bins="day")


def unpaired(rivals=1, classes=5):
    rows = {f"set{at}": data.labels(max(2000, 50 * classes), classes, seed=at) for at in range(1 + rivals)}
    return lambda: str(od.compare_unpaired({name: od.evaluate(*own) for name, own in rows.items()}))


def masks(images):
    truth, pred = (side.reshape(images, 16, 16) for side in data.labels(256 * images, 5))
    return printed(od.evaluate, truth, pred)


# The name, what builds the work at a size, and the full size.
LONG_JOBS = [
    ("Thresholds for {:,} labels on 10,000 rows", label_thresholds, 1000),
    ("A binary HTML page on {:,} scores", page, 10_000_000),
]
JOBS = [
    ("A threshold with a guarantee, {:,} rows", guaranteed_threshold, 500_000),
    ("A hand-off, {:,} rows", handoff, 500_000),
    ("A ranking, {:,} pairs of models", ranking, 4950),
    ("A judged ranking, {:,} pairs of models", judged_ranking, 100),
    ("JSON with slices, {:,} models against a baseline", comparison_json, 60),
    ("{:,} runs", of_runs, 50),
    ("A judge, {:,} rows", judged, 1_000_000),
    ("A judge, {:,} classes", lambda classes: judged(classes=classes), 50),
    ("class_shares, {:,} rows", shares, 1_000_000),
    ("class_shares, {:,} classes", lambda classes: shares(classes=classes), 100),
    ("Spans, {:,} sentences", of_spans, 20_000),
    ("A roll-up of {:,} classes", rollup, 10_000),
    ("Multilabel ignore, {:,} rows", unknown_cells, 30_000),
    ("Multilabel ignore, {:,} labels", lambda labels: unknown_cells(labels=labels), 200),
    ("extract by words, {:,} answers", lambda rows: extraction(rows, "words"), 10_000),
    ("extract by a pattern, {:,} answers", lambda rows: extraction(rows, r"is (\w+)"), 20_000),
    ("calibrate, {:,} rows", calibration, 30_000),
    ("calibrate, {:,} classes", lambda classes: calibration(classes=classes), 50),
    ("diagnose, {:,} rows", diagnosis, 500_000),
    ("diagnose, {:,} classes", lambda classes: diagnosis(classes=classes), 1000),
    ("diagnose, {:,} pairs of columns", lambda pairs: diagnosis(columns=with_pairs(pairs)), 1000),
    ("The page of a diagnosis, {:,} rows", diagnosis_page, 200_000),
    ("suspects, {:,} rows", suspects, 500_000),
    ("suspects, {:,} classes", lambda classes: suspects(classes=classes), 1000),
    ("Gaps between {:,} groups", gaps, 300),
    ("Gaps in ROC AUC between {:,} groups", gaps_of_scores, 1000),
    ("{:,} periods", periods, 300),
    ("An unpaired comparison, {:,} sets against a baseline", unpaired, 20),
    ("An unpaired comparison, {:,} classes", lambda classes: unpaired(classes=classes), 1000),
    ("Masks, {:,} images", masks, 5000),
]
# These also have the most megabytes that they may take at full size.
LEAN_JOBS = [
    ("5 runs of {:,} rows", lambda rows: of_runs(rows=rows), 200_000, 220),
    ("A binary HTML page on {:,} scores", page, 2_000_000, 120),
]
# A tenth of this is the fewest classes, models or runs that a job can have.
SMALLEST = 20


def cases(scale):
    # There are many jobs, so each has few rounds. A long one is timed once.
    for jobs, rounds, budget in ((LONG_JOBS, 0, 0), (JOBS, 1, 0.3)):
        for name, build, size in jobs:
            yield growth(name, build, max(SMALLEST, int(size * scale)), rounds=rounds, budget=budget)
    for name, build, size, megabytes in LEAN_JOBS:
        yield growth(name, build, max(SMALLEST, int(size * scale)), rounds=0, budget=0, most_megabytes=megabytes)
