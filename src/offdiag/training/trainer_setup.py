"""What the Trainer that is calling was set up to do.

Trainer gives `compute_metrics` bare arrays. They do not show when an evaluation starts, whether they were generated, or
how the metrics will be used, and a callback would protect only those who remember to add it. So the Trainer is found
on the call stack.
"""

from __future__ import annotations

import inspect
import sys
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class TrainerSetup:
    """The defaults hold where no Trainer is calling."""

    # When the evaluation began, which tells its batches from those of an earlier one.
    started: float | None = None
    generates: bool = False
    # Whether `dataloader_drop_last` keeps some rows from the evaluation, or may do so.
    drops_rows: bool = False
    # Whether a language model's outputs predict the next token. None if the model is not known to be one.
    causal: bool | None = None
    # A label that the model's loss leaves out, as segmentation does 255.
    void: int | None = None
    # The key, among ours, by which the best checkpoint is chosen.
    best_key: str | None = None
    greater_is_better: bool | None = None


def calling_trainer() -> TrainerSetup:
    module = sys.modules.get("transformers.trainer")
    frame = inspect.currentframe() if module else None
    while module and frame is not None:
        # Only these frames are read: reading the loop's own would keep its batch of logits in memory.
        if frame.f_code.co_name in ("evaluate", "predict") and isinstance(frame.f_locals.get("self"), module.Trainer):
            return _setup(dict(frame.f_locals))
        frame = frame.f_back
    return TrainerSetup()


def _setup(variables: dict[str, Any]) -> TrainerSetup:
    trainer = variables["self"]
    model, arguments = trainer.model, trainer.args
    config = getattr(model, "config", None)
    causal = None
    if hasattr(model, "can_generate") and model.can_generate():
        causal = not getattr(config, "is_encoder_decoder", False)
    chosen = f"eval_{(arguments.metric_for_best_model or '').removeprefix('eval_')}"
    prefix = f"{variables.get('metric_key_prefix', 'eval')}_"
    return TrainerSetup(
        started=variables.get("start_time"),
        generates=getattr(arguments, "predict_with_generate", False),
        drops_rows=_drops_rows(arguments, variables.get("eval_dataloader", variables.get("test_dataloader"))),
        causal=causal,
        void=getattr(config, "semantic_loss_ignore_index", None),
        best_key=chosen.removeprefix(prefix) if chosen.startswith(prefix) else None,
        greater_is_better=arguments.greater_is_better,
    )


def _drops_rows(arguments: Any, loader: Any) -> bool:
    # The loader is asked first, since a subclass may have made its own.
    if not getattr(getattr(loader, "batch_sampler", None) or loader, "drop_last", arguments.dataloader_drop_last):
        return False
    try:
        return bool(len(loader.dataset) % (arguments.eval_batch_size * arguments.world_size))
    except (AttributeError, TypeError):
        # A stream does not tell its length.
        return True
