"""The same rows give the same answer, or the same refusal, by every route."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import offdiag as od

IN_MEMORY = ["pandas", "eager polars", "arrow", "dict"]
ENGINES = ["duckdb", "polars", "dask", "spark"]
TYPED = [*IN_MEMORY, *ENGINES, "parquet", "npz"]
TEXT = ["csv", "jsonl"]
COLUMN_OPTIONS = ("proba", "by")


@pytest.fixture
def as_data(request, tmp_path):
    """Gives a table to a route."""

    def as_data(route, table):
        if route in ENGINES:
            return request.getfixturevalue(f"to_{route}")(table)
        if route in IN_MEMORY:
            forms = table.to_pandas(), pl.from_arrow(table), table, table.to_pydict()
            return forms[IN_MEMORY.index(route)]
        path = tmp_path / f"rows.{route}"
        if route == "parquet":
            pq.write_table(table, path)
        elif route == "npz":
            np.savez(path, **{name: np.array(values) for name, values in table.to_pydict().items()})
        elif route == "csv":
            table.to_pandas().to_csv(path, index=False)
        else:
            table.to_pandas().to_json(path, orient="records", lines=True)
        return path

    return as_data


@pytest.fixture
def evaluate(as_data):
    """Evaluates the columns `t` and `p` by a route."""

    def evaluate(route, columns, **options):
        pred = "p" if "p" in columns else None
        if route == "arrays":
            options |= {name: columns[options[name]] for name in COLUMN_OPTIONS if name in options}
            return od.evaluate(columns["t"], columns.get("p"), **options)
        if route == "tally":
            reading = {name: options.pop(name) for name in ("label_separator", "ignore_case") if name in options}
            tally = od.Tally(**options, task="multilabel" if reading.get("label_separator", "none") != "none" else None)
            for start in range(0, len(columns["t"]), 7):
                tally.update(columns["t"][start : start + 7], columns["p"][start : start + 7], **reading)
            return tally.report()
        if route in ("dask", "spark") and "proba" in options:
            options["bins"] = 100
        return od.evaluate("t", pred, data=as_data(route, pa.table(columns)), **options)

    return evaluate


def routes(*names):
    return pytest.mark.parametrize("route", names)


@routes("arrays", "tally", *TYPED)
@pytest.mark.parametrize("said", ["cat ", "Cat"])
def test_a_class_spelt_two_ways_is_refused_until_the_user_says(evaluate, route, said):
    columns = {"t": ["cat", "dog"] * 10, "p": [said, "dog", "cat", "dog"] * 5}
    with pytest.raises(od.InputError, match=r"ignore_case=True.*labels="):
        evaluate(route, columns)
    assert evaluate(route, columns, ignore_case=True)["accuracy"].value == 1
    assert evaluate(route, columns, labels=["cat", "dog", said])["accuracy"].value == 0.75


@routes("arrays", "tally", *TYPED, *TEXT)
@pytest.mark.parametrize(("truth", "pred"), [([1, 2, 3], [0, 1, 2]), ([1, 2], [0, 1]), ([-1, 1], [0, 1])])
def test_two_codings_of_the_classes_are_refused(evaluate, route, truth, pred):
    with pytest.raises(od.InputError, match="number the classes differently"):
        evaluate(route, {"t": truth * 20, "p": pred * 20})


@routes("arrays", "tally", "pandas", "parquet", "csv")
def test_an_honestly_bad_model_is_not_taken_for_another_coding(evaluate, route):
    rng = np.random.default_rng(0)
    truth, pred = rng.integers(1, 4, 300), rng.integers(0, 3, 300)
    report = evaluate(route, {"t": truth.tolist(), "p": pred.tolist()})
    assert report["accuracy"].value == pytest.approx((truth == pred).mean())


def test_a_tally_judges_the_whole_and_never_a_batch():
    tally = od.Tally().update([1, 2, 3] * 20, [0, 1, 2] * 20).update([0, 3] * 30, [0, 3] * 30)
    assert tally.report()["accuracy"].value == 0.5


@routes(*TYPED, *TEXT)
def test_a_table_of_counts(evaluate, route):
    report = evaluate(route, {"t": ["a", "a", "b"], "p": ["a", "b", "b"], "count": [30, 15, 15]})
    assert (report.n, report["accuracy"].value) == (60, 0.75)


@routes("arrays", *TYPED)
def test_numbers_against_text_are_refused(evaluate, route):
    with pytest.raises(od.InputError, match="mixes text"):
        evaluate(route, {"t": [1, 0, 1], "p": ["1", "0", "1"]})


@routes("arrays", "tally", *TYPED, *TEXT)
def test_an_answer_that_joins_two_classes_is_refused_until_the_user_says(evaluate, route):
    truth = ["sadness", "anger", "joy", "fear"] * 25
    columns = {"t": truth, "p": ["sadness, anger", *truth[1:]]}
    with pytest.raises(od.InputError, match="label_separator=','"):
        evaluate(route, columns)
    whole, split = (evaluate(route, columns, label_separator=each) for each in ("none", ","))
    assert (whole.task, whole["f1_macro"].value) == ("multiclass", pytest.approx((3 + 48 / 49) / 5))
    assert (split.task, split["f1_macro"].value) == ("multilabel", pytest.approx((3 + 50 / 51) / 4))


@routes("arrays", *TYPED, *TEXT)
def test_only_a_text_file_is_split_unasked_where_the_truth_joins_classes(evaluate, route):
    columns = {"t": ["a;b", "a", "b"], "p": ["a", "a", "b"]}
    if route in TEXT:
        assert evaluate(route, columns).task == "multilabel"
    else:
        with pytest.raises(od.InputError, match="label_separator=';'"):
            evaluate(route, columns)


@routes("arrays", *TYPED, "jsonl")
def test_unnamed_score_columns_follow_text_labels_as_scikit_learn_sorts_them(evaluate, route):
    truth = ["1", "2", "10"] * 20
    proba = np.eye(3)[np.searchsorted(np.unique(truth), truth)] * 0.7 + 0.1
    assert evaluate(route, {"t": truth, "s": proba.tolist()}, proba="s")["accuracy"].value == 1


@pytest.mark.parametrize(
    ("truth", "order"),
    [(["1", "2", "10"] * 20, ["1", "2", "10"]), (pd.Categorical(["lo", "mid", "hi"] * 20, ["lo", "mid", "hi"]), None)],
)
def test_unnamed_score_columns_that_plainly_follow_another_order_are_refused(truth, order):
    proba = np.eye(3)[[0, 1, 2] * 20] * 0.7 + 0.1
    with pytest.raises(od.InputError, match="labels="):
        od.evaluate(truth, proba=proba)
    assert od.evaluate(truth, proba=proba, labels=order or list(truth.categories))["accuracy"].value == 1


@pytest.mark.parametrize("writer", ["pandas", "polars", "arrow"])
def test_an_ordered_categorical_keeps_its_order_in_parquet(tmp_path, writer):
    from sklearn.metrics import cohen_kappa_score

    order = ["low", "mid", "high"]
    columns = {"t": ["high", "low", "mid", "high", "low", "mid"], "p": ["mid", "low", "high", "high", "mid", "mid"]}
    frame, path = pd.DataFrame(columns).astype(pd.CategoricalDtype(order, ordered=True)), tmp_path / "p.parquet"
    if writer == "polars":
        pl.DataFrame(columns).cast(pl.Enum(order)).write_parquet(path)
    elif writer == "arrow":
        pq.write_table(pa.table(frame).replace_schema_metadata(), path)
    else:
        frame.to_parquet(path)
    expected = cohen_kappa_score(*columns.values(), labels=order, weights="quadratic")
    for data in (frame, path):
        report = od.evaluate("t", "p", data=data)
        assert (report.labels, report["kappa_quadratic"].value) == (order, pytest.approx(expected))


@routes("arrays", *TYPED)
def test_typed_slices_are_not_parsed(evaluate, route):
    report = evaluate(route, {"t": [0, 1, 1, 0], "p": [0, 1, 0, 0], "g": ["1", "1.0", "2", "NA"]}, by="g")
    assert set(report.slices) == {"1", "1.0", "2", "NA"}


@routes(*TYPED, *TEXT)
def test_patterns_and_unnamed_columns(as_data, route):
    columns = {"y_true": ["a", "b", "b"], "y_pred": ["a", "b", "a"], "p_a": [0.75, 0.5, 0.25], "p_b": [0.25, 0.5, 0.75]}
    data, bins = as_data(route, pa.table(columns)), 100 if route in ("dask", "spark") else None
    for report in (od.evaluate(data=data, proba="p_*", bins=bins), od.evaluate(data=data, bins=bins)):
        assert (report["accuracy"].value, report["roc_auc", "b"].value) == (pytest.approx(2 / 3), 1)
    assert "truth 'y_true'; prediction 'y_pred'" in od.evaluate(data=data).origin


@routes(*(route for route in TYPED if route != "duckdb"), *TEXT)
def test_the_exact_name_wins(as_data, route):
    data = as_data(route, pa.table({"Label": [0, 1, 0], "label": [1, 1, 0], "p": [1, 1, 0]}))
    assert od.evaluate("label", "p", data=data)["accuracy"].value == 1
    assert od.evaluate("Label", "p", data=data)["accuracy"].value == pytest.approx(2 / 3)


def test_a_joined_relation_is_read_by_name():
    with duckdb.connect() as connection:
        truth = connection.sql("SELECT i AS id, i % 2 AS label FROM range(10) t(i)").set_alias("t")
        models = connection.sql('SELECT i AS id, i % 2 AS "old", 1 - i % 2 AS "new" FROM range(10) p(i)').set_alias("p")
        joined = truth.join(models, "id")
        assert [od.evaluate("label", name, data=joined)["accuracy"].value for name in ("old", "new")] == [1, 0]


@pytest.mark.parametrize("sites", [["north"], ["north", "south"]])
def test_only_folders_below_the_given_one_are_columns(tmp_path, sites):
    given = tmp_path / "target=churn" / "preds"
    for site in sites:
        (given / f"site={site}").mkdir(parents=True)
        pq.write_table(pa.table({"target": ["a", "b"], "pred": ["a", "a"]}), given / f"site={site}" / "0.parquet")
    for data in (given, given / "*" / "*.parquet"):
        report = od.evaluate("target", "pred", by="site", data=data)
        assert (report.labels, report["accuracy"].value, list(report.slices)) == (["a", "b"], 0.5, sites)


@routes(*TYPED, *TEXT)
def test_every_source_gives_its_rows_with_any_column(as_data, route):
    table = pa.table({"t": ["a", "b", "b"], "p": ["a", "a", "b"], "text": ["one", "two", "three"]})
    rows = od.evaluate("t", "p", show="text", data=as_data(route, table)).rows()
    assert rows == [{"row": 1, "true": "b", "predicted": "a", "text": "two"}]


@pytest.mark.parametrize("size", [2, 5])
def test_a_tally_does_not_take_a_few_rows_for_a_table_of_counts(size):
    frame = pd.DataFrame({"t": [0, 1, 1, 0, 0, 1, 1], "p": [0, 1, 0, 1, 0, 1, 0], "n": 9})
    first, second = frame[:size], frame[size : size + 2]
    with pytest.raises(od.InputError, match="counts="):
        od.Tally().update("t", "p", data=first).update("t", "p", data=second)
    assert od.Tally().update("t", "p", data=second).n == 18
    assert (
        od.Tally().update("t", "p", counts="n", data=first).update("t", "p", counts="n", data=second).n == 9 * size + 18
    )


@routes("arrays", "pandas", "parquet", "jsonl")
def test_ignoring_case_does_not_reorder_unnamed_scores(evaluate, route):
    classes = ["Other", "cat", "dog"]
    columns = {"t": classes * 9, "s": (np.eye(3)[[0, 1, 2] * 9] * 0.7 + 0.1).tolist()}
    with pytest.raises(od.InputError, match="labels="):
        evaluate(route, columns, proba="s", ignore_case=True)
    assert evaluate(route, columns, proba="s", ignore_case=True, labels=classes)["accuracy"].value == 1


@routes("arrays", "tally", "parquet", "csv")
def test_printed_lists_are_read_whole_beside_other_text(evaluate, route):
    truth = ["['a']"] * 7 + ["['a', 'b']", "['b']"]
    report = evaluate(route, {"t": truth, "p": [*truth[:-1], "sorry"]}, label_separator=",")
    assert (report.labels, report["accuracy"].value) == (["a", "b", "sorry"], pytest.approx(8 / 9))


@routes(*IN_MEMORY, *ENGINES, "parquet")
def test_a_struct_of_scores_is_matched_by_name(as_data, route):
    table = pa.table({"label": ["cat", "dog"] * 5, "probs": [{"dog": 0.1, "cat": 0.9}, {"dog": 0.8, "cat": 0.2}] * 5})
    named = "probs.*" if route == "parquet" else "probs"
    assert od.evaluate("label", proba=named, bins=50, data=as_data(route, table))["accuracy"].value == 1
    assert od.evaluate(table["label"], proba=pl.from_arrow(table)["probs"])["accuracy"].value == 1


@routes("arrays", "parquet", "csv")
@pytest.mark.parametrize(
    ("truth", "pred", "cause"),
    [
        (["1", "2", "3"] * 9, ["0", "1", "2"] * 9, "number the classes"),
        ([2] * 180 + [4] * 20, [0] * 172 + [1] * 22 + [0] * 6, "share no class"),
        (["neg", "neu", "pos"] * 30, ["LABEL_0", "LABEL_0", "LABEL_2"] * 30, "share no class"),
        (["a;b", "b;a", "b;c", "c;a"], ["b;a", "b;a", "b;c", "a;b"], "label_separator"),
    ],
)
def test_other_signs_of_a_misreading(evaluate, route, truth, pred, cause):
    with pytest.raises(od.InputError, match=cause):
        evaluate(route, {"t": truth, "p": pred})


HONEST_CLASSES = [
    range(3),
    range(1, 11),
    range(200),
    [-1, 0, 1],
    ["north", "east", "south", "north east", "south east"],
    ["A", "A-", "A+", "B", "B-", "BBB", "BBB-"],
    [".", ",", "''", "NN", "-LRB-"],
    ["red|small", "red|large", "blue|small", "blue|large"],
]


def test_no_guard_stops_an_honestly_bad_model():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        classes = np.array(HONEST_CLASSES[rng.integers(len(HONEST_CLASSES))])
        rows, skill = rng.choice([20, 60, 500]), rng.choice([0, 0, 0.3, 0.9])
        # Each side favours a few classes of its own, as a small test set and a collapsed model do.
        truth, guesses = (rng.choice(classes, rows, p=rng.dirichlet(np.full(len(classes), 0.3))) for _ in range(2))
        if len(classes) == 3:
            # Two of three classes against another two, one apart, cannot be told from two numberings.
            truth[:3] = classes
        pred = np.where(rng.random(rows) < skill, truth, guesses)
        assert od.evaluate(truth, pred, interval=None)["accuracy"].value == pytest.approx((truth == pred).mean())


@routes(*IN_MEMORY, *ENGINES[:3], "parquet")
def test_times_are_spelt_alike(as_data, route):
    times = pd.to_datetime(["2030-01-01 00:00:00.0", "2030-01-01 08:30:00.5"]).to_pydatetime().tolist()
    report = od.evaluate("t", "t2", by="at", data=as_data(route, pa.table({"t": [0, 1], "t2": [0, 1], "at": times})))
    assert list(report.slices) == ["2030-01-01", "2030-01-01 08:30:00.500000"]


@pytest.mark.parametrize(
    ("data", "arguments", "cause"),
    [
        ({"t": [0, 1], "pred_15": [0, 1]}, {"y_pred": "pred_1.5"}, "no column"),
        ({"t": [0, 1, 1], "p": [0, 1], "count": [1, 2, 3]}, {"y_pred": "p"}, "pair up"),
        ({"t": pd.Series(["a", "b"]), "p": pd.Series(["a", "b"])[::-1]}, {"y_pred": "p", "ignore_case": True}, "index"),
    ],
)
def test_columns_that_do_not_belong_together_are_refused(data, arguments, cause):
    with pytest.raises(od.InputError, match=cause):
        od.evaluate("t", data=data, **arguments)
