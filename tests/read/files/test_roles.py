import pytest

from offdiag.errors import InputError

CELLS = {("a", "a"): 1, ("b", "a"): 1, ("b", "b"): 1}


@pytest.mark.parametrize(
    "header",
    [
        *("true_label,predicted", "Actual,Prediction", "ground truth,pred_label", "gold,predictedClass"),
        *(
            "gt,assigned",
            "expected,detected",
            "label,y_pred",
            "class,pred",
            "真实标签,预测标签",
            "obs,.pred_class",
        ),
        *(
            "target,label",
            "species,predicted_species",
            "true_class_id,pred_class_id",
            "True Label,Predicted Label",
            "true_species,predicted_species",
        ),
    ],
)
def test_usual_names_in_either_order(read, header):
    assert read(f"{header}\na,a\nb,a\nb,b\n").cells == CELLS
    assert read(",".join(header.split(",")[::-1]) + "\na,a\na,b\nb,b\n").cells == CELLS


def test_classes_that_are_also_names_of_columns(read):
    assert read("true,pred\ntrue,false\nfalse,false\n").cells == {(True, False): 1, (False, False): 1}
    assert read("target,prediction\ntarget,other\nother,other\n").cells == {("target", "other"): 1, ("other",) * 2: 1}


def test_numbers_pair_with_numbers_and_names_with_names(read):
    assert read("true_id,true_name,pred_name,pred_id\n0,a,a,0\n1,b,a,0\n1,b,b,1\n").cells == CELLS
    assert read("label,target,pred\na,0,a\nb,1,a\nb,1,b\n").cells == CELLS
    assert read("label_name,label_id,pred_id\na,0,0\nb,1,0\n").cells == {(0, 0): 1, (1, 0): 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("y_true,pred_a,pred_b\n0,0,1\n1,1,1\n", r"'pred_a', 'pred_b'.*--pred"),
        ("gold,target,pred\n0,1,1\n1,1,0\n", r"'gold', 'target'.*--truth"),
        ("id,pred\n1,0\n2,1\n", r"clearly the truth.*'id'.*--truth-file"),
        ("target,label\n0,0\n1,1\n", "clearly predictions"),
        ("y_true,confidence\n0,0.7\n1,0.9\n", "clearly predictions"),
        ("y_true,y_pred\n1.5,1.42\n2.25,2.3\n", "regression"),
        ("y_true,y_pred\n15,14.2\n22,23.5\n", "regression"),
        ("y_true,prob_old,prob_new\n0,0.1,0.2\n1,0.7,0.4\n", "--proba"),
        ("label,score\n" + "0,0.91\n1,0.77\n" * 5, "--truth"),
        ("y_true,y_pred,y_pred\n0,0,1\n1,1,1\n", "several columns"),
    ],
)
def test_doubt_is_an_error_that_names_the_flag(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_named_columns_forgive_case_and_suggest_the_nearest(read):
    content = "Pathology,Scan\na,a\nb,a\nb,b\n"
    assert read(content, truth="pathology", pred="SCAN").cells == CELLS
    with pytest.raises(InputError, match="Did you mean 'Scan'"):
        read(content, truth="pathology", pred="scans")


@pytest.mark.parametrize(
    ("content", "kind", "columns"),
    [
        ("target,prediction\n0,0.2\n1,0.9\n", "proba", (1,)),
        ("y_true,logit\n0,-2\n1,0.5\n", "logits", (1,)),
        ("y_true,score\n0,-2.5\n1,0.5\n", "scores", (1,)),
        ("label,True_probability\nFalse,0.2\nTrue,0.9\n", "proba", (1,)),
        ("y_true,y_pred,score\n0,0,0.2\n1,1,0.9\n", "proba", (1,)),
        ("y_true,y_pred,confidence\n0,0,0.2\n1,1,0.9\n", "proba", (1,)),
        ("y_true,y_pred,score\n0,0,0.95\n1,1,0.9\n0,0,0.6\n", "confidence", ()),
        ("y_true,y_pred,score\na,a,0.4\nb,b,0.9\nc,a,0.6\n", "confidence", ()),
        ("y_true,y_pred,prob_ham\nham,ham,0.8\nspam,spam,0.1\n", "proba", ("ham",)),
        ("y_true,prob_dog,prob_cat\ncat,0.2,0.8\ndog,0.9,0.1\n", "proba", ("cat", "dog")),
        ("Y_TRUE,PROB_DOG,PROB_SEA_LION\nsea lion,0.2,0.8\ndog,0.9,0.1\n", "proba", ("dog", "sea lion")),
        ("obs,confidence.L,confidence.M\nL,0.8,0.2\nM,0.1,0.9\n", "proba", ("L", "M")),
        ("y,p0,p1,p2\n0,0.8,0.1,0.1\n1,0.1,0.8,0.1\n", "proba", (0, 1, 2)),
        ("obs,pred,a,b,c,age\na,a,0.5,0.25,0.25,31\nb,b,0.25,0.5,0.25,40\n", "proba", ("a", "b", "c")),
        ("y,logit_0,logit_1\n0,3,-1.5\n1,0.5,2\n", "logits", (0, 1)),
        ("y_true,y_pred,age,loss\n0,0,31,0.2\n1,1,40,0.9\n", None, ()),
    ],
)
def test_what_a_column_of_numbers_is_taken_for(read, content, kind, columns):
    model = read(content).model
    assert (model.kind, model.columns) == (kind, columns)


@pytest.mark.parametrize(
    "content",
    [
        "y_true,y_pred,proba\n0,0,0.9\n1,1,0.1\n",
        "y_true,y_pred,score\nham,ham,0.1\nspam,spam,0.9\n",
        "y_true,y_pred,prob_x,prob_y\na,a,0.9,0.1\nb,b,0.2,0.8\n",
    ],
)
def test_doubtful_scores_beside_predictions_are_left_out_with_a_note(read, content):
    result = read(content)
    assert result.model.kind is None
    assert "Not used" in result.notes


def test_named_outputs_are_all_that_is_read(read):
    content = "y_true,y_pred,proba\n0,0,0.2\n1,0,0.4\n1,1,0.9\n"
    assert read(content, pred="y_pred").model.kind is None
    assert read(content, proba="proba").model.predictions == "derived"
    assert read(content, threshold=0.3).cells == {(0, "not positive"): 1, (1, 1): 2}
    with pytest.raises(InputError, match="--proba"):
        read(content, pred="proba")


@pytest.mark.parametrize("form", ["{}_true,{}_pred,{}_proba", "y_true_{},y_pred_{},prob_{}", "{},{}_pred,{}_prob"])
def test_wide_multilabel(read, form):
    header = ",".join(form.replace("{}", label) for label in ("cat", "dog"))
    result = read(f"{header}\n1,1,0.75,1,0,0.25\n0,0,0.25,1,1,0.5\n")
    assert result.cells == {(frozenset({"cat", "dog"}), frozenset({"cat"})): 1, (frozenset({"dog"}),) * 2: 1}
    assert result.scores == [[0.75, 0.25], [0.25, 0.5]]


def test_a_wide_label_named_like_a_role_is_kept(read):
    content = "a_true,b_true,low_score_true,a_pred,b_pred,low_score_pred\n1,0,1,1,0,1\n0,1,0,0,1,0\n"
    assert read(content).counted.state.vocab["class"].tolist() == ["a", "b", "low_score"]


def test_patterns_and_lists_name_several_columns(read):
    content = "t:a,t:b,m:a,m:b\n1,1,0.75,0.25\n0,1,0.25,0.5\n"
    assert read(content, truth="t:*", proba="m:*").scores == [[0.75, 0.25], [0.25, 0.5]]
    assert read("y,b,a\na,0.25,0.75\nb,0.5,0.5\n", proba="b,a").scores == [[0.75, 0.25], [0.5, 0.5]]


def test_a_mapping_says_which_class_a_lone_column_speaks_for(read):
    assert read("y,p\na,0.75\nb,0.25\n", proba={"a": "p"}).model.columns == ("a",)


def test_a_confusion_matrix_in_long_form_uses_its_counts(read):
    result = read("actual,predicted,count\na,a,40\nb,a,2\n")
    assert result.cells == {("a", "a"): 40, ("b", "a"): 2}
    assert "counts 'count'" in result.origin


def test_only_named_columns_reach_the_rows(read):
    result = read("id,y_true,y_pred,text,secret\n7,a,b,hello,x\n8,a,a,bye,y\n", id="id", show=["text"])
    [batch] = result.counted.source()
    assert (batch.id.tolist(), list(batch.show), batch.show["text"].tolist()) == (
        ["7", "8"],
        ["text"],
        ["hello", "bye"],
    )


def test_rows_are_not_shown_from_a_file_that_changed(read, write):
    result = read(write("y_true,y_pred\na,a\n"))
    write("y_true,y_pred\na,a\nb,b\n")
    with pytest.raises(InputError, match="changed after"):
        list(result.counted.source())
