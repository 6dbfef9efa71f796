"""CoNLL files, alone and in pairs."""

import gzip
import re

import pytest

import offdiag as od

SENTENCES = [
    [("#", "B-NUM", "B-NUM"), ("1", "I-NUM", "O"), ("Ada", "B-PER", "B-PER")],
    [("Byron", "I-PER", "I-PER"), ('"', "O", "O"), ("Zürich", "B-LOC", "B-PER"), (",", "O", "O")],
    [("#ai", "B-TAG", "B-TAG"), ("\xa0", "O", "B-LOC")],
]
# Of 5 true spans and 6 found, 3 are right.
F1 = 6 / 11


def text(columns=(0, 1, 2), gap=" "):
    return "\n\n".join("\n".join(gap.join(token[at] for at in columns) for token in own) for own in SENTENCES) + "\n"


@pytest.fixture
def write(tmp_path):
    def written(content, name="tags.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return written


def f1(path, *names, **options):
    return od.evaluate(*names, data=path, task="spans", **options)["f1_micro"].value


FORMS = {
    "spaces": text(),
    "tabs": text(gap="\t"),
    "aligned": text(gap="   "),
    "crlf and a mark": "\ufeff" + text().replace("\n", "\r\n"),
    "trailing blanks": text(gap="\t").replace("\n", "\t \n") + "\n\n",
    "documents": "-DOCSTART- -X- O O\n\n" + text().replace("\n\n", "\n-DOCSTART- O O\n"),
    "comments": "# from a tagger\n" + text().replace("\n\n", "\n\n# sent_id = 2\n# text = Vitamin B\n"),
    "a token with a space": text(gap="\t").replace("Ada", "Ada King"),
    "a header": "token\tpred\tgold\n" + text((0, 2, 1), "\t"),
    "only tags": text((1, 2)),
    "gzip": gzip.compress(text().encode()),
    "utf-16": text().encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_spans(write, form):
    report = od.evaluate(data=write(FORMS[form]), task="spans")
    assert (report["precision_micro"].value, report["recall_micro"].value) == pytest.approx((3 / 6, 3 / 5))


def test_columns_can_be_named_by_number(write):
    report = od.evaluate(3, 2, data=write(text((0, 2, 1))), task="spans")
    assert report["recall_micro"].value == pytest.approx(3 / 5)


def test_a_pair_of_files(write):
    assert f1(write(text((0, 2))), truth_file=write(text((0, 1), "\t"), "gold.txt")) == pytest.approx(F1)


def test_a_shard_ends_its_last_sentence(write):
    first, rest = text().split("\n\n", 1)
    assert f1([write(first, "1.txt"), write(rest, "2.txt")]) == pytest.approx(F1)


@pytest.mark.parametrize("apart", [False, True])
def test_models_are_compared_from_a_file_each(write, apart):
    lead = (0,) if apart else (0, 1)
    files = {"old": write(text((*lead, 2)), "old.txt"), "new": write(text((*lead, 1)), "new.txt")}
    found = od.compare(data=files, task="spans", truth_file=write(text((0, 1))) if apart else None)
    assert found["new"]["f1_micro"].value == pytest.approx(1 - F1)


def test_models_need_one_truth(write):
    files = {"old": write(text(), "old.txt"), "new": write(text((0, 2, 2)), "new.txt")}
    with pytest.raises(od.InputError, match="The true tag is 'I-NUM' at line 2"):
        od.compare(data=files, task="spans")


def test_the_tokens_of_a_pair_must_agree_unless_the_user_says_so(write):
    pred, gold = write(text((0, 2)).replace("Byron", "byron")), write(text((0, 1)), "gold.txt")
    with pytest.raises(od.InputError, match=r"'Byron' at line 5 of .*gold.txt, but 'byron'"):
        f1(pred, truth_file=gold)
    assert f1(pred, truth_file=gold, row_order=True) == pytest.approx(F1)


@pytest.mark.parametrize(
    ("content", "gold", "options", "message"),
    [
        (text().replace("Ada B-PER B-PER", "Ada B-PER"), None, {}, "Line 3 of"),
        (text().replace("#ai B-TAG B-TAG", "#ai B-TAG"), None, {}, "Line 10 of"),
        (text().replace("B-LOC B-PER", "LOC B-PER"), None, {}, "At line 7 of"),
        (text((0, 1)), None, {}, "Give the true tags as truth_file="),
        ("EU NNP B-NP B-ORG\nrejects VBZ B-VP O\n", None, {}, "share no type"),
        ("7 B-X B-X\n" * 600, None, {}, "no blank line"),
        (text(), None, {"by": "genre"}, "takes no by"),
        (text((0, 2)).replace("\n\n", "\n", 1), text((0, 1)), {}, "3 tokens at line 1"),
        (text((0, 2)), text(), {}, "either could be the truth"),
        (text((0, 1, 2, 2)), None, {}, "either could be the truth"),
        ("sentence,pred\n0,O\n", text((0, 1)), {}, "Save both in one form"),
    ],
    ids=range(11),
)
def test_refusals(write, content, gold, options, message):
    with pytest.raises(od.InputError, match=re.escape(message)):
        f1(write(content), truth_file=gold and write(gold, "gold.txt"), **options)


def test_nested_true_spans_do_not_pass_for_predictions(write):
    nested = write("Bank B-ORG O\nof I-ORG O\nItaly I-ORG B-LOC\nin O O\nRome B-LOC O\n\n" * 10)
    with pytest.raises(od.InputError, match=r"both may be true tags.* y_true=2"):
        od.evaluate(data=nested, task="spans")
    assert od.evaluate(data=nested, task="spans", y_true=2)["f1_micro"].value == 0


def test_a_cautious_model_is_not_taken_for_nested_spans(write):
    cautious = write("Ada B-PER B-PER\nin O O\nItaly B-LOC O\n\n" * 10)
    assert od.evaluate(data=cautious, task="spans")["recall_micro"].value == 0.5


def test_a_header_with_two_models_needs_the_prediction_named(write):
    path = write("word gold old new\n" + text((0, 1, 2, 1)))
    with pytest.raises(od.InputError, match=r"'old' and 'new' .* could both be the prediction"):
        od.evaluate(data=path, task="spans")
    assert od.evaluate(y_pred="old", data=path, task="spans")["f1_micro"].value == pytest.approx(F1)


@pytest.mark.parametrize("header", ["", "word;gold;pred\n"])
def test_other_separators_are_told_what_a_conll_file_has(write, header):
    with pytest.raises(od.InputError, match="parted by spaces or tabs"):
        od.evaluate(data=write(header + "Ada;B-PER;B-PER\nran;O;O\n\nBo;B-PER;O\n"), task="spans")


def test_a_header_in_a_comment_names_the_columns(tmp_path):
    (tmp_path / "a.conll").write_text("# token pred gold\nAnn B-PER B-PER\nmet O O\nBo O B-PER\n\nIt O O\n")
    report = od.evaluate(data=tmp_path / "a.conll", task="spans")
    assert (report["precision_micro"], report["recall_micro"]) == (1, 0.5)


@pytest.mark.parametrize("header", ["word bert label", "word hyp ref", "word system ner", "# word bert gold"])
def test_a_header_that_may_put_the_truth_last_is_not_read_in_the_usual_order(write, header):
    path = write(f"{header}\n" + text((0, 2, 1)))
    with pytest.raises(od.InputError, match="Name each, with y_true= and y_pred="):
        f1(path)
    *_, pred, truth = header.split()
    assert od.evaluate(truth, pred, data=path, task="spans")["recall_micro"] == pytest.approx(3 / 5)


@pytest.mark.parametrize(
    ("header", "columns"), [("word label bert", (0, 1, 2)), ("# global.columns = FORM PRED GOLD", (0, 2, 1))]
)
def test_headers_that_show_the_order(write, header, columns):
    assert od.evaluate(data=write(f"{header}\n" + text(columns)), task="spans")["recall_micro"] == pytest.approx(3 / 5)


def test_beside_a_file_of_true_tags_the_last_column_must_look_like_the_prediction(write):
    gold = write(text((0, 1)), "gold.txt")
    with_chunks = re.sub(r"(?m)(?<=.)$", " B-NP", text((0, 2)))
    for content, doubt in [(text((0, 2, 1)), "the same as the truth"), (with_chunks, "shares no type")]:
        with pytest.raises(od.InputError, match=f"{doubt}.*y_pred=2"):
            f1(write(content), truth_file=gold)
        assert f1(write(content), truth_file=gold, y_pred=2) == pytest.approx(F1)
    assert f1(write(text((0, 1, 1))), truth_file=gold) == 1


def test_a_score_after_the_tags_is_named_as_the_cause(write):
    with pytest.raises(od.InputError, match="remove any column after the tags"):
        od.evaluate(data=write("Ada B-PER B-PER 0.9\nran O O 0.8\n\n" * 3), task="spans")
