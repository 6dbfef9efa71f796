"""The rows whose labels are likeliest to be wrong, for a person to check."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from offdiag.results.base import SCHEMA, Record, Result, unused_name


class Suspects(Result, list[Record]):
    """A list of rows to check, likeliest label errors first. `Report.suspects` and `Comparison.suspects` make these.

    `total` is how many rows are suspects, listed or not, and `n` how many rows were looked at. `models` names the
    models that agree, and is empty for a report. `ranked` is False if no model gave probabilities to rank by.
    `among` describes the rows that `true` and `pred` narrowed the list to, and is empty if they did not.
    The CSV and the data frame end with an empty column, `corrected`, to fill in.

    >>> found = od.evaluate([0, 0, 1, 1], proba=[0.1, 0.9, 0.4, 0.8]).suspects(limit=1)
    >>> len(found), found.total, found[0]["row"], found[0]["suggested"]
    (1, 2, 1, 1)
    """

    _view = "suspects"

    def __init__(
        self,
        records: Iterable[Record],
        *,
        total: int,
        n: int,
        models: Sequence[str] = (),
        ranked: bool = True,
        among: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        list.__init__(self, records)
        self.total, self.n, self.among = total, n, among
        self.models, self.ranked, self.notes = list(models), ranked, list(notes)

    def to_dict(self) -> dict[str, Any]:
        rows = [{name: _for_json(value) for name, value in record.items()} for record in self]
        facts = {"n": self.n, "total": self.total, "among": self.among, "models": self.models, "ranked": self.ranked}
        return {"schema": SCHEMA, **facts, "suspects": rows, "notes": self.notes}

    def to_records(self) -> list[Record]:
        return [record | {unused_name("corrected", record): None} for record in self]


def _for_json(value: Any) -> Any:
    """A shown column may hold an infinity, which JSON has no number for."""
    return str(value) if isinstance(value, float) and abs(value) == float("inf") else value
