"""The columns of one call, as the user gave them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from offdiag.arrays import Array, Label

ScoreKind = Literal["proba", "logits", "scores", "confidence"]
SCORE_KINDS: tuple[ScoreKind, ...] = ("proba", "logits", "scores", "confidence")
ONLY_MODEL = "model"


@dataclass(frozen=True)
class Provenance:
    """Where a model's rows stood in the input, before they were laid out anew."""

    rows: Array
    # The length of that input, and its columns to show.
    length: int
    show: Any


@dataclass(frozen=True)
class Outputs:
    """What one model said: predictions, scores, or both."""

    pred: Any = None
    # One column, a matrix, a data frame, or a mapping from each class to its column.
    scores: Any = None
    kind: ScoreKind | None = None
    # The names of its runs, if the batch's `run` only numbers them from 0. Rows of any later run are padding.
    runs: tuple[Label, ...] = ()
    provenance: Provenance | None = None


@dataclass(frozen=True)
class Masks:
    """What is known of a batch's masks, once they are laid flat."""

    # The pixels of each image.
    sizes: Array
    # The classes that channels stood for, where those are gone.
    classes: tuple[Label, ...] = ()
    # Whether scores were turned into predictions, and not kept.
    decided: bool = False
    # A value for each image, set aside while the images are counted under their numbers.
    ids: Any = None
    clusters: Any = None


@dataclass(frozen=True)
class Batch:
    """Rows to count. Fields hold array-likes; beside `data=` they hold column names instead."""

    truth: Any
    # The first model is the baseline. A report has one, named ONLY_MODEL.
    models: Mapping[str, Outputs]
    sample_weight: Any = None
    counts: Any = None
    # One column, a data frame, or a mapping from each column's name to the column.
    by: Any = None
    cluster: Any = None
    # Whether `cluster` only numbers this batch's own images, so that no other batch shares a cluster with it.
    by_image: Any = False
    id: Any = None
    # Columns to show beside the rows behind a cell, in the forms that `by` takes. Never counted.
    show: Any = None
    # For rows that an engine has grouped: `counts` holds each group's size, `sample_weight` the sum
    # of its weights, and this the sum of their squares.
    weight_squares: Any = None
    # Whether no two rows that count have the same labels, slices and cluster, so that none need grouping.
    distinct: Any = False
    # With either of these, an id names an item, which comes once in each run and once for each model.
    run: Any = None
    model: Any = None
    # A cheap judge's verdicts, beside which the truth may be missing.
    judge: Any = None
    # Whether each model's `pred` only marks the rows as right or wrong. There is then no truth.
    marked: Any = False
    # Set once masks have been laid flat. Weights, slices, clusters and ids may then hold a value for each image.
    masks: Any = None

    @property
    def repeats_ids(self) -> bool:
        return self.run is not None or self.model is not None

    def called(self, output: str, model: str) -> str:
        """What messages call one of a model's outputs, such as its `y_pred`."""
        return output if len(self.models) == 1 else f"{output} of {model!r}"
