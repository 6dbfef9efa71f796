"""The columns that could be the truth or the prediction by their names, and the choice among them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

from offdiag.errors import InputError, option
from offdiag.read.fields import (
    Field,
    as_field,
    columns_of,
    described,
    is_copy,
    is_fractional,
    is_indicator,
    is_partly_known,
    label_pairs,
    labels_in,
    role_family,
)
from offdiag.read.names import same_name, without_role, words
from offdiag.read.roles.by_values import holding
from offdiag.read.roles.scores import holds_vectors
from offdiag.read.source import Column, Dataset

# `correct_prediction` says whether the prediction was right, not what it was.
_VERDICTS = {"correct", "correctly", "incorrect", "wrong", "error", "ok"}
# Beside these others, as OpenML saves a run, `correct` is the true class.
_OPENML = {"repeat", "fold", "prediction", "correct"}


def is_openml(columns: Sequence[Column]) -> bool:
    return {column.name for column in columns} >= _OPENML


def is_verdict(column: Column) -> bool:
    """Whether it is named as `correct` and `is_error` are."""
    own = set(words(column.name)) - {"is", "was"}
    return bool(own) and own <= _VERDICTS


def with_role(columns: Sequence[Column], role: str, *, bare: bool) -> list[Column]:
    return [column for column in columns if column.role.role == role and bare != bool(column.role.rest)]


def _label_columns(columns: Sequence[Column]) -> list[Column]:
    """`label` and its like. `category` or `outcome` beside it is something else."""
    weak = with_role(columns, "label", bare=True)
    return [c for c in weak if not {"label", "labels", "class", "y"}.isdisjoint(words(c.name))] or weak


def truth_candidates(columns: Sequence[Column], dataset: Dataset, other_file: Sequence[Column] | None) -> list[Field]:
    """What could be the truth, among a file's own columns or in a file apart from the predictions."""
    strong, weak = with_role(columns, "truth", bare=True), _label_columns(columns)
    outputs = [c for c in columns if c.role.role not in (None, "truth", "label", "id")]
    if strong:
        # `label` may be the name that goes with the number in `target`.
        return [*strong, *(c for c in weak if outputs and _equivalent(c, strong[0]))]
    if is_openml(dataset.columns):
        return [column for column in columns if column.name == "correct"]
    indicators = [column for column in columns if is_indicator(column)]
    partly_known = [column for column in columns if is_partly_known(column)]
    if wide := role_family(partly_known, ("truth",)) or ({} if weak else role_family(partly_known, ("label",))):
        return [wide]
    loose = [column for column in with_role(columns, "truth", bare=False) if not is_fractional(column)]
    if weak or loose:
        return list(loose if loose and not outputs and other_file is None else weak + loose)
    if other_file is None:
        predicted = role_family(columns, ("pred",)) or role_family(columns, ("proba", "scores", "logits"))
        bare = {column.name: column for column in partly_known if column.name in predicted}
        if bare and len(bare) == len(predicted):
            return [bare]
        # `species` beside `predicted_species`.
        subjects = {without_role(column.name) for column in with_role(columns, "pred", bare=False)}
        return [column for column in columns if column.role.role is None and column.name in subjects]
    if len(columns) == 1:
        return [columns[0]]
    theirs = {name for column in other_file if column.named for name in (column.name, without_role(column.name))}
    shared = [column for column in columns if column.named and column.name in theirs]
    matrix = [column for column in partly_known if column in indicators or column in shared]
    if sum(bool(labels_in(column)) for column in matrix) > 1:
        return [as_field({column.name: column for column in matrix})]
    # Of a sentence and a label, the label is what the other file holds too.
    said = [labels_in(column) for column in other_file if column.distinct_share < 1 or len(other_file) == 1]
    alike = [column for column in columns if any(holding(classes, [column], None) for classes in said)]
    return next(([found[0]] for found in (shared, alike) if len(found) == 1), [])


def pred_candidates(columns: Sequence[Column], truths: Sequence[Field], apart: bool) -> list[Field]:
    truth = truths[0]
    own = [column for each in truths for column in columns_of(each)]
    fractions = any(map(is_fractional, own))
    labels = [c for c in columns if c not in own and not holds_vectors(c) and (fractions or not is_fractional(c))]
    bare = with_role(labels, "pred", bare=True)
    if bare and isinstance(truth, Column):
        return list(bare)
    indicators = [column for column in labels if is_indicator(column)]
    if not isinstance(truth, Column) or truth.matrix is not None:
        if wide := role_family(indicators, ("pred",)):
            return [wide]
        if apart and len(indicators) > 1 and not any(map(is_fractional, columns)):
            return [as_field({column.name: column for column in indicators})]
    qualified = [c for c in with_role(labels, "pred", bare=False) if _VERDICTS.isdisjoint(c.role.rest)]
    if loose := bare or [c for c in qualified if any(overlap(t, c) for t in truths)]:
        return list(loose)
    if apart:
        return _pred_in_own_file(columns, labels, own)
    # `label` beside a stronger name is the prediction, unless it merely repeats the truth.
    return [
        column
        for column in _label_columns(labels)
        if isinstance(truth, Column) and overlap(truth, column) and not is_copy(column, truth)
    ]


def _pred_in_own_file(columns: Sequence[Column], labels: Sequence[Column], truths: Sequence[Column]) -> list[Field]:
    """With the truth in another file, predictions go by any name, even the truth's."""
    if len(columns) == 1:
        return list(labels)
    scored = [column.role.role for column in columns if column not in labels]
    weak, strong = _label_columns(labels), with_role(labels, "truth", bare=True)
    alike = [c for c in labels if any(c.named and same_name(c.name, truth.name) for truth in truths)]
    rest = [column for column in labels if column.role.role in (None, "label")] if len(columns) == 2 else []
    if len(rest) == 2:
        rest = holding({label for truth in truths for label in labels_in(truth)}, rest, None) or rest
    found = weak if strong and weak else alike or weak or rest
    if not scored:
        return list(found)
    # Beside scores, such a column may be a copy of the truth, which would score as perfect.
    copies = [c for c in found if any(is_copy(c, truth) for truth in truths)]
    return [] if "pred" in scored else [c for c in found if c not in copies and c not in strong]


def overlap(truth: Field, pred: Field) -> bool:
    if not isinstance(truth, Column) or not isinstance(pred, Column):
        return True
    return not labels_in(truth).isdisjoint(labels_in(pred))


def _equivalent(one: Field | None, other: Field | None) -> bool:
    """Whether two columns say the same thing: identical, or a number and a name for each class."""
    if not isinstance(one, Column) or not isinstance(other, Column):
        return one is other
    pairs = label_pairs(one, other)
    one_to_one = len(pairs) == len({ours for ours, _ in pairs}) == len({theirs for _, theirs in pairs})
    return is_copy(one, other) or (one_to_one and not overlap(one, other))


def choose(truths: Sequence[Field], preds: Sequence[Field], dataset: Dataset) -> tuple[Field, Field | None]:
    pairs: list[tuple[Field, Field | None]] = [*product(truths, preds)] or [(each, None) for each in truths]
    pairs = [(truth, pred) for truth, pred in pairs if pred is None or overlap(truth, pred)] or pairs
    pairs = [(truth, pred) for truth, pred in pairs if _rest(truth) == _rest(pred) != ()] or pairs
    for side, what, name in ((0, "the truth", "y_true"), (1, "the prediction", "y_pred")):
        rivals: list[Any] = list({id(pair[side]): pair[side] for pair in pairs}.values())
        if not all(_equivalent(rivals[0], rival) for rival in rivals[1:]):
            shown = ", ".join(map(described, rivals[:8]))
            raise InputError(
                f"For {dataset.name}, several columns could be {what}: {shown}. Choose with {option(name)}."
            )
    # Names read better than numbers, but score columns in order follow the numbers.
    by_number = any(holds_vectors(c) or (c.role.rest[-1:] or "x")[0].isdigit() for c in dataset.columns)
    return min(pairs, key=lambda pair: (columns_of(pair[0])[0].numbers is None) == by_number)


def _rest(field: Field | None) -> tuple[str, ...]:
    return field.role.rest if isinstance(field, Column) else ()
