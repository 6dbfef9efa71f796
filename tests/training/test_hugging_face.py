"""Trainer passes an EvalPrediction, which unpacks like a tuple of predictions, labels and perhaps more."""

import inspect
import math

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import accuracy_score, f1_score

import offdiag as od

RANDOM = np.random.default_rng(0)
LOGITS, Y = RANDOM.normal(size=(60, 4)).astype(np.float32), RANDOM.integers(4, size=60)
EXPECTED = {"f1_macro": pytest.approx(f1_score(Y, LOGITS.argmax(1), average="macro"))}


@pytest.mark.parametrize(
    "prediction",
    [
        (LOGITS, Y),
        (LOGITS, Y[:, None], "inputs"),
        ((LOGITS, (np.zeros((60, 7, 4)),)), Y),
        (LOGITS.argmax(1), Y),
        ([LOGITS[:9], LOGITS[9:]], [Y[:9], Y[9:]]),
        ([(LOGITS[:9], None), (LOGITS[9:], None)], [Y[:9], Y[9:]]),
    ],
)
def test_each_form_that_trainer_passes(prediction):
    assert od.TrainerMetrics(["f1_macro"])(prediction) == EXPECTED


def test_batch_eval_metrics_sends_tensors_and_starts_afresh_each_evaluation():
    torch = pytest.importorskip("torch")
    compute, logits, y = od.TrainerMetrics(["f1_macro"]), torch.tensor(LOGITS), torch.tensor(Y)
    assert "compute_result" in inspect.signature(compute).parameters
    for _ in range(2):
        assert compute((logits[:1], y[:1]), compute_result=False) == {}
        assert compute((logits[1:], y[1:]), compute_result=True) == EXPECTED
        assert compute.report.n == 60


@pytest.mark.parametrize("reduced", [False, True])
def test_padded_tokens_are_left_out_and_a_sequence_is_one_cluster(reduced):
    logits, y = LOGITS.reshape(12, 5, 4).copy(), Y.reshape(12, 5).copy()
    logits[:6, 3:], y[:6, 3:] = -100, -100
    real = y != -100
    found = od.TrainerMetrics(["accuracy"], intervals=True)((logits.argmax(2) if reduced else logits, y))
    assert found["accuracy"] == pytest.approx(accuracy_score(y[real], logits.argmax(2)[real]))
    clustered = od.evaluate(y[real], logits.argmax(2)[real], cluster=real.nonzero()[0])
    assert found["accuracy_low"] == pytest.approx(clustered["accuracy"].low)


def test_a_language_model_must_say_whether_its_labels_are_shifted():
    tokens = np.arange(300, 312).reshape(2, 6)
    with pytest.raises(od.InputError, match="next_token=True"):
        od.TrainerMetrics(["accuracy"])((tokens + 1, tokens))
    assert od.TrainerMetrics(["accuracy"], next_token=True)((tokens + 1, tokens)) == {"accuracy": 1}
    assert od.TrainerMetrics(["accuracy"], next_token=False)((tokens + 1, tokens)) == {"accuracy": 0}


def test_multilabel():
    y = (RANDOM.random((60, 4)) < 0.4).astype(np.float32)
    with pytest.raises(od.InputError, match="task='multilabel'"):
        od.TrainerMetrics()((LOGITS, y))
    found = od.TrainerMetrics(["f1_micro"], task="multilabel")((LOGITS, y))
    assert found["f1_micro"] == pytest.approx(f1_score(y, LOGITS >= 0, average="micro"))


def test_a_class_that_no_row_has_keeps_its_column():
    found = od.TrainerMetrics(["recall", "mcc"], names=["a", "b", "c"])((np.eye(3)[[2, 2]], np.array([0, 2])))
    assert (found["recall/a"], found["recall/c"]) == (0, 1)
    assert math.isnan(found["mcc"])


def test_one_number_a_row_must_be_named():
    prediction = np.array([[0.2], [0.9]]), np.array([0, 1])
    with pytest.raises(od.InputError, match="outputs="):
        od.TrainerMetrics()(prediction)
    assert od.TrainerMetrics(["accuracy"], outputs="proba")(prediction) == {"accuracy": 1}


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        (((LOGITS, LOGITS), (Y, Y)), "several targets"),
        ((np.zeros((2, 3, 3, 3)), np.zeros((2, 3, 3), int)), "class_axis=1"),
        ((np.zeros((2, 3, 2, 2)), np.zeros((2, 8, 8), int)), "height and width"),
        ((np.zeros((2, 2, 2), int), np.zeros((2, 8, 8), int)), "pair up"),
    ],
)
def test_other_shapes_are_refused(prediction, message):
    with pytest.raises(od.InputError, match=message):
        od.TrainerMetrics()(prediction)


def tagged(random, sequences=30, length=40):
    """Tags and predictions whose accuracy is 0.8 on average, and differs widely from one sequence to the next."""
    y = random.integers(3, size=(sequences, length))
    right = random.random(y.shape) < random.beta(2, 0.5, (sequences, 1))
    return np.where(right, y, (y + 1) % 3), y


@pytest.mark.parametrize("form", ["tokens", "batches", "images"])
def test_the_interval_covers_the_truth_though_a_sequences_tokens_err_together(form):
    random, covered, covered_by_token = np.random.default_rng(0), 0, 0
    compute = od.TrainerMetrics("accuracy", intervals=True)
    for _ in range(200):
        pred, y = tagged(random)
        if form == "images":
            pred, y = pred.reshape(30, 5, 8), y.reshape(30, 5, 8)
        if form == "batches":
            compute((pred[:10], y[:10]), compute_result=False)
        found = compute((pred[10:], y[10:]) if form == "batches" else (pred, y))
        covered += found["accuracy_low"] <= 0.8 <= found["accuracy_high"]
        by_token = od.evaluate(y.ravel(), pred.ravel())["accuracy"]
        covered_by_token += by_token.low <= 0.8 <= by_token.high
    assert 182 <= covered <= 198
    assert covered_by_token < 100


def test_binned_scores_of_tokens_get_no_interval_rather_than_a_narrow_one():
    prediction = LOGITS.reshape(12, 5, 4), Y.reshape(12, 5)
    compute = od.TrainerMetrics("f1_macro", bins=100)
    assert compute(prediction) == EXPECTED
    assert math.isnan(compute.report["f1_macro"].low)
    with pytest.raises(od.InputError, match="Drop bins="):
        od.TrainerMetrics("f1_macro", bins=100, intervals=True)(prediction)


def test_a_causal_model_with_a_small_vocabulary_shows_itself_by_its_outputs():
    tokens = np.random.default_rng(0).integers(30, size=(8, 12))
    logits = np.eye(30)[np.roll(tokens, -1, axis=1)]
    for outputs in (logits, logits.argmax(2)):
        with pytest.raises(od.InputError, match="next_token=True"):
            od.TrainerMetrics("accuracy")((outputs, tokens))
        assert od.TrainerMetrics("accuracy", next_token=True)((outputs, tokens)) == {"accuracy": 1}


@pytest.mark.parametrize("next_token", [None, False, True])
def test_generated_tokens_are_refused_without_a_trainer_too(next_token):
    labels = np.random.default_rng(0).integers(2, 30, size=(8, 6))
    generated = np.pad(labels, [(0, 0), (1, 3)])
    with pytest.raises(od.InputError, match="predict_with_generate=False"):
        od.TrainerMetrics("accuracy", next_token=next_token)((generated, np.pad(labels, [(0, 0), (0, 4)])))


def test_no_guard_stops_a_bad_or_untrained_tagger():
    random = np.random.default_rng(0)
    for _ in range(500):
        classes, shape = random.integers(2, 9), (random.integers(1, 30), random.integers(2, 30))
        # Tags come in runs, and an untrained model gives each word a fixed tag, whatever the truth.
        y = random.choice(classes, shape, p=random.dirichlet(np.ones(classes)))
        y = y.repeat(random.integers(1, 4), axis=1)
        words = y * 5 + random.integers(5, size=y.shape)
        pred = random.choice(classes, 5 * classes, p=random.dirichlet(np.ones(classes)))[words]
        found = od.TrainerMetrics("accuracy", interval=None)((np.eye(classes)[pred], y))
        assert found["accuracy"] == pytest.approx(np.mean(pred == y))


def test_predicted_classes_get_the_guards_against_misread_labels():
    with pytest.raises(od.InputError, match="number the classes differently"):
        od.TrainerMetrics("accuracy")((Y, Y + 1))


def test_best_model_knows_each_metrics_direction():
    compute = od.TrainerMetrics(["recall", "brier"], intervals=True)
    keys = ["recall_macro", "recall/cat", "eval_brier", "brier_high"]
    assert [compute.best_model(key)["greater_is_better"] for key in keys] == [True, True, False, False]
    with pytest.raises(od.InputError, match="Add it to metrics="):
        compute.best_model("ece")


def test_advice_about_the_kind_of_score_names_outputs():
    with pytest.raises(od.InputError, match="outputs='logits'"):
        od.TrainerMetrics("f1_macro", outputs="proba")((LOGITS, Y))
    assert od.TrainerMetrics("f1_macro", outputs="logits")((LOGITS, Y)) == EXPECTED


def test_probabilities_are_not_taken_for_logits():
    proba = softmax(LOGITS, axis=1)
    with pytest.raises(od.InputError, match="outputs='proba'"):
        od.TrainerMetrics("log_loss")((proba, Y))
    found = od.TrainerMetrics("log_loss", outputs="proba")((proba, Y))
    assert found["log_loss"] == pytest.approx(-np.log(proba[np.arange(60), Y]).mean())


@pytest.mark.parametrize(("mark", "shape"), [(-1, (12, 5)), (255, (6, 2, 5))])
def test_other_padding_than_trainers_is_not_taken_for_a_class(mark, shape):
    prediction = LOGITS.argmax(1).reshape(shape), np.where(np.arange(60) < 45, Y, mark).reshape(shape)
    with pytest.raises(od.InputError, match=f"ignore={mark}"):
        od.TrainerMetrics("accuracy")(prediction)
    found = od.TrainerMetrics("accuracy", ignore=mark)(prediction)
    assert found["accuracy"] == pytest.approx(accuracy_score(Y[:45], LOGITS.argmax(1)[:45]))


def test_an_untrained_model_of_masks_is_not_stopped_for_following_the_truth():
    truth = np.tile([[3, 3], [7, 7]], (30, 4, 4))
    compute = od.TrainerMetrics("accuracy")
    assert compute((np.where(truth == 3, 4, 12), truth)) == {"accuracy": 0}
    assert "in 30 images" in str(compute.report)
