"""With `ignore`, each label is judged on its known rows alone, by every metric and every route."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import metrics as sk

import offdiag as od
from offdiag.errors import InputError
from offdiag.results.unpaired_tables import class_changes

NAMES = ["d", "b", "a", "c"]
RANDOM = np.random.default_rng(0)
PROBA = RANDOM.beta(0.6, 1, (300, 4)).round(2).clip(0.01, 0.99)
FULL = (RANDOM.random(PROBA.shape) < PROBA**1.5).astype(int)
KNOWN = RANDOM.random(PROBA.shape) > [0, 0.2, 0.5, 0.3]
KNOWN[:2] = False
TRUTH, PRED = np.where(KNOWN, FULL, -1), (PROBA >= 0.5).astype(int)
WEIGHTS, GROUPS = RANDOM.uniform(0.2, 3, 300), RANDOM.integers(0, 40, 300)
CHECKED = ["accuracy", "hamming_loss", "f1_macro", "specificity_micro", "npv_macro", "roc_auc_macro", "brier", "ece"]


def numbers(report, names=CHECKED):
    return np.array([(report[name].value, report[name].low, report[name].high) for name in names])


def plain(**options):
    return od.evaluate(TRUTH, proba=PROBA, ignore=-1, labels=NAMES, **options)


def test_exact_match_looks_at_the_known_cells():
    report = od.evaluate(
        [[1, 0, 1], [0, -1, 1], [1, 1, -1], [0, 1, 0]], [[1, 0, 1], [0, 1, 1], [1, 1, 0], [1, 1, 0]], ignore=-1
    )
    assert report["accuracy"].value == 0.75
    assert report["hamming_loss"].value == pytest.approx(1 / 10)
    assert "Left out 2 cells of 12 whose truth is not known." in report.notes


def test_a_row_with_no_known_cell_is_dropped():
    assert plain().n == 298
    assert "Left out 2 rows with no known cell." in plain().notes


@pytest.mark.parametrize("options", [{}, {"sample_weight": WEIGHTS}, {"cluster": GROUPS}], ids=list)
def test_each_label_equals_scikit_learn_on_its_known_rows(options):
    report, weights = plain(**options), options.get("sample_weight", np.ones(300))
    for at, name in enumerate(NAMES):
        true, pred, proba, own = (x[KNOWN[:, at]] for x in (FULL[:, at], PRED[:, at], PROBA[:, at], weights))
        expected = {
            "f1": sk.f1_score(true, pred, sample_weight=own),
            "specificity": sk.recall_score(true, pred, pos_label=0, sample_weight=own),
            "npv": sk.precision_score(true, pred, pos_label=0, sample_weight=own),
            "roc_auc": sk.roc_auc_score(true, proba, sample_weight=own),
            "average_precision": sk.average_precision_score(true, proba, sample_weight=own),
        }
        assert {metric: report[metric, name].value for metric in expected} == pytest.approx(expected)
        assert report.confusion.to_numpy()[at] == pytest.approx(sk.confusion_matrix(true, pred, sample_weight=own))
        fpr, _, _ = sk.roc_curve(true, proba, sample_weight=own, drop_intermediate=False)
        assert report.curve("roc", name).fpr == pytest.approx(fpr)


@pytest.mark.parametrize("bins", [None, 2000])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_pooled_metrics_equal_scikit_learn_on_the_known_cells(weights, bins):
    report = plain(sample_weight=weights, bins=bins)
    true, pred, proba = FULL[KNOWN], PRED[KNOWN], PROBA[KNOWN]
    own = {"sample_weight": None if weights is None else weights[KNOWN.nonzero()[0]]}
    expected = {
        "hamming_loss": sk.hamming_loss(true, pred, **own),
        "f1_micro": sk.f1_score(true, pred, **own),
        "specificity_micro": sk.recall_score(true, pred, pos_label=0, **own),
        "roc_auc_micro": sk.roc_auc_score(true, proba, **own),
        "log_loss": sk.log_loss(true, proba, **own),
        "brier": sk.brier_score_loss(true, proba, **own),
    }
    assert {metric: report[metric].value for metric in expected} == pytest.approx(expected)


def test_means_over_rows_use_each_rows_known_cells():
    report, rows = plain(costs={"fp": 1, "fn": 5}), list(zip(FULL[2:], PRED[2:], KNOWN[2:], strict=True))
    f1 = np.mean([sk.f1_score(true[known], pred[known], zero_division=0) for true, pred, known in rows])
    negatives = [pred[known & (true == 0)] for true, pred, known in rows]
    cost = np.mean([((pred > true) + 5 * (pred < true))[known].sum() for true, pred, known in rows])
    assert report["f1_samples"].value == pytest.approx(f1)
    assert report["specificity_samples"].value == pytest.approx(np.mean([len(x) and 1 - x.mean() for x in negatives]))
    assert report["cost"].value == pytest.approx(cost)


@pytest.mark.parametrize("name", ["specificity_macro", "npv_micro", "hamming_loss", "brier"])
@pytest.mark.parametrize("cluster", [None, GROUPS[2:62] % 20], ids=["rows", "clusters"])
def test_the_variance_is_that_of_leaving_each_unit_out(name, cluster):
    truth, proba, unit = TRUTH[2:62], PROBA[2:62], np.arange(60) if cluster is None else cluster
    after = [
        od.evaluate(truth[unit != at], proba=proba[unit != at], ignore=-1, interval=None)[name].value
        for at in np.unique(unit)
    ]
    analysis = od.evaluate(truth, proba=proba, ignore=-1, cluster=cluster)._analysis
    _, variance = analysis._influence(od.metrics.lookup(name), None, 0).moments
    assert variance == pytest.approx(np.var(after) * (len(after) - 1), rel=0.02)


FORMS = {
    "lists": (TRUTH.tolist(), -1),
    "sparse": (csr_array(TRUTH), -1),
    "pandas": (pd.DataFrame(TRUTH, columns=NAMES), -1),
    "nan": (np.where(KNOWN, FULL, np.nan), np.nan),
    "none": (np.where(KNOWN, FULL, None).tolist(), [None]),
    "several": (np.where(KNOWN, FULL, RANDOM.choice([-1, 9, np.nan], FULL.shape)), [-1, 9, np.nan]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_matrix_gives_the_same(form):
    truth, marks = FORMS[form]
    report = od.evaluate(truth, proba=PROBA, ignore=marks, labels=NAMES)
    assert numbers(report) == pytest.approx(numbers(plain()))
    assert len(report.rows(limit=None)) == ((PRED != FULL) & KNOWN).any(axis=1).sum()


@pytest.mark.parametrize("bins", [None, 2000])
@pytest.mark.parametrize(("cell", "mark"), [(-1, -1), (None, "nan")])
@pytest.mark.parametrize("route", ["csv", "parquet", "lazy"])
def test_files_and_engines_give_the_same(route, cell, mark, bins, tmp_path):
    truth = {f"{name}_true": np.where(KNOWN, FULL, cell)[:, at].tolist() for at, name in enumerate(NAMES)}
    frame = pl.DataFrame(truth | {f"{name}_proba": PROBA[:, at] for at, name in enumerate(NAMES)})
    data = frame.lazy() if route == "lazy" else tmp_path / f"rows.{route}"
    if route != "lazy":
        getattr(frame, f"write_{route}")(data)
    report = od.evaluate(data=data, ignore=mark, bins=bins)
    assert numbers(report, CHECKED[:-1]) == pytest.approx(numbers(plain(bins=bins), CHECKED[:-1]))


def test_predictions_in_unknown_cells_change_nothing():
    other = np.where(KNOWN, PROBA, RANDOM.random(PROBA.shape))
    names = [*CHECKED, "log_loss", "average_precision_weighted", "precision_at_2", "recall_at_1"]
    assert numbers(od.evaluate(TRUTH, proba=other, ignore=-1), names) == pytest.approx(numbers(plain(), names))
    (difference,) = od.compare(TRUTH, proba={"old": PROBA, "new": other}, ignore=-1).differences.values()
    assert [difference[name].value for name in names] == pytest.approx([0] * len(names))


def test_slices_and_runs_leave_the_cells_out():
    half = np.arange(300) % 2
    alone = [od.evaluate(TRUTH[half == at], proba=PROBA[half == at], ignore=-1) for at in (0, 1)]
    assert numbers(plain(by=half).slices[1]) == pytest.approx(numbers(alone[1]))
    runs = {"run": np.repeat([0, 1], 300), "id": np.tile(np.arange(300), 2)}
    twice = od.evaluate(np.vstack([TRUTH] * 2), proba=np.vstack([PROBA] * 2), ignore=-1, **runs)
    assert numbers(twice)[:, 0] == pytest.approx(numbers(plain())[:, 0])
    assert twice.confusion.to_numpy() == pytest.approx(plain().confusion.to_numpy())


def test_a_threshold_is_chosen_on_the_known_rows():
    choice = od.choose_threshold(TRUTH, proba=PROBA, ignore=-1, goal="f1")
    alone = od.choose_threshold(FULL[KNOWN[:, 2], 2], proba=PROBA[KNOWN[:, 2], 2], goal="f1")
    assert choice.threshold[2] == alone.threshold
    assert choice.report.confusion.to_numpy()[2].tolist() == alone.report.confusion.to_numpy().tolist()


def test_rows_and_suspects_never_rest_on_an_unknown_cell():
    report = plain()
    assert all(KNOWN[x["row"], NAMES.index(x["doubted"])] for x in report.suspects(limit=None))
    for record in report.rows(limit=None):
        assert record["unknown"] == [name for at, name in enumerate(NAMES) if not KNOWN[record["row"], at]]


@pytest.mark.parametrize("bins", [None, 100])
def test_a_label_that_is_never_known_leaves_the_others_as_they_are(bins, tmp_path):
    truth = np.where(np.arange(4) == 1, -1, TRUTH)
    report = od.evaluate(truth, proba=PROBA, ignore=-1, bins=bins)
    rest = od.evaluate(truth[:, [0, 2, 3]], proba=PROBA[:, [0, 2, 3]], ignore=-1, bins=bins)
    assert numbers(report, CHECKED[:-1])[:, 0] == pytest.approx(numbers(rest, CHECKED[:-1])[:, 0])
    report.save(tmp_path / "page.html")
    assert "Left out" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("truth", "pred", "options", "message"),
    [
        (TRUTH, PRED, {}, "ignore=-1"),
        ([[1, -1], [0, 1]], [[1, 0], [0, 1]], {}, "ignore=-1"),
        (FULL, TRUTH, {"ignore": -1}, "cells of the truth only"),
        (np.where(KNOWN, FULL, 2), PRED, {"ignore": 2}, "also a label"),
        (np.where(KNOWN, FULL, -100), PRED, {"ignore": -100}, "task='multilabel'"),
        (FULL, PRED, {"ignore": 0}, "exclude"),
        ([{"a", "b"}, {"a"}], [{"a"}, {"a"}], {"ignore": "b"}, "exclude"),
        ([0, 1], [0, 1], {"ignore": np.nan}, "missing"),
    ],
)
def test_what_can_be_read_two_ways_is_refused(truth, pred, options, message):
    with pytest.raises(InputError, match=message):
        od.evaluate(truth, pred, **options)


@pytest.mark.parametrize("bins", [None, 2000])
def test_tallies_merge_and_are_saved(bins, tmp_path):
    tallies = [od.Tally(task="multilabel", ignore=[-1, np.nan], labels=NAMES, bins=bins) for _ in range(2)]
    # The first batch has no unknown cell.
    whole = KNOWN.all(axis=1)
    for tally, rows in zip(tallies, (whole, ~whole), strict=True):
        tally.update(TRUTH[rows], proba=PROBA[rows])
    (tallies[0] + tallies[1]).save(tmp_path / "all.tally")
    report = od.Tally.load(tmp_path / "all.tally").report()
    assert numbers(report, CHECKED[:-1]) == pytest.approx(numbers(plain(bins=bins), CHECKED[:-1]))
    assert report.notes == plain(bins=bins).notes


def test_the_selection_rate_is_a_share_of_the_known_rows():
    assert plain()["selection_rate", "a"].value == pytest.approx(PRED[KNOWN[:, 2], 2].mean())


def test_a_users_metric_gets_known_counts_or_is_refused():
    def known_negatives(tn, fp):
        return tn + fp

    def of_matrices(y_true, y_pred):
        return (y_true == y_pred).mean()

    assert plain(metrics=[known_negatives])["known_negatives", "a"].value == (TRUTH[:, 2] == 0).sum()
    with pytest.raises(InputError, match="which cells of the truth are unknown"):
        plain(metrics=[of_matrices])


def test_two_test_sets_show_each_labels_share_of_its_known_rows():
    sides = {"old": od.evaluate(FULL, PRED, ignore=-1), "new": od.evaluate(TRUTH, PRED, ignore=-1)}
    shares = FULL[:, 2].mean(), FULL[KNOWN[:, 2], 2].mean()
    changes, _ = class_changes(od.compare_unpaired(sides).differences["new"], None)
    assert pytest.approx(shares) in [change.shares for change in changes]


def test_a_scorer_leaves_out_unknown_cells():
    neighbors = pytest.importorskip("sklearn.neighbors")
    X, pred = [[0], [1], [2], [3]], [[1, 0, 1], [0, 1, 1], [1, 1, 0], [1, 1, 0]]
    truth = [[1, 0, 1], [0, -1, 1], [1, 1, -1], [0, 1, 0]]
    model = neighbors.KNeighborsClassifier(1).fit(X, pred)
    assert od.scorer("accuracy", ignore=-1)(model, X, truth) == 0.75
    with pytest.raises(od.InputError, match="ignore=-1"):
        od.scorer("accuracy")(model, X, truth)


def test_a_truth_of_only_minus_one_and_one_is_not_read_as_having_no_negatives():
    random = np.random.default_rng(0)
    truth, proba = random.choice([-1, 1], (50, 3)), random.random((50, 3))
    with pytest.raises(od.InputError, match="holds no 0"):
        od.evaluate(truth, proba=proba, ignore=-1)
    report = od.evaluate(truth, proba=proba, ignore=-1, labels=range(3))
    assert report["recall_micro"].value == pytest.approx(np.mean(proba[truth == 1] >= 0.5))
