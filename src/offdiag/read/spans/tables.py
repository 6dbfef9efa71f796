"""Reads a table of tags or spans whole and in order, with a row for each token or for each sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from offdiag.errors import DifferentRowsError, InputError, RowError, listed, option, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import as_list
from offdiag.inputs.spans.sentences import is_nested
from offdiag.read.binding import Binding, aliases_in, label_fields, mapped
from offdiag.read.bins import settle_for_source
from offdiag.read.fields import Field, NoSuchColumnError, columns_of, described, is_index, one_column
from offdiag.read.formats.paths import ModelFiles
from offdiag.read.labels import slice_reader
from offdiag.read.names import parse_name, same_name, words
from offdiag.read.opening import opened
from offdiag.read.pipeline import slice_aliases
from offdiag.read.plan import Plan, named_extras, unused_amounts, unused_columns
from offdiag.read.reading import Counted, Request
from offdiag.read.routes import Rereader
from offdiag.read.source import Chunk, Column, Count, Dataset, Inputs, Merger, Source, Use
from offdiag.read.spans.cells import parsed_answers, parsed_tokens
from offdiag.tally.counting import count

_TOKEN_WORDS = {"token", "tokens", "word", "words"}
# These name the truth only where no column has a surer name.
_TAG_WORDS = {"tag", "tags", "ner", "entities", "spans"}
_NOT_CONLL = (
    "Blank lines end sentences only in a CoNLL file, whose lines end in tags, parted by spaces or tabs. "
    "If this is one, remove any column after the tags, such as a score."
)
_USES: dict[str, Use] = {"cluster": "id", "id": "id", "show": "shown"}


@dataclass(frozen=True)
class SpanRereader(Rereader):
    def __call__(self) -> Iterator[Batch]:
        if isinstance(self.data, ModelFiles):
            self.data.check_rereadable()
        with opened(self.data, self.request) as inputs:
            batch = _read(inputs.source, _plan(inputs, self.request.given), self.request)
        yield batch

    def fold(self, counter: Callable[[Batch], Count], merged: Merger[Count]) -> Count:
        return merged(map(counter, self()))


def count_table(data: Any, request: Request) -> Counted:
    with opened(data, request) as inputs:
        source = inputs.source
        if inputs.matrix:
            raise InputError(f"A confusion matrix holds no spans. Drop {option('task', 'spans')}.")
        plan = _plan(inputs, request.given)
        source.check(plan.batch, plan.outputs)
        if request.options.by_bins is not None:
            options = settle_for_source(source, plan.batch, request.options, streaming=request.streaming)
            request = replace(request, options=options)
        # What is only shown is read when it is asked for.
        counted = replace(plan, batch=replace(plan.batch, show=None))
        try:
            state = count(_read(source, counted, request), request.options, streaming=request.streaming)
        except RowError as error:
            fields: dict[str, Field] = {}
            mapped(plan.batch, fields.setdefault)
            if not source.has_places or error.column not in fields:
                raise
            raise source.placed(error, columns_of(fields[error.column]), error.row) from None
        explained = plan.guessed or isinstance(data, ModelFiles)
        origin = source.origin(plan.roles(source)) if explained else None
        notes = unused_amounts(plan, source) if explained else []
        rows = SpanRereader(data, request, None, source.remote, unused_columns(plan, source))
        return Counted(state, request.options, notes, origin, rows)


def _plan(inputs: Inputs, given: Batch) -> Plan:
    extras, datasets = named_extras(inputs, given), inputs.source.datasets
    taken = columns_of(*inputs.ids, extras.cluster, extras.sample_weight, extras.counts)
    models = {}
    for name, dataset in inputs.models.items():
        outputs = given.models[name]
        if outputs.kind or given.marked:
            what = "correct" if given.marked else str(outputs.kind)
            raise InputError(f"{option('task', 'spans')} scores tags or spans. Drop {option(what)}.")
        pred = one_column(outputs.pred, [dataset], "y_pred") or _found(dataset, taken, "pred", alone=bool(inputs.truth))
        models[name] = replace(outputs, pred=pred or _not_found(dataset, "y_pred"))
    taken += [outputs.pred for outputs in models.values()]
    homes = [inputs.truth] if inputs.truth else datasets
    truths = [truth for home in homes if (truth := _truth(home, given.truth, taken))]
    truth = truths[0] if truths else one_column(given.truth, homes, "y_true") or _not_found(homes[0], "y_true")
    if len(models) == 1 and inputs.source.has_places and truth in taken:
        raise InputError(f"{described(truth)} is named as both the truth and the prediction.")
    tokens = [column for column in inputs.source.columns if column.named and column.name.lower() in _TOKEN_WORDS]
    show = {column.name: column for column in tokens[:1]} | (extras.show or {})
    guessed = given.truth is None or any(outputs.pred is None for outputs in given.models.values())
    return Plan(replace(extras, truth=truth, models=models, show=show or None), truths[1:], False, guessed, ())


def _truth(dataset: Dataset, given: Any, taken: Sequence[Column]) -> Column | None:
    if given is None:
        return _found(dataset, taken, "truth", alone=True)
    try:
        return one_column(given, [dataset], "y_true")
    except NoSuchColumnError:
        return None


def _found(dataset: Dataset, taken: Sequence[Column], role: str, *, alone: bool) -> Column | None:
    """The one column with the role's name. If no other side is left in the file, any name for tags will do."""
    free = [column for column in dataset.columns if column not in taken and not is_index(column, dataset)]
    found = [column for column in free if column.role.role == role]
    if not found and alone:
        unclaimed = [column for column in free if column.role.role in (None, "label")]
        found = [column for column in unclaimed if names_tags(column.name)]
    if len(found) > 1:
        _not_found(dataset, "y_true" if role == "truth" else "y_pred")
    return found[0] if found else None


def names_tags(name: str) -> bool:
    """Whether a column's name is a usual one for tags, as "label" and "ner_tags" are."""
    return parse_name(name).role == "label" or not _TAG_WORDS.isdisjoint(words(name))


def _not_found(dataset: Dataset, what: str) -> Column:
    side = "the true tags" if what == "y_true" else "the predicted tags"
    names = listed([column.name for column in dataset.columns], 12)
    hint = "" if any(column.named for column in dataset.columns) else f" {_NOT_CONLL}"
    raise InputError(
        f"No column of {dataset.name} is clearly {side}. It has {names}. Name one with {option(what)}.{hint}"
    )


def _read(source: Source, plan: Plan, request: Request) -> Batch:
    def aliases(what: str, field: Any) -> Any:
        if what == "by":
            return slice_aliases(source, plan.batch, request.options)
        use = "label" if what.startswith("y_") else _USES.get(what, "number")
        if isinstance(field, Column):
            return source.alias(field, use)
        return {name: source.alias(column, use) for name, column in field.items()}

    # Files pair by ids that nobody named, and those may be the tokens' own.
    named = mapped(replace(plan.batch, id=plan.batch.id if request.given.id is not None else None), aliases)
    twins = [(named.truth, source.alias(other, "label")) for other in columns_of(*plan.other_truths)]
    twins += _twins(source, plan.batch.cluster, "id")
    chunk = _whole(source, list(dict.fromkeys([*Binding(named).aliases, *(other for _, other in twins)])))
    sides = {source.alias(column, "label") for column in plan.outputs}
    called = dict(zip(label_fields(named), ["y_true", *(named.called("y_pred", x) for x in named.models)], strict=True))
    for alias in sides:
        chunk[alias] = parsed_answers(chunk[alias], called.get(alias, "y_true"), may_be_spaced=named.cluster is None)
    for alias in aliases_in(named.show):
        chunk[alias] = parsed_tokens(chunk[alias])
    for alias in aliases_in(named.by):
        if alias.startswith("slice") and source.column(alias).storage == "text":
            chunk[alias] = slice_reader(chunk[alias])(chunk[alias])
    if not is_nested(chunk[named.truth]):
        _check_flat(source, named.cluster)
    for ours, theirs in twins:
        _check_same(source, chunk, ours, theirs)
    return Binding(named)(chunk)


def _check_flat(source: Source, cluster: str | None) -> None:
    """With a token a row, the order of the rows carries meaning."""
    why = "a tag's meaning depends on its neighbours"
    if source.remote:
        raise InputError(
            f"{source.engine} does not promise to keep rows in order, and {why}. "
            "Give each sentence one row, with its tags in a list."
        )
    if moved := source.reordered():
        raise InputError(
            f"{source.datasets[0].name} and {moved.name} have their tokens in different orders, and {why}. "
            "Sort both by sentence and position."
        )
    if cluster is None and source.has_places:
        raise InputError(
            f"{source.datasets[0].name} has one tag a row, which does not show where a sentence ends. Name a column "
            f"of sentences with {option('cluster')}. {_NOT_CONLL}"
        )


def _twins(source: Source, column: Column | None, use: Use) -> list[tuple[str, str]]:
    """The column's alias, with that of each column of the same name in another file."""
    if column is None:
        return []
    others = [other for other in source.columns if source.dataset_of(other) is not source.dataset_of(column)]
    return [(source.alias(column, use), source.alias(x, use)) for x in others if same_name(x.name, column.name)]


def _whole(source: Source, aliases: list[str]) -> Chunk:
    with closing(source.chunks(aliases, None)) as chunks:
        parts = list(chunks)
    if len(parts) == 1:
        return dict(parts[0])
    return {alias: [value for part in parts for value in as_list(part[alias])] for alias in aliases}


def _check_same(source: Source, chunk: Chunk, ours: str, theirs: str) -> None:
    one, other = ([_plain(value) for value in as_list(chunk[alias])] for alias in (ours, theirs))
    if one != other:
        row = next(at for at, pair in enumerate(zip(one, other, strict=True)) if pair[0] != pair[1])
        first, second = (source.dataset_of(source.column(alias)).name for alias in (ours, theirs))
        raise DifferentRowsError(
            f"The column {described(source.column(ours))} is not the same in {first} and {second}: row {row + 1:,} "
            f"holds {quoted(one[row])} in one and {quoted(other[row])} in the other. The files do not pair up."
        )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
