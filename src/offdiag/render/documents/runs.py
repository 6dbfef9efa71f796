"""What the runs say: whether more runs or more rows would help, and how far apart the runs lie."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from offdiag.render.blocks import Block, Document, Grid, Paragraph
from offdiag.render.documents.grids import all_fitted, names_fitted, see_all
from offdiag.render.numbers import number
from offdiag.results.runs import Runs

MOST_RUNS_LISTED = 10
MOST_METRICS = 5
DIGITS = 4


def document(runs: Runs, all_classes: bool) -> Document:
    grids = [_each_run(runs, model, every_run=True) for model in runs.models]
    return Document([Paragraph([runs.advice or f"{len(runs):,} runs."], lead=True)], grids)


def run_blocks(runs: Runs | None, all_classes: bool) -> Iterator[Block]:
    """For a report or a difference. Nothing if it has no runs."""
    if runs is None:
        return
    if len(runs.models) == 1 or all_classes:
        yield from (_each_run(runs, model, every_run=all_classes) for model in runs.models)
    else:
        yield _each_model(runs)
    if runs.advice:
        yield Paragraph([runs.advice])


def _each_run(runs: Runs, model: str, *, every_run: bool) -> Grid:
    metrics = runs.metrics[:MOST_METRICS]
    names = list(runs.values(model=model))
    values = np.array([list(runs.values(metric, model=model).values()) for metric in metrics]).T
    title = f"The {len(names):,} runs" + f" of {model}" * (len(runs.models) > 1)
    rows = list(zip(all_fitted(map(str, names)), values, strict=True))
    if len(rows) > MOST_RUNS_LISTED and not every_run:
        title += f" ({see_all()})"
        rows = [("(lowest)", values.min(axis=0)), ("(median)", np.median(values, axis=0)), ("(highest)", values.max(0))]
    rows.append(("(standard deviation)", values.std(axis=0, ddof=1)))
    return Grid(title, ["run", *metrics], [[name, *(number(x, DIGITS) for x in own)] for name, own in rows])


def _each_model(runs: Runs) -> Grid:
    rows = []
    for model in runs.models:
        values = np.array(list(runs.values(model=model).values()))
        figures = (values.mean(), values.std(ddof=1), values.min(), values.max())
        rows.append([model, f"{len(values):,}", *(number(x, DIGITS) for x in figures)])
    header = ["model", "runs", "mean", "standard deviation", "lowest", "highest"]
    return Grid(f"{runs.metric} by run", header, names_fitted(rows))
