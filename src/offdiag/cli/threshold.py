"""The threshold command."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Annotated, Any

import typer

from offdiag.cli.flags import AllClasses, Files, InputFlags, OutputFlags, with_groups
from offdiag.cli.loading import load_one
from offdiag.cli.retyping import Typed
from offdiag.cli.writing import checked_destination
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
    all_classes: AllClasses = False,
) -> None:
    """The best cut for scores, and what to expect of it on new data.

    With --goal coverage, the confidence below which the model should hand off to a person.

    \b
    Examples:
      offdiag threshold scores.csv
      offdiag threshold scores.csv --goal recall --subject-to "precision >= 0.9"
      offdiag threshold scores.csv --goal cost --costs fp=1,fn=5
      offdiag threshold predictions.csv --goal coverage --subject-to "accuracy.low >= 0.9"
    """
    from offdiag.results.handoff import COVERAGE
    from offdiag.results.threshold import ThresholdChoice
    from offdiag.thresholds import choose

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
