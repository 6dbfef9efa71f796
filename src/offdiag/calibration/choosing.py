"""Which methods suit a task, and which of them cross-validation prefers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from offdiag.arrays import Array
from offdiag.calibration import competing, yes_or_no
from offdiag.calibration.examples import Examples
from offdiag.errors import InputError, called, listed, option, quoted, suggestion
from offdiag.maps import METHODS, ScoreMap
from offdiag.maps.formulas import Parameters

# A multinomial fit has a weight for each pair of classes.
MOST_CLASSES = 100
# With more classes than these, the sample that chooses has too few rows of each for the method to win.
MOST_CLASSES_TRIED = {"multinomial": 30, "sigmoid": 200}
# To help clearly, a method must pass a one-sided test at this level, and save so many nats over all the rows.
# The second matters when every row happens to be right, where the gains are tiny but all alike.
LEVEL, LEAST_GAIN = 0.95, 2.0


def candidates(blank: ScoreMap, named: str | None) -> list[str]:
    """The methods to cross-validate, simplest first."""
    raw = blank.kind == "scores"
    suited = ["none"] * (not raw) + ["temperature"] * (blank.compete or not raw) + ["sigmoid"]
    suited += ["multinomial"] * (blank.width <= MOST_CLASSES) if blank.compete else ["spline"]
    if named is None:
        most = MOST_CLASSES_TRIED if blank.compete else {}
        return [method for method in suited if blank.width <= most.get(method, blank.width)]
    if not isinstance(named, str) or named not in METHODS:
        raise InputError(f"{called('method')} is {quoted(named)}, which is no method. {suggestion(named, METHODS)}")
    if named not in suited:
        reasons = {
            "none": "scores that only rank are no probabilities",
            "temperature": "scores that only rank need not be centred on 0",
            "multinomial": f"it is for one label among 3 to {MOST_CLASSES} classes",
            "spline": "it is for binary and multilabel tasks, and for confidence",
        }
        raise InputError(f"{option('method', named)} does not suit here: {reasons[named]}. Use {listed(suited)}.")
    return [method for method in suited if method in ("none", named)]


def fit_method(method: str, examples: Examples, near: Parameters | None = None) -> Parameters:
    """`near` is the same method's fit on similar rows, if there is one."""
    if method == "none":
        return {}
    if method == "multinomial":
        return competing.multinomial(examples, near)
    fits = {
        "temperature": competing.temperature if examples.compete else yes_or_no.temperatures,
        "sigmoid": yes_or_no.sigmoids,
        "spline": yes_or_no.splines,
    }
    return fits[method](examples)


class CrossValidation:
    """Held-out losses. With a fold set aside, they come from fits that saw neither it nor the row's own fold."""

    def __init__(self, examples: Examples, methods: Sequence[str], folds: int) -> None:
        self._examples, self._methods = examples, methods
        self._folds = [examples.take(examples.fold == fold) for fold in range(folds)]
        self._fits: dict[frozenset[int], list[Parameters]] = {}
        self._losses = self._held_out(None)

    def mean_losses(self) -> dict[str, float]:
        means = np.average(self._losses, axis=1, weights=self._examples.weight)
        return dict(zip(self._methods, means.tolist(), strict=True))

    def choice(self, aside: int | None = None) -> str:
        """The simplest method, unless another clearly helps. Each further step must gain a standard error."""
        kept = self._examples.fold != aside
        examples = self._examples.take(kept)
        losses = self._losses if aside is None else self._held_out(aside)[:, kept]
        best = 0
        for at in range(1, len(losses)):
            gain, error, units = _total(losses[0] - losses[at], examples)
            if units > 1 and gain > max(LEAST_GAIN, stdtrit(units - 1, LEVEL) * error):
                gain, error, _ = _total(losses[best] - losses[at], examples)
                best = at if best == 0 or gain > error else best
        return self._methods[best]

    def _held_out(self, aside: int | None) -> Array:
        losses = np.zeros((len(self._methods), len(self._examples.fold)))
        for fold, own in enumerate(self._folds):
            if fold != aside:
                fits = self._without(frozenset({fold} if aside is None else {fold, aside}))
                losses[:, self._examples.fold == fold] = list(map(own.losses, self._methods, fits))
        return losses

    def _without(self, folds: frozenset[int]) -> list[Parameters]:
        if folds not in self._fits:
            rest = self._examples.take(~np.isin(self._examples.fold, list(folds)))
            similar = next(iter(self._fits.values()), [None] * len(self._methods))
            self._fits[folds] = [fit_method(x, rest, near) for x, near in zip(self._methods, similar, strict=True)]
        return self._fits[folds]


def _total(gains: Array, examples: Examples) -> tuple[float, float, float]:
    """The weighted total, its standard error, and how many independent units it rests on."""
    weight = examples.weight
    if not len(weight):
        return 0, 0, 0
    total = (weight * gains).sum()
    gaps = gains - total / weight.sum()
    if examples.cluster is None:
        variance, units = (examples.square * gaps**2).sum(), weight.sum() ** 2 / examples.square.sum()
    else:
        variance = (np.bincount(examples.cluster, weight * gaps) ** 2).sum()
        units = weight.sum() ** 2 / (np.bincount(examples.cluster, weight) ** 2).sum()
    return total, np.sqrt(variance * units / max(units - 1, 1e-9)), units
