"""Each image's own IoU and Dice, in a report on masks."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.errors import InputError, option, quoted
from offdiag.intervals.analysis import Analysis
from offdiag.metrics.per_class import f1, jaccard
from offdiag.results.base import Record
from offdiag.results.notes import counted

SAVED = 20


class Images:
    """The images behind a report on masks, with the rule by which each is scored."""

    def __init__(self, analysis: Analysis) -> None:
        self._sample = analysis.sample
        self._counts = analysis.labels[self._sample.models[0]].images
        self._iou = self._counts.scores(jaccard)

    def __len__(self) -> int:
        return len(self._iou)

    def __repr__(self) -> str:
        return f"Images({len(self):,})"

    @property
    def empty(self) -> int:
        """How many have no class that counts, in the truth or the prediction, and so have no score."""
        return int(np.isnan(self._iou).sum())

    @property
    def rule(self) -> str:
        """Which classes count, and what becomes of one that an image lacks."""
        classes = self._sample.classes
        left_out = f" ({counted(self.empty, 'image')})"
        if classes.positive_label is not None:
            return (
                f"IoU and Dice are the foreground's; the background counts only with {option('task', 'multiclass')}. "
                f"An image with no foreground in its truth or prediction is left out of the means over images"
                f"{left_out}. With foreground on one side only, it scores 0."
            )
        every = "all classes, any background too"
        return (
            f"IoU and Dice are means over {every if classes.included[: classes.real].all() else 'the other classes'}. "
            "A class absent from both an image's truth and its prediction is left out of that image's mean. On one "
            "side only, it scores 0." + f" An image with none of the classes is left out{left_out}." * bool(self.empty)
        )

    def worst(self, limit: int | None = 10) -> list[Record]:
        """The images from the lowest IoU up: at most `limit`, or with None all that have a score.

        `image` is the image's id, or else its place from 0. `worst_class` is the class with the lowest IoU there.
        """
        if limit is not None and (isinstance(limit, bool) or not isinstance(limit, int | np.integer) or limit < 0):
            raise InputError(f"limit is {quoted(limit)}. It must be a whole number, or None for all.")
        sample, images = self._sample, self._counts
        key, cells = sample.layout.image_key or "", sample.cells
        chosen = np.argsort(self._iou, kind="stable")[: len(self) - self.empty][:limit]
        shown = np.isin(images.image, chosen).nonzero()[0]
        order = np.lexsort([-images.counts.support[shown], jaccard.values(images.counts)[shown], images.image[shown]])
        by_iou = shown[order]
        worst_class = images.label[by_iou[images.image[shown].searchsorted(chosen)]]
        columns: dict[str, Any] = {
            name: sample.state.vocab[own][cells.keys[own][images.partition.example[chosen]]]
            for name, own in {"image": key, **({"cluster": "cluster"} if key != "cluster" else {})}.items()
        }
        columns |= {"iou": self._iou[chosen], "dice": images.scores(f1)[chosen]}
        columns["pixels"] = images.partition.sums(cells.count).astype(int)[chosen]
        columns["worst_class"] = sample.classes.labels[worst_class]
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with the 20 worst images."""
        return {"n": len(self), "empty": self.empty, "rule": self.rule, "worst": self.worst(SAVED)}
