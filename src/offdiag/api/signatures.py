"""The decorator of every public call: it completes the docstring, and helps with a wrong keyword."""

import inspect
import re
from collections.abc import Callable, Collection
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from offdiag.api.options_table import OPTIONS
from offdiag.errors import suggestion

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
# The keywords of the call in progress, in the order written. The function itself cannot see that order.
WRITTEN_KEYWORDS: ContextVar[Collection[str]] = ContextVar("written_keywords", default=())
_SCIKIT_LEARN_NAMES = {"pos_label": "positive", "target_names": "names", "y_score": "scores", "y_prob": "proba"}
_PARAMETERS_HEADING = "Parameters\n----------\n"


def public(target: Decorated) -> Decorated:
    """Decorate a function, a method or a class. Its docstring need only give the parameters that the table lacks."""
    function = cast(Any, target).__init__ if isinstance(target, type) else target
    parameters = inspect.signature(function).parameters
    known = parameters.keys() - {"self"}
    # `python -OO` strips docstrings.
    if target.__doc__:
        target.__doc__ = _completed(target.__doc__, [each for each in parameters.values() if each.name in known])

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        if not keywords.keys() <= known:
            owner = type(arguments[0]) if "self" in parameters else None
            raise TypeError(_advice(min(keywords.keys() - known), target.__name__, parameters, owner))
        token = WRITTEN_KEYWORDS.set(keywords)
        try:
            return function(*arguments, **keywords)
        finally:
            WRITTEN_KEYWORDS.reset(token)

    if isinstance(target, type):
        cast(Any, target).__init__ = checked
        return target
    return cast(Decorated, checked)


def _advice(name: str, called: str, parameters: Collection[str], owner: Any) -> str:
    if owner is not None and hasattr(owner, "update"):
        if name in inspect.signature(owner).parameters:
            return f"{name} holds for all rows, so it goes to {owner.__name__}(), not to {called}()."
        if name in inspect.signature(owner.update).parameters:
            return f"{name} belongs to each batch of rows, so it goes to update(), not to {called}()."
    if name in OPTIONS:
        in_full = called if owner is None or called[0].isupper() else f"{owner.__name__}.{called}"
        return f"{name} does not apply to {in_full}()."
    choices = [choice for choice in parameters if choice != "self"]
    return f"There is no option {name!r}. {suggestion(_SCIKIT_LEARN_NAMES.get(name, name), choices)}"


def _completed(docstring: str, parameters: list[inspect.Parameter]) -> str:
    """The docstring with an entry for each parameter, in the signature's order."""
    introduction, rest = re.split(r"(?m)^(?=Returns$|Examples$)", inspect.cleandoc(docstring), maxsplit=1)
    summary, _, own_entries = introduction.partition(_PARAMETERS_HEADING)
    own_meanings = dict(re.findall(r"(?m)^(\w+)\n((?: {4}.*\n)+)", own_entries))
    entries = [_heading(each) + (own_meanings.get(each.name) or _shared_meaning(each.name)) for each in parameters]
    return f"{summary}{_PARAMETERS_HEADING}{''.join(entries)}\n{rest}"


def _heading(parameter: inspect.Parameter) -> str:
    heading = f"{parameter.name} : {parameter.annotation.removesuffix(' | None')}"
    if parameter.default is parameter.empty:
        return f"{heading}\n"
    return f"{heading}, optional\n" if parameter.default is None else f"{heading}, default {parameter.default!r}\n"


def _shared_meaning(name: str) -> str:
    option = OPTIONS[name]
    meaning = option.meaning + (f" See docs/{option.page}." if option.page else "")
    return "    " + meaning.replace(". ", ".\n    ") + "\n"
