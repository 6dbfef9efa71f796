"""The jackknife of a report's usual metrics, all in one pass."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array, share

_LOWEST = np.array([0, -1, -1, 0, 0, 0, 0, 0, 0])[:, None]


def _terms(tp: Array, support: Array, predicted: Array, n: float, included: Array) -> Array:
    """What each class adds to the sums of which the metrics are made."""
    fp, fn = predicted - tp, support - tp
    ratios = np.array([share(tp, whole) for whole in (predicted, support, (support + predicted) / 2)]) * included
    agreement = tp * (n - support - fp) - fp * fn
    scales = support * (n - support), predicted * (n - predicted), support * (n - predicted)
    sizes = (support > 0) * included, (support + predicted > 0) * included, support * included
    return np.array([agreement, *scales, *sizes, *ratios, *(ratios * support)])


def _values(sums: Array) -> Array:
    agreement, true_spread, predicted_spread, chance_errors, supported, averaged, support = sums[:7]
    macro, weighted = sums[7:10], sums[10:]
    mcc = agreement / (np.sqrt(true_spread) * np.sqrt(predicted_spread))
    return np.array([macro[1] / supported, mcc, agreement / chance_errors, *(macro / averaged), *(weighted / support)])


def _macro_step(wholes: Array) -> float:
    spread = 1 / np.where(wholes > 0, wholes, 1)
    return float(spread @ spread / (spread.sum() * len(spread))) if len(spread) else 1.0


def usual_metrics(
    truth: Array, pred: Array, counts: Array, tp: Array, support: Array, predicted: Array, included: Array
) -> list[tuple[float, ...]]:
    """For balanced accuracy, MCC, kappa, and the macro and then the weighted means of precision, recall and F1.

    Each has its value, its step, its floor, and the sums over rows of its change when the row leaves and of the
    square of that. The cells hold unweighted rows with one label each.
    """
    n, hit = support.sum(), truth == pred
    whole, one_fewer = (
        _terms(tp, support, predicted, n, included).sum(1),
        _terms(tp, support, predicted, n - 1, included),
    )
    as_true = _terms(tp[truth] - hit, support[truth] - 1, predicted[truth] - hit, n - 1, included[truth])
    as_predicted = _terms(tp[pred], support[pred], predicted[pred] - 1, n - 1, included[pred])
    left = one_fewer.sum(1)[:, None] + (as_true - one_fewer[:, truth]) + (as_predicted - one_fewer[:, pred]) * ~hit
    least = n * max(0.0, (support + predicted).max() - n) - support @ predicted
    with np.errstate(all="ignore"):
        values, after = _values(whole), _values(left)
        changes = np.where(np.isfinite(after), after.clip(_LOWEST, 1) - values[:, None], 0)
        floors = [0, least / (np.sqrt(whole[1]) * np.sqrt(whole[2])), least / whole[3], *[0] * 6]
        mcc_step = 1 / n / np.sqrt(np.maximum(whole[1:3] / n**2, 1 / n).prod())
        steps = [_macro_step(support[included & (support > 0)]), mcc_step, min(1.0, n / whole[3])]
    averaged = included & (support + predicted > 0)
    steps += [_macro_step(x[averaged]) for x in (predicted, support, (support + predicted) / 2)] + [1 / n] * 3
    columns = np.array([values, steps, floors, (changes * counts).sum(1), (changes**2 * counts).sum(1)])
    return list(map(tuple, columns.T.tolist()))
