"""Whatever the classes and the answers look like, a log needs no flag, and its accuracy is the tool's."""

import json

import numpy as np
import pytest

import offdiag as od
from offdiag.cli import run
from tests.read.logs.stored import inspect_log, written

CLASSES = [
    ["True", "False"],
    ["0", "1"],
    ["1", "2", "10"],
    ["1", "1.0", "01"],
    ["Yes", "yes", "no"],
    ["None", "nan", "N/A"],
    ["a,b", "a", "b"],
    ["[1]", "[1, 2]", "*"],
    ["-100", "0", "255"],
    ["0.25", "0.5", "0.75"],
]


def accuracy(path, capsys):
    assert not run(["report", str(path), "--format", "json"]), capsys.readouterr().err
    return json.loads(capsys.readouterr().out)["metrics"]["accuracy"]["value"]


@pytest.mark.parametrize("skill", [0, 0.6, 1])
@pytest.mark.parametrize("classes", CLASSES, ids=str)
def test_written_answers(classes, skill, tmp_path, capsys):
    random = np.random.default_rng(0)
    targets, attempts = random.choice(classes, 60).tolist(), []
    for target in targets:
        near = [f" {target}", f"{target}.0", target.upper(), target.lower(), "", "null", *classes]
        answer = target if random.random() < skill else str(random.choice([x for x in near if x != target]))
        attempts.append([("C" if answer == target else "I", answer)])
    expected = np.mean([mark == "C" for [(mark, _)] in attempts])
    assert accuracy(inspect_log(tmp_path / "log.json", attempts, targets), capsys) == pytest.approx(expected)


@pytest.mark.parametrize(("items", "bonus"), [(1, 0), (200, -9), (200, 1), (200, 900)])
@pytest.mark.parametrize("classes", CLASSES, ids=str)
def test_multiple_choice(classes, items, bonus, tmp_path, capsys):
    random, rows = np.random.default_rng(0), []
    arguments = {f"gen_args_{at}": {"arg_0": "Q", "arg_1": f" {text}"} for at, text in enumerate(classes)}
    for at, gold in enumerate(random.integers(len(classes), size=items).tolist()):
        values = random.normal(-1000, 1, len(classes)) + bonus * (np.arange(len(classes)) == gold)
        responses, mark = [[str(value), "False"] for value in values], float(values.argmax() == gold)
        rows.append(
            {"doc_id": at, "target": str(gold), "arguments": arguments, "filtered_resps": responses, "acc": mark}
        )
    expected = np.mean([row["acc"] for row in rows])
    assert accuracy(written(tmp_path / "log.jsonl", rows), capsys) == pytest.approx(expected)


def test_a_list_of_targets_is_never_taken_for_one_class(tmp_path):
    answers, targets = ["cat", "dog", "kitten"] * 4, [["cat", "kitten"], ["dog"], ["cat", "kitten"]] * 4
    lines = [
        {"doc_id": at, "doc": {"said": answer}, "target": str(target), "resps": [[answer]], "filtered_resps": [answer]}
        | {"exact_match": 1}
        for at, (answer, target) in enumerate(zip(answers, targets, strict=True))
    ]
    lm_eval = written(tmp_path / "log.jsonl", lines)
    for log in (lm_eval, inspect_log(tmp_path / "log.json", [[("C", answer)] for answer in answers], targets)):
        assert od.evaluate(data=log).notes == ["There is no matrix, since some items have several targets."]
        with pytest.raises(od.InputError, match="Some items have a list of targets"):
            od.evaluate(data=log, extract="words")
    assert od.evaluate("said", data=lm_eval, extract="words")["accuracy"].value == 1
