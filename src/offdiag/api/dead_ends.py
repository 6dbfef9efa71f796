"""Finds counts that cannot be reported, whatever rows follow. A tally refuses the batch that would bring it there.

Doubts that later rows could clear, such as a class that has not come yet, wait for the report.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed, option, quoted
from offdiag.inputs.coding import vocabulary
from offdiag.inputs.layout import Layout, model_of
from offdiag.inputs.options import Options
from offdiag.inputs.spans import for_types
from offdiag.metrics.grades import order_obstacle
from offdiag.metrics.kinds import Metric
from offdiag.metrics.registry import find
from offdiag.metrics.selection import input_obstacle
from offdiag.tally.state import State
from offdiag.tally.tasks import task_of


@dataclass(frozen=True)
class Seen:
    """The classes that some counts hold. They are followed only where the options limit them."""

    true: frozenset[Label] = frozenset()
    # Also those that are predicted, or that a categorical or a score column declares.
    every: frozenset[Label] = frozenset()
    orders: frozenset[tuple[Label, ...]] = frozenset()

    def __or__(self, other: Seen) -> Seen:
        return Seen(self.true | other.true, self.every | other.every, self.orders | other.orders)

    def plus(self, state: State, options: Options) -> Seen:
        """With this state's classes too."""
        layout = state.layout
        if layout is None or not limits_classes(layout, options):
            return self
        values = state.vocab["class"]
        if self.true.issuperset(values.tolist()) and state.orders <= self.orders:
            return self
        # Under `unknown`, neither an unused category nor a prediction makes a class.
        true, every = set(self.true), set(self.every).union(*(() if options.unknown else state.orders))
        every.update(label for model in layout.models for label in model.columns)
        for table in (table for name, table in state.tables.items() if name.startswith("cells")):
            codes = np.unique(table.keys["truth"])
            true.update(values[codes[codes >= 0]].tolist())
            for key in (key for key in table.keys if model_of(key) is not None and not options.unknown):
                codes = np.unique(table.keys[key])
                every.update(values[codes[codes >= 0]].tolist())
        return Seen(frozenset(true), frozenset(every | true), self.orders | state.orders)


def limits_classes(layout: Layout, options: Options) -> bool:
    """Whether a new class could be one too many."""
    if layout.multilabel or layout.spans:
        return False
    by_class = isinstance(options.prevalence, tuple) or (options.labels is None and options.names is not None)
    return by_class or _needs_two_classes(layout, options) is not None or any(x.ordinal for x in _metrics(options))


def check_inputs(state: State, options: Options) -> None:
    """Of a tally's first rows, which fix its inputs and the type of its labels."""
    if (layout := state.layout) is None:
        return
    if layout.spans:
        options = for_types(options)
    for metric in _metrics(options):
        if not layout.spans and not issubclass(task_of(layout), metric.suits):
            labels = "several labels" if layout.multilabel else "one label"
            raise InputError(f"{metric.name} does not apply to a task with {labels} a row.")
        if reason := input_obstacle(metric, layout, options):
            raise InputError(f"{metric.name} {reason}.")
    named = {options.positive, *dict(options.names or ())} - {None, *options.ignore}
    vocabulary([*state.vocab["class"][:1].tolist(), *named], "The labels, with the options,")
    if options.positive in options.ignore:
        remedy = f"Name the other with {option('positive')}."
        raise InputError(f"The positive class, {quoted(options.positive)}, is ignored. {remedy}")
    if len(scored := {model.columns[0] for model in layout.models if len(model.columns) == 1}) > 1:
        raise InputError(
            f"The models' scores speak for different classes ({listed(scored)}). Pass {option('positive')}."
        )
    if options.task == "multiclass" and (needs := _needs_two_classes(layout, options)):
        raise InputError(f"{needs} suits two classes, but {called('task')} is 'multiclass'. Drop one of the two.")


def check_classes(seen: Seen, layout: Layout, options: Options) -> None:
    named = {label for label, _ in options.names or ()}
    counted = set(options.labels or seen.every | named) - set(options.ignore)
    classes = sorted(counted | ({options.positive} - {None}), key=str)
    if len(classes) > 2 and (needs := _needs_two_classes(layout, options)):
        raise InputError(
            f"{needs} suits two classes, but these rows would make them {listed(classes)}. Correct the labels, or "
            f"count in a tally made for all the classes, or with {option('ignore')} for a true label that is none."
        )
    unnamed = seen.true - named - set(options.ignore)
    if unnamed and named and named == set(range(len(named))):
        raise InputError(
            f"{called('names')} does not say which belongs to {listed(sorted(unnamed, key=str))}. "
            f"Name every class, with {option('labels')} to fix their order."
        )
    if isinstance(options.prevalence, tuple):
        _check_shares(seen.true, dict(options.prevalence), two_classes=len(classes) <= 2)
    for metric in _metrics(options):
        if metric.ordinal and (reason := order_obstacle(classes, options, seen.orders)):
            raise InputError(f"{metric.name} {reason}.")


def _check_shares(true: frozenset[Label], shares: dict[Label, float], *, two_classes: bool) -> None:
    lacking = [label for label in sorted(true, key=str) if not shares.get(label)]
    # Of two classes, one may take what the other leaves.
    takes_the_rest = two_classes and len(shares) == len(lacking) == 1 and sum(shares.values()) < 1
    if lacking and not takes_the_rest:
        raise InputError(
            f"{called('prevalence')} gives no share to {listed(lacking)}. "
            f"Give each true class one above 0, or drop its rows with {option('ignore')}."
        )


def _needs_two_classes(layout: Layout, options: Options) -> str | None:
    if any(len(model.columns) == 1 for model in layout.models):
        return "One column of scores"
    if options.positive is not None:
        return option("positive", options.positive)
    return option("task", "binary") if options.task == "binary" else None


def _metrics(options: Options) -> list[Metric]:
    # A worker may count for a user's metric that only the process which reports has registered.
    return list(filter(None, map(find, options.metrics or ())))


def checked(state: State, options: Options) -> State:
    """The state, after making sure that it is no dead end."""
    check_whole(state, Seen().plus(state, options), options)
    return state


def check_whole(some: State, seen: Seen, options: Options) -> None:
    """The same check, from `some` of the rows and the classes `seen` in them all."""
    check_inputs(some, options)
    if some.layout is not None and limits_classes(some.layout, options):
        check_classes(seen, some.layout, options)
