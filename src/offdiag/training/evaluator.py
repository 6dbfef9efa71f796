"""Scores a model epoch by epoch, and keeps the history."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from offdiag.api.arguments import given_options, options_of
from offdiag.api.calls import evaluate
from offdiag.api.signatures import public
from offdiag.api.tally import Tally
from offdiag.api.types import ClassLabel, DataSource, FilePath, Labels, Metrics, Paths, PerClass, PerRow
from offdiag.errors import InputError, listed, quoted
from offdiag.inputs.options import TaskName
from offdiag.results.history import BestEpoch, Entry, Epoch, History
from offdiag.results.readings import as_typed, by_main_name, flat, is_loss, readings
from offdiag.results.report import Report
from offdiag.training import ranks
from offdiag.training.log import Run, append, resume

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VALIDATION = "validation"


@public
class Evaluator:
    """Scores a model epoch by epoch and split by split, and keeps the history.

    Parameters
    ----------
    metrics
        The metrics to record: names, or your own functions. By default, a report's headline.
    log
        A file to append each epoch to. If it exists, the history resumes from it.
    distributed
        Whether to merge the rows of all `torch.distributed` ranks. Rank 0 then writes the log.

    Examples
    --------
    >>> evaluator = od.Evaluator("accuracy")
    >>> reports = [evaluator.evaluate([0, 1, 1], pred) for pred in ([0, 0, 0], [0, 1, 1], [0, 1, 0])]
    >>> evaluator.best().epoch
    2
    """

    def __init__(
        self,
        metrics: Metrics | None = None,
        *,
        log: FilePath | None = None,
        distributed: bool | None = None,
        labels: Labels | None = None,
        names: PerClass | None = None,
        positive: ClassLabel | None = None,
        threshold: float | PerClass | None = None,
        ignore: ClassLabel | Labels | None = None,
        exclude: ClassLabel | Labels | None = None,
        missing: Literal["error", "drop", "wrong"] = "error",
        unknown: Literal["wrong"] | None = None,
        task: TaskName | None = None,
        class_weight: PerClass | None = None,
        prevalence: PerClass | Literal["balanced"] | None = None,
        costs: PerClass | None = None,
        interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
        level: float = 0.95,
        bins: int | Iterable[float] | None = None,
        label_separator: str | None = None,
        ignore_case: bool | None = None,
    ) -> None:
        self._settings = given_options(locals())
        self._metrics = options_of(self._settings).metrics or ()
        if taken := {"run", "epoch", "split", "n"} & set(self._metrics):
            raise InputError(f"{listed(taken)} is a column of the history. Give the metric another name.")
        self._distributed = distributed
        self._merges_ranks()
        self._log = None if log is None else Path(log).expanduser().absolute()
        self._run = Run() if self._log is None else resume(self._log)
        self._open: dict[str, Tally] = {}
        self._recorded: set[tuple[str, Epoch]] = set()

    @public
    def evaluate(
        self,
        y_true: PerRow | None = None,
        y_pred: PerRow | None = None,
        *,
        epoch: Epoch | None = None,
        split: str = VALIDATION,
        data: DataSource | None = None,
        proba: PerRow | None = None,
        logits: PerRow | None = None,
        scores: PerRow | None = None,
        confidence: PerRow | None = None,
        id: PerRow | None = None,
        by: PerRow | None = None,
        cluster: PerRow | None = None,
        sample_weight: PerRow | None = None,
        counts: PerRow | None = None,
        truth_file: Paths | None = None,
        row_order: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        records: str | None = None,
        skip_lines: int | None = None,
        matrix: Literal["rows", "columns"] | None = None,
        label_separator: str | None = None,
        ignore_case: bool | None = None,
    ) -> Report:
        """Score a whole split at once, and record it.

        Parameters
        ----------
        epoch
            The epoch or the step. By default, the one after this split's last, from 1.
        split
            The name of the rows, such as "train".

        Returns
        -------
        Report
            The full report on these rows.
        """
        given = given_options(locals())
        if _checked_split(split) in self._open:
            raise InputError(f"{split!r} has batches from update() that wait for end_epoch(). Call that first.")
        if self._merges_ranks():
            report = ranks.merge_ranks(Tally(**self._settings).update(**given)).report()
        else:
            report = evaluate(**self._settings | given)
        self._record({split: report}, epoch)
        return report

    @public
    def update(
        self,
        y_true: PerRow | None = None,
        y_pred: PerRow | None = None,
        *,
        split: str = VALIDATION,
        data: DataSource | None = None,
        proba: PerRow | None = None,
        logits: PerRow | None = None,
        scores: PerRow | None = None,
        confidence: PerRow | None = None,
        id: PerRow | None = None,
        by: PerRow | None = None,
        cluster: PerRow | None = None,
        sample_weight: PerRow | None = None,
        counts: PerRow | None = None,
        truth_file: Paths | None = None,
        row_order: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        records: str | None = None,
        skip_lines: int | None = None,
        matrix: Literal["rows", "columns"] | None = None,
        label_separator: str | None = None,
        ignore_case: bool | None = None,
    ) -> Self:
        """Count a batch towards the epoch that `end_epoch` will end.

        Parameters
        ----------
        split
            The name of the rows, such as "train".

        Returns
        -------
        Self
            This evaluator.
        """
        given = given_options(locals())
        tally = self._open[split] if _checked_split(split) in self._open else Tally(**self._settings)
        self._open[split] = tally.update(**given)
        return self

    def end_epoch(self, epoch: Epoch | None = None) -> dict[str, Report]:
        """Record every split that has batches as `epoch`, start afresh, and return each split's report."""
        tallies: dict[str, Tally] = {}
        for shard in ranks.gathered(self._open) if self._merges_ranks() else [self._open]:
            for split, tally in shard.items():
                tallies[split] = tallies[split] + tally if split in tallies else tally
        if not tallies:
            raise InputError("There is no epoch to end: update() has had no batch since the last one.")
        reports = {split: ranks.spelt(tally, self._metrics).report() for split, tally in tallies.items()}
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
        """The best epoch, and those tied with it. `metric` defaults to the first, and `split` to validation."""
        return self.history.best(metric, split=split)

    def plot(self, metric: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw one `metric`, or the first few, against the epoch, on `ax` if given. Returns the axes."""
        axes: Axes = self.history.plot(metric, ax)
        return axes

    def flatten(self, *, intervals: bool = False) -> dict[str, float]:
        """The latest epoch's defined values as {"split/metric": float}. `intervals` adds `_low` and `_high` keys."""
        epoch = self._run.latest
        entries = [own[epoch] for own in self._run.splits.values() if epoch in own]
        latest = {entry.split: as_typed(entry.metrics, self._metrics) for entry in entries}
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
            found = by_main_name(readings(report))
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
