import gzip

import pytest

import offdiag as od
from offdiag.errors import InputError

HEADER = (
    "@relation demo\n@attribute row_id numeric\n@attribute prediction {up,down}\n@attribute truth {up,down}\n@data\n"
)
PLAIN = HEADER + "0,up,up\n1,down,down\n2,up,down\n3,down,down\n"
CELLS = {("up", "up"): 1, ("down", "down"): 2, ("down", "up"): 1}

FORMS = {
    "plain": PLAIN,
    "gzip": gzip.compress(PLAIN.encode()),
    "utf-16": PLAIN.encode("utf-16"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "capitals": PLAIN.replace("@relation", "@RELATION").replace("@attribute", "@ATTRIBUTE").replace("@data", "@DATA"),
    "comments": "% It's a run, {with} notes\n" * 100 + PLAIN.replace("\n", " % a 'note\n%\n\n"),
    "quotes": PLAIN.replace("up", "'up'").replace("down", '"down"').replace("truth", "'truth'"),
    "spaces": PLAIN.replace(",", " , ").replace(" {", "\t{ "),
    "tabs": HEADER + PLAIN.removeprefix(HEADER).replace(",", "\t"),
    "sparse": HEADER + "{}\n{0 1, 1 down, 2 down}\n{0 2,2 down}\n3,down,down\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_to_write_it_gives_the_same_counts(read, form):
    assert read(FORMS[form]).cells == CELLS


def test_quotes_hold_any_text(read):
    values = r"""'a, b','it\'s 5% {x}','?'"""
    content = f"@relation r\n@attribute 'y true' {{{values}}}\n@attribute pred string\n@data\n"
    content += "'a, b','a, b'\n'it\\'s 5% {x}',\"it's 5% {x}\"\n'?','?'\n"
    assert read(content).cells == {(label, label): 1 for label in ("a, b", "it's 5% {x}", "?")}


def test_a_question_mark_is_missing(read):
    with pytest.raises(InputError, match=r"line 10 .*'prediction' is empty.*--missing wrong"):
        read(PLAIN + "4,?,up\n")
    assert read(PLAIN + "4,?,up\n", missing="wrong").cells == CELLS | {("up", None): 1}


def test_the_declared_order_is_that_of_the_classes(write):
    grades, truth, pred = ["low", "mid", "high"], [0, 1, 2, 2, 0], [0, 2, 2, 1, 1]
    content = "@relation r\n@attribute truth {low,mid,high}\n@attribute prediction {low,mid,high}\n@data\n"
    content += "".join(f"{grades[t]},{grades[p]}\n" for t, p in zip(truth, pred, strict=True))
    report = od.evaluate(data=write(content))
    assert report.confusion.labels == grades
    assert report["kappa_quadratic"] == od.evaluate(truth, pred)["kappa_quadratic"]


def test_openml_confidences_are_the_probabilities_of_their_classes(write):
    content = (
        "@relation run\n@attribute fold numeric\n@attribute w real\n@attribute confidence.up numeric\n"
        "@attribute confidence.down numeric\n@attribute prediction {up,down}\n@attribute truth {up,down}\n@data\n"
        "0,1,0.9,0.1,up,up\n0,1,0.2,0.8,down,down\n1,5,0.6,0.4,up,down\n1,1,0.3,0.7,down,down\n"
    )
    expected = od.evaluate(["up", "down", "down", "down"], proba=[0.9, 0.2, 0.6, 0.3], positive="up")
    report = od.evaluate(data=write(content), positive="up")
    assert report["log_loss"].value == pytest.approx(expected["log_loss"].value)
    assert od.evaluate(data=write(content), sample_weight="w", by="fold")["accuracy"].value == 3 / 8


def test_shards_and_comparisons(write, tmp_path):
    write(PLAIN, "run/1.arff")
    write(HEADER + "4,up,down\n" * 4000, "run/2.arff")
    assert od.evaluate(data=tmp_path / "run")["accuracy"].value == 3 / 4004
    models = {"old": tmp_path / "run/1.arff", "new": write(PLAIN.replace("2,up", "2,down"))}
    assert od.compare(data=models)["new"]["accuracy"].value == 0.25


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN + "4,up\n", "Line 10 .* 2 values for 3 attributes"),
        (PLAIN + "4,up,do\n", "Line 10 .* 'do' for 'truth'"),
        (PLAIN + "4,up,'do\n", "Line 10 .* not closed"),
        (PLAIN + "4,up,up,{5}\n", "weight in braces"),
        (PLAIN + "{0 4, 3 up}\n", "not a whole sparse row"),
        (PLAIN + "{0 4, 1\n", "not a whole sparse row"),
        (PLAIN + PLAIN, "Line 10"),
        (HEADER, "no rows"),
        (HEADER.removesuffix("@data\n"), "no @data"),
        (PLAIN.replace("numeric", "relational"), "declares 'row_id' as 'relational'"),
    ],
)
def test_a_faulty_file_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
