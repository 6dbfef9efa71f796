"""What the corrected shares of the classes say."""

from __future__ import annotations

import math

from offdiag.render.blocks import Block, Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, all_fitted, names_fitted, see_all
from offdiag.render.documents.judge import judge_lines, verdict_grid
from offdiag.render.numbers import amount, digits_for, doubts, number, percent, percents, with_interval
from offdiag.results import facts
from offdiag.results.notes import counted
from offdiag.results.shares import Shares, is_weighted
from offdiag.results.slice_names import slice_name

CLASSES_BY_SLICE = 3


def document(shares: Shares, all_classes: bool) -> Document:
    judge = shares.judge
    ranked = sorted(judge.corrected, key=lambda name: -judge.corrected[name].value)
    rows = counted(shares.n, "weighted row" if is_weighted(shares) else "row")
    about = [f"{rows}. Brackets hold {facts.percent(shares.level)} intervals.", *judge_lines(judge)]
    opening = [
        Paragraph([_conclusion(shares, ranked[0])], lead=True),
        Paragraph([*about, *filter(None, [shares.origin])]),
    ]
    body: list[Block] = [_class_grid(shares, ranked, all_classes), verdict_grid(judge)]
    if shares.slices:
        body.append(_slice_grid(shares, ranked, all_classes))
    return Document(opening, body, shares.notes + doubts(judge.corrected.values()))


def _conclusion(shares: Shares, name: str) -> str:
    estimate, alone = shares.judge.corrected[name], shares.judge.alone[name]
    if math.isnan(estimate.value):
        return f"The shares are not known: {estimate.reason}."
    claim = "" if math.isnan(alone) else f" The judge alone says {percent(alone)}."
    return f"{percents(estimate)} of the rows are {name}.{claim}"


def _class_grid(shares: Shares, ranked: list[str], all_classes: bool) -> Grid:
    judge, names, title = shares.judge, shares.names, None
    if len(names) > MOST_LISTED and not all_classes:
        names, title = ranked[:MOST_LISTED], f"The {MOST_LISTED} commonest of {len(names):,} ({see_all()})"
    digits = digits_for(judge.corrected[name] for name in names)
    rows = [
        [
            name,
            with_interval(judge.corrected[name], digits),
            number(judge.alone[name], digits),
        ]
        for name in names
    ]
    return Grid(title, ["class", "share", "judge alone"], rows if all_classes else names_fitted(rows), (0, 1))


def _slice_grid(shares: Shares, ranked: list[str], all_classes: bool) -> Grid:
    names = [name for name in shares.names if all_classes or name in ranked[:CLASSES_BY_SLICE]]
    keys = list(shares.slices)[: None if all_classes else MOST_LISTED]
    title = f"By {', '.join(shares.columns)}"
    if len(keys) < len(shares.slices) or len(names) < len(shares):
        title += f": {len(keys):,} of {len(shares.slices):,} slices"
        title += f" and {len(names)} of {len(shares):,} classes ({see_all()})"
    rows = [
        [
            slice_name(key),
            amount(judge.n),
            amount(judge.labelled),
            *(with_interval(judge.corrected[name]) for name in names),
        ]
        for key, judge in ((key, shares.slices[key].judge) for key in keys)
    ]
    header = ["slice", "rows", "labelled", *all_fitted(names)]
    return Grid(title, header, names_fitted(rows), (0, *range(3, 3 + len(names))))
