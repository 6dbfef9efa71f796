"""Recalibration with the choice of method, beside scikit-learn's temperature scaling alone."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

import offdiag as od
from benchmarks import data
from benchmarks.harness import Case, Peer


class Given(ClassifierMixin, BaseEstimator):
    """A model whose features are already its logits."""

    def fit(self, logits, truth):
        self.classes_ = np.unique(truth)
        return self

    def decision_function(self, logits):
        return logits

    def predict(self, logits):
        return self.classes_[logits.argmax(axis=1)]


def scikit_learn_fit(truth, logits, method):
    # One split, since a frozen model learns nothing from more.
    whole = [(np.arange(len(truth)),) * 2]
    model = FrozenEstimator(Given().fit(logits, truth))
    return CalibratedClassifierCV(model, method=method, cv=whole).fit(logits, truth)


def cases(scale):
    rows = int(1_000_000 * scale)
    truth, proba = data.probabilities(rows, 10)
    logits = np.log(proba)

    def agrees(ours, theirs):
        return np.abs(ours.apply(proba[:1000]) - theirs.predict_proba(logits[:1000])).max() < 0.02

    peer = Peer("scikit-learn, temperature alone", lambda: scikit_learn_fit(truth, logits, "temperature"), agrees, 1)
    yield Case(f"calibrate, {rows:,} x 10", lambda: od.calibrate(truth, proba=proba), [peer])
