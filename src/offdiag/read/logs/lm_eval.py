"""The samples_*.jsonl that lm-evaluation-harness writes with --log_samples."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from offdiag.arrays import Label
from offdiag.errors import InputError
from offdiag.read.formats.paths import Shard
from offdiag.read.formats.text import TextFile
from offdiag.read.logs.items import Attempt, Item, Log, Scored, is_mark, single_values
from offdiag.read.logs.likelihoods import Question, predict
from offdiag.read.logs.recognising import LM_EVAL, text_of
from offdiag.read.logs.written import classify

Record = dict[str, Any]
_FILE_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl(\.gz)?")
_NOT_SCORES = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_NOT_SCORES |= {"doc_hash", "prompt_hash", "target_hash"}
_NO_FILTER = "none"
# Several right answers are logged as Python prints a list.
_LIST = re.compile(r"""\[['"].*['"]\]""", re.DOTALL)


class _Sample(NamedTuple):
    """What is used of a record. The record itself is far larger, since it repeats the prompt for each choice."""

    id: Label
    fingerprint: str | None
    fields: dict[str, Any]
    prompt: Any
    target: str
    answer: str | None
    output: str | None
    # The names of its scores, and its values under those and any other names.
    metrics: tuple[str, ...]
    values: Record
    # As they were written, since two texts can look like a log-likelihood. None unless every response does.
    likelihoods: tuple[Any, ...] | None
    # What follows the prompt in each request. None if the choices are in the prompts.
    continuations: tuple[str, ...] | None


class LmEvalLog(Log):
    tool = LM_EVAL
    fields_name = "doc"

    def __init__(self, shard: Shard, encoding: str | None) -> None:
        self.name, self.task = shard.name, task_of(shard)
        self._by_filter: dict[str, list[_Sample]] = {}
        for record in _records(text_of(shard.name, shard.path).decoded(encoding)):
            samples = self._by_filter.setdefault(str(record.get("filter", _NO_FILTER)), [])
            samples.append(_sample(record, len(samples)))
        self.filters = list(self._by_filter)
        self._results_name, self._results = results_beside(shard)
        self.model = self._results.get("model_name") or None

    def scores(self, filter: str | None) -> dict[str, bool]:
        samples = self._by_filter[str(filter)]
        values: dict[str, list[Any]] = {}
        for sample in samples:
            for name in sample.metrics:
                if (value := _value(sample, name)) is not None:
                    values.setdefault(name, []).append(value)
        marks = [name for name, own in values.items() if all(map(is_mark, own))]
        # A metric that few items have is about some of them, and one with fractions is less likely to be an accuracy.
        marks.sort(key=lambda name: (2 * len(values[name]) <= len(samples), not set(values[name]) <= {0, 1}))
        # These two hold the right choice and the pick, and so say whether the pick is right.
        marks = marks or [name for name in ("mcc", "f1") if name in values and all(map(_is_pair, values[name]))]
        if not marks and "acc" not in values and _is_multiple_choice(samples):
            marks = ["acc"]
        return dict.fromkeys(marks, True) | {name: False for name in values if name not in marks}

    def scored(self, score: str | None, filter: str | None, labels: Sequence[Label] | None) -> Scored:
        samples = self._by_filter[str(filter)]
        scored = Scored(self, score, [_item(sample, score) for sample in samples])
        if _is_multiple_choice(samples):
            predict(scored, list(map(_question, samples)))
        elif all(item.attempts[0].columns["answer"] is not None for item in scored.items):
            classify(scored, labels)
        if score is not None and not _is_pair(samples[0].values.get(score)):
            reported = self._results.get("results", {}).get(self.task, {}).get(f"{score},{filter}")
            remedy = "To read the samples as they are, copy them to a folder without that file."
            scored.check_reproduces(reported, self._results_name, remedy)
        return scored


def task_of(shard: Shard) -> str:
    """Only the file's name says."""
    if named := _FILE_NAME.fullmatch(shard.path.name):
        return named["task"]
    stem = shard.path.name.removesuffix(".gz").rsplit(".", 1)[0]
    return "/".join([*shard.folders, stem.removeprefix("samples_")])


def results_beside(shard: Shard) -> tuple[str, Record]:
    """The name and the content of the file of totals from the same run, if it is there."""
    named = _FILE_NAME.fullmatch(shard.path.name)
    path = next(shard.path.parent.glob(f"*_{named['date']}.json"), None) if named else None
    if path is None:
        return "", {}
    try:
        return path.name, dict(json.loads(path.read_bytes()))
    except ValueError:
        raise InputError(f"{path.name}, which has the totals of {shard.name}, is damaged. Move it away.") from None


def _records(text: TextFile) -> Iterator[Record]:
    if text.first_line().startswith("["):
        # Older versions wrote the samples as one list.
        yield from json.loads("".join(text.lines()))
        return
    for number, line in enumerate(text.lines(), 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"Line {number:,} of {text.name} is damaged or cut off: {error.msg}.") from None


def _sample(record: Record, position: int) -> _Sample:
    requests, responses = _requests(record), record["filtered_resps"]
    values = {key: value for key, value in record.items() if key not in _NOT_SCORES}
    are_likelihoods = all(map(_is_likelihood, responses))
    return _Sample(
        id=record.get("doc_id", position),
        fingerprint=record.get("doc_hash"),
        fields=single_values(record.get("doc")),
        prompt=requests[0][0] if requests else None,
        target=str(record["target"]),
        answer=_text(responses),
        output=_text(record.get("resps")),
        metrics=tuple(record.get("metrics", values)),
        values=values,
        likelihoods=tuple(value for value, _ in responses) if are_likelihoods else None,
        continuations=_continuations(requests, len(responses), values) if are_likelihoods else (),
    )


def _value(sample: _Sample, score: str | None) -> Any:
    value = sample.values.get(score) if score else None
    return None if isinstance(value, float) and math.isnan(value) else value


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and [type(each) for each in value] == [int, int]


def _is_likelihood(response: Any) -> bool:
    """A log-likelihood comes with whether the text is also the likeliest of all."""
    return isinstance(response, list) and len(response) == 2 and str(response[1]) in ("True", "False")


def _is_multiple_choice(samples: Sequence[_Sample]) -> bool:
    likelihoods = [sample.likelihoods for sample in samples]
    return None not in likelihoods and any(len(each or ()) > 1 for each in likelihoods)


def _requests(record: Record) -> list[list[Any]]:
    """The prompt of each request, then its continuation or its settings."""
    arguments = record.get("arguments", [])
    if isinstance(arguments, dict):
        requests = (arguments[f"gen_args_{at}"] for at in range(len(arguments)))
        return [[request["arg_0"], request.get("arg_1")] for request in requests]
    return list(arguments)


def _choice_count(responses: int, values: Record) -> int:
    """acc_mutual_info asks for each choice twice: after the question, and then alone."""
    return responses // 2 if "acc_mutual_info" in values else responses


def _continuations(requests: list[list[Any]], responses: int, values: Record) -> tuple[str, ...] | None:
    asked = requests[: _choice_count(responses, values)]
    if len({str(request[0]) for request in asked}) > 1:
        return None
    return tuple(str(request[1]) for request in asked) if len(requests) == responses else ()


def _question(sample: _Sample) -> Question:
    likelihoods = [float(value) for value in sample.likelihoods or ()]
    size = _choice_count(len(likelihoods), sample.values)
    if sample.continuations is None:
        # The target is then the ending that the prompts share.
        return Question("", [], likelihoods[:size], [])
    return Question(sample.target, sample.continuations, likelihoods[:size], likelihoods[size:])


def _item(sample: _Sample, score: str | None) -> Item:
    fields, value = dict(sample.fields), _value(sample, score)
    mark = None if value is None else float(value[0] == value[1] if _is_pair(value) else value)
    attempt = Attempt(mark, single_values(sample.values) | {"answer": sample.answer, "output": sample.output})
    columns = {"question": fields.pop("question", None) or sample.prompt, "target": sample.target}
    is_list = bool(_LIST.fullmatch(sample.target))
    return Item(sample.id, columns, fields, sample.fingerprint, [attempt], has_several_targets=is_list)


def _text(responses: Any) -> str | None:
    """The first text that the model wrote, if it wrote any."""
    while isinstance(responses, list) and responses and not _is_likelihood(responses):
        responses = responses[0]
    return responses if isinstance(responses, str) else None
