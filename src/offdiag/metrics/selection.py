"""Which metrics a tally supports, and which a report shows unless told."""

from __future__ import annotations

from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.layout import Layout
from offdiag.inputs.options import Options
from offdiag.metrics.grades import order_obstacle
from offdiag.metrics.kinds import OVER_CLASSES, Calibration, ClassRatio, Metric, RankingAverage, UserMetric
from offdiag.metrics.masks import OVERLAPS, Overlap, class_columns, overlap_obstacle, unkept_scores
from offdiag.metrics.registry import lookup
from offdiag.tally.binning import CALIBRATION_BINS
from offdiag.tally.classes import Classes
from offdiag.tally.sample import Sample
from offdiag.tally.scored import binned_facets, facets_of
from offdiag.tally.tasks import Task

TABLE_METRICS = ("precision", "recall", "f1")


def _how_to_give(facet: str) -> str:
    proba, logits = option("proba"), option("logits")
    if facet == "ranking":
        return f"scores: pass {proba}, {logits} or {option('scores')}"
    if facet in ("rank", "top_labels"):
        return f"one score column for each class: pass {proba}, {logits} or {option('scores')} as a matrix"
    if facet == "calibration":
        return f"probabilities: pass {proba}, {logits} or {option('confidence')}"
    return f"probabilities: pass {proba} or {logits}"


def _not_corrected() -> str:
    return f"needs a true label on every row, and {called('judge')} corrects only the metrics of predictions"


def _span_obstacle(metric: Metric) -> str | None:
    base, how = getattr(metric, "of", None) or (metric, "micro")
    if isinstance(base, ClassRatio) and not base.needs_negatives and how in OVER_CLASSES:
        return None
    return (
        "does not apply to spans, which are only found, missed or wrongly given: there are no true negatives and no "
        "scores. Use precision, recall or f1, as in f1_micro"
    )


def obstacle(metric: Metric, sample: Sample) -> str | None:
    """Why this sample cannot give the metric, if it cannot."""
    layout, options = sample.layout, sample.options
    if (few := sample.task.only_metrics) and not (metric.built_in and (metric.alias_of or metric.name).startswith(few)):
        return "needs the classes, and only right or wrong is known"
    if layout.spans and (reason := _span_obstacle(metric)):
        return reason
    if metric.suits is not Task and not isinstance(sample.task, metric.suits):
        return f"does not apply to a {sample.classes.task} task"
    if isinstance(metric, Overlap):
        return overlap_obstacle(metric, layout, options)
    if metric.ordinal:
        return order_obstacle(sample.classes.labels.tolist(), options, sample.state.orders)
    if metric.option and getattr(options, metric.option) is None:
        return f"needs {option(metric.option)}"
    if isinstance(metric, UserMetric) and sample.task.unknown(sample.raw("cells").keys["truth"]) is not None:
        return "cannot be told which cells of the truth are unknown: write it in terms of tp, fp, fn and tn"
    if metric.needs == "labels":
        return None
    if layout.judged:
        return _not_corrected()
    for at in sample.models:
        if metric.needs not in sample.facets(at):
            own = layout.models[at]
            whose = f" for {own.name!r}" if len(layout.models) > 1 else ""
            if layout.image_key and own.kind is None:
                return unkept_scores()
            if unscored := sample.unscored_classes(own):
                return f"needs a score for every class, and {listed(unscored)} has none{whose}"
            if own.kind == "confidence" and options.bins is not None and sample.classes.task == "binary":
                return f"needs exact scores: drop {option('bins')}"
            if at in sample.classes.beyond_two:
                return f"needs a score for each class{whose}: both win with a confidence under 0.5, so it gives none"
            if own.kind == "confidence":
                return f"needs a score for each class{whose}, which the winner's confidence gives only between two"
            return f"needs {_how_to_give(metric.needs)}{whose}"
    exact_only = (
        isinstance(metric, UserMetric)
        or (sample.task.decides_each_label and metric.needs not in binned_facets(layout, sample.models[0]))
        or (isinstance(metric, RankingAverage) and metric.of[1] == "ovo")
        or (isinstance(metric, Calibration) and CALIBRATION_BINS % metric.bins != 0)
    )
    return f"needs exact scores: drop {option('bins')}" if exact_only and options.bins is not None else None


def input_obstacle(metric: Metric, layout: Layout, options: Options) -> str | None:
    """The part of `obstacle` that no rows could lift: an option or a kind of score that was not given."""
    if layout.spans and (reason := _span_obstacle(metric)):
        return reason
    if metric.option and getattr(options, metric.option) is None:
        return f"needs {option(metric.option)}"
    if layout.judged and metric.needs != "labels":
        return _not_corrected()
    for at, model in enumerate(layout.models):
        # What the winner's confidence gives depends on the number of classes.
        if metric.needs not in ("labels", *facets_of(layout, at)) and model.kind != "confidence":
            whose = f" for {model.name!r}" if len(layout.models) > 1 else ""
            return f"needs {_how_to_give(metric.needs)}{whose}"
        if options.bins is not None and metric.needs in {*facets_of(layout, at)} - {*binned_facets(layout, at)}:
            return f"needs exact scores: drop {option('bins')}"
    return None


def supported(name: str, sample: Sample) -> Metric:
    # A name that was saved with the options keeps the meaning that it had there.
    chosen = sample.options.metrics or ()
    metric = lookup(chosen[chosen.index(name)] if name in chosen else name)
    if reason := obstacle(metric, sample):
        raise InputError(f"{name} {reason}.")
    return metric


def _available(names: list[str], sample: Sample) -> list[str]:
    return [name for name in dict.fromkeys(names) if not obstacle(lookup(name), sample)]


def _score_metrics(sample: Sample) -> list[str]:
    if not any(model.kind for model in sample.layout.models):
        return []
    if any(model.kind == "confidence" for model in sample.layout.models):
        # A few rows may show only two of a model's classes, so what follows from that must be asked for.
        return ["ece"]
    if sample.classes.positive_label is not None:
        return ["roc_auc", "average_precision", "log_loss", "brier", "ece"]
    top = ["top5_accuracy"] if sample.classes.real >= 10 else []
    auc = "roc_auc" if sample.classes.task == "binary" else "roc_auc_macro"
    return [*top, auc, "average_precision_macro", "log_loss", "brier", "ece"]


def _is_one_number(metric: Metric, classes: Classes) -> bool:
    # Between two classes, ROC AUC is the same whichever is positive.
    either_way = classes.task == "binary" and "ovo" in metric.averages
    return not metric.averages or classes.positive_label is not None or either_way


def headline(sample: Sample) -> list[str]:
    """The single numbers at the top of a report. A per-class metric in `metrics` goes in the table instead."""
    if sample.options.metrics is not None:
        return [name for name in sample.options.metrics if _is_one_number(lookup(name), sample.classes)]
    if not sample.predicts:
        return _available([*_score_metrics(sample), "average_precision_custom", "cost"], sample)
    options, overlaps = sample.options, OVERLAPS if sample.layout.image_key else ()
    by_option = {"invalid_rate": options.unknown, "f1_custom": options.class_weight, "cost": options.costs}
    asked = [name for name, given in by_option.items() if given is not None]
    return _available([*overlaps, *sample.task.headline_metrics, *asked, *_score_metrics(sample)], sample)


def table_metrics(sample: Sample) -> list[str]:
    """The columns of the per-class table."""
    if not sample.classes.real:
        return []
    chosen = [name for name in sample.options.metrics or () if lookup(name).averages]
    if sample.layout.image_key and sample.predicts and not chosen:
        return class_columns()
    return chosen or (list(TABLE_METRICS) if sample.predicts else ["roc_auc", "average_precision"])


def recorded(sample: Sample) -> list[str]:
    """Every single number that goes into the JSON."""
    hows = ("macro", "micro", "weighted", "custom", "samples")
    averages = [f"{name}_{how}" for how in hows for name in TABLE_METRICS]
    binary = [*TABLE_METRICS, "specificity"] if sample.classes.positive_label is not None else []
    overall = [*sample.task.overall_metrics, "invalid_rate", "cost"]
    scores = [*_score_metrics(sample), "roc_auc_macro", "roc_auc_weighted"]
    return _available([*headline(sample), *overall, *binary, *averages, *scores], sample)
