"""Every form of input gives the fit that it should, or a clear refusal."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import offdiag as od
from benchmarks.calibration_choice import draw

TRUTH, PROBA, _ = draw(np.random.default_rng(0), 900, 3, 1.5, sharpness=2.5)
TAGS = np.eye(3, dtype=int)[TRUTH]
COUNTS = np.random.default_rng(1).integers(0, 4, len(TRUTH))
METHODS = {2: ["none", "temperature", "sigmoid", "spline"], 3: ["none", "temperature", "sigmoid", "multinomial"]}
EACH_METHOD = [(classes, method) for classes, methods in METHODS.items() for method in [None, *methods]]


def task(classes):
    return (TRUTH, PROBA) if classes == 3 else (TAGS[:, 0], PROBA[:, 0])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("extra", [{}, {"counts": COUNTS}, {"sample_weight": COUNTS}, {"cluster": np.arange(900) // 7}])
def test_the_order_of_the_rows_does_not_matter(classes, extra):
    truth, proba = task(classes)
    proba, order = proba.round(2), np.random.default_rng(2).permutation(len(truth))
    first = od.calibrate(truth, proba=proba, **extra)
    second = od.calibrate(truth[order], proba=proba[order], **{name: x[order] for name, x in extra.items()})
    assert second.candidates == pytest.approx(first.candidates)
    assert second.after["log_loss"].value == pytest.approx(first.after["log_loss"].value)
    assert second.apply(proba) == pytest.approx(first.apply(proba))


@pytest.mark.parametrize(("classes", "method"), EACH_METHOD)
def test_counts_are_repeated_rows_and_weights_have_no_scale(classes, method):
    truth, proba = task(classes)
    repeated = od.calibrate(truth.repeat(COUNTS), proba=proba.repeat(COUNTS, axis=0), method=method)
    counted = od.calibrate(truth, proba=proba, counts=COUNTS, method=repeated.method)
    assert counted.apply(proba) == pytest.approx(repeated.apply(proba), abs=1e-3)
    assert (counted.n, counted.changed) == (repeated.n, repeated.changed)
    light, heavy = (od.calibrate(truth, proba=proba, sample_weight=COUNTS * x, method=method) for x in (1e-6, 1e6))
    assert light.apply(proba) == pytest.approx(heavy.apply(proba), abs=1e-3)
    assert light.candidates == pytest.approx(heavy.candidates)


def test_a_table_of_four_counts_is_enough():
    fit = od.calibrate([1, 0, 1, 0], proba=[0.99, 0.99, 0.01, 0.01], counts=[700, 300, 100, 900])
    assert fit.apply([0.99, 0.01]) == pytest.approx([0.7, 0.1], abs=0.002)


@pytest.mark.parametrize(("classes", "method"), EACH_METHOD)
@pytest.mark.parametrize("case", ["rounded", "hard", "separable", "constant", "three rows"])
def test_no_outcome_is_ever_ruled_out(classes, method, case):
    truth, proba = task(classes)
    hard = np.eye(3)[PROBA.argmax(axis=1)] if classes == 3 else proba.round()
    if case == "three rows":
        truth, proba = np.array([0, 1, classes - 1]), proba[:3]
    elif case == "separable":
        truth = proba.argmax(axis=1) if classes == 3 else hard.astype(int)
    else:
        proba = {"rounded": proba.round(2), "hard": hard, "constant": proba * 0 + 1 / classes}[case]
    fit = od.calibrate(truth, proba=proba, method=method)
    stated = fit.apply(np.concatenate([proba, hard])).astype(np.float32)
    assert stated.min() > 0
    assert stated.max() < 1 if classes == 2 else stated.sum(axis=1) == pytest.approx(1, abs=0.02)
    assert np.isfinite(list(fit.candidates.values())).all()


def test_exact_zeros_do_not_swamp_the_fit():
    rounded = od.calibrate(TRUTH, proba=PROBA.round(2))
    assert rounded.after["log_loss"].value < od.calibrate(TRUTH, proba=PROBA).after["log_loss"].value + 0.04


@pytest.mark.parametrize("method", METHODS[3])
def test_logits_and_declared_orders_give_the_same_probabilities(method):
    plain = od.calibrate(TRUTH, proba=PROBA, method=method)
    logits, names = np.log(PROBA) + np.arange(900)[:, None], np.array(["c", "a", "b"])
    other = od.calibrate(names[TRUTH], logits=logits, labels=names, method=method)
    assert other.apply(logits) == pytest.approx(plain.apply(PROBA), abs=1e-4)
    assert other.after["log_loss"].value == pytest.approx(plain.after["log_loss"].value, abs=0.03)
    assert other.changed == plain.changed


@pytest.mark.parametrize("positive", [None, "a", "b"])
def test_two_columns_match_one(positive):
    truth, proba = task(2)
    both = np.column_stack([proba, 1 - proba])
    fit = od.calibrate(np.where(truth, "b", "a"), proba=both, labels=["b", "a"], positive=positive, method="sigmoid")
    lone = od.calibrate(truth, proba=proba, method="sigmoid")
    assert fit.apply(both)[:, 0] == pytest.approx(lone.apply(proba), abs=1e-5)
    assert fit.changed == lone.changed == ((lone.apply(proba) >= 0.5) != (proba >= 0.5)).sum()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_raw_scores_have_no_scale(classes, scale):
    truth, proba = task(classes)
    plain = od.calibrate(truth, scores=np.log(proba))
    moved = (np.log(proba) + 40) * scale
    assert od.calibrate(truth, scores=moved, method=plain.method).apply(moved) == pytest.approx(
        plain.apply(np.log(proba)), abs=1e-4
    )
    assert plain.after["log_loss"].value < od.evaluate(truth, proba=proba)["log_loss"].value


@pytest.mark.parametrize("method", ["temperature", "sigmoid", "spline"])
def test_each_label_is_fitted_alone_on_its_known_cells(method):
    tags = np.where(np.random.default_rng(3).random(TAGS.shape) < 0.3, -1, TAGS)
    together = od.calibrate(tags, proba=PROBA, ignore=-1, method=method).apply(PROBA)
    for label, known in enumerate((tags >= 0).T):
        alone = od.calibrate(tags[known, label], proba=PROBA[known, label], method=method)
        assert together[known, label] == pytest.approx(alone.apply(PROBA[known, label]), abs=1e-3)


def test_a_label_with_no_rows_is_left_alone():
    fit = od.calibrate(TAGS * [1, 1, 0], proba=PROBA, task="multilabel", method="sigmoid")
    assert fit.apply(PROBA)[:, 2] == pytest.approx(PROBA[:, 2], abs=1e-6)
    assert "left alone" in fit.notes[-1]


@pytest.mark.parametrize("method", METHODS[3][1:])
def test_a_class_with_no_rows_keeps_its_ranking(method):
    stated = od.calibrate(TRUTH[TRUTH < 2], proba=PROBA[TRUTH < 2], labels=[0, 1, 2], method=method).apply(PROBA)
    assert stated[TRUTH == 2, 2].mean() > stated[TRUTH != 2, 2].mean()


def test_an_ignored_class_must_lose_its_column_too():
    with pytest.raises(od.InputError, match="learn that it never occurs"):
        od.calibrate(TRUTH, proba=PROBA, ignore=2)
    assert od.calibrate(TRUTH, logits=np.log(PROBA[:, :2]), ignore=2).classes == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_rows_do_not_reward_a_fit_for_learning_them_by_heart(seed):
    random = np.random.default_rng(seed)
    logits = random.normal(0, 1.5, (200, 10))
    truth, rows = (logits + random.gumbel(size=logits.shape)).argmax(axis=1), random.permutation(600) % 200
    assert od.calibrate(truth[rows], logits=logits[rows]).method == "none"
    assert od.calibrate(truth, logits=logits, counts=np.full(200, 3)).method == "none"
    assert od.calibrate(truth[rows], logits=logits[rows], method="multinomial").change["log_loss"] > 0.1


def test_confidence_is_the_chance_of_being_right():
    pred, confidence = PROBA.argmax(axis=1), PROBA.max(axis=1)
    binary = od.calibrate(pred == TRUTH, proba=confidence)
    marked = od.calibrate(correct=pred == TRUTH, confidence=confidence)
    for fit in (od.calibrate(TRUTH, pred, confidence=confidence), marked):
        assert fit.apply(confidence) == pytest.approx(binary.apply(confidence))
        assert fit.after["brier"].value == pytest.approx(binary.after["brier"].value)
        assert fit.before["ece"].value == pytest.approx(od.evaluate(TRUTH, pred, confidence=confidence)["ece"].value)
        assert fit.changed == 0


def test_a_thousand_classes():
    truth, proba, _ = draw(np.random.default_rng(0), 300, 1000, 4, sharpness=2)
    fit = od.calibrate(truth, proba=proba, labels=range(1000))
    assert fit.map.parameters == {"temperature": [pytest.approx(2, rel=0.1)]}


def test_changes_are_counted_at_the_threshold():
    truth, proba = task(2)
    fit = od.calibrate(truth, proba=proba, threshold=0.2)
    assert fit.changed == ((fit.apply(proba) >= 0.2) != (proba >= 0.2)).sum() > 0


def test_one_outcome_leaves_the_scores_alone():
    assert od.calibrate(correct=[True] * 200, confidence=[0.8] * 200).method == "none"


def test_a_report_stands_for_its_rows():
    truth, logits = TAGS[:, 0], np.log(PROBA[:, 0])
    report = od.evaluate(truth, logits=logits, by=TRUTH % 2, threshold=-1, prevalence="balanced")
    assert od.calibrate(report).map == od.calibrate(truth, logits=logits, prevalence="balanced").map
    with pytest.raises(od.InputError, match="one model at a time"):
        od.calibrate(od.compare(TRUTH, proba={"a": PROBA, "b": PROBA}).reports["b"])
    with pytest.raises(od.InputError, match="bins"):
        od.calibrate(od.evaluate(TRUTH, proba=PROBA, bins=100))


MASKS = np.random.default_rng(0).standard_normal((4, 3, 8, 8))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y_true": TRUTH, "y_pred": TRUTH}, "needs scores"),
        ({"y_true": TRUTH, "proba": PROBA, "method": "temprature"}, "Did you mean 'temperature'"),
        ({"y_true": TRUTH, "proba": PROBA, "method": "spline"}, "binary and multilabel"),
        ({"y_true": TRUTH, "scores": PROBA, "method": "none"}, "no probabilities"),
        ({"y_true": TRUTH, "proba": PROBA, "cluster": TRUTH * 0}, "two or more"),
        ({"y_true": TRUTH, "proba": PROBA, "missing": "wrong"}, "missing="),
        ({"y_true": TAGS, "proba": PROBA, "prevalence": "balanced", "task": "multilabel"}, "one true class a row"),
        ({"y_true": TAGS[:, 0], "logits": np.log(PROBA[:, 0]), "threshold": -1}, "needs proba="),
        ({"y_true": TAGS[:, 0], "proba": {0: 1 - PROBA[:, 0]}}, "positive="),
        ({"y_true": [1] * 9, "proba": expit(np.arange(9)), "method": "sigmoid"}, "same outcome"),
        ({"y_true": MASKS.argmax(axis=1), "proba": softmax(MASKS, axis=1)}, "masks"),
        ({"y_true": [["B-X", "O"]], "y_pred": [["B-X", "O"]], "task": "spans"}, "Spans"),
    ],
)
def test_a_refusal_says_why(given, message):
    with pytest.raises(od.InputError, match=message):
        od.calibrate(**given)
