"""Keeps the differences between the folds' models out of the ranking metrics.

A pooled ROC AUC ranks one model's scores against another's. Where their scales differ, as when each fold tunes its own
penalty, it falls well below the AUC of every one of them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from offdiag.api.calls import evaluate
from offdiag.arrays import Array
from offdiag.errors import InputError, option
from offdiag.inputs.options import Options
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup

# A loss of ROC AUC counts if it is over this, and over a standard error.
SMALLEST_LOSS = 0.02
FEWEST_ROWS_TO_RANK = 4


def on_one_scale(arguments: dict[str, Any], fold: Array, options: Options) -> tuple[dict[str, Any], list[str]]:
    """The arguments of `evaluate`, with ranks within each fold for scores that do not pool; and a note if so."""
    kind = next((kind for kind in ("proba", "scores") if kind in arguments), None)
    needs = {lookup(name).needs for name in options.metrics or ()}
    if kind is None or fold.min() == fold.max() or (needs and "ranking" not in needs):
        return arguments, []
    ranks = _ranks(arguments[kind], fold, by_column=len(arguments[kind]) == 2 or arguments["y_true"].ndim == 2)
    pooled, ranked = (_auc(arguments, scores) for scores in (arguments[kind], ranks))
    standard_error = (ranked.high - ranked.low) / 4
    if not ranked.value - pooled.value > max(SMALLEST_LOSS, standard_error):
        return arguments, []
    cause = (
        f"The folds' models score on different scales, and pooling them would pull ROC AUC down to {pooled.value:.3f}"
    )
    others = {name: column for name, column in arguments.items() if name != kind}
    needs_scale = options.threshold is not None or options.bins is not None or needs - {"labels", "ranking", "rank"}
    if needs_scale:
        raise InputError(
            f"{cause}. Ask for the ranking metrics in a call of their own, with no {option('threshold')} or "
            f"{option('bins')}, and name the others in {option('metrics')}."
        )
    if np.median(np.unique_counts(fold).counts) >= FEWEST_ROWS_TO_RANK:
        probabilities = f" For metrics of probabilities, name them in {option('metrics')}." * (kind == "proba")
        return others | {"scores": ranks}, [f"{cause}. So each score is its rank within its fold.{probabilities}"]
    fewer = option("cv", max(2, min(5, len(fold) // FEWEST_ROWS_TO_RANK)))
    remedy = f"The folds are too small to rank within, so ranking metrics need fewer, such as {fewer}."
    if needs:
        raise InputError(f"{cause}. {remedy}")
    return others, [f"{cause}. So the scores are left out. {remedy}"]


def _ranks(columns: Mapping[Any, Array], fold: Array, *, by_column: bool) -> dict[Any, Array]:
    """From 0 to 1. Among many classes all columns are ranked together, which keeps each row's order of them."""
    from scipy.stats import rankdata

    scores = np.stack(list(columns.values()), axis=1)
    ranks = np.empty(scores.shape)
    for number in np.unique(fold):
        own = scores[fold == number]
        places = rankdata(own, axis=0 if by_column else None).reshape(own.shape)
        ranks[fold == number] = (places - 0.5) / (len(own) if by_column else own.size)
    return dict(zip(columns, ranks.T, strict=True))


def _auc(arguments: Mapping[str, Any], scores: Mapping[Any, Array]) -> Estimate:
    kept = ("y_true", "labels", "task", "ignore", "cluster", "sample_weight")
    given = {name: arguments[name] for name in kept if name in arguments}
    return evaluate(**given, scores=scores)["roc_auc_macro"]
