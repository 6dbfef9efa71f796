"""`offdiag calibrate`, run in this process."""

import csv
import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import offdiag as od
from offdiag.cli import run

NEW = 'id;prob_dog;text;prob_owl;prob_cat\n007;0,1;"=a;b";0,1;0,8\n008;0,98;;0,01;0,01\n'


@pytest.fixture
def offdiag(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng, classes = np.random.default_rng(0), np.array(["cat", "dog", "owl"])
    logits = rng.normal(0, 1.5, (500, 3))
    frame = pd.DataFrame(softmax(3 * logits, axis=1), columns=[f"prob_{name}" for name in classes])
    frame.assign(label=classes[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)], site=0).to_csv("old.csv")
    Path("new.csv").write_text(NEW)

    def command(line):
        status = run(shlex.split(line))
        return (status, *capsys.readouterr())

    assert command("calibrate old.csv -o fit.json")[0] == 0
    return command


def test_each_column_can_be_given_its_class(offdiag):
    Path("bare.csv").write_text("u,v,w\n0.1,0.1,0.8\n")
    status, out, _ = offdiag("calibrate bare.csv --apply fit.json --proba owl=w --proba cat=u --proba dog=v")
    wanted = od.Calibration.load("fit.json").apply([[0.1, 0.1, 0.8]], labels=["cat", "dog", "owl"])
    assert status == 0
    assert pd.read_csv(io.StringIO(out)).to_numpy() == pytest.approx(wanted)


def test_the_command_fits_as_python_does(offdiag):
    assert od.Calibration.load("fit.json").to_dict() == od.calibrate(data="old.csv").to_dict()
    assert offdiag("calibrate old.csv --method sigmoid")[1].startswith("The sigmoid method lowers")


def test_applying_keeps_the_other_columns(offdiag):
    assert offdiag("calibrate new.csv --apply fit.json -o out.csv")[:2] == (0, "")
    printed = offdiag("calibrate new.csv --apply fit.json --proba 'prob_*'")[1]
    assert printed == Path("out.csv").read_text()
    header, first, second = csv.reader(io.StringIO(printed))
    assert header == ["id", "prob_dog", "text", "prob_owl", "prob_cat"]
    assert [first[0], first[2], second[2]] == ["007", "=a;b", ""]
    wanted = od.Calibration.load("fit.json").apply([[0.8, 0.1, 0.1]], labels=["cat", "dog", "owl"])[0]
    assert [float(first[at]) for at in (4, 1, 3)] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("new.csv --apply fit.json -o new.csv", "also an input"),
        ("new.csv --apply fit.json -o fit.json --format csv", "also an input"),
        ("new.csv --apply fit.json -o out.html", "as CSV"),
        ("new.csv --apply fit.json --method sigmoid", "Drop one"),
        ("new.csv --apply fit.json --truth id", "--truth does not apply"),
        ("new.csv --apply fit.json --logits 'prob_*'", "cannot take --logits"),
        ("new.csv --apply old.csv", "not whole JSON"),
        ("old.csv --by site", "--by does not apply"),
    ],
)
def test_refusals(offdiag, line, message):
    status, printed, error = offdiag(f"calibrate {line}")
    assert (status, printed, Path("new.csv").read_text()) == (2, "", NEW)
    assert message in error


def test_labels_orders_a_bare_matrix(offdiag):
    np.save("new.npy", [[0.7, 0.2, 0.1]])
    assert "Pass --labels" in offdiag("calibrate new.npy --apply fit.json")[2]
    header, row = csv.reader(io.StringIO(offdiag("calibrate new.npy --apply fit.json --labels owl,cat,dog")[1]))
    assert header == ["prob_owl", "prob_cat", "prob_dog"]
    assert float(row[0]) > float(row[1]) > float(row[2])


def test_a_bad_score_is_placed_by_its_line(offdiag):
    Path("new.csv").write_text(NEW.replace("0,98", "-3"))
    assert "line 3 of new.csv" in offdiag("calibrate new.csv --apply fit.json")[2]


def test_a_report_and_a_diagnosis_point_here(offdiag):
    assert "`offdiag calibrate`" in " ".join(offdiag("report old.csv")[1].split())
    step = "calibrate old.csv --truth label -o fit.json"
    assert f"offdiag {step}" in offdiag("diagnose old.csv --truth label --by site")[1]
    assert offdiag(step)[0] == 0
