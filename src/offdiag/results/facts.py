"""What was evaluated, and how: as plain values, and as the sentences that open a report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from offdiag.errors import InputError, option
from offdiag.inputs.layout import ModelLayout
from offdiag.inputs.options import ByModel
from offdiag.results.confusion import Confusion
from offdiag.results.lookup import Measured
from offdiag.results.notes import counted, named
from offdiag.results.span_confusion import sample_behind
from offdiag.results.span_errors import tagging_lines
from offdiag.tally.runs import item_count, runs_of
from offdiag.tally.sample import Sample

if TYPE_CHECKING:
    from offdiag.results.report import Report

DEFAULT_THRESHOLDS: dict[str | None, float] = {"proba": 0.5, "logits": 0}


class Facts:
    """What a table or a plot needs to know about the rows and classes. Tables give a class by its position."""

    def __init__(self, result: Measured | Confusion) -> None:
        sample = sample_behind(result)
        # A matrix of spans has two more classes than its report.
        classes, task = result._sample.classes, sample.task
        self.spans, self.row_noun = sample.layout.spans, task.row_noun
        self.noun, self.plural = task.noun, task.plural
        self.has_class_matrix = (task.has_class_matrix or self.spans) and classes.real > 0
        self.predicts = sample.predicts
        self.name_of, self.label_of, self.position_of = classes.name, classes.label, classes.find
        self.positive, self.sliced = classes.positive, bool(sample.layout.by)
        self.by_image = sample.layout.image_key is not None
        # The matrix has one more column where some predictions are missing.
        self.class_count, self.column_count = classes.real, len(classes)
        # As in "1,000 classes" and "50 weighted rows".
        self.all_classes = counted(sample.classes.real, task.noun, task.plural)
        self.all_rows = _all_rows(sample) + ", averaged over runs" * sample.layout.has_runs
        # A judge's correction weighs the cells too, but they still count rows.
        self.weighted = sample.layout.weighted if sample.layout.judged else sample.cells.weighted
        self.reweighted = bool(sample.options.prevalence)
        self.unit = "weight" if self.weighted else "spans" if self.spans else "rows"
        self.interval, self.score_kind = sample.options.interval, own_model(sample).kind
        # The name of the class whose probability the model states, unless it states that of its own answer.
        label = None if self.score_kind == "confidence" else classes.positive_label
        self.stated_class = None if label is None else classes.names.get(label, str(label))


def facts_of(report: Report) -> Facts:
    """The same as `Facts(report)`, made once."""
    if report._facts is None:
        report._facts = Facts(report)
    return report._facts


def matrix_facts(report: Report) -> Facts:
    """Those of its matrix, which differ from its own only for spans."""
    return Facts(report.confusion) if report._sample.layout.spans else facts_of(report)


def _all_rows(sample: Sample) -> str:
    rows = item_count(sample.state) if sample.layout.has_runs else sample.state.n
    return counted(rows, "weighted " * sample.layout.weighted + sample.task.row_noun)


def require_rows_at_hand(report: Report) -> None:
    """A page lists rows unasked only where they are cheap to read."""
    if getattr(report._source, "only_on_request", False):
        raise InputError(f"The rows are on a cluster. To fetch some for this page, pass {option('show')}.")


def own_model(sample: Sample) -> ModelLayout:
    return sample.layout.models[sample.models[-1]]


def percent(level: float) -> str:
    return f"{level * 100:.6g}%"


def summary(report: Measured) -> Iterator[str]:
    sample = report._sample
    classes, own = sample.classes, own_model(sample)
    options = sample.options.for_model(own.name)
    parts = [_all_rows(sample)]
    if sample.layout.images_in_clusters:
        parts[0] += f" of {counted(len(sample.cells.grouped(['image'])), 'image')}"
    if sample.layout.clustered and not (sample.layout.by_item or sample.layout.by_sentence):
        clusters = int(report._analysis.labels[sample.models[0]].units.size)
        parts[0] += f" in {counted(clusters, 'image' if sample.layout.by_image else 'cluster')}"
    if classes.positive_label is None:
        parts += [counted(classes.real, sample.task.noun, sample.task.plural)] * bool(classes.real)
    else:
        name = classes.positive_label if classes.positive is None else classes.name(classes.positive)
        parts.append(f"positive class {name}")
    by_threshold = len(own.columns) == 1 or sample.task.decides_each_label or options.threshold is not None
    if isinstance(sample.options.threshold, ByModel):
        cuts = {name: "one for each label" if isinstance(x, tuple) else x for name, x in sample.options.threshold[:4]}
        more = ", ..." * (len(sample.options.threshold) > len(cuts))
        parts.append("threshold " + ", ".join(f"{cut} for {name}" for name, cut in cuts.items()) + more)
    elif options.threshold is not None or (own.predictions == "derived" and by_threshold):
        cut = DEFAULT_THRESHOLDS.get(own.kind) if options.threshold is None else options.threshold
        parts.append("a threshold for each label" if isinstance(cut, tuple) else f"threshold {cut}")
    method = "" if options.interval == "auto" else f"{options.interval} "
    brackets = f" Brackets hold {percent(options.level)} {method}intervals." if options.interval else ""
    kind = "Right or wrong" if classes.task == "correct" else classes.task.capitalize()
    yield f"{kind}: {', '.join(parts)}.{brackets}"
    yield from tagging_lines(sample)
    if sample.layout.has_runs:
        sizes = {len(runs_of(sample.state, at)) for at in range(len(sample.layout.models))}
        runs = f"{sizes.pop()} runs" if len(sizes) == 1 else "a model's runs"
        covers = ", and its interval covers both the rows and retraining" * bool(options.interval)
        yield f"Each number is the mean of {runs}{covers}."
    if sample.layout.by_image and options.interval:
        yield (
            "Each pixel is a row, and the intervals take each image as one draw. "
            f"If images belong together, as a patient's do, pass {option('cluster')}."
        )
    if options.prevalence:
        mix = "equally common" if options.prevalence == "balanced" else "the given mix of"
        yield f"Results are as they would be with {mix} true classes."
    if options.exclude:
        yield f"Averages leave out {named(classes, ~classes.included[: classes.real])}."
