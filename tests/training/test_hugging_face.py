"""Trainer passes an EvalPrediction, which unpacks like a tuple of predictions, labels and perhaps more."""

import inspect
import math

import numpy as np
import pytest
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
    [(((LOGITS, LOGITS), (Y, Y)), "several targets"), ((np.zeros((2, 3, 3, 3)), np.zeros((2, 3, 3), int)), "pair up")],
)
def test_other_shapes_are_refused(prediction, message):
    with pytest.raises(od.InputError, match=message):
        od.TrainerMetrics()(prediction)
