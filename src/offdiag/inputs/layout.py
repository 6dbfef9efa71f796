"""What a set of rows holds. Two tallies merge only if theirs agree."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed
from offdiag.inputs.batch import ScoreKind


@dataclass(frozen=True)
class ModelLayout:
    name: str
    # "absent" where scores only rank and no threshold was given.
    predictions: Literal["given", "derived", "absent"] = "given"
    kind: ScoreKind | None = None
    # The class of each score column: just the positive class for a 1-D score, and none for confidence.
    columns: tuple[Label, ...] = ()
    # As in `Outputs`.
    runs: tuple[Label, ...] = ()
    # Under a list of thresholds: where each of `columns` stood in the input, and so in that list.
    places: tuple[int, ...] = field(default=(), compare=False)

    def describe(self) -> str:
        parts = ["y_pred"] if self.predictions == "given" else []
        if self.kind:
            parts.append(f"{self.kind} for {listed(self.columns)}" if self.columns else self.kind)
        return " and ".join(parts)

    def require_same_order(self, other: ModelLayout) -> None:
        """A list of thresholds follows the input's columns, so another order gives a class another threshold."""
        if self.places and other.places and self.places != other.places:
            raise InputError(
                f"These rows cannot be counted together: some have scores in the order {listed(self._as_given())}, "
                f"and others in the order {listed(other._as_given())}. A list in {called('threshold')} follows that "
                "order, so a class would have two thresholds. Put the columns in the same order in every batch."
            )

    def _as_given(self) -> list[Label]:
        return [self.columns[self.places.index(place)] for place in sorted(self.places)]


@dataclass(frozen=True)
class Layout:
    models: tuple[ModelLayout, ...]
    multilabel: bool = False
    by: tuple[str, ...] = ()
    clustered: bool = False
    weighted: bool = False
    identified: bool = False
    # Whether the clusters are the images of masks, numbered in the order in which they were counted.
    by_image: bool = False
    # Whether masks have larger clusters, such as patients. Their images then have the key "image".
    images_in_clusters: bool = False
    # Whether the images go by their ids, in place of those numbers.
    named_images: bool = False
    # Whether the tables have the key "run". An item's rows then belong together, so there are always clusters.
    has_runs: bool = False
    # Whether those clusters are the items themselves. If they are larger, the items have the key "item".
    by_item: bool = False
    # Whether the tables have the key "judge", and a truth of MISSING for the rows that nobody labelled.
    judged: bool = False
    # Whether only right or wrong is known. The truth is then True in every row, and a prediction is its mark.
    marked: bool = False
    # Whether each row is a sentence, and its answers are sets of aligned spans.
    spans: bool = False
    # Whether the clusters are those sentences, numbered in the order in which they were counted.
    by_sentence: bool = False

    @property
    def numbers_its_clusters(self) -> bool:
        """Whether each batch numbers its own clusters from 0, so that no other batch shares one."""
        return self.by_image or self.by_sentence

    @property
    def numbered_key(self) -> str | None:
        """The key, if any, whose values each batch numbers from 0, so that no other batch shares one."""
        return "cluster" if self.by_sentence else None if self.named_images else self.image_key

    @property
    def image_key(self) -> str | None:
        """The key of each pixel's image, if the rows are masks."""
        return "cluster" if self.by_image else "image" if self.images_in_clusters else None

    @property
    def group_keys(self) -> list[str]:
        """The keys beside the answers. Each has a vocabulary of its own."""
        present = {
            "cluster": self.clustered,
            "image": self.images_in_clusters,
            "run": self.has_runs,
            "item": self.has_runs and not self.by_item,
            "judge": self.judged,
        }
        return [*map(slice_key, range(len(self.by))), *(key for key in present if present[key])]

    def require_same(self, other: Layout) -> None:
        if self == other:
            for own, theirs in zip(self.models, other.models, strict=True):
                own.require_same_order(theirs)
            return
        if (self.image_key is None) != (other.image_key is None):
            raise InputError(
                "Masks counted image by image cannot be counted together with plain rows. A tally of masks that "
                "offdiag 0.1 saved holds plain rows, since it kept no images. Count all the masks again, or flatten "
                "the new ones with .ravel() and give any cluster, weight or slice for each pixel."
            )
        raise InputError(
            f"These rows cannot be counted together: some have {self.describe()}, and others have "
            f"{other.describe()}. Pass the same inputs with every batch, and name any columns that were left to be "
            "found."
        )

    def describe(self) -> str:
        named = len(self.models) > 1
        parts = [f"{model.name}: {model.describe()}" if named else model.describe() for model in self.models]
        extras = {
            "several labels a row": self.multilabel,
            f"by {listed(self.by)}": bool(self.by),
            "cluster": self.clustered and not (self.numbers_its_clusters or self.by_item),
            "spans": self.spans,
            "run": self.has_runs,
            "judge": self.judged,
            "marks of right or wrong": self.marked,
            "masks counted image by image": self.image_key is not None,
            "sample_weight": self.weighted,
            "id": self.identified,
        }
        return ", ".join(parts + [name for name, present in extras.items() if present])


def of_model(column: str, model: int) -> str:
    """The name of one model's own column in a table."""
    return f"{column}@{model}"


def model_of(column: str) -> int | None:
    _, found, model = column.partition("@")
    return int(model) if found else None


def slice_key(position: int) -> str:
    return f"by.{position}"
