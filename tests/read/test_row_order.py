"""What the first rows suggest is checked on all of them, so neither order nor size changes an answer."""

import json

import numpy as np
import pandas as pd
import pytest

import offdiag as od

sizes = pytest.mark.parametrize("rows", [300, 6000], ids=["small", "large"])


def outcome(path, **options):
    try:
        report = od.evaluate(data=path, **options)
    except od.InputError:
        return "refused"
    return report.n, report.labels, {name: round(x.value, 9) for name, x in report.headline.items()}


def in_both_orders(tmp_path, frame, **options):
    """The outcome, which must be the same for the rows as given and shuffled, in a file and in a frame."""
    outcomes = []
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        rows.to_csv(tmp_path / "p.csv", index=False)
        outcomes += [outcome(tmp_path / "p.csv", **options), outcome(rows, **options)]
    assert outcomes == outcomes[:1] * 4
    return outcomes[0]


def test_a_json_key_that_first_appears_late(tmp_path):
    early = [{"y_true": {"a": at % 2, "b": 1}, "y_pred": {"a": at % 2, "b": 1}} for at in range(25_000)]
    late = [{"y_true": {"a": 1, "b": 1, "c": 1}, "y_pred": {"a": 1, "b": 1, "c": 0}, "site": "x"}] * 2500
    path = tmp_path / "p.jsonl"
    for records in (early + late, late + early, early[:2500] + late):
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        assert outcome(path) == "refused"
        report = od.evaluate(data=path, missing="drop", by="site")
        assert (report.labels, report["accuracy"].value, list(report.slices)) == (["a", "b", "c"], 0, ["x"])


@pytest.mark.parametrize("name", ["score", "proba", "confidence"])
def test_a_file_sorted_by_its_score(tmp_path, name):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 10_000)
    score = 1 / (1 + np.exp(-rng.normal(2 * truth - 1)))
    frame = pd.DataFrame({"y_true": truth, "y_pred": (score >= 0.5) * 1, name: score})
    for ascending in (True, False):
        assert "roc_auc" in in_both_orders(tmp_path, frame.sort_values(name, ascending=ascending))[2]


@pytest.mark.parametrize("names", [["prediction"], ["p_0", "p_1"]])
def test_probabilities_that_start_with_thousands_of_zeros(tmp_path, names):
    score = np.concatenate([np.zeros(2500), np.linspace(0.01, 1, 500)])
    frame = pd.DataFrame({"target": (score > 0.3) * 1} | dict(zip(names[::-1], [score, 1 - score], strict=False)))
    assert in_both_orders(tmp_path, frame)[2]["roc_auc"] == 1


def test_rival_columns_that_differ_only_late(tmp_path):
    truth = [0, 1] * 1500
    frame = pd.DataFrame({"y_true": truth, "pred_a": truth, "pred_b": truth[:2500] + [0] * 500})
    assert in_both_orders(tmp_path, frame) == "refused"


def test_predictions_that_match_the_truth_for_thousands_of_rows(tmp_path):
    truth = ["a", "b"] * 1500
    frame = pd.DataFrame({"target": truth, "label": truth[:2400] + ["a"] * 600})
    assert in_both_orders(tmp_path, frame)[2]["accuracy"] == 0.9


def test_a_count_column_whose_pairs_repeat_only_late(tmp_path):
    frame = pd.DataFrame({"y_true": [*range(2500), 0], "y_pred": [*range(2500), 0], "count": 2})
    assert in_both_orders(tmp_path, frame)[0] == 2501


def stray_quotes(path, separator, opening):
    texts = {opening: '"Open quote', opening + 700: 'screen 5"'}
    rows = [(at % 2, 1 - at % 2 if opening < at <= opening + 700 else at % 2, texts.get(at, "x")) for at in range(3000)]
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in [("y_true", "y_pred", "text"), *rows]))
    return path


@pytest.mark.parametrize("opening", [200, 2200])
def test_a_stray_quote_swallows_no_rows(tmp_path, opening):
    report = od.evaluate(data=stray_quotes(tmp_path / "p.tsv", "\t", opening))
    assert (report.n, report["accuracy"].value) == (3000, pytest.approx(2300 / 3000))
    with pytest.raises(od.InputError, match=f"Line {opening + 2:,} .* whole rows"):
        od.evaluate(data=stray_quotes(tmp_path / "p.csv", ",", opening))


@sizes
@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("text", ["one\ntwo", "Dear all\nyes, no, maybe", 'a "b"\n\nc\td'])
def test_a_real_line_break_in_a_cell_is_no_stray_quote(tmp_path, rows, separator, text):
    frame = pd.DataFrame({"y_true": 1, "y_pred": [0, 1] * (rows // 2), "text": "x"})
    frame.loc[rows - 9, "text"] = text
    frame.to_csv(tmp_path / "p.txt", sep=separator, index=False)
    assert od.evaluate(data=tmp_path / "p.txt").n == rows


@sizes
def test_an_unlabelled_row_of_sums(tmp_path, rows):
    (tmp_path / "p.csv").write_text("y_true,y_pred\n" + "1,1\n0,1\n" * rows + f"{rows},{2 * rows}\n")
    with pytest.raises(od.InputError, match="sums of the rows above"):
        od.evaluate(data=tmp_path / "p.csv")


@sizes
def test_a_class_called_mean_at_the_end_of_a_sorted_file(tmp_path, rows):
    (tmp_path / "p.csv").write_text("y_true,y_pred\n" + "kind,kind\n" * rows + "mean,mean\n" * 50)
    assert od.evaluate(data=tmp_path / "p.csv").n == rows + 50


@sizes
def test_a_late_point_that_may_mark_thousands(tmp_path, rows):
    (tmp_path / "p.csv").write_text("y_true;y_pred;k\n" + "a;a;30\n" * rows + "b;a;2.000\n")
    with pytest.raises(od.InputError, match="thousands"):
        od.evaluate(data=tmp_path / "p.csv", counts="k")


@sizes
def test_a_late_row_of_bare_separators_is_no_missing_value(tmp_path, rows):
    (tmp_path / "p.csv").write_text("y_true,y_pred\n" + "a,a\n" * rows + ",\nb,b\n")
    report = od.evaluate(data=tmp_path / "p.csv", missing="drop")
    assert (report.n, [note for note in report.notes if "Left out" in note]) == (rows + 1, [])


@sizes
def test_two_columns_of_labels_in_a_sorted_npy(tmp_path, rows):
    np.save(tmp_path / "p.npy", np.array([[0, 1]] * rows + [[2, 2]] * rows))
    assert od.evaluate(1, 2, data=tmp_path / "p.npy")["accuracy"].value == 0.5


@sizes
@pytest.mark.parametrize("line", [" , ", 'a,  "a"', '\ufeff"a",a'])
def test_late_padding_is_no_part_of_a_label(tmp_path, rows, line):
    (tmp_path / "p.csv").write_text("y_true,y_pred\n" + "a,a\n" * rows + f"{line}\nb,b\n", "utf-8")
    report = od.evaluate(data=tmp_path / "p.csv")
    assert (report.labels, report.n) == (["a", "b"], rows + 1 + ("a" in line))


@pytest.mark.parametrize("odd", ["0,0,x,y", "error,0,x"])
def test_a_stray_quote_is_found_though_one_swallowed_row_is_odd(tmp_path, odd):
    (tmp_path / "p.csv").write_text('y_true,y_pred,text\n1,1,"open\n' + "0,1,x\n" * 50 + f'{odd}\n1,1,shut"\n')
    with pytest.raises(od.InputError, match="whole rows"):
        od.evaluate(data=tmp_path / "p.csv")


@pytest.mark.parametrize(
    "columns",
    [{"text": ["Hi John,\nthanks"], "y": ["pos"]}, {"text": ["It cost 1,000,000\ndollars"], "y": [1], "z": [0]}],
)
def test_prose_with_as_many_commas_as_a_row_is_one_cell(tmp_path, columns):
    pd.DataFrame(columns).to_csv(tmp_path / "p.csv", index=False)
    assert od.evaluate("y", "y", data=tmp_path / "p.csv", truth_file=tmp_path / "p.csv").n == 1


def test_lists_of_scores_that_start_late(tmp_path):
    frame = pd.DataFrame({"y_true": [0, 1] * 1500, "y_pred": [0, 1] * 1500})
    frame["proba"] = [None] * 2500 + [[0.75, 0.25], [0.25, 0.75]] * 250
    assert in_both_orders(tmp_path, frame, missing="drop")[0] == 500
