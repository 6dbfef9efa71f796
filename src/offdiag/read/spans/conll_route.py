"""Pairs the truth with each model's tags, in one CoNLL file or in several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from offdiag.errors import DifferentRowsError, InputError, called, listed, option, quoted
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.options import Options
from offdiag.inputs.spans.tag_names import split_tag, tags_by_number
from offdiag.read.binding import EXTRAS
from offdiag.read.formats.opening import plain_text, reading_errors
from offdiag.read.formats.paths import ModelFiles, Shard
from offdiag.read.formats.text import TextFile
from offdiag.read.names import parse_name
from offdiag.read.reading import Counted, Request
from offdiag.read.spans.conll import Conll, is_tag, looks_like_conll, read_conll
from offdiag.read.spans.tables import names_tags
from offdiag.read.workspace import Workspace
from offdiag.tally.counting import count

# With fewer tagged tokens, a poor model may pass for a column of nested spans.
_FEWEST_NESTED = 10


@dataclass(frozen=True)
class Side:
    """One column of a file and of its further shards."""

    shards: Sequence[Conll]
    column: int

    @property
    def name(self) -> str:
        return self.shards[0].name

    @property
    def described(self) -> str:
        header = self.shards[0].header
        return quoted(header[self.column]) if header else str(self.column + 1)

    def cells(self) -> list[str]:
        return [cell for shard in self.shards for cell in shard.columns[self.column]]

    def sentences(self) -> list[list[str]]:
        bounds = ((shard, pairwise([*shard.starts, len(shard.lines)])) for shard in self.shards)
        return [shard.columns[self.column][start:end] for shard, own in bounds for start, end in own]

    def place(self, token: int) -> str:
        for shard in self.shards:
            if token < len(shard.lines):
                return shard.place(token)
            token -= len(shard.lines)
        return f"the end of {self.shards[-1].name}"

    def types(self) -> set[str]:
        return {parts[1] for tag in set(self.cells()) if (parts := split_tag(tag))} - {""}


def count_conll(files: ModelFiles, request: Request) -> Counted | None:
    """None unless the files are CoNLL files. One with a column of sentences is read as a table."""
    given, reading = request.given, request.reading
    if given.cluster is not None or reading.separator or reading.header is not None:
        return None
    with Workspace() as space:
        texts = {shards: [_conll_text(shard, request, space) for shard in shards.each] for shards in files.distinct()}
    found = [text for own in texts.values() for text in own if text]
    if not found:
        return None
    for shards, own in texts.items():
        if None in own:
            raise InputError(
                f"{found[0].name} is a CoNLL file, with a token and its tags on each line, and "
                f"{shards.each[own.index(None)].name} is not. Save both in one form."
            )
    _refuse_unsuited(request)
    read = {shards: _read_shards([text for text in own if text]) for shards, own in texts.items()}
    files.check_unchanged("while it was read")
    preds = {name: _last(read[shards], given.models[name].pred, "y_pred") for name, shards in files.models.items()}
    truth, *others = [_true_file(read[files.truth], given.truth)] if files.truth else _truths(preds, given.truth)
    for name, side in preds.items():
        if given.models[name].pred is None and files.truth:
            _check_last_is_prediction(side, truth)
        elif given.models[name].pred is None:
            _check_one_model(side, [truth, *others])
    for side in (truth, *others, *preds.values()):
        _check_tags(side, request.options)
    tokens = _tokens(truth)
    for side in preds.values():
        _check_same_sentences(truth, side)
        tokens = tokens or _tokens(side)
        if tokens and (its := _tokens(side)) and its != tokens and not reading.row_order:
            _check_same(tokens, its, "token", f" If they only differ in spelling, pass {option('row_order', True)}.")
    for other in others:
        _check_same(truth, other, "true tag", " Models must be compared on one test set.")
    models = {name: Outputs(side.sentences()) for name, side in preds.items()}
    batch = Batch(truth.sentences(), models, show=tokens and {"tokens": tokens.sentences()})
    state = count(batch, request.options, streaming=request.streaming)
    details = dict.fromkeys(["CoNLL", *(detail for text in found for detail in text.details)])
    home = "" if truth.shards is next(iter(preds.values())).shards else f" in {truth.name}"
    said = "; ".join(dict.fromkeys(f"prediction {side.described}" for side in preds.values()))
    origin = f"Columns: truth {truth.described}{home}; {said} ({', '.join(details)})"
    return Counted(state, request.options, origin=origin, source=lambda: [batch])


def _conll_text(shard: Shard, request: Request, space: Workspace) -> TextFile | None:
    with reading_errors(shard.name):
        text = plain_text(shard, request.reading, space)
        return text if text and looks_like_conll(text) else None


def _refuse_unsuited(request: Request) -> None:
    given = {name: getattr(request.given, name) for name in EXTRAS}
    given |= {outputs.kind: outputs.scores for outputs in request.given.models.values() if outputs.kind}
    given |= {name: getattr(request.reading, name) for name in ("sheet", "records")}
    given |= {"by_bins": request.options.by_bins, "correct": request.given.marked or None}
    for name, value in given.items():
        if value is not None:
            raise InputError(
                f"A CoNLL file gives only tokens and tags, so it takes no {called(name)}. Drop it, or save the tags as "
                f"a table with a column of sentences, and name that with {option('cluster')}."
            )


def _read_shards(texts: list[TextFile]) -> list[Conll]:
    shards = []
    for text in texts:
        with reading_errors(text.name):
            shards.append(read_conll(text))
        if (len(shards[-1].columns), shards[-1].header) != (len(shards[0].columns), shards[0].header):
            raise InputError(
                f"Files that are read as one need the same columns, but those of {shards[0].name} and {text.name} "
                f"differ. If one of them holds the truth, give it as {option('truth_file')}."
            )
    return shards


def _named(shards: Sequence[Conll], given: Any, what: str) -> Side | None:
    """The column with this name, or this number from 1; or else the one whose name says that it plays this role."""
    first = shards[0]
    if given is None:
        role = "truth" if what == "y_true" else "pred"
        found = [at for at, name in enumerate(first.header) if parse_name(name).role == role]
        if len(found) > 1:
            raise InputError(f"{first.name} has the columns {listed(first.header)}. Choose one with {option(what)}.")
        return Side(shards, found[0]) if found else None
    name = str(given[0] if isinstance(given, list | tuple) and len(given) == 1 else given)
    if name in first.header:
        return Side(shards, first.header.index(name))
    if not (name.isdecimal() and 1 <= int(name) <= len(first.columns)):
        names = f"one of {listed(first.header)}, or " if first.header else ""
        raise InputError(
            f"{called(what)}: there is no column {quoted(name)} in {first.name}. Give {names}a number from 1 to "
            f"{len(first.columns)}."
        )
    return Side(shards, int(name) - 1)


def _last(shards: Sequence[Conll], given: Any, what: str) -> Side:
    return _named(shards, given, what) or Side(shards, len(shards[0].columns) - 1)


def _holds_tags(shards: Sequence[Conll], column: int) -> bool:
    """Whether most of its cells are tags, so that one damaged tag is reported as that."""
    cells = shards[0].columns[column][:200] if column >= 0 else []
    return sum(map(is_tag, cells)) > len(cells) / 2


def _true_file(shards: Sequence[Conll], given: Any) -> Side:
    if named := _named(shards, given, "y_true"):
        return named
    return _unrivalled(Side(shards, len(shards[0].columns) - 1))


def _unrivalled(truth: Side) -> Side:
    """The column that was taken for the truth, unless the one before it could be that, and this a model's."""
    before = Side(truth.shards, truth.column - 1)
    if _holds_tags(truth.shards, before.column) and before.types() & truth.types():
        raise InputError(
            f"Columns {before.described} and {truth.described} of {truth.name} hold the same kind of tags, so either "
            f"could be the truth. Name it, as in {option('y_true', before.column + 1)}."
        )
    return truth


def _truths(preds: dict[str, Side], given: Any) -> list[Side]:
    """The truth as each file that has it gives it: by default, in the last column but one."""
    truths = {}
    for pred in preds.values():
        shards = pred.shards
        before = len(shards[0].columns) - 2
        truth = _named(shards, given, "y_true")
        if truth is None and _holds_tags(shards, before):
            truth = _unrivalled(Side(shards, before))
            _check_one_kind(truth, pred)
            _check_not_nested(truth, pred)
            _check_header_agrees(truth, pred)
        if truth is not None and truth.column == pred.column and (given is None or len(preds) == 1):
            raise InputError(
                f"Column {pred.described} of {pred.name} would be both the truth and the prediction. Name each, with "
                f"{option('y_true')} and {option('y_pred')}."
            )
        if truth is not None:
            truths[id(shards)] = truth
    if not truths:
        raise InputError(
            f"{next(iter(preds.values())).name} does not end in two columns of tags, the truth and the prediction. "
            f"Give the true tags as {option('truth_file')}."
        )
    return list(truths.values())


def _check_one_model(pred: Side, truths: list[Side]) -> None:
    """A header such as "word gold old new" does not say which model is meant."""
    truth = next((side for side in truths if side.shards is pred.shards), None)
    if truth is None or not pred.shards[0].header or _named(pred.shards, None, "y_pred"):
        return
    for other in (Side(pred.shards, at) for at in range(pred.column) if at != truth.column):
        if _holds_tags(other.shards, other.column) and other.types() & truth.types():
            raise InputError(
                f"Columns {other.described} and {pred.described} of {pred.name} could both be the prediction. Choose "
                f"one with {option('y_pred')}."
            )


def _check_last_is_prediction(pred: Side, truth: Side) -> None:
    """Beside a file of true tags, a model's file may still end in a copy of them, or in tags of another kind."""
    if pred.shards is truth.shards or _named(pred.shards, None, "y_pred"):
        return
    true_tags, true_types = truth.cells(), truth.types()
    if pred.cells() == true_tags:
        doubt = "is the same as the truth"
    elif true_types.isdisjoint(pred.types()) and pred.types():
        doubt = "shares no type with the truth"
    else:
        return
    for other in (Side(pred.shards, at) for at in range(pred.column)):
        if _holds_tags(other.shards, other.column) and other.types() & true_types and other.cells() != true_tags:
            raise InputError(
                f"Column {pred.described} of {pred.name} {doubt}, so the prediction may be column {other.described}. "
                f"Name it, as in {option('y_pred', other.column + 1)}."
            )


def _check_header_agrees(truth: Side, pred: Side) -> None:
    """Under a header such as "word bert label", the usual order would swap precision and recall."""
    header = pred.shards[0].header
    if not header or parse_name(header[pred.column]).role == "pred":
        return
    if not names_tags(header[truth.column]) or names_tags(header[pred.column]):
        raise InputError(
            f"The names of columns {truth.described} and {pred.described} of {pred.name} do not show that the truth "
            f"comes first. Name each, with {option('y_true')} and {option('y_pred')}."
        )


def _check_one_kind(truth: Side, pred: Side) -> None:
    """A corpus such as CoNLL-2003 ends in a column of chunks and one of entities."""
    ours, theirs = truth.types(), pred.types()
    if ours and theirs and ours.isdisjoint(theirs):
        raise InputError(
            f"Columns {truth.described} and {pred.described} of {pred.name} share no type: one has "
            f"{listed(sorted(ours), 3)}, and the other {listed(sorted(theirs), 3)}. If the truth is elsewhere, give "
            f"{option('truth_file')}. If it is the first of the two, pass {option('y_true', truth.column + 1)}."
        )


def _check_not_nested(truth: Side, pred: Side) -> None:
    """A corpus such as GermEval 2014 ends in a column of entities and one of the other entities inside them."""
    pairs = zip(truth.cells(), pred.cells(), strict=True)
    tagged = [(outer, inner) for outer, inner in pairs if inner != "O" and not inner.isdecimal()]
    if len(tagged) < _FEWEST_NESTED or any(outer == "O" for outer, _ in tagged):
        return
    if 2 * sum(outer[1:] == inner[1:] for outer, inner in tagged) < len(tagged):
        raise InputError(
            f"Column {pred.described} of {pred.name} has tags only inside the spans of column {truth.described}, and "
            f"mostly of another type, so both may be true tags. If the truth is elsewhere, give "
            f"{option('truth_file')}. If the last is a prediction, pass {option('y_true', truth.column + 1)}."
        )


def _check_tags(side: Side, options: Options) -> None:
    """Counting refuses these too, but cannot name the line."""
    cells = side.cells()
    known = {*map(str, options.ignore), *tags_by_number(options)}
    if odd := {cell for cell in set(cells) if not is_tag(cell)} - known:
        at = next(at for at, cell in enumerate(cells) if cell in odd)
        raise InputError(
            f"At {side.place(at)}, column {side.described} holds {quoted(cells[at])}. A tag is 'O', or a prefix, a "
            "hyphen and a type, as in 'B-PER'."
        )


def _tokens(side: Side) -> Side | None:
    """The first column that holds words, and not tags or the tokens' numbers."""
    first = next((at for at in range(side.column) if not _holds_tags(side.shards, at)), None)
    return None if first is None else Side(side.shards, first)


def _first_difference(ours: Sequence[Any], theirs: Sequence[Any]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(ours, theirs, strict=False)) if one != other)
    return next(differing, min(len(ours), len(theirs)))


def _check_same_sentences(truth: Side, other: Side) -> None:
    ours, theirs = (list(map(len, side.sentences())) for side in (truth, other))
    if ours == theirs:
        return
    at = _first_difference(ours, theirs)
    token = sum(ours[:at])
    sizes = [f"{own[at]:,} tokens" if at < len(own) else "nothing" for own in (ours, theirs)]
    raise DifferentRowsError(
        f"The files hold different sentences: there are {sizes[0]} at {truth.place(token)}, and {sizes[1]} at "
        f"{other.place(token)}. Each token needs one tag in each file."
    )


def _check_same(one: Side, other: Side, what: str, remedy: str) -> None:
    ours, theirs = one.cells(), other.cells()
    if ours != theirs:
        at = _first_difference(ours, theirs)
        raise DifferentRowsError(
            f"The {what} is {quoted(ours[at])} at {one.place(at)}, but {quoted(theirs[at])} at {other.place(at)}, so "
            f"the files do not pair up.{remedy}"
        )
