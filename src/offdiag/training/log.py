"""The history log: versioned, append-only JSON Lines. docs/training.md describes the format."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import NoneType
from typing import Any

from offdiag.api.signatures import public
from offdiag.api.types import FilePath
from offdiag.errors import InputError
from offdiag.intervals.estimate import Estimate
from offdiag.results.history import Entry, Epoch, History, continued, entry_dict
from offdiag.results.notes import counted

VERSION = 1
STANDARD_INPUT = "-"
MARKER = "offdiag_history"
_OPENING = f'{{"{MARKER}"'.encode()
_NUMBER = (int, float)
# With more new entries than this since the last look, making the history afresh is quicker.
MOST_NEWER = 100
# A split and an epoch, which together name one entry.
Place = tuple[str, Epoch]


class Run:
    """The entries that stand, after any return to an earlier epoch."""

    def __init__(self) -> None:
        self.splits: dict[str, dict[Epoch, Entry]] = {}
        self.latest: Epoch | None = None
        self.superseded = self.torn = 0
        self._forget()

    def _forget(self) -> None:
        """Drop all that is kept only to spare a search through every epoch."""
        self._last: dict[str, Epoch] = {}
        self._history: History | None = None
        # The entries that `_history` lacks.
        self._newer: list[Entry] = []

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def last(self, split: str) -> Epoch:
        """The split's highest epoch, or minus infinity."""
        if split not in self._last:
            self._last[split] = max(self.splits.get(split, ()), default=-math.inf)
        return self._last[split]

    def since(self, split: str, epoch: Epoch) -> set[Place]:
        """The split's entries from this epoch on."""
        if epoch > self.last(split):
            return set()
        return {(split, known) for known in self.splits[split] if known >= epoch}

    def add(self, entry: Entry) -> None:
        epochs, last = self.splits.setdefault(entry.split, {}), self.last(entry.split)
        follows = bool(epochs) and entry.epoch > last and entry.metrics.keys() <= epochs[last].metrics.keys()
        if follows and self._history is not None and len(self._newer) < MOST_NEWER:
            self._newer.append(entry)
        else:
            self._history, self._newer = None, []
        epochs[entry.epoch] = entry
        self.latest, self._last[entry.split] = entry.epoch, max(last, entry.epoch)

    def abandon(self, places: Iterable[Place]) -> None:
        """Leave out entries that belong to weights that are gone."""
        for split, epoch in places:
            if self.splits.get(split, {}).pop(epoch, None):
                self.superseded += 1
                self._forget()

    def history(self) -> History:
        """The run's own, which must not be changed or handed out."""
        if self._history is None:
            self._history = History(self.entries, self.notes)
        elif self._newer:
            self._history, self._newer = continued(self._history, self._newer), []
        return self._history

    @property
    def places(self) -> set[Place]:
        return {(split, epoch) for split, epochs in self.splits.items() for epoch in epochs}

    @property
    def entries(self) -> list[Entry]:
        return [entry for epochs in self.splits.values() for entry in epochs.values()]

    @property
    def notes(self) -> list[str]:
        reasons = {
            "from before the run went back to an earlier epoch": self.superseded,
            "cut short while being written": self.torn,
        }
        return [f"Left out {counted(lines, 'line')} {why}." for why, lines in reasons.items() if lines]


@public
def read_history(log: FilePath | Mapping[str, FilePath], *more: FilePath) -> History:
    """Read what an `Evaluator` logged.

    Parameters
    ----------
    log
        The log's path, or a mapping from each run's name to its log.
    more
        The logs of other runs. Each run is then named by its path.

    Returns
    -------
    History
        The metrics of each epoch and split.

    Examples
    --------
    >>> report = od.Evaluator("accuracy", log="run.jsonl").evaluate([0, 1], [0, 1], epoch=7)
    >>> od.read_history("run.jsonl").best().epoch
    7
    """
    paths = _by_run(log, more)
    entries, notes = [], []
    for name, path in paths.items():
        run = read(path)
        if not run.entries:
            raise InputError(f"{path} holds no epochs yet.")
        entries += [replace(entry, run=name) for entry in run.entries]
        notes += [note if name is None else f"{name}: {note}" for note in run.notes]
    return History(entries, notes)


def _by_run(log: Any, more: tuple[FilePath, ...]) -> Mapping[Any, FilePath]:
    if isinstance(log, Mapping) and not more:
        return {str(name): path for name, path in log.items()}
    if not all(isinstance(path, str | os.PathLike) for path in (log, *more)):
        raise InputError("read_history takes paths, as in read_history(a, b), or one mapping from names to paths.")
    return {os.fspath(path): path for path in (log, *more)} if more else {None: log}


def lines_of(entries: list[Entry], abandoned: Collection[Place]) -> str:
    """A line for each entry. The first also names the entries that no longer stand."""
    records = [{MARKER: VERSION} | entry_dict(entry) for entry in entries]
    if abandoned:
        records[0]["abandons"] = [{"split": split, "epoch": epoch} for split, epoch in sorted(abandoned)]
    return "".join(json.dumps(record) + "\n" for record in records)


def read(path: FilePath) -> Run:
    run = Run()
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else Path(path).expanduser().open("rb") as file:
            for number, raw in enumerate(file, 1):
                # After a power cut, the unwritten end of a file reads as zeros.
                if line := raw.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\0"):
                    _take(run, line, f"Line {number:,} of {os.fspath(path)}")
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from error
    return run


def _take(run: Run, line: bytes, where: str) -> None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        if _OPENING.startswith(line[: len(_OPENING)]):
            run.torn += 1
            return
        record = None
    if not isinstance(record, dict) or type(record.get(MARKER)) is not int:
        raise InputError(f"{where} is not from a history log. od.Evaluator(log=...) writes those.")
    if record[MARKER] > VERSION:
        raise InputError(
            f"{where} is in format {record[MARKER]}, from a newer offdiag; this one reads up to format "
            f"{VERSION}. Upgrade offdiag."
        )
    try:
        entry = _entry(record)
        run.abandon(_abandoned(record, entry, run))
        run.add(entry)
    except (KeyError, ValueError, OverflowError) as error:
        raise InputError(f"{where} is damaged: {error} is missing or wrong. Mend or delete the line.") from None


def _abandoned(record: dict[str, Any], entry: Entry, run: Run) -> list[Place]:
    if "abandons" in record:
        places = _field(record, "abandons", list)
        return [(_field(place, "split", str), _field(place, "epoch", *_NUMBER)) for place in places]
    # Logs from before that key show a return to a checkpoint only by repeating an epoch.
    return list(run.since(entry.split, entry.epoch)) if entry.epoch in run.splits.get(entry.split, ()) else []


def _field(record: Any, name: str, *kinds: type) -> Any:
    if not isinstance(record, dict) or type(record[name]) not in kinds:
        raise KeyError(name)
    if type(record[name]) in _NUMBER and not math.isfinite(record[name]):
        raise KeyError(name)
    return record[name]


def _entry(record: dict[str, Any]) -> Entry:
    if not (metrics := _field(record, "metrics", dict)):
        raise KeyError("metrics")
    return Entry(
        _field(record, "epoch", *_NUMBER),
        _field(record, "split", str),
        _field(record, "n", int),
        _field(record, "level", float),
        {name: _estimate(facts) for name, facts in metrics.items()},
        frozenset(name for name, facts in metrics.items() if not _field(facts, "higher_is_better", bool)),
    )


def _estimate(facts: Any) -> Estimate:
    numbers = (_field(facts, name, *_NUMBER, NoneType) for name in ("value", "low", "high"))
    value, low, high = (math.nan if number is None else float(number) for number in numbers)
    method, reason = (_field(facts, name, str, NoneType) for name in ("method", "reason"))
    return Estimate(value, low, high, method, reason, _field(facts, "reliable", bool))
