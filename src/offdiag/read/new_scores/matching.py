"""Finds, among a table's columns, the scores that a calibration was fitted on. There is no truth to go by."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed, option, quoted, worded
from offdiag.inputs.containers import as_list, unwrap
from offdiag.inputs.options import Options
from offdiag.inputs.scores import match_names, names_class, names_negative_class
from offdiag.inputs.spelling import loosely
from offdiag.maps import ScoreMap
from offdiag.read.fields import columns_of, described, family, is_fractional, is_index, look_up
from offdiag.read.new_scores.lone_names import other_meaning
from offdiag.read.roles.labels import stated_by_class
from offdiag.read.roles.scores import affixes_of, holds_vectors
from offdiag.read.source import Column, Dataset
from offdiag.results.calibration import CalibrationResult

KIND_NAMES = {"proba": "probabilities", "logits": "logits", "scores": "scores", "confidence": "confidence"}
# One column, which may hold a list in each cell; or a column for each class.
Found = Column | dict[Label, Column]


@dataclass(frozen=True)
class Wanted:
    map: ScoreMap
    # What each of the map's classes is shown as, which a header may use too.
    names: Sequence[str]
    # The class of each column of a bare matrix, if the user gave them or the fit knows them.
    labels: Sequence[Any] | None
    # Whether they are for a calibration. If not, they are for a threshold of confidence.
    for_calibration: bool = True

    @classmethod
    def of(cls, fit: CalibrationResult, labels: Any) -> Wanted:
        return cls(fit.map, fit.names, fit.map.classes if fit.in_order else None).in_order_of(labels)

    def in_order_of(self, labels: Any) -> Wanted:
        if labels is None:
            return self
        wanted = replace(self, labels=as_list(unwrap(labels, "labels")))
        if wanted.lone:
            raise InputError(f"{wanted.fitted_on}, so {called('labels')} has no columns to put in order. Drop it.")
        wanted.order()
        return wanted

    def order(self) -> tuple[Label, ...]:
        """The class of each column that has no name."""
        if self.lone:
            return self.map.classes
        if self.labels is None:
            raise InputError(
                f"{self.fitted_on}, in columns that had names. These have none, so their order is unclear. "
                f"Pass {option('labels')} with the class of each column, in order."
            )
        if (order := self.classes_named(self.labels)) is None:
            raise InputError(f"{self.fitted_on}, but {called('labels')} lists {listed(self.labels)}.")
        return order

    @property
    def lone(self) -> bool:
        return len(self.map.classes) < 2

    @property
    def classes(self) -> tuple[Label, ...]:
        """Those that columns may be named for. Beside a lone probability may stand that of the negative class."""
        own = self.map
        beside = self.lone and own.task == "binary" and own.kind == "proba" and own.negative is not None
        return (own.negative, *own.classes) if beside else own.classes

    @property
    def fitted_on(self) -> str:
        own = self.map
        made = "The calibration was fitted" if self.for_calibration else "The threshold was chosen"
        what = f"{made} on {'one column of ' * self.lone}{KIND_NAMES[own.kind]}"
        return what + (f" for {listed(own.classes)}" if own.classes else "")

    @property
    def noun(self) -> str:
        return "fit" if self.for_calibration else "threshold"

    @property
    def verb(self) -> str:
        return "fit" if self.for_calibration else "choose"

    @property
    def how_to_name(self) -> str:
        return worded("columns=", option(self.map.kind))

    def classes_named(self, names: Sequence[Any]) -> tuple[Label, ...] | None:
        """The class of each name, if they are the fitted classes and no others."""
        if len(names) != len(self.classes):
            return None
        options = Options(names=tuple(zip(self.map.classes, self.names, strict=True)))
        return match_names(names, self.classes, options)


def find(dataset: Dataset, wanted: Wanted, given: Any) -> Found:
    if given is not None:
        if isinstance(given, str | list) and all(isinstance(name, str) for name in given):
            given = stated_by_class(given, dataset)
        named = look_up(given, [dataset], worded("columns", wanted.map.kind))
        if len(named) == 1 and wanted.lone and wanted.map.task == "binary":
            _check_given_class(next(iter(named)), wanted, stated=isinstance(given, Mapping))
        return _as_named(named, wanted)
    columns = [column for column in dataset.columns if not is_index(column, dataset)]
    numbered = [column.name for column in columns] == [f"column_{at}" for at in range(len(columns))]
    if len(columns) == 1:
        return _checked_lone(columns[0], wanted)
    if numbered or not any(column.named for column in columns):
        return by_position(columns, wanted)
    numeric = [c for c in columns if c.storage in ("text", "number") and (c.numbers or not c.filled)]
    candidates: list[Found] = [*_families(numeric, wanted)]
    if not candidates and wanted.lone:
        candidates += _lone_columns(numeric, wanted)
    elif not candidates:
        candidates += [column for column in columns if holds_vectors(column)]
    suited = [found for found in candidates if _roles(found) == {wanted.map.kind}]
    candidates = suited or [found for found in candidates if any(map(is_fractional, columns_of(found)))] or candidates
    if len(candidates) > 1:
        shown = "; ".join(map(described, candidates[:4]))
        raise InputError(f"Several columns could be the scores: {shown}. Choose with {wanted.how_to_name}.")
    if not candidates:
        raise InputError(
            f"{wanted.fitted_on}, but the columns of {dataset.name} are {listed([c.key for c in columns], 12)}. "
            f"Other classes need a {wanted.noun} of their own. If only the names differ, rename the columns or "
            f"give {wanted.how_to_name}."
        )
    _check_kind(candidates[0], wanted)
    if isinstance(candidates[0], Column):
        _check_not_confidence(candidates[0], columns, wanted)
        return _checked_lone(candidates[0], wanted)
    return candidates[0]


def by_position(columns: Sequence[Column], wanted: Wanted) -> Found:
    check_width(len(columns), wanted)
    return dict(zip(wanted.order(), columns, strict=True))


def check_width(width: int, wanted: Wanted) -> None:
    if width != max(1, len(wanted.map.classes)):
        raise InputError(
            f"{wanted.fitted_on}, but the new scores have {width:,} for each row. Give them in the form that it was "
            f"{'fitted' if wanted.for_calibration else 'chosen'} on, or {wanted.verb} again."
        )


def _check_given_class(key: Any, wanted: Wanted, *, stated: bool) -> None:
    """`key` is the class that the user `stated` for a lone column, or else the column's name."""
    own = wanted.map
    if any(names_class(str(key), label) for label in (own.positive, wanted.names[0])):
        return
    if stated and key != own.positive:
        raise InputError(f"{wanted.fitted_on}, but the column is given for {quoted(key)}. Give that of its own class.")
    if not stated and own.negative is not None and key != "0" and names_class(key, own.negative):
        raise InputError(
            f"{wanted.fitted_on}, but {quoted(key)} is named for the other class. If the name misleads, rename it."
        )


def _as_named(found: dict[Any, Column], wanted: Wanted) -> Found:
    columns = list(found.values())
    if len(columns) == 1:
        return columns[0]
    if classes := wanted.classes_named(list(found)):
        return dict(zip(classes, columns, strict=True))
    if not any(column.named for column in columns):
        return by_position(columns, wanted)
    remedy = worded("Give columns= as a dict from each class to its column", "Rename them")
    raise InputError(f"{wanted.fitted_on}, but the columns {listed(found)} do not name just those. {remedy}.")


def _families(numeric: list[Column], wanted: Wanted) -> list[dict[Label, Column]]:
    """Each set of columns that names every class, bare or with one prefix and suffix."""
    if len(wanted.classes) < 2:
        return []
    exact = dict(zip(wanted.names, wanted.map.classes, strict=True)) | {str(x): x for x in wanted.classes}
    truths = {str(int(x)): x for x in wanted.classes if isinstance(x, bool)}
    rough = {loosely(text): label for text, label in exact.items()} | truths
    affixes = {affix for column in numeric if column.named for affix in affixes_of(column.name, set(rough))}
    found = []
    for prefix, suffix in sorted(affixes):
        members = family(numeric, prefix, suffix)
        labels = {key: exact.get(key, rough.get(loosely(key))) for key in members}
        own = {labels[key]: column for key, column in members.items() if labels[key] is not None}
        if len(own) < len(wanted.classes):
            continue
        others = [
            c for c in members.values() if c not in own.values() and (is_fractional(c) or c.role.role == "logits")
        ]
        _check_no_other_class([c for c in others if prefix + suffix or c.role.role is None], own, wanted)
        found.append(own)
    return found


def _check_no_other_class(others: list[Column], own: dict[Label, Column], wanted: Wanted) -> None:
    """Probabilities that add up to 1 show by themselves that no class is left out."""
    if others and not (wanted.map.kind == "proba" and wanted.map.task != "multilabel"):
        raise InputError(
            f"{wanted.fitted_on}, and {described(tuple(others))} may be for another class, which would need a new "
            f"{wanted.noun}. If not, name the scores ({described(own)}) with {wanted.how_to_name}."
        )


def _lone_columns(numeric: list[Column], wanted: Wanted) -> list[Column]:
    own = wanted.map
    for_class = [c for c in numeric if own.classes and names_class(c.name, own.classes[0])]
    by_role = [c for c in numeric if c.role.role in KIND_NAMES or c.name == "p"]
    return list(dict.fromkeys([*for_class, *by_role]))


def _checked_lone(column: Column, wanted: Wanted) -> Column:
    _check_kind(column, wanted)
    check_lone_name(column.name if column.named else None, wanted, f"give it as {wanted.how_to_name}")
    return column


def check_lone_name(name: Any, wanted: Wanted, remedy: str) -> None:
    """`remedy` is how to use the column all the same."""
    if not wanted.lone or not isinstance(name, str):
        return
    _check_not_negative(name, wanted)
    if meaning := other_meaning(name, wanted.map, "".join(wanted.names)):
        raise InputError(
            f"{wanted.fitted_on}, but by its name {quoted(name)} may be {meaning}. If the name misleads, {remedy}."
        )


def _check_not_negative(name: str, wanted: Wanted) -> None:
    own = wanted.map
    # A column that pandas calls 0 is only the first.
    if own.task != "binary" or name == "0":
        return
    if any(names_class(name, label) for label in (own.positive, wanted.names[0])):
        return
    words = re.findall(r"[^\W_]+", name.casefold())
    # A number in a longer name, as in "model_0_prob", need not be a class.
    mentioned = isinstance(own.negative, str) and own.negative.casefold() in words
    named = own.negative is not None and names_class(name, own.negative)
    if named or mentioned or names_negative_class(name) or {"not", "neg", "negative"}.intersection(words):
        raise InputError(
            f"{wanted.fitted_on}, but {quoted(name)} seems named for the other class. If the name misleads, rename it."
        )


def _check_not_confidence(scores: Column, columns: list[Column], wanted: Wanted) -> None:
    """The probability of whichever class was predicted is never under a half, even where that is the negative one."""
    own = wanted.map
    if not wanted.lone or own.kind != "proba" or own.negative is None or names_class(scores.name, own.positive):
        return
    predictions = [column for column in columns if column.role.role == "pred"]
    some_negative = any(str(own.negative) in column.filled for column in predictions)
    if some_negative and scores.numbers and min(scores.numbers) > 0.5:
        raise InputError(
            f"{wanted.fitted_on}, but {quoted(scores.key)} is above 0.5 even where {quoted(own.negative)} is "
            f"predicted, so it may be a confidence. If it is not, name it with {wanted.how_to_name}."
        )


def _roles(found: Found) -> set[str | None]:
    return {column.role.role for column in columns_of(found)}


def _check_kind(found: Found, wanted: Wanted) -> None:
    """A name such as `score` says too little to contradict the fit."""
    own = wanted.map.kind
    for kind in ("proba", "logits", "confidence"):
        alike = kind == own or (own, kind) == ("confidence", "proba") or own == "scores"
        if _roles(found) == {kind} and not alike:
            raise InputError(
                f"{wanted.fitted_on}, but by name {described(found)} would be {KIND_NAMES[kind]}. "
                f"{wanted.verb.capitalize()} on that kind of score; or if the name misleads, give it as "
                f"{wanted.how_to_name}."
            )
