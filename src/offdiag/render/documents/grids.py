"""Lays out the results' tables as grids of text, and sets how much of each fits a screen."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from offdiag.errors import worded
from offdiag.render.blocks import Grid
from offdiag.render.numbers import amount, doubts, exact, number, with_interval
from offdiag.render.text import one_among, short_forms, told_apart
from offdiag.results.slices import SliceResults, periods_in
from offdiag.results.tables import MetricTable, slice_table, slice_tables
from offdiag.results.worst import latest_periods, worst_slices

MOST_LISTED = 20
WORST_SHOWN = 10
NAME_WIDTH = 26


def see_all(what: str = "all") -> str:
    return f"{worded('render(all_classes=True)', '--all')} lists {what}"


def fitted(name: str, among: Iterable[str] = ()) -> str:
    """It stays unlike the names that it is `among`."""
    return one_among(name, among, NAME_WIDTH)


def all_fitted(names: Iterable[str]) -> list[str]:
    """For names that stand together, and so must not look alike."""
    return told_apart(names, NAME_WIDTH)


def fitted_by_name(names: Iterable[str]) -> dict[str, str]:
    return short_forms(names, NAME_WIDTH)


def names_fitted(rows: Sequence[Sequence[str]], column: int = 0) -> list[list[str]]:
    """The rows of a grid, with the names in one column fitted."""
    names = all_fitted(row[column] for row in rows)
    return [[*row[:column], name, *row[column + 1 :]] for row, name in zip(rows, names, strict=True)]


def cells_fitted(rows: Sequence[Sequence[str]], most: int) -> list[list[str]]:
    """For listed rows, in which one name may stand in several columns."""
    short = short_forms((cell for row in rows for cell in row), most)
    return [[short[cell] for cell in row] for row in rows]


def spread(size: int, most: int) -> list[int]:
    """Up to `most` positions, evenly from the first to the last."""
    return list(range(size)) if size <= most else [round(at * (size - 1) / (most - 1)) for at in range(most)]


def metric_grid(
    title: str | None, first: str, table: MetricTable, *, digits: int = 3, spell: Callable[[str], str] = fitted
) -> Grid:
    """`first` heads the column of names, which `spell` writes."""
    blanks = [""] * len(table.averages)
    names = all_fitted(table.names) if spell is fitted else map(spell, table.names)
    columns = [
        [first, *names, *(f"({how} average)" for how in table.averages)],
        [table.unit, *map(amount, table.sizes), *blanks],
    ]
    if table.thresholds:
        columns.append(["threshold", *map(exact, table.thresholds), *blanks])
    for model, own in zip(all_fitted(table.sides), table.sides.values(), strict=True):
        columns.append([model, *(number(x.value) for x in own)])
    text_columns, signed = [0], bool(table.sides)
    for name, estimates in table.estimates.items():
        text_columns.append(len(columns))
        columns.append([name, *[with_interval(x, digits, signed=signed) for x in estimates]])
    columns += [[name, *map(amount, counts), *blanks] for name, counts in table.counts.items()]
    if table.worse:
        text_columns.append(len(columns))
        columns.append(["", *table.worse])
    header, *rows = zip(*columns, strict=True)
    return Grid(title, header, rows, text_columns)


def slice_grids(slices: SliceResults[Any], all_classes: bool, hint: str | None = None) -> tuple[list[Grid], list[str]]:
    """Of a report or a difference, with the note for any mark of doubt in them. `hint` says how to see every slice."""
    made = [_slice_grid(view, metrics, all_classes, hint) for view, metrics in slice_tables(slices)]
    return [grid for grid, _ in made], next((doubt for _, doubt in made if doubt), [])


def _slice_grid(
    slices: SliceResults[Any], metrics: list[str], all_classes: bool, hint: str | None
) -> tuple[Grid, list[str]]:
    keys, cut = list(slices), ""
    if len(keys) > MOST_LISTED and not all_classes:
        keys = worst_slices(slices, metrics[0], WORST_SHOWN, slices.worse)
        cut = f": the {WORST_SHOWN} worst of {len(slices):,} ({hint or see_all()})"
        if len(slices.columns) == 1 and periods_in(slices):
            keys = latest_periods(slices, WORST_SHOWN)
            cut = f": the latest{' and the worst' * bool(slices.worse)} of {len(slices):,} ({hint or see_all()})"
    table = slice_table(slices, keys, metrics)
    title = f"{metrics[0] + ' by' if table.sides else 'By'} {', '.join(slices.columns)}{cut}"
    grid = metric_grid(title, "slice", table, spell=str if all_classes and not table.sides else fitted)
    return grid, doubts(x for row in zip(*table.estimates.values(), strict=True) for x in row)
