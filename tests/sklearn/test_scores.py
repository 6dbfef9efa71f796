import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sklearn.differential import (
    COLUMNS,
    DENSE,
    LABEL_SETS,
    agree,
    marks,
    optional,
    rows_of,
    weights_for,
)

NAMES = ["average_precision_score", "precision_recall_curve", "roc_auc_score", "roc_curve"]
AVERAGES = st.sampled_from(["macro", "weighted", None, "micro", "samples"])
MAX_FPR = st.sampled_from([None, 1, 0.5, 0.1, 0.999])
SCORES = [
    lambda steps: (steps / 7 - 1).tolist(),
    lambda steps: steps / 7,
    lambda steps: (steps / 7)[:, None],
    lambda steps: pd.Series(steps / 7),
    lambda steps: pl.Series(steps / 7),
    lambda steps: (steps / 7).astype(np.float32),
    lambda steps: (steps / 7).astype(np.float16),
    lambda steps: steps - 3,
    lambda steps: steps + 2**60,
    lambda steps: steps.astype(np.uint8),
    lambda steps: steps > 2,
]


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=100)
@given(drawn=st.data())
def test_one_score_a_row(name, drawn):
    pool, rows = drawn.draw(st.sampled_from(LABEL_SETS)), drawn.draw(st.integers(1, 20))
    used = st.sampled_from(pool[: drawn.draw(st.sampled_from([2, 2, 2, 1, 3] if "curve" in name else [2, 2, 1]))])
    truth = drawn.draw(st.sampled_from(COLUMNS))(drawn.draw(rows_of(used, rows)))
    steps = np.array(drawn.draw(rows_of(st.integers(0, drawn.draw(st.sampled_from([5, 200]))), rows)))
    positive = st.sampled_from(pool[:3])
    options = {
        "roc_auc_score": optional(average=AVERAGES, max_fpr=MAX_FPR, multi_class=st.just("ovr")),
        "average_precision_score": optional(average=AVERAGES, pos_label=positive),
    }.get(name, optional(pos_label=positive, drop_intermediate=st.booleans()))
    scores = drawn.draw(st.sampled_from(SCORES))(steps)
    agree(name, truth, scores, sample_weight=drawn.draw(weights_for(rows)), **drawn.draw(options))


@pytest.mark.parametrize("name", ["average_precision_score", "roc_auc_score"])
@settings(max_examples=70)
@given(drawn=st.data())
def test_multiclass(name, drawn):
    pool = drawn.draw(st.sampled_from(LABEL_SETS[:-1]))[: drawn.draw(st.integers(3, 4))]
    values = pool[drawn.draw(st.sampled_from([0, 0, 0, 1])) :] + drawn.draw(st.lists(st.sampled_from(pool[1:])))
    rows = len(values)
    steps = np.array(drawn.draw(rows_of(rows_of(st.integers(1, 5), len(pool)), rows)))
    scores = drawn.draw(st.sampled_from([np.array, pd.DataFrame, np.float32]))(steps / steps.sum(axis=1)[:, None])
    options = {"average": drawn.draw(AVERAGES), "sample_weight": drawn.draw(weights_for(rows))}
    if name == "roc_auc_score":
        options["multi_class"] = drawn.draw(st.sampled_from(["ovr", "ovo"]))
        options |= drawn.draw(optional(labels=st.just(sorted(pool)), max_fpr=st.just(1.0)))
    # scikit-learn crashes here on a truth of shape (rows, 1).
    truth = drawn.draw(st.sampled_from(COLUMNS).map(lambda kind: kind(values)).filter(lambda y: np.ndim(y) == 1))
    agree(name, truth, scores, **options)


@pytest.mark.parametrize("name", ["average_precision_score", "roc_auc_score"])
@settings(max_examples=50)
@given(drawn=st.data())
def test_multilabel(name, drawn):
    rows, width = drawn.draw(st.integers(1, 10)), drawn.draw(st.integers(2, 4))
    scores = np.array(drawn.draw(rows_of(rows_of(st.integers(-3, 3), width), rows))) / 3
    options = {"average": drawn.draw(AVERAGES), "sample_weight": drawn.draw(weights_for(rows))}
    options |= drawn.draw(optional(max_fpr=MAX_FPR)) if name == "roc_auc_score" else {}
    agree(name, drawn.draw(marks(rows, width, DENSE)), scores, **options)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("decimals", [2, 12])
@pytest.mark.parametrize("weigh", [lambda truth: None, lambda truth: np.where(truth, 0.7, 0.1)])
def test_many_rows(name, decimals, weigh):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 20_000)
    scores = rng.normal(truth).round(decimals)
    assert not isinstance(agree(name, truth, scores, sample_weight=weigh(truth)), Exception)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("weights", [[1, 2, 1, -0.5, 3, 1], [1, 2, -0.5, 1, 3, 1], [[1], [2], [1], [1], [3], [1]]])
def test_unusual_weights(name, weights):
    agree(name, [0, 1, 0, 1, 1, 0], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], sample_weight=weights)


@pytest.mark.parametrize("name", NAMES)
def test_inputs_are_left_as_they_were(name):
    truth, scores = np.array([1, 0, 1, 0]), np.array([0.9, 0.5, 0.3, 0.1])
    truth.flags.writeable = scores.flags.writeable = False
    assert not isinstance(agree(name, truth, scores), Exception)


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_real_probabilities(data, multi_class, average):
    frame = pd.read_csv(data / "hpc_cv/hpc_cv.csv")
    scores = frame[["F", "L", "M", "VF"]]
    assert 0.8 < agree("roc_auc_score", frame["obs"], scores, multi_class=multi_class, average=average) < 0.9
