"""From the influence of rows to limits, for one model and for the difference between two."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from offdiag.intervals.folded import upper_limit
from offdiag.intervals.limits import (
    Limits,
    agresti_coull,
    arcsine_upper,
    around,
    as_loss,
    as_proportion,
    quantile,
    step_already_seen,
    wilson,
)
from offdiag.intervals.retraining import with_runs
from offdiag.intervals.significance import two_sided
from offdiag.intervals.units import Influence


def proportion_method(*, classic: bool) -> tuple[Callable[[float, float, float], Limits], str]:
    return (wilson, "wilson") if classic else (agresti_coull, "agresti-coull")


def proportion_limits(
    proportion: float, trials: float, to_metric: Callable[[float], float], z: float, *, classic: bool
) -> tuple[Limits, str]:
    limits, method = proportion_method(classic=classic)
    low, high = limits(proportion, trials, z)
    return (to_metric(low), to_metric(high)), method


def _method(influence: Influence, *, classic: bool) -> str:
    method = "delong" if influence.pairwise else "delta" if classic else "jackknife"
    return method if influence.runs is None else f"{method} with runs"


def own_limits(influence: Influence, level: float, *, classic: bool) -> tuple[Limits, str]:
    units, value, bounds = influence.units, influence.value, influence.bounds
    if influence.proportion:
        return proportion_limits(*influence.proportion, quantile(level), classic=classic)
    method = _method(influence, classic=classic)
    if units.size < 2:
        return bounds, method
    (bias, variance), step = influence.moments, influence.step * units.step_factor
    freedom: float | None = units.freedom
    if influence.runs is not None:
        variance, freedom = with_runs(variance, step, freedom, influence.runs)
    z = quantile(level, freedom)
    if classic:
        return around(value, 0, z * math.sqrt(variance)), method
    if influence.symmetric or not math.isfinite(bounds[0]):
        half = z * math.sqrt(variance + 2 * step * step)
        low, high = around(value, bias, half)
        if influence.summed_errors:
            high += upper_limit(value, half / quantile(level), influence.summed_errors, level) - (value + half)
        return (low, high), method
    corrected = value - bias - influence.other_bias()
    centres = {corrected + influence.bias_doubt * (other - corrected) for other in (value, value - bias, corrected)}
    if not math.isfinite(bounds[1]):
        spans = [as_loss(max(0.0, centre - bounds[0]), variance, step, z) for centre in centres]
        high = max(high for _, high in spans) - (step_already_seen(variance, step) if influence.short_tail else 0)
        return (bounds[0] + min(low for low, _ in spans), bounds[0] + high), method
    above = bounds if influence.floor is None else (influence.floor, bounds[1])
    low = as_proportion(min(centres), variance, step, bounds, z)[0]
    high = as_proportion(max(centres), variance, step, above, z)[1]
    if influence.pairwise and value > 0.5:
        high = min(high, arcsine_upper(max(centres), variance, step, z))
    return (low, high), method


@dataclass(frozen=True)
class Contrast:
    """Two models' influences on the same rows, with the bias and variance that those give their difference."""

    first: Influence
    second: Influence
    bias: float
    variance: float

    @property
    def slack(self) -> Limits:
        first, second = (own.shared_slack or own.slack for own in (self.first, self.second))
        return second[0] + first[1], second[1] + first[0]

    @property
    def noise(self) -> tuple[float, float, float | None]:
        """The whole variance, about how far one unit moves the difference, and the degrees of freedom."""
        units = self.first.units
        step = max(self.first.step, self.second.step) * units.step_factor
        variance, freedom = with_runs(self.variance, step, units.freedom, self.first.runs, self.second.runs)
        return variance, step, freedom

    def limits(self, level: float, *, classic: bool) -> tuple[Limits, str, float]:
        """The limits before any slack, their method, and the p-value."""
        method = f"paired {_method(self.first, classic=classic)}"
        units, value = self.first.units, self.second.value - self.first.value
        if units.size < 2:
            return (-math.inf, math.inf), method, 1.0
        variance, step, freedom = self.noise
        bias, error = self.bias, math.sqrt(variance + step * step * (0.5 if self.first.pairwise else 2))
        if classic:
            bias, error = 0.0, math.sqrt(variance)
        low, high = around(value, bias, 0)
        # How far the difference stays from 0, once its bias and slack are allowed for.
        clear = max(low - self.slack[0], -high - self.slack[1], 0.0)
        # AUC's p-value is DeLong's own, unless that has no variance to go by.
        tested = math.sqrt(variance) if self.first.pairwise and variance > 1e-30 else error
        p_value = two_sided(clear / tested, freedom) if tested else float(not clear)
        return around(value, bias, quantile(level, freedom) * error), method, p_value
