"""A fit on one column refuses a column whose name says that it holds something else."""

import numpy as np
import pandas as pd
import pytest

import offdiag as od

PROBA = np.random.default_rng(0).random(400)
IS_DOG = np.random.default_rng(1).random(400) < PROBA
PETS = np.where(IS_DOG, "dog", "cat")
NEW = [0.6, 0.9]


@pytest.fixture(scope="module")
def fits():
    coverage = {"goal": "coverage", "subject_to": "accuracy >= 0.8"}
    return {
        "pets": od.calibrate(PETS, proba=PROBA, positive="dog"),
        "numbers": od.calibrate(IS_DOG.astype(int), proba=PROBA),
        "booleans": od.calibrate(IS_DOG, proba=PROBA),
        "yes": od.calibrate(np.where(IS_DOG, "yes", "no"), proba=PROBA, positive="yes"),
        "handoff": od.choose_threshold(PETS, proba=PROBA, positive="dog", **coverage),
        "marks": od.choose_threshold(correct=IS_DOG, confidence=PROBA, **coverage),
    }


@pytest.mark.parametrize(
    ("fit", "name"),
    [
        *(("pets", name) for name in ("prob_bird", "bird_probability", "max_prob", "top1_prob", "confidence")),
        ("numbers", "prob_2"),
        ("numbers", "max_prob"),
        ("handoff", "prob_bird"),
        ("marks", "prob_bird"),
        ("marks", "prob_1"),
    ],
)
def test_a_column_named_for_something_else_is_refused_until_it_is_named(fits, fit, name):
    frame = pd.DataFrame({"id": [1, 2], name: NEW})
    for scores in (frame, frame[[name]], frame[name]):
        with pytest.raises(od.InputError, match="the name misleads"):
            fits[fit].apply(scores)
    named = fits[fit].apply(frame, columns=name)
    assert named.iloc[:, -1].tolist() == fits[fit].apply(NEW).tolist()


def test_it_is_refused_also_where_it_wins_over_another_column(fits):
    with pytest.raises(od.InputError, match="a class 'bird'"):
        fits["pets"].apply(pd.DataFrame({"prob_bird": NEW, "score": [3.5, 7.5]}))


@pytest.mark.parametrize(
    ("fit", "name"),
    [
        *(("pets", x) for x in ("prob", "prob_dog", "dog_prob", "y_pred_proba", "xgb_prob", "prob_v2", "risk_score")),
        *(("numbers", name) for name in ("prob_1", "prob_fraud", "model_2_prob")),
        ("booleans", "prob_1"),
        ("yes", "churn_probability"),
        ("marks", "max_prob"),
        ("marks", "confidence"),
    ],
)
def test_honest_names_pass(fits, fit, name):
    found = fits[fit].apply(pd.DataFrame({"id": [1, 2], name: NEW}))
    assert found.iloc[:, -1].tolist() == fits[fit].apply(NEW).tolist()
