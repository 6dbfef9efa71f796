"""Each command and flag, run in this process. The answers come from the Python API or are worked by hand."""

import csv
import io
import json
from dataclasses import dataclass, fields
from pathlib import Path
from unittest.mock import ANY
from xml.etree import ElementTree

import pandas as pd
import pytest

import offdiag as od
from offdiag import kernels
from offdiag.cli import run
from offdiag.cli.flags import OptionFlags
from offdiag.inputs.options import Options
from offdiag.metrics import catalogue
from offdiag.read.file_names import file_names

FRAME = pd.DataFrame(
    {
        "id": range(60),
        "y_true": [0, 0, 1, 1, 2, 2] * 10,
        "y_pred": [0, 1, 1, 1, 2, 0] * 10,
        "site": ["north", "south", "east", "west"] * 15,
        "patient": [row // 3 for row in range(60)],
        "w": [1, 2, 3, 4, 5] * 12,
        "text": [f"=text {row}" for row in range(60)],
    }
)
SCORES = "target,prediction\n" + "0,0.1\n0,0.35\n1,0.3\n1,0.8\n" * 10


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def offdiag(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("old.csv", index=False)
    FRAME.assign(y_pred=[0, 0, 1, 1, 2, 0] * 10)[::-1].to_csv("new.csv", index=False)
    Path("scores.csv").write_text(SCORES)
    Path("pyproject.toml").write_text("")

    def offdiag(line, *more):
        return Done(run([*line.split(), *more]), *capsys.readouterr())

    return offdiag


def approximately(value):
    if isinstance(value, dict):
        # `origin` says where the rows came from.
        return {key: ANY if key == "origin" else approximately(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(approximately, value))
    return pytest.approx(value) if isinstance(value, float) else value


def test_every_option_has_a_flag():
    assert {field.name for field in fields(OptionFlags)} == {field.name for field in fields(Options)}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--labels 2,1,0,3", {"labels": [2, 1, 0, 3]}),
        ("--names a,b,c", {"names": ["a", "b", "c"]}),
        ("--names 2=c --names 0=a,1=b", {"names": ["a", "b", "c"]}),
        ("--ignore 2 --positive 0", {"ignore": [2], "positive": 0}),
        ("--exclude 0 --level 0.8", {"exclude": [0], "level": 0.8}),
        ("--class-weight 0=1,1=2,2=5", {"class_weight": {0: 1, 1: 2, 2: 5}}),
        ("--prevalence balanced --interval none", {"prevalence": "balanced", "interval": None}),
        (
            "--costs 0>1=5,2>0=2 --metrics cost,f2_macro",
            {"costs": {(0, 1): 5, (2, 0): 2}, "metrics": ["cost", "f2_macro"]},
        ),
        ("--sample-weight w", {"sample_weight": FRAME.w}),
        ("--counts w --interval classic", {"counts": FRAME.w, "interval": "classic"}),
        ("--by site --id id", {"by": FRAME.site}),
        ("--cluster patient", {"cluster": FRAME.patient}),
    ],
)
def test_flags_mean_what_the_options_do(offdiag, flags, options):
    expected = json.loads(od.evaluate(FRAME.y_true, FRAME.y_pred, **options).render("json"))
    assert offdiag(f"report old.csv --format json {flags}").json == approximately(expected)


@pytest.mark.parametrize(("flags", "options"), [("--threshold 0.3", {"threshold": 0.3}), ("--bins 50", {"bins": 50})])
def test_flags_for_scores(offdiag, flags, options):
    frame = pd.read_csv("scores.csv")
    expected = od.evaluate(frame.target, proba=frame.prediction, **options).to_dict()
    assert offdiag(f"report scores.csv --format json {flags}").json["metrics"] == approximately(expected["metrics"])


def test_raw_scores_are_binned_between_given_edges(offdiag):
    done = offdiag("report scores.csv --scores prediction --bins 0:1:100 --format json")
    assert done.json["metrics"]["roc_auc"]["value"] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.txt", "tench, Tinca\ngoldfish\nshark\n"),
        ("n.txt", "0 tench, Tinca\n1 goldfish\n2 shark\n"),
        ("n.csv", 'id,name\n2,shark\n0,"tench, Tinca"\n1,goldfish\n'),
        ("n.json", '{"0": ["n01", "tench, Tinca"], "1": ["n02", "goldfish"], "2": ["n03", "shark"]}'),
        ("n.csv", 'name\n"tench, Tinca"\ngoldfish\nshark\n'),
        ("n.csv", 'name,id\nshark,2\n"tench, Tinca",0\ngoldfish,1\n'),
        ("n.csv", ',label,name,note\n0,2,shark,x\n1,0,"tench, Tinca",y\n2,1,goldfish,z\n'),
        ("n.csv", "sep=;\nOur classes\n\nid;name;\n0;tench, Tinca;\n1;goldfish;\n2;shark;\n;;\n"),
        ("n.txt", "{0: 'tench, Tinca',\n 1: 'goldfish',\n 2: 'shark'}\n"),
        ("n.json", '{"shark": 2, "goldfish": 1, "tench, Tinca": 0}'),
        ("config.json", '{"dim": 8, "id2label": {"0": "tench, Tinca", "1": "goldfish", "2": "shark"}}'),
    ],
)
def test_class_names_from_a_file(offdiag, name, content):
    Path(name).write_text(content)
    classes = offdiag(f"report old.csv --names {name} --format json").json["classes"]
    assert [each["name"] for each in classes] == ["tench, Tinca", "goldfish", "shark"]


@pytest.mark.parametrize(
    ("content", "cause"), [("name\na\nb\nc\n", "could be a header"), ("Ours\n0,a\n1,b\n2,c\n", "'Ours' does not")]
)
def test_a_line_that_would_shift_the_names_is_refused(offdiag, content, cause):
    Path("n.txt").write_text(content)
    assert cause in offdiag("report old.csv --names n.txt").err


@pytest.mark.parametrize(("content", "order"), [('{"0": 2, "1": 0, "2": 1}', [1, 2, 0]), (None, list(range(11)))])
def test_a_json_object_orders_the_labels_by_their_numbers(offdiag, content, order):
    Path("l.json").write_text(content or json.dumps({str(label): f"c{label}" for label in order}, sort_keys=True))
    assert offdiag("report old.csv --labels l.json --format json").json["confusion"]["labels"] == order


def test_csv_output_leaves_the_columns_and_notes_on_standard_error(offdiag):
    Path("typo.csv").write_text("y_true,y_pred\ncat,cat\nCat,Cat\n")
    done = offdiag("report typo.csv --format csv")
    assert "Columns: truth 'y_true'" in done.err
    assert "nearly the same text" in done.err
    assert done.out.startswith("metric,")
    for line in ("threshold scores.csv", "check scores.csv --require mcc>0"):
        assert "Columns: truth 'target'" in offdiag(f"{line} --format csv").err


def test_tallies_with_and_without_bins_are_refused(offdiag):
    offdiag("tally scores.csv -o exact.tally")
    offdiag("tally scores.csv --bins 10 -o binned.tally")
    done = offdiag("report exact.tally binned.tally")
    assert (done.status, "cannot be merged: --bins" in done.err) == (2, True)


def test_rules_may_stand_before_the_file(offdiag):
    assert offdiag("check --require accuracy>0.1 accuracy>0.99 old.csv").status == 1


def test_models_in_one_file_may_be_parted_by_commas(offdiag):
    FRAME.assign(other=FRAME.y_true).to_csv("both.csv", index=False)
    assert list(offdiag("compare both.csv --pred y_pred,other --format json").json["models"]) == ["y_pred", "other"]


def test_a_path_as_data_in_python(offdiag):
    assert od.evaluate(data="old.csv")["accuracy"].value == pytest.approx(4 / 6)
    assert od.evaluate("y_true", "y_true_", data=FRAME.assign(y_true_=FRAME.y_true).pipe(saved))["accuracy"].value == 1
    assert od.compare("y_true", {"a": "y_pred", "b": "y_true_"}, data="both.csv")["b"][
        "accuracy"
    ].value == pytest.approx(2 / 6)


def saved(frame):
    frame.to_csv("both.csv", index=False)
    return "both.csv"


def test_the_report_names_its_columns_and_shows_all_classes_on_request(offdiag):
    Path("many.csv").write_text("gold,pred\n" + "".join(f"class{at},class{at}\n" for at in range(100)))
    brief, full = offdiag("report many.csv"), offdiag("report many.csv --all")
    assert "Columns: truth 'gold'; prediction 'pred'" in brief.out
    assert len(brief.out.splitlines()) < 60
    assert all(f"class{at} " in full.out for at in range(100))


def test_compare_pairs_files_by_id(offdiag):
    result = offdiag("compare old.csv new.csv --format json").json
    assert (result["baseline"], list(result["models"])) == ("old", ["old", "new"])
    # McNemar's mid-p value, for ten rows fixed and none broken.
    assert result["differences"]["new"]["accuracy"]["p_value"] == pytest.approx(0.5**10)
    assert offdiag("compare old.csv new.csv --row-order").status == 2


def test_compare_takes_columns_of_one_file(offdiag):
    saved(FRAME.assign(better=FRAME.y_true))
    result = offdiag("compare both.csv --pred y_pred --pred better --format json").json
    assert result["differences"]["better"]["accuracy"]["value"] == pytest.approx(2 / 6)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["a.csv.gz", "runs/b.parquet"], ["a", "b"]),
        (["runs/1/p.csv", "runs/2/p.csv"], ["1/p", "2/p"]),
        (["old/*.csv", "new/"], ["old", "new"]),
        (["p.csv", "p.json"], ["p.csv", "p.json"]),
        (["p.csv", "p.csv"], ["p 1", "p 2"]),
        (["/own/a/run.csv", "/own/b/run.csv", "/own/third.csv"], ["a/run", "b/run", "third"]),
        (["/own/p.csv", "/own/p.json", "/own/q.csv"], ["p.csv", "p.json", "q"]),
        (["/own/a/x/y/p.csv", "/own/b/x/y/p.csv"], ["a/x/y/p", "b/x/y/p"]),
        (["p.csv", "p.csv", "p 1.csv"], ["p 1 1", "p 2 2", "p 1 3"]),
    ],
)
def test_models_are_named_after_their_files(paths, names):
    assert file_names(paths) == names


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ("--require accuracy>=0.6", 0),
        ("--require accuracy>=0.6 recall[*]>=0.99", 1),
        ("--require accuracy>=0.7", 3),
        ("--require accuracy>=0.7 --allow-inconclusive", 0),
        ("--require accuracy>=0.99 --allow-inconclusive", 1),
        ("--require delta(accuracy)>=0 --baseline new.csv", 1),
        ("--require acuracy>=0.6", 2),
        ("", 2),
    ],
)
def test_the_exit_status_of_check(offdiag, rules, status):
    assert offdiag(f"check old.csv {rules}").status == status


def test_check_reads_its_rules_from_pyproject_and_writes_junit(offdiag):
    Path("pyproject.toml").write_text('[tool.offdiag]\nrequire = ["accuracy >= 0.6", "kappa > 0.99"]\n')
    done = offdiag("check old.csv --format markdown -o junit.xml")
    cases = list(ElementTree.parse("junit.xml").iter("testcase"))
    assert (done.status, [case.find("failure") is not None for case in cases]) == (1, [False, True])
    assert done.out.count("|") > 6


def test_a_chosen_threshold_typed_back_gives_its_matrix(offdiag):
    chosen = offdiag("threshold scores.csv --goal precision --format json --subject-to", "recall >= 1").json
    report = offdiag(f"report scores.csv --threshold {chosen['threshold']} --format json").json
    assert report["confusion"]["cells"] == [[0, 0, 10], [0, 1, 10], [1, 1, 20]]


def test_saved_tallies_merge_to_the_whole(offdiag):
    for name, part in (("a", FRAME[:2]), ("b", FRAME[2:])):
        part.to_csv(f"{name}.csv", index=False)
        assert offdiag(f"tally {name}.csv --id id -o {name}.tally").status == 0
    flags = "--format json --names a,b,c --exclude 0 --level 0.9"
    assert offdiag(f"report *.tally {flags}").json == approximately(offdiag(f"report old.csv {flags}").json)
    assert offdiag("tally a.tally b.tally -o all.tally").status == 0
    assert offdiag("check all.tally --require accuracy>=0.6").status == 0
    for line, cause in [
        ("report all.tally a.tally", "id repeats"),
        ("report all.tally --ignore 0", "give it to `offdiag tally`"),
        ("report all.tally --by site", "only counts"),
        ("report all.tally --labels 0,1", "does not list"),
        ("report all.tally old.csv", "old.csv is not"),
        ("compare a.tally b.tally", "not tallies"),
        ("rows all.tally", "no rows"),
    ]:
        assert cause in offdiag(line).err


def test_rows_behind_a_cell_hold_only_the_columns_asked_for(offdiag):
    found = list(csv.DictReader(io.StringIO(offdiag("rows old.csv --actual 2 --predicted 0 --id id --show text").out)))
    assert [row["id"] for row in found] == [str(row) for row in range(5, 60, 6)]
    assert list(found[0]) == ["row", "id", "true", "predicted", "text"]
    assert found[0]["text"] == "'=text 5"
    assert offdiag("rows old.csv --baseline new.csv --limit 0 -o broken.csv").status == 0
    assert sorted(pd.read_csv("broken.csv").id) == list(range(1, 60, 6))


STARTS = {
    "txt": b"",
    "json": b"{",
    "md": b"",
    "csv": b"",
    "html": b"<!",
    "png": b"\x89PNG",
    "svg": b"<?xml",
    "pdf": b"%PDF",
}


@pytest.mark.parametrize("line", ["report old.csv", "compare old.csv new.csv", "threshold scores.csv"])
def test_the_extension_picks_the_format(offdiag, line):
    done = offdiag(line + "".join(f" -o out.{suffix}" for suffix in STARTS))
    assert (done.status, done.out) == (0, Path("out.txt").read_text())
    assert all(Path(f"out.{suffix}").read_bytes().startswith(start) for suffix, start in STARTS.items())
    assert Path("out.md").read_text() == offdiag(f"{line} --format markdown").out


def test_plot_picks_the_picture(offdiag):
    assert offdiag("report scores.csv --plot roc -o roc.svg -o roc.png").status == 0
    assert "false positive rate" in Path("roc.svg").read_text().lower()


def test_plot_options_reach_the_plot(offdiag):
    offdiag("report old.csv --plot confusion --plot-option normalize=true --plot-option labels=0,2 -o share.svg")
    assert "50%" in Path("share.svg").read_text().replace(".0%", "%")
    assert "normalize" in offdiag("report old.csv --plot-option normalise=true -o share.svg").err


def test_only_shown_columns_enter_the_page(offdiag):
    offdiag("report old.csv --show text -o page.html")
    page = Path("page.html").read_text()
    assert "text 5" in page
    assert "south" not in page


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("report absent.csv", "no file absent.csv"),
        ("report old.csv --truth ytrue_x", "Did you mean 'y_true'"),
        ("report old.csv -o ./old.csv", "also an input"),
        ("report *.csv -o new.csv", "also an input"),
        ("report old.csv --truth-file new.csv -o new.csv", "also an input"),
        ("tally old.csv -o old.csv", "also an input"),
        ("report old.csv -o absent/r.json", "no folder"),
        ("report old.csv -o r.docx", "extension"),
        ("report old.csv --format junit", "--format"),
        ("report old.csv --plot roc", "needs a picture"),
        ("report old.csv --show text", "--show"),
        ("report old.csv --sheet one", "is for a workbook"),
        ("report old.csv --threshold 0.5", "--threshold|--proba"),
        ("report old.csv --missing maybe", "'error', 'drop', 'wrong'"),
        ("report old.csv --class-weight 0=heavy", "not a number"),
        ("report old.csv --names absent.json", "no file absent.json"),
        ("report old.csv --level high", "--level"),
        ("report old.csv --metrics f1_marco", "f1_macro"),
        ("report scores.csv --proba prediction --logits prediction", "Give one"),
        ("report - --truth-file -", "only one file"),
        ("report old.csv --cluster site --cluster patient", "--cluster takes one value"),
        ("check old.csv --require mcc>0 --baseline old.csv --baseline new.csv", "--baseline takes one value"),
        ("tally old.csv -o -", "name of a file"),
        ("rows old.csv -o rows.json", "written as CSV"),
        ("rows old.csv --metrics mcc", "--metrics shapes metrics"),
        ("compare old.csv", "two or more"),
        ("reprot old.csv", "report"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_harms_nothing(offdiag, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = offdiag(line)
    assert (done.status, done.out) == (2, "")
    assert any(part in done.err for part in cause.split("|")), done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("flags", ["", "--format markdown", "--format csv", "--format json", "--by nope", "--labels a"])
def test_no_escape_code_reaches_the_terminal(offdiag, flags):
    evil = "\x1b]0;x\x07\x9b2J"
    Path(f"{evil}.csv").write_text(f"y_true,y_pred,{evil}\n" + f"{evil},a,1\na,{evil},2\n", "utf-8")
    done = offdiag(f"report {evil}.csv {flags}")
    assert "2J" in done.out + done.err
    assert not {"\x1b", "\x07", "\x9b"} & set(done.out + done.err)


def test_a_message_names_an_option_as_its_caller_types_it_and_leaves_the_users_text_alone(offdiag):
    Path("id=3 by=x.csv").write_text("y_true,y_pred\na,a\nb,\n")
    assert (
        "of id=3 by=x.csv, the column 'y_pred' is empty. Pass --missing drop" in offdiag("report", "id=3 by=x.csv").err
    )
    with pytest.raises(od.InputError, match=r"of id=3 by=x\.csv, the column 'y_pred' is empty\. Pass missing='drop'"):
        od.evaluate(data="id=3 by=x.csv")


def test_version_help_and_metrics(offdiag):
    assert ("compiled" in offdiag("--version").out) == kernels.COMPILED
    for command in ("", "report", "compare", "check", "threshold", "rows", "tally"):
        assert "Examples:" in offdiag(f"{command} --help").out
    listed = offdiag("metrics --format json").json
    assert [each["name"] for each in listed] == [metric.name for metric in catalogue()]
    for format in ("text", "csv", "markdown"):
        assert "The harmonic mean" in offdiag(f"metrics --format {format}").out


def test_balanced_is_for_prevalence_and_the_refusal_says_so(offdiag):
    assert "balanced" not in offdiag("report --help").out.partition("--class-weight")[2].partition("--prevalence")[0]
    assert "--prevalence balanced" in offdiag("report old.csv --class-weight balanced").err
    Path("uneven.csv").write_text("y_true,y_pred\n" + "a,a\n" * 9 + "b,a\n")
    balanced = offdiag("report uneven.csv --prevalence balanced --format json")
    assert balanced.json["metrics"]["accuracy"]["value"] == pytest.approx(0.5)
