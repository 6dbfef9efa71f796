import gzip
import json
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import offdiag as od
from offdiag.errors import InputError

FRAME = pd.DataFrame(
    {"y_true": ["a", "b", "b"], "y_pred": ["a", "a", "b"], "p_a": [0.75, 0.5, 0.25], "p_b": [0.25, 0.5, 0.75]}
)
CELLS = {("a", "a"): 1, ("b", "a"): 1, ("b", "b"): 1}
SCORES = [[0.75, 0.25], [0.5, 0.5], [0.25, 0.75]]
RECORDS = FRAME.to_dict("records")
ARRAYS = {name: np.array(column.tolist()) for name, column in FRAME.items()}

WRITERS = {
    "p.parquet": FRAME.to_parquet,
    "p.xlsx": FRAME.to_excel,
    "titled.xlsx": lambda path: FRAME.to_excel(path, startrow=3, startcol=2, index=False),
    "p.csv.gz": FRAME.to_csv,
    "p.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "p.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "records.json": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "columns.json": FRAME.to_json,
    "split.json": lambda path: FRAME.to_json(path, orient="split"),
    "index.json": lambda path: FRAME.to_json(path, orient="index"),
    "lists.json": lambda path: path.write_text(json.dumps(FRAME.to_dict("list"))),
    "wrapped.json": lambda path: path.write_text(json.dumps({"model": "m", "predictions": RECORDS})),
    "p.npz": lambda path: np.savez_compressed(path, **ARRAYS),
    "records.npy": lambda path: np.save(path, np.rec.fromarrays(ARRAYS.values(), names=list(ARRAYS))),
    "parquet.csv": FRAME.to_parquet,
    "p.parquet.gz": lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet())),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(read, tmp_path, name):
    WRITERS[name](tmp_path / name)
    result = read(tmp_path / name)
    assert (result.cells, result.scores) == (CELLS, SCORES)


@pytest.mark.parametrize("name", [name for name in WRITERS if "jsonl" not in name or "gz" in name])
def test_a_cut_off_file_is_refused(read, tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError):
        read(path)


@pytest.mark.parametrize("form", ["lines", "list"])
def test_large_json_is_streamed_and_its_faults_are_placed(read, write, form):
    lines = [json.dumps(record | {"text": "x" * 100}) for record in RECORDS * 2000]

    def saved():
        return write("\n".join(lines) if form == "lines" else "[" + ",\n".join(lines) + "]", "p.json")

    assert read(saved()).cells == dict.fromkeys(CELLS, 2000)
    lines[5000] = lines[5000][:25] + "}"
    with pytest.raises(InputError, match=r"Line 5,001 .* not valid JSON"):
        read(saved())


def test_nested_json_and_keys_that_differ_only_in_case(read, write):
    records = [{"gold": t, "out": {"pred": t, "probs": {"C": p, "c": 1 - p}}} for t, p in [("C", 0.75), ("c", 0.25)]]
    result = read(write(json.dumps(records), "p.json"))
    assert (result.cells, result.scores) == ({("C", "C"): 1, ("c", "c"): 1}, [[0.75, 0.25], [0.25, 0.75]])


def test_json_that_maps_ids_to_labels(read, write):
    truth, pred = (
        write('{"x": "a", "y": "b", "z": "b"}', "t.json"),
        write('{"z": "b", "y": "a", "x": "a"}', "p.json"),
    )
    assert read(pred, truth_file=truth).cells == CELLS


@pytest.mark.parametrize(
    "column",
    [
        pa.array(SCORES),
        pa.array(SCORES, pa.list_(pa.float32(), 2)),
        pa.array([{"b": b, "a": a} for a, b in SCORES]),
        pa.array([[("b", b), ("a", a)] for a, b in SCORES], pa.map_(pa.string(), pa.float64())),
        pa.array([{"type": 1, "size": 2, "indices": [0], "values": row} for row in SCORES]),
    ],
    ids=["list", "fixed list", "struct", "map", "Spark vector"],
)
def test_scores_in_one_parquet_column(read, tmp_path, column):
    pq.write_table(pa.table({"label": ["a", "b", "b"], "probability": column}), tmp_path / "p")
    assert read(tmp_path / "p").scores == SCORES


def test_npy_labels_beside_a_matrix(read, tmp_path):
    np.save(tmp_path / "y.npy", np.array([[0], [1], [1]], ">u2"))
    np.save(tmp_path / "p.npy", np.asfortranarray(SCORES, np.float16))
    result = read(tmp_path / "p.npy", truth_file=tmp_path / "y.npy")
    assert (result.cells, result.scores) == ({(0, 0): 1, (1, 0): 1, (1, 1): 1}, SCORES)
    np.save(tmp_path / "p.npy", np.log(SCORES))
    with pytest.raises(InputError, match="--logits"):
        read(tmp_path / "p.npy", truth_file=tmp_path / "y.npy")
    assert read(tmp_path / "p.npy", truth_file=tmp_path / "y.npy", logits="values").cells == result.cells


def test_pickles_are_never_loaded(read, tmp_path):
    np.save(tmp_path / "p.npy", np.array(["a", None]))
    np.savez(tmp_path / "p.npz", y_true=np.array(["a", None]))
    (tmp_path / "p.pkl").write_bytes(pickle.dumps([1]))
    for name in ("p.npy", "p.npz", "p.pkl"):
        with pytest.raises(InputError, match="never loaded"):
            read(tmp_path / name)


def test_the_sheet_with_predictions_is_found_or_asked_for(read, tmp_path):
    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "p.xlsx") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name)
        return tmp_path / "p.xlsx"

    assert "sheet 'test'" in read(save(about=pd.DataFrame({"note": ["hello"]}), test=FRAME)).origin
    with pytest.raises(InputError, match=r"'train', 'test'.*--sheet"):
        read(save(train=FRAME[:1], test=FRAME))
    assert read(tmp_path / "p.xlsx", sheet="test").cells == CELLS


def test_shards_are_matched_by_name_whatever_their_format(read, write, tmp_path):
    write("y_true,y_pred\n1,1\n", "out/part-0.csv")
    write("y_pred;y_true\n1.0;0\n", "out/part-1.csv")
    write("y_true,y_pred\n", "out/part-2.csv")
    write("", "out/part-3.csv")
    write("done", "out/_SUCCESS")
    pd.DataFrame({"y_true": [0], "y_pred": [0]}).to_parquet(tmp_path / "out/part-10.parquet")
    for data in (tmp_path / "out", tmp_path / "out/part-*"):
        assert read(data).cells == {(1, 1): 1, (0, 1): 1, (0, 0): 1}
    write("y_true,y_pred\n1,1\n0,\n", "out/part-4.csv")
    with pytest.raises(InputError, match=r"line 3 of .*part-4"):
        read(tmp_path / "out")
    write("y_true,guess\n1,1\n", "out/part-4.csv")
    with pytest.raises(InputError, match="need the same columns"):
        read(tmp_path / "out")


def test_a_later_shard_is_not_rounded_to_the_first_ones_type(read, tmp_path):
    pd.DataFrame({"y_true": [0, 1], "p": [0, 1]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"y_true": [0], "p": [0.25]}).to_parquet(tmp_path / "2.parquet")
    assert read(tmp_path, proba="p").scores == [0, 1, 0.25]


def test_partition_folders_are_columns(read, tmp_path):
    FRAME.to_parquet(tmp_path / "out", partition_cols=["y_true"])
    assert read(tmp_path / "out").cells == CELLS


def test_paths_and_names_that_look_like_globs_or_sql_stay_text(read, write):
    write("y_true,y_pred\n" + "x,x\n" * 3000, "a1'; --.csv")
    name = "t\"'); DROP TABLE x; --.[0]"
    content = '"' + name.replace('"', '""') + '",y_pred\n' + "'); --,?\n?,?\n" * 1500
    assert read(write(content, "a[1]'; --.csv"), truth=name).cells == {
        ("'); --", "?"): 1500,
        ("?", "?"): 1500,
    }


def test_a_flag_for_another_format_is_refused(read, tmp_path):
    FRAME.to_parquet(tmp_path / "p.parquet")
    with pytest.raises(InputError, match="--separator is for delimited text"):
        read(tmp_path / "p.parquet", separator=";")


def test_paths_that_cannot_be_read(read, write, tmp_path):
    path = write("y_true,y_pred\n1,1\n")
    for data, cause in [
        (tmp_path / "absent.csv", "no file"),
        (tmp_path / "*.parquet", "No file matches"),
        ([path, tmp_path], "given twice"),
        (["s3://bucket/p.csv"], "only local files"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(data)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("p.parquet", {"encoding": "gbk"}),
        ("p.xlsx", {"encoding": "gbk"}),
        ("p.npz", {"skip_lines": 1}),
        ("p.jsonl", {"records": "rows"}),
        ("records.json", {"records": "rows"}),
        ("p.csv.gz", {"records": "rows"}),
        ("p.npz", {"matrix": "rows"}),
    ],
    ids=str,
)
def test_no_option_for_files_is_ignored(tmp_path, name, given):
    WRITERS[name](tmp_path / name)
    for data in (tmp_path / name, FRAME):
        with pytest.raises(InputError, match=f"{next(iter(given))}= is for"):
            od.evaluate(data=data, **given)


def test_the_list_that_holds_the_columns_is_taken(read):
    samples = [{"target": t, "events": [{"event": "model"}], "scores": {"answer": p}} for t, p in CELLS]
    content = json.dumps({"status": "success", "reductions": [{"scorer": "choice"}], "samples": samples})
    for given in ({}, {"records": "samples"}):
        result = read(content, pred="scores.answer", **given)
        assert result.cells == CELLS
        assert "records 'samples'" in result.origin
    assert read(json.dumps({"steps": [{"loss": 1}], "rows": RECORDS})).cells == CELLS
    with pytest.raises(InputError, match="Did you mean 'samples'"):
        read(content, records="sample")


@pytest.mark.parametrize(
    "document",
    [
        {"train": RECORDS[:1], "test": RECORDS},
        {"train": FRAME[:1].to_dict("list"), "test": FRAME.to_dict("list")},
        {"mistakes": RECORDS[1:2], "test": [{"t": t, "p": p} for t, p in CELLS]},
    ],
    ids=["records", "columns", "a sample has the usual names"],
)
def test_where_several_lists_could_hold_the_rows_one_is_chosen(read, document):
    with pytest.raises(InputError, match=r"'test'.*--records"):
        read(json.dumps(document))
    names = {"truth": "t", "pred": "p"} if "mistakes" in document else {}
    assert read(json.dumps(document), records="test", **names).cells == CELLS
    assert read(json.dumps({"run": document}), records="run.test", **names).cells == CELLS


def test_a_first_line_of_json_lines_can_be_skipped(read):
    lines = [{"model": "m"}, *(record | {"text": "x" * 100} for record in RECORDS * 2000)]
    assert read("\n".join(map(json.dumps, lines)), skip_lines=1).cells == dict.fromkeys(CELLS, 2000)


@pytest.mark.parametrize("error", ["#N/A", "#REF!"])
def test_a_row_of_errors_in_a_sheet_is_missing(read, tmp_path, error):
    book = openpyxl.Workbook()
    for row in [("a", "b"), ("y_true", "y_pred"), (error, error), *CELLS]:
        book.active.append(row)
    book.save(path := tmp_path / "p.xlsx")
    with pytest.raises(InputError, match=f"row 3 of .* holds '{error}'.*--missing drop"):
        read(path, skip_lines=1)
    dropped = read(path, skip_lines=1, missing="drop")
    assert (dropped.cells, dropped.counted.state.dropped) == (CELLS, {"missing": 1})


@pytest.mark.parametrize("sites", [["NA", "1", "1"], ["NA", "NA", "NA"], ["None", "2", "NA"]], ids=str)
def test_a_folder_called_na_is_no_missing_value(tmp_path, sites):
    (frame := FRAME.assign(site=sites)).to_parquet(tmp_path / "out", partition_cols=["site"])
    from_files, from_frame = (od.evaluate(data=data, by="site").slices for data in (tmp_path / "out", frame))
    assert from_files.to_frame().equals(from_frame.to_frame())


@pytest.mark.parametrize(("large", "floats"), [(2**60, "float64"), (2**24, "float32")])
def test_large_labels_are_not_rounded_to_another_shards_floats(read, tmp_path, large, floats):
    pd.DataFrame({"y_true": [large, large + 1], "y_pred": [large + 1] * 2}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"y_true": [large, 1], "y_pred": [large, 1]}, dtype=floats).to_parquet(tmp_path / "2.parquet")
    assert read(tmp_path).cells == {(large, large + 1): 1, (large + 1, large + 1): 1, (large, large): 1, (1, 1): 1}


LISTS = {"y_true": [0, 1, 1, 1], "y_pred": [0, 0, 1, 1]}
ABOUT = {"model": "m", "seed": 1, "date": "today", "rate": 0.1, "epochs": 2}


@pytest.mark.parametrize(
    "document",
    [ABOUT | LISTS, LISTS | {"losses": [0.9, 0.5]}, {"results": LISTS}, {"about": ABOUT, "results": LISTS}],
    ids=["among many keys", "beside another list", "under a key", "beside another object"],
)
def test_a_list_for_each_column_is_not_one_multilabel_record(read, document):
    assert read(json.dumps(document)).cells == {(0, 0): 1, (1, 0): 1, (1, 1): 2}


def test_objects_of_lists_are_tables_or_multilabel_records(read):
    models = json.dumps({"old": LISTS, "new": LISTS | {"y_pred": LISTS["y_true"]}})
    with pytest.raises(InputError, match=r"'old', 'new'.*--records.*--task multilabel"):
        read(models)
    assert read(models, records="new").cells == {(0, 0): 1, (1, 1): 3}
    assert sum(read(models, task="multilabel").cells.values()) == 2
    by_id = {"x": {"true": ["a", "b", "c"], "pred": ["a"]}, "z": {"true": ["b"], "pred": ["b"]}}
    assert read(json.dumps(by_id)).cells == {(frozenset("abc"), frozenset("a")): 1, (frozenset("b"),) * 2: 1}


def test_the_training_rows_of_an_npz_are_not_taken_for_being_longer(read, tmp_path):
    np.savez(path := tmp_path / "p.npz", train_true=[0] * 9, train_pred=[0] * 9, test_true=[0, 1], test_pred=[1, 1])
    with pytest.raises(InputError, match="--truth and --pred"):
        read(path)
    assert read(path, truth="test_true", pred="test_pred").cells == {(0, 1): 1, (1, 1): 1}
    with pytest.raises(InputError, match="do not line up"):
        read(path, truth="test_true", pred="train_pred")
