"""What fitting a calibration finds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from offdiag.maps import ScoreMap
from offdiag.results.comparison import Comparison

BEFORE, AFTER = "before", "after"


@dataclass(frozen=True)
class Fitted:
    map: ScoreMap
    # Whether cross-validation chose the method. If not, the user named it.
    chosen: bool
    # Each method's cross-validated log loss, simplest first, before any shift of prevalence.
    candidates: Mapping[str, float]
    # BEFORE and AFTER. Each row's AFTER comes from a map that was chosen and fitted without that row's fold.
    # For confidence it is a binary task: whether the model's answer is right.
    held_out: Comparison
    folds: int
    # The rows whose prediction `map` changes. None if the scores gave no predictions before.
    changed: int | None
    notes: tuple[str, ...] = ()
    # Whether the order of a bare matrix's columns is known. Named columns may have come in any order.
    in_order: bool = True
