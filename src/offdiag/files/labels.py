"""The labels that cells spell. The truth and the predictions are read together, so that they agree."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from offdiag.arrays import Array, Label, object_array
from offdiag.errors import InputError, listed, quoted
from offdiag.files import cells
from offdiag.files.table import Column, Reading
from offdiag.inputs.options import Options

_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")
_CLASSES_WORTH_MATCHING = 50_000
_FEW_CLASSES = 200
_WITH_POINT = re.compile(r"-?(0|[1-9][0-9]{0,30})\.0+")


class Spelling:
    """Turns text into labels: integers or booleans if every text is one, else text."""

    def __init__(self, texts: Iterable[str], *, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        present = {text for text in texts if not self._is_empty(text)}
        filled = {text for text in present if not cells.is_missing_number(text)}
        booleans = {text for text in filled if text.lower() in cells.BOOLEANS}
        wholes = {cells.whole(text) for text in filled - booleans}
        self._numeric = bool(filled) and all(cells.number(text) is not None for text in filled - booleans)
        self._type: type = str
        if self._numeric and None not in wholes and (not booleans or wholes <= {0, 1}):
            self._type = int if wholes else bool

    @classmethod
    def of_labels(cls, labels: Sequence[Label]) -> Spelling:
        """The spelling of labels that already have a type, in which "1" is text."""
        return cls(() if labels and isinstance(labels[0], str) else map(str, labels))

    @staticmethod
    def _is_empty(text: str) -> bool:
        return not text or (text[0] == "#" and bool(_SPREADSHEET_ERROR.fullmatch(text)))

    def label(self, text: str) -> Label:
        if self._is_empty(text) or (self._numeric and cells.is_missing_number(text)):
            return None
        if self._type is not str and (value := cells.BOOLEANS.get(text.lower(), cells.whole(text))) is not None:
            return bool(value) if self._type is bool and value in (0, 1) else value
        if _WITH_POINT.fullmatch(text):
            return text.partition(".")[0]
        return _folded(text) or text if self._ignore_case else text

    def given(self, label: Label) -> Label:
        """A label that the user gave, in the file's own type: `--positive 1` is the class 1."""
        found = self.label(cells.plain(str(label)))
        return label if found is None else found

    def respelled(self, options: Options) -> Options:
        label = self.given

        def keys(pairs: Any) -> Any:
            if not isinstance(pairs, tuple) or not pairs or not isinstance(pairs[0], tuple):
                return pairs
            return {label(key): value for key, value in pairs}

        costs = {key if isinstance(key, str) else tuple(map(label, key)): x for key, x in options.costs or ()}
        # `ignore` may name a class of another type, such as "void" among numbers.
        changes = {
            "labels": options.labels and list(map(label, options.labels)),
            "positive": None if options.positive is None else label(options.positive),
            "ignore": list(map(label, options.ignore)),
            "exclude": list(map(label, options.exclude)),
            "costs": costs or None,
        } | {name: keys(getattr(options, name)) for name in ("names", "threshold", "class_weight", "prevalence")}
        return replace(options, labels=None).changed(**changes)


class Vocabulary:
    """What each distinct cell of the label columns stands for: a label, a list of labels, or None."""

    def __init__(
        self, texts: Mapping[Column, Sequence[str]], truth: Column | None, reading: Reading, options: Options
    ) -> None:
        self.notes: list[str] = []
        plain = {column: list(map(cells.plain, found)) for column, found in texts.items()}
        parsed = self._parse_lists(plain, reading, options)
        if truth is not None and options.task != "multilabel":
            _check_not_sequences(truth, parsed[truth])
        atoms = {column: set(_flat(found)) for column, found in parsed.items()}
        _check_repeated_header(atoms)
        declared = [cells.plain(str(label)) for label in options.labels or ()]
        everything = set().union(*atoms.values(), declared)
        self.spelling = Spelling(everything, ignore_case=reading.ignore_case)
        label = {text: self.spelling.label(text) for text in everything}
        self.values = {column: _meanings(found, label) for column, found in parsed.items()}
        self.classes = {column: {label[text] for text in found} - {None} for column, found in atoms.items()}
        self.all_classes: set[Label] = set().union(*self.classes.values())
        if truth is not None and options.labels is None:
            for column in self.classes.keys() - {truth}:
                _check_like_with_like(truth, self.classes[truth], column, self.classes[column])
                _check_same_spelling(self.classes[truth], self.classes[column])
            said = {label for column, found in self.classes.items() if column != truth for label in found}
            self.notes += _near_twins(self.classes[truth], said)

    def _parse_lists(
        self, plain: Mapping[Column, list[str]], reading: Reading, options: Options
    ) -> Mapping[Column, Sequence[Any]]:
        bracketed = {
            column: [cells.items(text) if cells.is_list(text) else "" for text in found]
            for column, found in plain.items()
            if _holds_lists(found)
        }
        multilabel = options.task == "multilabel"
        several = [column for column, found in bracketed.items() if any(len(x) != 1 for x in found if x != "")]
        if bracketed and not several and not multilabel:
            return {**plain, **{column: [x and x[0] for x in found] for column, found in bracketed.items()}}
        bare = {column: found for column, found in plain.items() if column not in bracketed}
        separator = reading.label_separator or _label_separator(set().union(*bare.values()), multilabel)
        if separator is None or separator == "none":
            return {**bare, **bracketed}
        if reading.label_separator is None and any(separator in text for found in bare.values() for text in found):
            self.notes.append(f"Cells were split into labels at {quoted(separator)}; an empty cell has none.")
        split = {column: [_parts(text, separator) for text in found] for column, found in bare.items()}
        return {**split, **bracketed}


def _meanings(found: Sequence[Any], label: Mapping[str, Label]) -> Array:
    values: list[Any] = [[label[item] for item in cell] if isinstance(cell, list) else label[cell] for cell in found]
    lists = [value for value in values if isinstance(value, list)]
    # Equally long lists may be rows of a matrix. That is settled here, since one batch could not tell.
    if len(set(map(len, lists))) > 1 or not _like_a_matrix(lists):
        values = [frozenset(value) if isinstance(value, list) else value for value in values]
    return object_array(values)


def _like_a_matrix(lists: Sequence[list[Label]]) -> bool:
    return any(len(set(each)) < len(each) for each in lists) or all(set(each) == {0, 1} for each in lists)


def _flat(found: Sequence[Any]) -> Iterable[str]:
    return (item for cell in found for item in (cell if isinstance(cell, list) else [cell]))


def _parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def _holds_lists(texts: Sequence[str]) -> bool:
    filled = [text for text in texts if not cells.is_missing_number(text)]
    # `(other)` and `[PAD]` among plain labels are labels.
    return bool(filled) and all(map(cells.is_list, filled))


def _label_separator(texts: set[str], multilabel: bool) -> str | None:
    """What joins the labels in cells such as `cat;dog`, where the parts show that they are labels."""
    for separator in ";|, ":
        compounds = [_parts(text, separator) for text in texts if separator in text]
        if not compounds:
            continue
        if multilabel and separator != " ":
            return separator
        uses = Counter(part for text in texts for part in set(_parts(text, separator)))
        recurring = [parts for parts in compounds if all(uses[part] > 1 for part in parts)]
        alone = [parts for parts in recurring if (any if separator in ";|" else all)(p in texts for p in parts)]
        # `1,0` may be a decimal.
        decimal = separator == "," and all(parts[1:] in (["0"], ["00"]) for parts in compounds)
        if len(alone) * 2 >= len(compounds) and separator != " " and not decimal:
            return separator
        if len(recurring if separator in ";|" else alone) * 2 > len(compounds) and not decimal:
            raise InputError(
                f"Cells such as {quoted(separator.join(recurring[0]))} could each be one class or a list of "
                f"labels. Give --label-separator {quoted(separator)} for lists, or --label-separator none."
            )
    return ";" if multilabel else None


def _check_not_sequences(truth: Column, found: Sequence[Any]) -> None:
    """Tags for each token, or a batch to a row, would score as sets of labels: far too well."""
    for cell in found:
        if isinstance(cell, list) and len(set(cell)) < len(cell) and not all(map(_is_indicator, set(cell))):
            raise InputError(
                f"A list in {quoted(truth.name)} repeats a label: {listed(cell)}. If it is a sequence or a batch, "
                "save one row for each item. If it is a set of labels, give --task multilabel."
            )


def _is_indicator(text: str) -> bool:
    value = cells.BOOLEANS.get(text.lower(), cells.number(text))
    return cells.is_missing_number(text) if value is None else 0 <= value <= 1


def _check_repeated_header(atoms: Mapping[Column, set[str]]) -> None:
    """`true` and `target` are also classes, so one column that holds its own name is not enough."""
    echoes = [column for column, found in atoms.items() if column.role.role and column.name in found]
    among_numbers = [c for c in echoes if all(cells.number(x) is not None for x in atoms[c] - {c.name} or ["?"])]
    if len({column.name for column in echoes}) > 1 or among_numbers:
        raise InputError(
            f"The column {quoted(echoes[0].name)} holds its own name as a value, so the header is probably "
            "repeated inside the file. Give the parts as separate files, or delete the repeats."
        )


def _folded(label: Label) -> str:
    return unicodedata.normalize("NFKC", str(label)).casefold().removesuffix(".")


def _check_like_with_like(truth: Column, true: set[Label], pred: Column, said: set[Label]) -> None:
    sides = f"The truth, {quoted(truth.name)}, holds", f"and {quoted(pred.name)} holds"
    extra = sorted(map(str, said - true))
    numbers = [all(cells.number(str(label)) is not None for label in side) for side in (true, said)]
    fractions = [text for text in extra if (cells.number(text) or 0) % 1]
    if fractions and not any((cells.number(str(label)) or 0) % 1 for label in true):
        raise InputError(
            f"{quoted(pred.name)} holds {listed(fractions, 3)}, which are not labels like the truth's. Name "
            "probabilities with --proba, and other scores with --logits or --scores."
        )
    by_fold = {_folded(label): label for label in true}
    # Handwriting has both C and c, and a model may write a letter that the truth lacks.
    twins = [text for text in extra if _folded(text) in by_fold and (len(text) > 1 or true.isdisjoint(said))]
    if twins:
        raise InputError(
            f"{sides[0]} {quoted(by_fold[_folded(twins[0])])}, {sides[1]} {quoted(twins[0])}, which match only "
            "if letter case or form is ignored. Give --ignore-case or mend the file; if they are two classes, "
            "list every class in --labels."
        )
    if true and said and true.isdisjoint(said) and (numbers[0] != numbers[1] or min(len(true), len(said)) > 1):
        raise InputError(
            f"{sides[0]} {listed(sorted(true, key=str), 3)}, {sides[1]} {listed(extra, 3)}. They share no "
            "class. Choose columns that spell the classes alike, or list every class in --labels."
        )


def _check_same_spelling(true: set[Label], said: set[Label]) -> None:
    """Refuse classes that only the truth has, beside others that only the predictions have and may mean the same."""
    unsaid, untrue = true - said, said - true
    if not unsaid or not untrue or len(true) > _CLASSES_WORTH_MATCHING:
        return
    ours, theirs = ([label for label in side if isinstance(label, int)] for side in (true, said))
    shifted = len(ours) == len(true) > 2 and any({label + step for label in ours} == said for step in (1, -1))
    if shifted or {frozenset(true), frozenset(said)} == {frozenset({-1, 1}), frozenset({0, 1})}:
        raise InputError(
            f"The truth runs from {min(ours)} to {max(ours)} and the predictions from {min(theirs)} to {max(theirs)}, "
            "so they may number the classes differently. Number them alike, or list every class in --labels."
        )
    by_gist = {_gist(label): label for label in sorted(unsaid, key=str)}
    for label in sorted(untrue, key=str):
        # Handwriting has both C and c.
        if _gist(label) in by_gist and not (len(str(label)) == 1 and str(label).isalpha()):
            raise InputError(
                f"The truth has {quoted(by_gist[_gist(label)])} and the predictions {quoted(label)}. If they are one "
                "class, spell them alike. If they are two, list every class in --labels."
            )


def _gist(label: Label) -> float | str:
    value = cells.number(str(label))
    return value if value is not None else re.sub(r"[\s_'-]", "", _folded(label))


def _near_twins(true: set[Label], said: set[Label]) -> list[str]:
    """A note on true classes that differ only in case or form. Among few classes, one never predicted is a slip."""
    groups: dict[str, list[str]] = {}
    for label in true:
        if isinstance(label, str) and len(label) > 1:
            groups.setdefault(_folded(label), []).append(label)
    twins = sorted(sorted(group) for group in groups.values() if len(group) > 1)
    for group in twins if said and len(true) <= _FEW_CLASSES else ():
        if not said.issuperset(group):
            raise InputError(
                f"The truth holds {listed(group)}, which match if letter case or form is ignored. Give "
                "--ignore-case or mend the file; if they are separate classes, list every class in --labels."
            )
    return [f"{listed(twins[0])} are separate classes, though nearly the same text."] if twins else []
