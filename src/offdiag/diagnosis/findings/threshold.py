"""A threshold that is clearly off: another cut of the same scores makes far fewer errors."""

from __future__ import annotations

import math

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.diagnosis.findings.case import MOST_LISTED, Case, Draft
from offdiag.diagnosis.findings.steps import Step
from offdiag.diagnosis.findings.sureness import scored_labels
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.share_tests import Share, chance_of
from offdiag.intervals.units import Units
from offdiag.metrics.operating import TwoByTwo
from offdiag.render.numbers import percents
from offdiag.results.curves import class_scores, swept
from offdiag.results.decisions import Decisions
from offdiag.results.notes import counted
from offdiag.results.rereading import Chunk
from offdiag.tally.ranking import Sweep

# The cuts that are tried on each side of the present one. They are fixed by how many rows they would change.
CUTS_A_SIDE = 10
# Of the label's errors, or their cost.
LEAST_SAVING = 0.05


def misplaced_thresholds(case: Case) -> list[Draft]:
    sample, own = case.sample, case.sample.layout.models[case.model]
    if own.kind in (None, "confidence") or "ranking" not in sample.facets(case.model):
        return []
    if case.multilabel:
        labels, tests = scored_labels(case), len(own.columns)
    else:
        positive = sample.classes.positive
        labels, tests = [positive] if positive is not None and sample.classes.positive_label in own.columns else [], 1
    right_no, wrong_yes, wrong_no, right_yes = TwoByTwo.of(case.cells).prices or (0, 1, 1, 0)
    prices = wrong_no - right_yes, wrong_yes - right_no
    drafts = (
        _better_cut(case, at, prices, tests * 2 * CUTS_A_SIDE) for at in labels if case.eligible[at] and min(prices) > 0
    )
    return sorted(filter(None, drafts), key=lambda draft: -draft.gain)[:MOST_LISTED]


def _better_cut(case: Case, at: int, prices: tuple[float, float], tests: int) -> Draft | None:
    """`prices` are of a miss and of a false alarm."""
    (miss, alarm), counts = prices, case.counts
    scores, hit, table = class_scores(case.analysis, at)
    sweep = swept(scores, hit, table)
    # The first point predicts the class for no row.
    tp, fp = np.append(0, sweep.tp), np.append(0, sweep.fp)
    cost = miss * (sweep.positives - tp) + alarm * fp
    now = int(np.abs(tp + fp - counts.predicted[at]).argmin())
    # The predictions may follow from no cut, or from one that lies within a bin.
    mismatch = miss * abs(tp[now] - counts.tp[at]) + alarm * abs(fp[now] - counts.fp[at])
    if not cost[now] > 0:
        return None
    points = _points_to_try(tp + fp, now, cost[now] / max(prices), cost[now] / miss + cost[now] / alarm)
    units, flagged = Units(table), scores >= sweep.thresholds[now - 1] if now else np.zeros(len(hit), bool)
    for point in points[largest(cost[now] - cost[points], 3)].tolist():
        cut = _round_cut(sweep, point, now)
        raised = point < now
        flipped = flagged != (scores >= scores.dtype.type(cut))
        fixed = flipped & (hit != raised)
        saved, spent = (alarm, miss) if raised else (miss, alarm)
        changed = Share.of(units, fixed, flipped)
        saving = Share.of(
            units, fixed * saved - (flipped & ~fixed) * spent, (hit != flagged) * np.where(hit, miss, alarm)
        )
        # At the best cut, a row on this side is no likelier to be fixed than the prices make up for.
        p_value = chance_of(changed.value, changed.trials(case.alpha / tests), spent / (saved + spent)) * tests
        if p_value <= case.alpha and saving.value >= LEAST_SAVING and saving.part > 4 * mismatch:
            rows = int(table.count[fixed].sum()), int(table.count[flipped & ~fixed].sum())
            return _draft(case, at, cut, rows, saving, mismatch, p_value, tests, raised=raised)
    return None


def _points_to_try(flagged: Array, now: int, errors: float, furthest: float) -> Array:
    """Points of the sweep ever more rows away. Past `furthest`, the rows that break outweigh all that could mend."""
    distances = np.geomspace(2 * LEAST_SAVING * errors, furthest, CUTS_A_SIDE)
    points = flagged.searchsorted(flagged[now] + np.append(-distances, distances) - 1e-9 * errors)
    points = np.unique(points.clip(1, len(flagged) - 1))
    return points[points != now]  # type: ignore[no-any-return]


def _round_cut(sweep: Sweep, point: int, now: int) -> float:
    """A short number that changes nearly the same rows as the point does."""
    flagged, exact = np.append(0, sweep.tp + sweep.fp), float(sweep.thresholds[point - 1])
    rising = sweep.thresholds[::-1]
    for digits in range(1, 10) if math.isfinite(exact) else ():
        cut = float(f"{exact:.{digits}g}")
        reached = len(rising) - rising.searchsorted(rising.dtype.type(cut))
        if abs(flagged[reached] - flagged[point]) <= 0.15 * abs(flagged[point] - flagged[now]):
            return cut
    return exact


def _draft(
    case: Case,
    at: int,
    cut: float,
    rows: tuple[int, int],
    saving: Share,
    mismatch: float,
    p_value: float,
    tests: int,
    *,
    raised: bool,
) -> Draft:
    sample, priced = case.sample, bool(case.sample.options.costs)
    own = case.net_gain(saving, tests)
    slack, scale = mismatch / saving.whole, 1.0
    if case.multilabel:
        miss, alarm = (case.cells.prices[side] if priced else 1 for side in ("fn", "fp"))
        scale = min(1.0, saving.whole / float(miss * case.counts.fn.sum() + alarm * case.counts.fp.sum()))
    gain = case.estimate(scale * own.value, scale * max(0.0, own.low - slack), scale * min(1.0, own.high + slack))
    subject = f"threshold{f' for {case.titled(at)}' * case.multilabel} is too {'low' if raised else 'high'}"
    given = "at these costs" if priced else "if a miss and a false alarm cost the same"
    about = "about " * (sample.options.bins is not None)
    text = (
        f"The {subject}, {given}. Predicting {case.name(at)} from a {_score_name(case)} of {about}{cut:.9g} would fix "
        f"{counted(rows[0], 'row')} and break {rows[1]:,}, which removes {percents(gain)} of the "
        f"{'cost' if priced else 'errors'}."
    )
    column = sample.score_columns(case.model).index(sample.classes.label(at))

    def pick(chunk: Chunk, made: Decisions) -> Array:
        scores = chunk.scored(sample, case.model).ranked[made.row, column]
        mended = (scores >= scores.dtype.type(cut)) != raised
        return made.wrong & mended & ((made.pred if raised else made.true) == at)  # type: ignore[no-any-return]

    step = Step("threshold", true=sample.classes.label(at) if case.multilabel else None)
    return Draft("threshold", subject, text, gain, Estimate(cut), p_value, (at,), step, pick)


def _score_name(case: Case) -> str:
    return {"proba": "probability", "logits": "logit"}.get(case.sample.layout.models[case.model].kind or "", "score")
