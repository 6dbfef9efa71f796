import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sklearn.differential import (
    COLUMNS,
    DENSE,
    LABEL_SETS,
    SPARSE,
    agree,
    marks,
    optional,
    rows_of,
    weights_for,
)

AVERAGED = ["labels", "pos_label", "average", "zero_division"]
PARAMETERS = {
    "accuracy_score": ["normalize"],
    "balanced_accuracy_score": ["adjusted"],
    "classification_report": ["labels", "target_names", "digits", "output_dict", "zero_division"],
    "cohen_kappa_score": ["labels", "weights", "replace_undefined_by"],
    "confusion_matrix": ["labels", "normalize"],
    "f1_score": AVERAGED,
    "fbeta_score": AVERAGED,
    "matthews_corrcoef": [],
    "multilabel_confusion_matrix": ["labels", "samplewise"],
    "precision_recall_fscore_support": [*AVERAGED, "beta", "warn_for"],
    "precision_score": AVERAGED,
    "recall_score": AVERAGED,
}
MULTILABEL = sorted(
    set(PARAMETERS) - {"balanced_accuracy_score", "cohen_kappa_score", "confusion_matrix", "matthews_corrcoef"}
)
BETAS = st.sampled_from([0, 0.5, 1, 2.0, math.inf])


@st.composite
def options_for(draw, name, pool, rows):
    choices = {
        "normalize": st.booleans() if name == "accuracy_score" else st.sampled_from(["true", "pred", "all", None]),
        "adjusted": st.booleans(),
        "labels": st.lists(st.sampled_from(pool), min_size=1, max_size=5, unique=True),
        "target_names": st.lists(st.text("ab 猫", max_size=15), min_size=1, max_size=4),
        "digits": st.sampled_from([0, 1, 2, 4, 14]),
        "output_dict": st.booleans(),
        "zero_division": st.sampled_from(["warn", 0, 1.0, math.nan]),
        "weights": st.sampled_from([None, "linear", "quadratic"]),
        "replace_undefined_by": st.sampled_from([math.nan, 0, -1.0, 0.25]),
        "pos_label": st.sampled_from(pool),
        "samplewise": st.booleans(),
        "beta": BETAS,
        "warn_for": st.sets(st.sampled_from(["precision", "recall", "f-score"])),
    }
    options = draw(optional(**{key: choices[key] for key in PARAMETERS[name] if key != "average"}))
    if "average" in PARAMETERS[name]:
        options["average"] = draw(st.sampled_from(["macro", "binary", None, "micro", "weighted", "samples"]))
    if name == "fbeta_score":
        options["beta"] = draw(BETAS)
    weights = draw(weights_for(rows))
    if options.get("normalize") is False and weights is not None:
        # scikit-learn adds bool weights with `or`. test_package.py holds the right count.
        weights = np.asarray(weights) * 1
    return options | {"sample_weight": weights}


@pytest.mark.parametrize("name", PARAMETERS)
@settings(max_examples=60)
@given(drawn=st.data())
def test_one_class_a_row(name, drawn):
    pool, rows = drawn.draw(st.sampled_from(LABEL_SETS)), drawn.draw(st.integers(1, 20))
    used = st.sampled_from(pool[: drawn.draw(st.sampled_from([2, 4, 3, 1]))])
    truth, pred = (drawn.draw(st.sampled_from(COLUMNS))(drawn.draw(rows_of(used, rows))) for _ in range(2))
    agree(name, truth, pred, **drawn.draw(options_for(name, pool, rows)))


@pytest.mark.parametrize("name", MULTILABEL)
@given(drawn=st.data())
def test_multilabel(name, drawn):
    rows, width = drawn.draw(st.integers(1, 12)), drawn.draw(st.integers(2, 4))
    truth, pred = (drawn.draw(marks(rows, width, DENSE + SPARSE)) for _ in range(2))
    agree(name, truth, pred, **drawn.draw(options_for(name, [0, 1, 2, 3], rows)))


def call(name, truth, pred, **options):
    """With whatever the function needs to give a result on several classes."""
    options |= {"average": "weighted"} if "average" in PARAMETERS[name] else {}
    return agree(name, truth, pred, **options | ({"beta": 2} if name == "fbeta_score" else {}))


@pytest.mark.parametrize("name", PARAMETERS)
@pytest.mark.parametrize(
    "spell",
    [
        lambda codes: codes,
        lambda codes: codes > 30,
        lambda codes: (codes - 30).astype(np.int8),
        lambda codes: codes.astype(np.uint64) + np.uint64(2**63),
        lambda codes: codes * 10**12,
        lambda codes: codes * 50,
        lambda codes: codes.astype(np.float32),
        lambda codes: codes.astype(">i4"),
        lambda codes: codes.tolist(),
        lambda codes: codes.astype(str),
        lambda codes: codes.astype("datetime64[D]"),
        lambda codes: pd.Series(pd.Categorical(codes.astype(str), [*map(str, range(70, -1, -1))])),
    ],
)
def test_enough_rows_for_the_counting_kernels(name, spell):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 40, 2500)
    pred = np.where(rng.random(2500) < 0.7, truth, rng.integers(5, 45, 2500))
    assert not isinstance(call(name, spell(truth), spell(pred)), Exception)


@pytest.mark.parametrize("name", PARAMETERS)
def test_some_negative_weights(name):
    rng = np.random.default_rng(1)
    truth, pred = rng.integers(0, 3, (2, 300))
    assert not isinstance(call(name, truth, pred, sample_weight=rng.normal(1, 1, 300)), Exception)


@pytest.mark.parametrize("container", DENSE[:3] + SPARSE[:1])
@pytest.mark.parametrize("width", [1, 6])
def test_weighted_support_prints_to_the_last_bit(container, width):
    rng = np.random.default_rng(2)
    truth, pred = rng.integers(0, 2, (2, 20_000, width))
    agree("classification_report", container(truth), container(pred), sample_weight=rng.random(20_000))


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        ([0, 1, 1], [0.0, 1.0, 0.0]),
        ([0, 1, 1], [0.0, 2.0, 0.0]),
        ([0, 1.0, 1], [0, 1, 0]),
        ([0.0, 1.0, 1.0], [0, 1, 0]),
        ([True, False, True], [1, 0, 0]),
        ([True, False, True], [1, 0, 2]),
        ([1, 0, 1], [True, False, False]),
        ([1, "a", "a"], ["1", "a", "1"]),
        ([0, 1], [1, 0]),
        (range(3), range(3)),
        (pd.Index([0, 1, 1]), pd.array([0, 1, 0])),
        (pd.Index(["a", "b"]), pd.Categorical(["a", "a"])),
        (np.array([[0, 2], [2, 0]]), np.array([[0, 2], [0, 0]])),
        (pd.DataFrame({"a": [1.0, 0], "b": [1, 1]}), pd.DataFrame({"a": [1, 1], "b": [0.0, 1]})),
    ],
)
@pytest.mark.parametrize("name", ["classification_report", "accuracy_score"])
def test_inputs_of_different_types(name, truth, pred):
    assert not isinstance(agree(name, truth, pred), Exception)


@pytest.mark.parametrize(
    ("name", "truth", "options"),
    [
        ("f1_score", ["a", "a"], {}),
        ("f1_score", [0, 1], {"pos_label": None, "average": "macro"}),
        ("f1_score", [0, 1], {"labels": [], "average": "macro"}),
        ("f1_score", [0, 1], {"labels": [], "average": None}),
        ("f1_score", [0, 1], {"labels": ["1", "0"], "average": None}),
        ("recall_score", [0, 1], {"labels": [1, 1, 5], "average": None}),
        ("confusion_matrix", [0, 1], {"labels": [1, 0, 1]}),
        ("confusion_matrix", [0, 1], {"labels": range(3)}),
        ("confusion_matrix", ["a", "b"], {"labels": pd.Series(["b", "a"])}),
        ("classification_report", [0, 1], {"labels": [1.0, 0.5]}),
        ("classification_report", [0, 1], {"target_names": {"x": 0, "y": 1}.keys()}),
        ("classification_report", [0, 1], {"target_names": np.array(["accuracy", "b"]), "output_dict": True}),
        ("classification_report", [0, 1], {"target_names": [5, 6], "output_dict": True}),
    ],
)
def test_unusual_options(name, truth, options):
    assert not isinstance(agree(name, truth, truth, **options), Exception)


@pytest.mark.parametrize("name", PARAMETERS)
def test_real_predictions(data, name):
    frame = pd.read_csv(data / "hpc_cv/hpc_cv.csv")
    assert not isinstance(call(name, frame["obs"], frame["pred"]), Exception)
