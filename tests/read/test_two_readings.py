"""Tables that can be read in two ways are refused, and those that only resemble them are not."""

import numpy as np
import pandas as pd
import pytest

import offdiag as od

STACKED = pd.DataFrame({"truth": [*"aabb"] * 2, "pred": [*"abab"] * 2, "count": [50, 3, 4, 40, 51, 2, 7, 33]})
TRUE, SAID = ["buy", "sell", "sell", "ask"] * 5, ["buy", "buy", "sell", "ask"] * 5


@pytest.fixture(params=["frame", "csv"])
def given(request, tmp_path):
    def as_data(frame):
        if request.param == "frame":
            return frame
        frame.to_csv(tmp_path / "rows.csv", index=False)
        return tmp_path / "rows.csv"

    return as_data


def test_stacked_tables_of_counts_need_their_counts_named(given):
    with pytest.raises(od.InputError, match=r"several confusion matrices.* counts='count'"):
        od.evaluate(data=given(STACKED))
    assert od.evaluate(data=given(STACKED), counts="count")["accuracy"].value == pytest.approx(174 / 190)


@pytest.mark.parametrize(("wrong", "lead"), [(0.4, 0), (0.4, 5), (0.1, 100)])
def test_a_feature_called_count_is_left_alone(given, wrong, lead):
    random = np.random.default_rng(0)
    truth, right = random.integers(2, size=100), random.random(100) > wrong
    words = random.integers(1, 30, 100) + lead * right
    frame = pd.DataFrame({"truth": truth, "pred": np.where(right, truth, 1 - truth), "count": words})
    assert od.evaluate(data=given(frame))["accuracy"].value == pytest.approx(right.mean())


def test_label_beside_another_column_of_classes_may_be_either_side(given):
    data = given(pd.DataFrame({"intent": TRUE, "label": SAID}))
    with pytest.raises(od.InputError, match="either could be the truth"):
        od.evaluate(data=data)
    assert od.evaluate("intent", "label", data=data)["recall", "sell"].value == 0.5
    assert od.evaluate("label", "intent", data=data)["recall", "sell"].value == 1


@pytest.mark.parametrize("names", [("label", "gpt4"), ("label", "model_output"), ("y", "mine"), ("label", "guess")])
def test_a_name_that_shows_the_side_settles_it(given, names):
    data = given(pd.DataFrame(dict(zip(names, (TRUE, SAID), strict=True))))
    assert od.evaluate(data=data)["recall", "sell"].value == 0.5
