"""The averages that can fail a rule over every class or slice, when each is too small to fail it alone.

If each part met the rule, so would any weighted mean of them. So only metrics that are such a mean may stand in.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from offdiag.gates.cases import Case, classes_of, models_of, slices_of
from offdiag.gates.judging import judge
from offdiag.gates.rules import EVERY, Rule
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.unpaired import UnpairedAnalysis
from offdiag.metrics import Metric, lookup, main_name
from offdiag.metrics.kinds import CellMean, ClassRatio, ScoreMean
from offdiag.results.class_mix import true_classes
from offdiag.results.verdict import Checked, Finding

# The part of the allowed false alarms that each of a rule's averages may add. The cases use at most half.
AVERAGE_SHARE = 0.2
# Their denominators follow from the truth alone. So they have no bias however few the rows, and two models share them.
_OVER_THE_TRUTH = ("recall", "specificity")


def failed_averages(rule: Rule, result: Checked) -> Iterator[Finding]:
    models = models_of(rule, result)
    level = 1 - (1 - result.level) * AVERAGE_SHARE / len(models)
    for model, whole in models.items():
        measured = whole if rule.slice == EVERY else slices_of(rule, whole)[0][1]
        index = None if rule.label == EVERY else classes_of(rule, measured)[0]
        label = None if index is None else measured._analysis.sample.classes.label(index)
        for metric in averages_for(rule, measured._analysis):
            about = [model] if len(models) > 1 else []
            about.append(f"all classes ({metric.name})" if rule.label == EVERY else "all slices together")
            finding = judge(replace(rule, metric=metric), Case(", ".join(about), measured, label), level)
            if finding.status == "fail" and not math.isnan(finding.estimate.value):
                yield replace(finding, is_average=True)


def averages_for(rule: Rule, analysis: Analysis) -> list[Metric]:
    """Of all the rows that the rule covers."""
    if isinstance(analysis, UnpairedAnalysis):
        # On other rows, a pooled metric moves with the mix of the parts. An even mean of the same classes does not.
        same_classes = true_classes(analysis.before).keys() == true_classes(analysis.after).keys()
        pools = same_classes and rule.label == EVERY and rule.slice != EVERY and main_name(rule.metric.name) == "recall"
        return [lookup("balanced_accuracy")] if pools and analysis.sample.task.has_class_matrix else []
    if rule.slice == EVERY and not _pools_slices(rule, analysis):
        return []
    if rule.label != EVERY:
        return [rule.metric] if rule.slice == EVERY else []
    metric, hows = rule.metric, []
    # Averages take in a class that is only predicted, which the rule does not cover. It adds nothing to pooled recall.
    counts = [evidence.cells.row_counts for evidence in analysis.labels.values()]
    same_classes = all((k.supported >= k.averaged).all() for k in counts)
    if _pools_counts(metric, rule, analysis) and (same_classes or main_name(metric.name) == "recall"):
        hows.append("micro")
    # Most metrics are biased in a class of few rows, and a mean over many such classes keeps the bias.
    if same_classes and (_over_the_truth(metric) or not analysis.small.any()):
        hows.append("macro")
    return [lookup(f"{metric.name}_{how}") for how in hows]


def _over_the_truth(metric: Metric) -> bool:
    return metric.built_in and main_name(metric.name) in _OVER_THE_TRUTH


def _pools_counts(metric: Metric, rule: Rule, analysis: Analysis) -> bool:
    """Whether the metric of pooled counts is a weighted mean of the parts' values, or of their differences."""
    if not isinstance(metric, ClassRatio):
        return False
    # A denominator that follows from the predictions weighs the parts differently in each model, and in each run.
    one_weighing = not rule.delta and not analysis.sample.layout.has_runs
    return _over_the_truth(metric) or (one_weighing and metric.proportion is not None)


def _pools_slices(rule: Rule, analysis: Analysis) -> bool:
    # Under `prevalence`, each slice has weights of its own.
    if analysis.sample.options.prevalence is not None:
        return False
    base, how = getattr(rule.metric, "of", None) or (rule.metric, "micro")
    return isinstance(rule.metric, CellMean | ScoreMean) or (how == "micro" and _pools_counts(base, rule, analysis))
