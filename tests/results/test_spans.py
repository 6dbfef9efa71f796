"""Reports on spans, against counts made with plain sets and against published values."""

import json
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offdiag as od

SPAN = st.builds(
    lambda start, size, kind: (start, start + size, kind), st.integers(0, 6), st.integers(1, 4), st.sampled_from("ABC")
)
SENTENCES = st.lists(st.tuples(*[st.lists(SPAN, max_size=5, unique=True)] * 2), min_size=1, max_size=6)

TOKENS = [["Ada", "Lovelace", "left", "Paris"], ["Intel", "hired", "Bo"], ["It", "rained"], ["Oslo", "won"]]
TRUTH = [["B-PER", "I-PER", "O", "B-LOC"], ["B-ORG", "O", "B-PER"], ["O", "O"], ["B-LOC", "O"]]
PRED = [["B-PER", "O", "O", "B-LOC"], ["B-PER", "O", "O"], ["B-LOC", "O"], ["B-LOC", "O"]]


def spans(truth, pred, **options):
    return od.evaluate(truth, pred, task="spans", **options)


def outcomes(report):
    own = report.spans
    return own.found, own.wrong_type, own.wrong_boundary, own.missed, own.spurious


def drawn(seed, sentences=60):
    """The true spans of some sentences, and two models' answers."""
    random = np.random.default_rng(seed)
    truth = [
        [(3 * at, 3 * at + 2, str(random.choice(list("ABC")))) for at in range(random.poisson(2))]
        for _ in range(sentences)
    ]

    def answer(own):
        kept = [
            (start, end - (random.random() < 0.1), "A" if random.random() < 0.1 else kind) for start, end, kind in own
        ]
        return [span for span in kept if random.random() < 0.9] + [(90, 91, "B")] * (random.random() < 0.1)

    return truth, list(map(answer, truth)), list(map(answer, truth))


def f1_micro(truth, pred, weights):
    sizes = [(len(set(true) & set(said)), len(true) + len(said)) for true, said in zip(truth, pred, strict=True)]
    found, both = np.dot(weights, sizes)
    return 2 * found / both


def sentences_of(path):
    table = pd.read_csv(path)
    return [own.tolist() for _, own in table.groupby("sentence").agg(list).items()]


def test_the_sample_of_conlleval(data):
    truth, pred = sentences_of(data / "spans" / "conlleval_sample.csv.gz")
    report = spans(truth, pred)
    assert (report.support.sum(), report.confusion.to_numpy()[:, :-2].sum(), report.spans.found) == (459, 539, 371)
    assert round(100 * report["f1_micro"], 2) == 74.35
    assert round(100 * spans(truth, pred, scheme="IOB2", strict=True)["f1_micro"], 4) == 70.4595


def test_conll_2003(data):
    truth, elmo, flair = sentences_of(data / "spans" / "conll2003.csv.gz")
    result = od.compare(truth, {"elmo": elmo, "flair": flair}, task="spans")
    for name, expected in {"elmo": (5658, 5213, 92.2165), "flair": (5682, 5270, 93.0274)}.items():
        report = result.reports[name]
        said = report.confusion.to_numpy()[:, :-2].sum()
        assert (said, report.spans.found, round(100 * report["f1_micro"], 4)) == expected
        assert report.support.sum() == 5648
    assert (result["flair"].metric, result["flair"].call()) == ("f1_micro", "better")


def test_each_kind_of_error():
    report = spans(TRUTH, PRED)
    assert (report.n, report.task, outcomes(report)) == (4, "spans", (2, 1, 1, 1, 1))
    assert report.confusion.labels == ["LOC", "ORG", "PER", "(boundary)", "(none)"]
    assert report.confusion.to_numpy().tolist() == [
        [2, 0, 0, 0, 0],
        [0, 0, 1, 0, 0],
        [0, 0, 0, 1, 1],
        [0, 0, 1, 0, 0],
        [1, 0, 0, 0, 0],
    ]
    assert next(iter(report.headline)) == "f1_micro"
    assert json.loads(report.render("json"))["spans"]["wrong_boundary"] == 1
    assert od.evaluate([0, 1], [0, 1]).spans is None


@pytest.mark.parametrize(
    ("truth", "pred", "expected"),
    [
        ([(0, 4, "A")], [(0, 1, "A"), (1, 4, "A")], {("wrong boundary", 0, 1), ("spurious", None, 0)}),
        ([(0, 2, "A"), (2, 4, "A")], [(0, 4, "A")], {("wrong boundary", 0, 0), ("missed", 2, None)}),
        ([(0, 4, "A")], [(0, 3, "B"), (3, 4, "A")], {("wrong boundary", 0, 3), ("spurious", None, 0)}),
        ([(0, 4, "A"), (1, 2, "B")], [(1, 2, "B")], {("missed", 0, None)}),
        ([(0, 2, "A"), (0, 2, "B")], [(0, 2, "B"), (0, 2, "C")], {("wrong type", 0, 0)}),
        ([(0, 2, "A")], [(2, 3, "A")], {("missed", 0, None), ("spurious", None, 2)}),
    ],
    ids=["split", "joined", "its own type first", "nested", "one place twice", "side by side"],
)
def test_which_spans_are_paired(truth, pred, expected):
    records = spans([truth], [pred]).rows()
    starts = {(x["outcome"], *((x[side] or [None])[0] for side in ("true_span", "predicted_span"))) for x in records}
    assert starts == expected


@given(SENTENCES)
def test_counts_agree_with_sets_and_the_errors_add_up(sentences):
    truth, pred = ([list(own) for own in side] for side in zip(*sentences, strict=True))
    truth[0].append((50, 51, "A"))
    true, said = ({(at, *span) for at, own in enumerate(side) for span in own} for side in (truth, pred))
    report = spans(truth, pred)
    found, wrong_type, wrong_boundary, missed, spurious = outcomes(report)
    assert (found, wrong_type + wrong_boundary + missed) == (len(true & said), len(true - said))
    assert wrong_type + wrong_boundary + spurious == len(said - true)
    places = [Counter(span[:3] for span in side) for side in (true - said, said - true)]
    assert wrong_type == (places[0] & places[1]).total()
    matrix = report.confusion.to_numpy()
    for at, kind in enumerate(report.labels):
        hits, ours, theirs = (sum(span[3] == kind for span in own) for own in (true & said, true, said))
        assert (matrix[at, at], matrix[at].sum(), matrix[:, at].sum()) == (hits, ours, theirs)
        assert report["f1", kind] == pytest.approx(2 * hits / (ours + theirs))
    records = report.rows(limit=None)
    left = [
        [(x["row"], *x[side]) for x in records if x["outcome"] == outcome]
        for outcome, side in (("missed", "true_span"), ("spurious", "predicted_span"))
    ]
    assert not any(a[0] == b[0] and a[1] < b[2] and b[1] < a[2] for a in left[0] for b in left[1])
    backwards = spans(*([own[::-1] for own in side[::-1]] for side in (truth, pred)))
    assert backwards.confusion.cells() == report.confusion.cells()


def test_weights_count_as_repeats():
    truth, pred, _ = drawn(0)
    weights = np.arange(len(truth)) % 3
    report = spans(truth, pred, sample_weight=weights)
    repeated = spans(*([side[at] for at in np.arange(len(truth)).repeat(weights)] for side in (truth, pred)))
    assert report["f1_micro"] == pytest.approx(f1_micro(truth, pred, weights))
    assert report.confusion.cells() == repeated.confusion.cells()
    assert outcomes(report) == outcomes(repeated)
    assert {x["row"] % 3 for x in report.rows(limit=None)} == {1, 2}


def test_a_type_goes_with_its_weightless_sentence():
    assert spans(TRUTH, PRED, sample_weight=[1, 0, 1, 1]).labels == ["LOC", "PER"]


@pytest.mark.parametrize("size", [1, 3], ids=["sentences", "clusters"])
def test_the_interval_leaves_out_one_unit_at_a_time(size):
    truth, old, new = drawn(1)
    unit = np.arange(len(truth)) // size
    result = od.compare(truth, {"old": old, "new": new}, task="spans", cluster=unit if size > 1 else None)
    own, other = (np.array([f1_micro(truth, x, unit != at) for at in range(unit[-1] + 1)]) for x in (old, new))
    metric = od.results.metric_named("f1_micro")
    found = result.reports["old"]._analysis._influence(metric, None, 0).moments[1]
    assert found == pytest.approx((len(own) - 1) * own.var())
    assert result["new"]._analysis.paired_noise(metric, None)[0] == pytest.approx((len(own) - 1) * (other - own).var())


def test_batches_give_the_report_of_one_go(tmp_path):
    truth, pred, _ = drawn(2)
    truth[:2], pred[:2] = [[], [(0, 1, "Z")]], [[], []]
    by = np.arange(len(truth)) % 2
    parts = [
        od.Tally(task="spans").update(truth[x], pred[x], by=by[x]) for x in map(slice, (0, 1, 2, 30), (1, 2, 30, 60))
    ]
    sum(parts).save(tmp_path / "all.tally")
    merged, whole = od.Tally.load(tmp_path / "all.tally").report(), spans(truth, pred, by=by)
    assert str(merged) == str(whole)
    assert merged["f1_micro"].low == pytest.approx(whole["f1_micro"].low)
    assert merged.slices[1]["f1_micro"] == pytest.approx(f1_micro(truth, pred, by))


def test_the_scheme_and_the_ill_formed_survive_a_merge():
    first = od.Tally(task="spans").update([["B-A", "E-A"]], [["I-A", "E-A"]])
    second = od.Tally(task="spans").update([["S-A", "O"], ["S-B"]], [["B-A", "O"], ["S-B"]])
    report = pickle.loads(pickle.dumps(first + second)).report()
    assert (report.spans.scheme, report.spans.ill_formed_true, report.spans.ill_formed_predicted) == ("IOBES", 0, 2)
    assert "IOBES, with 2 ill-formed sequences (2 in the predictions)" in " ".join(str(report).split())


def test_a_cell_opens_its_spans_in_their_sentences():
    report = spans(TRUTH, PRED, id=list("abcd"), show={"words": TOKENS})
    expected = {"row": 0, "id": "a", "true": "PER", "predicted": "PER", "outcome": "wrong boundary"}
    expected |= {"true_span": [0, 2], "predicted_span": [0, 1]}
    expected |= {"true_context": "[Ada Lovelace] left Paris", "predicted_context": "[Ada] Lovelace left Paris"}
    assert report.rows("PER", "(boundary)") == report.rows("(boundary)", "PER") == [expected]
    for true, pred, count in report.confusion.cells():
        assert len(report.rows(true, pred)) == count
    assert [x["outcome"] for x in report.rows("PER")] == ["wrong boundary", "missed"]
    assert len(report.rows(limit=3)) == 3
    assert "[Ada Lovelace] left Paris" in report.render("html")


def test_rows_are_refused_once_the_input_has_changed():
    pred = [list(own) for own in PRED]
    report = spans(TRUTH, pred)
    pred[3][0] = "O"
    with pytest.raises(od.InputError, match="no longer holds"):
        report.rows()


def test_a_comparison_counts_whole_sentences():
    truth, old, new = drawn(3)
    difference = od.compare(truth, {"old": old, "new": new}, task="spans")["new"]
    before, now = (np.array([set(a) == set(b) for a, b in zip(truth, x, strict=True)]) for x in (old, new))
    assert (difference.fixed, difference.broken) == ((now & ~before).sum(), (before & ~now).sum())
    assert {x["row"] for x in difference.rows("broken", limit=None)} == set(np.flatnonzero(before & ~now))
    assert {x["row"] for x in difference.rows("fixed", limit=None)} == set(np.flatnonzero(now & ~before))


def test_a_ranking_and_a_comparison_on_other_sentences():
    truth, old, _ = drawn(4, 200)
    half = [own[::2] for own in old]
    result = od.compare(truth, {"old": old, "half": half, "right": truth}, task="spans")
    assert [(x.name, x.best, x.worst) for x in result.ranking] == [("right", 1, 1), ("old", 2, 2), ("half", 3, 3)]
    later = od.compare_unpaired({"a": spans(truth[:100], old[:100]), "b": spans(truth[100:], half[100:])})
    second = np.arange(200) >= 100
    assert later["b"]["f1_micro"] == pytest.approx(f1_micro(truth, half, second) - f1_micro(truth, old, ~second))
    assert later["b"].call() == "worse"
    assert "mix" not in str(later)


def test_a_gate_lists_the_spans_of_a_worse_slice():
    truth, pred, _ = drawn(5, 300)
    by = np.where(np.arange(300) % 3, "news", "chat")
    report = spans(truth, [own[::3] if at % 3 == 0 else own for at, own in enumerate(pred)], by=by)
    assert list(report.slices.worse) == ["chat"]
    verdict = od.check(report, "recall[B]@chat >= 0.8", "precision_micro >= 0.5")
    assert [x.status for x in verdict.outcomes] == ["fail", "pass"]
    (listing,) = verdict.listings.values()
    assert {(x["row"] % 3, x["true"]) for x in listing.records} == {(0, "B")}
    chat = report.slices["chat"].confusion.to_numpy()
    assert listing.total == chat[1].sum() - chat[1, 1]


def test_a_slice_without_spans_has_no_score():
    report = spans(TRUTH * 20 + [["O"]] * 40, TRUTH * 20 + [["O"]] * 40, by=["some"] * 80 + ["none"] * 40)
    assert np.isnan(report.slices["none"]["f1_micro"])
    assert not report.slices.worse


def test_types_can_be_ordered_named_and_left_out():
    report = spans(TRUTH, PRED, labels=["PER", "ORG", "LOC"], names={"PER": "person"}, exclude="ORG")
    assert (report.names, report["recall", "LOC"], report["recall_micro"]) == (["person", "ORG", "LOC"], 1, 0.5)
    assert [x["true_name"] for x in report.rows("person")] == ["person", "person"]


@pytest.mark.parametrize("name", ["accuracy", "mcc", "specificity_macro", "npv_micro", "hamming_loss", "f1_samples"])
def test_metrics_that_need_negatives_are_refused(name):
    for attempt in (lambda: spans(TRUTH, PRED)[name], lambda: od.Tally(task="spans", metrics=name).update(TRUTH, PRED)):
        with pytest.raises(od.InputError, match="no true negatives"):
            attempt()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: spans(TRUTH, PRED, prevalence="balanced"), "prevalence"),
        (lambda: spans(TRUTH, PRED, costs={"fp": 1, "fn": 2}), "costs"),
        (lambda: spans(TRUTH, PRED, counts=[1, 2, 3, 4]), "counts"),
        (lambda: spans(TRUTH, PRED, labels=["PER", "LOC"]), "'ORG', which labels"),
        (lambda: spans([["B-PER"], ["B-LOC"]], [["B-per"], ["B-LOC"]]), "letter case"),
        (lambda: spans([["O"]], [["O"]]), "no span"),
        (lambda: od.diagnose(TRUTH, PRED, task="spans"), "these are spans"),
        (lambda: spans(TRUTH, PRED).suspects(), "these are spans"),
        (lambda: od.compare(TRUTH, {"a": PRED, "b": PRED}, task="spans").suspects(), "these are spans"),
        (lambda: od.compare_unpaired({"a": spans(TRUTH, PRED), "b": od.evaluate([0, 1], [0, 1])}), "only one is of"),
    ],
)
def test_what_does_not_apply_is_refused(attempt, message):
    with pytest.raises(od.InputError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("confusion", "(boundary)"), ("confusions", "→ (boundary)"), ("outcomes", "T"), ("classes", "5 spans")],
)
def test_plots_of_many_types(kind, expected):
    truth = [[(0, 2, f"T{at % 40}")] for at in range(200)]
    pred = [[(0, 2 - at % 3 // 2, f"T{at % 40}")] * (at % 7 > 0) for at in range(200)]
    names = [label.get_text() for label in spans(truth, pred).plot(kind).get_yticklabels()]
    assert any(expected in name for name in names)
    assert kind != "outcomes" or all(name.startswith("T") for name in names)


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        ([(0, 1, "B-PER"), (1, 2, "I-PER")], [(0, 1, "B-PER")]),
        ([(0, 2, "PER")], [{"start": 0, "end": 2, "label": "B-PER"}]),
        ([(0, 1, "PER"), (1, 2, "O")], [(0, 1, "O"), (1, 2, "O")]),
    ],
)
def test_tokens_with_offsets_do_not_pass_for_spans(truth, pred):
    with pytest.raises(od.InputError, match="single tokens with their tags"):
        spans([truth], [pred])


def test_types_may_look_like_tags():
    truth, pred = [[(0, 1, "B-cell"), (2, 3, "T-cell")]], [[(0, 1, "B-cell")]]
    assert spans(truth, pred)["f1_micro"] == pytest.approx(2 / 3)
    truth[0].append((4, 5, "cell"))
    assert spans(truth, pred, labels=["B-cell", "T-cell", "cell"])["f1_micro"] == pytest.approx(2 / 4)


@pytest.mark.parametrize("sides", [(TRUTH, PRED), ([[(0, 1, "PER")]],) * 2])
def test_a_bare_list_of_names_for_the_types_is_not_dropped(sides):
    with pytest.raises(od.InputError, match="Map each type to its name"):
        spans(*sides, names=["Place", "Firm", "Person"])
    assert "Person" in str(spans(*sides, labels=["LOC", "ORG", "PER"], names=["Place", "Firm", "Person"]))


def test_a_list_of_batches_is_told_to_join_them():
    batches = [np.array([[-100, 1, 2, 0], [-100, 1, 0, 0]])] * 2
    with pytest.raises(od.InputError, match="If these are batches, join them"):
        spans(batches, batches, names=["O", "B-PER", "I-PER"], ignore=-100)
