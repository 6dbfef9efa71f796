"""Counting batch by batch."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Self, TypeVar, cast

from offdiag.api import dead_ends
from offdiag.api.arguments import Given, among, given_options, one_model, options_of, several_models
from offdiag.api.dead_ends import Seen
from offdiag.api.options_table import READING
from offdiag.api.signatures import Decorated, public
from offdiag.api.types import (
    ByBins,
    ClassLabel,
    DataSource,
    Extract,
    FilePath,
    Labels,
    Metrics,
    Paths,
    PerClass,
    PerModel,
    PerRow,
)
from offdiag.errors import InputError
from offdiag.inputs.batch import ONLY_MODEL, Batch
from offdiag.inputs.bin_rules import refuse_quantiles
from offdiag.inputs.layout import Layout, ModelLayout
from offdiag.inputs.options import Options, TaskName
from offdiag.metrics import as_saved
from offdiag.read import Counted, Reading, count_rows
from offdiag.read.device import uses_device
from offdiag.read.entry import count_input
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.tally.buffer import ENOUGH, PairBuffer
from offdiag.tally.locks import new_lock
from offdiag.tally.state import Accumulator, State
from offdiag.tally.text_classes import holds_text

if TYPE_CHECKING:
    from offdiag.api.backlog import Backlog
    from offdiag.read.device.held import Held

Output = TypeVar("Output", PerRow, PerModel)
# One model's labels and nothing else, which is all that the buffer can hold.
_PLAIN = Layout((ModelLayout(ONLY_MODEL),))


def _buffered(update: Decorated) -> Decorated:
    """Sends plain integer batches straight to the buffer. Sorting out the options would cost more than they do."""

    @wraps(update)
    def buffered(self: _Counter[Any], y_true: Any = None, y_pred: Any = None, **options: Any) -> Any:
        buffer = self._buffer
        if buffer is not None and not options:
            with self._lock:
                if buffer.take(y_true, y_pred):
                    self._calls += 1
                    if buffer.rows >= ENOUGH:
                        self._flush()
                    return self
        return update(self, y_true, y_pred, **options)

    return cast(Decorated, buffered)


def _holds_plain_integers(state: State) -> bool:
    return state.layout == _PLAIN and state.vocab["class"].dtype.kind == "i"


def _as_text(counted: Counted) -> Counted:
    from offdiag.read.answers import counted_as_text

    return counted_as_text(counted)


class _Parts(NamedTuple):
    """A tally as it stands between two updates, without the work of merging its states."""

    states: list[State]
    options: Options
    notes: Sequence[str]
    seen: Seen
    wordy: bool


class _Counter(Generic[Output]):
    """What the two kinds of tally share."""

    _several = False

    def __init__(
        self,
        *,
        labels: Labels | None = None,
        names: PerClass | None = None,
        positive: ClassLabel | None = None,
        threshold: float | PerClass | None = None,
        ignore: ClassLabel | Labels | None = None,
        exclude: ClassLabel | Labels | None = None,
        missing: Literal["error", "drop", "wrong"] = "error",
        unknown: Literal["wrong"] | None = None,
        extract: Extract | None = None,
        task: TaskName | None = None,
        scheme: str | None = None,
        strict: bool = False,
        class_axis: int | None = None,
        class_weight: PerClass | None = None,
        prevalence: PerClass | Literal["balanced"] | None = None,
        costs: PerClass | None = None,
        metrics: Metrics | None = None,
        interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
        level: float = 0.95,
        bins: int | Iterable[float] | None = None,
        by_bins: ByBins | None = None,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        label_separator: str | None = None,
        ignore_case: bool | None = None,
    ) -> None:
        given = given_options(locals())
        options = options_of(given)
        refuse_quantiles(options.by_bins)
        self._start(State(), options, (), among(READING, given))

    def _start(self, state: State, options: Options, notes: Iterable[str], reading: Given) -> Self:
        # Held for every change and every look. A batch is read and counted before it is taken.
        self._lock = new_lock()
        self._hold(state, options)
        # What the reader said of the batches, each note once.
        self._notes = dict.fromkeys(notes)
        self._reading_defaults = reading
        self._calls = 0
        self._backlog: Backlog | None = None
        return self

    def _hold(self, state: State, options: Options) -> None:
        self._options: Options = options
        self._counted = Accumulator()
        self._counted.add(state)
        self._layout, self._seen = state.layout, Seen().plus(state, options)
        # Once an answer in words has come, numbered classes are held as text.
        self._wordy = bool(options.unknown) and holds_text(state)
        self._buffer: PairBuffer | None = None

    @_buffered
    @public
    def update(
        self,
        y_true: PerRow | None = None,
        y_pred: Output | None = None,
        *,
        data: DataSource | None = None,
        correct: Output | None = None,
        proba: Output | None = None,
        logits: Output | None = None,
        scores: Output | None = None,
        confidence: Output | None = None,
        id: PerRow | None = None,
        by: PerRow | None = None,
        cluster: PerRow | None = None,
        run: PerRow | None = None,
        judge: PerRow | None = None,
        sample_weight: PerRow | None = None,
        counts: PerRow | None = None,
        truth_file: Paths | None = None,
        row_order: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        records: str | None = None,
        skip_lines: int | None = None,
        matrix: Literal["rows", "columns"] | None = None,
        log_score: str | None = None,
        log_filter: str | None = None,
        label_separator: str | None = None,
        ignore_case: bool | None = None,
    ) -> Self:
        """Count a batch, given as to `evaluate`, or for several models as to `compare`.

        Returns
        -------
        Self
            This tally. A batch that is refused leaves it as it was. A batch on a GPU may be refused only later, when
            the tally is next read.

        Examples
        --------
        >>> od.Tally().update([0, 1], [0, 0]).update([1], [1]).n
        3
        """
        given = given_options(locals())
        plain = given.keys() == {"y_true", "y_pred"} and not self._reading_defaults
        given = self._reading_defaults | given
        with self._lock:
            self._calls = number = self._calls + 1
        batch = several_models(given) if self._several else one_model(given)
        reading = Reading(**among(READING, given))
        if "data" not in given and uses_device(batch) and self._leave_on_device(batch, reading, number):
            return self
        found = self._count(batch, given.get("data"), reading)
        with self._lock:
            if self._backlog is not None:
                # Rows and images keep the order in which they came.
                self._backlog.count()
            self._add_in_one_type(found)
            if self._buffer is None and plain and not self._wordy and _holds_plain_integers(found.state):
                self._open_buffer(PairBuffer())
        return self

    def _leave_on_device(self, batch: Batch, reading: Reading, number: int) -> bool:
        """Whether the batch was taken without going to the host."""
        from offdiag.api.backlog import Backlog
        from offdiag.read.device.held import hold

        if (held := hold(batch, self._options, streaming=True)) is None:
            return False
        with self._lock:
            if self._layout is None:
                # The first rows are checked in their own call, so that wrong options show at once.
                self._take_held(held, reading)
            else:
                self._backlog = self._backlog or Backlog(self._take_held)
                self._backlog.add(number, held, reading)
        return True

    def _take_held(self, held: Held, reading: Reading) -> None:
        self._add_in_one_type(held.count(lambda batch: self._count(batch, None, reading), self._options))

    def _count(self, batch: Batch, data: Any, reading: Reading) -> Counted:
        with self._lock:
            options, wordy = self._options, self._wordy
        return count_input(batch, data, options, reading, streaming=True, options_are_text=wordy)

    def _add_in_one_type(self, found: Counted) -> None:
        if self._wordy:
            self._add(_as_text(found))
        elif self._options.unknown and holds_text(found.state):
            self._flush()
            before = Counted(self._counted.state(), self._options)
            texts = _as_text(before)
            self._hold(texts.state, texts.options)
            try:
                self._add(found)
            except InputError:
                self._hold(before.state, before.options)
                raise
            self._wordy = True
        else:
            self._add(found)

    def _add(self, found: Counted) -> None:
        """Take in a batch's counts, or raise and stay as before."""
        state, options = found.state, found.options
        if self._layout is None:
            dead_ends.check_inputs(state, options)
        elif options is not self._options:
            # Reading a file can change the options, as when it turns the text of `labels` into numbers.
            self._options.require_same(options)
        seen = self._seen.plus(state, options)
        changed = seen != self._seen
        if changed and state.layout is not None:
            dead_ends.check_classes(seen, state.layout, options)
        self._counted.add(state)
        self._layout, self._seen, self._options = self._layout or state.layout, seen, options
        self._notes |= dict.fromkeys(found.notes)
        if changed and self._buffer is not None:
            self._open_buffer(self._buffer)

    def _open_buffer(self, buffer: PairBuffer) -> None:
        """Let the buffer take the labels that need no check."""
        assert self._layout is not None
        if dead_ends.limits_classes(self._layout, self._options):
            buffer.allow_only([*self._seen.true, *self._options.ignore])
        elif labels := self._options.labels:
            buffer.allow_only(labels + self._options.ignore)
        self._buffer = buffer

    def _flush(self) -> None:
        if self._buffer is not None and self._buffer.rows:
            truth, pred = self._buffer.held()
            batch = one_model({"y_true": truth, "y_pred": pred})
            self._counted.add(count_rows(batch, None, self._options, Reading(), streaming=True).state)
            self._buffer.rows = 0

    def _catch_up(self, *, refusing: bool = True) -> None:
        """Count every batch that waits."""
        if self._backlog is not None:
            self._backlog.count()
            if refusing:
                self._backlog.require_all_counted(self._notes)
        self._flush()

    def _state(self) -> State:
        return self._snapshot().state

    def _snapshot(self) -> Counted:
        """All that has been counted, as it stands between two updates."""
        with self._lock:
            self._catch_up()
            return Counted(self._counted.state(), self._options, list(self._notes))

    @property
    def n(self) -> int:
        """The rows counted so far."""
        with self._lock:
            self._catch_up()
            return self._counted.n

    def _parts(self) -> _Parts:
        with self._lock:
            self._catch_up()
            return _Parts(self._counted.parts(), self._options, list(self._notes), self._seen, self._wordy)

    def _parts_as_text(self) -> _Parts:
        texts = _as_text(self._snapshot())
        return _Parts([texts.state], texts.options, texts.notes, Seen().plus(texts.state, texts.options), wordy=True)

    def __add__(self, other: Self) -> Self:
        """A new tally of both tallies' rows, merged by label."""
        if type(other) is not type(self):
            return NotImplemented
        ours: _Parts = self._parts()
        theirs: _Parts = other._parts()
        if ours.wordy != theirs.wordy:
            ours, theirs = (ours, other._parts_as_text()) if ours.wordy else (self._parts_as_text(), theirs)
        options = ours.options
        as_saved(options).require_same(as_saved(theirs.options))
        counted = Accumulator.joining(ours.states, theirs.states)
        filled, seen = next((state for state in counted.parts() if state.layout), State()), ours.seen | theirs.seen
        dead_ends.check_whole(filled, seen, options)
        reading = other._reading_defaults | self._reading_defaults
        total = object.__new__(type(self))._start(State(), options, [*ours.notes, *theirs.notes], reading)
        total._counted, total._layout, total._seen, total._wordy = counted, filled.layout, seen, ours.wordy
        return total

    def __radd__(self, other: int) -> Self:
        # sum() starts from 0.
        if other != 0:
            return NotImplemented
        now = self._snapshot()
        return object.__new__(type(self))._start(now.state, now.options, now.notes, self._reading_defaults)

    # A pickle holds only plain values beside the saved format, so later releases open it.
    def __getstate__(self) -> dict[str, Any]:
        from offdiag.tally.storage import to_bytes

        now = self._snapshot()
        return {
            "saved": to_bytes(now.state, as_saved(now.options)),
            "notes": now.notes,
            "reading": self._reading_defaults,
        }

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        from offdiag.tally.storage import from_bytes

        state, options = from_bytes(pickled["saved"], "The pickle")
        self._start(state, options, pickled["notes"], pickled["reading"])

    def __repr__(self) -> str:
        with self._lock:
            # A debugger would swallow a refusal, which is raised only once.
            self._catch_up(refusing=False)
            return f"{type(self).__name__}({self._counted.n:,} rows)"

    def save(self, path: FilePath) -> None:
        """Write the counts to `path` in a versioned format, whole or not at all. The file holds no pickle."""
        from offdiag.tally.storage import save

        now = self._snapshot()
        save(path, now.state, as_saved(now.options))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """The tally that `save` wrote to `path`."""
        from offdiag.tally.storage import load

        state, options = load(path)
        if state.layout and (len(state.layout.models) > 1) != cls._several:
            held, opener = ("one model", "Tally") if cls._several else ("several models", "ComparisonTally")
            raise InputError(f"{os.fspath(path)} holds {held}. Open it with {opener}.load.")
        return object.__new__(cls)._start(state, options, (), {})


@public
class Tally(_Counter[PerRow]):
    """Counts one model's rows in any number of batches. Tallies merge with `+`, and threads may share one.

    Examples
    --------
    >>> first, second = od.Tally().update(["cat"], ["cat"]), od.Tally().update(["dog"], ["cat"])
    >>> (first + second).report()["accuracy"].value
    0.5
    """

    def report(self) -> Report:
        """The report on all rows so far. Later updates do not change it."""
        now = self._snapshot()
        return Report(now.state, now.options, notes=now.notes)


@public
class ComparisonTally(_Counter[PerModel]):
    """Counts several models on the same rows in any number of batches. The first is the baseline.

    Examples
    --------
    >>> tally = od.ComparisonTally().update([0, 1], {"old": [0, 0], "new": [0, 1]})
    >>> tally.report()["new"]["accuracy"].value
    0.5
    """

    _several = True

    def report(self) -> Comparison:
        """The comparison on all rows so far."""
        now = self._snapshot()
        return Comparison(now.state, now.options, notes=now.notes)
