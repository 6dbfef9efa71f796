"""What a report on masks says of its images."""

from __future__ import annotations

import math

from offdiag.render.blocks import Grid
from offdiag.render.documents.grids import all_fitted, see_all
from offdiag.render.numbers import amount, digits_for, number, with_interval
from offdiag.results.facts import Facts
from offdiag.results.report import Report

WORST_SHOWN, WORST_ON_A_PAGE = 5, 20


def overlap_lines(report: Report) -> list[str]:
    """The conclusion, unless other metrics were asked for."""
    names = ("iou_pooled", "iou_per_image", "dice_pooled", "dice_per_image")
    if not all(name in report.headline and not math.isnan(report.headline[name]) for name in names):
        return []
    estimates = [report.headline[name] for name in names]
    iou, each_iou, dice, each_dice = (with_interval(x, digits_for(estimates)) for x in estimates)
    subject = "Mean IoU" if report.positive is None else "IoU"
    return [f"{subject} is {iou} pooled and {each_iou} as the mean over images; Dice is {dice} and {each_dice}."]


def image_grids(report: Report, everything: bool, most: int = WORST_SHOWN) -> list[Grid]:
    if report.images is None or not (worst := report.images.worst(None if everything else most)):
        return []
    facts = Facts(report)

    def spell(names: list[str]) -> list[str]:
        return names if everything else all_fitted(names)

    naming: list[str] = [key for key in ("image", "cluster") if key in worst[0]]
    columns = {key: spell([str(row[key]) for row in worst]) for key in naming}
    text_columns = list(range(len(columns)))
    columns |= {key: [number(row[key]) for row in worst] for key in ("iou", "dice")}
    columns["pixels"] = [amount(row["pixels"]) for row in worst]
    if report.positive is None:
        text_columns.append(len(columns))
        columns["worst class"] = spell([facts.name_of(facts.position_of(row["worst_class"])) for row in worst])
    scored = len(report.images) - report.images.empty
    title = (
        f"The {len(worst)} worst of {scored:,} images ({see_all()})" if len(worst) < scored else "Images, worst first"
    )
    return [Grid(title, list(columns), list(zip(*columns.values(), strict=True)), text_columns)]


def rule_notes(report: Report) -> list[str]:
    return [report.images.rule] if report.images else []
