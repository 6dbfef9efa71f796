"""Spells a finding's next step as a command that runs: with the user's own files, and the flags that it takes."""

from __future__ import annotations

import inspect
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from offdiag.api.calibrate import calibrate
from offdiag.api.options_table import OPTIONS
from offdiag.cli.flags import InputFlags, given
from offdiag.cli.rows import ONLY_FOR_METRICS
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
            return self._command("rows", cell, without=ONLY_FOR_METRICS)
        if step.action == "suspects":
            return self._command("rows", {"suspects": True}, without=ONLY_FOR_METRICS)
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
        flags = given(self.flags.columns) | given(self.flags.options) | given(self.flags.files)
        words = [
            "offdiag",
            name,
            *(f"./{path}" if path.startswith("-") and path != "-" else path for path in self.files),
        ]
        for key, value in ({key: value for key, value in flags.items() if key not in without} | extra).items():
            words += _flag_words(key.replace("_", "-"), value)
        return " ".join(map(_quoted, words))


def _flag_words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    values = [] if value is None else value if isinstance(value, list) else [value]
    return [word for each in values for word in ("-o" if name == "output" else f"--{name}", str(each))]


def _quoted(word: str) -> str:
    """Output spells out control characters, so they are written in the one way that a shell reads back."""
    if word.isprintable():
        return shlex.quote(word)
    plain = (c if c.isprintable() and c not in "\\'" else None for c in word)
    escaped = (
        c or "".join(f"\\{byte:03o}" for byte in own.encode(errors="surrogateescape"))
        for c, own in zip(plain, word, strict=True)
    )
    return f"$'{''.join(escaped)}'"
