"""Refuses to score the tags of spans as classes, unless the task says so: nobody publishes that number."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from offdiag.arrays import Label
from offdiag.errors import InputError, listed, option
from offdiag.inputs.assumptions import MAY_BE_TAGS
from offdiag.inputs.coding import is_text
from offdiag.inputs.containers import as_list, is_row
from offdiag.inputs.options import Options
from offdiag.inputs.spans.tag_names import OUTSIDE, split_tag
from offdiag.tally.state import State

_SENTENCES_LOOKED_AT = 50


def may_be_tags(state: State, options: Options) -> bool:
    """Of one batch, which may show only some of the tags."""
    if options.task is not None or "class" not in state.vocab:
        return False
    return any(label == OUTSIDE or label[:2] == "I-" or " I-" in label for label in _spellings(state, options))


def check_not_tags(state: State, options: Options) -> None:
    if MAY_BE_TAGS not in state.assumptions:
        return
    if are_tags(labels := _spellings(state, options)):
        raise _unclear(labels, in_lists=state.sets is not None)
    words = {word for label in labels for word in label.split()}
    if _has_all_three(words) and all(map(split_tag, words)):
        raise InputError(
            f"Each label looks like the tags of a sentence, such as {listed(sorted(words), 4)}, with spaces between "
            f"them. To score spans, pass {option('task', 'spans')}. To score each sentence as one class, pass "
            f"{option('task', 'multiclass')}."
        )


def check_not_tag_lists(truth: Any, options: Options) -> None:
    """Before counting, since lists of tags may also be no valid sets of labels, which would hide the cause."""
    is_text_matrix = getattr(truth, "ndim", 1) == 2 and str(getattr(truth, "dtype", ""))[:2] in ("<U", "ob")
    if options.task is None and (isinstance(truth, list | tuple) or is_text_matrix):
        rows = [as_list(row) for row in truth[:_SENTENCES_LOOKED_AT] if is_row(row) and getattr(row, "ndim", 1) == 1]
        names = dict(options.names or ())
        labels = {names.get(item, item) for row in rows for item in row if isinstance(item, str | int)}
        if _has_all_three(texts := _texts(labels)):
            raise _unclear(texts, in_lists=True)


def _texts(labels: Iterable[Label]) -> set[str]:
    return {label for label in labels if isinstance(label, str)}


def _spellings(state: State, options: Options) -> set[str]:
    """The classes that are text, or the names of those that are numbers."""
    values = state.vocab["class"]
    if is_text(values) and not (options.names and values[0].lstrip("-").isdecimal()):
        return _texts(set(values.tolist()) - set(options.ignore))
    return {name for _, name in options.names or ()}


def _has_both_ends(labels: Collection[str]) -> bool:
    """Whether some type has a tag for its inside, and another for its beginning or its end."""
    insides = (label for label in labels if label == "I" or (label[:2] == "I-" and split_tag(label)))
    return any(prefix + inside[1:] in labels for inside in insides for prefix in "BEL")


def _has_all_three(labels: Collection[str]) -> bool:
    """This much is telling even beside other labels, such as padding. Bare letters could be the alphabet."""
    return OUTSIDE in labels and _has_both_ends({label for label in labels if len(label) > 1})


def are_tags(labels: Collection[str]) -> bool:
    """Not the cars B-class and S-class, which lack both O and I; nor the blood groups O, A and B."""
    if _has_all_three(labels):
        return True
    if not all(map(split_tag, labels)):
        return False
    if any(len(label) > 1 for label in labels):
        return OUTSIDE in labels or _has_both_ends(labels)
    return {OUTSIDE, "B", "I"} <= set(labels)


def _unclear(labels: Collection[str], *, in_lists: bool) -> InputError:
    sentences = "" if in_lists else f", with {option('cluster')} for each token's sentence"
    flatten = "flatten the lists and " if in_lists else ""
    sets = f" If each list is a set of labels, pass {option('task', 'multilabel')}." if in_lists else ""
    return InputError(
        f"The labels {listed(sorted(labels), 4)} look like the tags of spans, and scoring them one by one gives a far "
        f"higher F1 than scoring whole spans. To score spans, pass {option('task', 'spans')}{sentences}. To score each "
        f"token, {flatten}pass {option('task', 'multiclass')}.{sets}"
    )
