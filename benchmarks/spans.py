"""A printed report on spans, beside seqeval's."""

import numpy as np
from seqeval.metrics import classification_report

import offdiag as od
from benchmarks.harness import Case, Peer

TYPES = np.array(["LOC", "MISC", "ORG", "PER"], object)


def tags(tokens, random):
    """As in CoNLL-2003, about one token in six is in a span, and a span has one or two."""
    kind = TYPES[random.integers(len(TYPES), size=tokens)]
    begins = random.random(tokens) < 0.12
    goes_on = np.roll(begins, 1) & ~begins & (random.random(tokens) < 0.45)
    return np.where(begins, "B-" + kind, np.where(goes_on, "I-" + np.roll(kind, 1), "O"))


def cases(scale):
    tokens, random = int(1_000_000 * scale), np.random.default_rng(0)
    true = tags(tokens, random)
    said = np.where(random.random(tokens) < 0.05, tags(tokens, random), true)
    ends = np.flatnonzero(random.random(tokens) < 1 / 14)
    truth, predicted = ([part.tolist() for part in np.split(side, ends[ends > 0])] for side in (true, said))

    def ours():
        report = od.evaluate(truth, predicted, task="spans")
        str(report)
        return report

    def agrees(report, theirs):
        return all(np.isclose(report["f1", kind], theirs[kind]["f1-score"]) for kind in TYPES)

    peer = Peer(
        "seqeval classification_report", lambda: classification_report(truth, predicted, output_dict=True), agrees, 20
    )
    yield Case(f"Report on spans, {tokens:,} tokens in lists", ours, [peer])
