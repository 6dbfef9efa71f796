"""From a counted sample: which map is wanted, and the scores and outcomes to fit it on."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array, share
from offdiag.calibration.examples import UNKNOWN, Examples
from offdiag.calibration.folds import dealt, sampling_rates
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.layout import of_model
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property
from offdiag.maps import ScoreMap
from offdiag.maps.blank import blank_map
from offdiag.tally.counting import scored_rows
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS
from offdiag.tally.table import Table

# Logits beyond this are masks, such as -1e9, and count as infinite.
FARTHEST_LOGIT = 5000.0
# About the log-odds at which single precision rounds a probability to 1.
NEAREST_LIMIT = 17.0


@dataclass(frozen=True)
class Problem:
    # A map with everything but its method, its parameters and its shift.
    blank: ScoreMap
    # The tally's rows, and for each its "fold" and "draw", its "given" scores in the map's order, and its "outcome".
    rows: Table
    folds: int

    @cached_property
    def _scale(self) -> float:
        """What makes the weights add up to the number of equal rows that they are worth."""
        return float(self.rows.mass.sum() / self.rows.square.sum())

    @cached_property
    def support(self) -> tuple[Array, Array]:
        """For each column of z, the weight of the rows where it is true, and where it is false."""
        outcome, weight = self.rows.values["outcome"], self.rows.mass * self._scale
        if self.blank.compete:
            yes = np.bincount(outcome, weight, self.blank.width)
            return yes, yes.sum() - yes
        return np.einsum("r,rk->k", weight, outcome == 1), np.einsum("r,rk->k", weight, outcome == 0)

    def examples(self, most: int) -> Examples:
        """All the rows, or a sample of about `most` that is weighted to stand for them."""
        rows, outcome = self.rows, self.rows.values["outcome"]
        # With several labels, a row's stratum is its rarest.
        rarity = (-self.support[0]).argsort(kind="stable").argsort().astype(np.int32) + 1
        strata = outcome if self.blank.compete else ((outcome == 1) * rarity).max(axis=1)
        rates = sampling_rates(strata, rows.mass, most)
        kept = np.flatnonzero(rows.values["draw"] < rates)
        kept = kept[rows.values["draw"][kept].argsort()]
        some, factor = rows.take(kept), self._scale / rates[kept]
        z = self.blank.z(np.asfortranarray(some.values["given"])).clip(*self.blank.limits)
        amounts = some.mass * factor, some.square * factor**2
        raw, units = self.blank.kind == "scores", some.keys.get("cluster", some.values.get("original"))
        return Examples(z, some.values["outcome"], *amounts, some.values["fold"], units, raw)


def problem_of(sample: Sample) -> Problem:
    _check_columns(sample)
    state, own, blank = sample.state, sample.layout.models[0], blank_map(sample)
    rows = state.tables[ROWS]
    scored = scored_rows(sample.layout, 0, state.vocab["class"], rows, state.sets, sample.options)
    given, truth = scored.values.reshape(len(rows), -1), scored.truth
    place = {label: at for at, label in enumerate(own.columns)}
    order = np.array([place[label] for label in blank.classes] or [0])
    if (np.diff(order) < 0).any():
        given = given[:, order]
    if isinstance(truth, LabelSets):
        whole = slice(0, len(rows))
        outcome = np.where(scored.known(whole), scored.indicator(whole), np.int8(UNKNOWN))[:, order]
    elif blank.compete:
        outcome = order.argsort()[truth]
    else:
        outcome = (truth == place[blank.positive] if len(order) == 2 else truth).astype(np.int8)[:, None]
    keys = {name: codes for name, codes in rows.keys.items() if name != of_model("pred", 0)}
    facts = [given, outcome.reshape(len(rows), -1), *([keys["cluster"][:, None]] if "cluster" in keys else [])]
    rows, folds = dealt(Table(keys, {**rows.values, "given": given, "outcome": outcome}), facts)
    return Problem(replace(blank, limits=_limits(blank, given)), rows, folds)


def _check_columns(sample: Sample) -> None:
    own, options = sample.layout.models[0], sample.options
    assert own.kind is not None
    if own.kind == "confidence":
        return
    if lacking := sample.unscored_classes(own):
        raise InputError(
            f"{called(own.kind)} has no column for {listed(lacking)}, so no calibration can give it a probability. "
            f"Add the column, or drop those rows with {option('ignore')}."
        )
    ignored = [label for label in own.columns if label in options.ignore]
    if ignored and not sample.layout.multilabel and len(own.columns) > 2:
        raise InputError(
            f"{called('ignore')} drops the rows of {listed(ignored)}, but {called(own.kind)} has a column for that, "
            "so a fit would learn that it never occurs. Keep those rows, or drop the column too."
        )


def _limits(blank: ScoreMap, given: Array) -> tuple[float, float]:
    """Where z is clipped. A probability of 0 counts as half the smallest other, so that it cannot swamp a fit."""
    raw = blank.kind == "scores"
    farthest = np.finfo(np.float64).max if raw else FARTHEST_LOGIT
    low, high, endless_below, endless_above = math.inf, -math.inf, False, False
    for block in row_blocks(len(given), given.shape[1], 1 << 16):
        z = blank.z(given[block])
        if z.min() < -farthest or z.max() > farthest:
            endless_below |= z.min() < -farthest
            endless_above |= z.max() > farthest
            z = z[np.abs(z) <= farthest]
        low, high = z.min(initial=low), z.max(initial=high)
    low, high = (0, 0) if low > high else (low, high)
    if max(-low, high) > 1e100:
        raise InputError(f"{called('scores')} holds values beyond 1e100, which are too large to fit. Rescale them.")
    # Without infinite scores, new ones may go some way beyond those seen.
    room = (high - low) / 2 or max(1, abs(low))
    widest = (low - room, high + room) if raw else (min(low - room, -NEAREST_LIMIT), max(high + room, NEAREST_LIMIT))
    step = room / 10 if raw else math.log(2)
    return float(low - step if endless_below else widest[0]), float(high + step if endless_above else widest[1])


def prevalence_shift(sample: Sample, problem: Problem) -> tuple[float, ...] | None:
    """Each class's wanted share over its share of the rows; for a binary task, the ratio of the two odds."""
    if sample.options.prevalence is None:
        return None
    blank, (yes, no), position = problem.blank, problem.support, sample.classes.position
    labels = blank.classes if blank.compete else (blank.positive, blank.negative)
    found = yes if blank.compete else np.append(yes, no)
    present = np.isin(np.arange(len(position)), [position[x] for x, own in zip(labels, found, strict=True) if own])
    mix = sample.mix(present)
    wanted = np.array([mix[position[label]] if label in position else 0 for label in labels])
    factors = np.where(found > 0, share(wanted / wanted.sum(), found / found.sum()), 1)
    return tuple(factors.tolist()) if blank.compete else (float(factors[0] / factors[1]),)
