"""What a user does with a fit: reads it, applies it, saves it and serves it."""

import copy
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, softmax

import offdiag as od

HERE = Path(__file__).parent
RNG = np.random.default_rng(0)
LOGITS = RNG.normal(0, 1.5, (600, 3))
CLASSES = ["bird", "cat", "dog"]
TRUTH = np.array(CLASSES)[(LOGITS + RNG.gumbel(size=LOGITS.shape)).argmax(axis=1)]
PROBA = softmax(3 * LOGITS, axis=1)
SETS = (RNG.random(LOGITS.shape) < expit(LOGITS)).astype(int)
FIT = od.calibrate(TRUTH, proba=PROBA)
ON_LOGITS = od.calibrate(TRUTH, logits=3 * LOGITS)
LONE = od.calibrate(SETS[:, 0], proba=expit(3 * LOGITS[:, 0]))
NEW, WANTED = PROBA[:5], softmax(3 * LOGITS[:5] / FIT.map.parameters["temperature"][0], axis=1)
TABLE = {"id": ["007", "-x", "a,b", "d", "e"], "prob_dog": NEW[:, 2], "age": [0.5, 1, 2, 3, 4]}
TABLE |= {"prob_bird": NEW[:, 0], "prob_cat": NEW[:, 1]}
NAMES = [f"prob_{name}" for name in CLASSES]


def test_it_leads_with_what_was_gained():
    before, after = od.evaluate(TRUTH, proba=PROBA)["log_loss"], FIT.after["log_loss"]
    assert FIT.before["log_loss"] == pytest.approx(before)
    assert FIT.change["log_loss"] == pytest.approx(after - before)
    for format in ("text", "markdown", "html"):
        text = FIT.render(format)
        assert f"method lowers the log loss on held-out rows from {before:.3f} to {after:.3f}" in text
        assert "No prediction changes" in text
    assert [record["after"] for record in FIT.to_records()] == list(FIT.after.values())
    assert "left as they are" in repr(od.calibrate(TRUTH, logits=LOGITS))


def test_a_report_stands_for_its_rows():
    report = od.evaluate(TRUTH, proba=PROBA, by=SETS[:, 0], metrics=["f1_macro"])
    assert od.calibrate(report).apply(NEW) == pytest.approx(WANTED)
    with pytest.raises(od.InputError, match="Give cluster to"):
        od.calibrate(report, cluster=SETS[:, 0])


def test_the_plot_has_both_curves():
    import matplotlib.pyplot as plt

    lines = FIT.plot().lines
    plt.close("all")
    assert [list(line.get_ydata()) for line in lines[:2]] == [list(x.observed) for x in FIT.curves.values()]


@pytest.mark.parametrize("make", [dict, pl.DataFrame, pa.table, lambda x: pd.DataFrame(x, index=[9, 7, 7, 1, 0])])
def test_a_table_comes_back_with_only_its_scores_changed(make):
    given = make(TABLE)
    found = FIT.apply(given)
    assert type(found) is type(given)
    assert np.column_stack([found[name] for name in NAMES]) == pytest.approx(WANTED)
    assert np.asarray(found["id"]).tolist() == TABLE["id"]
    assert np.asarray(given["prob_cat"]).tolist() == NEW[:, 1].tolist()
    if isinstance(given, pd.DataFrame):
        assert (list(found), list(found.index)) == (list(given), list(given.index))


def test_arrays_files_and_lists_in_cells(tmp_path):
    pd.DataFrame(TABLE).to_csv(tmp_path / "a.csv", sep=";")
    pd.DataFrame({"id": range(5), "probs": list(NEW)}).to_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", NEW)
    np.savetxt(tmp_path / "a.txt", NEW)
    for given in (NEW, NEW.tolist(), pd.DataFrame(NEW), pl.DataFrame(NEW), *tmp_path.iterdir()):
        assert np.asarray(FIT.apply(given)) == pytest.approx(WANTED)
    assert FIT.apply(NEW[:0]).shape == (0, 3)


def test_a_bare_matrix_keeps_the_order_that_it_was_fitted_in():
    names, scores = ["z", "a", "m"], expit(LOGITS * [4, 1, 0.3])
    fit = od.calibrate(pd.DataFrame(SETS, columns=names), proba=scores, method="sigmoid")
    assert fit.apply(scores) == pytest.approx(fit.apply(pd.DataFrame(scores, columns=names)).to_numpy())


@pytest.mark.parametrize("labels", [None, CLASSES])
def test_a_fit_of_named_columns_asks_for_the_order_of_a_bare_matrix(labels, tmp_path):
    frame = pd.DataFrame(PROBA, columns=CLASSES)[["dog", "bird", "cat"]]
    fit = od.calibrate(TRUTH, proba=frame, labels=labels, method="multinomial")
    np.save(tmp_path / "a.npy", frame.to_numpy())
    for bare in (frame.to_numpy(), pd.DataFrame(frame.to_numpy()), tmp_path / "a.npy"):
        with pytest.raises(od.InputError, match="Pass labels="):
            fit.apply(bare)
        assert np.asarray(fit.apply(bare, labels=frame.columns)) == pytest.approx(fit.apply(frame).to_numpy())
    with pytest.raises(od.InputError, match="labels lists"):
        fit.apply(frame.to_numpy(), labels=["dog", "bird", "fish"])


def test_a_tensor():
    torch = pytest.importorskip("torch")
    assert FIT.apply(torch.tensor(NEW, requires_grad=True)) == pytest.approx(WANTED)


def test_logits_give_way_to_columns_named_as_probabilities():
    frame = pd.DataFrame(3 * LOGITS[:5, ::-1], columns=["logit_dog", "logit_cat", "logit_bird"])
    found = ON_LOGITS.apply(frame)
    assert list(found) == NAMES
    assert found.to_numpy() == pytest.approx(WANTED, abs=1e-4)


def test_a_lone_column():
    values = np.array([0.1, 0.95])
    wanted = LONE.apply(values)
    assert 0.1 < wanted[0] < wanted[1] < 0.95
    assert LONE.apply(values[:, None]).shape == (2, 1)
    assert LONE.apply(pd.Series(values, index=["a", "b"])).to_dict() == dict(zip("ab", wanted, strict=True))
    assert LONE.apply(pl.Series("p", values)).to_list() == wanted.tolist()
    assert LONE.apply({"age": [0.3, 0.2], "score": values})["score"] == pytest.approx(wanted)
    both = LONE.apply({"prob_1": values, "prob_0": 1 - values})
    assert (both["prob_1"], both["prob_0"]) == (pytest.approx(wanted), pytest.approx(1 - wanted))


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("a", {"cat": "a"}),
        ("a", {"bird": "a"}),
        ("prob_cat", "prob_cat"),
        ("cat_prob", None),
        ("prob_not_dog", None),
        ("prob_0", None),
    ],
)
def test_a_lone_column_of_another_class_is_refused(name, columns):
    fit = od.calibrate(np.array(["cat", "dog"])[SETS[:, 0]], proba=expit(3 * LOGITS[:, 0]), positive="dog")
    with pytest.raises(od.InputError, match=r"the other class|is given for"):
        fit.apply({"id": [1], name: [0.2]}, columns=columns)
    assert fit.apply({name: [0.2]}, columns={"dog": name})[name] == pytest.approx(LONE.apply([0.2]))


def test_columns_settles_a_doubt():
    table = {f"{model}_{name}": NEW[:, at] for model in ("old", "new") for at, name in enumerate(CLASSES)}
    with pytest.raises(od.InputError, match=r"Several columns.*columns="):
        FIT.apply(table)
    for columns in ("new_*", {name: f"new_{name}" for name in CLASSES[::-1]}):
        found = FIT.apply(table, columns=columns)
        assert (found["new_dog"], found["old_dog"]) == (pytest.approx(WANTED[:, 2]), pytest.approx(NEW[:, 2]))


@pytest.mark.parametrize(
    ("fit", "given", "message"),
    [
        (FIT, NEW[:, :2], "have 2 for each row"),
        (FIT, NEW[0], "have 1 for each row"),
        (FIT, LOGITS, "not logits"),
        (FIT, [[0.5, 0.5, np.nan]], "is nan in row 0"),
        (FIT, pd.DataFrame(NEW, columns=["cat", "dog", "fish"]), "Other classes"),
        (FIT, pd.DataFrame([[0.25] * 4], columns=[*CLASSES, "fish"]), "other classes"),
        (FIT, pl.LazyFrame(TABLE), "Collect it"),
        (ON_LOGITS, NEW[:1], "look like probabilities"),
        (ON_LOGITS, TABLE, "would be probabilities"),
        (ON_LOGITS, pd.DataFrame([[1.5] * 4], columns=[*CLASSES, "fish"]), "'fish' may be for another class"),
        (ON_LOGITS, {f"logit_{name}": [3] for name in [*CLASSES, "fish"]}, "'logit_fish' may be for another class"),
        (LONE, {"pred": [0, 1], "prob": [0.9, 0.8]}, "may be a confidence"),
        (LONE, NEW[:, :2], "have 2 for each row"),
        (LONE, pd.Series([0.2], name="prob_0"), "the other class"),
        (LONE, {"id": [1], "prob_0": [0.2]}, "the other class"),
    ],
)
def test_other_scores_are_refused(fit, given, message):
    with pytest.raises(od.InputError, match=message):
        fit.apply(given)


FORMS = {
    "proba": (TRUTH, {"proba": PROBA}),
    "logits": (TRUTH, {"logits": 3 * LOGITS}),
    "scores": (TRUTH, {"scores": LOGITS}),
    "shifted": (TRUTH, {"proba": PROBA, "prevalence": {"bird": 0.7, "cat": 0.2, "dog": 0.1}}),
    "lone": (SETS[:, 0], {"proba": expit(3 * LOGITS[:, 0]).round(2), "prevalence": {0: 0.9, 1: 0.1}}),
    "pair": (SETS[:, 0], {"proba": softmax(LOGITS[:, :2], axis=1), "positive": 0}),
    "labels": (SETS, {"logits": 3 * LOGITS}),
    "confidence": (TRUTH, {"confidence": PROBA.max(axis=1), "y_pred": np.array(CLASSES)[PROBA.argmax(axis=1)]}),
}
CASES = [
    (form, method)
    for at, form in enumerate(FORMS)
    for method in ("none", "temperature", "sigmoid", "multinomial" if at < 4 else "spline")
    if (form, method) != ("scores", "none")
]


@pytest.mark.parametrize(("form", "method"), CASES)
def test_a_saved_fit_is_the_same_when_loaded_and_when_served_as_the_manual_says(form, method, tmp_path):
    truth, options = FORMS[form]
    fit, scores = od.calibrate(truth, **options, method=method), next(iter(options.values()))
    fit.save(path := tmp_path / "fit.json")
    loaded = od.Calibration.load(path)
    assert (repr(loaded), loaded.to_dict()) == (repr(fit), fit.to_dict())
    assert np.array_equal(loaded.apply(scores), fit.apply(scores))
    manual, names = (HERE.parents[1] / "docs/calibration.md").read_text("utf-8"), {}
    exec(re.search(r"import json\n.*?(?=\nscores = )", manual, re.DOTALL)[0], names)
    served = names["serve"](path, scores.reshape(len(scores), -1)).reshape(scores.shape)
    np.testing.assert_allclose(served, fit.apply(scores), rtol=1e-7, atol=1e-14)


def test_the_order_of_keys_does_not_matter(tmp_path):
    (tmp_path / "fit.json").write_text(json.dumps(FIT.to_dict(), sort_keys=True, indent=2))
    assert repr(od.Calibration.load(tmp_path / "fit.json")) == repr(FIT)


def test_version_1_still_opens():
    fit = od.Calibration.load(HERE / "saved/calibration_v1.json")
    (temperature,) = json.loads((HERE / "saved/calibration_v1.json").read_text())["map"]["parameters"]["temperature"]
    assert fit.apply([[0.2, 0.3, 0.5]])[0] == pytest.approx(softmax(np.log([0.2, 0.3, 0.5]) / temperature))
    assert "temperature method lowers" in repr(fit)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not whole JSON"),
        (b"\x80\x04K\x01.", "not whole JSON"),
        (FIT.render("json")[:300].encode(), "not whole JSON"),
        (od.evaluate([0, 1], [0, 1]).render("json").encode(), "not a saved calibration"),
        (json.dumps(FIT.to_dict() | {"version": 2}).encode(), "Upgrade offdiag"),
    ],
    ids=["empty", "pickle", "cut short", "report", "newer"],
)
def test_another_file_is_refused(content, message, tmp_path):
    (tmp_path / "fit.json").write_bytes(content)
    with pytest.raises(od.InputError, match=message):
        od.Calibration.load(tmp_path / "fit.json")


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    return [found for key, child in children for found in [(*path, key), *places(child, (*path, key))]]


def test_nonsense_anywhere_is_refused(tmp_path):
    whole = FIT.to_dict()
    for *parents, key in places(whole):
        if key == "schema" or key == "positive":
            continue
        saved = owner = copy.deepcopy(whole)
        for step in parents:
            owner = owner[step]
        owner[key] = [{"what": []}]
        (tmp_path / "fit.json").write_text(json.dumps(saved))
        with pytest.raises(od.InputError, match=r"damaged|not a saved"):
            od.Calibration.load(tmp_path / "fit.json")
