"""Which columns hold the truth and the predictions: a guess from the names, checked against the values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from offdiag.errors import InputError, listed, quoted
from offdiag.files.fields import (
    Field,
    as_field,
    columns_of,
    described,
    is_fractional,
    is_indicator,
    look_up,
    role_family,
    spellings,
)
from offdiag.files.names import same_name, without_role, words
from offdiag.files.score_roles import FoundScores, find_scores, holds_vectors
from offdiag.files.table import Column, Table
from offdiag.inputs.batch import Outputs
from offdiag.inputs.options import Options

# `correct_prediction` says whether the prediction was right, not what it was.
_VERDICTS = {"correct", "correctly", "incorrect", "wrong", "error", "ok"}


@dataclass(frozen=True)
class Roles:
    truth: Field
    pred: Field | None
    found: FoundScores
    # Whether the user named the scores.
    scores_named: bool


def find_roles(
    table: Table, truth_table: Table, truth: Any, given: Outputs, reserved: Sequence[Column], options: Options
) -> Roles:
    """The roles for one model. `reserved` columns, such as ids and weights, play no other part."""
    named_scores = look_up(given.scores, [table])
    # A mapping says which class even a lone column speaks for.
    keyed = isinstance(given.scores, Mapping)
    scores = None if given.scores is None else named_scores if keyed else as_field(named_scores)
    named_pred = _labelled(look_up(given.pred, [table])) if given.pred is not None else None
    named_truth = _labelled(look_up(truth, [truth_table])) if truth is not None else None
    taken = {*reserved, *columns_of(scores), *columns_of(named_pred), *columns_of(named_truth)}
    free, truth_free = ([c for c in t.columns if c not in taken and not is_index(c, t)] for t in (table, truth_table))
    apart = table is not truth_table
    truths = [named_truth] if named_truth else truth_candidates(truth_free, free if apart else None)
    if not truths:
        raise _not_found("the truth", truth_table, "--truth COLUMN" + ", or give --truth-file FILE" * (not apart))
    seeks_pred = named_pred is None and (scores is None or given.kind == "confidence")
    preds = [named_pred] if named_pred else _pred_candidates(free, truths, apart) if seeks_pred else []
    true, pred = _choose(truths, preds, table)
    _check_values(true, pred, options)
    found = FoundScores(scores, given.kind)
    if given.pred is None and scores is None:
        found = find_scores([c for c in free if c not in columns_of(true) + columns_of(pred)], true, pred, options)
        # A threshold asks for predictions that follow from the scores.
        if options.threshold is not None and found.field is not None and found.kind != "confidence":
            pred = None
    if pred is None and (found.field is None or found.kind == "confidence"):
        raise _not_found("predictions", table, "--pred COLUMN, or scores with --proba, --logits or --scores")
    return Roles(true, pred, found, scores is not None)


def is_index(column: Column, table: Table) -> bool:
    """Whether this is the unnamed column of row keys that pandas and R write."""
    if column.named or len(table.columns) < 2 or column.matrix is not None:
        return False
    if any(other.named for other in table.columns):
        return True
    return column.sample[:3] == ["0", "1", "2"] and column is table.columns[0] and _is_counting(column)


def _is_counting(column: Column) -> bool:
    return list(column.sample) == [str(row) for row in range(len(column.sample))]


def _labelled(found: dict[str, Column]) -> Field:
    bare = {without_role(key) if key == column.name else key: column for key, column in found.items()}
    return as_field(bare if len(bare) == len(found) else found)


def _not_found(what: str, table: Table, remedy: str) -> InputError:
    columns = [
        f"{quoted(column.name) if column.named else column.name} (such as {listed(column.sample[:1])})"
        for column in table.columns[:10]
    ]
    more = f" and {len(table.columns) - 10:,} more" if len(table.columns) > 10 else ""
    return InputError(
        f"No column of {table.name} is clearly {what}. Its columns are {', '.join(columns)}{more}. "
        f"Name one with {remedy}."
    )


def _with_role(columns: Sequence[Column], role: str, *, bare: bool) -> list[Column]:
    return [column for column in columns if column.role.role == role and bare != bool(column.role.rest)]


def _label_columns(columns: Sequence[Column]) -> list[Column]:
    """`label` and its like. `category` or `outcome` beside it is something else."""
    weak = _with_role(columns, "label", bare=True)
    return [c for c in weak if not {"label", "labels", "class", "y"}.isdisjoint(words(c.name))] or weak


def truth_candidates(columns: Sequence[Column], other_file: Sequence[Column] | None) -> list[Field]:
    """What could be the truth, among a file's own columns or in a file apart from the predictions."""
    strong, weak = _with_role(columns, "truth", bare=True), _label_columns(columns)
    outputs = [c for c in columns if c.role.role not in (None, "truth", "label", "id")]
    if strong:
        # `label` may be the name that goes with the number in `target`.
        return [*strong, *(c for c in weak if outputs and _equivalent(c, strong[0]))]
    indicators = [column for column in columns if is_indicator(column)]
    if wide := role_family(indicators, ("truth",)) or ({} if weak else role_family(indicators, ("label",))):
        return [wide]
    loose = [column for column in _with_role(columns, "truth", bare=False) if not is_fractional(column)]
    if weak or loose:
        return list(loose if loose and not outputs and other_file is None else weak + loose)
    if other_file is None:
        predicted = role_family(columns, ("pred",)) or role_family(columns, ("proba", "scores", "logits"))
        bare = {column.name: column for column in indicators if column.name in predicted}
        if bare and len(bare) == len(predicted):
            return [bare]
        # `species` beside `predicted_species`.
        subjects = {without_role(column.name) for column in _with_role(columns, "pred", bare=False)}
        return [column for column in columns if column.role.role is None and column.name in subjects]
    if len(columns) == 1:
        return [columns[0]]
    theirs = {name for column in other_file for name in (column.name, without_role(column.name))}
    shared = [column for column in columns if column.name in theirs]
    if len(indicators) > 1:
        return [as_field({column.name: column for column in indicators})]
    return [shared[0]] if len(shared) == 1 else []


def _pred_candidates(columns: Sequence[Column], truths: Sequence[Field], apart: bool) -> list[Field]:
    truth = truths[0]
    own = [column for each in truths for column in columns_of(each)]
    fractions = any(map(is_fractional, own))
    labels = [c for c in columns if c not in own and not holds_vectors(c) and (fractions or not is_fractional(c))]
    bare = _with_role(labels, "pred", bare=True)
    if bare and isinstance(truth, Column):
        return list(bare)
    indicators = [column for column in labels if is_indicator(column)]
    if not isinstance(truth, Column) or truth.matrix is not None:
        if wide := role_family(indicators, ("pred",)):
            return [wide]
        if apart and len(indicators) > 1 and not any(map(is_fractional, columns)):
            return [as_field({column.name: column for column in indicators})]
    qualified = [c for c in _with_role(labels, "pred", bare=False) if _VERDICTS.isdisjoint(c.role.rest)]
    if loose := bare or [c for c in qualified if any(_overlap(t, c) for t in truths)]:
        return list(loose)
    if apart:
        return _pred_in_own_file(columns, labels, own)
    # `label` beside a stronger name is the prediction, unless it merely repeats the truth.
    return [
        column
        for column in _label_columns(labels)
        if isinstance(truth, Column) and _overlap(truth, column) and spellings(column) != spellings(truth)
    ]


def _pred_in_own_file(columns: Sequence[Column], labels: Sequence[Column], truths: Sequence[Column]) -> list[Field]:
    """With the truth in another file, predictions go by any name, even the truth's."""
    if len(columns) == 1:
        return list(labels)
    scored = [column.role.role for column in columns if column not in labels]
    weak, strong = _label_columns(labels), _with_role(labels, "truth", bare=True)
    alike = [c for c in labels if any(c.named and same_name(c.name, truth.name) for truth in truths)]
    rest = [column for column in labels if column.role.role in (None, "label")] if len(columns) == 2 else []
    found = weak if strong and weak else alike or weak or rest
    if not scored:
        return list(found)
    # Beside scores, such a column may be a copy of the truth, which would score as perfect.
    copies = [c for c in found if any(spellings(c) == spellings(truth) for truth in truths)]
    return [] if "pred" in scored else [c for c in found if c not in copies and c not in strong]


def _overlap(truth: Field, pred: Field) -> bool:
    if not isinstance(truth, Column) or not isinstance(pred, Column):
        return True
    return not (set(spellings(truth)) - {""}).isdisjoint(spellings(pred))


def _equivalent(one: Field | None, other: Field | None) -> bool:
    """Whether two columns say the same thing: identical, or a number and a name for each class."""
    if not isinstance(one, Column) or not isinstance(other, Column):
        return one is other
    ours, theirs = spellings(one), spellings(other)
    if ours == theirs:
        return True
    paired = len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
    return paired and not _overlap(one, other)


def _choose(truths: Sequence[Field], preds: Sequence[Field], table: Table) -> tuple[Field, Field | None]:
    pairs: list[tuple[Field, Field | None]] = [*product(truths, preds)] or [(each, None) for each in truths]
    pairs = [(truth, pred) for truth, pred in pairs if pred is None or _overlap(truth, pred)] or pairs
    pairs = [(truth, pred) for truth, pred in pairs if _rest(truth) == _rest(pred) != ()] or pairs
    for side, what, flag in ((0, "the truth", "--truth"), (1, "the prediction", "--pred")):
        rivals: list[Any] = list({id(pair[side]): pair[side] for pair in pairs}.values())
        if not all(_equivalent(rivals[0], rival) for rival in rivals[1:]):
            shown = ", ".join(map(described, rivals[:8]))
            raise InputError(f"For {table.name}, several columns could be {what}: {shown}. Choose with {flag}.")
    # Names read better than numbers, but score columns in order follow the numbers.
    by_number = any(holds_vectors(c) or (c.role.rest[-1:] or "x")[0].isdigit() for c in table.columns)
    return min(pairs, key=lambda pair: (columns_of(pair[0])[0].numbers is None) == by_number)


def _rest(field: Field | None) -> tuple[str, ...]:
    return field.role.rest if isinstance(field, Column) else ()


def _check_values(truth: Field, pred: Field | None, options: Options) -> None:
    if set(columns_of(truth)) & set(columns_of(pred)):
        raise InputError(f"{described(truth)} is named as both the truth and the prediction.")
    if isinstance(truth, Column) and is_fractional(truth) and options.labels is None:
        known = set(spellings(truth))
        said = spellings(pred) if isinstance(pred, Column) else []
        if len(known) > 100 or sum(label in known for label in said) <= len(said) / 2:
            raise InputError(
                f"The truth, {described(truth)}, holds numbers such as {listed(truth.filled[:3])}. That looks like "
                "regression or scores, and offdiag evaluates classes. If these are classes, list them in --labels."
            )
