"""What a user meets in Python: docstrings, `in`, completion, and the frames of a matrix, slices and a curve."""

import doctest
import inspect
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, multilabel_confusion_matrix, roc_curve

import offdiag as od
from offdiag.errors import options_as_flags
from offdiag.metrics import custom, registry
from offdiag.results.slices import SliceResults
from offdiag.results.threshold import Cut
from offdiag.results.verdict import Finding, Outcome
from tests.samples import multilabel, single_label

ROWS, SETS = single_label(), multilabel()
GROUP = np.arange(len(ROWS.truth)) % 3
REPORT = od.evaluate(ROWS.truth, ROWS.pred, by=GROUP)
COMPARISON = od.compare(
    ROWS.truth, {"old": ROWS.pred, "new": np.where(GROUP, ROWS.pred, 0), "best": ROWS.truth}, by=GROUP
)

WITH_EXAMPLES = [od.Report, od.Comparison, od.Confusion, od.Curve, od.History, od.ThresholdChoice, od.Verdict]
WITH_EXAMPLES += [od.SpanErrors, od.Handoff]
CLASSES = [*WITH_EXAMPLES, SliceResults, od.Difference, od.LearningCurve, od.BestEpoch, Cut, Finding, Outcome]
CLASSES += [od.UnpairedComparison, od.UnpairedDifference]


def own_members(owner):
    names = {name for base in owner.__mro__ if base.__module__.startswith("offdiag") for name in vars(base)}
    found = {name: getattr(owner, name) for name in names if not name.startswith("_")}
    return {name: member for name, member in found.items() if hasattr(member, "__get__")}


@pytest.mark.parametrize("owner", CLASSES)
def test_every_member_and_parameter_is_documented(owner):
    assert not owner.__doc__.startswith(f"{owner.__name__}(")
    for name, member in own_members(owner).items():
        text = inspect.getdoc(member)
        assert text, name
        if inspect.isfunction(member):
            for parameter in list(inspect.signature(member).parameters.values())[1:]:
                assert f"`{parameter.name}`" in text, (name, parameter.name)


@pytest.mark.parametrize("documented", [*WITH_EXAMPLES, SliceResults, od.Report.rows])
def test_the_example_runs(documented):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(documented), {"od": od}, "example", None, 0)
    outcome = doctest.DocTestRunner(verbose=False).run(example)
    assert (outcome.attempted > 0, outcome.failed) == (True, 0)


def test_completion_offers_no_internals():
    def offered(result):
        return {name for name in dir(result) if not name.startswith("_")}

    shared = {"plot", "render", "save", "to_dict", "to_frame", "to_records"}
    assert offered(REPORT) - shared == {
        *("confusion", "curve", "estimate", "flatten", "headline", "labels", "level", "n", "names", "notes"),
        *("origin", "positive", "rows", "slices", "support", "suspects", "task", "answers", "judge", "runs"),
        *("images", "spans", "rollup", "errors_inside"),
    }
    assert offered(REPORT.slices) == {
        "change",
        *(
            "by",
            "columns",
            "gap",
            "gap_table",
            "gaps",
            "worse",
            "worse_on",
            "to_frame",
            "get",
            "items",
            "keys",
            "values",
        ),
    }
    assert offered(od.Evaluator().history) - shared == {
        *("best", "count", "index", "metrics", "notes", "runs", "select", "series", "splits")
    }


@pytest.mark.parametrize("result", [REPORT, COMPARISON["new"]], ids=["report", "difference"])
def test_in_says_whether_indexing_works(result):
    for key in ("f1_macro", "gmean", "macro_f1", ("recall", 1), ("sensitivity", 1)):
        assert key in result
    for key in ("nonsense", "roc_auc", "recall", ("recall", 99), ("recall", [1]), ("accuracy", 1), 0, None, ()):
        assert key not in result
    assert "accuracy" in list(result)
    assert all(result[name].method for name in result)


def test_a_report_iterates_over_the_metrics_of_its_json():
    assert list(REPORT) == list(REPORT.to_dict()["metrics"])


def test_a_comparison_holds_the_models_that_index_it():
    assert [name in COMPARISON for name in ("old", "new", "best", "accuracy", 0)] == [False, True, True, False, False]


def test_other_names_of_a_metric_reach_thresholds_and_histories():
    choice = od.choose_threshold(ROWS.truth == 0, proba=ROWS.proba[:, 0])
    assert choice.expected("sensitivity") is choice.expected("recall")
    evaluator = od.Evaluator(metrics=["f1_macro", "accuracy"])
    evaluator.evaluate(ROWS.truth, ROWS.pred, epoch=1)
    assert evaluator.history.best("macro_f1").metric == "f1_macro"
    assert evaluator.history.select(metrics="macro_f1").metrics == ["f1_macro"]


def test_the_matrix_as_a_frame():
    expected = confusion_matrix(ROWS.truth, ROWS.pred)
    frame = REPORT.confusion.to_frame()
    assert (frame.index.name, frame.columns.name, list(frame.index)) == ("true", "predicted", REPORT.labels)
    assert frame.to_numpy().tolist() == expected.tolist()
    assert REPORT.confusion.to_frame(normalize="true").loc[1, 2] == expected[1, 2] / expected[1].sum()
    assert REPORT.confusion.to_frame("polars").to_numpy()[:, 1:].tolist() == expected.tolist()


def test_the_frame_names_its_classes_as_the_report_does():
    confusion = od.evaluate([0, 1, 1], [0, 0, None], names=["true", "false"], missing="wrong").confusion
    assert confusion.to_frame().loc["false"].to_dict() == {"true": 1, "false": 0, "(none)": 1}
    assert confusion.to_frame("polars").row(1, named=True) == {
        "true \\ predicted": "false",
        "true": 1,
        "false": 0,
        "(none)": 1,
    }


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_classes_with_one_name_stay_apart_in_the_frame(library):
    frame = od.evaluate(["(none)", "a"], ["a", None], missing="wrong").confusion.to_frame(library)
    assert frame.to_numpy()[:, -3:].tolist() == [[0, 1, 0], [0, 0, 1]]


def test_a_class_may_be_named_like_the_first_column_of_polars():
    corner = "true \\ predicted"
    frame = od.evaluate([corner, "a"], [corner, corner]).confusion.to_frame("polars")
    assert frame.to_dict(as_series=False) == {f"{corner}_": ["a", corner], "a": [0, 0], corner: [1, 1]}


@pytest.mark.parametrize("classes", [(0, 1), ("b", "a")])
def test_missing_predictions_come_back_from_the_frame(classes):
    first, second = classes
    rows = [first, first, second, second, second], [first, None, first, second, None]
    frame = od.evaluate(*rows, labels=classes, missing="wrong").confusion.to_frame()
    for missing in ("wrong", "drop"):
        expected = od.evaluate(*rows, labels=classes, missing=missing).to_dict()
        assert od.from_confusion(frame, truth="rows", missing=missing).to_dict() == expected
        assert od.from_confusion(frame.T, truth="columns", missing=missing).to_dict() == expected
    with pytest.raises(od.InputError, match=r"holds missing predictions\. Pass missing='wrong'"):
        od.from_confusion(frame, truth="rows")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_multilabel_matrices_as_a_frame(library):
    frame = od.evaluate(SETS.truth, SETS.proba >= 0.5).confusion.to_frame(library)
    expected = multilabel_confusion_matrix(SETS.truth, SETS.proba >= 0.5).reshape(-1, 4)
    assert frame[["tn", "fp", "fn", "tp"]].to_numpy().tolist() == expected.tolist()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_slices_as_a_frame(library):
    frame = REPORT.slices.to_frame(library)
    assert list(frame.columns)[:6] == [
        *REPORT.slices.columns,
        "n",
        "worse",
        "accuracy",
        "accuracy_low",
        "accuracy_high",
    ]
    assert list(frame["accuracy"]) == pytest.approx(pd.Series(ROWS.truth == ROWS.pred).groupby(GROUP).mean().tolist())
    frame = COMPARISON.slices.to_frame(library)
    assert list(frame["model"]) == ["new"] * 3 + ["best"] * 3
    assert list(frame["worse"]) == [True] + [False] * 5
    assert frame["accuracy"][0] == COMPARISON["new"].slices[0]["accuracy"].value < 0
    assert od.evaluate([0], [0]).slices.to_frame(library).shape == (0, 2)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_each_column_of_the_slices_keeps_its_type(library):
    by = {
        "site": [2**60 + 1, 2**60 + 1, None],
        "hour": [9, 10, 9],
        "night": [True, False, True],
        "n": ["a/b", "a", "b"],
    }
    frame = od.evaluate([0, 1, 1], [0, 1, 0], by=by).slices.to_frame(library)
    assert list(frame.columns)[:5] == ["site", "hour", "night", "n_", "n"]
    assert (int(frame["site"][0]), list(frame["hour"]), list(frame["n"])) == (2**60 + 1, [9, 10, 9], [1, 1, 1])
    assert str(frame["night"].dtype).lower().startswith("bool")


def test_a_metric_named_n_leaves_the_row_count(monkeypatch):
    for module, name in ((registry, "_declared"), (registry, "_found"), (custom, "_own")):
        monkeypatch.setattr(module, name, dict(getattr(module, name)))
    od.metric(lambda matrix: 0.25, name="n")
    frame = od.evaluate(ROWS.truth, ROWS.pred, by=GROUP, metrics="n").slices.to_frame()
    assert (list(frame["n"]), list(frame["n_"])) == (np.bincount(GROUP).tolist(), [0.25] * 3)


def test_slices_say_what_was_tested_and_when_nothing_was():
    assert "Really worse than the other rows on accuracy or the recall of a class: " in str(REPORT.slices)
    assert "Really worse than the baseline on accuracy: 1." in str(COMPARISON.slices)
    ranked = od.evaluate(ROWS.truth == 0, scores=ROWS.proba[:, 0], by=GROUP)
    bare = od.compare(ROWS.truth, {"old": ROWS.truth, "new": ROWS.pred}, by=GROUP, interval=None, metrics="f1_macro")
    for slices in (ranked.slices, bare.slices, bare["new"].slices):
        assert str(slices).startswith("3 slices. None was tested for")
        assert (slices.worse, list(slices.to_frame()["worse"])) == ({}, [None] * 3)


def test_a_curve_shows_saturated_thresholds_apart():
    shown = str(od.evaluate([0, 0, 1, 1], proba=[0.25, 0.999991, 0.999998, 0.9999997]).curve("pr"))
    assert re.findall(r"\S+$", shown, re.MULTILINE)[-4:] == ["0.9999997", "0.9999980", "0.9999910", "0.2500000"]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_curve_as_a_frame(library):
    hit, score = ROWS.truth == 0, ROWS.proba[:, 0]
    frame = od.evaluate(hit, proba=score).curve("roc").to_frame(library)
    assert list(frame.columns) == ["fpr", "tpr", "threshold"]
    np.testing.assert_allclose(frame.to_numpy().T, roc_curve(hit, score, drop_intermediate=False))


def with_options(**options):
    return od.evaluate(ROWS.truth, ROWS.pred, **options)


RANKED = od.evaluate([0, 1], scores=[3, 7])
ADVICE = {
    "matrix": (RANKED.confusion.to_numpy, "threshold= or y_pred=", "--threshold or --pred"),
    "rows": (RANKED.rows, "threshold= or y_pred=", "--threshold or --pred"),
    "slice": (lambda: RANKED.slices["a"], "Pass by= to", "Pass --by to"),
    "plot of slices": (lambda: RANKED.plot("slices"), "Pass by= to", "Pass --by to"),
    "bare name": (lambda: od.evaluate(["a", "b"], ["a", "b"])["f1"], "pass positive= to", "pass --positive to"),
    "one class": (lambda: REPORT["recall"], "as in report['recall', 0] or the rule", "as in the rule recall[0]"),
    "baseline": (lambda: od.check(REPORT, "delta(accuracy) > 0"), "od.compare makes.", "baseline: pass --baseline."),
    "interval": (lambda: od.check(with_options(interval=None), "mcc.low > 0"), "interval=None", "--interval none"),
    "constraint": (
        lambda: od.choose_threshold([0, 1], scores=[3, 7], subject_to="recall[1] > 0"),
        "subject_to takes",
        "--subject-to takes",
    ),
    "weights": (lambda: with_options(class_weight={9: 1}), "class_weight names 9", "--class-weight names 9"),
    "pairs": (lambda: with_options(class_weight={9: 1}), "Pass a mapping", "Pass CLASS=NUMBER"),
    "names": (lambda: with_options(names=["a"]), "Pass a mapping", "Pass LABEL=NAME"),
    "positive": (lambda: with_options(positive=1), "positive suits", "--positive suits"),
    "exclude": (lambda: with_options(exclude=9), "exclude: ", "--exclude: "),
    "costs": (lambda: with_options(costs=[1, 2]), "or {'fp': 1, 'fn': 5} for", "or fp=1,fn=5 for"),
    "level": (lambda: with_options(level=95), "level is 95", "--level is 95"),
    "bins": (lambda: with_options(bins=1), "bins is 1", "--bins is 1"),
    "labels": (lambda: with_options(labels=[1, 1]), "labels must", "--labels must"),
    "threshold": (lambda: with_options(threshold=np.nan), "threshold holds", "--threshold holds"),
}


@pytest.mark.parametrize("name", ADVICE)
def test_advice_spells_options_as_the_caller_types_them(name):
    ask, in_python, as_flag = ADVICE[name]
    with pytest.raises(od.InputError, match=re.escape(in_python)):
        ask()
    with options_as_flags(), pytest.raises(od.InputError, match=re.escape(as_flag)):
        ask()
