"""Spells a finding's next step as a command that runs: with the user's own files, and the flags that it takes."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from offdiag.api.calibrate import calibrate
from offdiag.api.options_table import OPTIONS
from offdiag.cli.flags import InputFlags
from offdiag.cli.retyping import command, flags_of, idle_in_rows
from offdiag.diagnosis.findings.steps import Step
from offdiag.read import Counted
from offdiag.read.labels import Spelling


@dataclass(frozen=True)
class NextSteps:
    files: Sequence[str]
    flags: InputFlags
    # The flags that only `diagnose` has, by name.
    own_flags: dict[str, Any]
    counted: Counted

    def __call__(self, step: Step, position: int) -> str | None:
        if step.action == "cell" and (cell := self._cell(step)):
            return self._command("rows", cell, without=idle_in_rows(self.flags))
        if step.action == "suspects":
            return self._command("rows", {"suspects": True}, without=idle_in_rows(self.flags))
        if step.action == "reliability":
            return self._command("report", {"plot": "reliability", "output": "reliability.png"}, without=["show"])
        if step.action == "calibrate":
            unused = OPTIONS.keys() - inspect.signature(calibrate).parameters.keys()
            return self._command("calibrate", {"output": "fit.json"}, without=unused)
        if step.action == "threshold":
            return self._threshold(step)
        return self._command("diagnose", self.own_flags | {"rows": position + 1})

    def _cell(self, step: Step) -> dict[str, str] | None:
        """None if a class's text would be read as another label."""
        spelling = Spelling.of_labels(self.counted.state.vocab["class"].tolist())
        cell = {flag: x for flag, x in (("actual", step.true), ("predicted", step.pred)) if x is not None}
        typable = all(spelling.given(str(x)) == x and "\0" not in str(x) for x in cell.values())
        return {flag: str(x) for flag, x in cell.items()} if typable else None

    def _threshold(self, step: Step) -> str:
        options, layout = self.counted.options, self.counted.state.layout
        assert layout is not None
        # Choosing needs exact scores that have not been cut, and a tally is stuck with what it was counted with.
        stuck = self.counted.source is None and (options.threshold is not None or options.metrics)
        if options.bins is not None or stuck:
            label = None if step.true is None else f"label={step.true}"
            plot = {"plot": "threshold", "plot_option": label, "output": "threshold.png"}
            return self._command("report", plot, without=["show"])
        goal = "cost" if options.costs else "hamming_loss" if layout.multilabel else "accuracy"
        return self._command("threshold", {"goal": goal}, without=["show", "threshold", "metrics"])

    def _command(self, name: str, extra: dict[str, Any], without: Collection[str] = ()) -> str:
        return command(name, self.files, flags_of(self.flags, without) | extra)
