"""An invalid answer predicts no class, so it is a miss of its own class and a false alarm of none."""

from sklearn.metrics import multilabel_confusion_matrix

import offdiag as od


def test_an_invalid_answer_lowers_recall_and_is_no_false_alarm():
    truth, answers = ["spam", "spam", "ham", "ham", "ham", "ham"], ["spam", "?", "ham", "spam", "?", "?"]
    report = od.evaluate(truth, answers, unknown="wrong", positive="spam")
    tn, fp, fn, _ = multilabel_confusion_matrix(truth, answers, labels=["spam"]).ravel()
    assert report["specificity"].value == tn / (tn + fp) == 0.75
    assert report["fpr"].value == fp / (tn + fp)
    assert report["npv"].value == tn / (tn + fn)
    assert report["recall", "ham"].value == 0.25
    assert report["balanced_accuracy"].value == (0.25 + 0.5) / 2
