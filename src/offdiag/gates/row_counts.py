"""What `rows` and `broken` count. Weights play no part. Where there are runs, it is the mean over them."""

from __future__ import annotations

from offdiag.errors import InputError, option, quoted
from offdiag.gates.cases import Case
from offdiag.gates.rules import Rule
from offdiag.results.comparison import Difference
from offdiag.tally.verdicts import needs_every_label


def row_count(rule: Rule, case: Case) -> float:
    measured, at = case.measured, case.position(rule)
    if not isinstance(measured, Difference):
        return measured.n if at is None else int(measured._analysis.cells.row_counts.support[at])
    if measured._sample.corrected:
        raise needs_every_label(f"The rule {quoted(rule.text)}")
    if measured.broken is None:
        raise InputError(
            f"The rule {quoted(rule.text)} needs each model's predictions, and these scores only rank. "
            f"Pass {option('threshold')}."
        )
    return measured._analysis.discordant[0] if at is None else measured._analysis.broken_in(at)
