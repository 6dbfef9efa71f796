"""`offdiag threshold --goal coverage`, run in this process. The answers are worked by hand."""

import json
from pathlib import Path

import pytest

from offdiag.cli import run

RULE = ["--goal", "coverage", "--subject-to", "accuracy.low >= 0.9"]
ROWS = ["cat,cat,0.9,x"] * 50 + ["dog,dog,0.9,y"] * 30 + ["owl,owl,0.5,y"] * 5 + ["owl,cat,0.5,y"] * 15


@pytest.fixture(autouse=True)
def predictions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text("\n".join(["label,pred,confidence,site", *ROWS]))


@pytest.mark.parametrize("saved", [False, True], ids=["file", "tally"])
def test_the_threshold_with_its_classes_and_slices(capsys, saved):
    source = ["rows.csv", "--by", "site"]
    if saved:
        assert run(["tally", *source, "-o", "rows.tally"]) == 0
        source = ["rows.tally"]
    assert run(["threshold", *source, *RULE, "--format", "json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["threshold"], found["coverage"]["value"]) == (0.7, 0.8)
    assert (found["answered"]["accuracy"]["value"], found["handed_off"]["accuracy"]["value"]) == (1, 0.25)
    assert (found["classes"][0]["name"], found["classes"][0]["share"]["value"]) == ("owl", 1)
    assert [(part["slice"], part["coverage"]["value"]) for part in found["slices"]] == [("x", 1), ("y", 0.6)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (RULE[:2], "as in --subject-to"),
        ([*RULE, "--run", "site", "--id", "item"], "Pass one run alone"),
        ([*RULE, "--judge", "verdict"], "does not go with --judge"),
        ([*RULE, "--bins", "10"], "Drop --bins"),
    ],
)
def test_refusals(capsys, flags, message):
    rows = ["cat,cat,0.9,x,1,cat", "dog,cat,0.6,x,2,dog", "cat,cat,0.8,y,1,cat", "dog,dog,0.7,y,2,dog"]
    Path("rows.csv").write_text("\n".join(["label,pred,confidence,site,item,verdict", *rows]))
    assert run(["threshold", "rows.csv", *flags]) == 2
    assert message in " ".join(capsys.readouterr().err.split())


def test_all_lists_every_class(capsys):
    rare = [f"bird{at},cat,0.5,y" for at in range(25)]
    Path("rows.csv").write_text("\n".join(["label,pred,confidence,site", *ROWS, *rare]))
    for flags, birds in (([], 9), (["--all"], 25)):
        assert run(["threshold", "rows.csv", *RULE, *flags]) == 0
        assert capsys.readouterr().out.count("\nbird") == birds
