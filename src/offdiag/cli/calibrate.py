"""The `calibrate` command: fits a calibration, or applies a saved one."""

from __future__ import annotations

import inspect
from typing import Annotated

import typer

from offdiag.cli.applying import csv_paths, send_rows
from offdiag.cli.flags import Files, InputFlags, OutputFlags, given, refuse_flags_beyond, with_groups
from offdiag.cli.loading import load_one
from offdiag.cli.values import option_values
from offdiag.cli.writing import check_outputs, checked_destination
from offdiag.errors import InputError
from offdiag.inputs.batch import ONLY_MODEL
from offdiag.read import Reading
from offdiag.read.formats.paths import model_files
from offdiag.results.notes import counted


@with_groups
def calibrate(
    files: Files,
    flags: InputFlags,
    output: OutputFlags,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="none, temperature, sigmoid, multinomial or spline. By default, the best."),
    ] = None,
    apply: Annotated[
        str | None, typer.Option(metavar="FIT", help="Apply this saved fit to FILE, and write the rows as CSV.")
    ] = None,
) -> None:
    """Mend probabilities that are too sure or too unsure.

    \b
    Examples:
      offdiag calibrate validation.csv -o fit.json
      offdiag calibrate validation.csv --method temperature -o fit.json -o fit.html
      offdiag calibrate new.csv --apply fit.json -o mended.csv
    """
    from offdiag.api.calibrate import calibrate as in_python
    from offdiag.api.calibration import Calibration
    from offdiag.calibration.fitting import fit

    if apply is not None:
        if method is not None:
            raise InputError("--method is for fitting, and --apply uses the method of the saved fit. Drop one.")
        _apply(apply, files, flags, output)
        return
    refuse_flags_beyond(flags, inspect.signature(in_python).parameters, "`calibrate`")
    destination = checked_destination(output, files, flags)
    found = load_one(files, flags, ["roc_auc"])
    fitted = fit(found.state, found.options, method=method, notes=found.notes, origin=found.origin)
    destination.send(Calibration.of(fitted), found)


def _apply(saved: str, files: list[str], flags: InputFlags, output: OutputFlags) -> None:
    from offdiag.api.calibration import Calibration
    from offdiag.read.fields import described
    from offdiag.read.new_scores.matching import Wanted
    from offdiag.read.new_scores.tables import as_csv, recalibrated

    paths = csv_paths(flags, output)
    fit = Calibration.load(saved)
    check_outputs(paths, [*files, saved], flags)
    labels = option_values(flags.options, flags.files.encoding).get("labels")
    wanted, named = Wanted.of(fit, labels), given(flags.columns)
    if other := named.keys() - {fit.map.kind}:
        raise InputError(f"{wanted.fitted_on}, so it cannot take --{min(other)}. Name them with {wanted.how_to_name}.")
    data, reading = model_files(files, [ONLY_MODEL], None), Reading(**given(flags.files))
    with recalibrated(data, wanted, named.get(fit.map.kind), reading) as result:
        text = as_csv(result)
    rows = len(next(iter(result.new.values())))
    remarks = [f"Applied the method {fit.method!r} to {described(tuple(result.old))} in {counted(rows, 'row')}."]
    if fit.changed:
        remarks.append("This fit changes some predictions. Any column of predictions was copied as it was.")
    send_rows(text, paths, remarks)
