"""The labels that cells spell. The truth and the predictions are settled together, so that they agree."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from offdiag.arrays import Array, Label, object_array
from offdiag.errors import InputError, called, listed, option, quoted
from offdiag.inputs.coding import encode, plain_label, vocabulary
from offdiag.inputs.containers import as_list, is_row
from offdiag.inputs.extraction import WHOLE_WORDS
from offdiag.inputs.label_sets import holds_sets
from offdiag.inputs.options import ByModel, Options
from offdiag.inputs.spelling import Joined, folded, is_printed_list, natural_key, parts, unclear_values
from offdiag.read import cells
from offdiag.read.reading import Reading

_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")
_WITH_POINT = re.compile(r"-?(0|[1-9][0-9]{0,30})\.0+")

# A cell holds one label, one label in brackets, a list in brackets, or labels with a separator between them.
Form = Literal["plain", "wrapped", "bracketed", "joined"]


@dataclass(frozen=True)
class Spelling:
    """Turns text into labels of one type. Text that was typed as text is not `parsed`, and stays as it is."""

    parsed: bool = True
    kind: type = str
    numeric: bool = False
    ignore_case: bool = False

    @classmethod
    def of_texts(cls, texts: Iterable[str], *, ignore_case: bool = False) -> Spelling:
        """Integers or booleans if every text is one, else text."""
        has_booleans, wholes = False, set()
        for text in texts:
            if text.lower() in cells.BOOLEANS:
                has_booleans = True
            elif not _is_empty(text) and not cells.is_missing_number(text):
                if cells.number(text) is None:
                    return cls(ignore_case=ignore_case)
                wholes.add(cells.whole(text))
        numeric = has_booleans or bool(wholes)
        if not numeric or None in wholes or (has_booleans and not wholes <= {0, 1}):
            return cls(True, str, numeric, ignore_case)
        return cls(True, int if wholes else bool, numeric, ignore_case)

    @classmethod
    def of_labels(cls, labels: Iterable[Label]) -> Spelling:
        """The spelling of labels that already have a type, in which "1" is text."""
        kinds = set(map(type, labels))
        if str in kinds:
            return cls(parsed=False)
        return cls(True, float if float in kinds else bool if kinds == {bool} else int, numeric=True)

    def label(self, text: str) -> Label:
        if self.parsed:
            if _is_empty(text) or (self.numeric and cells.is_missing_number(text)):
                return None
            if self.kind is not str and (value := cells.BOOLEANS.get(text.lower(), cells.whole(text))) is not None:
                return bool(value) if self.kind is bool and value in (0, 1) else value
            if self.kind is float and (fraction := cells.number(text)) is not None:
                return fraction
            if _WITH_POINT.fullmatch(text):
                return text.partition(".")[0]
        return folded(text) if self.ignore_case else text

    def given(self, label: Label) -> Label:
        """A label that the user gave, in the data's own type: `--positive 1` is the class 1."""
        found = self.label(cells.plain(str(label)) if self.parsed else str(label))
        return label if found is None else found

    def respelled(self, options: Options) -> Options:
        changes: dict[str, Any] = {
            "labels": options.labels and list(map(self.given, options.labels)),
            "positive": None if options.positive is None else self.given(options.positive),
            "ignore": list(map(self.given, options.ignore)),
            "exclude": list(map(self.given, options.exclude)),
        }
        for name in ("names", "threshold", "class_weight", "prevalence", "costs"):
            pairs = getattr(options, name)
            if isinstance(pairs, ByModel):
                changes[name] = ByModel((model, self._cuts(cuts)) for model, cuts in pairs)
            elif isinstance(pairs, tuple) and pairs and isinstance(pairs[0], tuple):
                changes[name] = {self._key(name, key): value for key, value in pairs}
        return replace(options, labels=None).changed(**changes)

    def _cuts(self, cuts: Any) -> Any:
        keyed = isinstance(cuts, tuple) and all(isinstance(pair, tuple) for pair in cuts)
        return tuple((self.given(label), cut) for label, cut in cuts) if keyed else cuts

    def _key(self, name: str, key: Any) -> Any:
        if name != "costs":
            return self.given(key)
        # A cost is for a pair of classes, or for "fp" or "fn".
        return key if isinstance(key, str) else tuple(map(self.given, key))


def _is_empty(text: str) -> bool:
    return not text or (text[0] == "#" and bool(_SPREADSHEET_ERROR.fullmatch(text)))


def distinct_cells(column: Any) -> tuple[list[Any], Array]:
    """A column's distinct values, with a tuple for a list and None if one is missing; and which each row has."""
    if holds_sets(column):
        rows = [_as_tuple(row) if is_row(row) else None for row in as_list(column)]
        numbers = {row: at for at, row in enumerate(dict.fromkeys(rows))}
        return list(numbers), np.array([numbers[row] for row in rows], np.intp)
    coded = encode(column, "The labels")
    missing = [None] if coded.codes.min(initial=0) < 0 else []
    return [*coded.values.tolist(), *missing], coded.codes


def _as_tuple(row: Any) -> tuple[Label, ...]:
    return tuple(plain_label(item, "The labels") for item in row)


@dataclass(frozen=True)
class LabelReader:
    """Turns any part of a column into labels, or lists of them, as was settled from the whole."""

    spelling: Spelling
    form: Form = "plain"
    separator: str = ""

    def texts(self, cell: Any) -> str | list[str] | None:
        """The text of the cell's label, or of each of its labels."""
        if isinstance(cell, tuple):
            return [self._text(item) for item in cell]
        if cell is None and not self.spelling.parsed:
            return None
        text = self._text(cell)
        if self.form == "plain":
            return text
        if self.form == "joined":
            bracketed = is_printed_list(text) or (text[:1] + text[-1:] == "[]" and self.separator in text)
            return cells.items(text) if bracketed else parts(text, self.separator)
        if not cells.is_list(text):
            return ""
        return cells.items(text)[0] if self.form == "wrapped" else cells.items(text)

    def all_texts(self, distinct: list[Any]) -> list[Any]:
        """`texts` of each cell. Free answers are all distinct, so plain text takes the short way."""
        if self.form == "plain" and self.spelling.parsed:
            return [cells.plain(cell) if type(cell) is str else self.texts(cell) for cell in distinct]
        return list(map(self.texts, distinct))

    def _text(self, value: Any) -> str:
        return cells.plain(cells.as_text(value)) if self.spelling.parsed else str(value)

    def __call__(self, column: Any) -> Array:
        if self.form == "plain" and self.spelling.kind is int and _are_integers(column):
            return np.asarray(column)
        distinct, codes = distinct_cells(column)
        label = self.spelling.label
        meanings: list[Any] = [
            list(map(label, text)) if isinstance(text, list) else None if text is None else label(text)
            for text in self.all_texts(distinct)
        ]
        # Integers and booleans count fastest in an array of their own type.
        numeric = all(isinstance(meaning, int) for meaning in meanings)
        return (vocabulary(meanings, "The labels") if numeric else object_array(meanings)).take(codes)


def _are_integers(column: Any) -> bool:
    """These need no cleaning, which would take seconds on a million classes."""
    return isinstance(column, np.ndarray) and column.dtype.kind == "i"


@dataclass(frozen=True)
class Vocabulary:
    """How the label columns are read. Those that have no reader are taken as they are."""

    spelling: Spelling | None = None
    readers: Mapping[str, LabelReader] = field(default_factory=dict)
    notes: Sequence[str] = ()
    # Whether the labels sort in another way than they were written, which unnamed score columns may follow.
    order_unclear: bool = False
    # The distinct texts in each column that has a reader.
    texts: Mapping[str, set[str]] = field(default_factory=dict)

    def text_classes(self, name: str) -> set[str]:
        """The classes in a column, where they are text."""
        labels = map(self.readers[name].spelling.label, self.texts[name])
        return {str(label) for label in labels if label is not None}

    def check_unnamed_scores(self) -> None:
        if self.order_unclear:
            raise InputError(
                "The score columns have no names, and the labels can be sorted in more than one way. Pass "
                f"{option('labels')} with the class of each column, in order."
            )

    def orders(self, known: set[tuple[Label, ...]], column: Any) -> set[tuple[Label, ...]]:
        """A categorical column's orders, its own or those `known`, in the labels that its values are read as."""
        if self.spelling is None or self.joined or holds_sets(column):
            return set()
        own = None if known or isinstance(column, np.ndarray) else encode(column, "The labels").order
        return {type(x)(dict.fromkeys(map(self.spelling.given, x))) for x in known or filter(None, [own])}

    @property
    def joined(self) -> bool:
        return any(reader.form != "plain" for reader in self.readers.values())


def settle_labels(
    columns: Mapping[str, Any], truth: str | None, options: Options, reading: Reading, *, untyped: bool
) -> Vocabulary:
    """`columns` hold every distinct label. `truth` names the true one, unless the truth is a matrix."""
    separator = None if reading.label_separator == "none" else reading.label_separator
    if not (untyped or separator or reading.ignore_case):
        return Vocabulary()
    single = options.task != "multilabel" and not separator
    if untyped and single and options.labels is None and all(map(_are_integers, columns.values())):
        integers = Spelling(kind=int, numeric=True)
        return Vocabulary(integers, dict.fromkeys(columns, LabelReader(integers)))
    distinct = {name: distinct_cells(column)[0] for name, column in columns.items()}
    if not untyped:
        distinct = {name: found for name, found in distinct.items() if _holds_text(found)}
        untyped = bool(separator) and any(map(_holds_printed_lists, distinct.values()))
    if not distinct:
        return Vocabulary()
    declared = [cells.plain(str(label)) for label in options.labels or ()]
    spelling = Spelling(parsed=untyped, ignore_case=reading.ignore_case)
    notes: list[str] = []
    if untyped:
        readers, notes = _readers_of_text(distinct, truth, options, reading)
    else:
        readers = dict.fromkeys(distinct, LabelReader(spelling, "joined" if separator else "plain", separator or ""))
    texts = {name: set(_flat(readers[name].all_texts(found))) - {None} for name, found in distinct.items()}
    if untyped:
        spelling = Spelling.of_texts(set().union(declared, *texts.values()), ignore_case=reading.ignore_case)
    as_written = sorted(texts.get(truth or "", set()))
    if reading.ignore_case and options.extract == WHOLE_WORDS:
        _check_no_class_needs_its_capital([*declared, *as_written], options)
    reordered = reading.ignore_case and as_written != sorted(as_written, key=folded)
    reordered = reordered or (bool(separator) and not untyped and as_written != sorted(as_written, key=natural_key))
    readers = {name: replace(each, spelling=spelling) for name, each in readers.items()}
    return Vocabulary(spelling, readers, notes, order_unclear=reordered and options.labels is None, texts=texts)


def _check_no_class_needs_its_capital(labels: Iterable[str], options: Options) -> None:
    classes = set(map(folded, labels)) - {folded(str(label)) for label in options.ignore}
    names = {folded(str(name)) for _, name in options.names or ()}
    if letters := sorted({"a", "i"} & (classes | names)):
        raise InputError(
            f"{called('ignore_case')} puts answers in lower case, and {called('extract')} then cannot tell the class "
            f"{quoted(letters[0].upper())} from the English word. Drop {called('ignore_case')}: {called('extract')} "
            "already finds a class in any letter case. Spell each true class in one way."
        )


def slice_reader(column: Any) -> LabelReader:
    """For a text column of slices, given with every distinct value."""
    return LabelReader(Spelling.of_texts(cells.plain(cell or "") for cell in distinct_cells(column)[0]))


def _flat(values: Iterable[Any]) -> Iterable[Any]:
    return (item for value in values for item in (value if isinstance(value, (list, tuple)) else (value,)))


def _holds_text(distinct: Iterable[Any]) -> bool:
    return any(isinstance(value, str) for value in _flat(distinct))


def _holds_printed_lists(distinct: Iterable[Any]) -> bool:
    return all(value is None or (isinstance(value, str) and is_printed_list(value)) for value in distinct)


def _readers_of_text(
    distinct: Mapping[str, list[Any]], truth: str | None, options: Options, reading: Reading
) -> tuple[dict[str, LabelReader], list[str]]:
    """The form of each column's cells, and a note if they are split unasked."""
    reader = LabelReader(Spelling())
    if options.unknown and truth and not any(cells.is_list(cells.as_text(cell)) for cell in distinct[truth]):
        # Commas and brackets are part of a free answer.
        return dict.fromkeys(distinct, reader), []
    # `(other)` and `[PAD]` among plain labels are labels.
    bare: dict[str, set[str]] = {}
    listed_cells: dict[str, tuple[set[str], Sequence[Sequence[Any]]]] = {}
    sizes: set[int] = set()
    for name, found in distinct.items():
        texts = [text for text in reader.all_texts(found) if isinstance(text, str)]
        filled = [text for text in texts if not cells.is_missing_number(text)]
        lists = [cell for cell in found if isinstance(cell, tuple)]
        if lists or (filled and all(map(cells.is_list, filled))):
            listed_cells[name] = set(filled), lists or list(map(cells.items, filled))
        else:
            bare[name] = set(texts)
    # `(A)` is a label if it stands as one elsewhere, as in `["(A)"]`.
    items = {item for _, lists in listed_cells.values() for each in lists for item in each}.union(*bare.values())
    for name, (own, rows) in listed_cells.items():
        if own & items and all(text[0] == "(" and "," not in text for text in own):
            bare[name] = own
        else:
            sizes |= set(map(len, rows))
    multilabel = options.task == "multilabel"
    if sizes == {1} and not multilabel:
        return {name: reader if name in bare else replace(reader, form="wrapped") for name in distinct}, []
    separator, notes = reading.label_separator, []
    if separator is None:
        everything = set().union(*bare.values())
        separator = _label_separator(everything, bare.get(truth or "", everything), multilabel)
        if separator and any(separator in text for text in everything):
            notes.append(f"Cells were split into labels at {quoted(separator)}; an empty cell has none.")
    unbracketed = reader if separator in (None, "none") else LabelReader(Spelling(), "joined", str(separator))
    return {name: unbracketed if name in bare else replace(reader, form="bracketed") for name in distinct}, notes


def _label_separator(texts: set[str], true: set[str], multilabel: bool) -> str | None:
    """What joins the labels in cells such as `cat;dog`, where the truth has such cells and their parts are labels."""
    for separator in ";|,":
        if multilabel and any(separator in text for text in texts):
            return separator
        if (joined := Joined.among(texts, separator)).mostly_of_classes and not true.isdisjoint(joined.texts):
            return separator
    # A text file cannot show a list in any other way, so even one such cell leaves a doubt.
    if len((joined := Joined.among(texts, " ")).of_classes) * 2 > len(joined.texts):
        raise unclear_values(joined.of_classes[0], " ")
    return ";" if multilabel else None


def check_text_labels(truth: tuple[str, set[str]], predictions: Mapping[str, set[str]], options: Options) -> None:
    """Refuse what only text can hide, given each column's name and cells: a repeated header, and numbers that
    are no classes. Parsing leaves `0.25` and `cat` alike as text, where types would tell them apart."""
    true_name, true = truth
    columns = {true_name: true, **predictions}
    # `true` and `target` are also classes, so one column that holds its own name is not enough.
    echoes = [name for name, found in columns.items() if name in found and cells.number(name) is None]
    if len(echoes) > 1 or any(_all_numbers(columns[name] - {name}) for name in echoes):
        raise InputError(
            f"The column {quoted(echoes[0])} holds its own name as a value, so the header is probably "
            "repeated inside the file. Give the parts as separate files, or delete the repeats."
        )
    for name, found in predictions.items():
        if name != true_name and name in true and true_name in found and cells.number(name) is None:
            raise InputError(
                f"The columns {quoted(true_name)} and {quoted(name)} hold each other's names as values, so the header "
                "is probably repeated inside the file, in another order. Give the parts as separate files."
            )
    if options.labels is not None:
        return
    true_fractions = _fractions(true)
    if true_fractions and _all_numbers(true):
        alike = all(len(said & true) >= len(said) / 2 for said in predictions.values())
        if len(true) > 100 or not predictions or not alike:
            raise InputError(
                f"The truth, {quoted(true_name)}, holds numbers such as {listed(true_fractions, 3)}. That looks like "
                "regression or scores, and offdiag evaluates classes. If they are classes, list them in "
                f"{option('labels')}."
            )
    for name, said in () if options.unknown else predictions.items():
        if not true_fractions and (fractions := _fractions(said)):
            raise InputError(
                f"{quoted(name)} holds {listed(fractions, 3)}, which are not labels like the truth's. Name "
                f"probabilities with {option('proba')}, and other scores with {option('logits')} or {option('scores')}."
            )
        if true and said and true.isdisjoint(said) and _all_numbers(true) != _all_numbers(said):
            raise InputError(
                f"The truth, {quoted(true_name)}, holds {listed(sorted(true), 3)}, and {quoted(name)} holds "
                f"{listed(sorted(said), 3)}. They share no class. Choose columns that spell the classes alike."
            )


def check_same_encoding(true: set[str], said: set[str]) -> None:
    """A wrong guess at one file's encoding would spell a class in two ways."""
    ours, theirs = (sorted(text for text in side if not text.isascii()) for side in (true - said, said - true))
    if ours and theirs:
        raise InputError(
            f"One file has {listed(ours, 3)} and another {listed(theirs, 3)}, perhaps because an encoding was "
            f"guessed wrongly. Name it with {option('encoding')}."
        )


def _all_numbers(texts: set[str]) -> bool:
    return bool(texts) and all(cells.number(text) is not None for text in texts)


def _fractions(texts: set[str]) -> list[str]:
    return sorted(text for text in texts if (cells.number(text) or 0) % 1)
