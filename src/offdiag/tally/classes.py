"""The classes of a finished tally: their order, names and part in the averages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from offdiag.arrays import Array, Label, object_array
from offdiag.errors import InputError, called, listed, option, quoted, suggestion, worded
from offdiag.inputs.assumptions import ASSUMED_COLUMNS
from offdiag.inputs.coding import MISSING, NEGATIVE, is_text, plain_label, vocabulary
from offdiag.inputs.extraction import WHOLE_WORDS, extractor
from offdiag.inputs.layout import Layout, of_model
from offdiag.inputs.options import ByLabel, Options, TaskName
from offdiag.inputs.scores import columns_do_not_fit, default_positive
from offdiag.inputs.spans import for_types
from offdiag.inputs.spelling import natural_key
from offdiag.lazy import cached_property
from offdiag.shortening import short_forms, width
from offdiag.tally.mask_misreadings import is_black_and_white
from offdiag.tally.misreadings import check_classes
from offdiag.tally.runs import check_runs
from offdiag.tally.score_misreadings import leaves_room_for_more
from offdiag.tally.span_counting import check_span_types
from offdiag.tally.state import State
from offdiag.tally.verdicts import check_invalid_answers, check_judged

NAME_WIDTH = 40

NO_PREDICTION = "(none)"
_AS_NUMBER: dict[str, Label] = {"-1": -1, "0": 0, "1": 1, "false": 0, "true": 1}
# "correct" where only right or wrong is known.
Kind = TaskName | Literal["correct"]


@dataclass(frozen=True)
class Classes:
    # In display order. Where missing predictions count as misses, a last label, None, collects them.
    labels: Array
    task: Kind
    # From the state's class codes, NEGATIVE and MISSING included, to positions in `labels`. None if the same.
    lookup: Array | None
    names: dict[Label, str]
    # Whether each class may enter the averages.
    included: Array
    # The positive class of a binary task. It need not occur.
    positive_label: Label
    # Doubts about how the labels were read.
    notes: Sequence[str] = ()
    # The class that `extract` found in each wordy answer.
    extracted: Mapping[Label, Label] = field(default_factory=dict)
    # The models whose confidence shows that they choose among more classes than two, or is no probability.
    beyond_two: Sequence[int] = ()
    numbers_are_text: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def real(self) -> int:
        """How many there are, less the one that collects missing predictions. Right and wrong are no classes."""
        if self.task == "correct":
            return 0
        return len(self) - (len(self) > 0 and self.labels[-1] is None)

    @cached_property
    def position(self) -> dict[Label, int]:
        return {label: at for at, label in enumerate(self.labels.tolist())}

    @property
    def positive(self) -> int | None:
        return None if self.positive_label is None else self.position.get(self.positive_label)

    def label(self, index: int) -> Label:
        label: Label = self.labels.item(index)
        return label

    def name(self, index: int) -> str:
        label = self.labels.item(index)
        return NO_PREDICTION if label is None else self.names.get(label, str(label))

    def short_name(self, index: int) -> str:
        """For a sentence. It stays unlike that of any other class."""
        name = self.name(index)
        return name if width(name) <= NAME_WIDTH else self._short_forms[name]

    @cached_property
    def _short_forms(self) -> dict[str, str]:
        return short_forms(map(self.name, range(len(self))), NAME_WIDTH)

    def find(self, wanted: Any) -> int:
        """The position of a class, given its label or its display name."""
        label = plain_label(wanted, "The class")
        if self.task == "correct":
            raise InputError(f"There is no class {quoted(wanted)}: only right or wrong is known.")
        # Beside answers in words, numbered classes are held as text.
        for spelt in () if label is None else (label, str(label)) if self.numbers_are_text else (label,):
            if spelt in self.position:
                return self.position[spelt]
        for owner, name in self.names.items():
            if name == label and owner in self.position:
                return self.position[owner]
        choices = [self.names.get(label, label) for label in self.labels[: min(self.real, 5000)].tolist()]
        raise InputError(f"There is no class {quoted(wanted)}. {suggestion(wanted, choices)}")

    def spread(self, name: str, pairs: ByLabel[float], default: float, needed: Array) -> Array:
        """A per-class option as an array. Unknown keys are refused if a needed class then has none."""
        values, named = np.full(len(self), default), np.zeros(len(self), bool)
        for label, value in pairs:
            if label in self.position:
                values[self.position[label]], named[self.position[label]] = value, True
        strays = [label for label, _ in pairs if label not in self.position]
        if strays and (needed & ~named).any():
            raise InputError(
                f"{called(name)} names {listed(strays)}, but not {listed(self.labels[needed & ~named])}. "
                f"Pass {worded('a mapping from each class', 'CLASS=NUMBER for each class')}, "
                f"or {option('labels')} to fix the order."
            )
        return values


def classes_of(state: State, options: Options) -> Classes:
    layout = state.layout
    if layout is None:
        gone = sum(state.dropped.values())
        raise InputError(f"There are no rows to evaluate{f': all {gone:,} were dropped' if gone else ''}.")
    if layout.has_runs:
        check_runs(state)
    if layout.judged:
        check_judged(state, options)
    if layout.marked:
        return _right_and_wrong(state)
    seen = _seen(state, layout)
    if layout.spans:
        options = for_types(options)
    notes = check_span_types(state, options) if layout.spans else check_classes(state, options)
    _check_assumed_columns(state, layout, options)
    unknown = _unknown(state, layout, options, seen) if options.unknown else np.zeros(0, int)
    seen[unknown] = False
    labels, lookup = _labels_and_lookup(state, layout, options, seen)
    task, positive = _task(labels, layout, options)
    extracted = _extracted(state, unknown, labels, options)
    if lookup is not None and extracted:
        lookup[list(extracted)] = list(extracted.values())
    if extracted:
        unknown = np.setdiff1d(unknown, list(extracted)).astype(int)
    if len(unknown) and not extracted and options.extract not in (None, WHOLE_WORDS):
        words = option("extract", WHOLE_WORDS)
        notes = [*notes, f"The pattern {quoted(options.extract)} found a class in no answer. Check it, or try {words}."]
    if layout.judged:
        check_invalid_answers(state, options, labels.tolist(), state.vocab["class"][unknown])
    seen[MISSING] |= len(unknown) > 0
    if seen[NEGATIVE] and lookup is not None:
        lookup[NEGATIVE] = negative_class(labels, positive, options)
    if seen[MISSING] and lookup is not None:
        lookup[MISSING] = lookup[unknown] = len(labels)
        labels = object_array([*labels.tolist(), None])
    included = np.ones(len(labels), bool)
    included[-1:] = not seen[MISSING]
    found = {state.vocab["class"][code]: labels.item(at) for code, at in extracted.items()}
    beyond_two = [at for at in range(len(layout.models)) if len(labels) == 2 and leaves_room_for_more(state, at)]
    names, as_text = dict(options.names or ()), bool(options.unknown)
    classes = Classes(labels, task, lookup, names, included, positive, notes, found, beyond_two, as_text)
    for label in options.ignore:
        if label in classes.position:
            included[classes.position[label]] = False
    for label in options.exclude:
        included[_excluded(classes, label)] = False
    if not np.count_nonzero(included):
        raise InputError("No class is left to evaluate: each is excluded or ignored, or no row has a label.")
    return classes


def _right_and_wrong(state: State) -> Classes:
    lookup = np.array([*state.vocab["class"].tolist(), 0, 0], np.int32)
    return Classes(np.array([False, True]), "correct", lookup, {}, np.array([False, True]), None)


def _extracted(state: State, strays: Array, labels: Array, options: Options) -> dict[int, int]:
    """For the code of each answer that names one class, the position of that class."""
    if not options.extract or not is_text(state.vocab["class"]):
        return {}
    positions = {label: at for at, label in enumerate(labels.tolist())}
    spellings: dict[str, Label] = {name: positions[x] for x, name in options.names or () if x in positions}
    find = extractor(options.extract, spellings | {str(label): at for label, at in positions.items()})
    found = zip(strays.tolist(), map(find, state.vocab["class"][strays]), strict=True)
    return {code: int(at) for code, at in found if at is not None}


def _labels_and_lookup(state: State, layout: Layout, options: Options, seen: Array) -> tuple[Array, Array | None]:
    values, occurs = state.vocab["class"], seen[:-2]
    scored = [label for model in layout.models for label in model.columns]
    plain = not (options.labels or options.names or state.orders or scored or options.positive is not None)
    if plain and not is_text(values):
        # Numbers are already in order, which saves a loop over what may be millions of classes.
        gapless = np.count_nonzero(occurs) == len(occurs) and not seen[MISSING]
        return values[occurs], None if gapless else np.cumsum(seen, dtype=np.int32) - 1
    labels = vocabulary(_ordered(values[occurs].tolist(), scored, state, options), "The labels, with the options,")
    position = {label: at for at, label in enumerate(labels.tolist())}
    return labels, np.array([*(position.get(label, 0) for label in values.tolist()), 0, 0], np.int32)


def _seen(state: State, layout: Layout) -> Array:
    """Whether each class code occurs, with NEGATIVE and MISSING at the end."""
    seen = np.zeros(len(state.vocab["class"]) + 2, bool)
    if layout.spans:
        seen[:-2] = True
        return seen
    if state.sets is not None:
        seen[state.sets.members] = True
        return seen
    for at, model in enumerate(layout.models):
        cells = state.table("cells", at)
        assert cells is not None
        true = cells.occurring("truth", len(seen))
        # Beside a judge, a negative code marks a row with no true label.
        seen[: -2 if layout.judged else None] |= true[: -2 if layout.judged else None]
        if model.predictions != "absent":
            seen |= cells.occurring(of_model("pred", at), len(seen))
    return seen


def _labelled(truth: Array, layout: Layout) -> Array:
    return truth[truth >= 0] if layout.judged else truth


def _unknown(state: State, layout: Layout, options: Options, seen: Array) -> Array:
    """The codes of the predictions that are no class."""
    values, cells = state.vocab["class"].tolist(), state.table("cells", 0)
    assert cells is not None
    true = options.labels or [values[code] for code in np.unique(_labelled(cells.keys["truth"], layout)).tolist()]
    known = {*true, options.positive, *(label for model in layout.models for label in model.columns)}
    return np.array([code for code in seen[:-2].nonzero()[0] if values[code] not in known], int)


def _check_assumed_columns(state: State, layout: Layout, options: Options) -> None:
    """A stream's unnamed score columns were taken for the classes 0, 1, 2..., so each of those must have occurred."""
    for at, model in enumerate(layout.models if ASSUMED_COLUMNS in state.assumptions else ()):
        cells = state.table("cells", at)
        assert cells is not None
        names = ["truth", *([of_model("pred", at)] if model.predictions == "given" else [])]
        codes = np.concatenate([cells.keys[name] for name in names])
        codes = codes[codes >= 0] if state.sets is None else state.sets.take(codes).members
        occurring = state.vocab["class"][np.unique(codes)].tolist()
        if len(model.columns) > 1 and set(model.columns) - {*occurring, *options.ignore}:
            raise columns_do_not_fit(model.kind or "", len(model.columns), occurring)


def _ordered(seen: list[Label], scored: list[Label], state: State, options: Options) -> list[Label]:
    named = [label for label, _ in options.names or ()]
    if named:
        _check_names(set(named), options.labels or seen, options)
    declared = list(options.labels or agreed_order(state.orders))
    if options.labels is None:
        if options.unknown or options.ignore:
            met = set(seen)
            declared = [label for label in declared if label in met or not (options.unknown or label in options.ignore)]
        seen = seen + [label for label in named + scored if label not in options.ignore]
    if options.positive is not None and len({*declared, *seen} - {*options.ignore}) < 2:
        seen = [*seen, options.positive]
    known = set(declared)
    rest = [label for label in dict.fromkeys(seen) if label not in known]
    vocabulary(declared + rest, "The labels, with the options,")
    counted = [label for label in declared + rest if label not in options.ignore]
    if len(counted) == 1 and scored:
        # Scores imply a second class, even where no row has it.
        other = next((label for label in scored if label != counted[0]), _opposite(counted[0]))
        if other not in declared + rest:
            rest.append(other)
    return declared + sorted(rest, key=natural_key)


def _opposite(label: Label) -> Label:
    if isinstance(label, str):
        return f"not {label}"
    return not label if isinstance(label, bool) else int(not label)


def negative_class(labels: Array, positive: Label, options: Options) -> int:
    """The position of a binary task's other class. It is an ignored one only if no other is left."""
    others = [
        (label in options.ignore, at) for at, label in enumerate(labels.tolist()) if label not in (positive, None)
    ]
    return min(others)[1]


def _check_names(named: set[Label], classes: Sequence[Label], options: Options) -> None:
    """A class may lack a name, unless the names came as a list or some match no class: they may then be shifted."""
    unnamed = [label for label in classes if label not in named and label not in options.ignore]
    if unnamed and (named == set(range(len(named))) or named - {*classes, *options.ignore}):
        pairs = worded("a mapping from each label to its name", "LABEL=NAME for each label")
        raise InputError(
            f"{called('names')} does not say which belongs to {listed(unnamed)}. Pass {pairs}, "
            f"or {option('labels')} to fix the order."
        )


def agreed_order(orders: frozenset[tuple[Label, ...]]) -> Sequence[Label]:
    """The categorical order that holds all the others, or else natural order over all their categories."""
    longest = max(orders, key=len, default=())
    for order in orders:
        remaining = iter(longest)
        if not all(label in remaining for label in order):
            return sorted({label for order in orders for label in order}, key=natural_key)
    return longest


def _task(labels: Array, layout: Layout, options: Options) -> tuple[TaskName, Label]:
    if layout.spans:
        return "spans", None
    if layout.multilabel:
        return "multilabel", None
    # Whether there are more than two is all that matters here, so the first few will do.
    counted = [label for label in labels[: 7 + len(options.ignore)].tolist() if label not in options.ignore]
    scored = {model.columns[0] for model in layout.models if len(model.columns) == 1}
    if len(scored) > 1:
        raise InputError(
            f"The models' scores speak for different classes ({listed(scored)}). Pass {option('positive')}."
        )
    positive = next(iter(scored), options.positive)
    if positive is not None and len(counted) <= 2 and options.task != "multiclass":
        if positive in options.ignore:
            remedy = f"Name the other with {option('positive')}."
            raise InputError(f"The positive class, {quoted(positive)}, is ignored. {remedy}")
        if positive not in counted:
            hint = suggestion(positive, counted)
            raise InputError(f"{called('positive')} is {quoted(positive)}, which is no class. {hint}")
        return "binary", positive
    if positive is not None or (options.task == "binary" and len(counted) > 2):
        given = option("task", "binary") if positive is None else called("positive")
        needs = "One column of scores" if scored else given
        found = f"{called('task')} is 'multiclass'" if len(counted) <= 2 else f"the classes are {listed(labels)}"
        raise InputError(f"{needs} suits two classes, but {found}. A report gives each class's own results.")
    if len(counted) > 2 or options.task == "multiclass":
        return "multiclass", None
    if layout.image_key and is_black_and_white(set(counted)):
        return "binary", 255
    if options.unknown:
        # Beside answers in words, 0 and 1 are held as text.
        numbers = {_AS_NUMBER.get(str(label).lower(), label): label for label in counted}
        return "binary", numbers.get(default_positive(list(numbers)), default_positive(counted))
    return "binary", default_positive(counted)


def _excluded(classes: Classes, label: Label) -> int:
    try:
        return classes.find(label)
    except InputError as error:
        remedy = f"If it is a class that these rows lack, list it in {option('labels')}."
        raise InputError(f"{called('exclude')}: {error} {remedy}") from None
