import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import offdiag as od

Y, PRED, PROBA = np.array([0, 1, 1, 0]), np.array([0, 1, 0, 0]), [0.1, 0.8, 0.4, 0.3]
TALLIES = {
    "buffered": lambda: od.Tally().update(Y, PRED).update(Y, Y),
    "scored": lambda: od.Tally(names=["no", "yes"]).update(Y, proba=PROBA, by=list("aabb"), id=range(4)),
    "multilabel": lambda: od.Tally(task="multilabel").update([{"a"}, {"a", "b"}], [{"a"}, {"b"}]),
    "comparison": lambda: od.ComparisonTally().update(Y, {"old": PRED, "new": Y}),
}


@pytest.mark.parametrize("make", TALLIES.values(), ids=TALLIES)
def test_a_pickle_holds_the_saved_format_and_names_no_internals(make, tmp_path):
    tally = make()
    pickled = pickle.dumps(tally)
    tally.save(tmp_path / "saved.tally")
    assert (tmp_path / "saved.tally").read_bytes() in pickled
    assert [step.name for step, _, _ in pickletools.genops(pickled) if "GLOBAL" in step.name] == ["STACK_GLOBAL"]
    assert pickle.loads(pickled).report().to_dict() == tally.report().to_dict()


def test_a_pickle_keeps_the_notes(tmp_path):
    (tmp_path / "rows.csv").write_text("y_true,y_pred,weight\na,a,1.5\nb,a,2\nb,b,1\n")
    tally = od.Tally().update(data=tmp_path / "rows.csv")
    assert any("weight" in note for note in pickle.loads(pickle.dumps(tally)).report().notes)


def test_a_stored_pickle_opens():
    tally, comparison = pickle.loads((Path(__file__).parent / "saved" / "tallies-v1.pickle").read_bytes())
    assert tally.update(Y, Y).report()["accuracy"] == 11 / 12
    assert comparison.report()["new"]["accuracy"] == 0.25


def test_a_damaged_pickle_is_refused():
    pickled = pickle.dumps(TALLIES["buffered"]()).replace(b'"level": 0.95', b'"level": 0.99')
    with pytest.raises(od.InputError, match="The pickle is damaged"):
        pickle.loads(pickled)
