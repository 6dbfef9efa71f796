"""Scores a model epoch by epoch, and keeps the history."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Self, Unpack

from offdiag.api.arguments import Columns, Settings, options_of, refuse_unknown
from offdiag.api.calls import evaluate
from offdiag.api.tally import Tally
from offdiag.errors import InputError, listed, quoted
from offdiag.results.history import BestEpoch, Entry, Epoch, History
from offdiag.results.readings import flat, is_loss, readings
from offdiag.results.report import Report
from offdiag.training import ranks
from offdiag.training.log import FilePath, Run, append, resume

Metrics = str | Sequence[str | Callable[..., Any]] | None
VALIDATION = "validation"


class Evaluator:
    """Records `metrics` for each epoch and split. It takes the options of `evaluate`.

    `log` is a file to append each epoch to; if it exists, the history resumes from it. With
    `distributed=True`, the rows of all `torch.distributed` ranks are merged, and rank 0 writes the log.
    """

    def __init__(
        self,
        metrics: Metrics = None,
        *,
        log: FilePath | None = None,
        distributed: bool | None = None,
        **settings: Any,
    ) -> None:
        refuse_unknown(settings, Settings.__annotations__)
        self._settings: dict[str, Any] = settings | {"metrics": metrics}
        if taken := {"run", "epoch", "split", "n"} & set(options_of(self._settings).metrics or ()):
            raise InputError(f"{listed(taken)} is a column of the history. Give the metric another name.")
        self._distributed = distributed
        self._merges_ranks()
        self._log = None if log is None else Path(log).expanduser().absolute()
        self._run = Run() if self._log is None else resume(self._log)
        self._open: dict[str, Tally] = {}
        self._recorded: set[tuple[str, Epoch]] = set()

    def evaluate(
        self,
        y_true: Any = None,
        y_pred: Any = None,
        *,
        epoch: Epoch | None = None,
        split: str = VALIDATION,
        **columns: Unpack[Columns],
    ) -> Report:
        """Score a whole split at once. `epoch` defaults to the one after this split's last, from 1."""
        refuse_unknown(columns, Columns.__annotations__)
        if _checked_split(split) in self._open:
            raise InputError(f"{split!r} has batches from update() that wait for end_epoch(). Call that first.")
        if self._merges_ranks():
            report = ranks.merge_ranks(Tally(**self._settings).update(y_true, y_pred, **columns)).report()
        else:
            report = evaluate(y_true, y_pred, **columns, **self._settings)
        self._record({split: report}, epoch)
        return report

    def update(
        self, y_true: Any = None, y_pred: Any = None, *, split: str = VALIDATION, **columns: Unpack[Columns]
    ) -> Self:
        """Count a batch towards the epoch that `end_epoch` will end."""
        tally = self._open[split] if _checked_split(split) in self._open else Tally(**self._settings)
        self._open[split] = tally.update(y_true, y_pred, **columns)
        return self

    def end_epoch(self, epoch: Epoch | None = None) -> dict[str, Report]:
        """Score every split that has batches, start afresh, and return each split's report."""
        tallies: dict[str, Tally] = {}
        for shard in ranks.gathered(self._open) if self._merges_ranks() else [self._open]:
            for split, tally in shard.items():
                tallies[split] = tallies[split] + tally if split in tallies else tally
        if not tallies:
            raise InputError("There is no epoch to end: update() has had no batch since the last one.")
        reports = {split: tally.report() for split, tally in tallies.items()}
        self._record(reports, epoch)
        self.discard_batches()
        return reports

    def discard_batches(self) -> None:
        """Forget the batches of an epoch that was interrupted. The history stays."""
        self._open = {}

    @property
    def history(self) -> History:
        """The epochs so far. Later ones do not change it."""
        return History(self._run.entries, self._run.notes)

    def best(self, metric: str | None = None, *, split: str | None = None) -> BestEpoch:
        """The best epoch and those that cannot be told from it; by default for the first metric, on validation."""
        return self.history.best(metric, split=split)

    def plot(self, metric: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw one metric, or the first few, against the epoch, with interval bands."""
        return self.history.plot(metric, ax, **options)

    def flatten(self, *, intervals: bool = False) -> dict[str, float]:
        """The epoch recorded last as {"split/metric": float}, for trackers. Undefined values are left out."""
        epoch = self._run.latest
        latest = {split: own[epoch].metrics for split, own in self._run.splits.items() if epoch in own}
        return {key: x for key, x in flat(latest, intervals=intervals).items() if not math.isnan(x)}

    def __repr__(self) -> str:
        return f"Evaluator({len(self._run.entries):,} records)"

    def _merges_ranks(self) -> bool:
        if self._distributed is None and ranks.world_size() > 1:
            raise InputError(
                f"torch.distributed has {ranks.world_size()} ranks, so these rows may be only a part. Pass "
                f"distributed=True to merge all ranks' rows, or distributed=False if this rank has them all."
            )
        return bool(self._distributed)

    def _record(self, reports: Mapping[str, Report], epoch: Epoch | None) -> None:
        if epoch is None:
            epoch = 1 + max((known for split in reports for known in self._run.splits.get(split, ())), default=0)
        epoch = _checked_epoch(epoch)
        entries = []
        for split, report in reports.items():
            if (split, epoch) in self._recorded and epoch in self._run.splits[split]:
                raise InputError(
                    f"Epoch {epoch} of {split!r} is already recorded. For batches, use update() and end_epoch(); "
                    f"for other rows, pass split=; to train again, make a new Evaluator."
                )
            found = readings(report)
            entries.append(Entry(epoch, split, report.n, report.level, found, frozenset(filter(is_loss, found))))
        if self._log is not None and not (self._distributed and ranks.rank()):
            append(self._log, entries)
        for entry in entries:
            self._run.add(entry)
            self._recorded.add((entry.split, epoch))


def _checked_split(split: Any) -> str:
    if not isinstance(split, str) or not split:
        raise InputError(f"split is {quoted(split)}. It must be a name, such as 'train' or 'validation'.")
    return split


def _checked_epoch(epoch: Any) -> Epoch:
    value = epoch.item() if getattr(epoch, "ndim", None) == 0 else epoch
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"epoch is {quoted(epoch)}. It must be a number: the epoch, or the step.")
    return int(float(value)) if float(value).is_integer() else float(value)
