"""Counting batch by batch."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Self

from offdiag.api.arguments import (
    Cleaning,
    Columns,
    Files,
    Settings,
    one_model,
    options_of,
    reading_of,
    refuse_unknown,
    several_models,
)
from offdiag.errors import InputError
from offdiag.inputs.batch import Batch
from offdiag.inputs.options import Options
from offdiag.read import Reading, count_rows
from offdiag.results.comparison import Comparison
from offdiag.results.report import Report
from offdiag.tally.buffer import ENOUGH, PairBuffer
from offdiag.tally.state import Accumulator, State, merge


class _Counter:
    """What the two kinds of tally share."""

    _several = False

    def __init__(self, **settings: Any) -> None:
        refuse_unknown(settings, Settings.__annotations__ | Cleaning.__annotations__)
        self._start(State(), options_of(settings))
        self._reading = reading_of(settings)

    def _start(self, state: State, options: Options, notes: Iterable[str] = ()) -> None:
        self._options, self._counted = options, Accumulator()
        # About the files that were read, each once.
        self._notes = dict.fromkeys(notes)
        self._reading = {}
        self._counted.add(state)
        self._buffer: PairBuffer | None = None

    @classmethod
    def _of(cls, state: State, options: Options, notes: Iterable[str] = ()) -> Self:
        tally = cls.__new__(cls)
        tally._start(state, options, notes)
        return tally

    def _add(self, batch: Batch, columns: Mapping[str, Any]) -> State:
        refuse_unknown(columns, Columns.__annotations__ | Files.__annotations__)
        reading = Reading(**self._reading | reading_of(columns))
        found = count_rows(batch, columns.get("data"), self._options, reading, streaming=True)
        if found.options is not self._options and self._state().layout is not None:
            self._options.require_same(found.options)
        self._counted.add(found.state)
        self._options = found.options
        self._notes |= dict.fromkeys(found.notes)
        return found.state

    def _flush(self) -> None:
        if self._buffer is not None and self._buffer.rows:
            truth, pred = self._buffer.held()
            batch = one_model(truth, pred, {})
            self._counted.add(count_rows(batch, None, self._options, Reading(), streaming=True).state)
            self._buffer.rows = 0

    def _state(self) -> State:
        self._flush()
        return self._counted.state()

    @property
    def n(self) -> int:
        """The rows counted so far."""
        return self._state().n

    def __add__(self, other: Self) -> Self:
        """A new tally of both tallies' rows, merged by label."""
        if type(other) is not type(self):
            return NotImplemented
        self._options.require_same(other._options)
        return self._of(merge([self._state(), other._state()]), self._options, self._notes | other._notes)

    def __radd__(self, other: int) -> Self:
        # sum() starts from 0.
        return self._of(self._state(), self._options, self._notes) if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (self._state(), self._options, list(self._notes))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n:,} rows)"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a versioned file, whole or not at all. It holds no pickle."""
        from offdiag.tally.storage import save

        save(path, self._state(), self._options)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote."""
        from offdiag.tally.storage import load

        state, options = load(path)
        if state.layout and (len(state.layout.models) > 1) != cls._several:
            held, opener = ("one model", "Tally") if cls._several else ("several models", "ComparisonTally")
            raise InputError(f"{os.fspath(path)} holds {held}. Open it with {opener}.load.")
        return cls._of(state, options)


class Tally(_Counter):
    """Counts one model's rows in any number of batches. It takes the options of `evaluate`."""

    def update(self, y_true: Any = None, y_pred: Any = None, **columns: Any) -> Self:
        """Count a batch. One that is refused leaves the tally as it was."""
        if self._buffer is not None and not columns and self._buffer.take(y_true, y_pred):
            if self._buffer.rows >= ENOUGH:
                self._flush()
            return self
        state = self._add(one_model(y_true, y_pred, columns), columns)
        plain = not columns and not self._reading and state.layout and not state.layout.multilabel
        if plain and self._buffer is None and state.vocab["class"].dtype.kind == "i":
            self._buffer = PairBuffer(self._options)
        return self

    def report(self) -> Report:
        """The report on all rows so far. Later updates do not change it."""
        return Report(self._state(), self._options, notes=list(self._notes))


class ComparisonTally(_Counter):
    """Counts several models on the same rows in any number of batches. It takes the options of `compare`."""

    _several = True

    def update(self, y_true: Any = None, y_pred: Any = None, **columns: Any) -> Self:
        """Count a batch, given as to `compare`. One that is refused leaves the tally as it was."""
        self._add(several_models(y_true, y_pred, columns), columns)
        return self

    def report(self) -> Comparison:
        """The comparison on all rows so far."""
        return Comparison(self._state(), self._options, notes=list(self._notes))
