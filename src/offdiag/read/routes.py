"""Takes one request through the reader, from opening its data to the counts and the line that says what was read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from offdiag.errors import InputError, option
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import is_sparse, unwrap
from offdiag.inputs.label_sets import holds_sets
from offdiag.inputs.rows import label_columns
from offdiag.metrics import lookup
from offdiag.read.binding import mapped, score_fields
from offdiag.read.bins import settle_for_source
from offdiag.read.fields import columns_of, look_up
from offdiag.read.formats.paths import ModelFiles, model_files
from offdiag.read.labels import settle_labels
from offdiag.read.limits import is_large, within_limits
from offdiag.read.opening import opened, refuse_file_options
from offdiag.read.pipeline import Pipeline, extras_to_group, score_widths
from offdiag.read.plan import make_plan, named_extras, unused_amounts, unused_columns, unused_repeats
from offdiag.read.reading import Counted, Request
from offdiag.read.roles.labels import RoleFinder
from offdiag.read.schema import with_order
from offdiag.read.source import Count, Inputs, Merger, Source
from offdiag.read.survey import Survey
from offdiag.tally.counting import count
from offdiag.tally.tag_misreadings import are_tags


def count_data(data: Any, request: Request) -> Counted:
    asked = any(lookup(name).needs != "labels" for name in request.options.metrics or ())
    request = replace(request, needs_scores=request.needs_scores or asked)
    files = model_files(data, request.given.models, request.reading.truth_file)
    data = files or data
    with opened(data, request) as inputs:
        if request.options.by_bins is not None:
            named = named_extras(inputs, inputs.matrix or request.given)
            options = settle_for_source(inputs.source, named, request.options, streaming=request.streaming)
            request = replace(request, options=options)
        with _advice_on_conll(inputs.source):
            source, pipeline = inputs.source, _pipeline(inputs, request)
        source.check(pipeline.plan.batch, pipeline.plan.outputs)
        unusable_scores = None
        try:
            state = pipeline.count()
        except InputError as error:
            if not pipeline.plan.scores_optional or pipeline.request.options.bins is not None:
                raise
            # If the scores were not the cause, the same error comes again.
            unusable_scores = str(error).partition(". ")[0].removesuffix(".")
            pipeline = _without_scores(pipeline, unusable_scores)
            state = pipeline.count()
        plan, origin = pipeline.plan, None
        notes = [*plan.notes, *pipeline.vocabulary.notes]
        if files or plan.guessed:
            notes += unused_amounts(plan, source) + unused_repeats(plan, source)
            origin = source.origin(plan.roles(source))
        rows = Rereader(data, request, unusable_scores, source.remote, unused_columns(plan, source))
        state = replace(state, assumptions=state.assumptions | plan.assumptions)
        return Counted(state, pipeline.options, notes, origin, None if inputs.matrix else rows)


@contextmanager
def _advice_on_conll(source: Source) -> Iterator[None]:
    """A CoNLL file has no header, so no column of it is found, and its tags never reach the check on counts."""
    try:
        yield
    except InputError as error:
        last = source.columns[-1] if source.has_places else None
        if last is None or last.named or not are_tags(set(last.filled)):
            raise
        raise InputError(f"{error} If it is a CoNLL file of tags, pass {option('task', 'spans')}.") from None


def _pipeline(inputs: Inputs, request: Request) -> Pipeline:
    source, options = inputs.source, request.options
    request = replace(request, given=inputs.matrix or request.given)
    extras = named_extras(inputs, request.given)
    survey = Survey(source, *extras_to_group(source, extras, options))
    keeps_scores = (
        request.needs_scores or request.streaming or options.bins is not None or options.threshold is not None
    )
    finder = RoleFinder(inputs, extras, survey, request, lambda: not keeps_scores and is_large(source))
    plan = make_plan(inputs, request.given, extras, finder, options)
    widths = score_widths(plan, source)
    width = max((sum(widths.get(x, 1) for x in columns_of(field)) for field in score_fields(plan.batch)), default=1)
    plan, options = within_limits(plan, source, width, options, streaming=request.streaming)
    return Pipeline(survey, plan, replace(request, options=options), widths if plan.has_scores else {})


def _without_scores(pipeline: Pipeline, cause: str) -> Pipeline:
    note = f"Not used as scores: {pipeline.plan.score_names()}. {cause[0].upper()}{cause[1:]}."
    return replace(pipeline, plan=pipeline.plan.without_scores(note), widths={})


def named_columns_of(data: Any, request: Request, names: Any, what: str) -> dict[Any, str]:
    """The names of the columns that these names, lists and patterns stand for, by what a pattern's star matched."""
    with opened(model_files(data, request.given.models, request.reading.truth_file) or data, request) as inputs:
        return {key: column.name for key, column in look_up(names, inputs.source.datasets, what).items()}


@dataclass(frozen=True)
class Rereader:
    """What a result keeps in order to show rows: the data or its paths, and no connection or scratch file."""

    data: Any
    request: Request
    # Why counting left the scores out, if it did.
    unusable_scores: str | None
    remote: bool
    # The columns that play no part, and whether each holds one value a row.
    unused: Mapping[str, bool]
    # Lays a long table out as it was counted.
    rearranged: Callable[[Iterable[Batch]], list[Batch]] | None = None

    @property
    def only_on_request(self) -> bool:
        """Rows on a cluster are fetched only when asked for, and not for a page that would merely list some."""
        return self.remote and self.request.given.show is None

    def look_up(self, names: Any, what: str) -> list[str]:
        """The columns that these names, lists and patterns stand for."""
        return list(named_columns_of(self.data, self.request, names, what).values())

    def showing(self, names: Any) -> Rereader:
        return replace(self, request=replace(self.request, given=replace(self.request.given, show=names)))

    def __call__(self) -> Iterator[Batch]:
        with self._reopened() as pipeline:
            yield from self.rearranged(pipeline.batches()) if self.rearranged else pipeline.batches()

    def fold(self, counter: Callable[[Batch], Count], merged: Merger[Count]) -> Count:
        if self.rearranged:
            return merged(map(counter, self()))
        with self._reopened() as pipeline:
            return pipeline.fold(counter, merged)

    @contextmanager
    def _reopened(self) -> Iterator[Pipeline]:
        if isinstance(self.data, ModelFiles):
            self.data.check_rereadable()
        with opened(self.data, self.request) as inputs:
            pipeline = _pipeline(inputs, self.request)
            yield pipeline if self.unusable_scores is None else _without_scores(pipeline, self.unusable_scores)


def count_arrays(request: Request) -> Counted:
    """Arrays whose text is to be split, or taken in any letter case."""
    refuse_file_options(request.reading)
    columns = label_columns(request.given, request.options, streaming=request.streaming)
    lone = {what: x for what, x in columns.items() if not (x is None or isinstance(x, dict) or is_sparse(x))}
    lone = {what: column for what, column in lone.items() if getattr(column, "ndim", 1) == 1}
    vocabulary = settle_labels(lone, "y_true", request.options, request.reading, untyped=False)
    readers, spelling = vocabulary.readers, vocabulary.spelling

    for kind, given in ((x.kind, x.scores) for x in request.given.models.values() if x.kind):
        if not isinstance(scores := unwrap(given, kind), dict) and holds_sets(scores):
            vocabulary.check_unnamed_scores()

    def respelled(what: str, given: Any) -> Any:
        if spelling and isinstance(columns.get(what), dict):
            return {spelling.given(name): column for name, column in columns[what].items()}
        return readers[what](lone[what]) if what in readers else given

    batch, options = (
        mapped(request.given, respelled),
        spelling.respelled(request.options) if spelling else request.options,
    )
    orders = next(filter(None, (vocabulary.orders(set(), lone[what]) for what in readers)), set())
    state = with_order(count(batch, options, streaming=request.streaming), orders)
    return Counted(state, options, source=lambda: [batch])
