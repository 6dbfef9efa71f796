"""Refuses the options that a batch gives nothing to act on, and those that do not go together."""

from __future__ import annotations

from offdiag.errors import InputError, called, option, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.options import Options
from offdiag.inputs.scores import Scores
from offdiag.inputs.targets import Targets
from offdiag.inputs.unknown_cells import EMPTY_CELL, marks_of


def check_options(targets: Targets, scores: list[Scores | None], batch: Batch, options: Options) -> None:
    for name in ("threshold", "bins"):
        if getattr(options, name) is not None and not any(scores):
            raise InputError(
                f"{name} acts on scores. Pass {option('proba')}, {option('logits')} or {option('scores')}, or drop it."
            )
    if options.bins is not None and batch.cluster is not None and not batch.by_image:
        raise InputError(f"cluster needs exact scores. Drop {option('bins')} or {option('cluster')}.")
    _check_runs_and_judge(targets, batch, options)
    if options.extract:
        _check_scores_beside_extract(scores, options)
    if isinstance(options.bins, tuple) and all(entry.kind == "confidence" for entry in scores if entry):
        raise InputError(
            f"The edges in bins are for ranking, which confidence does not give. Pass {option('bins', 2000)}."
        )
    _check_ignore(targets, options)
    unsuited = {
        option("missing", "wrong"): options.missing == "wrong",
        option("unknown", "wrong"): options.unknown == "wrong",
        "positive": options.positive is not None,
        "prevalence": options.prevalence is not None,
    }
    for name, given in unsuited.items():
        if given and targets.multilabel:
            raise InputError(f"{name} needs one true class a row, and this task is multilabel.")


def _check_ignore(targets: Targets, options: Options) -> None:
    if not targets.multilabel:
        if EMPTY_CELL in options.ignore:
            raise InputError(
                f"{called('ignore')} holds a missing value. Use {option('missing')} to say what becomes of those rows."
            )
        return
    truth, hint = targets.columns[0], f"Use {option('exclude')} to leave labels out of the averages."
    in_matrix = truth.is_matrix or truth.missing.all()
    if options.ignore and not (in_matrix and len(marks_of(options.ignore)) == len(options.ignore)):
        raise InputError(
            f"In a multilabel task, {called('ignore')} takes the numbers, such as -1, that mark the unknown cells of "
            f"a 0/1 truth matrix. {hint}"
        )
    for mark in set(options.ignore).intersection(truth.labels or ()):
        raise InputError(
            f"{called('ignore')} names {quoted(mark)}, which is also a label. If it marks unknown cells, give the "
            f"columns other names, in a frame or with {option('labels')}. {hint}"
        )


def _check_scores_beside_extract(scores: list[Scores | None], options: Options) -> None:
    if options.bins is not None:
        raise InputError(f"{called('extract')} needs exact scores. Drop {option('bins')}.")
    for entry in scores:
        if entry and entry.kind != "confidence" and not entry.names and options.labels is None:
            raise InputError(
                f"Wordy answers do not show which classes {entry.what} speaks for. Pass {option('labels')} with "
                "the classes, in the order of its columns."
            )


def _check_runs_and_judge(targets: Targets, batch: Batch, options: Options) -> None:
    clashes = {
        "run": {"bins": options.bins, "counts": batch.counts, "judge": batch.judge},
        # Among the rows with no true label, there is no telling which are to be ignored.
        "judge": {"bins": options.bins, "ignore": options.ignore or None},
    }
    for name, others in clashes.items():
        for other, value in others.items():
            if getattr(batch, name) is not None and value is not None:
                raise InputError(f"{called(name)} does not go with {called(other)}. Drop one of the two.")
    if batch.judge is not None and targets.multilabel:
        raise InputError(f"{called('judge')} needs one true class a row. Evaluate each label by itself.")
