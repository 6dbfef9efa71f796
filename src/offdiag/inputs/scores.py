"""Checks scores, finds the class that each column speaks for, and derives predictions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, RowError, called, listed, option, quoted, worded
from offdiag.inputs.assumptions import ASSUMED_COLUMNS, UNNAMED_COLUMNS
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.coding import plain_label
from offdiag.inputs.containers import as_numbers, is_default_index, unwrap
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import loosely, mark_strength
from offdiag.kernels.threads import row_blocks, spread_out


@dataclass(frozen=True)
class Scores:
    """A private, checked copy of one model's scores: float32 or float64, one column or a matrix."""

    kind: ScoreKind
    values: Array
    names: tuple[Label, ...] | None
    # For a matrix, found while each block was in the cache: each row's best column, and its sum.
    best: Array | None = None
    totals: Array | None = None
    # Whether it is a pandas frame made from a bare matrix. Its columns may be classes, or only positions.
    numbered: bool = False
    has_nan: bool = False
    # What messages call them.
    what: str = ""
    # Whether the user wrote the names as classes, in a mapping. A column's own name is only a hint.
    stated: bool = False


class ColumnByName(dict[str, Any]):
    """A lone column under the name that it has in its table."""


def for_class(kind: str, label: Label) -> str:
    """How the caller says which class a lone column of scores speaks for."""
    return worded(f"{kind}={{{quoted(label)}: column}}", option(kind, f"{label}=COLUMN"))


def names_class(column: Any, label: Label) -> bool:
    """Whether a lone column is named for the class, as "fraud" and "prob_0" are, and "p_not_fraud" is not."""
    prefix = r"[\W_]*((y|is|p|pr|prob|proba|probability|score|logit|pred|predicted|class|of)[\W_]*)"
    pattern = rf"{prefix}{'*' if isinstance(label, str) else '+'}(?<!-){re.escape(str(label))}\W?"
    return isinstance(column, str) and (
        column == str(label) or bool(re.fullmatch(pattern, column[:200], re.IGNORECASE))
    )


def names_negative_class(column: Any) -> bool:
    """The one case in which the name of a bare column counts: it is the opposite of what is assumed."""
    return any(names_class(column, label) for label in (0, False, -1))


def read_scores(given: Any, kind: ScoreKind, what: str) -> Scores:
    column = unwrap(given, kind)
    names = tuple(plain_label(name, kind) for name in column) if isinstance(column, dict) else None
    source = as_numbers(column, kind)
    numbered = names is not None and is_default_index(getattr(given, "columns", None))
    if source.ndim == 1 and names_negative_class(getattr(column, "name", None)):
        names = (column.name,)
    if source.ndim > 2 or (source.ndim == 2 and (kind == "confidence" or not source.shape[1])):
        wanted = "one number a row" if kind == "confidence" else "one column, or one column for each class"
        raise InputError(f"{kind} has shape {source.shape}. It must have {wanted}.")
    if source.dtype.kind in "iu" and source.size and max(int(source.max()), -int(source.min())) > 2**53:
        raise InputError(f"{kind} holds integers above 2**53, which would collapse into ties. Pass their ranks.")
    values: Array = np.empty(
        source.shape, np.float32 if source.dtype.kind == "f" and source.itemsize <= 4 else np.float64
    )
    matrix = values.ndim == 2
    best = np.empty(len(values), np.intp) if matrix else None
    totals: Array | None = np.empty(len(values), values.dtype) if matrix and kind == "proba" else None

    def copy(block: slice) -> tuple[float, float]:
        values[block] = source[block]
        if best is not None:
            values[block].argmax(axis=1, out=best[block])
        if totals is not None:
            np.einsum("ij->i", values[block], out=totals[block])
        return values[block].min(), values[block].max()

    blocks = row_blocks(len(values), values.shape[1] if matrix else 1, 1 << 17)
    ranges = np.array(spread_out(copy, blocks, values.size))
    if len(ranges):
        _check_range(values, kind, what, ranges.min(), ranges.max())
    stated = isinstance(given, Mapping) and not isinstance(given, ColumnByName)
    return Scores(kind, values, names, best, totals, numbered, bool(np.isnan(ranges).any()), what, stated)


def _check_range(values: Array, kind: ScoreKind, what: str, low: float, high: float) -> None:
    def refusal(wrong: Array, remedy: str) -> RowError:
        return RowError(what, f"holds {quoted(values[wrong][0])}", np.argwhere(wrong)[0][0], remedy)

    # A float32 softmax can overshoot 1 by a rounding error.
    suspect = kind in ("proba", "confidence") and not 0 <= low <= high <= 1 + 1e-6
    if suspect and (outside := (values < 0) | (values > 1 + 1e-6)).any():
        remedy = f"Pass raw model outputs as {option('logits')}, and values that only rank as {option('scores')}."
        if kind == "confidence":
            # Those two speak of a class, and a confidence of the prediction, so they would misread it.
            remedy = "Divide a percentage by 100, and take the exponential of a log-probability."
        raise refusal(outside, f", which is outside [0, 1]. {remedy}")
    if kind == "logits" and values.ndim == 2 and not (np.isfinite(low) and np.isfinite(high)):
        peaks = values.max(axis=1, keepdims=True)
        if (endless := np.isinf(peaks) & (values == peaks)).any():
            raise refusal(endless, ", so that row has no probabilities. Its largest must be finite.")


def missing_rows(scores: Scores) -> Array | None:
    """The rows with a NaN, if there are any."""
    if not scores.has_nan:
        return None
    # argmax stops at a NaN, so the best column shows whether a row has one.
    values = scores.values if scores.best is None else scores.values[np.arange(len(scores.best)), scores.best]
    return np.isnan(values)


def sum_tolerance(columns: int) -> float:
    """How far from 1 a row of probabilities may add up, after rounding to two decimals."""
    return min(0.1, max(0.02, 0.005 * columns))


def looks_like_probabilities(logits: Array) -> bool:
    """Logits have no bounds, so they do not keep to [0, 1] and also fill it, or add up to 1 in every row."""
    if not logits.size or logits[:3].min() < 0 or not 0 <= logits.min() <= logits.max() <= 1 + 1e-6:
        return False
    fill_it = logits.size >= 50 and logits.min() < 0.1 and logits.max() > 0.9
    return bool((fill_it or _add_up(logits)) and (logits % 1).any())


def _add_up(values: Array) -> bool:
    is_matrix = values.ndim == 2 and values.shape[1] > 1
    return is_matrix and bool((np.abs(values.sum(axis=1) - 1) <= sum_tolerance(values.shape[1])).all())


def check_not_probabilities(logits: Array) -> None:
    if len(logits) >= 3 and looks_like_probabilities(logits):
        sums = " and add up to 1 in each row" * _add_up(logits)
        raise InputError(
            f"The values of {called('logits')} all lie between 0 and 1{sums}, "
            f"so they are probabilities. Pass them as {option('proba')}."
        )


def check_sums(scores: Scores) -> None:
    """Each row of single-label probabilities must add up to 1."""
    if scores.totals is None:
        return
    wrong = np.abs(scores.totals - 1) > sum_tolerance(scores.values.shape[1])
    if wrong.any():
        row = int(wrong.argmax())
        raise RowError(
            scores.what,
            f"adds up to {scores.totals[row]:.4g}",
            row,
            ", not 1. Pass every class's column; or use "
            f"{option('scores')} for values that only rank; or {option('task', 'multilabel')} if a row can have "
            "several labels.",
        )


def match_names(
    names: Sequence[Label], seen: Sequence[Label], options: Options, *, partly: bool = False
) -> tuple[Label, ...] | None:
    """The class of each named column, if the names, less any shared prefix and suffix, cover those seen.

    With `partly`, covering one will do.
    """
    known = options.labels or seen

    def cover(found: Sequence[Label]) -> bool:
        return not set(known).isdisjoint(found) if partly else set(known) <= set(found)

    if not partly and cover(names):
        return tuple(names)
    spelt = {text: label for label, text in options.names or ()} | {str(label): label for label in known}
    # A header may differ from its class in letter case, unless that is all that tells two classes apart.
    roughly = {loosely(label): label for label in known}
    roughly = roughly if len(roughly) == len(known) else {}
    numeric = bool(known) and not isinstance(known[0], str)
    for cores in _cores([str(name) for name in names]):
        unknown = [_as_number(core) if numeric else roughly.get(loosely(core), core) for core in cores]
        found = [spelt.get(core, guess) for core, guess in zip(cores, unknown, strict=True)]
        if None not in found and len(set(found)) == len(found) and cover(found):
            return tuple(found)
    return None


def _cores(names: list[str]) -> Iterator[list[str]]:
    """The names with ever more of their shared prefix and suffix removed."""
    starts, ends = _cuts(names), _cuts([name[::-1] for name in names])
    for start, end in sorted(((start, end) for start in starts for end in ends), key=sum):
        yield [name[start : len(name) - end] for name in names]


def _cuts(names: list[str]) -> list[int]:
    """The lengths of the prefixes that all names share, but none that would cut a number in two."""
    shared = list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False)))
    whole = (at for at in range(1, len(shared) + 1) if not any(name[at - 1 : at + 1].isdecimal() for name in names))
    return [0, *whole][:40]


def _as_number(text: str) -> Label:
    if re.fullmatch(r"-?\d+(\.0)?", text):
        return int(text.removesuffix(".0"))
    return {"true": True, "false": False}.get(text.lower())


def matrix_classes(
    scores: Scores, seen: Sequence[Label], options: Options, *, single_label: bool, streaming: bool
) -> tuple[tuple[Label, ...], set[str]]:
    """The class of each column, and the assumptions in that."""
    width = scores.values.shape[1]
    counted = [label for label in seen if label not in options.ignore]
    numbered = scores.names is not None and (
        scores.numbered or all(name == f"column_{at}" for at, name in enumerate(scores.names))
    )
    if scores.names is not None and not numbered:
        if matched := match_names(scores.names, counted, options):
            return matched, set()
        # Probabilities that add up to 1 show that the model knows no other class.
        may_lack = scores.kind == "proba" and single_label and options.bins is None
        may_lack &= scores.names != tuple(range(width))
        if may_lack and (matched := match_names(scores.names, counted, options, partly=True)):
            return matched, set()
        # The names 0, 1, 2... may be only positions.
        if scores.names != tuple(range(width)):
            raise InputError(
                f"The columns of {scores.kind} ({listed(scores.names)}) do not name every class "
                f"({listed(options.labels or counted)}). Rename them, give each label its column's name with "
                f"{option('names')}, or pass a bare array with {option('labels')}."
            )
    order, numbers = tuple(options.labels or counted), tuple(range(width))
    if numbered and order != numbers and set(order) == set(numbers):
        raise InputError(
            f"The columns of {scores.kind} are numbered from 0, and labels puts those classes in another order. "
            f"Pass .to_numpy() if the columns follow labels, or a dict from each class to its column."
        )
    if len(order) == width:
        return order, {UNNAMED_COLUMNS}
    if not options.labels and set(counted) <= set(numbers):
        # An ignored label may be padding, so it owns a column only if it is that column's number.
        complete = set(numbers) <= {*counted, *options.ignore}
        if complete or streaming:
            return numbers, {UNNAMED_COLUMNS} if complete else {UNNAMED_COLUMNS, ASSUMED_COLUMNS}
    raise columns_do_not_fit(scores.kind, width, order)


def columns_do_not_fit(kind: str, width: int, classes: Sequence[Label]) -> InputError:
    return InputError(
        f"{kind} has {width} columns, but there are {len(classes)} classes ({listed(classes)}). "
        f"Pass {option('labels')} with the class of each column, in order.{_ignoring(classes, width)}"
    )


def _ignoring(classes: Sequence[Label], most: int) -> str:
    """Advice for where there are too many classes, and one may be padding."""
    marks = [label for label in classes if mark_strength(label, classes)] if most < len(classes) < 1000 else []
    return f" If {quoted(marks[0])} marks rows with no label, pass {option('ignore', marks[0])}." if marks else ""


def default_positive(classes: Sequence[Label]) -> Label:
    """1, where the classes are 0 and 1, False and True, or -1 and 1."""
    if classes and all(isinstance(label, bool) for label in classes):
        return True
    return 1 if set(classes) <= {0, 1} or set(classes) <= {-1, 1} else None


def positive_class(classes: Sequence[Label], options: Options, needed_by: str) -> Label:
    if len(classes) > 2:
        raise InputError(
            f"{needed_by} suits two classes, but there are {len(classes)} ({listed(classes)}). Pass one score "
            f"column for each class, or {option('confidence')} if this is the probability of the predicted class."
            + _ignoring(classes, 2)
        )
    positive = default_positive(classes) if options.positive is None else options.positive
    if positive is None:
        raise InputError(
            f"{needed_by} speaks for one class, and the labels ({listed(classes)}) do not say which. "
            f"Say which, as in {option('positive', classes[-1])}."
        )
    return positive


def cuts_for(scores: Scores, classes: Sequence[Label], options: Options) -> Array | None:
    """The threshold for each column, in the scores' own precision; None where there is no natural one."""
    cuts: Any = options.threshold
    if cuts is None:
        cuts = {"proba": 0.5, "logits": 0.0}.get(scores.kind)
        if cuts is None:
            return None
    if isinstance(cuts, tuple) and cuts and isinstance(cuts[0], tuple):
        by_label = dict(cuts)
        if set(by_label) != set(classes):
            raise InputError(
                f"{called('threshold')} names {listed(by_label)}, but the labels are {listed(classes)}. In a "
                "comparison, it may name the models instead."
            )
        cuts = [by_label[label] for label in classes]
    if np.ndim(cuts) and len(cuts) != len(classes):
        raise InputError(f"threshold has {len(cuts)} values, but {len(classes)} are needed: one for each label.")
    if scores.kind == "proba" and (np.isfinite(cuts) & (np.abs(np.subtract(cuts, 0.5)) > 0.5 + 1e-6)).any():
        raise InputError(f"threshold is {quoted(options.threshold)}, but probabilities lie between 0 and 1.")
    with np.errstate(over="ignore"):
        return np.asarray(cuts).astype(scores.values.dtype)


def log_odds(logits: Array) -> Array:
    """Each class's log-odds against the rest. They rank as its probabilities do, but never round to a tie."""
    if logits.shape[1] == 2:
        margin = logits[:, 1] - logits[:, 0]
        return np.stack([-margin, margin], axis=1)
    out = np.empty(logits.shape)
    for block in row_blocks(*logits.shape):
        values = logits[block].astype(np.float64)
        top = np.arange(len(values)), values.argmax(axis=1)
        values -= values[top][:, None]
        weights = np.exp(values)
        with np.errstate(divide="ignore"):
            out[block] = values - np.log(weights.sum(axis=1, keepdims=True) - weights)
        # For the top class that subtraction cancels, so its rivals are summed apart.
        values[top] = -np.inf
        out[block][top] = -np.logaddexp.reduce(values, axis=1)
    return out
