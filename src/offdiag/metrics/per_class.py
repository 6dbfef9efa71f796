"""The label metrics that have a value for each class. A formula gives a part and a whole."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import ClassRatio
from offdiag.metrics.registry import declare, family

NEVER_PREDICTED, NEVER_TRUE = "the class is never predicted", "no row truly has the class"
ALWAYS_PREDICTED, ALWAYS_TRUE = "every row is predicted as the class", "every row has the class"
NEVER_SEEN = "the class is in neither the truth nor the predictions"


@declare(ClassRatio, proportion=lambda k: (k.tp, k.predicted), aliases=("ppv",), undefined=NEVER_PREDICTED)
def precision(k: Counts) -> tuple[Array, Array]:
    """Of the rows predicted as the class, the share that truly are."""
    return k.tp, k.predicted


@declare(ClassRatio, proportion=lambda k: (k.tp, k.support), aliases=("sensitivity", "tpr"), undefined=NEVER_TRUE)
def recall(k: Counts) -> tuple[Array, Array]:
    """Of the rows that truly are the class, the share found."""
    return k.tp, k.support


@declare(
    ClassRatio,
    proportion=lambda k: (k.tp, k.support + k.fp),
    from_proportion=lambda jaccard: 2 * jaccard / (1 + jaccard),
    aliases=("dice",),
    undefined=NEVER_SEEN,
)
def f1(k: Counts) -> tuple[Array, Array]:
    """The harmonic mean of precision and recall."""
    return k.tp, (k.support + k.predicted) / 2


@family(r"f((?=[\d.]*[1-9])\d{1,4}(?:\.\d{1,6})?)", example="f2")
def f_beta(beta: str) -> ClassRatio:
    ratio = float(beta) ** 2
    return ClassRatio(
        name=f"f{beta}",
        meaning=f"F-beta, where recall matters {beta} times as much as precision. Any beta works, such as f0.5.",
        formula=lambda k: (k.tp, (ratio * k.support + k.predicted) / (1 + ratio)),
        undefined=NEVER_SEEN,
    )


@declare(
    ClassRatio, proportion=lambda k: (k.tn, k.negatives), needs_negatives=True, aliases=("tnr",), undefined=ALWAYS_TRUE
)
def specificity(k: Counts) -> tuple[Array, Array]:
    """Of the rows that are not the class, the share not predicted as it."""
    return k.tn, k.negatives


@declare(
    ClassRatio,
    proportion=lambda k: (k.fp, k.negatives),
    needs_negatives=True,
    higher_is_better=False,
    undefined=ALWAYS_TRUE,
)
def fpr(k: Counts) -> tuple[Array, Array]:
    """False positive rate: of the rows that are not the class, the share predicted as it."""
    return k.fp, k.negatives


@declare(ClassRatio, proportion=lambda k: (k.fn, k.support), higher_is_better=False, undefined=NEVER_TRUE)
def fnr(k: Counts) -> tuple[Array, Array]:
    """False negative rate: of the rows that truly are the class, the share missed."""
    return k.fn, k.support


def _selected(k: Counts) -> tuple[Array, Array]:
    return k.predicted, k.known + np.zeros_like(k.predicted)


@declare(ClassRatio, proportion=_selected, needs_negatives=True, has_direction=False)
def selection_rate(k: Counts) -> tuple[Array, Array]:
    """The share of all rows that are predicted as the class. It says nothing of whether they are right."""
    return _selected(k)


@declare(ClassRatio, proportion=lambda k: (k.tn, k.rejected), needs_negatives=True, undefined=ALWAYS_PREDICTED)
def npv(k: Counts) -> tuple[Array, Array]:
    """Negative predictive value: of the rows not predicted as the class, the share that truly are not."""
    return k.tn, k.rejected


@declare(ClassRatio, proportion=lambda k: (k.tp, k.support + k.fp), aliases=("iou",), undefined=NEVER_SEEN)
def jaccard(k: Counts) -> tuple[Array, Array]:
    """Intersection over union of the true and the predicted rows."""
    return k.tp, k.support + k.fp


@declare(ClassRatio, undefined="the class is never predicted, or no row has it")
def fowlkes_mallows(k: Counts) -> tuple[Array, Array]:
    """The Fowlkes-Mallows index of a class against the rest: the geometric mean of precision and recall."""
    return k.tp, np.sqrt(k.support * k.predicted)
