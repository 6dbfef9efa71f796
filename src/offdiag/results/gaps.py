"""Each slice's gap in one metric."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from offdiag.errors import quoted, suggestion
from offdiag.intervals.estimate import Estimate
from offdiag.results.base import Displayed
from offdiag.results.groups import OTHER_ROWS, Groups
from offdiag.results.slice_names import UnknownSliceError, slice_meant, slice_name


class Gaps(Displayed, Mapping[Any, Estimate]):
    """From each slice but the reference to its gap in `metric`. `slices.gaps` makes these.

    The intervals hold all at once, and the p-values allow for the number of slices. `reference` is the name of
    the slice that the others are set against, or None for the other rows.
    """

    _view = "gaps"

    def __init__(self, groups: Groups, reference: Any, ratio: bool, level: float | None) -> None:
        self.metric, self.label, self.ratio = groups.name, groups.label, ratio
        self.level = groups.checked(level, ratio=ratio)
        self._groups = groups
        self._reference = OTHER_ROWS if reference is None else slice_meant(reference, groups.own)
        self.reference = None if reference is None else slice_name(self._reference)
        self._found: dict[Any, Estimate] = {}

    def __getitem__(self, key: Any) -> Estimate:
        if key not in self._groups.own:
            raise UnknownSliceError(f"There is no slice {quoted(key)}. {suggestion(key, self)}")
        if key == self._reference:
            raise UnknownSliceError(f"{quoted(key)} is the reference, so it has no gap.")
        if key not in self._found:
            self._found[key] = self._groups.against(key, self._reference, self.level, ratio=self.ratio)
        return self._found[key]

    def __contains__(self, key: Any) -> bool:
        return key in self._groups.own and key != self._reference

    def __iter__(self) -> Iterator[Any]:
        return (key for key in self._groups.own if key != self._reference)

    def __len__(self) -> int:
        return len(self._groups.own) - (self._reference is not OTHER_ROWS)

    @property
    def real(self) -> list[Any]:
        """The slices whose gap is more than chance, surest first."""
        p_values = {key: math.nan if x.p_value is None else x.p_value for key, x in self.items()}
        return sorted((key for key, p in p_values.items() if p < 1 - self.level), key=p_values.__getitem__)

    @property
    def too_small(self) -> list[Any]:
        """The slices where the metric is undefined, or rests on under 30 rows and shows no real gap."""
        doubtful = {*self._groups.undefined, *self._groups.too_small} - set(self.real)
        return [key for key in self._groups.own if key in doubtful]
