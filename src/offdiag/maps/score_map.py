"""Everything that is needed to recalibrate new scores."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, listed, quoted
from offdiag.inputs.batch import SCORE_KINDS, ScoreKind
from offdiag.kernels.threads import row_blocks
from offdiag.maps.formulas import Parameters, kept_possible, mapped, pair_to_z, shifted, to_z

# "correct" is for `confidence`: the chance that the model's answer is right.
MapTask = Literal["binary", "multiclass", "multilabel", "correct"]
_PARAMETERS = {
    "none": (),
    "temperature": ("temperature",),
    "sigmoid": ("slope", "intercept"),
    "multinomial": ("weights", "intercept"),
    "spline": ("slope", "intercept", "knots", "bends"),
}
METHODS = tuple(_PARAMETERS)


@dataclass(frozen=True)
class ScoreMap:
    method: str
    kind: ScoreKind
    task: MapTask
    # The class of each score column: only the positive class for a lone column, and none for confidence.
    classes: tuple[Label, ...]
    # Of a binary task. The negative class is None if it never occurred.
    positive: Label = None
    negative: Label = None
    # The range that z is clipped to, except by "none".
    limits: tuple[float, float] = (-700.0, 700.0)
    parameters: Parameters = field(default_factory=dict)
    # For another prevalence: a factor for each column of z.
    shift: tuple[float, ...] | None = None

    @property
    def compete(self) -> bool:
        return self.task == "multiclass"

    @property
    def width(self) -> int:
        """The columns of z."""
        return len(self.classes) if self.task in ("multiclass", "multilabel") else 1

    def apply(self, values: Array) -> Array:
        """Probabilities in the shape of `values`, which are checked scores with a column for each of `classes`."""
        matrix = values[:, None] if values.ndim == 1 else values
        if matrix.ndim != 2 or matrix.shape[1] != max(1, len(self.classes)):
            raise InputError(
                f"The scores have shape {values.shape}, but the calibration was fitted on "
                f"{max(1, len(self.classes))} for each row."
            )
        out = np.empty(matrix.shape)
        for block in row_blocks(len(matrix), matrix.shape[1], 1 << 16):
            out[block] = self._probabilities(matrix[block])
        return out.reshape(values.shape)

    def z(self, matrix: Array) -> Array:
        """What the formulas take, before the limits."""
        if matrix.shape[1] > self.width:
            return pair_to_z(matrix, self.kind, self.classes.index(self.positive))
        return to_z(matrix, self.kind, compete=self.compete)

    def _probabilities(self, matrix: Array) -> Array:
        paired = matrix.shape[1] > self.width
        if self.method == "none" and self.kind != "logits":
            if self.shift is None:
                return kept_possible(matrix.astype(np.float64), compete=self.compete)
            found = (matrix[:, [self.classes.index(self.positive)]] if paired else matrix).astype(np.float64)
        else:
            z = self.z(matrix) if self.method == "none" else self.z(matrix).clip(*self.limits)
            found = mapped(self.method, self.parameters, z, compete=self.compete, raw=self.kind == "scores")
        if self.shift is not None:
            found = shifted(found.clip(max=1), np.asarray(self.shift), compete=self.compete)
        if paired:
            found = np.where([label == self.positive for label in self.classes], found, 1 - found)
        return kept_possible(found, compete=self.compete)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {each.name: _plain(getattr(self, each.name)) for each in fields(self)}

    @classmethod
    def from_dict(cls, saved: Any) -> ScoreMap:
        """The map that `to_dict` described. The error for anything else is a clause that says what is wrong."""
        names = [each.name for each in fields(cls)]
        _require(isinstance(saved, Mapping) and set(saved) == set(names), f"the map must hold {listed(names, 12)}")
        tasks = ("binary", "multiclass", "multilabel", "correct")
        for name, choices in (("method", METHODS), ("kind", SCORE_KINDS), ("task", tasks)):
            _require(saved[name] in choices, f"its {name} is {quoted(saved[name])}, not one of {listed(choices)}")
        classes, shift = saved["classes"], saved["shift"]
        _require(isinstance(classes, list) and all(map(_is_label, classes)), "its classes are not a list of labels")
        _require(_are_numbers(saved["limits"], 2), "its limits are not two numbers")
        _require(shift is None or isinstance(shift, list), "its shift is not a list")
        tuples = {"classes": tuple(classes), "limits": tuple(saved["limits"])}
        found = cls(**{**saved, **tuples, "shift": None if shift is None else tuple(shift)})
        _check_task(found)
        _check_parameters(found)
        return found


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise InputError(problem)


def _is_label(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _are_numbers(values: Any, length: int, above: float = -math.inf) -> bool:
    if not isinstance(values, list | tuple) or len(values) != length:
        return False
    return all(type(x) in (int, float) and x > above and abs(x) < 1e308 for x in values)


def _check_task(found: ScoreMap) -> None:
    count = len(found.classes)
    suits = {"binary": count in (1, 2), "multiclass": count > 2, "multilabel": count > 0, "correct": count == 0}
    _require(suits[found.task] and len(set(found.classes)) == count, f"its classes do not suit a {found.task} task")
    _require((found.task == "correct") == (found.kind == "confidence"), "its kind of score does not suit its task")
    _require(found.task != "binary" or found.positive in found.classes, "its positive class is not among its classes")
    _require(found.negative is None or _is_label(found.negative), "its negative class is no label")
    unsuited = {"spline" if found.compete else "multinomial", "none" if found.kind == "scores" else ""}
    _require(found.method not in unsuited, f"the method {found.method!r} does not suit its task and scores")
    _require(found.limits[0] < found.limits[1], "its limits do not rise")
    _require(found.shift is None or _are_numbers(found.shift, found.width, 0), "its shift does not suit its classes")


def _check_parameters(found: ScoreMap) -> None:
    given, width, needed = found.parameters, found.width, _PARAMETERS[found.method]
    _require(
        isinstance(given, Mapping) and set(given) == set(needed),
        f"the parameters of {found.method!r} must be {listed(needed) or 'empty'}",
    )
    for name in needed:
        value = given[name]
        if name == "temperature":
            sound = _are_numbers(value, 1 if found.compete else width, 0)
        elif name in ("slope", "intercept"):
            sound = _are_numbers(value, width)
        else:
            sound = isinstance(value, list) and len(value) == width and all(isinstance(row, list) for row in value)
            if sound:
                lengths = [width] * width if name == "weights" else [max(1, len(row)) for row in given["knots"]]
                sound = all(map(_are_numbers, value, lengths))
        _require(sound, f"its {name!r} does not hold the numbers that its classes need")
    _require(all((np.diff(knots) > 0).all() for knots in given.get("knots", ())), "its knots do not rise")
