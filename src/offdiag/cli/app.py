"""The commands. Each docstring is the command's help."""

from __future__ import annotations

from typing import Annotated

import typer

from offdiag import __version__, kernels
from offdiag.cli.calibrate import calibrate
from offdiag.cli.catalogue import metrics
from offdiag.cli.check import check
from offdiag.cli.diagnose import diagnose
from offdiag.cli.flags import AllClasses, Files, InputFlags, OutputFlags, Unpaired, with_groups
from offdiag.cli.gaps import gaps
from offdiag.cli.history import history
from offdiag.cli.loading import load_models, load_one, load_unpaired, result_of
from offdiag.cli.retyping import Typed
from offdiag.cli.rollup import Rolling, RollupFlags
from offdiag.cli.rows import rows
from offdiag.cli.shares import shares
from offdiag.cli.terminal import emit, say
from offdiag.cli.threshold import threshold
from offdiag.cli.writing import check_outputs, checked_destination
from offdiag.errors import InputError
from offdiag.metrics import as_saved
from offdiag.tally import storage


def _print_version(asked: bool) -> None:
    if asked:
        emit(f"offdiag {__version__} ({'compiled' if kernels.COMPILED else 'NumPy'} kernels)")
        raise typer.Exit


def offdiag(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """How good is a classifier, where does it go wrong, and is the new one really better?

    \b
    Examples:
      offdiag report predictions.csv
      offdiag report predictions.csv -o report.html
      offdiag diagnose predictions.csv
      offdiag gaps predictions.csv --by sex
      offdiag compare old.csv new.csv
      offdiag check predictions.csv --require "f1_macro >= 0.8"
      offdiag threshold scores.csv --goal f1

    Exit status: 0 done or passed, 1 failed, 2 bad input or usage, 3 inconclusive.
    """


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


@with_groups
def compare(
    files: Files,
    flags: InputFlags,
    rollup: RollupFlags,
    output: OutputFlags,
    unpaired: Unpaired = False,
    all_classes: AllClasses = False,
) -> None:
    """Whether models really differ, on the same rows. The first is the baseline.

    Files are paired by id, or else by row order after checking that their truth agrees.

    \b
    Examples:
      offdiag compare old.csv new.csv
      offdiag compare old.txt new.txt --truth-file gold.txt --format markdown
      offdiag compare both.csv --pred old --pred new
      offdiag compare last_week.tally this_week.csv --unpaired
    """
    destination = checked_destination(output, files, flags, rollup.files)
    roll = Rolling(rollup, flags)
    if unpaired:
        destination.send(load_unpaired([[file] for file in files], roll.flags, (), roll), all_classes=all_classes)
        return
    counted = load_models([[file] for file in files], roll.flags)
    typed = Typed(files, flags, rollup, compared=True)
    destination.send(roll(result_of(counted)), counted, typed, all_classes=all_classes)


@with_groups
def tally(
    files: Files,
    flags: InputFlags,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="Where to save it, as NAME.tally.")],
) -> None:
    """Count files now, to merge and report later.

    \b
    Examples:
      offdiag tally monday.csv -o monday.tally
      offdiag report monday.tally tuesday.tally
    """
    from offdiag.api import dead_ends

    if flags.columns.show:
        raise InputError("A tally holds counts and no rows, so --show has nothing to act on.")
    check_outputs([output], files, flags)
    counted = load_one(files, flags, streaming=True)
    storage.save(output, dead_ends.checked(counted.state, counted.options), as_saved(counted.options))
    for line in filter(None, [counted.origin, *counted.notes]):
        say(line)
    layout = counted.state.layout
    say(f"Wrote {output}: {counted.state.n:,} {'sentences' if layout and layout.spans else 'rows'}")


COMMANDS = (report, diagnose, gaps, compare, check, threshold, calibrate, shares, rows, tally, history, metrics)


def build_app(first_argument: str) -> typer.Typer:
    """Typer takes time over each flag, so a command that is named is the only one built."""
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(callback=offdiag, add_completion=False, pretty_exceptions_enable=False, context_settings=settings)
    for command in [each for each in COMMANDS if each.__name__ == first_argument] or COMMANDS:
        app.command()(command)
    return app
