"""What a learning curve says."""

from __future__ import annotations

from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import see_all
from offdiag.render.numbers import digits_for, doubts, with_interval
from offdiag.results import Estimate
from offdiag.results.facts import percent
from offdiag.results.learning_curve import LearningCurve
from offdiag.results.notes import counted
from offdiag.results.readings import has_direction, is_loss

MOST_METRICS = 4


def document(curve: LearningCurve, all_classes: bool) -> Document:
    names = list(curve.validation)[: None if all_classes else MOST_METRICS]
    shown = [x for name in names for x in (*curve.train[name], *curve.validation[name])]
    brackets = f" Brackets hold {percent(curve.level)} intervals." * any(x.method for x in shown)
    lead = f"Learning curve: {counted(len(curve.sizes), 'size')}, {counted(curve.folds, 'fold')}.{brackets}"
    body = []
    for name in names:
        digits = digits_for(curve.validation[name])
        rows = [
            [f"{size:,}", with_interval(train, digits), with_interval(validation, digits)]
            for size, train, validation in zip(curve.sizes, curve.train[name], curve.validation[name], strict=True)
        ]
        body.append(Grid(name, ["training rows", "train", "validation"], rows, (1, 2)))
    if curve.gain:
        digits = digits_for(curve.gain.values())
        rows = [
            [name, with_interval(gain, digits, signed=True), _call(gain, name)] for name, gain in curve.gain.items()
        ]
        title = f"On validation, from {curve.sizes[-2]:,} to {curve.sizes[-1]:,} training rows"
        body.append(Grid(title, ["metric", "change", ""], rows, (0, 1, 2), headed=False))
    notes = [*curve.notes, *doubts(shown)]
    if len(names) < len(curve.validation):
        notes.append(f"These are the first {len(names)} of {len(curve.validation):,} metrics ({see_all()}).")
    return Document([Paragraph([lead], lead=True)], body, notes)


def _call(gain: Estimate, name: str) -> str:
    if gain.low > 0 or gain.high < 0:
        if not has_direction(name):
            return "rising" if gain.value > 0 else "falling"
        return "still improving" if (gain.value < 0) == is_loss(name) else "getting worse"
    return "too close to call" if gain.method else ""
