"""The metrics of a 2x2 matrix that are proportions, and how a rule on each is proved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.gates.rules import Rule
from offdiag.metrics import main_name
from offdiag.tally.table import Table
from offdiag.thresholds.proving import in_sequence, p_values, proved
from offdiag.thresholds.shares import BAD, GOOD, LEFT_OUT, Shares

# Where the tests of a peaked metric start: the rows predicted for each true positive, and the part of the risk.
PEAK_STARTS = {0.5: 0.1, 0.75: 0.2, 1.0: 0.4, 1.33: 0.2, 2.0: 0.1}

# From the proportions at each cut, a bound, the risk, and the rows predicted for each true positive: the proved cuts.
Method = Callable[[Shares, float, float, Array], Array]
BACKWARDS = slice(None, None, -1)


def from_the_top(shares: Shares, bound: float, risk: float, reach: Array) -> Array:
    return proved(shares, bound, 1 - risk)


def _from_the_bottom(shares: Shares, bound: float, risk: float, reach: Array) -> Array:
    return proved(shares.at(BACKWARDS), bound, 1 - risk)[BACKWARDS]


def _from_the_best_end(shares: Shares, bound: float, risk: float, reach: Array) -> Array:
    """The metric only ever moves one way, so the search costs nothing."""
    order = BACKWARDS if shares.good[-1] > shares.good[0] else slice(None)
    return in_sequence(p_values(shares, bound)[order], {0: risk})[order]


def _from_the_peak(shares: Shares, bound: float, risk: float, reach: Array) -> Array:
    """The metric is best near the cut that predicts as many rows as are positive. Each way from there has half."""
    p, last = p_values(shares, bound), len(shares) - 1
    starts: dict[int, float] = {}
    for rows, part in PEAK_STARTS.items():
        cut = min(int(reach.searchsorted(rows)), last)
        starts[cut] = starts.get(cut, 0.0) + part * risk / 2
    mirrored = {last - cut: own for cut, own in starts.items()}
    return np.asarray(in_sequence(p, starts) | in_sequence(p[BACKWARDS], mirrored)[BACKWARDS])


@dataclass(frozen=True)
class Proportion:
    """The cells that make up the part, the other cells of the whole, and the method of proof."""

    part: tuple[str, ...]
    rest: tuple[str, ...]
    method: Method
    # From a value of the metric to that of the proportion.
    scale: Callable[[float], float] = float

    @property
    def moves_one_way(self) -> bool:
        return self.method is _from_the_best_end


PROPORTIONS = {
    "precision": Proportion(("tp",), ("fp",), from_the_top),
    "recall": Proportion(("tp",), ("fn",), _from_the_best_end),
    "specificity": Proportion(("tn",), ("fp",), _from_the_best_end),
    "npv": Proportion(("tn",), ("fn",), _from_the_bottom),
    "fpr": Proportion(("fp",), ("tn",), _from_the_best_end),
    "fnr": Proportion(("fn",), ("tp",), _from_the_best_end),
    "selection_rate": Proportion(("tp", "fp"), ("tn", "fn"), _from_the_best_end),
    "accuracy": Proportion(("tp", "tn"), ("fp", "fn"), _from_the_peak),
    "hamming_loss": Proportion(("fp", "fn"), ("tp", "tn"), _from_the_peak),
    "jaccard": Proportion(("tp",), ("fp", "fn"), _from_the_peak),
    "f1": Proportion(("tp",), ("fp", "fn"), _from_the_peak, lambda f1: f1 / (2 - f1)),
}


def proportion_of(rule: Rule) -> Proportion | None:
    return PROPORTIONS.get(main_name(rule.metric.name)) if rule.metric.built_in else None


def outcomes_for(rule: Rule, true: Array, predicted: Array | bool) -> Array:
    """What each entry is to the proportion that the rule wants high, by whether it is, and is predicted, positive."""
    own = PROPORTIONS[main_name(rule.metric.name)]
    good, bad = (own.part, own.rest) if rule.wants_more else (own.rest, own.part)
    tn, fp, fn, tp = (
        np.int8(GOOD if cell in good else BAD if cell in bad else LEFT_OUT) for cell in ("tn", "fp", "fn", "tp")
    )
    return np.where(true, np.where(predicted, tp, fn), np.where(predicted, fp, tn))


def shares_for(rule: Rule, steps: Array, cuts: int, hit: Array, table: Table) -> Shares:
    """That proportion at each cut. Each entry is predicted positive from the cut in `steps` on."""
    return Shares.of(steps, cuts, table, after=outcomes_for(rule, hit, True), before=outcomes_for(rule, hit, False))


def floor_for(rule: Rule) -> float:
    """What the rule asks of the proportion that `shares_for` gives."""
    bound = PROPORTIONS[main_name(rule.metric.name)].scale(rule.bound)
    return bound if rule.wants_more else 1 - bound


def guaranteed_form(rule: Rule) -> str | None:
    """The rule as it is written to hold on new data, if it can be."""
    if proportion_of(rule) is None or not rule.stops_worsening:
        return None
    label = f"[{rule.label}]" if rule.label else ""
    return f"{rule.metric.name}{label}.{'low' if rule.wants_more else 'high'} {rule.comparison} {rule.bound:.10g}"
