"""Metrics on batches of resamples equal those of each resample taken as a sample of its own."""

import numpy as np
import pytest
from sklearn import metrics as theirs

import offdiag as od
from offdiag.intervals import resampling
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.bootstrap import Bootstrap
from offdiag.metrics import lookup, selection

RANDOM = np.random.default_rng(0)
N = 40
# One class is so rare that some resamples lack it.
TRUTH = np.append(RANDOM.integers(0, 3, N - 1), 3)
PROBA, OTHER = (RANDOM.multinomial(10, [0.25] * 4, N) / 10 for _ in range(2))
WEIGHTS, CLUSTERS = RANDOM.integers(1, 4, N) / 10, RANDOM.integers(0, 12, N)
SEVERAL = RANDOM.choice([0, 1, -1], (N, 4), p=[0.5, 0.4, 0.1])
TAGS = [RANDOM.choice(["O", "B-X", "B-Y"], (3, 2), p=[0.6, 0.2, 0.2]).tolist() for _ in range(2)]
COSTS = {(0, 1): 3.0}

RESULTS = {
    "binary": lambda: od.evaluate(TRUTH > 1, proba=PROBA[:, 0]),
    "two columns": lambda: od.evaluate(TRUTH % 2, logits=PROBA[:, :2], counts=1 + CLUSTERS % 2),
    "confidence": lambda: od.evaluate(TRUTH % 2, CLUSTERS % 2, confidence=0.5 + PROBA[:, 0] / 2),
    "weights": lambda: od.evaluate(TRUTH, proba=PROBA, sample_weight=WEIGHTS, class_weight={0: 3}, costs=COSTS),
    "clusters": lambda: od.evaluate(TRUTH, proba=PROBA, cluster=CLUSTERS, exclude=[1]),
    "prevalence": lambda: od.evaluate(TRUTH, proba=PROBA, prevalence="balanced"),
    "multilabel": lambda: od.evaluate(SEVERAL, proba=PROBA, ignore=-1, task="multilabel"),
    "spans": lambda: od.evaluate(*TAGS, task="spans"),
    "pair": lambda: od.compare(TRUTH, proba={"old": PROBA, "new": OTHER})["new"],
}
NAMES = ["recall", "specificity", "roc_auc", "average_precision", "gmean", "hamming_loss", "top2_accuracy", "ece4"]
NAMES += ["roc_auc_ovo", "roc_auc_micro", "roc_auc_custom", "average_precision_weighted", "average_precision_micro"]
NAMES += ["precision_at_2", "recall_at_2", "npv_micro", "kappa_linear"]


@pytest.fixture
def few(monkeypatch):
    monkeypatch.setattr(resampling, "RESAMPLES", 7)
    monkeypatch.setattr(resampling, "BATCH_VALUES", 4 * N)


def each_resample(sample, name):
    batches = resampling.resamples(resampling.in_fixed_order(sample, name), name)
    return [one for batch in batches for one in batch.samples()]


@pytest.mark.usefixtures("few")
@pytest.mark.parametrize("kind", RESULTS)
def test_batches_give_what_single_resamples_do(kind):
    sample = RESULTS[kind]()._sample
    bootstrap = Bootstrap(sample, Analysis)
    analyses = {
        name: list(map(Analysis, each_resample(sample, name))) for name in ("cells", "rows")[: 1 + (kind != "spans")]
    }
    for metric in map(lookup, [*selection.recorded(sample), *NAMES]):
        if selection.obstacle(metric, sample):
            continue
        for index in range(sample.classes.real) if metric.averages else [None]:
            expected = [one.value(metric, index) for one in analyses["cells" if metric.needs == "labels" else "rows"]]
            np.testing.assert_allclose(bootstrap.values(metric, index), expected, atol=1e-12, err_msg=metric.name)


@pytest.mark.usefixtures("few")
def test_resampled_scores_match_scikit_learn():
    sample = od.evaluate(TRUTH > 1, proba=PROBA[:, 0])._sample
    bootstrap, drawn = Bootstrap(sample, Analysis), each_resample(sample, "rows")
    for name, function in (("roc_auc", theirs.roc_auc_score), ("average_precision", theirs.average_precision_score)):
        expected = [function(x.row_classes, x.scored(0).values, sample_weight=x.rows.count) for x in drawn]
        assert bootstrap.values(lookup(name), 1) == pytest.approx(expected)
    assert {x.rows.total for x in drawn} == {N}


def test_the_limits_do_not_depend_on_the_route_or_on_what_was_asked_first():
    whole = od.evaluate(TRUTH, proba=PROBA, sample_weight=WEIGHTS, interval="bootstrap")
    parts = np.array_split(RANDOM.permutation(N), 5)
    tallies = (od.Tally(interval="bootstrap").update(TRUTH[x], proba=PROBA[x], sample_weight=WEIGHTS[x]) for x in parts)
    summed, names = sum(tallies).report(), ["f1_macro", "npv_macro", "log_loss", "ece4"]
    first, second = [whole[name] for name in names], [summed[name] for name in names[::-1]][::-1]
    assert [x.low for x in first] == pytest.approx([x.low for x in second], abs=1e-12)
    assert [x.high for x in first] == pytest.approx([x.high for x in second], abs=1e-12)


@pytest.mark.usefixtures("few")
def test_the_limits_of_vote_shares_do_not_depend_on_the_order_of_the_rows():
    # These rows differ, but agree in the prediction and in the mean class.
    proba = np.array([[0.125, 0.75, 0.125], [0.25, 0.5, 0.25]])[np.arange(N) % 2]
    truth = np.arange(N) % 3
    forward = od.evaluate(truth, proba=proba, interval="bootstrap")["brier"]
    backward = od.evaluate(truth[::-1], proba=proba[::-1].astype(np.float32), interval="bootstrap")["brier"]
    assert (forward.low, forward.high) == pytest.approx((backward.low, backward.high))


def test_the_rounding_of_summed_weights_does_not_change_the_draws():
    # With this seed, the sums of some cell round differently in the two orders.
    random = np.random.default_rng(146)
    truth, pred, weights = random.integers(0, 4, N), random.integers(0, 4, N), random.random(N)
    forward, backward = (
        od.evaluate(truth[::step], pred[::step], sample_weight=weights[::step], interval="bootstrap")["accuracy"]
        for step in (1, -1)
    )
    assert (forward.low, forward.high) == pytest.approx((backward.low, backward.high))
