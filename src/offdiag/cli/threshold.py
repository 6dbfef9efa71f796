"""The threshold command."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Annotated, Any

import typer

from offdiag.cli.applying import csv_paths, send_rows
from offdiag.cli.flags import AllClasses, Files, InputFlags, OutputFlags, given, with_groups
from offdiag.cli.loading import load_one
from offdiag.cli.retyping import Typed
from offdiag.cli.values import option_values
from offdiag.cli.writing import check_outputs, checked_destination
from offdiag.errors import InputError


@with_groups
def threshold(
    files: Files,
    flags: InputFlags,
    output: OutputFlags,
    goal: Annotated[
        str | None, typer.Option(metavar="NAME", help="youden (default), cost, a metric such as f1, or coverage.")
    ] = None,
    subject_to: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Such as 'precision >= 0.9'. With .low, it is proved for new data."),
    ] = None,
    apply: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="Apply this saved hand-off: write the rows with a column 'answered'."),
    ] = None,
    all_classes: AllClasses = False,
) -> None:
    """The best cut for scores, and what to expect of it on new data.

    With --goal coverage, the confidence below which the model should hand off to a person.

    \b
    Examples:
      offdiag threshold scores.csv
      offdiag threshold scores.csv --goal recall --subject-to "precision >= 0.9"
      offdiag threshold scores.csv --goal cost --costs fp=1,fn=5
      offdiag threshold predictions.csv --goal coverage --subject-to "accuracy.low >= 0.9" -o handoff.json
      offdiag threshold new.csv --apply handoff.json -o sorted.csv
    """
    from offdiag.results.handoff import COVERAGE
    from offdiag.results.threshold import ThresholdChoice
    from offdiag.thresholds import choose

    if apply is not None:
        if goal or subject_to or all_classes:
            raise InputError("--apply uses the saved threshold, so it takes no --goal, --subject-to or --all.")
        _apply(apply, files, flags, output)
        return
    if goal == COVERAGE and flags.columns.show:
        raise InputError("--show adds columns to a list of rows, and --goal coverage lists none. Drop it.")
    destination = checked_destination(output, files, flags)
    counted = load_one(files, flags, ["ece" if goal == COVERAGE else "roc_auc"])
    choice = choose(**vars(counted), goal=goal, subject_to=subject_to)
    typed = Typed(files, _cut_at(flags, choice.threshold)) if isinstance(choice, ThresholdChoice) else None
    destination.send(choice, counted, typed, all_classes=all_classes)


def _cut_at(flags: InputFlags, chosen: Any) -> InputFlags:
    """The flags that give the chosen threshold's own predictions."""
    cuts = {str(label): cut for label, cut in chosen.items()} if isinstance(chosen, dict) else None
    text = repr(chosen) if cuts is None else json.dumps(cuts, ensure_ascii=False)
    return replace(flags, options=replace(flags.options, threshold=[text]))


def _apply(saved: str, files: list[str], flags: InputFlags, output: OutputFlags) -> None:
    from offdiag.inputs.batch import ONLY_MODEL
    from offdiag.read import Reading
    from offdiag.read.formats.paths import model_files
    from offdiag.read.new_scores.tables import as_csv
    from offdiag.results.notes import counted
    from offdiag.thresholds.policy import ANSWERED, HandoffPolicy

    paths = csv_paths(flags, output, "y_pred")
    policy = HandoffPolicy.load(saved)
    check_outputs(paths, [*files, saved], flags)
    named, kind = given(flags.columns), policy._scores.kind
    if other := named.keys() - {kind, "pred"}:
        raise InputError(f"The threshold was chosen on --{kind}, so it cannot take --{min(other)}.")
    labels = option_values(flags.options, flags.files.encoding).get("labels")
    data, reading = model_files(files, [ONLY_MODEL], None), Reading(**given(flags.files))
    with policy._routed(data, named.get("pred"), named.get(kind), labels, reading) as result:
        text, answered = as_csv(result), result.new[ANSWERED]
    remark = (
        f"At confidence {policy.threshold!r} or above, the model answers {answered.sum():,} of "
        f"{counted(len(answered), 'row')}, and hands off {(~answered).sum():,}."
    )
    send_rows(text, paths, [remark])
