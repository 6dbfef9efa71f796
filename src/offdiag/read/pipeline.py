"""The steps from any source to counts: plan the roles, settle the labels, then count in the cheapest way."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import DifferentRowsError, InputError, RowError, option, quoted
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.bin_rules import rules_by_column
from offdiag.inputs.coding import encode
from offdiag.inputs.containers import as_numbers
from offdiag.inputs.options import Options
from offdiag.inputs.rows import repeated_ids
from offdiag.inputs.scores import ColumnByName
from offdiag.inputs.screening import absent_rows
from offdiag.inputs.weights import check_total, row_amounts
from offdiag.lazy import cached_property
from offdiag.read import cells
from offdiag.read.binding import Binding, aliases_in, label_fields, mapped, score_fields
from offdiag.read.engines.memory import Memory
from offdiag.read.fields import Field, columns_of, described
from offdiag.read.labels import (
    LabelReader,
    Spelling,
    Vocabulary,
    check_same_encoding,
    check_text_labels,
    distinct_cells,
    settle_labels,
    slice_reader,
)
from offdiag.read.plan import Plan
from offdiag.read.reading import Request
from offdiag.read.schema import settle, with_label_sets, with_order
from offdiag.read.source import Chunk, Column, Count, Grouping, Merger, Source, Use, gathered
from offdiag.read.survey import Survey
from offdiag.read.vectors import VectorReader, vector_width
from offdiag.tally.counting import count
from offdiag.tally.state import State

VALUES_A_CHUNK = 1 << 20
# Like a slice, each of these gives the rows a name, which may be missing or a number.
_NAMING = ("run", "model", "judge")
_USES: dict[str, Use] = {"cluster": "id", "id": "id", "show": "shown", **dict.fromkeys(_NAMING, "slice")}


def slice_aliases(source: Source, batch: Batch, options: Options) -> dict[Any, str]:
    """The alias of each column of `by`, which tells those that are cut into bins from the rest."""
    columns = batch.by or {}
    cut = rules_by_column(options.by_bins, list(map(str, columns)))
    return {name: source.alias(column, "cut" if str(name) in cut else "slice") for name, column in columns.items()}


def extras_to_group(source: Source, batch: Batch, options: Options) -> tuple[list[str], dict[str, str]]:
    """The keys and the amounts that counting needs beside the labels."""
    keys = [alias for alias in slice_aliases(source, batch, options).values() if alias.startswith("slice")]
    keys += [source.alias(column, "id") for column in columns_of(batch.cluster)]
    keys += [source.alias(column, "slice") for column in columns_of(batch.judge)]
    amounts = {what: getattr(batch, what) for what in ("counts", "sample_weight")}
    return keys, {what: source.alias(column, "number") for what, column in amounts.items() if column}


def score_widths(plan: Plan, source: Source) -> dict[Column, int]:
    """How many scores each cell holds, in the score columns that hold several."""
    widths = {}
    for column in score_fields(plan.batch):
        if isinstance(column, Column) and column.storage != "number":
            widths[column] = vector_width(source.first(column)) if column.matrix is None else column.matrix.shape[1]
    return {column: width for column, width in widths.items() if width > 1}


def _check_amounts(groups: Chunk, amounts: Collection[str]) -> None:
    """Put the invalid groups' examples through the checks that rows in memory get."""
    for what in amounts:
        examples = as_numbers(groups[f"{what}_given"], what)[as_numbers(groups[f"{what}_valid"], what) == 0]
        row_amounts(Batch(None, {}, **{what: examples}), len(examples), 0)
    if "counts" in amounts:
        check_total(as_numbers(groups["about"], "counts").sum())


def _count_batch(counter: Callable[[Batch], Count], binding: Binding, chunk: Chunk) -> Count:
    return counter(binding(chunk))


@dataclass
class Pipeline:
    """One plan, carried out on one source."""

    survey: Survey
    plan: Plan
    request: Request
    widths: dict[Column, int]

    @property
    def source(self) -> Source:
        return self.survey.source

    def _aliases(self, what: str, field: Field) -> Any:
        alias, is_label = self.source.alias, what.startswith("y_")
        if what == "by":
            return slice_aliases(self.source, self.plan.batch, self.request.options)
        if not isinstance(field, Column):
            use = _USES.get(what, "number")
            if isinstance(field, tuple):
                return tuple(alias(column, use) for column in field)
            return {key: alias(column, use) for key, column in field.items()}
        if is_label or field in self.widths:
            return alias(field, "label" if is_label else "vector")
        is_score = what not in (*_USES, "counts", "sample_weight")
        # The name of a lone column of scores may say which class it speaks for.
        if is_score and isinstance(field.key, str) and field.role.rest:
            return ColumnByName({field.name: alias(field, "number")})
        return alias(field, _USES.get(what, "number"))

    @cached_property
    def _named(self) -> Batch:
        return mapped(self.plan.batch, self._aliases)

    @cached_property
    def _label_aliases(self) -> list[Any]:
        others = (self._aliases("y_true", field) for field in self.plan.other_truths)
        return [*label_fields(self._named), *others]

    @cached_property
    def _groups(self) -> Chunk:
        """Every distinct row of labels and slices. Without scores, these are all that is counted."""
        keeps_ids = self.request.streaming and self.request.given.id is not None and not self.plan.has_scores
        self.survey.keys, self.survey.amounts = extras_to_group(self.source, self.plan.batch, self.request.options)
        return self.survey.groups(aliases_in(*self._label_aliases, self._named.id if keeps_ids else None))

    @cached_property
    def _lone_labels(self) -> dict[str, Column]:
        """The label fields that are one column, by alias."""
        columns = {x: self.source.column(x) for x in self._label_aliases if isinstance(x, str)}
        return {alias: column for alias, column in columns.items() if column.matrix is None}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        reading, truth = self.request.reading, self._named.truth
        storages = {column.storage for column in self._lone_labels.values()}
        # Numbered classes beside answers in words are all read as text.
        untyped = "text" in storages or (bool(self.request.options.unknown) and self._has_numbers_and_text())
        if not (untyped or reading.label_separator or reading.ignore_case):
            return Vocabulary()
        columns = {alias: self._groups[alias] for alias in self._lone_labels}
        true = truth if isinstance(truth, str) and truth in columns else None
        found = settle_labels(columns, true, self.request.options, reading, untyped=untyped)
        if untyped and true and not self.plan.batch.marked and found.spelling and found.spelling.kind is str:
            texts = {alias: found.text_classes(alias) for alias in columns}
            said = {self._lone_labels[x].name: texts[x] for x in label_fields(self._named)[1:] if x in list(columns)}
            check_text_labels((self._lone_labels[true].name, texts[true]), said, self.request.options)
            if len(self.source.datasets) > 1 and self.source.encoding_guessed:
                check_same_encoding(texts[true], set().union(*said.values()))
        return found

    def _has_numbers_and_text(self) -> bool:
        firsts = (next(filter(None, distinct_cells(self._groups[alias])[0]), 0) for alias in self._lone_labels)
        return len({isinstance(first, str) for first in firsts}) > 1

    def _classes_in(self, vocabulary: Vocabulary, alias: str) -> set[Label]:
        column = self._groups[alias]
        distinct, _ = distinct_cells(vocabulary.readers[alias](column) if alias in vocabulary.readers else column)
        return {label for cell in distinct for label in (cell if isinstance(cell, tuple) else [cell])} - {None}

    @cached_property
    def _classes(self) -> set[Label]:
        return set().union(*(self._classes_in(self.vocabulary, alias) for alias in self._lone_labels))

    @cached_property
    def _spelling(self) -> Spelling | None:
        """How the options and the names of indicator columns are spelt, if not as they were given."""
        truth, request = self.plan.batch.truth, self.request
        if self.vocabulary.spelling is not None:
            return self.vocabulary.spelling
        # Indicator columns name the classes; those of a bare matrix are numbered, unless `labels` names them.
        names = list(truth) if isinstance(truth, dict) else request.options.labels or [0]
        if any(column.storage == "text" for column in columns_of(truth)):
            return Spelling.of_texts(cells.plain(str(name)) for name in names)
        if not request.options_are_text:
            return None
        if self._lone_labels or isinstance(truth, dict):
            return Spelling.of_labels(self._classes or names)
        return Spelling.of_texts(map(str, names))

    @cached_property
    def options(self) -> Options:
        """As given, with labels in the data's own type."""
        return self._spelling.respelled(self.request.options) if self._spelling else self.request.options

    @cached_property
    def _binding(self) -> Binding:
        readers: dict[str, Callable[[Any], Any]] = dict(self.vocabulary.readers)
        for alias in aliases_in(self._named.by):
            if alias.startswith("slice") and self.source.column(alias).storage == "text":
                readers[alias] = slice_reader(self._groups[alias])
        for alias in aliases_in(*(getattr(self._named, what) for what in _NAMING)):
            if self.source.column(alias).storage == "text":
                groups = self._groups if alias in self._groups else self.source.grouped(Grouping([alias]))
                readers[alias] = slice_reader(groups[alias])
        for column, width in self.widths.items():
            keys = list(cells.entries(self.source.first(column)) or ()) if column.matrix is None else []
            reader = VectorReader(
                column.name, width, column.storage == "text" or bool(keys), keys or self._score_classes(column)
            )
            if not reader.classes:
                self.vocabulary.check_unnamed_scores()
            readers[self.source.alias(column, "vector")] = reader
        return Binding(self._named, readers, self._spelling.given if self._spelling else None)

    def _score_classes(self, column: Column) -> list[Any]:
        """The class of each score in a cell, if the file says. Names for numbered classes do not."""
        saved: list[Label] = list(column.classes)
        if saved:
            saved = list(map((self._spelling or Spelling.of_labels(self._classes)).given, saved))
        elif (
            getattr(self.plan.batch.truth, "in_quotes", False)
            and self.options.labels is None
            and not self.vocabulary.order_unclear
        ):
            # Labels that were text are in scikit-learn's order for text, even where they read as numbers.
            saved = sorted(self._classes - set(self.options.ignore), key=str)
        fits = len(set(saved)) == len(saved) == self.widths[column]
        return saved if fits and not self._classes.isdisjoint(saved) else []

    @property
    def _has_row_ids(self) -> bool:
        return self.request.given.id is not None and not self.plan.batch.repeats_ids

    def count(self) -> State:
        """Reads the rows all at once if scores are exact, in chunks if anything is binned, and else as groups."""
        try:
            self._check_ids()
            self._check_same_truth()
            state = self._counted()
        except RowError as error:
            raise error if isinstance(self.source, Memory) else self._placed(error) from None
        if state.layout is None:
            return state
        state = replace(state, layout=replace(state.layout, identified=self._has_row_ids))
        return with_order(replace(state, slice_orders=state.slice_orders or self._slice_orders()), self._orders())

    def _counted(self) -> State:
        # The engine has checked the ids. Only a tally keeps them, to find repeats among its batches.
        in_memory, streaming = isinstance(self.source, Memory), self.request.streaming
        has_items = self.plan.batch.repeats_ids
        keeps_ids = has_items or (self._has_row_ids and (streaming or in_memory))
        binding = self._binding.without("show", *([] if keeps_ids else ["id"]))
        if has_items and self.source.remote:
            # The counts have an entry for every item anyway, so the rows come to the driver.
            chunks = self.source.chunks(binding.aliases, None)
            return gathered(count(binding(chunk), self.options, streaming=streaming) for chunk in chunks)
        if in_memory or has_items or (self.plan.has_scores and self.options.bins is None):
            return self.source.fold(
                binding.aliases, None, lambda chunk: count(binding(chunk), self.options, streaming=streaming), gathered
            )
        groups = self._groups
        if not self.plan.has_scores and self.options.by_bins is None:
            _check_amounts(groups, self.survey.amounts)
            batch = binding.without("counts", "sample_weight")(groups)
            sums = {
                "counts": groups["rows"],
                "sample_weight": groups.get("weight"),
                "weight_squares": groups.get("square"),
            }
            return count(replace(batch, **sums), self.options, streaming=streaming)
        if not len(groups["rows"]):
            return State()
        schema = settle(binding, groups, self.options, streaming=streaming)
        return self.source.fold(binding.aliases, self._chunk_rows, schema, gathered)

    @property
    def _chunk_rows(self) -> int:
        matrices = [x.matrix.shape[1] for x in columns_of(*label_fields(self.plan.batch)) if x.matrix is not None]
        return max(1, VALUES_A_CHUNK // (len(self._binding.aliases) + sum(self.widths.values()) + sum(matrices)))

    def batches(self, *without: str) -> Iterator[Batch]:
        """The rows in order, with their ids and the columns to show."""
        binding, rows = self._binding.without(*without), None
        if not isinstance(self.source, Memory):
            binding, rows = self._for_parts(binding), self._chunk_rows
        with closing(self.source.chunks(binding.aliases, rows)) as chunks:
            yield from map(binding, chunks)

    def fold(self, counter: Callable[[Batch], Count], merged: Merger[Count]) -> Count:
        """Count the rows' batches where the rows live, in any order."""
        binding = self._for_parts(self._binding.without("id"))
        return self.source.fold(binding.aliases, self._chunk_rows, partial(_count_batch, counter, binding), merged)

    def _for_parts(self, binding: Binding) -> Binding:
        lists = self.vocabulary.readers or any(each.storage == "list" for each in self._lone_labels.values())
        return with_label_sets(binding, self._groups, self.request.options) if lists else binding

    def _orders(self) -> set[tuple[Label, ...]]:
        """The categories of the first label column that has any, where its values arrived without them."""
        for alias, column in self._lone_labels.items():
            orders = set(self.source.orders(column))
            if alias in self.vocabulary.readers:
                orders = self.vocabulary.orders(orders, self._groups[alias])
            if orders:
                return orders
        return set()

    def _slice_orders(self) -> frozenset[tuple[int, tuple[Label, ...]]]:
        """The categories of each column of `by`, where its values arrived without them."""
        found = set()
        for at, column in enumerate(columns_of(self.plan.batch.by)):
            reader = self._binding.readers.get(self.source.alias(column, "slice"))
            for order in self.source.orders(column):
                found.add((at, tuple(map(reader.spelling.given, order) if isinstance(reader, LabelReader) else order)))
        return frozenset(found)

    def _check_ids(self) -> None:
        if not self._has_row_ids:
            return
        if self.request.streaming and self.source.remote:
            raise InputError(
                f"A Tally keeps every row's id, and those of a {self.source.engine} data frame stay on its workers. "
                f"Drop {option('id')}, or pass the union of the frames to evaluate or compare, which check them there."
            )
        if (found := self.source.faulty_ids(self._named.id, 6)) is not None and len(found):
            faulty = encode(found, "id")
            if absent_rows(faulty) is not None:
                raise InputError("id is missing in one or more rows. Every row needs one.")
            raise repeated_ids(faulty.values[sorted(faulty.codes)])

    def _check_same_truth(self) -> None:
        """Each other file's truth, taken as predictions of the first's, must be right in every row."""
        for other, aliases in zip(
            self.plan.other_truths, self._label_aliases[len(label_fields(self._named)) :], strict=True
        ):
            ours, theirs = (
                self._binding.values(self._groups, x, are_labels=True) for x in (self._named.truth, aliases)
            )
            options = Options(self.options.labels, ignore=self.options.ignore, task=self.options.task, missing="drop")
            state = count(Batch(ours, {ONLY_MODEL: Outputs(theirs)}), options, streaming=False)
            table = state.table("cells", 0)
            if table is None or not (differ := table.keys["truth"] != table.keys["pred@0"]).any():
                continue
            one, another = (self.source.dataset_of(columns_of(x)[0]).name for x in (self.plan.batch.truth, other))
            message = f"The truth, {described(other)}, is not the same in {one} and {another}, so these are "
            message += "different test sets and cannot be compared."
            if state.sets is None:
                labels = [quoted(state.vocab["class"][table.keys[key][differ][0]]) for key in ("truth", "pred@0")]
                message += f" In one row it is {' against '.join(labels)}."
            if self.plan.batch.id is None:
                message += f" If only their order differs, name a column of ids with {option('id')}."
            raise DifferentRowsError(message)

    def _placed(self, error: RowError) -> InputError:
        """The error's row is a group's or a chunk's, so the rows are read in order until the fault comes again."""
        if not self.source.has_places:
            return error.unplaced()
        fields: dict[str, Field] = {}
        mapped(self.plan.batch, fields.setdefault)
        fields |= {what.replace("y_pred", "correct", 1): field for what, field in fields.items()}
        start = 0
        for batch in self.batches("show", *([] if self.plan.batch.repeats_ids else ["id"])):
            try:
                count(batch, self.options, streaming=False)
            except RowError as found:
                if found.column in fields:
                    return self.source.placed(found, columns_of(fields[found.column]), start + found.row)
            except InputError:
                # A chunk that lacks some classes may not count by itself.
                pass
            start += self._chunk_rows
        return error.unplaced()
