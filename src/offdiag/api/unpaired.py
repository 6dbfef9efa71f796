"""Compare results on different rows, in one call."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from offdiag.api.arguments import Given, among, count_whole, given_options, one_model, options_of
from offdiag.api.options_table import SETTINGS
from offdiag.api.signatures import public
from offdiag.api.tally import Tally
from offdiag.api.types import ByBins, ClassLabel, DataSource, Extract, Labels, Metrics, PerClass, PerRow
from offdiag.errors import InputError, option, quoted
from offdiag.inputs.options import AFTER_COUNTING, TaskName
from offdiag.read.formats.paths import is_path
from offdiag.results.report import Report
from offdiag.results.unpaired import UnpairedComparison
from offdiag.tally.storage import is_tally


@public
def compare_unpaired(
    results: Mapping[str, Report | Tally | DataSource],
    *,
    y_true: PerRow | None = None,
    y_pred: PerRow | None = None,
    correct: PerRow | None = None,
    proba: PerRow | None = None,
    logits: PerRow | None = None,
    scores: PerRow | None = None,
    confidence: PerRow | None = None,
    id: PerRow | None = None,
    by: PerRow | None = None,
    cluster: PerRow | None = None,
    sample_weight: PerRow | None = None,
    counts: PerRow | None = None,
    labels: Labels | None = None,
    names: PerClass | None = None,
    positive: ClassLabel | None = None,
    threshold: float | PerClass | None = None,
    ignore: ClassLabel | Labels | None = None,
    exclude: ClassLabel | Labels | None = None,
    missing: Literal["error", "drop", "wrong"] = "error",
    unknown: Literal["wrong"] | None = None,
    extract: Extract | None = None,
    task: TaskName | None = None,
    scheme: str | None = None,
    strict: bool = False,
    class_axis: int | None = None,
    class_weight: PerClass | None = None,
    prevalence: PerClass | Literal["balanced"] | None = None,
    costs: PerClass | None = None,
    metrics: Metrics | None = None,
    interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
    level: float = 0.95,
    bins: int | Iterable[float] | None = None,
    by_bins: ByBins | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    records: str | None = None,
    skip_lines: int | None = None,
    matrix: Literal["rows", "columns"] | None = None,
    log_score: str | None = None,
    log_filter: str | None = None,
    label_separator: str | None = None,
    ignore_case: bool | None = None,
) -> UnpairedComparison:
    """Set results on different rows against each other, and say whether the model changed or only the mix of classes.

    Parameters
    ----------
    results
        Each one's name, and its report, tally, saved tally, prediction file or data frame. The first is the baseline.
        Files and frames are read with the other options.

    Returns
    -------
    UnpairedComparison
        Index it by a name, then by a metric's, for the difference from the baseline.

    Examples
    --------
    >>> last, this = (od.from_confusion(m, truth="rows") for m in ([[90, 10], [20, 80]], [[90, 10], [70, 30]]))
    >>> change = od.compare_unpaired({"last": last, "this": this})["this"]
    >>> change["recall"], change.cause
    (Estimate(-0.500 [-0.606, -0.369], p=3.19e-12), 'model')
    """
    given = given_options(locals())
    if not isinstance(results, Mapping) or len(set(map(str, results))) < len(results):
        raise InputError(
            "compare_unpaired takes a mapping from different names to results, as in {'last': a, 'this': b}."
        )
    opened = {str(name): Tally.load(x) if is_path(x) and is_tally(x) else x for name, x in results.items()}  # type: ignore[arg-type]
    if all(isinstance(each, Report | Tally) for each in opened.values()):
        for name in given.keys() - among(SETTINGS, given).keys():
            raise InputError(f"{option(name)} is for reading rows, and these are all counted already.")
    return UnpairedComparison({name: _report(name, each, given) for name, each in opened.items()})


def _report(name: str, result: Any, given: Given) -> Report:
    if not isinstance(result, Report | Tally):
        given = given | {"data": result}
        return Report(**vars(count_whole(one_model(given), given)))
    report = result.report() if isinstance(result, Tally) else result
    settings, own = among(SETTINGS, given), report._sample.options
    if not settings:
        return report
    wanted = options_of({"labels": own.labels} | settings)
    scored = any(model.columns for model in report._sample.layout.models)
    for what in settings.keys() - AFTER_COUNTING - (set() if scored else {"positive"}):
        if getattr(wanted, what) != getattr(own, what):
            raise InputError(f"{option(what)} acts as rows are counted, and {quoted(name)} was counted with another.")
    return report._with_options(replace(own, **{what: getattr(wanted, what) for what in settings}))
