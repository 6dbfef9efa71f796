"""Scores a model epoch by epoch, and keeps the history."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from offdiag.api.arguments import given_options, options_of
from offdiag.api.calls import evaluate
from offdiag.api.signatures import public
from offdiag.api.tally import Tally
from offdiag.api.types import (
    ByBins,
    ClassLabel,
    DataSource,
    Extract,
    FilePath,
    Labels,
    Metrics,
    Paths,
    PerClass,
    PerRow,
)
from offdiag.errors import InputError, listed, option, quoted
from offdiag.inputs.options import TaskName
from offdiag.results.history import BestEpoch, Entry, Epoch, History, continued, is_training
from offdiag.results.readings import as_typed, by_main_name, flat, is_loss, readings
from offdiag.results.report import Report
from offdiag.training import ranks
from offdiag.training.log import Place, Run, lines_of, read
from offdiag.training.writer import Writer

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
    any_order
        Whether to keep the log's later epochs when an earlier one is recorded, as in scoring saved checkpoints.
        By default the run has then gone back, and they are left out.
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
        any_order: bool = False,
        distributed: bool | None = None,
        labels: Labels | None = None,
        names: PerClass | None = None,
        positive: ClassLabel | None = None,
        threshold: float | PerClass | None = None,
        ignore: ClassLabel | Labels | None = None,
        exclude: ClassLabel | Labels | None = None,
        missing: Literal["error", "drop", "wrong"] = "error",
        unknown: Literal["wrong"] | None = None,
        extract: Extract | None = None,
        task: TaskName | None = None,
        scheme: str | None = None,
        strict: bool = False,
        class_axis: int | None = None,
        class_weight: PerClass | None = None,
        prevalence: PerClass | Literal["balanced"] | None = None,
        costs: PerClass | None = None,
        interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
        level: float = 0.95,
        bins: int | Iterable[float] | None = None,
        by_bins: ByBins | None = None,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        label_separator: str | None = None,
        ignore_case: bool | None = None,
    ) -> None:
        self._settings = given_options(locals())
        self._metrics = options_of(self._settings).metrics or ()
        if taken := {"run", "epoch", "split", "n"} & set(self._metrics):
            raise InputError(f"{listed(taken)} is a column of the history. Give the metric another name.")
        self._distributed = distributed
        self._merges_ranks()
        if any_order and log is None:
            raise InputError(
                f"any_order is about the epochs that a log already holds. Pass {option('log')} or drop it."
            )
        self._any_order = any_order
        self._writer = None if log is None else Writer(Path(log).expanduser().absolute())
        self._run = Run() if self._writer is None else read(self._writer.path)
        # The entries that earlier evaluators logged, and those that the next line must say are abandoned.
        self._inherited = self._run.places
        self._abandoned: set[Place] = set()
        self._open: dict[str, Tally] = {}
        self._lock = threading.RLock()

    @public
    def evaluate(
        self,
        y_true: PerRow | None = None,
        y_pred: PerRow | None = None,
        *,
        epoch: Epoch | None = None,
        split: str = VALIDATION,
        data: DataSource | None = None,
        correct: PerRow | None = None,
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
        log_score: str | None = None,
        log_filter: str | None = None,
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
        with self._lock:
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
        correct: PerRow | None = None,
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
        log_score: str | None = None,
        log_filter: str | None = None,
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
        with self._lock:
            tally = self._open[split] if _checked_split(split) in self._open else Tally(**self._settings)
            self._open[split] = tally.update(**given)
        return self

    def end_epoch(self, epoch: Epoch | None = None) -> dict[str, Report]:
        """Record every split that has batches as `epoch`, start afresh, and return each split's report."""
        with self._lock:
            reports = self._open_reports()
            self._record(reports, epoch)
            self.discard_batches()
        return reports

    def discard_batches(self) -> None:
        """Forget the batches of an epoch that was interrupted. The history stays."""
        with self._lock:
            self._open = {}

    def go_back(self, epoch: Epoch) -> None:
        """Leave out all that came after `epoch`, whose checkpoint the run goes on from. The next record logs that."""
        epoch = _checked_epoch(epoch)
        with self._lock:
            self._abandon({place for place in self._run.places if place[1] > epoch})
            self.discard_batches()

    def close(self) -> None:
        """Let another process or thread write the log. The end of this process does so too."""
        if self._writer is not None:
            self._writer.close()

    @property
    def history(self) -> History:
        """The epochs so far. Later ones do not change it."""
        with self._lock:
            return continued(self._run.history(), ())

    def best(self, metric: str | None = None, *, split: str | None = None) -> BestEpoch:
        """The best epoch, and those tied with it. `metric` defaults to the first, and `split` to validation."""
        with self._lock:
            return self._run.history().best(metric, split=split)

    def plot(self, metric: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw one `metric`, or the first few, against the epoch, on `ax` if given. Returns the axes."""
        axes: Axes = self.history.plot(metric, ax)
        return axes

    def flatten(self, *, intervals: bool = False) -> dict[str, float]:
        """The latest epoch's defined values as {"split/metric": float}. `intervals` adds `_low` and `_high` keys."""
        with self._lock:
            epoch = self._run.latest
            entries = [own[epoch] for own in self._run.splits.values() if epoch in own]
        latest = {entry.split: as_typed(entry.metrics, self._metrics) for entry in entries}
        return {key: x for key, x in flat(latest, intervals=intervals).items() if not math.isnan(x)}

    def __repr__(self) -> str:
        return f"Evaluator({len(self.history):,} records)"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def _abandon(self, places: set[Place]) -> None:
        self._run.abandon(places)
        self._run.latest = max((known for _, known in self._run.places), default=None)
        self._inherited -= places
        self._abandoned |= places

    def _record_again(self, reports: Mapping[str, Report], epoch: Epoch) -> None:
        """Record these splits, in place of what they have from `epoch` on."""
        with self._lock:
            if later := {place for split in reports for place in self._run.since(split, epoch)}:
                self._abandon(later)
            self._record(reports, epoch)

    def _merges_ranks(self) -> bool:
        if self._distributed is None and ranks.world_size() > 1:
            raise InputError(
                f"torch.distributed has {ranks.world_size()} ranks, so these rows may be only a part. Pass "
                f"distributed=True to merge all ranks' rows, or distributed=False if this rank has them all."
            )
        return bool(self._distributed)

    def _raise_refusals(self) -> None:
        """Reading a tally brings up any batch that was refused on a GPU."""
        refusals = []
        for split, tally in self._open.items():
            try:
                _ = tally.n
            except InputError as error:
                refusals.append(f"In {split!r}: {error}")
        if refusals:
            raise InputError("\n".join(refusals))

    def _open_reports(self) -> dict[str, Report]:
        if self._merges_ranks():
            ranks.on_every_rank(self._raise_refusals)
        else:
            self._raise_refusals()
        tallies: dict[str, Tally] = {}
        for shard in ranks.gathered(self._open) if self._merges_ranks() else [self._open]:
            for split, tally in shard.items():
                tallies[split] = tallies[split] + tally if split in tallies else tally
        if not tallies:
            raise InputError("There is no epoch to end: update() has had no batch since the last one.")
        return {split: ranks.spelt(tally, self._metrics).report() for split, tally in tallies.items()}

    def _record(self, reports: Mapping[str, Report], epoch: Epoch | None) -> None:
        if epoch is None:
            epoch = 1 + max(filter(math.isfinite, map(self._run.last, reports)), default=0)
        epoch = _checked_epoch(epoch)
        entries, replaced = [], set[Place]()
        for split, report in reports.items():
            if epoch in self._run.splits.get(split, ()) and (split, epoch) not in self._inherited:
                raise InputError(
                    f"Epoch {epoch} of {split!r} is already recorded. For batches, use update() and end_epoch(); "
                    f"for other rows, pass split=; to train again from a checkpoint, call go_back() with its epoch."
                )
            found = by_main_name(readings(report))
            entries.append(Entry(epoch, split, report.n, report.level, found, frozenset(filter(is_loss, found))))
            replaced |= self._replaced_by(split, epoch)
        if self._writer is not None:
            write = partial(self._writer.append, lines_of(entries, self._abandoned | replaced))
            if self._distributed:
                ranks.on_first_rank(write)
            else:
                write()
        self._run.abandon(replaced)
        self._inherited -= replaced
        self._abandoned = set()
        for entry in entries:
            self._run.add(entry)

    def _replaced_by(self, split: str, epoch: Epoch) -> set[Place]:
        """What earlier evaluators logged that a record of this split and epoch shows to be abandoned."""
        if self._any_order:
            return self._inherited & {(split, epoch)}
        replaced = self._inherited & self._run.since(split, epoch) if self._inherited else set()
        if replaced and is_training(split):
            # Training itself went back, so the later weights are gone, whichever rows they were scored on.
            replaced |= {place for place in self._inherited if place[1] > epoch}
        return replaced


def _checked_split(split: Any) -> str:
    if not isinstance(split, str) or not split:
        raise InputError(f"split is {quoted(split)}. It must be a name, such as 'train' or 'validation'.")
    return split


def _checked_epoch(epoch: Any) -> Epoch:
    value = epoch.item() if getattr(epoch, "ndim", None) == 0 else epoch
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"epoch is {quoted(epoch)}. It must be a number: the epoch, or the step.")
    return int(float(value)) if float(value).is_integer() else float(value)
