"""Invalid answers, extracted ones, and marks of right or wrong, by every route."""

import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score, recall_score

import offdiag as od

FORMATS = ["text", "markdown", "json", "csv", "html"]
ROUTES = ["lists", "pandas", "polars", "lazy", "csv", "parquet", "jsonl", "tally", "saved"]


def by_route(route, frame, folder, columns, **options):
    if route == "lists":
        return od.evaluate(**{role: frame[name].tolist() for role, name in columns.items()}, **options)
    if route in ("tally", "saved"):
        tally = od.Tally(**options)
        for start in range(0, len(frame), 7):
            tally.update(**{role: frame[name][start : start + 7] for role, name in columns.items()})
        tally.save(folder / "a.tally")
        return (tally if route == "tally" else od.Tally.load(folder / "a.tally")).report()
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_parquet(folder / "a.parquet")
    frame.to_json(folder / "a.jsonl", orient="records", lines=True)
    frames = {"pandas": frame, "polars": pl.from_pandas(frame), "lazy": pl.from_pandas(frame).lazy()}
    return od.evaluate(**columns, data=frames.get(route, folder / f"a.{route}"), **options)


def chatty(classes, rows=200):
    """With what each answer means, or -1."""
    random = np.random.default_rng(0)
    truth = random.integers(len(classes), size=rows)
    meant = np.where(random.random(rows) < 0.7, truth, random.integers(len(classes), size=rows))
    forms = ["{}", "Answer: {}", 'Well, I say "{}".', "I cannot tell; sorry", f"{classes[0]} or {classes[1]}"]
    form = random.choice(5, rows, p=[0.3, 0.3, 0.25, 0.1, 0.05])
    answers = [forms[at].format(classes[said]) for at, said in zip(form, meant, strict=True)]
    return pd.DataFrame({"gold": np.array(classes)[truth], "said": answers}), truth, np.where(form < 3, meant, -1), form


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("classes", [["cat", "dog", "eel"], [1, 2, 3], [0, 1]])
@pytest.mark.parametrize("option", [{"extract": True}, {"unknown": "wrong"}])
def test_answers_are_scored_as_scikit_learn_scores_their_meaning(route, classes, option, tmp_path):
    frame, truth, meant, form = chatty(classes)
    meant = meant if "extract" in option else np.where(form == 0, meant, -1)
    report = by_route(route, frame, tmp_path, {"y_true": "gold", "y_pred": "said"}, **option)
    assert report["accuracy"] == pytest.approx((truth == meant).mean())
    assert report["invalid_rate"] == pytest.approx((meant < 0).mean())
    assert report["f1_macro"] == pytest.approx(f1_score(truth, meant, labels=range(len(classes)), average="macro"))
    assert report["recall", classes[1]] == pytest.approx(recall_score(truth, meant, labels=[1], average="macro"))
    assert (report.answers.exact, report.answers.invalid) == ((form == 0).sum(), (meant < 0).sum())
    if classes == [0, 1]:
        assert report["recall"] == report["recall", 1]
    if "extract" in option:
        assert report.answers.commonest_invalid[0] == ("I cannot tell; sorry", (form == 3).sum())


@pytest.mark.parametrize("route", ["lists", "csv", "parquet"])
def test_the_rows_of_extracted_and_invalid_answers_open(route, tmp_path):
    frame, _, meant, form = chatty(["cat", "dog", "eel"])
    report = by_route(route, frame, tmp_path, {"y_true": "gold", "y_pred": "said"}, extract=True)
    extracted, invalid = (report.answers.rows(kind, limit=None) for kind in ("extracted", "invalid"))
    assert [row["row"] for row in extracted] == np.flatnonzero((form > 0) & (meant >= 0)).tolist()
    assert [row["row"] for row in invalid] == np.flatnonzero(meant < 0).tolist()
    assert all(row["answer"] == frame.said[row["row"]] and row["predicted"] in row["answer"] for row in extracted)
    assert "with the class extracted" in str(report)
    assert all(report.render(format) for format in FORMATS)


def test_invalid_rate_is_weighted_sliced_compared_and_gated():
    truth, old, new = list("abab") * 20, ["a", "?", "?", "b"] * 20, list("abab") * 20
    report = od.evaluate(truth, old, unknown="wrong", sample_weight=[1, 3, 1, 3] * 20, by=list("xxxy") * 20)
    assert (report["invalid_rate"], report.slices["y"]["invalid_rate"]) == (0.5, 0)
    assert od.check(report, "invalid_rate <= 0.1").status == "fail"
    assert od.compare(truth, {"old": old, "new": new}, unknown="wrong")["new"].call("invalid_rate") == "better"


def test_invalid_rate_is_refused_where_every_answer_became_a_class():
    with pytest.raises(od.InputError, match="needs unknown="):
        od.evaluate(["a", "b"], ["a", "c"])["invalid_rate"]


def test_the_chatty_sample(data):
    report = od.evaluate(data=data.parent / "faults" / "chatty_answers.csv", extract="words")
    assert report.labels == list("ABCD")
    assert report["invalid_rate"] == 0


def marked(rows=300):
    random = np.random.default_rng(1)
    topic = random.choice(["law", "maths", "art"], rows)
    old = random.random(rows) < 0.8
    new = old & ((topic != "maths") | (random.random(rows) < 0.3))
    return pd.DataFrame({"topic": topic, "old": old, "new": new, "sure": random.uniform(0.3, 1, rows)})


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("spelling", [(False, True), (0.0, 1.0), ("I", "C"), ("Fail", "PASS")])
def test_marks_give_the_accuracy_and_interval_of_the_labels(route, spelling, tmp_path):
    frame = marked()
    expected = od.evaluate(np.ones(len(frame), int), frame.new.astype(int), by=frame.topic)
    frame["new"] = [spelling[mark] for mark in frame.new.tolist()]
    report = by_route(route, frame, tmp_path, {"correct": "new", "by": "topic"})
    assert report["accuracy"].to_dict() == expected["accuracy"].to_dict()
    assert (report.task, report.labels, list(report)) == ("correct", [], ["accuracy"])
    assert list(report.slices.worse) == ["maths"]


def test_marks_are_shown_compared_diagnosed_and_gated(tmp_path):
    frame = marked()
    report = od.evaluate(correct="new", by="topic", confidence="sure", data=frame)
    comparison = od.compare(correct=["old", "new"], by="topic", data=frame)
    found = od.diagnose(correct=frame.new, features=frame[["topic"]])
    changed = od.diagnose(correct={"old": frame.old, "new": frame.new}, features=frame[["topic"]])
    assert found.segments[0].text == changed.segments[0].text == "topic = maths"
    assert comparison["new"].broken == (frame.old & ~frame.new).sum()
    assert {row["row"] for row in report.rows(limit=None)} == set(np.flatnonzero(~frame.new))
    assert {"correct": False, "baseline_correct": True}.items() <= comparison["new"].rows()[0].items()
    verdicts = [od.check(report, "accuracy >= 0.9"), od.check(comparison, "delta(accuracy) >= 0")]
    assert [verdict.status for verdict in verdicts] == ["fail", "fail"]
    for result in (report, comparison, found, changed, *verdicts):
        assert all(result.render(format) for format in FORMATS)
        assert not re.search(r"Binary|class '?True|blame: True|recall", str(result))
    for result in (report, comparison, found):
        result.save(tmp_path / "plot.png")
    assert json.loads(report.render("json"))["confusion"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"correct": [1, 0.5]}, "holds 0.5 in row 1"),
        ({"correct": ["C", "P"]}, "holds 'P' in row 1"),
        ({"correct": [1, None]}, "correct is missing in row 1"),
        ({"correct": [1, 0], "y_true": [1, 1]}, "takes the place of"),
        ({"correct": [1, 0], "labels": [0, 1]}, "labels needs classes"),
        ({"correct": [1, 0], "proba": [0.2, 0.4]}, "proba needs classes"),
        ({"correct": [1, 0], "metrics": "f1_macro"}, "needs the classes"),
    ],
)
def test_marks_refuse(arguments, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(**arguments)


@pytest.mark.parametrize(("missing", "accuracy"), [("drop", 1 / 2), ("wrong", 1 / 3)])
def test_missing_marks(missing, accuracy):
    assert od.evaluate(correct=[True, False, None], missing=missing)["accuracy"] == pytest.approx(accuracy)


@pytest.mark.parametrize("mark", [True, False])
def test_marks_that_are_all_alike(mark):
    report = od.evaluate(correct=[mark] * 10)
    assert report["accuracy"] == mark
    assert len(report.rows()) == 10 * (not mark)


def test_marks_on_different_rows_are_compared():
    frame = marked()
    result = od.compare_unpaired({name: od.evaluate(correct=frame[name]) for name in ("old", "new")})
    assert result["new"]["accuracy"] == pytest.approx(frame.new.mean() - frame.old.mean())
    assert result["new"].call() == "worse"
    assert all(result.render(format) for format in FORMATS)
    with pytest.raises(od.InputError):
        od.compare_unpaired({"a": od.evaluate(correct=frame.old), "b": od.evaluate(frame.old, frame.new)})


def test_a_column_of_responses_is_found_once_they_are_said_to_be_free_text():
    frame = chatty(["cat", "dog"])[0].set_axis(["label", "response"], axis=1)
    assert "prediction 'response'" in od.evaluate(data=frame, extract=True).origin


@pytest.mark.parametrize(
    "columns",
    [
        "correct=[1] * 50 + [{}] * 50",
        "['a', 'b'] * 50, ['So: a', 'b'] * 25 + ['a', ['?', 'b!'][{}]] * 25, extract=True",
    ],
)
def test_the_plugin_keeps_a_baseline_of_marks_or_answers(pytester, columns):
    source = "def test_it(offdiag):\n    offdiag.check({}, require='delta(accuracy) >= 0')"
    pytester.makepyfile(source.format(columns.format(1)))
    pytester.runpytest("--offdiag-update").assert_outcomes(passed=1)
    pytester.runpytest().assert_outcomes(passed=1)
    pytester.makepyfile(source.format(columns.format(0)) + " ")
    result = pytester.runpytest()
    result.assert_outcomes(failed=1)
    assert "AssertionError" in result.stdout.str()
    assert "class True" not in result.stdout.str()


def test_every_answer_may_be_wordy():
    assert od.evaluate(["cat", "dog"] * 20, ["It is a cat", "It is a dog"] * 20, extract=True)["accuracy"] == 1


NUMBERED_BATCHES = [
    ([1, 2, 10, -100], [1, 10, 10, 1]),
    ([1, 2, 10], [1, "It is 2", "dunno"]),
    ([2, 10, -100], [2, 7, 2]),
]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (0, 2, 1)])
@pytest.mark.parametrize("labels", [None, [1, 2, 10]])
@pytest.mark.parametrize("route", ["updated", "merged", "csv", "parquet"])
def test_only_some_batches_of_numbered_classes_hold_a_wordy_answer(order, labels, route, tmp_path):
    options = {"extract": True, "ignore": -100, "labels": labels}
    tally = od.Tally(**options)
    for at in order:
        truth, answers = NUMBERED_BATCHES[at]
        if route == "merged":
            tally += od.Tally(**options).update(truth, answers)
        elif route == "updated":
            tally.update(np.array(truth), answers)
        else:
            frame = pd.DataFrame({"label": truth, "pred": list(map(str, answers)) if at == 1 else answers})
            getattr(frame, f"to_{route}")(tmp_path / f"{at}.{route}", index=False)
            tally.update(data=tmp_path / f"{at}.{route}")
    report = tally.report()
    assert (report.n, report["accuracy"].value, report["invalid_rate"].value) == (8, 5 / 8, 2 / 8)
    assert [report.estimate("recall", label).value for label in (1, 2, 10)] == [1, 2 / 3, 1 / 3]


def test_a_refused_wordy_batch_leaves_the_classes_as_numbers():
    tally = od.Tally(extract=True).update([1, 2], [1, 2], id=[1, 2])
    with pytest.raises(od.InputError, match="id repeats"):
        tally.update([1], ["It is 1"], id=[2])
    assert tally.update([1], [2], id=[3]).report().labels == [1, 2]


@pytest.mark.parametrize(("truth", "answers"), [([True, False, True], [1, 0, "?"]), ([1, 0, 1], [True, False, "?"])])
def test_true_is_one_beside_a_wordy_answer(truth, answers):
    assert od.evaluate(truth, answers, unknown="wrong")["accuracy"].value == 2 / 3


def test_a_pattern_must_allow_for_ignore_case():
    truth, answers = ["Cat", "cat", "dog"], ["Answer: Cat", "Answer: CAT", "Answer: cat"]
    with pytest.raises(od.InputError, match=r"Start the pattern with \(\?i\)"):
        od.evaluate(truth, answers, extract=r"Answer: (\w+)", ignore_case=True)
    assert od.evaluate(truth, answers, extract=r"(?i)Answer: (\w+)", ignore_case=True)["accuracy"].value == 2 / 3


def test_an_ignored_letter_does_not_bar_ignore_case():
    truth, answers = ["cat", "dog", "I", "Cat"], ["A cat", "I say dog", "dog", "CAT"]
    assert od.evaluate(truth, answers, extract=True, ignore_case=True, ignore="I")["accuracy"].value == 1


def test_ignore_case_does_not_turn_the_answer_a_into_an_article(tmp_path):
    truth, answers = ["A", "B", "B"], ["I pick A for sure", "Option A fits better than B", "b"]
    path = tmp_path / "answers.csv"
    path.write_text("true,pred\n" + "".join(f"{x},{y}\n" for x, y in zip(truth, answers, strict=True)))
    only_listed = {"y_true": ["B"] * 3, "y_pred": answers, "labels": ["A", "B"]}
    named = {"y_true": [0, 1, 1], "y_pred": answers, "names": {0: "A", 1: "B"}}
    for given in ({"y_true": truth, "y_pred": answers}, {"data": path}, only_listed, named):
        with pytest.raises(od.InputError, match="cannot tell the class 'A' from the English word"):
            od.evaluate(**given, extract=True, ignore_case=True)
    report = od.evaluate(truth, answers, extract=True)
    assert (report["accuracy"].value, report.answers.invalid) == (2 / 3, 1)
    assert (
        od.evaluate(["Cat", "cat", "dog"], ["A CAT", "cat", "Dog."], extract=True, ignore_case=True)["accuracy"].value
        == 1
    )


@pytest.mark.parametrize(
    ("answers", "how"), [(["1", "2", "10"], {"unknown": "wrong"}), (["1", "It is 2", "10"], {"extract": True})]
)
def test_unnamed_scores_keep_their_numbered_classes(answers, how):
    proba = np.full((3, 3), 0.1) + np.eye(3) * 0.7
    with pytest.raises(od.InputError, match="Pass labels="):
        od.evaluate([1, 2, 10], answers, proba=proba, **how)
    report = od.evaluate([1, 2, 10], answers, proba=proba, labels=[1, 2, 10], **how)
    assert report["log_loss"].value == pytest.approx(-np.log(0.8))


def test_a_wordy_answer_does_not_take_a_column_of_scores():
    with pytest.raises(od.InputError, match="Pass labels="):
        od.evaluate(["b", "c"], ["b", "a c"], proba=[[0.1, 0.8, 0.1], [0.1, 0.1, 0.8]], extract=True)


def test_an_extracted_answer_is_as_right_as_its_class_for_calibration():
    truth, confidence = ["cat", "dog", "cat", "owl"], [0.9, 0.8, 0.3, 0.6]
    report = od.evaluate(truth, ["cat", "It is a dog", "?", "cat"], confidence=confidence, extract=True)
    assert report["ece"].value == pytest.approx((0.1 + 0.2 + 0.3 + 0.6) / 4)


def test_a_tally_whose_batches_spell_the_truth_two_ways_is_refused():
    tally = od.Tally(unknown="wrong").update([True, False], [1, 0]).update([True, False], ["True", "no idea"])
    with pytest.raises(od.InputError, match="as booleans in every batch"):
        tally.report()


def test_a_rating_between_two_classes_gets_advice_that_works(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("true,pred\n3,2.5\n" + "1,1\n2,2\n3,3\n" * 3)
    with pytest.raises(od.InputError, match="If they are answers, and some are no class, name them with y_pred"):
        od.evaluate(data=path, unknown="wrong")
    assert od.evaluate(y_pred="pred", data=path, unknown="wrong")["accuracy"].value == 0.9
