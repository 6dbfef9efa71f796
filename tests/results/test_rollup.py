"""A roll-up equals evaluating the mapped labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import offdiag as od

FINE = np.array(["husky", "pug", "tabby", "manx", "bus", "van", "oak"])
GROUP = dict(zip(FINE.tolist(), ["dog", "dog", "cat", "cat", "car", "car", "tree"], strict=True))
N = 420
RNG = np.random.default_rng(0)
CODES = RNG.integers(0, 7, N)
LOGITS = RNG.normal(size=(N, 7)) + 1.5 * np.eye(7)[CODES]
TRUTH, PRED = FINE[CODES], FINE[LOGITS.argmax(1)]
OTHERS = [np.where(RNG.random(N) < share, TRUTH, RNG.choice(FINE, N)) for share in (0.3, 0.5, 0.55, 0.6, 0.6, 0.7)]
WEIGHTS, CLUSTERS, SITE = RNG.random(N) + 0.1, RNG.integers(0, 40, N), RNG.choice(["x", "y"], N)


def mapped(labels):
    return [GROUP.get(label, label) for label in labels]


def numbers(data, path=""):
    """Every leaf of a result's JSON, less what only says how it came about."""
    if isinstance(data, dict):
        kept = {key: x for key, x in data.items() if key not in ("rollup", "notes", "answers", "origin")}
        return {name: x for key, own in kept.items() for name, x in numbers(own, f"{path}.{key}").items()}
    if isinstance(data, list):
        return {name: x for at, own in enumerate(data) for name, x in numbers(own, f"{path}[{at}]").items()}
    return {path: data}


def assert_same(rolled, direct):
    found, expected = numbers(rolled.to_dict()), numbers(direct.to_dict())
    assert found == {key: pytest.approx(x) if isinstance(x, float) else x for key, x in expected.items()}
    for format in ("text", "markdown", "html"):
        assert "Rolled up from" in rolled.render(format)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample_weight": WEIGHTS},
        {"cluster": CLUSTERS, "sample_weight": WEIGHTS, "by": SITE},
        {"run": np.arange(N) % 3, "id": np.arange(N) // 3},
        {"interval": "classic", "level": 0.9},
        {"metrics": ["f2_macro", "gmean"]},
    ],
)
def test_it_equals_evaluating_the_mapped_labels(options):
    truth = TRUTH[: N // 3].repeat(3) if "run" in options else TRUTH
    rolled = od.evaluate(truth, PRED, **options).rollup(GROUP)
    assert_same(rolled, od.evaluate(mapped(truth), mapped(PRED), **options))
    assert 0 < rolled.errors_inside.low < rolled.errors_inside.value < rolled.errors_inside.high < 1


def test_missing_invalid_and_extracted_answers():
    said = [None, "no idea", "dog", "It is a pug.", *PRED[4:].tolist()]
    rolled = od.evaluate(TRUTH, said, extract=True, missing="wrong").rollup(GROUP)
    # "dog" was no class when it was said, so it stays invalid.
    direct = [None, "no idea", "no idea", "dog", *mapped(PRED[4:])]
    assert_same(rolled, od.evaluate(mapped(TRUTH), direct, unknown="wrong", missing="wrong"))
    assert (rolled.answers.invalid, rolled.answers.extracted) == (3, 1)
    assert [row["answer"] for row in rolled.rows(pred="(none)")] == said[:3]


def test_an_ignored_class_needs_no_group_and_joins_none():
    rolled = od.evaluate(TRUTH, PRED, ignore="oak").rollup(GROUP | {"oak": "dog"})
    truth, pred = ([GROUP[x].replace("tree", "oak") for x in side] for side in (TRUTH, PRED))
    assert_same(rolled, od.evaluate(truth, pred, ignore="oak"))


def test_label_sets():
    truth, pred = ([set(FINE[row].tolist()) for row in RNG.random((N, 7)) < 0.25] for _ in range(2))
    rolled = od.evaluate(truth, pred, by=SITE).rollup(GROUP)
    coarse = [[set(mapped(row)) for row in side] for side in (truth, pred)]
    assert_same(rolled, od.evaluate(*coarse, by=SITE))
    right = [a == b for a, b, true, said in zip(*coarse, truth, pred, strict=True) if true != said]
    assert rolled.errors_inside.value == pytest.approx(np.mean(right))
    assert all(set(mapped(row["true_fine"])) == set(row["true"]) != set(row["predicted"]) for row in rolled.rows())


def test_masks():
    truth = RNG.integers(0, 6, (25, 8, 8))
    pred = np.where(RNG.random(truth.shape) < 0.6, truth, RNG.integers(0, 6, truth.shape))
    assert_same(od.evaluate(truth, pred).rollup(lambda label: label // 2), od.evaluate(truth // 2, pred // 2))


def test_a_judges_verdicts_are_rolled_up_too():
    truth = [label if at % 2 else None for at, label in enumerate(TRUTH.tolist())]
    rolled = od.evaluate(truth, PRED, judge=OTHERS[-1]).rollup(GROUP)
    assert_same(rolled, od.evaluate(mapped(truth), mapped(PRED), judge=mapped(OTHERS[-1])))
    assert "every row" in rolled.errors_inside.reason


@pytest.mark.parametrize("kind", ["proba", "logits"])
def test_probabilities_add_up(kind):
    proba = pd.DataFrame(softmax(LOGITS, axis=1), columns=FINE)
    summed = proba.T.groupby(GROUP).sum().T
    scores = proba if kind == "proba" else pd.DataFrame(LOGITS, columns=FINE)
    rolled = od.evaluate(TRUTH, **{kind: scores}).rollup(GROUP)
    direct = od.evaluate(mapped(TRUTH), mapped(PRED), **{kind: summed if kind == "proba" else np.log(summed)})
    assert_same(rolled, direct)
    assert [row["row"] for row in rolled.rows()] == [row["row"] for row in direct.rows()]
    assert [row["row"] for row in rolled.suspects()] == [row["row"] for row in direct.suspects()]


@pytest.mark.parametrize(
    "scores",
    [
        {"confidence": softmax(LOGITS, axis=1).max(1)},
        {"scores": pd.DataFrame(LOGITS, columns=FINE)},
        {"proba": pd.DataFrame(softmax(LOGITS, axis=1), columns=FINE), "bins": 100},
    ],
)
def test_other_scores_are_left_out_and_it_says_so(scores):
    report = od.evaluate(TRUTH, PRED, **scores)
    rolled = report.rollup(GROUP)
    assert_same(rolled, od.evaluate(mapped(TRUTH), mapped(PRED)))
    assert any("leaves out the scores" in note for note in rolled.notes)
    with pytest.raises(od.InputError, match="ece needs scores, which this roll-up leaves out"):
        report.rollup(GROUP, metrics="ece")


@pytest.mark.parametrize(("count", "confident"), [(2, False), (3, False), (3, True), (6, True)])
def test_comparisons_and_rankings(count, confident):
    models = {f"m{at}": pred for at, pred in enumerate(OTHERS[:count])}
    extra = {"confidence": dict.fromkeys(models, RNG.uniform(0.3, 1, N))} if confident else {}
    rolled = od.compare(TRUTH, models, by=SITE, **extra).rollup(GROUP)
    assert_same(rolled, od.compare(mapped(TRUTH), {name: mapped(x) for name, x in models.items()}, by=SITE))
    assert all(GROUP[row["baseline_fine"]] == row["true"] != row["predicted"] for row in rolled["m1"].rows("broken"))


def test_the_share_inside_and_the_rows():
    rolled = od.evaluate(TRUTH, PRED, sample_weight=WEIGHTS, by=SITE).rollup(GROUP)
    wrong, across = TRUTH != PRED, np.array(mapped(TRUTH)) != mapped(PRED)
    assert rolled.errors_inside.value == pytest.approx(1 - WEIGHTS[across].sum() / WEIGHTS[wrong].sum())
    assert rolled.slices["x"].errors_inside is None
    rows = rolled.rows(limit=None)
    assert [row["row"] for row in rows] == np.flatnonzero(across).tolist()
    assert [(row["true_fine"], row["predicted_fine"]) for row in rows] == list(
        zip(TRUTH[across], PRED[across], strict=True)
    )
    assert pickle.loads(pickle.dumps(rolled)).to_dict() == rolled.to_dict()


@pytest.mark.parametrize(("share", "clustered"), [(0.05, False), (0.5, False), (0.5, True)])
def test_the_interval_of_the_share_covers(share, clustered):
    rng, covered = np.random.default_rng(1), 0
    for _ in range(200):
        truth, cluster = rng.integers(0, 4, 300), np.arange(300) // 10
        chance = rng.beta(2, 2, 30)[cluster] if clustered else share
        pred = np.where(rng.random(300) < 0.8, truth, truth ^ np.where(rng.random(300) < chance, 1, 2))
        inside = od.evaluate(truth, pred, cluster=cluster if clustered else None).rollup([0, 0, 1, 1]).errors_inside
        covered += inside.low <= share <= inside.high
    assert covered >= 184


def test_each_form_of_mapping():
    names = FINE.tolist()
    report = od.evaluate(CODES, LOGITS.argmax(1), names=names)
    by_label = {at: GROUP[name] for at, name in enumerate(names)}
    by_group = {"dog": ["husky", "pug"], "cat": (2, 3), "car": {"bus", "van"}, "tree": "oak"}
    direct = od.evaluate(mapped(TRUTH), mapped(PRED))
    for form in (GROUP, by_label, by_group, by_label.get, pd.Series(GROUP), list(GROUP.values())):
        assert report.rollup(form).confusion.cells() == direct.confusion.cells()


def test_paths_roll_up_by_level_and_twice():
    truth = ["animal/dog/pug", "animal/other", "vehicle/other", "animal/dog/husky", "plant"]
    report = od.evaluate(truth, ["animal/dog/husky", "vehicle/other", *truth[2:]])
    assert report.rollup(2).labels == ["animal/dog", "animal/other", "plant", "vehicle/other"]
    assert report.rollup(2).errors_inside.value == 0.5
    assert_same(report.rollup(2).rollup(1), report.rollup(1))
    [row] = report.rollup(2).rollup(1).rows()
    assert (row["true"], row["true_fine"]) == ("animal", "animal/other")
    named = od.evaluate([0, 1, 2], [1, 1, 2], names=["a.x", "a.y", "b.x"])
    assert named.rollup(1, separator=".")["accuracy"].value == 1


def test_options_carry_over_only_where_they_mean_the_same():
    report = od.evaluate(TRUTH, PRED, exclude=["bus", "van"], class_weight={"pug": 3}, costs={("pug", "van"): 4})
    assert_same(report.rollup(GROUP), od.evaluate(mapped(TRUTH), mapped(PRED), exclude="car"))
    assert sum("leaves out" in note for note in report.rollup(GROUP).notes) == 2
    anew = {"exclude": [], "class_weight": {"dog": 3}, "costs": {("dog", "car"): 4}, "prevalence": "balanced"}
    assert_same(report.rollup(GROUP, **anew), od.evaluate(mapped(TRUTH), mapped(PRED), **anew))
    two = report.rollup(lambda label: "dog" if GROUP[label] == "dog" else "rest", positive="dog", exclude=[])
    assert two["recall"].value == report.rollup(GROUP)["recall", "dog"].value


@pytest.mark.parametrize(
    ("options", "mapping", "message"),
    [
        ({}, {"pug": "dog"}, "no group to 'bus'"),
        ({}, {"dog": FINE, "pet": ["pug"]}, "more than one group"),
        ({}, 1, "holds '/'"),
        ({}, 0, "counts from the top"),
        ({}, "groups.json", "cannot follow"),
        ({"exclude": "pug"}, GROUP, "only some classes of 'dog'"),
        ({"prevalence": "balanced"}, GROUP, "mix of the fine classes"),
    ],
)
def test_refusals(options, mapping, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(TRUTH, PRED, **options).rollup(mapping)


def test_marks_are_refused():
    with pytest.raises(od.InputError, match="only right or wrong"):
        od.evaluate(correct=[True, False]).rollup(1)


def test_spans_and_partly_known_labels_are_refused():
    with pytest.raises(od.InputError, match="which spans match"):
        od.evaluate([["B-A", "O"]], [["B-B", "O"]], task="spans").rollup({"A": "x", "B": "x"})
    truth, pred = np.array([[1, 0, 1], [0, -1, 1]]), np.array([[1, 0, 1], [0, 1, 1]])
    with pytest.raises(od.InputError, match="truth may then be unknown"):
        od.evaluate(truth, pred, ignore=-1).rollup(["a", "a", "b"])


def test_a_bare_list_is_refused_where_no_class_shows_that_it_starts_at_0():
    with pytest.raises(od.InputError, match="no class is 0"):
        od.evaluate([1, 2, 3], [1, 3, 3]).rollup(["a", "a", "b", "b"])
    assert od.evaluate([1, 2, 3], [2, 3, 3], labels=[1, 2, 3, 4]).rollup(["a", "a", "b", "b"])["accuracy"] == 2 / 3


@pytest.mark.parametrize(
    ("slips", "message"),
    [({"pug": "Dog"}, "Spell them alike"), ({"pug": "dog "}, "Spell them alike"), ({"pug": "", "oak": ""}, "no group")],
)
def test_slips_in_a_mapping_neither_split_nor_merge_groups(slips, message):
    with pytest.raises(od.InputError, match=message):
        od.evaluate(TRUTH, PRED).rollup(GROUP | slips)


def test_groups_that_read_alike_may_be_listed():
    report = od.evaluate(["pug", "husky"], ["pug", "pug"])
    assert report.rollup({"pug": "Dog", "husky": "dog"}, labels=["Dog", "dog"])["accuracy"] == 0.5


def test_one_label_with_a_slash_does_not_hide_the_paths_in_the_names():
    report = od.evaluate(["x", "y", "and/or"], ["y", "y", "and/or"], names={"x": "a/x", "y": "a/y", "and/or": "b/z"})
    assert (report.rollup(1).labels, report.rollup(1)["accuracy"].value) == (["a", "b"], 1)
