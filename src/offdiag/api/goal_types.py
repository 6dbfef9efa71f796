"""Tells a type checker which result `choose_threshold` gives, without a second copy of its signature."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, ParamSpec, Protocol, cast, overload

from offdiag.results.handoff import Handoff
from offdiag.results.threshold import ThresholdChoice

Arguments = ParamSpec("Arguments")


class ByGoal(Protocol[Arguments]):
    # A goal that is known only at run time is taken to be an ordinary one.
    @overload
    def __call__(self, *arguments: Any, goal: Literal["coverage"], **keywords: Any) -> Handoff: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> ThresholdChoice: ...


def typed_by_goal(function: Callable[Arguments, ThresholdChoice | Handoff]) -> ByGoal[Arguments]:
    return cast("ByGoal[Arguments]", function)
