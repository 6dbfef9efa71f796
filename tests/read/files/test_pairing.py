import pandas as pd
import pytest

from offdiag.errors import InputError

CELLS = {("a", "a"): 1, ("b", "a"): 1, ("b", "b"): 1}
TRUTH = "id,label\n1,a\n2,b\n3,b\n"


@pytest.mark.parametrize(
    ("pred", "truth"),
    [
        ("id,label\n3,b\n2,a\n1,a\n", TRUTH),
        ("label,ID\nb,3.0\na, 2\na,1\n", TRUTH),
        ("image_id,pred\n3,b\n2,a\n1,a\n", TRUTH),
        ("3\tb\n2\ta\n1\ta\n", "1\ta\n2\tb\n3\tb\n"),
        ("z.jpg b\ny.jpg a\nx.jpg a\n", "x.jpg a\ny.jpg b\nz.jpg b\n"),
        ("PassengerId,Survived\n3,b\n2,a\n1,a\n", "PassengerId,Age,Survived\n1,22,a\n2,38,b\n3,26,b\n"),
        ("photo,pred\nz,b\ny,a\nx,a\n", "photo,label\nx,a\ny,b\nz,b\n"),
    ],
)
def test_ids_are_trusted_over_row_order(read, pred, truth):
    result = read(pred, truth_file=truth)
    assert result.cells == CELLS
    assert "paired by id" in result.origin


@pytest.mark.parametrize(
    "pred", ["pred\na\na\nb\n", "a\na\nb\n", ",0\n0,a\n1,a\n2,b\n", "label,score\na,0.9\na,0.6\nb,0.8\n"]
)
def test_row_order_pairs_where_a_file_has_no_ids(read, pred):
    result = read(pred, truth_file=TRUTH)
    assert result.cells == CELLS
    assert "paired by row order" in result.origin


@pytest.mark.parametrize(
    ("pred", "cause"),
    [
        ("id,pred\n1,a\n2,a\n", r"1 id is in .*truth.* but missing from .*'3'"),
        ("id,pred\n1,a\n2,a\n3,b\n4,b\n5,b\n", r"2 ids are in .*model.* but missing from .*'4', '5'"),
        ("id,pred\n1,a\n2,a\n2,a\n3,b\n", r"1 id is repeated .*'2'"),
        ("id,pred\n1,a\n,a\n3,b\n", "no id"),
        ("pred\na\na\n", "2 rows and .* has 3"),
    ],
)
def test_rows_without_exactly_one_partner_are_refused(read, pred, cause):
    with pytest.raises(InputError, match=cause):
        read(pred, truth_file=TRUTH)


@pytest.mark.parametrize("header", ["label,score", "label,prediction", "target,proba"])
def test_a_copy_of_the_truth_is_not_taken_for_predictions(read, header):
    result = read(f"{header}\n0,0.75\n1,0.25\n", truth_file=header.split(",")[0] + "\n0\n1\n")
    assert result.cells == {(0, 1): 1, (1, "not positive"): 1}


def test_row_order_can_be_demanded(read):
    assert read("id,pred\n7,a\n8,a\n9,b\n", truth_file=TRUTH, row_order=True).cells == CELLS


def test_an_unnamed_index_matters_only_if_it_changes_the_pairing(read):
    assert read(",pred\n0,a\n1,a\n2,b\n", truth_file=",label\n71,a\n5,b\n33,b\n").cells == CELLS
    shuffled = ",pred\n33,b\n71,a\n5,a\n"
    with pytest.raises(InputError, match="--id 1, or by position with --row-order"):
        read(shuffled, truth_file=",label\n71,a\n5,b\n33,b\n")
    assert read(shuffled, truth_file=",label\n71,a\n5,b\n33,b\n", id="1").cells == CELLS


def test_a_named_id_must_not_repeat_in_a_lone_file(read):
    content = "id,y_true,y_pred\n1,a,a\n1,a,a\n"
    assert read(content).cells == {("a", "a"): 2}
    with pytest.raises(InputError, match="repeated"):
        read(content, id="id")


def test_multilabel_files_are_matched_by_column_name(read):
    cells = read(",b,a\n0,0,1\n1,1,0\n", truth_file="a,b\n1,1\n0,0\n").cells
    assert cells == {(frozenset("ab"), frozenset("a")): 1, (frozenset(), frozenset("b")): 1}


def test_a_large_file_joins_in_any_order(read):
    rows = range(150_000)
    pred = "id,pred\n" + "".join(f"{row},{row % 3}\n" for row in reversed(rows))
    truth = "id,label\n" + "".join(f"{row},{row % 3}\n" for row in rows)
    result = read(pred, truth_file=truth)
    assert result.cells == {(label, label): 50_000 for label in range(3)}
    assert next(iter(result.counted.source())).id[:2].tolist() == ["149999", "149998"]


def test_models_are_paired_by_id_or_by_order_with_the_same_truth(read):
    old = "id,y_true,y_pred\n1,a,a\n2,b,a\n3,b,b\n"
    for new in (
        "id,y_true,y_pred\n3,b,a\n2,b,b\n1,a,a\n",
        "y_true,y_pred\na,a\nb,b\nb,a\n",
        "pred\na\nb\na\n",
    ):
        keys = read({"old": old, "new": new}).counted.state.table("cells", 1).keys
        assert sorted(zip(keys["truth"], keys["pred@0"], keys["pred@1"], strict=True)) == [
            (0, 0, 0),
            (1, 0, 1),
            (1, 1, 0),
        ]


@pytest.mark.parametrize("new", ["y_true,y_pred\nb,a\na,b\nb,a\n", "id,y_true,y_pred\n1,a,a\n2,b,a\n3,a,b\n"])
def test_different_test_sets_are_refused(read, new):
    with pytest.raises(InputError, match="different test sets"):
        read({"old": "id,y_true,y_pred\n1,a,a\n2,b,a\n3,b,b\n", "new": new})


@pytest.mark.parametrize(
    ("pred", "truth", "ids"),
    [
        (",label\n3,b\n2,a\n1,a\n", TRUTH, "1,id"),
        ("ImageId,label\n3,b\n2,a\n1,a\n", "image,label\n1,a\n2,b\n3,b\n", "ImageId,image"),
        ("patient,label\nz,b\ny,a\nx,a\n", "subject,label\nx,a\ny,b\nz,b\n", "patient,subject"),
        ("label,tweet\nb,3\na,2\na,1\n", "label,tweet\na,1\nb,2\nb,3\n", "tweet"),
        ("label,text\nb,z z\na,y y\na,x x\n", "label,text\na,x x\nb,y y\nb,z z\n", "text"),
    ],
)
def test_keys_in_another_order_stop_pairing_by_position(read, pred, truth, ids):
    with pytest.raises(InputError, match=f"different order.*--id {ids},"):
        read(pred, truth_file=truth)
    assert read(pred, truth_file=truth, id=ids).cells == CELLS
    assert read(pred, truth_file=truth, row_order=True).cells == {("a", "b"): 1, ("b", "a"): 2}


def test_a_key_of_two_columns_must_be_in_the_same_order(read):
    truth = "doc,token,label\nx,1,a\nx,2,b\ny,1,b\n"
    assert read("doc,token,pred\nx,1,a\nx,2,a\ny,1,b\n", truth_file=truth).cells == CELLS
    with pytest.raises(InputError, match="sorting the files alike"):
        read("doc,token,pred\ny,1,b\nx,1,a\nx,2,a\n", truth_file=truth)


def test_two_models_may_be_right_in_different_rows(read):
    files = {"old": "y,pred,correct\na,a,1\nb,a,0\n", "new": "y,pred,correct\na,b,0\nb,b,1\n"}
    assert "paired by row order" in read(files).origin


def test_the_index_that_pandas_saves_in_parquet_can_be_the_id(read, tmp_path):
    pred, truth = tmp_path / "p.parquet", tmp_path / "t.parquet"
    pd.DataFrame({"pred": list("baa")}, index=[33, 71, 5]).to_parquet(pred)
    pd.DataFrame({"label": list("abb")}, index=[71, 5, 33]).to_parquet(truth)
    with pytest.raises(InputError, match="--id __index_level_0__"):
        read(pred, truth_file=truth)
    assert read(pred, truth_file=truth, id="__index_level_0__").cells == CELLS


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize(
    ("header", "key"),
    [("image_id,breed", "{}.jpg"), ("image_id,breed", "image_id_{}"), ("photo,kind", "p{}"), ("filename,kind", "")],
)
def test_a_header_of_unknown_names_is_known_by_its_ids(read, header, key, times):
    keys = [key.format(at) or "k" * (at + 1) for at in range(3 * times)]
    truth, pred = ([f"{k},{x}\n" for k, x in zip(keys, labels * times, strict=True)] for labels in ("abb", "aab"))
    result = read(f"{header}\n{''.join(reversed(pred))}", truth_file=f"{header}\n{''.join(truth)}")
    assert result.cells == dict.fromkeys(CELLS, times)


def test_ids_that_sound_like_a_heading_are_no_header(read):
    lines = "file_a,x\nfile_b,y\nfile_c,z\n"
    assert sum(read(lines, truth_file=lines).cells.values()) == 3


def test_a_usual_heading_above_many_classes_is_not_counted_as_right(read):
    truth, pred = ("breed\n" + "".join(f"{letter}\n" for letter in labels) for labels in ("abcdef", "abcdfe"))
    with pytest.raises(InputError, match="--header or --no-header"):
        read(pred, truth_file=truth)
    assert sum(read(pred, truth_file=truth, header=True).cells.values()) == 6
