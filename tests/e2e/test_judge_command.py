"""`offdiag shares` and `offdiag rows --to-label`, from the first draw to the result."""

import json

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from offdiag.cli import run


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    truth = random.choice(["pass", "fail"], 500, p=[0.8, 0.2])
    verdict, pred = (np.where(random.random(500) < x, truth, random.choice(["pass", "fail"], 500)) for x in (0.9, 0.6))
    rows = pd.DataFrame(
        {"id": [f"q{at}" for at in range(500)], "verdict": verdict, "pred": pred, "topic": np.arange(500) % 2}
    )
    rows.to_csv("graded.csv", index=False)
    return rows.assign(truth=truth).set_index("id")


@pytest.fixture
def command(rows, capsys):
    return lambda line: (run(line.split()), *capsys.readouterr())


def label(rows, path):
    sheet = pd.read_csv(path)
    assert list(sheet) == ["row", "id", "topic", "label"]
    assert list(rows.index[sheet.row]) == list(sheet.id)
    sheet.assign(label=sheet.id.map(rows.truth)).to_csv(path, index=False)
    return set(sheet.id)


def test_two_rounds_are_read_back(rows, command):
    draw = "rows graded.csv --to-label 30 --judge verdict --id id --show topic"
    assert command(f"{draw} -o round1.csv")[0] == 0
    first = label(rows, "round1.csv")
    assert command(f"{draw} --truth-file round1.csv -o round2.csv")[0] == 0
    both = first | label(rows, "round2.csv")
    assert len(both) == 60
    human, read = rows.truth.where(rows.index.isin(both)), "graded.csv --judge verdict --truth-file round*.csv"
    shares = json.loads(command(f"shares {read} --by topic --format json -o s.html -o s.md -o s.png -o s.csv")[1])
    expected = od.class_shares(human, judge=rows.verdict, by=rows.topic).to_dict()
    assert [shares[key] for key in ("classes", "judge", "slices")] == [
        expected[key] for key in ("classes", "judge", "slices")
    ]
    report = json.loads(command(f"report {read} --pred pred --format json")[1])
    assert report["metrics"] == od.evaluate(human, rows.pred, judge=rows.verdict).to_dict()["metrics"]


def test_a_label_for_an_unknown_id_is_refused(command):
    pd.DataFrame({"id": ["q1", "q2", "z9"], "label": ["pass", "fail", "pass"]}).to_csv("labels.csv", index=False)
    status, _, error = command("shares graded.csv --judge verdict --truth-file labels.csv --id id")
    assert (status, "'z9'" in error) == (2, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("shares graded.csv", "--judge"),
        ("shares graded.csv --judge verdict --pred pred", "--pred does not apply"),
        ("rows graded.csv --to-label 5", "--judge"),
        ("rows graded.csv --to-label 0 --judge verdict", "1 or more"),
        ("rows graded.csv --to-label 5 --judge verdict --suspects", "--suspects does not go with --to-label"),
        ("rows graded.csv --to-label 5 --judge verdict --by topic", "--by does not apply"),
        ("rows graded.csv --seed 1", "--seed is for --to-label"),
        ("rows graded.csv --truth verdict --pred pred --answers invalid", "--unknown wrong"),
    ],
)
def test_refusals(command, line, message):
    status, _, error = command(line)
    assert (status, message in error) == (2, True)


def test_rows_lists_the_invalid_answers(command):
    pd.DataFrame({"label": ["a", "b", "b"], "pred": ["a", "no idea", "a"]}).to_csv("answers.csv", index=False)
    _, listed, _ = command("rows answers.csv --unknown wrong --answers invalid")
    assert [line.split(",")[0] for line in listed.splitlines()] == ["row", "1"]
