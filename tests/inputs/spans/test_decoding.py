"""Decoding, against seqeval where that is right, and elsewhere against a plain decoder and known spans."""

import random
import re

import pytest
from seqeval import scheme as seqeval_schemes
from seqeval.metrics.sequence_labeling import get_entities

from offdiag import InputError
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.options import Options
from offdiag.inputs.spans import ill_formed, read_spans, scheme_of

PREFIXES = {"IOB1": "BI", "IOB2": "BI", "IOE1": "IE", "IOE2": "IE", "IOBES": "BIES", "BILOU": "BILU"}
TYPES = ["PER", "LOC", "WORK-OF-ART"]


def read(tags, pred=None, streaming=False, **options):
    batch = Batch(tags, {"model": Outputs(tags if pred is None else pred)})
    return read_spans(batch, Options.of(**options), streaming=streaming)


def listed(rows):
    spans = rows.truth
    return list(
        zip(*(x.tolist() for x in (spans.sentence, spans.start, spans.end, rows.types[spans.type])), strict=True)
    )


def noise(scheme, sentences=1500):
    rng = random.Random(scheme)
    tags = ["O"] * 3 + [f"{prefix}-{kind}" for prefix in PREFIXES[scheme] for kind in TYPES[1:]]
    return [rng.choices(tags, k=rng.randrange(9)) for _ in range(sentences)]


def plainly_decoded(sentences):
    spans = []
    for number, tags in enumerate(sentences):
        is_open = False
        for at, tag in enumerate(tags):
            if is_open and tag[0] in "IEL" and tag[2:] == spans[-1][3]:
                spans[-1][2] = at + 1
            elif tag != "O":
                spans.append([number, at, at + 1, tag[2:]])
            is_open = tag[0] in "BI"
    return list(map(tuple, spans))


def random_spans(sentences=300):
    rng, spans = random.Random(0), []
    for number in range(sentences):
        end = 0
        while (start := end + rng.randrange(3)) < 9:
            end = start + rng.randint(1, 3)
            spans.append((number, start, end, rng.choice(TYPES)))
    return spans


def tagged(spans, scheme):
    sentences = [["O"] * 12 for _ in range(spans[-1][0] + 1)]
    starts, ends = ({(span[0], span[at], span[3]) for span in spans} for at in (1, 2))
    for number, start, end, kind in spans:
        prefixes = ["I"] * (end - start)
        if scheme in ("IOB2", "IOBES", "BILOU") or (scheme == "IOB1" and (number, start, kind) in ends):
            prefixes[0] = "B"
        if scheme == "IOE2" or (scheme == "IOE1" and (number, end, kind) in starts):
            prefixes[-1] = "E"
        if scheme in ("IOBES", "BILOU"):
            prefixes[-1] = PREFIXES[scheme][2 if end - start > 1 else 3]
        sentences[number][start:end] = [f"{prefix}-{kind}" for prefix in prefixes]
    return sentences


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("scheme", PREFIXES)
def test_spans_come_back_from_their_tags_in_every_scheme(scheme, strict):
    spans = random_spans()
    rows = read(tagged(spans, scheme), strict=strict)
    assert listed(rows) == spans
    assert scheme_of(rows.facts, Options()) == scheme
    assert ill_formed(rows.facts, scheme, 0) == 0


@pytest.mark.parametrize("scheme", PREFIXES)
def test_any_tags_decode_as_a_plain_decoder_has_them(scheme):
    assert listed(read(noise(scheme))) == plainly_decoded(noise(scheme))


@pytest.mark.parametrize("scheme", ["IOB2", "IOE2", "IOBES"])
def test_the_default_is_seqevals(scheme):
    tags = noise(scheme)
    theirs = [(at, start, last + 1, kind) for at, own in enumerate(tags) for kind, start, last in get_entities(own)]
    assert listed(read(tags)) == theirs


@pytest.mark.parametrize("scheme", ["IOB2", "IOE2", "IOBES", "BILOU"])
def test_strict_is_seqevals_and_drops_just_the_ill_formed(scheme):
    tags = noise(scheme)
    entities = seqeval_schemes.Entities(tags, getattr(seqeval_schemes, scheme)).entities
    theirs = [(each.sent_id, each.start, each.end, each.tag) for own in entities for each in own]
    rows = read(tags, scheme=scheme, strict=True)
    assert listed(rows) == theirs
    assert ill_formed(rows.facts, scheme, 0) == len(plainly_decoded(tags)) - len(theirs) > 0


@pytest.mark.parametrize("scheme", ["IOB1", "IOE1"])
def test_strict_keeps_a_b_or_an_e_only_where_it_parts_two_spans(scheme):
    tags = noise(scheme)

    def is_kept(number, start, end, kind):
        own, neighbour = (start, start - 1) if scheme == "IOB1" else (end - 1, end)
        beside = tags[number][neighbour][2:] if 0 <= neighbour < len(tags[number]) else None
        return tags[number][own][0] == "I" or beside == kind

    assert listed(read(tags, scheme=scheme, strict=True)) == [x for x in plainly_decoded(tags) if is_kept(*x)]


def test_the_scheme_is_named_from_all_the_batches():
    batches = [read([tags], streaming=True).facts for tags in (["B-X", "I-X"], ["U-X"], ["B-X", "L-X"])]
    total = {fact: sum(own.get(fact, 0) for own in batches) for each in batches for fact in each}
    assert scheme_of(batches[0], Options()) == "IOB2"
    assert scheme_of(total, Options()) == "BILOU"
    assert ill_formed(total, "BILOU", 0) == 1


def test_bare_prefixes_mark_spans_of_one_type():
    assert listed(read([["B", "I", "O", "B", "B"]])) == [(0, 0, 2, "span"), (0, 3, 4, "span"), (0, 4, 5, "span")]


def test_an_ignored_token_does_not_part_a_span():
    rows = read([[-100, 1, -100, 2, 0], [-100]], [[0, 1, 0, 2, 0], [1]], names=["O", "B-X", "I-X"], ignore=-100)
    assert listed(rows) == [(0, 0, 2, "X")]
    assert rows.tags(1, 0) == ["B-X", "I-X", "O"]


@pytest.mark.parametrize(
    ("truth", "pred", "options", "message"),
    [
        ([["O"], ["PER"]], None, {}, "'PER' in sentence 1 (counting from 0). A tag is"),
        ([["PER-B"]], None, {}, "holds 'PER-B'"),
        ([["B-X I-X"]], None, {}, "holds 'B-X I-X'"),
        ([["B-X ", "I-X"]], None, {}, "holds 'B-X '"),
        ([["O"], ["O", "O"]], [["O", "O"], ["O"]], {}, "In sentence 0 (counting from 0), y_true has length 1"),
        ([["O"], ["O"]], [["O"]], {}, "y_true has 2 sentences, but y_pred has 1"),
        ([["O", None]], None, {}, "Every token needs a tag"),
        ([["O"], None], None, {}, "is missing in row 1"),
        ([["O"]], ["O"], {}, "one is flat"),
        (["B-X", "O"], None, {}, "Pass cluster="),
        ([[0, 1]], None, {}, "Name each one's tag"),
        ([[0, 2]], None, {"names": ["O", "B-X"]}, "Only the numbers 0, 1"),
        ([[0, -100]], None, {"names": ["O"]}, "pass ignore=-100"),
        ([[0, 0]], [[0, -100]], {"names": ["O"], "ignore": -100}, "only where the truth has that value"),
        ([["B-X", "O"]], None, {"ignore": "O"}, "would join spans"),
        ([["B-X", "O"]], None, {"ignore": "X"}, "pass exclude="),
        ([["B-X", "I"]], None, {}, "Give every tag its type"),
        ([["S-X"]], [["U-X"]], {}, "no one scheme uses"),
        ([["S-X"]], None, {"scheme": "IOB2"}, "They fit scheme='IOBES'"),
        ([["B-X", "O", "I-X"]], None, {"strict": True}, "keep to no scheme"),
        ([["B-X"]], None, {"strict": True, "streaming": True}, "one batch may not show it"),
        ([["B-Y"]], None, {"labels": ["O", "B-X"]}, "labels does not list it"),
        ([(0, 1, "X")], None, {}, "one span a row"),
        ([[(2, 2, "X")]], None, {}, "add 1 to every end"),
        ([[("X", 0, 2)]], None, {}, "A span is (start, end, type)"),
        ([[(0, 1, 2)]], None, {}, "its type must be text"),
        ([[(0, 1, "X"), (0, 1, "X")]], None, {}, "twice"),
        ([[(0, 1, "X")]], [["B-X"]], {}, "A span is (start, end, type)"),
        ([[(0, 1, "X")]], None, {"strict": True}, "strict is about tags"),
        ([[{"start": 0, "end": 1, "type": "span", "label": "X"}]], None, {}, "either could be its type"),
    ],
)
def test_what_cannot_be_read_is_refused(truth, pred, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(truth, pred, **options)
