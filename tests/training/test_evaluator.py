import math
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, log_loss

import offdiag as od

Y = np.arange(200) % 2


def wrong(rows):
    return np.where(np.arange(200) < rows, 1 - Y, Y)


def run(errors, metrics=("accuracy",), **options):
    evaluator = od.Evaluator(metrics, **options)
    for rows in errors:
        evaluator.evaluate(Y, wrong(rows))
    return evaluator


def test_batches_give_scikit_learns_values_and_each_epoch_starts_afresh():
    random, evaluator, expected = np.random.default_rng(0), od.Evaluator(["f1_macro", "log_loss"]), []
    for epoch in range(3):
        for split in ("train", "validation"):
            y, proba = random.integers(3, size=90), random.dirichlet([1, 1, 1], 90)
            for rows in np.array_split(np.arange(90), 7):
                evaluator.update(y[rows], proba=proba[rows], split=split)
            expected.append([f1_score(y, proba.argmax(1), average="macro"), log_loss(y, proba)])
        assert {split: report.n for split, report in evaluator.end_epoch(epoch).items()} == {
            "train": 90,
            "validation": 90,
        }
    np.testing.assert_allclose(evaluator.history.to_frame()[["f1_macro", "log_loss"]], expected)


def test_the_history_is_a_list_of_records():
    evaluator = run([100, 20])
    history, report = evaluator.history, evaluator.evaluate(Y, wrong(10), epoch=np.int64(7))
    assert history == evaluator.history[:2] != evaluator.history
    assert evaluator.history[-1] == {
        "epoch": 7,
        "split": "validation",
        "n": 200,
        "accuracy": 0.95,
        "accuracy_low": report["accuracy"].low,
        "accuracy_high": report["accuracy"].high,
    }
    assert pd.DataFrame(history).equals(history.to_frame())
    assert pickle.loads(pickle.dumps(evaluator)).history.to_frame("polars")["epoch"].to_list() == [1, 2, 7]


def test_best_names_the_epochs_that_cannot_be_told_from_it():
    best = run([100, 40, 22, 20, 20, 60]).best()
    assert (best.epoch, best.estimate.value, best.ties, best.earliest) == (4, 0.9, (3, 5), 3)
    assert run([22, 20, 20], interval=None).best().ties == (3,)


def test_best_follows_the_direction_of_a_users_own_metric():
    @od.metric(higher_is_better=False)
    def epoch_misses(y_true, y_pred):
        return float(np.mean(y_true != y_pred))

    assert run([50, 10, 90], [epoch_misses]).best().epoch == 2


def test_best_skips_undefined_epochs():
    evaluator = od.Evaluator("mcc")
    evaluator.evaluate(Y, Y * 0)
    with pytest.raises(od.InputError, match="undefined at every epoch"):
        evaluator.best()
    assert evaluator.flatten() == {}
    evaluator.evaluate(Y, wrong(150))
    assert (evaluator.best().epoch, evaluator.best().ties) == (2, ())
    assert math.isnan(evaluator.history[0]["mcc"])


@pytest.mark.parametrize(
    ("splits", "chosen"), [(["train", "test", "val"], "val"), (["train", "test"], "test"), (["train"], "train")]
)
def test_best_prefers_validation(splits, chosen):
    evaluator = od.Evaluator()
    for split in splits:
        evaluator.evaluate(Y, Y, split=split)
    assert evaluator.best().split == chosen


def test_a_per_class_metric_is_recorded_for_each_class_under_keys_that_trackers_take():
    evaluator = od.Evaluator(["recall", "f0.5_macro"])
    y = ["<5", ">5", "..", "a/b [c]"]
    evaluator.evaluate(y, ["<5", "<5", "..", ".."], split="dev (new)")
    assert evaluator.best("recall[>5]").estimate.value == 0
    flat = evaluator.flatten()
    assert [x for key, x in flat.items() if re.fullmatch(r"dev__new_-\w{8}/recall/_5-\w{8}", key)] == [1, 0]
    flat = evaluator.flatten(intervals=True)
    assert len(flat) == 18
    for key, value in flat.items():
        assert re.fullmatch(r"[\w.-]+(/[\w.-]+)+", key)
        assert ".." not in key
        assert type(value) is float


@pytest.mark.parametrize(
    "pair", [("<5", ">5"), ("sea lion", "sea_lion"), ("risk", "risk_low"), ("a" * 80 + "b", "a" * 80 + "c")]
)
@pytest.mark.parametrize("intervals", [False, True])
def test_a_key_follows_from_its_class_alone(pair, intervals):
    def keys(*classes):
        y = [*classes, "x", "y"] * 3
        flat = od.evaluate(y, y, metrics="recall").flatten(intervals=intervals)
        return {key for key in flat if not re.match("recall(_macro|/[xy])", key)}

    first, second = map(keys, pair)
    assert len(first) == len(second) == (3 if intervals else 1)
    assert first.isdisjoint(second)
    assert keys(*pair) == first | second


def test_threads_lose_no_batch_while_epochs_end():
    evaluator, interval = od.Evaluator("accuracy", interval=None), sys.getswitchinterval()

    def work(_):
        for batch in range(200):
            evaluator.update(Y, Y)
            if batch % 20 == 0:
                # Another thread may just have ended the epoch.
                with suppress(od.InputError):
                    evaluator.end_epoch()

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    evaluator.end_epoch()
    assert sum(record["n"] for record in evaluator.history) == 4 * 200 * len(Y)


def test_flatten_holds_only_the_latest_epoch():
    evaluator = run([20])
    evaluator.evaluate(Y, wrong(10), split="train")
    assert evaluator.flatten() == {"validation/accuracy": 0.9, "train/accuracy": 0.95}
    evaluator.evaluate(Y, Y, split="train")
    assert evaluator.flatten() == {"train/accuracy": 1}


def test_an_interrupted_epoch_can_be_discarded():
    evaluator = od.Evaluator().update(Y, 1 - Y)
    evaluator.discard_batches()
    assert evaluator.update(Y, Y).end_epoch()["validation"]["accuracy"].value == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda e: e.evaluate(Y, Y, epoch=1), "already recorded"),
        (lambda e: e.evaluate(Y, Y, epoch="two"), "must be a number"),
        (lambda e: e.evaluate(Y, Y, epoch=math.nan), "must be a number"),
        (lambda e: e.evaluate(Y, Y, split=None), "must be a name"),
        (lambda e: e.end_epoch(), "no batch"),
        (lambda e: e.update(Y, Y).evaluate(Y, Y), "wait for end_epoch"),
        (lambda e: e.best("acuracy"), "Did you mean 'accuracy'"),
        (lambda e: e.best(split="test"), "no split 'test'"),
        (lambda e: od.Evaluator(any_order=True), "Pass log="),
        (lambda e: od.Evaluator().best(), "empty"),
        (lambda e: od.Evaluator(["f1_marco"]), "Did you mean"),
    ],
)
def test_a_mistake_is_refused_and_leaves_the_history_alone(mistake, message):
    evaluator = run([20])
    with pytest.raises(od.InputError, match=message):
        mistake(evaluator)
    assert len(evaluator.history) == 1


def test_a_long_history_fits_the_screen_unless_all_is_asked_for():
    history = run(range(100, 0, -2)).history
    assert len(str(history).splitlines()) < 25
    assert len(history.render(all_classes=True).splitlines()) > 50
    assert "no epochs" in str(od.Evaluator().history)


def test_the_plot_shows_the_values_and_their_band():
    from matplotlib.figure import Figure

    evaluator = run([100, 20, 40], ["accuracy", "hamming_loss"])
    ax = evaluator.plot(ax=Figure().add_subplot())
    (line,) = ax.lines
    assert line.get_xydata().tolist() == [[1, 0.5], [2, 0.9], [3, 0.8]]
    band, ring = ax.collections
    assert band.get_paths()[0].vertices[:, 1].max() == evaluator.best().estimate.high
    assert ring.get_offsets().tolist() == [[2, 0.9]]
    assert evaluator.plot("hamming_loss", Figure().add_subplot()).lines[0].get_ydata()[1] == pytest.approx(0.1)
