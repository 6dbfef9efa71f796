"""Say why a model fails, in one call."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from offdiag.api.arguments import count_one_or_several, given_options
from offdiag.api.headings import headed
from offdiag.api.signatures import public
from offdiag.api.types import (
    ByBins,
    ClassLabel,
    DataSource,
    Extract,
    Labels,
    Metrics,
    Paths,
    PerClass,
    PerModel,
    PerRow,
)
from offdiag.inputs.coding import plain_label
from offdiag.inputs.options import TaskName
from offdiag.results.comparison import Comparison
from offdiag.results.diagnosis import Diagnosis
from offdiag.results.report import Report


@public
def diagnose(
    y_true: PerRow | None = None,
    y_pred: PerRow | PerModel | None = None,
    *,
    features: PerRow | None = None,
    label: ClassLabel | None = None,
    data: DataSource | None = None,
    correct: PerRow | PerModel | None = None,
    proba: PerRow | PerModel | None = None,
    logits: PerRow | PerModel | None = None,
    scores: PerRow | PerModel | None = None,
    confidence: PerRow | PerModel | None = None,
    id: PerRow | None = None,
    by: PerRow | None = None,
    cluster: PerRow | None = None,
    model: PerRow | None = None,
    sample_weight: PerRow | None = None,
    counts: PerRow | None = None,
    show: PerRow | None = None,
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
    truth_file: Paths | None = None,
    row_order: bool = False,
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
    title: str | None = None,
) -> Diagnosis:
    """Say what is wrong with a model and how much it matters: weak segments, costly classes and confusions, and more.

    If `y_pred` maps two models' names to their predictions, as in `compare`, find where the second got worse.

    Parameters
    ----------
    features
        The columns to search for weak segments: a data frame, a dict of columns or a matrix.
        Beside `data` it takes names, and defaults to every column that plays no other part.
    label
        The class to search on, where the first of `metrics` has a value for each. By default the positive class.
    title
        A name for the result, such as "Run 7". Without it, a page is named after its file.

    Returns
    -------
    Diagnosis
        Ranked `findings`, the weak `segments`, and the whole `report`.

    Examples
    --------
    >>> age = list(range(20, 80)) * 10
    >>> truth, wrong = [row % 7 > 2 for row in range(600)], [x >= 70 and row % 11 > 3 for row, x in enumerate(age)]
    >>> predicted = [true != flipped for true, flipped in zip(truth, wrong)]
    >>> od.diagnose(truth, predicted, features={"age": age}).segments[0].text
    'age >= 70'
    """
    from offdiag import diagnosis

    found = count_one_or_several(given_options(locals()))
    kind = Comparison if found.state.layout and len(found.state.layout.models) > 1 else Report
    result = diagnosis.diagnose(kind(**vars(found)), features, plain_label(label, "label"))
    return headed(result, title, data, truth_file)
