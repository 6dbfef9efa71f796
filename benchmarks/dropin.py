"""Each function of offdiag.sklearn beside scikit-learn's own."""

from functools import partial

import numpy as np
import sklearn.metrics

import offdiag.sklearn
from benchmarks import data
from benchmarks.harness import Case, Peer

LABEL_FUNCTIONS = {
    "accuracy_score": {},
    "balanced_accuracy_score": {},
    "classification_report": {},
    "cohen_kappa_score": {},
    "confusion_matrix": {},
    "f1_score": {"average": "macro"},
    "fbeta_score": {"beta": 2, "average": "macro"},
    "matthews_corrcoef": {},
    "multilabel_confusion_matrix": {},
    "precision_recall_fscore_support": {},
    "precision_score": {"average": "macro"},
    "recall_score": {"average": "macro"},
}
SCORE_TARGETS = {"roc_auc_score": 8, "average_precision_score": 8, "roc_curve": 3, "precision_recall_curve": 3}


def agrees(ours, theirs):
    if isinstance(ours, tuple):
        return all(map(agrees, ours, theirs))
    if isinstance(ours, str):
        return ours == theirs
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=1e-9, atol=0)


def case(name, about, target, *columns, **options):
    ours, theirs = (
        partial(getattr(module, name), *columns, **options) for module in (offdiag.sklearn, sklearn.metrics)
    )
    return Case(f"{name}, {len(columns[0]):,} rows, {about}", ours, [Peer("scikit-learn", theirs, agrees, target)])


def cases(scale):
    rows = int(1_000_000 * scale)
    labels, scores = data.labels(rows, 10), data.binary_scores(rows)
    for name, options in LABEL_FUNCTIONS.items():
        yield case(name, "10 classes", 20, *labels, **options)
    for name, target in SCORE_TARGETS.items():
        yield case(name, "binary", target, *scores)

    # Other shapes of input, to show where the gain is larger or smaller.
    macro_f1, weights = partial(case, "f1_score", average="macro"), np.random.default_rng(0).random(rows)
    words = np.array([f"class {at}" for at in range(10)], object)
    yield macro_f1("1,000 long-tailed classes", None, *data.labels(rows, 1000, long_tail=True))
    yield macro_f1("lists of text", None, *(words[column].tolist() for column in labels))
    yield macro_f1("weighted", None, *labels, sample_weight=weights)
    yield macro_f1("5 labels a row", None, *(column.reshape(rows, 5) for column in data.labels(5 * rows, 2)))
    yield case("roc_auc_score", "weighted", None, *scores, sample_weight=weights)
    yield case("roc_auc_score", "5 classes", None, *data.probabilities(rows, 5), multi_class="ovr")
