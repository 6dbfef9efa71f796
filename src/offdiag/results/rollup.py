"""Rolls a result up: settles the groups, and what each option means among them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypedDict

import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed, option, quoted, suggestion, worded
from offdiag.inputs.coding import Unranked, encode, vocabulary
from offdiag.inputs.hierarchy import check_groups_differ, groups_of
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import natural_key
from offdiag.metrics import lookup, selection
from offdiag.results.confusion import only_ranks
from offdiag.tally.classes import Classes, classes_of
from offdiag.tally.rollup import RolledClasses, Rollup, scored_models
from offdiag.tally.sample import Sample

if TYPE_CHECKING:
    from offdiag.results.report import RowSource

ONLY_PROBABILITIES = "Only unbinned probabilities or logits for every class, with one label a row, can be summed."


class GroupOptions(TypedDict, total=False):
    """The options of `od.evaluate` that can be given anew, for the groups."""

    labels: Iterable[Label] | None
    names: Mapping[Any, str] | Iterable[str] | None
    positive: Label
    exclude: Label | Iterable[Label]
    class_weight: Mapping[Any, float] | Iterable[float] | None
    prevalence: Mapping[Any, float] | Iterable[float] | Literal["balanced"] | None
    costs: Any
    metrics: str | Iterable[str] | None


@dataclass(frozen=True)
class FineRows:
    """The source of a roll-up. Its rows hold the fine classes, so only `chunks_behind` may read it."""

    source: RowSource

    def __call__(self) -> NoReturn:
        raise InputError("This needs the rows of the report that was rolled up. Use that one, or evaluate the groups.")

    def __getattr__(self, name: str) -> Any:
        if name in ("only_on_request", "splits_answers", "splits_changes"):
            return getattr(self.source, name)
        raise AttributeError(name)


def checked_changes(given: Mapping[str, Any]) -> dict[str, Any]:
    for name in given.keys() - GroupOptions.__annotations__:
        raise TypeError(f"rollup has no option {name!r}. {suggestion(name, GroupOptions.__annotations__)}")
    checked = Options.of(**given)
    return {name: getattr(checked, name) for name in given}


def rolled_up(
    fine: Sample, source: RowSource | None, hierarchy: Any, separator: str | None, changes: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments of the coarser result. `changes` holds checked options for the groups."""
    from offdiag.results.report import checked_classes

    _check_exact(fine)
    groups = _groups(fine, hierarchy, separator)
    if changes.get("labels") is None:
        # A class that is its own group was checked when it was counted.
        check_groups_differ(group for at, group in enumerate(groups) if group != fine.classes.label(at))
    coded = encode(vocabulary(groups, "The roll-up's groups"), "The roll-up's groups")
    labels = _ordered(fine, coded.values[coded.codes].tolist(), changes.get("labels"))
    every = np.sort(vocabulary(labels, "The roll-up's groups, with labels,"))
    as_counted = replace(fine.options, prevalence=None, metrics=None)
    rollup = Rollup(fine.state, fine.classes, as_counted, every, every.searchsorted(coded.values)[coded.codes], labels)
    state = rollup.coarse_state()
    options = replace(_carried(fine, groups, changes), **{**changes, "labels": labels})
    notes = [*fine.classes.notes, *_score_notes(rollup), *_option_notes(fine.options, options)]
    plain = Sample(state, classes_of(state, options), options, fine.models)
    if lost := [name for name in options.metrics or () if selection.obstacle(lookup(name), plain)]:
        if "metrics" in changes:
            raise _cannot_give(lost[0], plain, rollup)
        options = replace(options, metrics=tuple(name for name in options.metrics or () if name not in lost) or None)
        notes.append(f"The roll-up cannot give {listed(lost)}.")
    checked = checked_classes(state, options, fine.models)
    classes = RolledClasses.of(replace(checked, notes=list(dict.fromkeys(notes))), rollup)
    return {"state": state, "options": options, "classes": classes, "source": source and FineRows(source)}


def _cannot_give(name: str, coarse: Sample, rollup: Rollup) -> InputError:
    if lookup(name).needs != "labels" and not all(scored_models(rollup).values()):
        return InputError(f"{name} needs scores, which this roll-up leaves out. {ONLY_PROBABILITIES}")
    return InputError(f"{name} {selection.obstacle(lookup(name), coarse)}.")


def _check_exact(fine: Sample) -> None:
    if fine.classes.task == "correct":
        raise InputError("A roll-up needs the classes, and only right or wrong is known.")
    if fine.classes.task not in ("binary", "multiclass", "multilabel"):
        raise InputError(
            f"The counts of {option('task', fine.classes.task)} cannot be rolled up, since merging types changes "
            "which spans match. Rename the types in the input."
        )
    if fine.state.sets is not None and (fine.options.ignore or fine.state.sets.unknown is not None):
        raise InputError(
            "Label sets with ignored or unknown labels cannot be rolled up, since a group's truth may then be unknown. "
            "Merge the labels in the input."
        )
    if any(model.predictions == "absent" for model in fine.layout.models):
        raise only_ranks("and a roll-up merges predictions")


def _groups(fine: Sample, hierarchy: Any, separator: str | None) -> list[Label]:
    """The group of each class. An ignored class that was predicted joins none, and stays a wrong answer."""
    classes, options = fine.classes, fine.options
    named = {classes.label(at): classes.name(at) for at in range(classes.real)}
    counted = {label: name for label, name in named.items() if label not in options.ignore}
    found = dict(zip(counted, groups_of(hierarchy, counted, separator, options.labels), strict=True))
    taken = set(found.values())
    textual = any(isinstance(group, str) for group in taken)
    for label in named.keys() - counted.keys():
        found[label] = own = named[label] if textual else label
        if textual and own in taken:
            found[label] = f"{own} (ignored)"
        elif own in taken or isinstance(own, str) != textual:
            raise InputError(f"The ignored class {quoted(label)} cannot stand beside these groups. Name them in words.")
    return [found[label] for label in named]


def _ordered(fine: Sample, groups: list[Label], given: tuple[Label, ...] | None) -> tuple[Label, ...]:
    """Groups in words follow their classes, if those were put in order. That does not make them grades."""
    distinct = list(dict.fromkeys(groups))
    if given is not None:
        ignored = [group for at, group in enumerate(groups) if fine.classes.label(at) in fine.options.ignore]
        if unlisted := [group for group in distinct if group not in given and group not in ignored]:
            raise InputError(f"The roll-up has the groups {listed(unlisted)}, which {called('labels')} does not list.")
        return (*given, *(group for group in ignored if group not in given))
    declared = (fine.options.labels or fine.state.orders) and isinstance(distinct[0], str)
    return Unranked(distinct if declared else sorted(distinct, key=natural_key))


def _carried(fine: Sample, groups: list[Label], changes: Mapping[str, Any]) -> Options:
    """The options that mean the same among the groups."""
    options, classes = fine.options, fine.classes
    if options.prevalence is not None and "prevalence" not in changes:
        remedy = worded("Pass prevalence= to rollup: a mix of the groups, or None", "Give --prevalence for the groups")
        raise InputError(f"{called('prevalence')} sets a mix of the fine classes, which a roll-up merges. {remedy}.")
    stays_binary = classes.positive is not None and groups.count(groups[classes.positive]) == 1
    return replace(
        options,
        labels=None,
        names=None,
        positive=groups[classes.positive or 0] if stays_binary else None,
        ignore=tuple(group for at, group in enumerate(groups) if classes.label(at) in options.ignore),
        exclude=() if "exclude" in changes else _excluded(classes, options, groups),
        class_weight=None,
        costs=options.costs if fine.task.decides_each_label else None,
        task=None if changes.get("positive") is not None else options.task,
        threshold=None,
        extract=None,
        bins=None,
    )


def _excluded(classes: Classes, options: Options, groups: list[Label]) -> tuple[Label, ...]:
    positions = {classes.find(label) for label in options.exclude}
    excluded = {groups[at] for at in positions}
    if split := {group for at, group in enumerate(groups) if group in excluded and at not in positions}:
        remedy = worded("Pass exclude= to rollup: the groups to leave out, or []", "Give --exclude for the groups")
        raise InputError(f"{called('exclude')} names only some classes of {listed(sorted(split, key=str))}. {remedy}.")
    return tuple(sorted(excluded, key=repr))


def _score_notes(rollup: Rollup) -> Iterator[str]:
    scored = scored_models(rollup)
    if any(scored.values()):
        yield (
            "A group's probability is the sum of its classes'. The prediction is the group of the predicted class, "
            "which is not always the likeliest group."
        )
    if lost := [name for name, kept in scored.items() if not kept]:
        whose = f" of {listed(lost)}" * (len(lost) < len(scored))
        yield f"The roll-up leaves out the scores{whose} and their metrics. {ONLY_PROBABILITIES}"


def _option_notes(fine: Options, coarse: Options) -> Iterator[str]:
    for name in ("class_weight", "costs"):
        if getattr(fine, name) is not None and getattr(coarse, name) is None:
            yield f"The roll-up leaves out {called(name)}, which is about the fine classes. Give it for the groups."
