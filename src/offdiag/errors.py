"""The one error that bad input raises, and the phrases its messages share."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

_CALLER_TYPES_FLAGS = ContextVar("caller_types_flags", default=False)
_FLAG_NAMES = {"y_true": "truth", "y_pred": "pred"}


class InputError(ValueError):
    """Input that is wrong, or can be read two ways. The message names the cause and the remedy."""

    __module__ = "offdiag"


class DifferentRowsError(InputError):
    """Two sets of predictions do not hold the same rows with the same true labels."""

    # Of two files, how many ids only the first has, and how many only the second.
    unmatched = (0, 0)


class RowError(InputError):
    """A fault in one row of a column. The row is data, so that each source can give its place in its own way."""

    def __init__(self, column: str, problem: str, row: int, remedy: str, aside: str = "") -> None:
        """`remedy` ends the sentence, so it starts with its punctuation. `aside` says more about the row's number."""
        super().__init__(column, problem, row, remedy, aside)
        self.column, self.problem, self.row, self.remedy, self.aside = column, problem, int(row), remedy, aside

    def __str__(self) -> str:
        return f"{self.column} {self.problem} in row {self.row}{self.aside}{self.remedy}"

    def unplaced(self) -> InputError:
        """For rows whose numbers would mean nothing to the user, such as an engine's groups."""
        return InputError(f"{self.column} {self.problem} in one or more rows{self.remedy}")


@contextmanager
def options_as_flags() -> Iterator[None]:
    """Within this, errors and notes spell options as the command's flags."""
    token = _CALLER_TYPES_FLAGS.set(True)
    try:
        yield
    finally:
        _CALLER_TYPES_FLAGS.reset(token)


def option(name: str, value: object = ...) -> str:
    """An option as its caller would type it: `missing='drop'` in Python, `--missing drop` in the command."""
    if not _CALLER_TYPES_FLAGS.get():
        return f"{name}={'' if value is ... else quoted(value)}"
    flag = _FLAG_NAMES.get(name, name).replace("_", "-")
    if value is ... or value is True:
        return f"--{flag}"
    if value is False:
        return f"--no-{flag}"
    from shlex import quote

    return f"--{flag} {quote('none' if value is None else str(value))}"


def called(name: str) -> str:
    """An option as the subject of a sentence: `y_true` in Python, `--truth` in the command."""
    return option(name).removesuffix("=")


def worded(in_python: str, in_command: str) -> str:
    """Whichever wording suits the caller, where the two differ by more than an option's spelling."""
    return in_command if _CALLER_TYPES_FLAGS.get() else in_python


def listed(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, with a count of the rest."""
    items = values if isinstance(values, Sized) else list(values)
    shown = [quoted(value) for value in islice(items, most)]
    rest = len(items) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def quoted(value: object) -> str:
    """A short repr, with NumPy scalars shown as plain values."""
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        value = value.item()  # type: ignore[attr-defined]
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def suggestion(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, or else lists some."""
    from difflib import get_close_matches

    known = list(islice(choices, 5_000))
    by_text = {str(choice).lower(): choice for choice in known}
    near = get_close_matches(str(name).lower()[:200], by_text, n=1)
    if near:
        return f"Did you mean {quoted(by_text[near[0]])}?"
    return f"The choices are {listed(known, 12)}."
