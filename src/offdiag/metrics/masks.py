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
from offdiag.tally.table import Partition
from offdiag.tally.tasks import OneLabel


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

    partition: Partition
    # For each pair of an image and a class.
    image: Array
    label: Array
    counts: Counts

    @classmethod
    def of(cls, cells: Cells) -> ImageCounts:
        classes, key = cells.sample.classes, cells.sample.layout.image_key
        # A series over periods has its clusters under another name.
        partition = cells.table.partition(key if key and key in cells.table.keys else "group")
        own = cells.within(partition)
        counted = classes.included[own.label] if classes.positive_label is None else own.label == classes.positive
        image, label, tp, fn, fp = (column[counted] for column in (own.group, own.label, own.tp, own.fn, own.fp))
        return cls(partition, image, label, Counts(tp, tp + fn, tp + fp, 0.0))

    def scores(self, ratio: ClassRatio) -> Array:
        """Each image's mean over its classes. NaN for one that has none."""
        part, whole = ratio.formula(self.counts)
        sums, classes = (np.bincount(self.image, x, len(self.partition)) for x in (share(part, whole), whole > 0))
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
