"""Saved confusion matrices give the numbers of the rows behind them, and no other file is taken for one."""

import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import offdiag as od
from offdiag.errors import InputError

CLASSES = ["ash", "fir", "yew"]
COUNTS = np.array([[12, 3, 5], [4, 14, 2], [1, 1, 8]])
PAIRS = [
    (t, p) for t, row in zip(CLASSES, COUNTS, strict=True) for p, n in zip(CLASSES, row, strict=True) for _ in range(n)
]
ROWS = pd.DataFrame(PAIRS, columns=["actual", "predicted"])
TABLE = pd.crosstab(ROWS.actual, ROWS.predicted)
NAMED = pd.DataFrame(COUNTS, CLASSES, CLASSES)
BODY = "ash,12,3,5\nfir,4,14,2\nyew,1,1,8\n"
EXPECTED = od.evaluate(ROWS.actual, ROWS.predicted)


def text(content):
    return lambda path: path.write_text(content)


def assert_right(report):
    assert report.confusion.to_numpy().tolist() == COUNTS.tolist()
    assert (report.n, report["accuracy"].value) == (50, 0.68)
    assert report["accuracy"].low == pytest.approx(EXPECTED["accuracy"].low)


HEADINGS_SAY = {
    "crosstab.csv": TABLE.to_csv,
    "crosstab.csv.gz": TABLE.to_csv,
    "crosstab.xlsx": TABLE.to_excel,
    "placed.xlsx": lambda path: TABLE.to_excel(path, startrow=3, startcol=2),
    "crosstab.parquet": TABLE.to_parquet,
    "records.json": lambda path: TABLE.reset_index().to_json(path, orient="records"),
    "transposed.csv": TABLE.T.to_csv,
    "margins.csv": pd.crosstab(ROWS.actual, ROWS.predicted, margins=True).to_csv,
    "floats.csv": TABLE.astype(float).to_csv,
    "semicolons.csv": lambda path: TABLE.to_csv(path, sep=";"),
    "other order.csv": TABLE[["yew", "ash", "fir"]].to_csv,
    "classes last.csv": lambda path: TABLE.reset_index()[[*CLASSES, "actual"]].to_csv(path, index=False),
    "totals first.csv": text(
        "actual,Total,ash,fir,yew\nTotal,50,17,18,15\nash,20,12,3,5\nfir,20,4,14,2\nyew,10,1,1,8\n"
    ),
    "two levels.csv": pd.concat({"Predicted": pd.concat({"Actual": NAMED})}, axis=1).to_csv,
    "stacked.csv": TABLE.stack().to_csv,
    "sizes.csv": ROWS.groupby(["actual", "predicted"], as_index=False).size().to_csv,
    "printed.txt": text(TABLE.to_string()),
    "printed transposed.txt": text(TABLE.T.to_string()),
    "markdown.md": text(
        "| actual | ash | fir | yew |\n|---|--:|--:|--:|\n"
        + "".join(f"| {x.replace(',', ' | ')} |\n" for x in BODY.split())
    ),
    "caret.txt": text(
        "          Reference\nPrediction ash fir yew\n"
        "       ash  12   4   1\n       fir   3  14   1\n       yew   5   2   8\n"
    ),
    "own.csv": EXPECTED.confusion.to_frame().to_csv,
    "own polars.csv": EXPECTED.confusion.to_frame("polars").write_csv,
    "slash.csv": text("Actual/Predicted,ash,fir,yew\n" + BODY),
    "marked.csv": NAMED.add_prefix("Predicted ").add_prefix("Actual ", axis=0).to_csv,
    "marked transposed.csv": NAMED.add_prefix("pred_").add_prefix("true_", axis=0).T.to_csv,
    "title and note.csv": text("Results,,,\n\nactual,ash,fir,yew\n" + BODY + ",,,\nSource: run 7,,,\n"),
    "side heading.csv": text(",,Predicted,,\n,,ash,fir,yew\nActual,ash,12,3,5\n,fir,4,14,2\n,yew,1,1,8\n"),
    "with recall.csv": text(
        "actual,ash,fir,yew,Total,Recall\nash,12,3,5,20,60%\nfir,4,14,2,20,70%\nyew,1,1,8,10,80%\nTotal,17,18,15,50,\n"
    ),
    "R long form.csv": text(
        '"","Prediction","Reference","Freq"\n'
        + "".join(f'"{at}","{p}","{t}",{n}\n' for at, ((t, p), n) in enumerate(ROWS.value_counts().items(), 1))
    ),
}


@pytest.mark.parametrize("name", HEADINGS_SAY)
def test_headings_say_where_the_truth_is(tmp_path, name):
    HEADINGS_SAY[name](tmp_path / name)
    assert_right(od.evaluate(data=tmp_path / name))


HEADINGS_SILENT = {
    "category.csv": text("category,ash,fir,yew\n" + BODY),
    "arrows.csv": text("Predicted →,ash,fir,yew\n" + BODY),
    "both sides.csv": text("Actual vs Predicted,ash,fir,yew\n" + BODY),
    "crosstab.csv": pd.crosstab(ROWS.actual.to_numpy(), ROWS.predicted.to_numpy()).to_csv,
    "named.csv": NAMED.to_csv,
    "named.parquet": NAMED.to_parquet,
    "no index.csv": lambda path: NAMED.to_csv(path, index=False),
    "numbered.csv": pd.DataFrame(COUNTS).to_csv,
    "numbered.xlsx": pd.DataFrame(COUNTS).to_excel,
    "numbered no index.csv": lambda path: pd.DataFrame(COUNTS).to_csv(path, index=False),
    "write.csv": text('"","ash","fir","yew"\n"ash",12,3,5\n"fir",4,14,2\n"yew",1,1,8\n'),
    "write.table": text('"ash" "fir" "yew"\n"ash" 12 3 5\n"fir" 4 14 2\n"yew" 1 1 8\n'),
    "addmargins.csv": text(",ash,fir,yew,Sum\nash,12,3,5,20\nfir,4,14,2,20\nyew,1,1,8,10\nSum,17,18,15,50\n"),
    "randomForest.csv": text(",ash,fir,yew,class.error\nash,12,3,5,0.4\nfir,4,14,2,0.3\nyew,1,1,8,0.2\n"),
    "savetxt.txt": lambda path: np.savetxt(path, COUNTS),
    "savetxt.csv": lambda path: np.savetxt(path, COUNTS, "%d", ",", header="confusion matrix"),
    "save.npy": lambda path: np.save(path, COUNTS),
    "floats.npy": lambda path: np.save(path, COUNTS.astype(float)),
    "lists.json": text(json.dumps(COUNTS.tolist())),
}


@pytest.mark.parametrize("name", HEADINGS_SILENT)
def test_the_axis_is_asked_for_where_no_heading_says(tmp_path, name):
    HEADINGS_SILENT[name](path := tmp_path / name)
    with pytest.raises(InputError, match=r"Pass matrix='rows' if each row is a true class.*matrix='columns'"):
        od.evaluate(data=path)
    assert_right(od.evaluate(data=path, matrix="rows"))
    assert od.evaluate(data=path, matrix="columns").confusion.to_numpy().tolist() == COUNTS.T.tolist()


@pytest.mark.parametrize(
    "content",
    [
        "TP,FP,TN,FN\n30,10,50,10\n",
        ",tn,fp,fn,tp\n0,50,10,10,30\n",
        "model,True Positives,False Positives,True Negatives,False Negatives,accuracy\nm,30,10,50,10,0.8\n",
        "# Run 7\n# Exported by Ann\nTP,FP,TN,FN\n30,10,50,10\n",
        "TP,30\nFP,10\nTN,50\nFN,10\n",
    ],
)
def test_four_counts(write, content):
    report = od.evaluate(data=write(content))
    assert (report.n, report["accuracy"].value, report["recall"].value) == (100, 0.8, 0.75)


def test_four_counts_keep_misses_and_false_alarms_apart(write):
    report = od.evaluate(data=write("FN,TP,FP,TN\n2,6,12,80\n"))
    assert (report["recall"].value, report["precision"].value) == (0.75, pytest.approx(1 / 3))
    with pytest.raises(InputError, match="2 rows of TP"):
        od.evaluate(data=write("fold,TP,FP,TN,FN\n1,3,1,5,1\n2,4,1,4,1\n"))


@pytest.mark.parametrize(
    "content",
    [
        "actual,ash,fir,yew\nash,0.5,0.25,0.25\nfir,0.3,0.6,0.1\nyew,0.2,0.1,0.7\n",
        "actual,ash,fir,yew\nash,50%,25%,25%\nfir,30%,60%,10%\nyew,20%,10%,70%\n",
        "ash,fir,actual\n0.6,0.4,ash\n0.3,0.7,fir\n",
        "actual;ash;fir\nash;66,7;33,3\nfir;12,5;87,5\n",
        "actual,ash,fir\nash,0.5,0.5\nfir,0.3,0.7\nyew,0.2,0.8\n",
    ],
)
@pytest.mark.parametrize("given", [{}, {"matrix": "rows"}, {"interval": None}, {"y_true": "actual"}])
def test_shares_are_refused(write, content, given):
    with pytest.raises(InputError, match="holds fractions"):
        od.evaluate(data=write(content), **given)


def test_the_advice_on_shares_gives_the_right_numbers(write):
    path = write(pd.crosstab(ROWS.actual, ROWS.predicted, normalize="all").to_csv())
    with pytest.raises(InputError, match=r"proba=.*matrix='rows' and interval=None"):
        od.evaluate(data=path)
    assert od.evaluate(data=path, matrix="rows", interval=None)["accuracy"].value == pytest.approx(0.68)
    three_rows = write("actual,ash,fir,yew\nash,0.2,0.5,0.3\nfir,0.3,0.6,0.1\nyew,0.2,0.1,0.7\n")
    assert od.evaluate(data=three_rows, proba=CLASSES)["accuracy"].value == pytest.approx(2 / 3)


def test_whole_numbers_that_may_be_percentages_need_a_word(write):
    path = write("actual,ash,fir,yew\nash,33,33,33\nfir,20,70,10\nyew,10,10,80\n")
    with pytest.raises(InputError, match=r"shares.*matrix='rows'"):
        od.evaluate(data=path)
    assert od.evaluate(data=path, matrix="rows").n == 299
    with pytest.raises(InputError, match="adds up to about 1,"):
        od.evaluate(data=write("actual,a,b\na,100%,0%\nb,100%,0%\n"))


def test_shares_with_a_row_for_each_cell_are_no_rows(write):
    path = write(ROWS.value_counts(normalize=True).to_csv())
    with pytest.raises(InputError, match="sample_weight"):
        od.evaluate(data=path)
    assert od.evaluate(data=path, sample_weight="proportion")["accuracy"].value == pytest.approx(0.68)


@pytest.mark.parametrize("seed", range(60))
def test_a_few_rows_in_which_a_class_repeats_are_no_matrix(write, seed):
    rng = np.random.default_rng(seed)
    classes, rows = np.arange(rng.integers(2, 5)), rng.integers(2, 7)
    truth = rng.choice(classes, rows)
    frame = pd.DataFrame(rng.dirichlet(np.ones(len(classes)), rows + 1)).assign(label=[*truth, truth[0]])
    frame = frame[["label", *classes]] if seed % 3 else frame
    assert od.evaluate(data=write(frame.to_csv(index=seed % 2))).n == rows + 1


def test_a_frame_that_holds_a_matrix_is_not_read_as_scores():
    for table in (TABLE, TABLE.div(TABLE.sum(axis=1), axis=0)):
        with pytest.raises(InputError, match="from_confusion"):
            od.evaluate(data=table.reset_index())
    assert_right(od.from_confusion(TABLE, truth="rows"))


@pytest.mark.parametrize("seed", range(40))
def test_any_crosstab_gives_what_its_rows_give(write, seed):
    """Some classes are never predicted or never true, and empty cells may be blank."""
    rng = np.random.default_rng(seed)
    classes = [np.array([*"abcdefgh"]), np.arange(8), np.arange(5, 13)][seed % 3][: rng.integers(2, 9)]
    truth = pd.Series(rng.choice(classes[: max(2, len(classes) - seed % 2)], 60), name="y_true")
    pred = pd.Series(rng.choice(classes[: rng.integers(1, len(classes) + 1)], 60), name="y_pred")
    table = pd.crosstab(truth, pred, margins=seed % 4 == 0)
    table = table.replace(0, np.nan) if seed % 5 == 0 else table
    assert od.evaluate(data=write(table.to_csv())).confusion.cells() == od.evaluate(truth, pred).confusion.cells()


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("y_true,y_pred\n0,1\n1,1\n", 2),
        ("y_true,y_pred\n2,3\n3,3\n", 2),
        ("y_true,y_pred,0,1\n0,0,7,3\n1,1,2,8\n", 2),
        (",y_true,y_pred\n0,0,1\n1,1,1\n", 2),
        ("label,0,1\n0,0.9,0.1\n1,0.2,0.8\n1,0.6,0.4\n", 3),
        ("label,a,b,c,d,e\na,0.6,0.1,0.1,0.1,0.1\nb,0.1,0.6,0.1,0.1,0.1\n", 2),
        ("y_true,y_pred,TP,FP,TN,FN\n1,1,1,0,0,0\n0,1,0,1,0,0\n", 2),
        ("y_true,y_pred,TP,FP,TN,FN\n1,1,1,0,0,0\n", 1),
    ],
)
def test_small_files_of_predictions_are_no_matrices(write, content, rows):
    report = od.evaluate(data=write(content))
    assert (report.n, report.origin[:8]) == (rows, "Columns:")


def test_scores_that_are_numbered_like_their_classes_are_no_matrix(write):
    scores = write(",0,1\n0,0.9,0.1\n1,0.2,0.8\n", "scores.csv")
    assert od.evaluate(data=scores, truth_file=write("label\n0\n0\n"))["accuracy"].value == 0.5


def test_a_last_shard_of_two_rows_is_no_matrix(write, tmp_path):
    write("label,a,b\na,0.9,0.1\nb,0.2,0.8\n", "out/0.csv")
    write("label,a,b\n" + "a,0.9,0.1\nb,0.7,0.3\n" * 4, "out/1.csv")
    assert od.evaluate(data=tmp_path / "out")["accuracy"].value == 0.6


def test_the_order_of_the_classes_and_their_names_are_kept(write):
    grades = ["low", "mid", "high"]
    report = od.evaluate(data=write(pd.DataFrame(COUNTS, grades, grades).to_csv()), matrix="rows")
    assert report["kappa_quadratic"] == od.from_confusion(COUNTS, truth="rows")["kappa_quadratic"]
    for header in (True, False):
        path = write(pd.DataFrame(COUNTS).to_csv(header=header, index=header))
        assert od.evaluate(data=path, matrix="rows", labels=grades)["recall", "high"].value == 0.8
    path = write("true,0,1\n0,5,1\n1,2,6\n")
    assert od.evaluate(data=path, labels=[1, 0])["recall", 1].value == 0.75


def test_sorted_classes_are_no_order_of_grades(write):
    with pytest.raises(InputError, match="labels"):
        od.evaluate(data=write(TABLE.to_csv()))["kappa_quadratic"]
    grades = ROWS.map({"ash": 1, "fir": 2, "yew": 10}.get)
    report = od.evaluate(data=write(pd.crosstab(grades.actual, grades.predicted).to_csv()))
    assert report["kappa_quadratic"] == pytest.approx(od.evaluate(grades.actual, grades.predicted)["kappa_quadratic"])


def test_missing_predictions_come_back(write):
    report = od.evaluate(list("aabb"), ["a", None, "b", "a"], missing="wrong")
    path = write(report.confusion.to_frame().to_csv())
    with pytest.raises(InputError, match="missing='wrong'"):
        od.evaluate(data=path)
    assert od.evaluate(data=path, missing="wrong").confusion.cells() == report.confusion.cells()


def test_matrices_of_folds_add_up(write, tmp_path):
    write(TABLE.to_csv(), "folds/1.csv")
    write(gzip.compress(TABLE.T.to_csv().encode()), "folds/2.csv.gz")
    assert od.evaluate(data=tmp_path / "folds").confusion.to_numpy().tolist() == (2 * COUNTS).tolist()
    tally = od.Tally().update(data=tmp_path / "folds/1.csv").update(data=tmp_path / "folds/2.csv.gz")
    assert tally.report().confusion.to_numpy().tolist() == (2 * COUNTS).tolist()
    write("true,predicted,counts\nash,ash,1\n", "folds/3.csv")
    with pytest.raises(InputError, match=r"is a confusion matrix and .* is not"):
        od.evaluate(data=tmp_path / "folds")


def test_the_command_reads_a_matrix_from_standard_input(tmp_path):
    command = [sys.executable, "-m", "offdiag", "report", "-", "--matrix", "rows", "-o", tmp_path / "page.html"]
    done = subprocess.run(command, input=NAMED.to_csv(), capture_output=True, text=True, check=True)
    assert "50 rows" in done.stdout
    assert "Confusion matrix: truth in rows" in done.stdout


def test_what_needs_the_rows_is_refused(write):
    path, other = write(TABLE.to_csv()), write(NAMED.to_csv(), "other.csv")
    with pytest.raises(InputError, match="counts and no rows"):
        od.evaluate(data=path).rows()
    for given in ({}, {"matrix": "rows"}):
        with pytest.raises(InputError, match="needs the predictions"):
            od.compare(data={"old": other, "new": path}, **given)
    for name in ("y_true", "by", "sample_weight", "counts", "cluster", "id", "show"):
        with pytest.raises(InputError, match=f"Leave out {name}"):
            od.evaluate(data=path, **{name: "actual"})
    with pytest.raises(InputError, match="Leave out truth_file"):
        od.evaluate(data=path, truth_file=other, matrix="rows")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROWS.to_csv(), "not laid out as"),
        ("1,2,3\n4,5,6\n", "not laid out as"),
        ("actual,ash,fir,yew\n" + BODY[:-3], "not laid out as"),
        ("actual,ash,fir\nash,1,-2\nfir,3,4\n", "line 2 .* '-2', which is no count"),
        ("actual,ash,fir\nash,1,2\nfir,n/a,4\n", "line 3 .* 'n/a', which is no count"),
        ("actual,ash,fir\nash,,2\nfir,0,4\n", "line 2 .* is empty"),
        (",cat,dog,Pos\ncat,5,1,0\ndog,2,6,0\nPositive,1,1,9\n", "Name the classes alike"),
        (",X1,X2\n1,5,1\n2,2,6\n", "not laid out as"),
        (",cat,hot.dog\ncat,5,1\nhot dog,2,6\n", "Name the classes alike"),
        ('actual,a,b\na,"2,000",1\nb,2,6\n', "thousands"),
        ("actual,a,b\na,0,0\nb,0,0\n", "only zeros"),
        ("actual,a,b,Total\na,5,1,7\nb,2,6,8\n", "'Total' is not the sum"),
        ("12,3,15\n4,14,18\n16,17,33\n", "holds the sums"),
        ("TP,FP,TN,FN\n30,10,50,10\n", "matrix= is for"),
        ('{"a": {"a": 5, "b": 1}, "b": {"a": 2, "b": 6}}', "Save the matrix as CSV"),
    ],
)
def test_a_faulty_matrix_is_refused(write, content, cause):
    with pytest.raises(InputError, match=cause):
        od.evaluate(data=write(content), matrix="rows")


def test_a_class_may_be_called_like_a_total(write):
    assert od.evaluate(data=write("true,AML,ALL\nAML,5,1\nALL,5,1\n")).n == 12
    path = write("true,Some,All\nSome,5,1\nAll,2,6\n")
    with pytest.raises(InputError, match="labels="):
        od.evaluate(data=path)
    assert od.evaluate(data=path, labels=["Some", "All"]).n == 14


def test_a_matrix_longer_than_the_first_rows(write):
    counts = np.eye(2100, dtype=int) * 3
    counts[-1, 0] = 2
    saved = io.StringIO()
    pd.DataFrame(counts).rename_axis("true").to_csv(saved)
    assert od.evaluate(data=write(saved.getvalue())).confusion.top() == [(2099, 0, 2)]


@pytest.mark.parametrize("value", ["row", True, np.eye(2)])
def test_the_axis_is_rows_or_columns(write, value):
    with pytest.raises(InputError, match="'rows' or its 'columns'"):
        od.evaluate(data=write(TABLE.to_csv()), matrix=value)
