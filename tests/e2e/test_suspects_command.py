"""`offdiag rows --suspects`, run in this process. The answers are worked by hand."""

import csv
from pathlib import Path

import pytest

import offdiag as od
from offdiag.cli import run

NEW = """\
id,label,pred,confidence,text
a,cat,dog,0.7,=SUM(A1)
b,dog,dog,0.9,fine
c,dog,owl,0.95,hoots
d,owl,cat,0.8,purrs
"""


@pytest.fixture
def rows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text(NEW)
    Path("old.csv").write_text(NEW.replace("d,owl,cat", "d,owl,dog"))
    Path("older.csv").write_text(NEW.replace("c,dog,owl", "c,dog,dog"))
    Path("bare.csv").write_text("id,label,pred\na,cat,dog\nb,dog,dog\nc,dog,dog\nd,owl,cat\n")
    Path("bare2.csv").write_text("id,label,pred\na,cat,cat\nb,dog,dog\nc,dog,dog\nd,owl,cat\n")
    Path("both.csv").write_text(
        "id,label,old,new,p,q\na,0,1,1,0.6,0.7\nb,1,0,1,0.1,0.8\nc,1,0,0,0.1,0.2\nd,0,0,0,0.1,0.1\n"
    )
    return lambda line: (run(["rows", *line.split()]), *capsys.readouterr())


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ("new.csv", "cda"),
        ("new.csv --limit 2", "cd"),
        ("new.csv --actual owl", "d"),
        ("new.csv --predicted dog", "a"),
        ("new.csv --actual cat --predicted owl", ""),
        ("new.csv --baseline old.csv", "ca"),
        ("new.csv --baseline old.csv --predicted dog", "a"),
        ("new.csv --baseline old.csv --baseline older.csv", "a"),
        ("new.csv --baseline bare.csv", "da"),
        ("bare.csv --baseline bare2.csv", "d"),
        ("both.csv --pred old --pred new", "ac"),
        ("both.csv --proba p --proba q", "ca"),
    ],
)
def test_which_rows(rows, flags, ids):
    status, out, err = rows(f"{flags} --suspects --id id")
    assert status == 0, err
    assert "".join(row["id"] for row in csv.DictReader(out.splitlines())) == ids
    assert ("candidates for a person to check" if ids else "No suspects") in err


@pytest.mark.parametrize("suffix", ["csv", "json", "md", "txt"])
def test_python_writes_the_same_file(rows, suffix):
    assert rows(f"new.csv --suspects --id id --show text -o command.{suffix}")[:2] == (0, "")
    od.evaluate(data="new.csv", id="id", show="text").suspects().save(f"python.{suffix}")
    assert Path(f"command.{suffix}").read_text() == Path(f"python.{suffix}").read_text()


def test_the_csv_can_be_filled_in(rows):
    header, *_, last = rows("new.csv --suspects --show text")[1].splitlines()
    assert header == "row,true,predicted,confidence,suggested,given_probability,suggested_probability,text,corrected"
    assert last == "0,cat,dog,0.7,dog,,0.7,'=SUM(A1),"


@pytest.mark.parametrize(("flags", "listed"), [("", 20), ("--suspects", 100), ("--suspects --limit 0", 150)])
def test_limits(rows, flags, listed):
    Path("many.csv").write_text("label,proba\n" + "0,0.9\n1,0.8\n0,0.1\n" * 150)
    assert len(rows(f"many.csv {flags}")[1].splitlines()) == listed + 1


def test_a_large_file_keeps_its_scores(rows, monkeypatch):
    monkeypatch.setattr("offdiag.read.limits.MAX_UNASKED_ROWS", 2)
    assert "confidence" not in rows("new.csv")[1]
    assert rows("new.csv --suspects")[1].splitlines()[1] == "2,dog,owl,0.95,owl,,0.95,"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("bare.csv --suspects", "--proba, --logits or --confidence"),
        ("new.csv --suspects --by text", "--by shapes metrics"),
        ("new.csv --suspects --exclude cat", "--exclude shapes metrics"),
        ("new.csv --suspects -o found.png", "cannot be written as .png"),
        ("new.csv --suspects --baseline old.csv -o old.csv", "also an input"),
        ("new.csv --baseline old.csv --baseline older.csv", "takes one value"),
    ],
)
def test_refusals(rows, flags, message):
    status, out, err = rows(flags)
    assert (status, out) == (2, "")
    assert message in err
