"""The `compare` command."""

from __future__ import annotations

from offdiag.cli.flags import AllClasses, Files, InputFlags, OutputFlags, Unpaired, with_groups
from offdiag.cli.loading import load_models, load_unpaired, result_of
from offdiag.cli.retyping import Typed
from offdiag.cli.rollup import Rolling, RollupFlags
from offdiag.cli.writing import checked_destination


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
