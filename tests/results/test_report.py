import json
import pickle
import subprocess
import sys

import pytest

import offdiag as od
from tests.samples import multilabel, single_label

ROWS, SETS = single_label(), multilabel()
REPORTS = {
    "multiclass": od.evaluate(ROWS.truth, ROWS.pred),
    "one row": od.evaluate(["a"], ["a"]),
    "scores": od.evaluate(ROWS.truth == 0, scores=ROWS.proba[:, 0]),
    "multilabel": od.evaluate(SETS.truth, proba=SETS.proba, by=ROWS.truth),
}


@pytest.mark.parametrize("name", REPORTS)
def test_the_json_has_one_shape(name):
    report = REPORTS[name]
    parsed = json.loads(report.render("json"))
    assert parsed == report.to_dict() == pickle.loads(pickle.dumps(report)).to_dict()
    assert parsed.keys() == REPORTS["multiclass"].to_dict().keys()
    averages = {f"{metric}_{how}" for metric in ("precision", "recall", "f1") for how in ("macro", "micro", "weighted")}
    assert parsed["metrics"].keys() >= averages | {"accuracy"} | (
        set() if name == "multilabel" else {"balanced_accuracy", "mcc", "kappa"}
    )
    assert all(entry.keys() >= {"label", "support", "precision", "recall", "f1"} for entry in parsed["classes"])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames(library):
    frame = REPORTS["multilabel"].to_frame(library)
    assert list(frame.columns) == ["metric", "class", "slice", "value", "low", "high", "support"]
    assert frame["value"][0] == float(REPORTS["multilabel"]["f1_macro"])


@pytest.mark.parametrize(
    ("matrix", "notes"),
    [
        ([[40, 2], [3, 40]], []),
        ([[80, 2], [4, 6]], ["Accuracy is not clearly better than always guessing class 0 (89.1% of rows)."]),
        (
            [[90, 0], [3, 0]],
            [
                "Accuracy is no better than always guessing class 0 (96.8% of rows).",
                "Classes never predicted: 1. Precision there is undefined, and counts as 0 in averages.",
                "Classes too small to judge, with under 5 rows: 1.",
            ],
        ),
    ],
)
def test_notes(matrix, notes):
    assert od.from_confusion(matrix, truth="rows").notes == notes


def test_metrics_choose_what_is_shown_and_others_remain():
    report = od.evaluate(ROWS.truth, ROWS.pred, metrics=["gmean", "jaccard"])
    assert list(report.headline) == ["gmean"]
    assert "jaccard" in str(report)
    assert "mcc" not in str(report)
    assert report["mcc"].to_dict() == REPORTS["multiclass"]["mcc"].to_dict()


def test_a_report_needs_only_numpy():
    script = "import sys, offdiag as od; str(od.evaluate([0, 1], proba=[0.2, 0.9])); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "pandas", "matplotlib", "duckdb", "narwhals", "typer", "rich", "jinja2"} & set(loaded)
