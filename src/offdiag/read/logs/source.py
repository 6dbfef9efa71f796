"""What a result keeps of its logs, so that baselines and gates do not take their rows for those of a plain table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from offdiag.read.logs.table import Row, has_partial_credit
from offdiag.read.routes import Rereader

# Enough to tell questions apart, and short enough for a line of a baseline.
_FINGERPRINT_LETTERS = 12
_NO_BASELINE = (
    "A saved baseline cannot hold a log with partial credit or unequal numbers of epochs. Keep the old log, and "
    "compare with that: `offdiag check NEW --baseline OLD`."
)


@dataclass(frozen=True)
class LogRows(Rereader):
    # Each row's fingerprint. None if the user has said how to pair the items.
    questions: Sequence[str | None] | None = None
    why_no_baseline: str | None = None
    # Whether some answer is in several rows, and whether it may then count several times as broken or fixed.
    splits_answers: bool = False
    splits_changes: bool = False


def log_rows(source: Rereader, rows: Sequence[Row], *, weighted: bool, trusts_ids: bool) -> LogRows:
    prints = [row.item.fingerprint and row.item.fingerprint[:_FINGERPRINT_LETTERS] for row in rows]
    attempts = [{id(row.parts[model].attempt) for row in rows} for model in range(len(rows[0].parts))]
    splits_answers = any(len(own) < len(rows) for own in attempts)
    # Between two single answers, only one row changes: the stretch from the lower credit to the higher.
    items = len({row.key for row in rows})
    changes_once = [len(own) for own in attempts] == [items, items]
    return LogRows(
        **vars(source),
        questions=None if trusts_ids or not any(prints) else prints,
        # The number and the weights of such rows depend on the answers, so they pair only with logs read beside them.
        why_no_baseline=_NO_BASELINE if weighted or has_partial_credit(rows) else None,
        splits_answers=splits_answers,
        splits_changes=splits_answers and not changes_once,
    )
