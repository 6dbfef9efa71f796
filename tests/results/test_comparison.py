import pickle

import numpy as np
import pytest

import offdiag as od
from tests.samples import assert_same, close, single_label

ROWS = single_label(rows=600)


def damaged(every, to=0):
    return np.where(np.arange(600) % every == 0, to, ROWS.pred)


@pytest.mark.parametrize(
    ("models", "opening"),
    [
        ({"old": damaged(3), "new": ROWS.pred}, "new is better than old: accuracy +0."),
        ({"old": ROWS.pred, "new": damaged(3)}, "new is worse than old: accuracy -0."),
        ({"old": ROWS.pred, "new": damaged(100)}, "new and old are too close to call"),
    ],
)
def test_the_first_sentence(models, opening):
    result = od.compare(ROWS.truth, models)
    assert str(result).startswith(opening)
    assert ("rows would tell" in " ".join(str(result).split())) == ("close" in opening)


def test_a_lower_loss_is_better():
    result = od.compare(ROWS.truth, proba={"old": np.full((600, 4), 0.25), "new": ROWS.proba}, metrics=["log_loss"])
    assert result["new"]["log_loss"].high < 0
    assert result["new"].call() == "better"


def test_what_changed():
    new = np.where((ROWS.truth == 1) & (np.arange(600) % 2 == 0), 3, ROWS.pred)
    difference = od.compare(ROWS.truth, {"old": ROWS.pred, "new": new})["new"]
    assert (difference.fixed, difference.broken) == (0, np.sum((ROWS.pred == ROWS.truth) & (new != ROWS.truth)))
    assert difference.class_changes(metric="recall") == ([], [1])
    assert difference.worse_classes() == [1]
    assert od.compare(ROWS.truth, {"old": ROWS.pred, "new": damaged(100)})["new"].worse_classes() == []
    counts = [np.sum((ROWS.truth == 1) & (pred == 3)) for pred in (ROWS.pred, new)]
    assert difference.new_confusions() == [(1, 3, *counts)]


def test_holm_across_models():
    models = {"base": ROWS.pred, "a": damaged(20), "b": damaged(40, 1)}
    alone = sorted(
        od.compare(ROWS.truth, {key: models[key] for key in ("base", name)})[name]["accuracy"].p_value for name in "ab"
    )
    together = sorted(od.compare(ROWS.truth, models)[name]["accuracy"].p_value for name in "ab")
    assert together == close([2 * alone[0], max(2 * alone[0], alone[1])])


def test_each_models_report_is_its_own():
    result = od.compare(ROWS.truth, {"old": damaged(3), "new": ROWS.pred}, logits={"new": np.log(ROWS.proba)})
    assert_same(result.reports["old"].to_dict(), od.evaluate(ROWS.truth, damaged(3)).to_dict())
    assert_same(
        result.reports["new"].to_dict(), od.evaluate(ROWS.truth, ROWS.pred, logits=np.log(ROWS.proba)).to_dict()
    )
    with pytest.raises(od.InputError, match="for 'old'"):
        result["new"]["log_loss"]


def test_size_grows_with_the_models_not_exponentially():
    random = np.random.default_rng(0)
    state = od.compare(
        random.integers(3, size=9000), {str(at): random.integers(3, size=9000) for at in range(12)}
    )._state
    sizes = {name: len(table) for name, table in state.tables.items()}
    assert sizes.pop("joint.cells.all") <= state.n
    assert sum(sizes.values()) == 11 * 27


@pytest.mark.parametrize("bins", [None, 100])
def test_it_streams_merges_and_pickles(bins):
    proba = {"old": ROWS.proba[::-1], "new": ROWS.proba, "third": ROWS.proba[:, ::-1]}
    shards = [
        od.ComparisonTally(bins=bins).update(ROWS.truth[part], proba={name: x[part] for name, x in proba.items()})
        for part in (slice(250), slice(250, None))
    ]
    assert_same(
        pickle.loads(pickle.dumps(sum(shards).report())).to_dict(),
        od.compare(ROWS.truth, proba=proba, bins=bins).to_dict(),
    )


def test_slices_that_got_worse():
    by = np.arange(600) % 6
    result = od.compare(ROWS.truth, {"old": ROWS.pred, "new": damaged(6)}, by=by)
    assert list(result["new"].slices.worse) == list(result.slices.worse) == [0]
    assert result.slices[1]["new"]["accuracy"].value == 0


def test_refusals():
    with pytest.raises(od.InputError, match="two or more"):
        od.compare([0, 1], {"only": [0, 1]})
    with pytest.raises(od.InputError, match="must map each model"):
        od.compare([0, 1], [[0, 1], [1, 1]])
    with pytest.raises(od.InputError, match="y_pred of 'b' has 1"):
        od.compare([0, 1], {"a": [0, 1], "b": [0]})
    with pytest.raises(od.InputError, match="is the baseline"):
        od.compare([0, 1], {"a": [0, 1], "b": [0, 0]})["a"]


def test_the_baseline_is_the_first_model_in_the_call():
    truth, old, new = [0, 1, 1], [0.4, 0.3, 0.9], [0.1, 0.8, 0.9]
    assert od.compare(truth, scores={"old": old}, proba={"new": new})["new"]["roc_auc"].value == 0.5
    with pytest.raises(od.InputError, match="baseline first"):
        od.compare(truth, {"new": truth}, proba={"old": old, "new": new})


def test_one_model_with_missing_predictions_leaves_the_other_its_weighted_kappa():
    truth, old = [0, 1, 2, 2], [0, 2, 2, 1]
    result = od.compare(truth, {"old": old, "new": [0, None, 2, 2]}, missing="wrong")
    assert result.reports["old"]["kappa_linear"].value == close(od.evaluate(truth, old)["kappa_linear"].value)
    assert "missing prediction" in result.reports["new"]["kappa_linear"].reason
