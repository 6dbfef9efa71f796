"""Errors and warnings that code written for scikit-learn already catches and filters."""

from __future__ import annotations

import sys
import warnings
from functools import cache
from typing import Any

from offdiag.errors import InputError


class ArgumentError(InputError, TypeError):
    """An argument of the wrong kind. As in scikit-learn, it is a ValueError and a TypeError at once."""


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on these rows. A filter on scikit-learn's class of this name matches it too."""

    __module__ = "offdiag.sklearn"

    def __reduce__(self) -> tuple[Any, ...]:
        # The joint class below has no importable name, and a worker process may raise it.
        return _undefined, self.args


@cache
def _joint_class(theirs: type[Warning]) -> type[Warning]:
    ours = UndefinedMetricWarning
    return type(ours.__name__, (ours, theirs), {"__module__": ours.__module__})


def _undefined(message: str) -> Warning:
    # No filter can name scikit-learn's class before its module is loaded, so it never has to be imported.
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "UndefinedMetricWarning", None)
    return (UndefinedMetricWarning if theirs is None else _joint_class(theirs))(message)


def warn(message: str | Warning) -> None:
    """Warn at the line that called into this package."""
    level = 1
    while sys._getframe(level).f_globals.get("__package__") == __package__:
        level += 1
    warnings.warn(message, stacklevel=level + 1)


def warn_undefined(message: str) -> None:
    warn(_undefined(message))
