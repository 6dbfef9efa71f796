"""Mean IoU and Dice of masks: over all pixels pooled, and as the mean over images."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, share
from offdiag.errors import called, option
from offdiag.inputs.layout import Layout
from offdiag.inputs.options import Options
from offdiag.metrics.cells import Cells
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import ClassRatio, Metric
from offdiag.metrics.per_class import f1, jaccard
from offdiag.metrics.registry import lookup, register
from offdiag.tally.table import number_rows
from offdiag.tally.tasks import FALSE_ALARM, HIT, MISS, OneLabel


@dataclass(frozen=True, eq=False, kw_only=True)
class Overlap(Metric):
    """A ratio of the positive class if there is one; or else its mean over the classes that are present."""

    ratio: ClassRatio
    per_image: bool
    suits: type = OneLabel
    undefined: str = "no class that counts is in the truth or the predictions"


def _overlaps(name: str, title: str, ratio: ClassRatio, aliases: tuple[str, ...]) -> tuple[Overlap, Overlap]:
    pooled = f"Masks: mean {title} over the classes, of all pixels together. If binary, the foreground's."
    each = f"Masks: the mean over images of each one's own mean {title}, over the classes that it holds or is given."
    return (
        register(Overlap(name=f"{name}_pooled", meaning=pooled, ratio=ratio, per_image=False, aliases=aliases)),
        register(Overlap(name=f"{name}_per_image", meaning=each, ratio=ratio, per_image=True)),
    )


iou_pooled, iou_per_image = _overlaps("iou", "IoU", jaccard, ("miou", "mean_iou"))
dice_pooled, dice_per_image = _overlaps("dice", "Dice", f1, ())
# What a report on masks leads with.
OVERLAPS = ("iou_pooled", "iou_per_image", "dice_pooled", "dice_per_image")


@dataclass(frozen=True)
class ImageCounts:
    """The counts of each class that counts, in each image whose truth or prediction has it."""

    # For each cell, the number of its image; and for each image, one of its cells.
    of_cell: Array
    example: Array
    # For each pair of an image and a class.
    image: Array
    label: Array
    counts: Counts

    @classmethod
    def of(cls, cells: Cells, images: Array) -> ImageCounts:
        """`images` holds the code of each cell's image."""
        classes, touches = cells.sample.classes, cells.touches
        of_cell, example = number_rows([images])
        counted = (
            classes.included[touches.label] if classes.positive_label is None else touches.label == classes.positive
        )
        cell, label, outcome = touches.cell[counted], touches.label[counted], touches.outcome[counted]
        pair, first = number_rows([of_cell[cell], label])
        mass = cells.table.mass[cell]
        tp, fn, fp = (np.bincount(pair, mass * (outcome == x), len(first)) for x in (HIT, MISS, FALSE_ALARM))
        return cls(of_cell, example, of_cell[cell[first]], label[first], Counts(tp, tp + fn, tp + fp, 0.0))

    def scores(self, ratio: ClassRatio) -> Array:
        """Each image's mean over its classes. NaN for one that has none."""
        part, whole = ratio.formula(self.counts)
        sums, classes = (np.bincount(self.image, x, len(self.example)) for x in (share(part, whole), whole > 0))
        return np.where(classes > 0, share(sums, classes), np.nan)


def overlap_obstacle(metric: Overlap, layout: Layout, options: Options) -> str | None:
    if layout.image_key is None:
        return "needs masks, with each image in one cluster"
    if metric.per_image and options.prevalence is not None:
        return f"takes each image as it is, so it does not go with {called('prevalence')}"
    return None


def unkept_scores() -> str:
    return (
        f"needs {option('proba')} or {option('logits')}. The scores of many masks are kept only if "
        f"{option('metrics')} names such a metric, or with {option('bins', 2000)}"
    )


def class_columns() -> list[str]:
    """Those of the table of classes, by the names that segmentation uses, unless a user's own metric has one."""
    usual = {"recall": "recall", "dice": "f1", "iou": "jaccard"}
    return [name if lookup(name).built_in else main for name, main in usual.items()]
