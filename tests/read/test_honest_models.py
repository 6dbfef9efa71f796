"""No guard stops a small evaluation of a good, a bad or an untrained model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import offdiag as od

CLASSES = [
    [0, 1],
    [-1, 1],
    [False, True],
    ["ham", "spam"],
    [-1, 0, 1],
    [1, 2, 3, 4, 5],
    ["none", "mild", "severe"],
    ["no", "unknown", "yes"],
    ["spam", "not spam", "not at all sure"],
    [f"class {at}" for at in range(12)],
    list(range(300)),
]


def evaluations(runs):
    """An untrained model has no skill, and may be all but constant."""
    rng = np.random.default_rng(0)
    for _ in range(runs):
        classes = np.array(sorted(CLASSES[rng.integers(len(CLASSES))]))
        rows, skill, noise = rng.choice([3, 12, 40, 300]), rng.choice([0, 0, 0.5, 2]), rng.choice([0.05, 1])
        codes = rng.integers(len(classes), size=rows)
        logits = noise * (skill * np.eye(len(classes))[codes] + rng.normal(size=(rows, len(classes))))
        logits += rng.normal(0, 0.3, len(classes))
        unsaid = set(classes.tolist()) - set(classes[logits.argmax(axis=1)].tolist())
        # A model that has learnt every class but "unknown" cannot be told from one whose truth has gaps.
        if not (skill and len(classes) == 3 and unsaid in ({-1}, {"none"}, {"unknown"})):
            yield classes, codes, logits


def test_arrays():
    for classes, codes, logits in evaluations(3000):
        truth, pred = classes[codes], classes[logits.argmax(axis=1)]
        forms = [{"y_pred": pred}, {"y_pred": pred, "confidence": softmax(logits, axis=1).max(axis=1)}]
        if len(set(codes)) == len(classes) != 12:
            forms += [{"logits": logits}, {"y_pred": pred, "proba": softmax(logits, axis=1)}]
        if len(classes) == 2 == len(set(codes)):
            margin, positive = logits[:, 1] - logits[:, 0], classes[1]
            forms += [{"logits": margin, "positive": positive}, {"proba": expit(margin), "positive": positive}]
        for form in forms:
            report = od.evaluate(truth, interval=None, **form)
            assert report["accuracy"].value == pytest.approx((truth == pred).mean())


def test_frames_with_features():
    rng = np.random.default_rng(1)
    for classes, codes, logits in evaluations(600):
        truth, pred = classes[codes], classes[logits.argmax(axis=1)]
        frame = pd.DataFrame({"smoker": rng.integers(2, size=len(codes)), "city": "Oslo", "target": truth})
        frames = [frame.assign(prediction=pred)]
        if len(classes) < 20 and len(set(codes)) > 1:
            columns = {f"prob_{x}": own for x, own in zip(classes, softmax(logits, axis=1).T, strict=True)}
            frames.append(frame.assign(**columns))
        for each in frames:
            assert od.evaluate(data=each, interval=None)["accuracy"].value == pytest.approx((truth == pred).mean())
