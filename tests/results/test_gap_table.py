import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import offdiag as od
from offdiag.cli import run

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y_true": RANDOM.integers(2, size=3000),
        "group": RANDOM.choice(["a", "b", "tiny"], 3000, p=[0.6, 0.395, 0.005]),
        "site": RANDOM.choice(["x", "y"], 3000),
    }
)
ALARMS = np.where(FRAME.group == "b", 0.43, 0.21)
FRAME["y_pred"] = (RANDOM.random(3000) < np.where(FRAME.y_true, 0.7, ALARMS)) * 1
REPORT = od.evaluate(data=FRAME, by=["group", "site"])
FPR = FRAME[FRAME.y_true == 0].groupby("group").y_pred.mean()


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_binary_report_shows_real_gaps_and_names_small_groups(format):
    shown = REPORT.render(format)
    assert f"b {FPR['b']:.3f}" in shown
    assert f"{FPR['b'] - FPR['a']:.3f} " in shown
    assert "By site, no real gap was found in recall" in shown
    assert "Too small to judge by group, with under 30 rows" in shown


def test_the_json_holds_the_gaps_and_each_column_alone():
    data = json.loads(REPORT.render("json"))
    gaps = {(*entry["by"], entry["metric"]): entry for entry in data["gaps"]}
    real = [key for key, entry in gaps.items() if entry["real"] and len(key) == 2]
    assert real == [("group", "fpr"), ("group", "selection_rate")]
    fpr = gaps["group", "fpr"]
    assert (fpr["surest"]["higher"], fpr["surest"]["lower"], fpr["too_small"]) == ("b", "a", ["tiny"])
    assert fpr["widest"]["value"] == pytest.approx(FPR.max() - FPR.min())
    assert {entry["slice"]: entry["n"] for entry in data["slices_by"]["site"]} == dict(FRAME.site.value_counts())


def test_the_printed_report_has_each_column_alone_and_then_crossed():
    titles = [line for line in str(REPORT).splitlines() if line.startswith("By ") and "gap" not in line]
    assert titles == ["By group", "By site", "By group, site"]


@pytest.mark.parametrize("options", [{"interval": None}, {"task": "multiclass"}], ids=str)
def test_other_reports_claim_nothing_about_gaps(options):
    report = od.evaluate(data=FRAME, by="group", **options)
    assert (report.to_dict()["gaps"], "gap" in str(report)) == ([], False)


@pytest.mark.parametrize("reference", [["a", "x"], ("x", "a"), {"group": "a", "site": "x"}, ["group=a", "x"]], ids=str)
def test_each_column_has_its_reference(reference):
    table = REPORT.slices.gap_table(reference=reference, ratio=True)
    assert table["fpr", "group"]["b"] == pytest.approx(FPR["b"] / FPR["a"])
    assert [entry["reference"] for entry in table.to_dict()["gaps"]][::3] == ["a", "x", "a/x"]
    rows = table.to_frame().set_index(["by", "metric", "slice"])
    assert rows.loc[("group", "fpr", "b"), ["value", "ratio"]].tolist() == pytest.approx(
        [FPR["b"], FPR["b"] / FPR["a"]]
    )


def test_a_reference_that_is_unclear_is_refused():
    slices = od.evaluate(data=FRAME.assign(other=FRAME.site), by=["group", "site", "other"]).slices
    for reference, message in [("x", "as in 'site=x'"), ("z", "no slice 'z'"), (["a", "b"], "takes one reference")]:
        with pytest.raises(od.InputError, match=message):
            slices.gap_table(reference=reference)
    with pytest.raises(od.InputError, match="picks a class"):
        slices.gap_table("accuracy", 1)


def test_the_command_gives_what_python_does(tmp_path, capsys):
    FRAME.to_csv(path := str(tmp_path / "rows.csv"), index=False)
    flags = "--by group --by site --reference a --ratio --label 0 --metrics fnr,accuracy --level 0.9 --format json"
    assert run(["gaps", path, *flags.split()]) == 0
    table = REPORT.slices.gap_table(["fnr", "accuracy"], 0, reference="a", ratio=True, level=0.9)
    gaps = [[row["gap"] for row in entry["slices"]] for entry in json.loads(capsys.readouterr().out)["gaps"]]
    assert gaps == [[row["gap"] for row in entry["slices"]] for entry in table.to_dict()["gaps"]]
    assert table["fnr", "group"]["b"] == pytest.approx(FPR["b"] / FPR["a"])


def test_a_merged_tally_has_the_same_gaps(tmp_path):
    halves = od.Tally(), od.Tally()
    for tally, rows in zip(halves, (FRAME[1000:], FRAME[:1000]), strict=True):
        tally.update(data=rows, by=["group", "site"])
    halves[0].save(tmp_path / "a.tally")
    assert (od.Tally.load(tmp_path / "a.tally") + halves[1]).report().to_dict()["gaps"] == REPORT.to_dict()["gaps"]


def test_the_plot_draws_every_interval_even_one_without_an_end():
    table = REPORT.slices.by("group").gap_table("fpr", reference="tiny", ratio=True, level=0.9999)
    assert table["fpr"]["a"].high == np.inf
    ax = table.plot()
    plt.close(ax.figure)
    assert list(ax.lines[0].get_xdata()) == pytest.approx([FPR["a"] / FPR["tiny"], FPR["b"] / FPR["tiny"]])
    assert all(np.isfinite(line.get_xdata()).all() for line in ax.lines)


def test_many_slices_are_cut_to_the_surest():
    by = np.arange(9000) // 150
    table = od.evaluate([0] * 9000, (np.arange(9000) % 10 < np.where(by == 44, 6, 1)) * 1, by=by).slices.gap_table(
        "fpr"
    )
    assert str(table).partition("\nslice ")[2].splitlines()[1].split()[::9] == ["44", "real"]
    assert len(table.render(all_classes=True).splitlines()) == len(str(table).splitlines()) + 40


def test_a_small_slice_with_a_real_gap_is_not_called_too_small():
    by = np.repeat(["a", "b", "c", "d"], [1000, 25, 20, 20])
    alarms = np.where(by == "a", np.arange(1065) % 10 == 0, by != "d")
    (note,) = od.evaluate([0] * 1065, alarms * 1, by=by).slices.gap_table("fpr", reference="a").notes
    assert note.endswith(": 'd' on fpr.")
