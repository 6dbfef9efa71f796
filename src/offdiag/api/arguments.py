"""Sorts the arguments of a public call into its columns, its options and the way to read its input."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from offdiag.api.options_table import COLUMNS, READING, SETTINGS, Option
from offdiag.api.signatures import WRITTEN_KEYWORDS
from offdiag.errors import InputError, listed
from offdiag.inputs.batch import ONLY_MODEL, SCORE_KINDS, Batch, Outputs
from offdiag.inputs.containers import named_columns, unwrap
from offdiag.inputs.label_sets import holds_sets
from offdiag.inputs.marks import marks_beside_labels
from offdiag.inputs.options import Options
from offdiag.metrics import lookup
from offdiag.read import Counted, Reading, files_by_model
from offdiag.read.device import uses_device
from offdiag.read.entry import FILES, STACK, count_input, run_form

# The options that a caller set, by name.
Given = dict[str, Any]
_DEFAULTS = {option.name: option.default for option in (*COLUMNS, *SETTINGS, *READING)}
# Built once, since building them is a twentieth of a small call.
_DEFAULT_OPTIONS, _DEFAULT_READING = Options(), Reading()
_SHARED_BY_MODELS = ("sample_weight", "counts", "by", "cluster", "id", "show", "run", "model", "judge")


def given_options(parameters: Mapping[str, Any]) -> Given:
    """From a public function's `locals()`, the options of `evaluate` that differ from their defaults."""
    given = {}
    for name, value in parameters.items():
        default = _DEFAULTS.get(name, value)
        # The types come first, since `==` on an array compares each element.
        if value is not default and (type(value) is not type(default) or value != default):
            given[name] = value
    return given


def among(group: Iterable[Option], given: Given) -> Given:
    return {option.name: given[option.name] for option in group if option.name in given}


def options_of(given: Given) -> Options:
    settings = among(SETTINGS, given)
    if not settings:
        return _DEFAULT_OPTIONS
    if "metrics" in settings:
        from offdiag.metrics.custom import metric_names

        settings["metrics"] = metric_names(settings["metrics"])
    options = Options.of(**settings)
    for name in options.metrics or ():
        lookup(name)
    return options


def count_whole(batch: Batch, given: Given, *, needs_scores: bool = False) -> Counted:
    """Count rows that no others will follow."""
    options, how_to_read = options_of(given), among(READING, given)
    reading = Reading(**how_to_read) if how_to_read else _DEFAULT_READING

    def count(rows: Batch) -> Counted:
        return count_input(rows, given.get("data"), options, reading, streaming=False, needs_scores=needs_scores)

    if "data" not in given and uses_device(batch):
        from offdiag.read.device.held import hold

        if held := hold(batch, options, streaming=False, needs_scores=needs_scores):
            return held.count(count, options)
    return count(batch)


def one_model(given: Given) -> Batch:
    if files_by_model(given.get("data")):
        raise InputError("data maps models to their files. To set them side by side, use compare or ComparisonTally.")
    if run_form(given.get("run")) == STACK:
        # A mapping then names the runs.
        return _batch({ONLY_MODEL: _outputs(given)}, given)
    if isinstance(given.get("correct"), Mapping):
        raise InputError("correct is a mapping. To set several models side by side, use compare or ComparisonTally.")
    if isinstance(given.get("y_pred"), Mapping):
        # Beside sets of labels, a mapping is one model's column for each label.
        multilabel = "data" not in given and holds_sets(unwrap(given.get("y_true"), "y_true"))
        if not multilabel:
            raise InputError("y_pred is a mapping. To set several models side by side, use compare or ComparisonTally.")
    return _batch({ONLY_MODEL: _outputs(given)}, given)


def count_one_or_several(given: Given) -> Counted:
    """For a call that takes one model or several. A mapping can hold either models, or one model's classes."""
    if _plainly_several(given):
        return count_whole(several_models(given), given)
    scores = next((list(given[kind]) for kind in SCORE_KINDS if isinstance(given.get(kind), Mapping)), list[Any]())
    try:
        return count_whole(one_model(given), given)
    except InputError as error:
        if "y_pred" in given or len(scores) < 2:
            raise
        as_one_model = error
    try:
        counted = count_whole(several_models(given), given)
    except InputError:
        if len(scores) > 2:
            raise as_one_model from None
        raise
    # A fault in one model's scores must not turn its classes into models.
    classes = {str(label).lower() for label in counted.state.vocab["class"].tolist()}
    if any(str(name).lower() in classes for name in scores):
        raise as_one_model
    return counted


def _plainly_several(given: Given) -> bool:
    truth, pred = given.get("y_true"), given.get("y_pred", given.get("correct"))
    if files_by_model(given.get("data")) or "model" in given:
        return True
    if "data" in given:
        # Several columns of predictions go with as many of the truth, if they are one model's labels.
        return isinstance(pred, Mapping) or (isinstance(pred, list | tuple) and not isinstance(truth, list | tuple))
    if not isinstance(pred, Mapping):
        return False
    # Beside sets of labels, each model gives sets too; a plain column is one label's flags.
    multilabel = truth is not None and holds_sets(unwrap(truth, "y_true"))
    return not multilabel or any(holds_sets(unwrap(column, "y_pred")) for column in pred.values())


def several_models(given: Given) -> Batch:
    if "model" in given:
        return _batch({ONLY_MODEL: _long_outputs(given)}, given)
    files = files_by_model(given.get("data")) or _paths_of_runs(given)
    # The baseline is the first model with predictions, or else the first that the caller wrote.
    keywords = dict.fromkeys(["y_pred", "correct", *WRITTEN_KEYWORDS.get(), *SCORE_KINDS])
    kinds = [kind for kind in keywords if kind in ("y_pred", "correct", *SCORE_KINDS) and kind in given]
    if files:
        by_kind = {kind: _for_each_file(kind, given[kind], files) for kind in kinds}
        names = list(files)
    else:
        by_kind = {kind: _for_each_model(kind, given[kind], beside_data="data" in given) for kind in kinds}
        names = _baseline_first(by_kind)
    if len(set(map(str, names))) < max(2, len(names)):
        raise InputError(
            f"A comparison needs two or more models with different names, but has {listed(names) or 'none'}."
        )
    models = {str(name): _outputs({kind: by_kind[kind].get(name) for kind in kinds}) for name in names}
    return _batch(models, given)


def _long_outputs(given: Given) -> Outputs:
    if isinstance(given.get("y_pred", given.get("correct")), Mapping) and "data" in given:
        raise InputError("With model=, the predictions of all the models are one column. Name it, or drop model=.")
    return _outputs(given)


def _paths_of_runs(given: Given) -> dict[str, Any] | None:
    """Each model's list of files, where each file is a run."""
    data = given.get("data")
    if run_form(given.get("run")) == FILES and isinstance(data, Mapping):
        return {str(name): paths for name, paths in data.items()}
    return None


def _for_each_model(kind: str, value: Any, *, beside_data: bool) -> dict[Any, Any]:
    if beside_data and isinstance(value, list | tuple):
        return {str(column): column for column in value}
    columns = named_columns(value)
    if columns is None:
        raise InputError(f"{kind} must map each model's name to its column, as in {{'old': a, 'new': b}}.")
    return columns


def _for_each_file(kind: str, value: Any, files: Mapping[str, Any]) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        return dict.fromkeys(files, value)
    if strays := [name for name in value if str(name) not in files]:
        raise InputError(f"{kind} names the model {listed(strays)}, but the models in data are {listed(files)}.")
    return {str(name): column for name, column in value.items()}


def _baseline_first(by_kind: Mapping[str, Mapping[Any, Any]]) -> list[Any]:
    names = list(dict.fromkeys(name for columns in by_kind.values() for name in columns))
    for kind, columns in by_kind.items():
        if columns and names[0] in columns and (first := next(iter(columns))) != names[0]:
            raise InputError(
                f"The first model is the baseline. That is {names[0]!r}, but {kind} starts with {first!r}. "
                f"Put the baseline first in each."
            )
    return names


def _outputs(given: Given) -> Outputs:
    kinds = [kind for kind in SCORE_KINDS if given.get(kind) is not None]
    if len(kinds) > 1:
        raise InputError(f"Pass one kind of score for a model, not {' and '.join(kinds)}.")
    pred = given.get("y_pred", given.get("correct"))
    return Outputs(pred, given[kinds[0]], kinds[0]) if kinds else Outputs(pred)


def _batch(models: Mapping[str, Outputs], given: Given) -> Batch:
    if "correct" in given and ("y_true" in given or "y_pred" in given):
        raise marks_beside_labels()
    shared = {name: given[name] for name in _SHARED_BY_MODELS if name in given}
    return Batch(given.get("y_true"), models, marked="correct" in given, **shared)
