"""What a reader types for all the rows of a list: the command if the command made the page, and otherwise Python."""

from __future__ import annotations

from dataclasses import dataclass, replace

from offdiag.arrays import Label
from offdiag.errors import worded
from offdiag.render.shell import shell_word
from offdiag.render.text import printable
from offdiag.results.confusion import NO_PREDICTION
from offdiag.results.heading import Commands

LONGEST_LABEL = 400


@dataclass(frozen=True)
class Calls:
    """Each method gives None where no command would list exactly those rows."""

    # The result in Python, such as `report`.
    variable: str
    commands: Commands
    # The model in question, if there are several.
    model: str | None = None

    def of_model(self, name: str) -> Calls:
        return replace(self, variable=f"{self.variable}.reports[{name!r}]", model=name)

    def cells(self) -> str | None:
        """How a call for a report's rows begins. The script adds the classes."""
        if _in_python():
            return f"{self.variable}.rows"
        return self.commands.rows if self.model is None else self._naming("--of", self.model)

    def changed(self, name: str, change: str) -> str | None:
        if _in_python():
            return f"{self.variable}[{name!r}].rows({change!r}, limit=None)"
        return _unlimited(self._naming(f"--{change}", name))

    def finding(self, position: int) -> str | None:
        if _in_python():
            return f"{self.variable}.findings[{position}].rows(limit=None)"
        return _unlimited(self.commands.diagnose and f"{self.commands.diagnose} --rows {position + 1}")

    def _naming(self, flag: str, model: str) -> str | None:
        word = self.commands.models.get(model)
        return None if word is None else f"{self.commands.rows} {flag} {shell_word(word)}"


def typed(label: Label) -> str | None:
    """A class as it is typed to ask for its rows, unless it is too long to show."""
    label = NO_PREDICTION if label is None else label
    text = printable(repr(label)) if _in_python() else shell_word(str(label))
    return text if len(text) <= LONGEST_LABEL else None


def _in_python() -> bool:
    return worded("python", "command") == "python"


def _unlimited(command: str | None) -> str | None:
    return command and f"{command} --limit 0"
