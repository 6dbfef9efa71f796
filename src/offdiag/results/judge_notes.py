"""What a careful colleague would point out about a judge's verdicts."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import listed
from offdiag.tally.sample import Sample
from offdiag.tally.strata import NO_CLASS, Strata

NOTABLE_SHARE = 0.2
LEFT_OUT, IN_NO_CLASS = "leaves those rows out", "gives those rows to no class"


def judge_notes(sample: Sample) -> Iterator[str]:
    if sample.corrected:
        yield from verdict_notes(sample.strata, sample.state.vocab["judge"], sample.uneven_labelling, LEFT_OUT)
    if sample.layout.judged and any(model.kind for model in sample.layout.models):
        yield "Metrics of the scores, such as ROC AUC, are left out: a judge corrects only those of the predictions."


def unchecked_verdicts(strata: Strata) -> Array:
    """For each verdict, the missing one last: whether it has rows, and no true label speaks for any of them."""
    size = len(strata.verdict_classes)
    codes = strata.key("judge") % size
    labels = np.bincount(codes, np.bincount(strata.group, strata.labels)[strata.group], size)
    return np.asarray((labels == 0) & (np.bincount(codes, strata.everyone.count, size) > 0))


def verdict_notes(strata: Strata, verdicts: Array, uneven: str | None, fate: str) -> Iterator[str]:
    """`fate` says what the judge's own claim does with a verdict that is no class."""
    values, codes = [*verdicts.tolist(), None], strata.key("judge") % (len(verdicts) + 1)
    rows, labels = np.bincount(codes, strata.everyone.count, len(values)), strata.labels

    def described(chosen: Array) -> str:
        names = listed([values[at] for at in chosen.nonzero()[0].tolist()], 3)
        return f"{names} ({rows[chosen].sum():,.0f} of the rows)"

    if uneven:
        yield f"The correction may be wrong: {uneven}. Each slice's own numbers do not depend on that."
    if (strays := (strata.verdict_classes == NO_CLASS) & (rows > 0)).any():
        yield f"Verdicts that are no class: {described(strays)}. The judge's own claim {fate}."
    if labels.any() and (unchecked := unchecked_verdicts(strata)).any():
        yield f"Verdicts that no true label checks: {described(unchecked)}. The intervals allow for any truth there."
    borrowing = (np.bincount(strata.group)[strata.group] > 1) & (strata.labels == 0)
    if labels.any() and (part := strata.everyone.count[borrowing].sum() / rows.sum()) > NOTABLE_SHARE:
        yield (
            f"In {part:.0%} of the rows, no row with the same answers has a true label, so the judge is taken to err "
            "there as it does on other classes. Each class's own interval does not assume that."
        )
