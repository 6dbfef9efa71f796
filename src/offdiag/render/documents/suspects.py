"""What a list of suspects says."""

from __future__ import annotations

from typing import Any

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import cells_fitted, see_all
from offdiag.render.numbers import UNDEFINED, number
from offdiag.results.base import Record
from offdiag.results.suspects import Suspects

MOST_SHOWN = 20
WIDEST_CELL = 40
_PROBABILITIES = {"given_probability": "p(given)", "suggested_probability": "p(suggested)"}


def document(found: Suspects, all_classes: bool) -> Document:
    shown = found[:] if all_classes else found[:MOST_SHOWN]
    title = f"The first {len(shown)} of the {len(found):,} listed ({see_all()})" if len(shown) < len(found) else None
    return Document([Paragraph(conclusion(found), lead=True)], [_grid(shown, title)] if shown else [], found.notes)


def conclusion(found: Suspects) -> list[str]:
    everyone = "both" if len(found.models) == 2 else f"all {len(found.models)}"
    reason = f"{everyone} models agree against the label" if found.models else "the model finds another label likelier"
    rows, among = f"{found.n:,} row{'s' * (found.n != 1)}", f" {found.among}" * bool(found.among)
    if not found.total:
        return [f"No suspects{among} in {rows}. A suspect is a mistake where {reason}."]
    extent = "All are listed" if len(found) == found.total else f"The list holds {len(found):,}"
    order = "likeliest label errors first" if found.ranked else "by class, since there are no probabilities to rank by"
    return [
        f"{found.total:,} suspect{'s' * (found.total != 1)}{among} in {rows}: mistakes where {reason}.",
        f"{extent}, {order}.",
        "These are candidates for a person to check: often the label is right and the model is wrong.",
    ]


def _grid(records: list[Record], title: str | None) -> Grid:
    """Names stand in for labels. The prediction and its confidence mostly repeat the suggestion."""
    first = records[0]
    sides = [side for side in ("true", "predicted", "suggested", "doubted") if side in first]
    named = {f"{side}_name": side for side in sides if f"{side}_name" in first}
    unknown = [key for key in _PROBABILITIES if all(record[key] is None for record in records)]
    hidden = {"predicted", "predicted_name", "confidence", *named.values(), *unknown}
    keys = [key for key in first if key not in hidden]
    header = [_PROBABILITIES.get(key) or named.get(key, key) for key in keys]
    rows = cells_fitted([[_cell(key, record[key]) for key in keys] for record in records], WIDEST_CELL)
    return Grid(title, header, rows, [at for at, key in enumerate(keys) if key not in ("row", *_PROBABILITIES)])


def _cell(key: str, value: Any) -> str:
    if value is None:
        return UNDEFINED
    if key in _PROBABILITIES:
        return number(value, 4)
    return (", ".join(map(str, value)) or "(none)") if isinstance(value, list) else str(value)
