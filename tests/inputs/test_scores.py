import numpy as np
import pandas as pd
import polars as pl
import pytest

import offdiag as od
from tests.samples import assert_same, close, single_label

ROWS = single_label(classes=3)
NAMES = np.array(["cat", "dog", "eel"])


@pytest.mark.parametrize("pattern", ["{}", "prob_{}", "{} probability", "confidence.{}.x"])
@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("labels", [NAMES, np.array([5, 10, 200])])
def test_named_columns_are_matched_by_name(pattern, frame, labels):
    columns = frame({pattern.format(labels[at]): ROWS.proba[:, at] for at in (2, 0, 1)})
    assert_same(
        od.evaluate(labels[ROWS.truth], proba=columns).to_dict(),
        od.evaluate(labels[ROWS.truth], proba=ROWS.proba).to_dict(),
    )


def test_unnamed_columns_follow_labels_or_sorted_order():
    expected = od.evaluate(ROWS.truth, proba=ROWS.proba)["log_loss"].value
    assert od.evaluate(NAMES[ROWS.truth], proba=ROWS.proba[:, ::-1], labels=NAMES[::-1])["log_loss"].value == close(
        expected
    )
    # scikit-learn's classes_ puts "c10" before "c2".
    assert od.evaluate(np.array(["c1", "c10", "c2"])[ROWS.truth], proba=ROWS.proba)["log_loss"].value == close(expected)
    assert od.evaluate(np.eye(3)[ROWS.truth], proba=ROWS.proba)["log_loss"].value == close(expected)


def test_large_logits_do_not_collapse_into_ties():
    assert od.evaluate([0, 0, 1, 1], logits=[100, 200, 300, 400])["roc_auc"].value == 1
    logits = np.array([[0, 0, 800], [0, 0, 900], [0, 0, 1000], [0, 0, 1100]])
    report = od.evaluate([0, 1, 2, 2], logits=logits)
    assert (report["roc_auc", 2].value, report["log_loss"].value) == (1, (800 + 900) / 4)


def test_a_score_on_the_threshold_is_positive():
    for dtype in (np.float32, np.float64):
        assert od.evaluate([1, 0], proba=np.array([0.7, 0.6], dtype), threshold=0.7)["accuracy"].value == 1


def test_scores_that_only_rank_give_no_predictions():
    report = od.evaluate([0, 1, 1], scores=[3, 5, 4])
    assert report["roc_auc"].value == 1
    assert "threshold=" in report["accuracy"].reason
    assert report.to_dict()["metrics"]["accuracy"]["value"] is None
    assert od.evaluate([0, 1, 1], scores=[3, 5, 4], threshold=4.5)["recall"].value == 0.5


def test_later_changes_to_the_input_do_not_reach_the_report():
    truth, scores = np.array([0, 1]), np.array([0.2, 0.8])
    report = od.evaluate(truth, proba=scores)
    truth[:], scores[:] = 0, 0.5
    assert report["roc_auc"].value == 1


def test_an_ignored_class_may_own_a_column_or_not():
    truth = np.where(np.arange(120) % 10, ROWS.truth, -100)
    kept = truth >= 0
    expected = od.evaluate(truth[kept], proba=ROWS.proba[kept])
    assert_same(od.evaluate(truth, proba=ROWS.proba, ignore=-100).to_dict(), expected.to_dict())
    report = od.evaluate(ROWS.truth, proba=ROWS.proba, ignore=0)
    assert report["accuracy"].value == close((ROWS.proba.argmax(axis=1) == ROWS.truth)[ROWS.truth > 0].mean())


def test_coverage_curve():
    curve = od.evaluate([0, 1, 2, 2], [0, 1, 2, 0], confidence=[0.9, 0.8, 0.5, 0.8]).curve("coverage")
    assert (curve.kept.tolist(), curve.accuracy.tolist()) == ([0.25, 0.75, 1], [1, 2 / 3, 0.75])


def test_a_stream_accepts_an_ignored_class_that_owns_a_column():
    tally = od.Tally(ignore=0)
    for start in range(0, 120, 2):
        tally.update(ROWS.truth[start : start + 2], proba=ROWS.proba[start : start + 2])
    assert_same(tally.report().to_dict(), od.evaluate(ROWS.truth, proba=ROWS.proba, ignore=0).to_dict())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_made_from_a_bare_matrix_is_that_matrix(frame):
    expected = od.evaluate(ROWS.truth + 1, proba=ROWS.proba)
    report = od.evaluate(ROWS.truth + 1, proba=frame(ROWS.proba))
    assert_same(report.to_dict(), expected.to_dict())
    assert report.rows() == expected.rows()


@pytest.mark.parametrize(
    ("column", "positive"), [("fraud", "fraud"), ("P(fraud)", "fraud"), ("y_prob_not_fraud", "not_fraud")]
)
def test_a_lone_column_may_name_its_class(column, positive):
    assert od.evaluate(["fraud", "not_fraud"], proba={column: [0.2, 0.7]}).positive == positive


@pytest.mark.parametrize("name", ["model_0", "prob_1", "score", 0])
def test_other_names_of_a_column_say_nothing(name):
    assert od.evaluate([0, 1], proba=pd.Series([0.2, 0.7], name=name))["roc_auc"].value == 1


def test_options_for_labels_still_show_beside_scores_that_only_rank():
    report = od.evaluate([0, 1, 1], scores=[3, 5, 4], costs={"fp": 1, "fn": 5}, class_weight={0: 1, 1: 3})
    assert "threshold=" in report.headline["cost"].reason
    assert report.headline["average_precision_custom"].value == 1


@pytest.mark.parametrize("proba", [[0.9, 0.2, 0.5], [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]]])
def test_ignoring_one_of_two_classes_leaves_it_as_a_wrong_answer(proba):
    report = od.evaluate([0, 0, 1], proba=proba, ignore=1, positive=0, threshold=0.3)
    assert (report.labels, report["recall"].value) == ([0, 1], 0.5)
    assert "Confusion matrix" in report.render("html")
    assert od.evaluate([0, 0, 1], [0, 1, 1], proba=proba, ignore=1, positive=0).labels == [0, 1]
