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
from offdiag.lazy import cached_property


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


def _centres(influence: Influence, bias: float, variance: float, level: float) -> tuple[float, ...]:
    """The corrected values that the interval must span."""
    value, added, doubt = influence.value, influence.chosen_bias(), influence.bias_doubt
    drawn, chosen = value - bias, value - bias - added

    def doubted(centre: float) -> tuple[float, float]:
        return centre, centre + doubt * (value - centre)

    if influence.sizes_look == "drawn":
        # If they were chosen after all, the far limit can hardly fail, so the near one may take the whole risk.
        spared = (quantile(level) - quantile(max(0.0, 2 * level - 1))) * math.sqrt(variance)
        return *doubted(drawn), chosen + math.copysign(min(abs(added), spared), added)
    if influence.sizes_look == "chosen":
        drawn = chosen + doubt * added
    return *doubted(drawn), *doubted(chosen)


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
    centres = _centres(influence, bias, variance, level)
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

    @cached_property
    def span(self) -> Limits:
        """From the lowest to the highest of the difference and its corrected forms."""
        value = self.second.value - self.first.value
        drawn = value - self.bias
        chosen = drawn - (self.second.chosen_bias() - self.first.chosen_bias())
        return min(value, drawn, chosen), max(value, drawn, chosen)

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
        error = math.sqrt(variance if classic else variance + step * step * (0.5 if self.first.pairwise else 2))
        low, high = (value, value) if classic else self.span
        # How far the difference stays from 0, once its bias and slack are allowed for.
        clear = max(low - self.slack[0], -high - self.slack[1], 0.0)
        # AUC's p-value is DeLong's own, unless that has no variance to go by.
        tested = math.sqrt(variance) if self.first.pairwise and variance > 1e-30 else error
        p_value = two_sided(clear / tested, freedom) if tested else float(not clear)
        half = quantile(level, freedom) * error
        return (low - half, high + half), method, p_value
