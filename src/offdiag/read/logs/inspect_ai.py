"""The .eval and .json logs that Inspect writes."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, option, quoted
from offdiag.read.formats.paths import Shard
from offdiag.read.logs.inspect_files import Record, opened
from offdiag.read.logs.items import Attempt, Item, Log, Scored, is_mark, single_values
from offdiag.read.logs.recognising import INSPECT
from offdiag.read.logs.written import classify

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_ENDINGS = {"started": "is still running, or was killed", "cancelled": "was cancelled", "error": "stopped at an error"}


@dataclass(frozen=True)
class Score:
    """One number that a log has for each item."""

    scorer: str
    # Where the scorer gives several values by name.
    key: str | None = None
    # What makes one value of an item's epochs, if not their mean.
    reducer: str | None = None

    @property
    def name(self) -> str:
        return self.scorer + (f".{self.key}" if self.key else "") + (f"/{self.reducer}" if self.reducer else "")

    def number(self, score: Record | None) -> float | None:
        """As Inspect reads a value. None if the sample is unscored; infinite if the value is no number."""
        value = (score or {}).get("value")
        if self.key is not None and isinstance(value, dict):
            value = value.get(self.key)
        if isinstance(value, str):
            value = _GRADES.get(value, _WORDS.get(value.lower(), value))
        try:
            return None if value is None or math.isnan(float(value)) else float(value)
        except (TypeError, ValueError):
            return math.inf


@dataclass(frozen=True)
class Sample:
    """An item in one epoch, without its transcript."""

    id: Label
    epoch: int
    columns: dict[str, Any]
    fields: dict[str, Any]
    fingerprint: str
    choices: int
    output: str | None
    has_several_targets: bool
    scores: dict[str, Record]


class InspectLog(Log):
    tool = INSPECT
    fields_name = "metadata"

    def __init__(self, shard: Shard, encoding: str | None) -> None:
        with opened(shard, encoding) as (header, samples):
            self._samples = sorted(map(_sample, samples), key=lambda each: (_natural(each.id), each.epoch))
        self.name, self.task, self.model = shard.name, str(header["eval"]["task"]), header["eval"].get("model")
        if not self._samples:
            raise InputError(f"{self.name} holds no samples. The run had none yet, or was told not to log them.")
        if len({(each.id, each.epoch) for each in self._samples}) < len(self._samples):
            raise InputError(f"{self.name} holds a sample twice in one epoch, so it would count twice.")
        self._results: Record = header.get("results") or {}
        self._reductions = {
            (each["scorer"], each.get("reducer")): {str(own["sample_id"]): own for own in each["samples"]}
            for each in header.get("reductions") or ()
        }
        if (status := header.get("status", "success")) != "success":
            scored = sum(bool(sample.scores) for sample in self._samples)
            ending = _ENDINGS.get(status, "did not finish")
            self.unfinished = f"The run in {self.name} {ending}, with {scored:,} of its samples scored."
        self._scores = self._find_scores()
        self.reduced = [name for name, score in self._scores.items() if score.reducer]

    def _find_scores(self) -> dict[str, Score]:
        plain: dict[Score, None] = {}
        for sample in self._samples:
            for scorer, score in sample.scores.items():
                if isinstance(value := score["value"], dict):
                    plain |= dict.fromkeys(Score(scorer, key) for key in value)
                elif Score(scorer).number(score) is not None:
                    plain[Score(scorer)] = None
        scores = []
        for each in plain:
            reducers = [_unless_mean(reducer) for scorer, reducer in self._reductions if scorer == each.scorer]
            if any(sample.epoch > 1 for sample in self._samples):
                scores += [Score(each.scorer, each.key, reducer) for reducer in reducers]
            scores.append(each)
        scores.sort(key=lambda score: not _is_about(self._results.get("headline") or {}, score))
        return {score.name: score for score in scores}

    def scores(self, filter: str | None) -> dict[str, bool]:
        numbers = {name: set(self._numbers(score)) - {None} for name, score in self._scores.items()}
        return {name: bool(own) and all(map(is_mark, own)) for name, own in numbers.items()}

    def _numbers(self, score: Score) -> list[float | None]:
        if score.reducer is None:
            return [score.number(sample.scores.get(score.scorer)) for sample in self._samples]
        reduced = self._reductions[score.scorer, score.reducer]
        return [score.number(reduced.get(str(sample.id))) for sample in self._samples]

    def scored(self, score: str | None, filter: str | None, labels: Sequence[Label] | None) -> Scored:
        chosen = self._scores[score] if score else Score("")
        items: dict[Label, Item] = {}
        for sample, mark in zip(self._samples, self._numbers(chosen), strict=True):
            item = items.setdefault(sample.id, Item(sample.id, sample.columns, sample.fields, sample.fingerprint, []))
            item.has_several_targets = sample.has_several_targets
            answer = sample.scores.get(chosen.scorer, {}).get("answer")
            columns = {"answer": sample.output if answer is None else str(answer), "output": sample.output}
            if chosen.reducer is None:
                item.attempts.append(Attempt(mark, columns, sample.epoch))
            else:
                item.attempts = [Attempt(mark, {"answer": None, "output": None})]
        scored = Scored(self, score, list(items.values()))
        if chosen.reducer is None:
            classify(scored, labels, max(sample.choices for sample in self._samples))
        else:
            scored.notes.append(f"Each item has one score, the {quoted(chosen.reducer)} of its epochs.")
        if score is not None and not self.unfinished:
            remedy = f"Choose another score with {option('log_score')}, or have Inspect score the log again."
            scored.check_reproduces(self._reported(chosen), "Inspect", remedy)
        return scored

    def _reported(self, score: Score) -> Any:
        for each in self._results.get("scores") or ():
            if _is_about(each, score):
                metrics = each.get("metrics", {})
                return (metrics.get("accuracy") or metrics.get("mean") or {}).get("value")
        return None


def _unless_mean(reducer: str | None) -> str | None:
    return None if reducer == "mean" else reducer


def _is_about(result: Record, score: Score) -> bool:
    """Whether an entry of the results, or their headline, is about this score."""
    name = result.get("name", result.get("score"))
    theirs = result.get("scorer", name), name, _unless_mean(result.get("reducer"))
    return theirs == (score.scorer, score.key or score.scorer, score.reducer)


def _natural(id: Label) -> tuple[int, str]:
    return len(str(id)), str(id)


def _sample(record: Record) -> Sample:
    given, choices, target = record.get("input", ""), record.get("choices") or [], record.get("target", "")
    # Each message gets a new id in each run, so only what it says is kept.
    contents = [given] if isinstance(given, str) else [message["content"] for message in given]
    texts = [_text(content, record) for content in contents]
    columns = {
        "question": "\n\n".join(texts),
        "target": " | ".join(target) if isinstance(target, list) else str(target),
    }
    if choices:
        columns["choices"] = " | ".join(choices)
    media = [part for content in contents if isinstance(content, list) for part in content if "text" not in part]
    fingerprint = hashlib.sha256(json.dumps([columns, media], sort_keys=True).encode()).hexdigest()
    replies = (record.get("output") or {}).get("choices")
    output = _text(replies[0]["message"]["content"], record) if replies else None
    scores = {
        scorer: {"value": score.get("value"), "answer": score.get("answer")}
        for scorer, score in (record.get("scores") or {}).items()
    }
    fields = single_values(record.get("metadata"))
    epoch, several = int(record.get("epoch", 1)), isinstance(target, list) and len(target) > 1
    return Sample(record["id"], epoch, columns, fields, fingerprint, len(choices), output, several, scores)


def _text(content: Any, record: Record) -> str:
    """A message's text. Inspect keeps a long one among the sample's attachments."""
    parts = [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]
    attached = record.get("attachments") or {}
    return "\n".join(attached.get(part.removeprefix("attachment://"), part) for part in parts)
