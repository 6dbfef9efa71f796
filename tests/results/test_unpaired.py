"""Results on different rows."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score, log_loss

import offdiag as od
from benchmarks import unpaired as simulation
from offdiag.cli import run


def week(matrix, **options):
    return od.from_confusion(matrix, truth="rows", **options)


LAST = [[900, 50], [20, 80]]


def test_the_interval_is_newcombes():
    """His example (a), 56/70 against 48/80, has the interval 0.0524 to 0.3339."""
    sides = {"a": week([[48, 32], [0, 0]], interval="classic"), "b": week([[56, 14], [0, 0]], interval="classic")}
    change = od.compare_unpaired(sides)["b"]["accuracy"]
    assert (change.value, change.low, change.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    # At the level that the p-value names, the interval just reaches 0.
    a, b = (binomtest(*each).proportion_ci(1 - change.p_value, "wilson") for each in ((48, 80), (56, 70)))
    assert math.hypot(0.8 - b.low, a.high - 0.6) == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize(
    ("matrix", "call", "model_call", "cause", "says"),
    [
        ([[900, 50], [70, 30]], "worse", "worse", "model", "The model got worse"),
        ([[570, 30], [120, 480]], "worse", "too close to call", "mix", "The mix of classes explains that"),
        ([[980, 10], [14, 6]], "better", "worse", "model", "worse on some classes"),
        ([[940, 10], [5, 95]], "better", "better", "model", "The model got better"),
        ([[905, 48], [22, 83]], "too close to call", "too close to call", None, "shows no clear change"),
    ],
)
def test_the_model_is_told_from_the_mix(matrix, call, model_call, cause, says):
    result = od.compare_unpaired({"last": week(LAST), "this": week(matrix)})
    assert (result["this"].call(), result["this"].model_call, result["this"].cause) == (call, model_call, cause)
    assert says in " ".join(str(result).split())


def frame(rows, mix, seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice(["cat", "dog", "eel"], rows, p=mix)
    proba = rng.dirichlet([1, 1, 1], rows) + 0.5 * (truth[:, None] == ["cat", "dog", "eel"])
    columns = {f"prob_{name}": column / 1.5 for name, column in zip(["cat", "dog", "eel"], proba.T, strict=True)}
    pred = np.array(["cat", "dog", "eel"])[proba.argmax(axis=1)]
    return pd.DataFrame({"y_true": truth, "y_pred": pred, "site": rng.choice(["n", "s"], rows), **columns})


BEFORE, AFTER = frame(500, [0.6, 0.3, 0.1], 0), frame(400, [0.2, 0.3, 0.5], 1)
BY_HAND = {
    "accuracy": lambda rows, weights: accuracy_score(rows.y_true, rows.y_pred, sample_weight=weights),
    "f1_macro": lambda rows, weights: f1_score(rows.y_true, rows.y_pred, average="macro", sample_weight=weights),
    "log_loss": lambda rows, weights: log_loss(rows.y_true, rows.filter(like="prob_"), sample_weight=weights),
}


@pytest.mark.parametrize("metric", BY_HAND)
def test_the_values_plain_and_at_the_same_mix(metric):
    change, score = od.compare_unpaired({"last": BEFORE, "this": AFTER})["this"], BY_HAND[metric]
    weights = AFTER.y_true.map(BEFORE.y_true.value_counts() / AFTER.y_true.value_counts())
    assert change[metric].value == pytest.approx(score(AFTER, None) - score(BEFORE, None))
    assert change.at_same_mix(metric).value == pytest.approx(score(AFTER, weights) - score(BEFORE, None))
    assert change.changed_shares.keys() == {"cat", "eel"}


def test_a_class_that_one_side_lacks_is_matched_by_label():
    later = AFTER[AFTER.y_true != "cat"][["y_true", "y_pred"]].replace("cat", "dog")
    result = od.compare_unpaired({"last": BEFORE, "this": later})
    recalls = [(rows.y_pred == "eel")[rows.y_true == "eel"].mean() for rows in (BEFORE, later)]
    assert result["this"]["recall", "eel"].value == pytest.approx(recalls[1] - recalls[0])
    assert result["this"].changed_shares["cat"] == (pytest.approx((BEFORE.y_true == "cat").mean()), 0)
    assert "Only last has rows of 'cat'" in result.notes[-1]
    backwards = od.compare_unpaired({"this": later, "last": BEFORE})["last"]
    assert math.isnan(backwards["recall", "cat"].value)
    with pytest.raises(od.InputError, match="needs scores"):
        backwards["roc_auc_macro"]


def test_reports_tallies_files_and_the_command_agree(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tally = od.Tally().update(data=BEFORE, by="site")
    tally.save("last.tally")
    AFTER.rename(columns={"y_true": "pet"}).to_csv("this.csv", index=False)
    expected = od.compare_unpaired({"last": tally, "this": od.evaluate(data=AFTER, by="site")}, level=0.9)
    found = od.compare_unpaired({"last": "last.tally", "this": "this.csv"}, y_true="pet", by="site", level=0.9)
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert set(found.to_frame().slice.dropna()) == {"n", "s"}
    line = (
        "compare last.tally this.csv --unpaired --truth pet --by site --level 0.9 --format json -o page.html -o a.png"
    )
    assert run(line.split()) == 0
    assert json.loads(capsys.readouterr().out)["differences"] == found.to_dict()["differences"]
    assert pickle.loads(pickle.dumps(found)).to_records() == found.to_records()
    assert found.plot("classes").get_xlabel() == "Difference"


def test_several_labels_a_row():
    rng = np.random.default_rng(0)
    truth = rng.random((2, 1000, 3)) < 0.2
    pred = truth | (rng.random(truth.shape) < np.array([[0.02, 0.02, 0.02], [0.02, 0.2, 0.02]])[:, None])
    change = od.compare_unpaired({at: od.evaluate(truth[at] * 1, pred[at] * 1) for at in (0, 1)})["1"]
    assert (change.cause, change.worse_classes()) == ("model", [1])
    assert math.isnan(change.at_same_mix("f1_macro").value)


@pytest.mark.parametrize(
    ("other", "options", "cause"),
    [
        (week(LAST, positive=0), {}, "different positive classes"),
        (week(LAST, exclude=0), {}, "exclude is"),
        (od.evaluate(["0", "1", "2"], ["0", "1", "2"]), {}, "do not spell their classes alike"),
        (od.evaluate([{0}, {0, 1}], [{0}, {1}]), {}, "only one is multilabel"),
        (week(LAST), {"by": "site"}, "by= is for reading rows"),
        (week(LAST), {"ignore": 0}, "ignore= acts as rows are counted"),
    ],
)
def test_refusals(other, options, cause):
    with pytest.raises(od.InputError, match=cause):
        od.compare_unpaired({"last": week(LAST), "this": other}, **options)


@pytest.mark.parametrize("name", ["No change, 100 rows", "No change, clusters of 10", "Only the mix changes"])
def test_a_steady_model_is_seldom_blamed_and_the_intervals_hold(name):
    model, mix, *holds = simulation.shares(name, 200)
    assert model <= 0.06
    assert mix > 0.8 if "mix" in name else mix < 0.05
    assert min(holds) >= 0.92


def test_many_steady_slices_are_seldom_called_worse():
    named, each_by_itself = simulation.false_alarms("5 slices of 200 rows", 100)
    assert named <= 0.05 < each_by_itself


def test_a_collapse_in_a_rare_class_is_caught():
    assert simulation.shares("The same, as that class gets rarer", 100)[0] > 0.85


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("delta(recall[*]) >= -0.05", "fail"),
        ("delta(recall[0]) >= -0.05", "pass"),
        ("delta(accuracy) >= -0.04", "inconclusive"),
        ("delta(accuracy).value >= -0.04", "fail"),
        ("delta(f1_macro) >= -0.02", "fail"),
        ("accuracy >= 0.88", "pass"),
        ("rows >= 2000", "fail"),
    ],
)
def test_rules(rule, status):
    verdict = od.check(od.compare_unpaired({"last": week(LAST), "this": week([[900, 50], [70, 30]])}), rule)
    assert verdict.status == status
    assert all(rule.split()[0] in verdict.render(format) for format in ("text", "json", "junit", "html"))


def test_rules_on_files_with_slices_and_a_new_class(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    columns = ["y_true", "y_pred", "site"]
    BEFORE[BEFORE.y_true != "eel"][columns].to_csv("last.csv", index=False)
    AFTER[columns].to_csv("this.csv", index=False)
    AFTER[columns].assign(y_pred=AFTER.y_pred.where(AFTER.site == "n", "eel")).to_csv("bad.csv", index=False)
    line = "--baseline last.csv --unpaired --by site --allow-inconclusive --require"
    assert run(["check", "this.csv", *line.split(), "delta(recall[*]) >= -0.05"]) == 0
    assert run(["check", "bad.csv", *line.split(), "delta(recall[*])@* >= -0.05"]) == 1
    assert "slice s, class" in capsys.readouterr().out
    assert run(["check", "this.csv", *line.split(), "broken <= 3"]) == 2
    assert "needs both models on the same rows" in capsys.readouterr().err


def test_the_drop_that_a_verdict_names_is_caught():
    rng, rule = np.random.default_rng(0), "delta(accuracy) >= -0.01"

    def verdict(accuracy):
        sides = [simulation.report(rng, 1000, simulation.MIX, [each] * 3, None) for each in (0.9, accuracy)]
        return od.check(od.compare_unpaired(dict(enumerate(sides))), rule)

    drop = np.mean([verdict(0.9).outcomes[0].catches.drop for _ in range(20)])
    assert 0.72 <= np.mean([verdict(0.9 - drop).status == "fail" for _ in range(200)]) <= 0.92


@pytest.mark.parametrize("metrics", [None, "f1"])
@pytest.mark.parametrize("sizes", [(3, 2), (2, 3)])
def test_one_side_may_be_binary_and_the_other_not(sizes, metrics):
    last, this = (od.evaluate([*range(size)] * 20, [*range(size)] * 20, metrics=metrics) for size in sizes)
    result = od.compare_unpaired({"last": last, "this": this})
    lead = "f1_macro" if metrics else "accuracy"
    assert next(iter(result["this"].headline)) == lead
    assert {record["metric"]: record["difference"] for record in result.to_records()}[lead] == 0


def test_slices_match_as_numbers_or_as_text():
    truth = [0, 1] * 100
    last = od.evaluate(truth, truth, by=[1] * 100 + [2] * 100)
    this = od.evaluate(truth, truth[:100] + [0] * 100, by=["1"] * 100 + ["2"] * 100)
    result = od.compare_unpaired({"last": last, "this": this})
    assert {key: part["accuracy"].value for key, part in result["this"].slices.items()} == {"1": 0, "2": -0.5}
    assert not result.notes
    other = od.evaluate(truth, truth, by={"site": [1] * 200})
    with pytest.raises(od.InputError, match=r"share none.*'this' by 'site'"):
        od.check(od.compare_unpaired({"last": last, "this": other}), "delta(accuracy)@* >= 0")


def test_classes_that_were_numbered_anew_are_refused():
    last, this = (od.evaluate([0, 1, 2], [0, 1, 1], names=list(names)) for names in ("abc", "acb"))
    with pytest.raises(od.InputError, match="'c' is 2 in one and 1 in the other"):
        od.compare_unpaired({"last": last, "this": this})


def week_by_site(random, recall_at_first=0.8, rare_at_first=0.3, rows=1000):
    site = random.integers(0, 5, rows)
    truth = random.random(rows) < np.where(site == 0, rare_at_first, 0.3)
    right = random.random(rows) < np.where(truth, np.where(site == 0, recall_at_first, 0.8), 0.95)
    return od.evaluate(truth, truth == right, by={"site": site})


def test_a_slice_that_got_worse_is_named_at_the_top():
    random = np.random.default_rng(0)
    result = od.compare_unpaired({"last": week_by_site(random), "this": week_by_site(random, recall_at_first=0.2)})
    assert list(result["this"].worse_slices()) == [0]
    assert "1 of the 5 slices got worse" in str(result)
    assert result.to_dict()["verdicts"]["this"]["worse_slices"] == ["0"]


def test_a_slice_whose_mix_alone_changed_is_seldom_called_worse():
    random = np.random.default_rng(0)
    pairs = ({"last": week_by_site(random), "this": week_by_site(random, rare_at_first=0.8)} for _ in range(60))
    assert sum(bool(od.compare_unpaired(pair)["this"].worse_slices()) for pair in pairs) <= 3


def test_a_side_without_slices_is_named():
    sliced = week_by_site(np.random.default_rng(0))
    result = od.compare_unpaired({"last": od.evaluate([True, False] * 9, [True] * 18), "this": sliced})
    assert any(note.startswith("last was counted without by") for note in result.notes)
