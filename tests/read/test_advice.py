"""Each refusal names an option, and following that advice gives the right number."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import offdiag as od

TRUTH = np.array([0, 0, 0, 1, 1, 1, 0, 1, 0, 1, 0, 0])
PROBA = np.array([0.1, 0.35, 0.62, 0.8, 0.44, 0.93, 0.2, 0.71, 0.55, 0.38, 0.05, 0.27])
PRED = (PROBA >= 0.5) * 1
SURE = np.maximum(PROBA, 1 - PROBA).round(2)
AUC, WORDS = roc_auc_score(TRUTH, PROBA), np.array(["no", "yes"])
GRADES = pd.Categorical(["lo", "mid", "hi"] * 20, ["lo", "mid", "hi"])
BY_GRADE = np.eye(3)[GRADES.codes] * 0.7 + 0.1
PETS, SAID = ["cat", "dog", "eel", "dog"] * 5, ["cat", "dog", "eel", "cat"] * 5

# The table, the first options, the advice as the error spells it, those options, a metric and its right value.
# fmt: off
REFUSALS = {
    "the label is a cut on the score": (
        {"Score": PROBA, "Label": PRED, "Renewed": TRUTH}, {}, "y_true=", {"y_true": "Renewed"}, "accuracy", 8 / 12),
    "the label is another cut": (
        {"Score": PROBA, "Label": (PROBA > 0.3) * 1, "Renewed": TRUTH}, {}, "y_true=", {"y_true": "Renewed"},
        "accuracy", 0.75),
    "the model really is perfect": (
        {"Score": PROBA, "Label": PRED}, {}, "y_true=", {"y_true": "Label"}, "accuracy", 1),
    "the label goes with a confidence": (
        {"Renewed": TRUTH, "Label": PRED, "Score": SURE}, {}, "'Renewed', with y_true=", {"y_true": "Renewed"},
        "roc_auc", AUC),
    "the label repeats the prediction": (
        {"Renewed": TRUTH, "label": PRED, "prediction": PRED}, {}, "y_true=", {"y_true": "Renewed"},
        "accuracy", 8 / 12),
    "the only other column repeats the truth": (
        {"pet": PETS, "prediction": PETS}, {}, "y_true= and y_pred=", {"y_true": "pet", "y_pred": "prediction"},
        "accuracy", 1),
    "a 0/1 column follows the scores": (
        {"truth": np.tile(TRUTH, 2), "flag": np.tile(PROBA > 0.3, 2) * 1, "proba": np.tile(PROBA, 2)}, {}, "y_pred=",
        {"y_pred": "flag"}, "accuracy", 0.75),
    "the column is the other class's": (
        {"label": TRUTH, "probability": PROBA}, {"positive": 0}, "proba={1: column}", {"proba": {1: "probability"}},
        "roc_auc", AUC),
    "the model really runs backwards": (
        {"label": TRUTH, "probability": PROBA}, {"positive": 0}, "proba={0: column}", {"proba": {0: "probability"}},
        "roc_auc", 1 - AUC),
    "the column is named for the other class": (
        {"t": WORDS[TRUTH], "prob_no": 1 - PROBA}, {"y_true": "t", "proba": "prob_no", "positive": "yes"},
        "proba={'no': column}", {"proba": {"no": "prob_no"}}, "log_loss", log_loss(TRUTH, PROBA)),
    "the scores run against the predictions": (
        {"t": TRUTH, "p": PRED, "s": 1 - PROBA}, {"y_true": "t", "y_pred": "p", "proba": "s"}, "proba={0: column}",
        {"proba": {0: "s"}}, "roc_auc", AUC),
    "probabilities as logits": (
        {"t": TRUTH, "s_0": 1 - PROBA, "s_1": PROBA}, {"y_true": "t", "logits": "s_*"}, "proba=",
        {"logits": None, "proba": "s_*"}, "log_loss", log_loss(TRUTH, PROBA)),
    "free text": (
        {"target": list("ABAB") * 3, "prediction": ["A", "Answer: B", "A", "A"] * 3}, {}, "unknown='wrong'",
        {"unknown": "wrong"}, "f1_macro", 0.4),
    "free text that names no class": (
        {"target": list("ABAB") * 5, "prediction": ["A", "I cannot help with that", "A", "B"] * 5}, {},
        "unknown='wrong'", {"unknown": "wrong"}, "recall_macro", 0.75),
    "an answer outside the labels": (
        {"target": list("ABAB"), "prediction": list("AXAB")}, {"labels": ["A", "B"]}, "unknown='wrong'",
        {"unknown": "wrong"}, "precision_macro", 1),
    "padding beside one column of scores": (
        {"truth": [*TRUTH, -100], "s": [*PROBA, 0.5]}, {"proba": "s"}, "ignore=-100", {"ignore": -100},
        "roc_auc", AUC),
    "two spellings": (
        {"truth": PETS, "pred": [x.title() for x in SAID]}, {}, "ignore_case=True", {"ignore_case": True},
        "accuracy", 0.75),
    "two spellings beside score columns": (
        {"truth": ["Dog", *PETS[1:]]} | {f"prob_{x}": (np.array(SAID) == x) * 0.7 + 0.1 for x in ("cat", "dog", "eel")},
        {}, "ignore_case=True", {"ignore_case": True}, "accuracy", 0.7),
    "a choice in brackets": (
        {"target": list("ABAB") * 3, "prediction": ["A", "B)", "A", "A"] * 3}, {}, "unknown='wrong'",
        {"unknown": "wrong"}, "f1_macro", 0.4),
    "padding on both sides": (
        {"label": [0, 1, 2, 1, -100], "prediction": [0, 1, 2, 0, -100]}, {}, "ignore=-100", {"ignore": -100},
        "accuracy", 0.75),
    "a padding token on both sides": (
        {"label": [*PETS, "<pad>"], "prediction": [*SAID, "<pad>"]}, {}, "ignore='<pad>'", {"ignore": "<pad>"},
        "accuracy", 0.75),
    "a second mark": (
        {"label": [0, 1, 2, 1, -100, -1], "prediction": [0, 1, 2, 0, 0, 0]}, {"ignore": -100}, "ignore=",
        {"ignore": [-100, -1]}, "accuracy", 0.75),
    "255 beside a few classes of many": (
        {"label": [0, 13, 18, 13, 255] * 9, "prediction": [0, 13, 18, 0, 0] * 9}, {}, "ignore=255", {"ignore": 255},
        "accuracy", 0.75),
    "a missing prediction": (
        {"truth": PETS, "pred": [None, *SAID[1:]]}, {}, "missing=", {"missing": "wrong"}, "accuracy", 0.7),
    "two truths": (
        {"gold": PETS, "actual": SAID, "pred": SAID}, {}, "y_true=", {"y_true": "gold"}, "accuracy", 0.75),
    "no positive class": (
        {"truth": WORDS[TRUTH], "s": PROBA}, {"proba": "s"}, "positive='yes'", {"positive": "yes"}, "roc_auc", AUC),
    "logits as probabilities": (
        {"truth": TRUTH, "s": np.log(PROBA / (1 - PROBA))}, {"proba": "s"}, "logits=", {"proba": None, "logits": "s"},
        "log_loss", log_loss(TRUTH, PROBA)),
}
# A feature that says nothing of 48 rows' truth or predictions.
MANY, MANY_SAID, FEATURE = np.tile(TRUTH, 4), np.tile(PRED, 4), np.repeat([0, 1, 0, 1], 12)
for name, values in {"category": FEATURE, "class": FEATURE + 1}.items():
    REFUSALS[f"a feature called {name}"] = (
        {name: values, "survived": MANY, "prediction": MANY_SAID}, {}, "y_true=", {"y_true": "survived"},
        "accuracy", 8 / 12)
REFUSALS["a column of yes and no that really is the truth"] = (
    {"churn": WORDS[FEATURE], "prediction": WORDS[MANY_SAID]}, {}, "y_true=", {"y_true": "churn"}, "accuracy", 0.5)
MARKS = [-100, -1, 255, -999, 65535]
for mark in MARKS:
    REFUSALS[f"padding with {mark}"] = (
        {"label": [0, 1, 2, 1] * 5 + [mark] * 10, "prediction": [0, 1, 2, 0] * 5 + [0] * 10}, {}, f"ignore={mark}",
        {"ignore": mark}, "accuracy", 0.75)
for mark in ["[PAD]", "<pad>", "unlabelled", "N/A", "?", "Unknown"]:
    REFUSALS[f"padding with {mark}"] = (
        {"label": PETS + [mark] * 10, "prediction": SAID + ["cat"] * 10}, {}, f"ignore={mark!r}", {"ignore": mark},
        "accuracy", 0.75)
# fmt: on


@pytest.fixture(params=["frame", "lazy", "csv", "parquet"])
def data_of(request, tmp_path):
    def data_of(columns):
        frame = pl.DataFrame({name: np.asarray(values).tolist() for name, values in columns.items()})
        if request.param in ("frame", "lazy"):
            return frame if request.param == "frame" else frame.lazy()
        getattr(frame, f"write_{request.param}")(tmp_path / "rows")
        return tmp_path / "rows"

    return data_of


@pytest.mark.parametrize("case", REFUSALS)
def test_following_the_advice_gives_the_right_number(data_of, case):
    columns, options, advice, remedy, metric, right = REFUSALS[case]
    with pytest.raises(od.InputError) as refusal:
        od.evaluate(data=data_of(columns), **options)
    assert advice in str(refusal.value)
    report = od.evaluate(data=data_of(columns), **options | remedy)
    assert report[metric].value == pytest.approx(right)
    assert len(report.rows(limit=None)) == round(report.n * (1 - report["accuracy"].value))


# fmt: off
READ_UNASKED = {
    "mlr3": ({"truth": WORDS[TRUTH], "response": WORDS[(PROBA > 0.3) * 1], "prob.no": 1 - PROBA, "prob.yes": PROBA},
             0.75),
    "mlr3 with numbers": ({"truth": TRUTH, "response": (PROBA > 0.3) * 1, "prob.0": 1 - PROBA, "prob.1": PROBA}, 0.75),
    "a second opinion that ignores the scores": (
        {"truth": WORDS[TRUTH], "rater": WORDS[[0, 1] * 6], "prob.no": 1 - PROBA, "prob.yes": PROBA}, 8 / 12),
    "several classes": (
        {"truth": PETS, "mine": SAID} | {f"prob_{x}": (np.array(SAID) == x) * 0.7 + 0.1 for x in ("cat", "dog", "eel")},
        0.75),
    "intent": ({"text": [f"Question {at}" for at in range(20)], "intent": PETS, "prediction": SAID}, 0.75),
    "Chinese": ({"标注类别名称": PETS, "预测类别名称": SAID}, 0.75),
    "a category that is no class": ({"category": ["x", "y"] * 10, "pet": PETS, "prediction": SAID}, 0.75),
    "a prediction by any name": ({"gold": PETS, "gpt": SAID}, 0.75),
    "PyCaret": ({"age": range(20, 32), "Churn": WORDS[TRUTH], "prediction_label": WORDS[PRED],
                 "prediction_score": SURE}, 8 / 12),
    "PyCaret with numbers": ({"age": range(20, 32), "Churn": TRUTH, "prediction_label": PRED,
                              "prediction_score": SURE}, 8 / 12),
    "PyCaret with a 0/1 feature": ({"smoker": FEATURE, "Churn": MANY, "prediction_label": MANY_SAID}, 8 / 12),
    "yes and no that beat chance": ({"churn": WORDS[MANY], "prediction": WORDS[MANY_SAID]}, 8 / 12),
    "an untrained model beside its scores": (
        {"truth": WORDS[FEATURE], "response": WORDS[MANY_SAID], "prob.yes": np.tile(PROBA, 4)}, 0.5),
    "an answer beside its confidence": ({"target": PETS, "response": SAID, "score": [0.4, 0.9] * 10}, 0.75),
    "OpenML": ({"repeat": [0] * 12, "fold": [0, 1] * 6, "prediction": PRED, "correct": TRUTH}, 8 / 12),
    "OpenML with yes and no": (
        {"repeat": [0] * 48, "fold": MANY, "prediction": WORDS[MANY_SAID], "correct": WORDS[FEATURE]}, 0.5),
}
# fmt: on


@pytest.mark.parametrize("case", READ_UNASKED)
def test_a_side_is_found_by_its_values(data_of, case):
    columns, accuracy = READ_UNASKED[case]
    assert od.evaluate(data=data_of(columns))["accuracy"].value == pytest.approx(accuracy)


def test_a_prediction_is_found_in_a_file_sorted_by_score(tmp_path):
    rng = np.random.default_rng(0)
    proba = np.sort(rng.random(200_000))
    truth, response = rng.random(len(proba)) < proba, proba > 0.9
    frame = pl.DataFrame({"truth": WORDS[truth * 1], "response": WORDS[response * 1], "prob_yes": proba})
    frame.write_csv(tmp_path / "p.csv")
    assert od.evaluate(data=tmp_path / "p.csv")["accuracy"].value == pytest.approx((truth == response).mean())


def test_a_feature_of_zeros_and_ones_is_no_truth(data_of):
    with pytest.raises(od.InputError, match="y_true="):
        od.evaluate(data=data_of({"smoker": TRUTH, "prediction": PRED}))


@pytest.mark.parametrize(
    "columns",
    [
        {"smoker": WORDS[FEATURE], "prediction": WORDS[MANY_SAID]},
        {"smoker": WORDS[FEATURE], "target": WORDS[MANY]},
        {"smoker": WORDS[FEATURE], "prob_no": 1 - np.tile(PROBA, 4), "prob_yes": np.tile(PROBA, 4)},
        {"smoker": FEATURE, "prediction_label": MANY_SAID},
        {"is_correct": WORDS[(TRUTH == PRED) * 1], "prediction": WORDS[PRED]},
        {"baseline": PETS, "prediction": SAID},
    ],
)
def test_a_table_that_lacks_one_side_gives_no_number(data_of, columns):
    with pytest.raises(od.InputError, match=r"y_true=|y_pred="):
        od.evaluate(data=data_of(columns))


def test_a_truth_found_by_its_values_under_a_threshold(data_of):
    data = data_of({"churn": WORDS[MANY], "prediction": WORDS[MANY_SAID], "prob_yes": np.tile(PROBA, 4)})
    assert od.evaluate(data=data, threshold=0.3)["accuracy"].value == 0.75


def test_an_untrained_model_on_masks_of_0_and_255():
    assert od.evaluate([0, 255] * 30, [0] * 60)["accuracy"].value == 0.5


CELLS = {"truth": list("aabb") * 2, "pred": list("abab") * 2}
SIZES, HALVES = [30, 3, 2, 20, 25, 5, 5, 10], [0] * 4 + [1] * 4


@pytest.mark.parametrize(
    ("columns", "options", "rows"),
    [
        ({"fold": HALVES, "count": SIZES}, {}, 100),
        ({"site": WORDS[HALVES], "len": SIZES}, {}, 100),
        ({"site": HALVES, "year": [2020] * 8, "n": SIZES, "share": np.divide(SIZES, 100)}, {}, 100),
        ({"site": [0, 0, 1, 1, 2, 2, 3, 3], "count": SIZES}, {"by": "site"}, 100),
        # In these, `count` is a feature.
        ({"site": [0, 0, 1, 1, 2, 2, 3, 3], "count": SIZES}, {}, 8),
        ({"fold": [0, 1] * 4, "count": SIZES}, {}, 8),
        ({"patient": range(1, 9), "count": SIZES}, {}, 8),
        ({"patient": range(1, 9), "count": SIZES}, {"by": "patient"}, 8),
        ({"dose": np.add(HALVES, 0.5), "count": SIZES}, {}, 8),
    ],
)
def test_a_table_of_counts_for_each_slice(data_of, columns, options, rows):
    report = od.evaluate(data=data_of(CELLS | columns), **options)
    assert (report.n, report["accuracy"].value) == (rows, 0.85 if rows == 100 else 0.5)


def test_two_spellings_of_true_are_no_header(tmp_path):
    (tmp_path / "p.csv").write_text("target,prediction\n" + "True,true\nFalse,false\nFalse,true\n" * 4)
    assert od.evaluate(data=tmp_path / "p.csv").n == 12


@pytest.mark.parametrize("reverse", [False, True])
def test_the_column_of_labels_beside_sentences(tmp_path, reverse):
    sides = ["".join(f"film {at} , all told\t{x}\n" for at, x in enumerate(PETS)), "\n".join(SAID)]
    for name, text in zip(["gold", "p"], sides[::-1] if reverse else sides, strict=True):
        (tmp_path / name).write_text(text)
    assert od.evaluate(data=tmp_path / "p", truth_file=tmp_path / "gold")["accuracy"].value == 0.75


@pytest.mark.parametrize(
    ("truth", "said"),
    [
        (["(A)", "(B)", "(C)", "(B)"], [["(A)"], ["(B)"], ["(A)"], ["(B)"]]),
        (["(A)", "(B)", "(C)", "(B)"], ["(A)", "(B)", "unsure", "(B)"]),
        (["1.", "2.", "3.", "2."], ["1", "2", "1", "2"]),
    ],
)
def test_one_class_in_two_wrappings(tmp_path, truth, said):
    lines = [json.dumps({"target": true, "prediction": pred}) for true, pred in zip(truth, said, strict=True)]
    (tmp_path / "p.jsonl").write_text("\n".join(lines))
    assert od.evaluate(data=tmp_path / "p.jsonl")["accuracy"].value == 0.75


@pytest.mark.parametrize("classes", [np.array([0, 1]), WORDS])
def test_between_two_classes_the_confidence_fixes_the_probability(classes):
    report = od.evaluate(classes[TRUTH], classes[PRED], confidence=SURE)
    assert report["roc_auc"].value == pytest.approx(AUC)
    assert report["log_loss"].value == pytest.approx(log_loss(TRUTH, PROBA))
    assert report["brier"].value == pytest.approx(brier_score_loss(TRUTH, PROBA))
    gaps = pd.Series((TRUTH == PRED) - SURE).groupby(np.ceil(SURE * 10)).sum()
    assert report["ece"].value == pytest.approx(gaps.abs().sum() / 12)
    assert "roc_auc" in report.render("html")


def test_among_more_classes_it_does_not():
    with pytest.raises(od.InputError, match="only between two"):
        od.evaluate(PETS, SAID, confidence=[0.9] * 20)["roc_auc_macro"]


@pytest.mark.parametrize("bins", [None, 500])
def test_a_column_for_the_other_class_in_batches_that_lack_it(bins):
    tally = od.Tally(positive=0, bins=bins)
    for true, proba in zip(TRUTH, PROBA, strict=True):
        tally.update([true], proba={1: [proba]})
    assert tally.report()["roc_auc"].value == pytest.approx(AUC)


@pytest.mark.parametrize(
    ("truth", "key", "positive"), [(TRUTH, 2, None), (WORDS[TRUTH], "nope", "yes"), (["yes"] * 12, "no", "yes")]
)
def test_a_key_that_is_no_class(truth, key, positive):
    with pytest.raises(od.InputError, match="none of the classes"):
        od.evaluate(truth, proba={key: 1 - PROBA}, positive=positive)


def test_a_key_for_a_class_that_the_rows_lack_or_spell_otherwise():
    report = od.evaluate(["yes"] * 12, proba={"no": 1 - PROBA}, positive="yes", labels=["no", "yes"])
    assert report["accuracy"].value == PRED.mean()
    assert od.evaluate(TRUTH == 1, proba={"0": 1 - PROBA})["roc_auc"].value == pytest.approx(AUC)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_other_class_at_the_threshold_is_positive(dtype):
    for percent in range(1, 100):
        given = np.array([(100 - percent) / 100, 1], dtype)
        report = od.evaluate([0, 1], proba={1: given}, positive=0, threshold=percent / 100, interval=None)
        assert report["accuracy"].value == 1


def test_a_threshold_on_negated_scores():
    with pytest.raises(od.InputError, match=r"threshold=-0\.5"):
        od.evaluate(TRUTH, scores={1: PROBA}, positive=0, threshold=0.5)
    assert od.evaluate(TRUTH, scores={1: PROBA}, positive=0, threshold=-0.5)["accuracy"].value == 8 / 12


def test_tiny_probabilities_of_the_other_class_do_not_tie():
    with pytest.raises(od.InputError, match="positive="):
        od.evaluate(TRUTH, proba={1: PROBA**100}, positive=0)
    assert od.evaluate(TRUTH, proba={1: PROBA**100}, positive=1)["roc_auc"].value == pytest.approx(AUC)
    # Ties within one class change nothing.
    assert od.evaluate(TRUTH, proba={1: PROBA**30}, positive=0)["roc_auc"].value == pytest.approx(AUC)


def test_a_confidence_under_a_half():
    with pytest.raises(od.InputError, match=r"under 0\.5"):
        od.evaluate(TRUTH, PRED, confidence=SURE * 0.7)["roc_auc"]
    said = (PROBA > 0.3) * 1
    assert od.evaluate(TRUTH, said, confidence=np.where(said, PROBA, 1 - PROBA))["roc_auc"].value == pytest.approx(AUC)


def test_unnamed_columns_beside_a_categorical():
    for columns in (BY_GRADE, BY_GRADE[:, [2, 0, 1]], np.full((60, 3), 1 / 3)):
        with pytest.raises(od.InputError, match="labels="):
            od.evaluate(GRADES, proba=columns)
    assert od.evaluate(GRADES, proba=BY_GRADE, labels=GRADES.categories)["accuracy"].value == 1
    for columns in (BY_GRADE, BY_GRADE[:, [2, 0, 1]]):
        report = od.evaluate(GRADES, GRADES, proba=columns)
        assert (report.labels, report["roc_auc_macro"].value, report.rows()) == (["lo", "mid", "hi"], 1, [])


def test_unnamed_columns_that_the_predictions_follow_in_another_order():
    with pytest.raises(od.InputError, match=r"follow them as 'lo', 'mid', 'hi'.*labels="):
        od.evaluate(list(GRADES), list(GRADES), proba=BY_GRADE)


def test_a_true_class_without_a_column_is_never_predicted():
    truth = ["order", "refund", "other", "hours"]
    proba = {"order": [0.7, 0.1, 0.5, 0.2], "refund": [0.2, 0.8, 0.3, 0.2], "hours": [0.1, 0.1, 0.2, 0.6]}
    report = od.evaluate(truth, proba=proba)
    assert (report["accuracy"].value, report["recall", "other"].value) == (0.75, 0)
    assert report["ece"].value == pytest.approx((0.3 + 0.2 + 0.5 + 0.4) / 4)
    assert [name in report for name in ("log_loss", "brier", "roc_auc_macro", "top2_accuracy")] == [False] * 4
    assert "no score for 'other'" in report.render("html").replace("&#39;", "'")
    assert [row["predicted"] for row in report.rows()] == ["order"]
    with pytest.raises(od.InputError, match="Spell them alike"):
        od.evaluate(["order", "refunds", "order", "hours"], proba=proba)
    with pytest.raises(od.InputError, match="do not name every class"):
        od.evaluate(truth, logits=proba)


def test_unknown_answers_are_misses_like_missing_ones():
    truth, said = PETS * 2, [*SAID, *(f"Sorry, no {at}" for at in range(20))]
    options = {"by": [0, 1] * 20, "cluster": np.arange(40) // 2}
    report = od.evaluate(truth, said, unknown="wrong", **options)
    expected = od.evaluate(truth, SAID + [None] * 20, missing="wrong", **options)
    found = report.to_dict()
    rates = [part["metrics"].pop("invalid_rate")["value"] for part in (found, *found["slices"])]
    assert (rates, found.pop("answers")["invalid"]) == ([0.5] * 3, 20)
    assert found | {"notes": ""} == expected.to_dict() | {"notes": ""}
    with pytest.raises(od.InputError, match="multilabel"):
        od.evaluate([{"a"}, {"a", "b"}], [{"a"}, {"b"}], unknown="wrong")


@pytest.mark.parametrize("name", ["value", "num", "cases"])
def test_a_melted_matrix_is_read_as_counts(data_of, name):
    table = {"truth": list("aabb"), "prediction": list("abab"), name: [40, 10, 5, 45]}
    assert od.evaluate(data=data_of(table))["accuracy"].value == 0.85
