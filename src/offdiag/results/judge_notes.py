"""What a careful colleague would point out about a judge's verdicts."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import listed
from offdiag.tally.sample import Sample
from offdiag.tally.strata import NO_CLASS, Strata


def judge_notes(sample: Sample) -> Iterator[str]:
    if sample.corrected:
        yield from verdict_notes(sample.strata, sample.state.vocab["judge"], sample.uneven_labelling)
    if sample.layout.judged and any(model.kind for model in sample.layout.models):
        yield "Metrics of the scores, such as ROC AUC, are left out: a judge corrects only those of the predictions."


def verdict_notes(strata: Strata, verdicts: Array, uneven: str | None) -> Iterator[str]:
    values, codes = [*verdicts.tolist(), None], strata.key("judge") % (len(verdicts) + 1)
    rows, labels = (np.bincount(codes, amounts, len(values)) for amounts in (strata.everyone.count, strata.labels))

    def described(chosen: Array) -> str:
        names = listed([values[at] for at in chosen.nonzero()[0].tolist()], 3)
        return f"{names} ({rows[chosen].sum():,.0f} of the rows)"

    if uneven:
        yield f"The correction may be wrong: {uneven}. Each slice's own numbers do not depend on that."
    if (strays := (strata.verdict_classes == NO_CLASS) & (rows > 0)).any():
        yield f"Verdicts that are no class: {described(strays)}. The judge's own claim leaves those rows out."
    if labels.any() and (unchecked := (labels == 0) & (rows > 0)).any():
        yield f"Verdicts that no true label checks: {described(unchecked)}. The intervals allow for any truth there."
