"""The `report` command."""

from __future__ import annotations

from offdiag.cli.flags import AllClasses, Files, InputFlags, OutputFlags, with_groups
from offdiag.cli.loading import load_one, result_of
from offdiag.cli.retyping import Typed
from offdiag.cli.rollup import Rolling, RollupFlags
from offdiag.cli.writing import checked_destination


@with_groups
def report(
    files: Files, flags: InputFlags, rollup: RollupFlags, output: OutputFlags, all_classes: AllClasses = False
) -> None:
    """Metrics with intervals, each class, and the confusion matrix.

    The usual column names need no flags. Several files are read as one table, and saved tallies are merged.

    \b
    Examples:
      offdiag report predictions.csv
      offdiag report scan.xlsx --truth pathology --pred scan --positive abnorm
      offdiag report probabilities.npy --truth-file labels.npy --names classes.txt
      offdiag report "shards/*.parquet" --by country -o report.html
      offdiag report predictions.csv --plot roc -o roc.png
    """
    destination, roll = checked_destination(output, files, flags, rollup.files), Rolling(rollup, flags)
    counted = load_one(files, roll.flags)
    destination.send(roll(result_of(counted)), counted, Typed(files, flags, rollup), all_classes=all_classes)
