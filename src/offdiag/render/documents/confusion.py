"""What a confusion matrix says: every cell if they fit a screen, or else the commonest errors."""

from __future__ import annotations

from itertools import chain

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, all_fitted
from offdiag.render.documents.spans import MATRIX_KEY
from offdiag.render.numbers import amount, amounts
from offdiag.render.text import LINE_WIDTH, short_forms, width
from offdiag.results.confusion import CORNER, Confusion
from offdiag.results.facts import Facts
from offdiag.results.matrix import commonest_mistakes, outcomes
from offdiag.results.worst import most_errors

MOST_IN_MATRIX = 12
LONG_NAME = 34


def document(confusion: Confusion, all_classes: bool) -> Document:
    facts = Facts(confusion)
    lines, body = [f"Confusion matrix: {facts.all_rows}, {facts.all_classes}."], []
    if facts.spans:
        lines.append(MATRIX_KEY)
    if not facts.predicts:
        lines.append("These scores only rank, so it is empty.")
    elif facts.has_class_matrix:
        body = error_grids(confusion, facts, MOST_LISTED)
        if not any(grid.is_matrix for grid in body):
            lines.append(
                "cells() lists every cell, and to_frame() gives the matrix." if body else "There are no errors."
            )
    else:
        body = [_outcome_grid(confusion, facts)]
    return Document([Paragraph(lines, lead=True)], body)


def matrix_grid(confusion: Confusion, facts: Facts, *, numbered: bool = False) -> Grid:
    """`numbered` heads each column with a number, where the names would be too wide."""
    names = header = all_fitted(map(facts.name_of, range(facts.column_count)))
    if numbered:
        header = [f"({at + 1})" for at in range(len(names))]
        names = [f"{mark} {name}" for mark, name in zip(header, names, strict=True)]
    cells, size = amounts(confusion.to_numpy().ravel().tolist()), len(names)
    rows = [[name, *cells[at * size : (at + 1) * size]] for at, name in enumerate(names)]
    return Grid(None, [CORNER, *header], rows, is_matrix=True)


def error_grids(confusion: Confusion, facts: Facts, most: int = 6) -> list[Grid]:
    """The matrix if it fits, or else up to `most` confusions if there are any."""
    if facts.column_count <= MOST_IN_MATRIX:
        grid = matrix_grid(confusion, facts)
        widest = max(map(len, chain.from_iterable([row[1:] for row in grid.rows])))
        widths = list(map(width, grid.header))
        margin = max(widths)
        if margin + sum([2 + max(widest, own) for own in widths[1:]]) <= LINE_WIDTH:
            return [grid]
        if margin + 5 + facts.column_count * (2 + max(widest, 4)) <= LINE_WIDTH + 20:
            return [matrix_grid(confusion, facts, numbered=True)]
    mistakes = commonest_mistakes(confusion, most)
    short = short_forms((str(name) for x in mistakes for name in (x.true, x.pred)), LONG_NAME)
    rows = [[short[str(x.true)], short[str(x.pred)], amount(x.amount), f"{x.share:.1%}"] for x in mistakes]
    header = ["true", "predicted", facts.unit, "of the true class"]
    return [Grid("Commonest confusions", header, rows, (0, 1))] if rows else []


def _outcome_grid(confusion: Confusion, facts: Facts) -> Grid:
    chosen, title = list(range(facts.class_count)), None
    if len(chosen) > MOST_LISTED:
        chosen, title = most_errors(confusion, MOST_LISTED), f"The {MOST_LISTED} with the most errors"
    counts = outcomes(confusion, chosen).T.tolist()
    names = all_fitted(map(facts.name_of, chosen))
    rows = [[name, *map(amount, own)] for name, own in zip(names, counts, strict=True)]
    return Grid(title, [facts.noun, "found", "missed", "false alarms"], rows)
