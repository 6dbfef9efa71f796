"""Tags and spans give one answer, whatever holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from seqeval.metrics import f1_score

import offdiag as od
from offdiag.cli import run
from tests.inputs.spans.test_decoding import plainly_decoded

NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
RANDOM = np.random.default_rng(0)
TRUE_CODES = [RANDOM.integers(5, size=size).tolist() for size in RANDOM.integers(1, 9, size=120)]
PRED_CODES = [[code if RANDOM.random() < 0.8 else 0 for code in own] for own in TRUE_CODES]
TRUTH, PRED = ([[NAMES[code] for code in own] for own in side] for side in (TRUE_CODES, PRED_CODES))
LISTS = pd.DataFrame({"gold": TRUTH, "pred": PRED, "sentence": range(120), "genre": [1, 2] * 60, "w": [1, 2, 3] * 40})
FLAT = LISTS.explode(["gold", "pred"], ignore_index=True)
F1 = f1_score(TRUTH, PRED)
# Random tags are as ill-formed as shuffled ones, so they need their scheme.
BY_SENTENCE = {"cluster": "sentence", "scheme": "IOB2"}


def f1(*answers, **options):
    return od.evaluate(*answers, task="spans", **options)["f1_micro"]


def offsets(tags, form):
    return [[form(*span[1:]) for span in reversed(plainly_decoded([own]))] for own in tags]


def saved(frame, path):
    match path.suffix:
        case ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        case ".parquet":
            frame.to_parquet(path)
        case _:
            frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("holder", [list, pd.Series, pl.Series, pa.array, lambda rows: list(map(np.array, rows))])
def test_lists_in_any_library(holder):
    assert f1(holder([[], *TRUTH]), holder([[], *PRED])).value == pytest.approx(F1)


@pytest.mark.parametrize(
    "naming", [{"names": NAMES}, {"labels": NAMES}, {"names": dict(zip("01234", NAMES, strict=True))}]
)
def test_padded_numbers(naming):
    truth, pred = (np.array([own + [-100] * (8 - len(own)) for own in side]) for side in (TRUE_CODES, PRED_CODES))
    assert f1(truth, pred, ignore=-100, **naming).value == pytest.approx(F1)


@pytest.mark.parametrize("suffix", [None, ".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize("flat", [False, True])
def test_tables_with_weights_and_slices(tmp_path, flat, suffix):
    frame = FLAT if flat else LISTS
    data = saved(frame, tmp_path / f"tags{suffix}") if suffix else frame
    found = od.evaluate(data=data, task="spans", sample_weight="w", by="genre", **(BY_SENTENCE if flat else {}))
    expected = od.evaluate(TRUTH, PRED, task="spans", sample_weight=LISTS.w, by=LISTS.genre)
    assert found["f1_micro"].value == pytest.approx(
        f1_score(LISTS.gold.repeat(LISTS.w).tolist(), LISTS.pred.repeat(LISTS.w).tolist())
    )
    assert found["f1_micro"].low == pytest.approx(expected["f1_micro"].low, abs=0.002)
    assert found.slices[2]["f1_micro"].value == pytest.approx(expected.slices[2]["f1_micro"].value)


@pytest.mark.parametrize("printed", [" ".join, lambda tags: str(np.array(tags))], ids=["spaced", "numpy"])
def test_sentences_printed_in_a_cell(tmp_path, printed):
    frame = LISTS[["gold", "pred"]].map(printed)
    assert f1(data=saved(frame, tmp_path / "tags.csv")).value == pytest.approx(F1)


@pytest.mark.parametrize("suffix", [None, ".csv", ".jsonl", ".parquet"])
def test_offsets(tmp_path, suffix):
    def as_dict(start, end, kind):
        return {"start": start, "end": end, "label": kind}

    form = as_dict if suffix == ".parquet" else lambda *span: span
    frame = pd.DataFrame({"gold": offsets(TRUTH, form), "pred": offsets(PRED, as_dict)})
    assert f1(data=saved(frame, tmp_path / f"spans{suffix}") if suffix else frame).value == pytest.approx(F1)


def test_engines_read_a_sentence_a_row(load):
    assert f1(data=load(pa.Table.from_pandas(LISTS))).value == pytest.approx(F1)


def test_local_engines_read_flat_tags(load_locally):
    assert f1(data=load_locally(pa.Table.from_pandas(FLAT)), **BY_SENTENCE).value == pytest.approx(F1)


def test_clusters_refuse_flat_tags(load_remotely):
    with pytest.raises(od.InputError, match="does not promise to keep rows in order"):
        f1(data=load_remotely(pa.Table.from_pandas(FLAT)), cluster="sentence")


def test_a_sentence_that_comes_back_is_refused_with_its_line(tmp_path):
    frame = pd.DataFrame({"gold": "B-X", "pred": "B-X", "sentence": [0, 1, 0]})
    with pytest.raises(od.InputError, match=r"At line 4 of .*'sentence' comes back to '0'"):
        f1(data=saved(frame, tmp_path / "tags.csv"), cluster="sentence")


def test_a_weight_must_hold_for_its_whole_sentence():
    with pytest.raises(od.InputError, match="changes within a sentence in row 1"):
        f1(["B-X", "I-X"], ["B-X", "O"], cluster=[0, 0], sample_weight=[1, 2])


def test_a_tally_takes_whole_sentences_only():
    def counted(cut):
        tally = od.Tally(task="spans", scheme="IOB2")
        for part in (FLAT[:cut], FLAT[cut:]):
            tally.update(part.gold, part.pred, cluster=part.sentence)
        return tally.report()["f1_micro"].value

    assert counted(len(TRUTH[0])) == pytest.approx(F1)
    with pytest.raises(od.InputError, match="The sentence 0 comes in two batches"):
        counted(len(TRUTH[0]) - 1)


def test_two_tables_must_have_the_same_sentences(tmp_path):
    gold = saved(FLAT[["sentence", "gold"]], tmp_path / "gold.csv")
    pred = FLAT[["sentence", "pred"]]
    options = {"truth_file": gold, **BY_SENTENCE}
    assert f1(data=saved(pred, tmp_path / "pred.csv"), **options).value == pytest.approx(F1)
    with pytest.raises(od.InputError, match="'sentence' is not the same in"):
        f1(data=saved(pred.assign(sentence=pred.sentence // 2), tmp_path / "pred.csv"), **options)


def test_ids_do_not_settle_the_order_of_tokens(tmp_path):
    tokens = FLAT.assign(id=range(len(FLAT)))
    options = {"truth_file": saved(tokens[["id", "sentence", "gold"]], tmp_path / "gold.csv"), **BY_SENTENCE}
    assert f1(data=saved(tokens[["id", "pred"]], tmp_path / "pred.csv"), **options).value == pytest.approx(F1)
    with pytest.raises(od.InputError, match="have their tokens in different orders"):
        f1(data=saved(tokens[["id", "pred"]][::-1], tmp_path / "pred.csv"), **options)


def test_ids_pair_whole_sentences_in_any_order(tmp_path):
    sentences = LISTS.rename(columns={"sentence": "id"})
    gold = saved(sentences[["id", "gold"]], tmp_path / "gold.jsonl")
    pred = saved(sentences[["id", "pred"]][::-1], tmp_path / "pred.jsonl")
    assert f1(data=pred, truth_file=gold).value == pytest.approx(F1)


def test_tokens_shuffled_within_their_sentences_are_refused():
    tags = pd.DataFrame({"gold": ["B-X", "I-X", "O", "B-Y"] * 100, "sentence": np.arange(100).repeat(4)})
    assert f1(tags.gold, tags.gold, cluster=tags.sentence).value == 1
    mixed = tags.sample(frac=1, random_state=0).sort_values("sentence", ignore_index=True)
    with pytest.raises(od.InputError, match=r"out of order.*scheme="):
        f1(mixed.gold, mixed.gold, cluster=mixed.sentence)


def test_a_confusion_matrix_holds_no_spans():
    with pytest.raises(od.InputError, match="holds no sentences"):
        od.from_confusion([[1, 2], [3, 4]], truth="rows", task="spans")


def test_the_command_reads_numbers_with_their_names(tmp_path, capsys):
    frame = pd.DataFrame({"gold": [[-100, *own] for own in TRUE_CODES], "pred": [[1, *own] for own in PRED_CODES]})
    names = ",".join(f"{code}={name}" for code, name in enumerate(NAMES))
    run(["report", str(saved(frame, tmp_path / "tags.jsonl")), "--task", "spans", "--names", names, "--ignore=-100"])
    assert f"{F1:.3f}" in capsys.readouterr().out


def test_an_evaluator_takes_batches():
    evaluator = od.Evaluator("f1_micro", task="spans", names=NAMES)
    for part in (slice(50), slice(50, None)):
        evaluator.update(TRUE_CODES[part], PRED_CODES[part])
    evaluator.end_epoch()
    assert evaluator.flatten() == pytest.approx({"validation/f1_micro": F1})


@pytest.mark.parametrize("option", [{"scheme": "IOB2"}, {"strict": True}])
def test_other_tasks_refuse_the_options_of_tags(option):
    with pytest.raises(od.InputError, match="is about the tags of spans"):
        od.evaluate([0, 1], [0, 1], **option)
