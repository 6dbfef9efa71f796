"""What a choice of when to hand off says."""

from __future__ import annotations

from offdiag.errors import option, worded
from offdiag.render.blocks import Document, Grid, Paragraph
from offdiag.render.documents.grids import MOST_LISTED, WORST_SHOWN, fitted_by_name, names_fitted, see_all
from offdiag.render.numbers import amount, digits_for, doubts, percent, percents, with_interval
from offdiag.results import facts
from offdiag.results.handoff import Handoff, Promise, Split, confidence_meaning, described_rows, is_weighted
from offdiag.results.slice_names import slice_name


def document(handoff: Handoff, all_classes: bool) -> Document:
    opening = [
        Paragraph([conclusion(handoff), *(_promised(x) for x in handoff.rules)], lead=True),
        Paragraph([*_how_to_apply(handoff), *described_rows(handoff)]),
    ]
    body, shown = [_sides(handoff)], [handoff.coverage, *handoff.answered.values(), *handoff.handed_off.values()]
    if handoff.n_answered < handoff.n and handoff.classes:
        body.append(_classes(handoff, all_classes))
        shown += [each.share for each in handoff.classes[: len(body[-1].rows)]]
    if handoff.slices:
        body.append(_slices(handoff, all_classes))
        for part in handoff.slices.values():
            shown += [part.coverage, *part.answered.values(), part.handed_off["accuracy"]]
    return Document(opening, body, [*handoff.notes, *doubts(shown)])


def conclusion(handoff: Handoff) -> str:
    accuracy = with_interval(handoff.accuracy, digits_for([handoff.accuracy]))
    if handoff.n_answered == handoff.n:
        return f"The model can answer every row, with accuracy {accuracy}."
    weighted = " by weight" * is_weighted(handoff)
    return (
        f"At confidence {handoff.threshold!r} or above, the model answers {percents(handoff.coverage)} "
        f"of the rows{weighted}, with accuracy {accuracy}."
    )


def _promised(promise: Promise) -> str:
    if promise.guaranteed:
        return f"{promise.rule} is proved for new rows like these, at the {facts.percent(promise.chance)} level."
    chance = "over 99%" if promise.chance > 0.99 else f"about {promise.chance:.0%}"
    opening = f"{promise.rule} holds on these rows. The chance that it holds on new ones is {chance}"
    if promise.provable:
        return f"{opening}. For a guarantee, ask for {promise.guaranteed_form!r}."
    return f"{opening} at best. These rows cannot prove {promise.guaranteed_form!r}, which would guarantee it."


def _how_to_apply(handoff: Handoff) -> list[str]:
    return [
        f"Keep the prediction where {confidence_meaning(handoff)} is at least {handoff.threshold!r}, "
        "and hand off the rest.",
        f"This is not the {option('threshold')} of {worded('evaluate', 'report')}, which makes the predictions.",
        worded(
            "To use it on new rows, call .apply(rows).",
            "To use it on new rows, save it with -o handoff.json, and then give --apply handoff.json.",
        ),
    ]


def _sides(handoff: Handoff) -> Grid:
    rows = [["rows", amount(handoff.n_answered), amount(handoff.n - handoff.n_answered)]]
    digits = digits_for([handoff.accuracy])
    for name, answered in handoff.answered.items():
        rows.append([name, with_interval(answered, digits), with_interval(handoff.handed_off[name], digits)])
    return Grid(None, ["", "answered", "handed off"], rows, (0, 1, 2))


def _classes(handoff: Handoff, all_classes: bool) -> Grid:
    classes, title = handoff.classes, "True classes, those most surely handed off first"
    if len(classes) > MOST_LISTED and not all_classes:
        classes, title = classes[:WORST_SHOWN], f"{title}: {WORST_SHOWN} of {len(classes):,} ({see_all()})"
    short = fitted_by_name(each.name for each in handoff.classes)
    rows = [[short[each.name], amount(each.rows), with_interval(each.share)] for each in classes]
    return Grid(title, ["class", "rows", "share handed off"], rows, (0, 2))


def _slices(handoff: Handoff, all_classes: bool) -> Grid:
    parts, title = list(handoff.slices.items()), "Slices"
    if len(parts) > MOST_LISTED and not all_classes:
        title = f"Slices: the {WORST_SHOWN} of {len(parts):,} with the least answered ({see_all()})"
        parts = sorted(parts, key=lambda x: x[1].coverage.high if x[1].coverage.method else x[1].coverage)[:WORST_SHOWN]
    header = ["slice", "rows", "share answered", *(f"{name} answered" for name in handoff.answered)]
    header += ["accuracy handed off", *(["class handed off most"] if handoff.classes else [])]
    class_names = fitted_by_name(each.name for each in handoff.classes)
    rows = names_fitted([[slice_name(key), *_slice_cells(part, class_names)] for key, part in parts])
    return Grid(title, header, rows, (0, *range(2, len(header))))


def _slice_cells(part: Split, class_names: dict[str, str]) -> list[str]:
    estimates = [part.coverage, *part.answered.values(), part.handed_off["accuracy"]]
    most = [f"{class_names[x.name]} ({percent(x.share)})" if x.share else "-" for x in part.classes[:1]]
    return [amount(part.n), *map(with_interval, estimates), *most]
