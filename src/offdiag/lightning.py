"""A callback for Lightning. Importing this module imports Lightning."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from offdiag.api.options_table import COLUMNS
from offdiag.errors import InputError, listed, option
from offdiag.results.readings import flat, losses_by_key, readings
from offdiag.results.report import Report
from offdiag.training import ranks
from offdiag.training.evaluator import VALIDATION, Evaluator

__all__ = ["EvaluatorCallback"]

_COLUMN_NAMES = {column.name for column in COLUMNS} - {"data", "show"}


# Lightning comes as two packages, and the Trainer of each takes only its own Callback.
_PACKAGES = [name for name in ("lightning.pytorch", "pytorch_lightning") if find_spec(name.partition(".")[0])]
if not _PACKAGES:
    raise ModuleNotFoundError('This needs Lightning: pip install "offdiag[lightning]"')
_Callback: Any = type("Callback", tuple(import_module(name).Callback for name in _PACKAGES), {})
_CombinedLoader = import_module(f"{_PACKAGES[0]}.utilities").CombinedLoader


class EvaluatorCallback(_Callback):  # type: ignore[misc]
    """Scores what `validation_step` and `test_step` return, and logs it under keys such as "validation/accuracy".

    Each step returns a dict of the columns of `Evaluator.update`, such as `{"y_true": y, "logits": logits}`. The
    validations of `fit` go into the evaluator's history. `reports` holds the latest full report of each split.

    Parameters
    ----------
    evaluator : Evaluator
        Holds the metrics, the options and the log.

    Examples
    --------
    >>> import offdiag as od
    >>> callback = EvaluatorCallback(od.Evaluator(["accuracy"]))  # Trainer(callbacks=[callback])
    >>> len(callback.evaluator.history)
    0
    """

    def __init__(self, evaluator: Evaluator) -> None:
        if not isinstance(evaluator, Evaluator):
            raise InputError("EvaluatorCallback takes an evaluator, as in EvaluatorCallback(od.Evaluator(metrics)).")
        self.evaluator = evaluator
        self.reports: dict[str, Report] = {}
        # Kept apart from the evaluator's own batches, since `training_step` may be counting there meanwhile.
        self._batches = Evaluator(**evaluator._settings, distributed=False)

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        if not trainer.fast_dev_run:
            self.evaluator.go_back(_position(trainer))

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        self._start(trainer)

    def on_test_start(self, trainer: Any, pl_module: Any) -> None:
        self._start(trainer)

    def on_validation_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._count(VALIDATION, outputs, trainer, batch_idx, dataloader_idx)

    def on_test_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._count("test", outputs, trainer, batch_idx, dataloader_idx)

    def on_validation_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        self._finish(trainer, pl_module)

    def on_test_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        self._finish(trainer, pl_module)

    def _start(self, trainer: Any) -> None:
        if trainer.world_size > 1:
            if self.evaluator._distributed is False:
                raise InputError(
                    f"Each of Lightning's ranks has a part of the rows. Drop {option('distributed', False)}."
                )
            self.evaluator._distributed = True
        self._batches = Evaluator(**self.evaluator._settings, distributed=self.evaluator._distributed)

    def _count(self, stage: str, outputs: Any, trainer: Any, batch_at: int, loader_at: int) -> None:
        if not isinstance(outputs, Mapping) or "y_true" not in outputs:
            raise InputError(f"{stage}_step must return the rows to score, as in {{'y_true': y, 'logits': logits}}.")
        if strays := outputs.keys() - _COLUMN_NAMES - {"loss"}:
            raise InputError(
                f"{stage}_step returns {listed(sorted(strays))}. Beside 'loss', it may return only "
                f"{listed(sorted(_COLUMN_NAMES), len(_COLUMN_NAMES))}."
            )
        columns = {name: column for name, column in outputs.items() if name != "loss" and column is not None}
        loaders = trainer.val_dataloaders if stage == VALIDATION else trainer.test_dataloaders
        loader = _CombinedLoader(loaders).flattened[loader_at]
        ranks.require_every_row(loader)
        # A stream has no sampler, so Lightning repeats none of its rows.
        if ranks.world_size() > 1 and _has_sampler(loader) and batch_at == ranks.padded_batch(loader):
            columns = _without_last_row(columns, loader, stage)
        self._batches.update(**columns, split=f"{stage}_{loader_at}" if loader_at else stage)

    def _finish(self, trainer: Any, pl_module: Any) -> None:
        if trainer.sanity_checking:
            return
        reports = self._batches._open_reports()
        self._batches.discard_batches()
        # Outside `fit`, the weights may be those of any checkpoint, so no epoch of the history is theirs.
        if trainer.state.fn == "fit" and not trainer.fast_dev_run:
            # With accumulated gradients, or after a restart, a position can come twice.
            self.evaluator._record_again(reports, _position(trainer))
        self.reports |= reports
        found = {split: readings(report) for split, report in reports.items()}
        for split, metrics in found.items():
            _check_monitors(trainer, losses_by_key(split, metrics))
        # NaN stays in, or else a checkpoint would be judged by the value of an earlier epoch.
        pl_module.log_dict(flat(found, intervals=False), sync_dist=True)


def _position(trainer: Any) -> int:
    """The number that Lightning names checkpoints by: the epoch, or the step if validation does not go by epochs."""
    interval = trainer.val_check_interval
    by_epoch = isinstance(interval, float) and interval == 1.0 and trainer.check_val_every_n_epoch is not None
    return int(trainer.current_epoch if by_epoch else trainer.global_step)


def _has_sampler(loader: Any) -> bool:
    from torch.utils.data import DataLoader, IterableDataset

    return isinstance(loader, DataLoader) and not isinstance(loader.dataset, IterableDataset)


def _without_last_row(columns: dict[str, Any], loader: Any, stage: str) -> dict[str, Any]:
    batches = loader.batch_sampler
    rows = (len(batches.sampler) - 1) % batches.batch_size + 1

    def cut(column: Any) -> Any:
        if isinstance(column, Mapping):
            return {name: cut(part) for name, part in column.items()}
        if len(column) != rows:
            raise InputError(
                f"DistributedSampler repeated the last of this batch's {rows} rows, but {stage}_step returned "
                f"{len(column):,}, so the repeat cannot be found. Return one entry a row, or use Trainer(devices=1)."
            )
        return column[:-1]

    return {name: cut(column) for name, column in columns.items()}


def _check_monitors(trainer: Any, losses: Mapping[str, bool]) -> None:
    """ModelCheckpoint and EarlyStopping take lower for better unless they are told."""
    for callback in [*trainer.checkpoint_callbacks, *trainer.early_stopping_callbacks]:
        key = getattr(callback, "monitor", "")
        if key in losses and callback.mode != (mode := "min" if losses[key] else "max"):
            raise InputError(
                f"{type(callback).__name__} monitors {key} with mode={callback.mode!r}, and would take the worst "
                f"epoch for the best. Give it mode={mode!r}."
            )
