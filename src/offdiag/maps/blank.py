"""Describes the scores of a sample, so that new ones can be checked against them."""

from __future__ import annotations

from offdiag.maps.score_map import MapTask, ScoreMap
from offdiag.tally.sample import Sample


def blank_map(sample: Sample) -> ScoreMap:
    """The kind of the sample's scores and the class of each column, with nothing fitted."""
    own, options = sample.layout.models[0], sample.options
    assert own.kind is not None
    if own.kind == "confidence":
        return ScoreMap("none", own.kind, "correct", ())
    # A bare matrix had its columns in the order of `labels`, or of a multilabel truth, and new ones will too.
    columns = set(own.columns)
    of_truth = sample.classes.labels.tolist() if sample.layout.multilabel else ()
    declared = tuple(label for label in options.labels or of_truth if label in columns)
    classes = declared if len(declared) == len(columns) else own.columns
    if sample.layout.multilabel or len(classes) > 2:
        task: MapTask = "multilabel" if sample.layout.multilabel else "multiclass"
        return ScoreMap("none", own.kind, task, classes)
    positive = sample.classes.positive_label if sample.classes.positive_label in classes else classes[-1]
    known = (*classes, *sample.classes.labels.tolist())
    negative = next((label for label in known if label != positive and label not in options.ignore), None)
    return ScoreMap("none", own.kind, "binary", classes, positive, negative)
