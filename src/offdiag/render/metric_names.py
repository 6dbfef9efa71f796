"""Metrics as a reader would say them: "macro F1" for f1_macro."""

from __future__ import annotations

import re

from offdiag.results import metric_named

# Any other word is written as it is.
SPELLINGS = {
    "auc": "AUC",
    "brier": "Brier score",
    "dice": "Dice",
    "ece": "calibration error",
    "fnr": "false negative rate",
    "fowlkes": "Fowlkes",
    "fpr": "false positive rate",
    "gmean": "G-mean",
    "hamming": "Hamming",
    "iou": "IoU",
    "jaccard": "Jaccard",
    "mallows": "Mallows",
    "mcc": "Matthews correlation",
    "npv": "negative predictive value",
    "roc": "ROC",
}
# The last words of a name that a reader says first.
QUALIFIERS = {
    "macro": "macro",
    "micro": "micro",
    "weighted": "weighted",
    "custom": "class-weighted",
    "samples": "per-row",
    "ovo": "pairwise",
    "pooled": "pooled",
    "linear": "linear",
    "quadratic": "quadratic",
}
# Where the usual line would be untrue of a task. Those of binary masks go under "foreground".
TASK_MEANINGS = {
    "multilabel": {
        "accuracy": "The share of rows in which every label is right.",
        "brier": "The mean squared error of the probabilities, over every label of every row.",
    },
    "spans": {
        "precision": "Of the predicted spans, the share that match a true one exactly.",
        "recall": "Of the true spans, the share that are found exactly.",
    },
    "foreground": {
        "iou_pooled": "The foreground's IoU, of all pixels together.",
        "iou_per_image": "The mean over images of the foreground's IoU.",
        "dice_pooled": "The foreground's Dice, of all pixels together.",
        "dice_per_image": "The mean over images of the foreground's Dice.",
    },
}


def readable(name: str) -> str:
    """For the middle of a sentence. A user's own metric keeps the name that they gave it."""
    stem, _, last = name.rpartition("_")
    if stem and last in QUALIFIERS and metric_named(name).built_in:
        return f"{QUALIFIERS[last]} {_spelt(stem)}"
    return _spelt(name) if metric_named(name).built_in else name


def heading(name: str) -> str:
    """For a tile or a column."""
    words = readable(name)
    return words[:1].upper() + words[1:] if metric_named(name).built_in else words


def meaning(name: str, task: str = "") -> str:
    """One line. That of an average also says what is averaged."""

    def line(of: str) -> str:
        metric = metric_named(of)
        special = TASK_MEANINGS.get(task, {}).get(metric.alias_of or metric.name) if metric.built_in else None
        return special or _first_sentence(metric.meaning)

    own = metric_named(name).meaning
    base, colon, how = own.partition(": ")
    if colon and name != base and base in (name.rpartition("_")[0], name.partition("_")[2]):
        return f"{line(base)} Here, {how}".strip()
    return line(name)


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) (?=[A-Z])", text, maxsplit=1)[0]


def _spelt(name: str) -> str:
    words = [SPELLINGS.get(word, word) for word in name.split("_")]
    words = [word.capitalize() if word[:1] == "f" and word[1:2].isdigit() else word for word in words]
    text = " ".join(words)
    return f"top-{text[3:]}" if text[:3] == "top" and text[3:4].isdigit() else text
