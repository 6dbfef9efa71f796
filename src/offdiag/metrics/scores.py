"""The metrics that read scores."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array, share
from offdiag.metrics.kinds import OVER_CLASSES, Calibration, Ranked, Ranking, ScoreMean, TopLabels
from offdiag.metrics.registry import declare, family, register
from offdiag.tally.tasks import OneLabel, SeveralLabels

BOTH = "it needs both positive and negative rows"


def _weighted_sum(weights: Array, values: Array) -> float:
    """Unlike `@`, this wakes no threads, which on a busy machine take far longer than the sum."""
    return float(np.einsum("i,i", weights, values))


def _auc_slack(negatives: Array, positives: Array) -> tuple[float, float]:
    tied = float(negatives @ positives / (negatives.sum() * positives.sum())) / 2
    return tied, tied


@declare(Ranking, slack=_auc_slack, pairwise=True, averages=(*OVER_CLASSES, "ovo"), aliases=("auroc",), undefined=BOTH)
def roc_auc(negatives: Array, positives: Array, row_weight: float) -> Ranked:
    """Area under the ROC curve: the chance that a positive row scores above a negative one."""
    negative_total, positive_total = negatives.sum(), positives.sum()
    beats = (negatives.cumsum() - negatives / 2) / negative_total
    value = _weighted_sum(positives, beats) / float(positive_total)

    def slopes() -> tuple[Array, Array]:
        beaten_by = 1 - (positives.cumsum() - positives / 2) / positive_total
        return (value - beaten_by) / negative_total, (value - beats) / positive_total

    return Ranked(value, slopes)


def _from_top(mass: Array) -> Array:
    return mass[::-1].cumsum()[::-1]


def _precision_slack(negatives: Array, positives: Array) -> tuple[float, float]:
    hits, alarms = _from_top(positives), _from_top(negatives)
    tied, best = share(hits, hits + alarms), share(hits, hits + alarms - negatives)
    worst = np.where(alarms > 0, share(hits - positives, hits - positives + alarms), 1)
    return float(positives @ (tied - worst) / hits[0]), float(positives @ (best - tied) / hits[0])


@declare(Ranking, slack=_precision_slack, aliases=("pr_auc",), undefined="it needs positive rows")
def average_precision(negatives: Array, positives: Array, row_weight: float) -> Ranked:
    """The mean precision at each positive row's score: the step-wise area under the precision-recall curve."""
    hits, flagged = _from_top(positives), _from_top(positives + negatives)
    total, precisions = hits[0], share(hits, flagged)
    value = _weighted_sum(positives, precisions) / float(total)

    def slopes() -> tuple[Array, Array]:
        # A row that leaves a slot changes the precision there and in every slot below.
        remaining = np.maximum(flagged - row_weight, flagged / 2)
        rise, fall = share(precisions, remaining), share(1 - precisions, remaining)
        # There may be millions of slots, so the arrays are reused.
        own = np.subtract(precisions, row_weight * fall, out=remaining)
        for change in (rise, fall):
            change *= positives
            change.cumsum(out=change)
        np.subtract(value, own, out=own)
        own -= fall
        own /= max(total - row_weight, total / 2)
        rise /= total
        return rise, own

    return Ranked(value, slopes)


@declare(ScoreMean, needs="log_loss", aliases=("logloss",), high=math.inf, higher_is_better=False)
def log_loss(losses: Array) -> Array:
    """Cross-entropy: minus the mean natural logarithm of the probability given to the truth."""
    return losses


@declare(ScoreMean, needs="brier", high=2.0, higher_is_better=False)
def brier(errors: Array) -> Array:
    """The mean squared error of the probabilities, summed over classes if there are three or more."""
    return errors


@family(r"top([1-9]\d{0,8})_accuracy", example="top5_accuracy")
def top_k_accuracy(k: str) -> ScoreMean:
    return ScoreMean(
        name=f"top{k}_accuracy",
        meaning=f"The share of rows whose true class is among the {k} highest scores. Any number works.",
        needs="rank",
        suits=OneLabel,
        formula=lambda ranks: ranks < int(k) - 0.5,
    )


@family(r"precision_at_([1-9]\d{0,8})", example="precision_at_5")
def precision_at_k(k: str) -> TopLabels:
    return TopLabels(
        name=f"precision_at_{k}",
        meaning=f"Of a row's {k} labels with the highest scores, the share that are true. Any number works.",
        k=int(k),
        suits=SeveralLabels,
        formula=lambda found, places, true: (found, places),
    )


@family(r"recall_at_([1-9]\d{0,8})", example="recall_at_5")
def recall_at_k(k: str) -> TopLabels:
    return TopLabels(
        name=f"recall_at_{k}",
        meaning=f"Of a row's true labels, if it has any, the share among its {k} highest scores. Any number works.",
        k=int(k),
        suits=SeveralLabels,
        formula=lambda found, places, true: (found, true),
        undefined="no row has a true label",
    )


ECE = "Expected calibration error: the mean gap between stated probability and outcome, in 10 bins."
ece = register(Calibration(name="ece", bins=10, meaning=ECE, higher_is_better=False))


@family(r"ece([1-9]\d{0,3})", example="ece20")
def ece_with_bins(bins: str) -> Calibration:
    meaning = f"Calibration error in {bins} equal bins. Any number works."
    return replace(ece, name=f"ece{bins}", bins=int(bins), meaning=meaning)
