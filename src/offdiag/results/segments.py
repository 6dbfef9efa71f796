"""Weak segments, and what the search for them covered."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.intervals.estimate import Estimate
from offdiag.results.base import Record


@dataclass(frozen=True)
class Segment:
    """Rows that meet one or two conditions, where the model is really worse than elsewhere.

    With two models, `estimate` and `rest` are the new model's metric less the baseline's.

    Attributes
    ----------
    text : str
        The conditions, such as "age >= 60 and sex = Male".
    columns : tuple of str
        The columns that they are about.
    n : int
        The rows that meet them.
    estimate, rest : Estimate
        The metric in these rows, and in all the others. The intervals allow for the segment's having been picked.
    p_value : float
        For "no worse than elsewhere", after allowing for the whole search.
    error_share : float
        The share of all errors, or of all the loss, that lies in these rows.
    excess_share : float
        The share that would go if these rows were as good as the others.
    class_mix : float or None
        The share of the gap that a harder mix of true classes explains. None for one class's metric.
    """

    text: str
    columns: tuple[str, ...]
    n: int
    estimate: Estimate
    rest: Estimate
    p_value: float
    error_share: float
    excess_share: float
    class_mix: float | None
    _mask: Callable[[Any], Array] = field(repr=False, compare=False)
    _rows: Callable[[int | None], list[Record]] | None = field(repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        """As a pickled report does, it leaves its rows behind."""
        return vars(self) | {"_rows": None}

    def mask(self, frame: Any) -> Array:
        """Whether each row of `frame`, a data frame or a dict with these columns, is in the segment."""
        return self._mask(frame)

    def rows(self, *, limit: int | None = 20) -> list[Record]:
        """Its mistakes, the most confident first, with its columns. At most `limit`, or with None all."""
        if self._rows is None:
            raise InputError("An unpickled segment holds no rows. Pick them from your own frame with mask().")
        return self._rows(limit)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the JSON."""
        plain = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return plain | {"columns": list(self.columns), "estimate": self.estimate.to_dict(), "rest": self.rest.to_dict()}


@dataclass(frozen=True)
class Search:
    """What the search for segments covered."""

    # As a reader would name it: "accuracy", or "recall of cat".
    metric: str
    # Whether the metric counts errors, as opposed to summing a loss.
    counts_errors: bool
    higher_is_better: bool
    columns: Sequence[str] = ()
    # Why each other column was not searched, as the end of a sentence: "is an id".
    left_out: Mapping[str, str] = field(default_factory=dict)
    segments_tried: int = 0
    # For a segment with this share of the rows, the value at which it would have shown four times in five.
    # None where no value would. Empty if nothing was searched.
    visible: Mapping[float, float | None] = field(default_factory=dict)
    # One condition that accounts for far more of the errors than any listed segment, though it is less severe.
    broadest: Segment | None = None
