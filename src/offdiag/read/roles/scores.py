"""Which columns hold scores, and of what kind, where the user has named none."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, option
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.options import Options
from offdiag.inputs.scores import sum_tolerance
from offdiag.inputs.spelling import loosely
from offdiag.kernels.threads import row_blocks
from offdiag.read import cells
from offdiag.read.fields import Field, columns_of, described, family, is_fractional, labels_in, role_family, spelt
from offdiag.read.names import parse_name, without_role
from offdiag.read.source import Column
from offdiag.read.survey import Extremes, Survey

_SCORE_ROLES = ("proba", "logits", "scores", "confidence")
_PREFERENCE = ("proba", "logits", "confidence", "scores")
_OF_THE_WINNER = {"pred", "predicted", "prediction", "max", "top", "1", "best"}
_SIGNS = {"neg": "0", "negative": "0", "no": "0", "pos": "1", "positive": "1", "yes": "1"}
# More columns than this are judged by their first rows, and then checked as they are counted.
_MOST_SURVEYED = 200


@dataclass(frozen=True)
class FoundScores:
    field: Field | None = None
    kind: ScoreKind | None = None
    note: str | None = None


def holds_vectors(column: Column) -> bool:
    """Whether each cell is a list of scores, or an object from classes to scores."""
    if column.matrix is not None:
        blocks = row_blocks(*column.matrix.shape) if column.matrix.dtype.kind == "f" else []
        return any(np.nan_to_num(column.matrix[block] % 1).any() for block in blocks)
    # By its name an embedding is no score, and it could be too large to fetch.
    rows = _vectors(column) if _may_score(column, None) else None
    if rows is None or rows.shape[1] < 2:
        return False
    # A sure model's probabilities are all 0 and 1 in the first rows of a sorted file.
    return column.role.role in _SCORE_ROLES or bool(np.nan_to_num(rows % 1).any())


def _vectors(column: Column) -> Array | None:
    if column.matrix is not None:
        return np.asarray(column.matrix[:100], float)
    rows = []
    for text in column.filled[:20]:
        if not cells.is_list(text):
            return None
        try:
            parts = (cells.entries(text) or {}).values() or cells.items(text)
        except InputError:
            return None
        rows.append([cells.number(part) for part in parts])
    if not rows or len(set(map(len, rows))) > 1 or any(None in row for row in rows):
        return None
    return np.asarray(np.nan_to_num(np.array(rows), posinf=0, neginf=0))


def find_scores(
    columns: Sequence[Column], truth: Field, pred: Field | None, options: Options, survey: Survey | None
) -> FoundScores:
    """Scores that are clearly the model's. Doubtful ones are an error, or a note if there are predictions."""
    true = columns_of(truth)[0]
    holds_lists = true.storage == "list" or any(map(cells.is_list, true.filled[:1]))
    single_label = isinstance(truth, Column) and not holds_lists and options.task != "multilabel"
    classes = set(map(str, truth)) if isinstance(truth, dict) else _labels_in(truth) | _labels_in(pred)
    numeric = [c for c in columns if c.storage in ("text", "number") and (c.numbers or not c.filled)]
    lone = [c for c in numeric if _may_score(c, pred) or (len(columns) == 1 and pred is None)]
    extremes = _extremes(numeric, lone, pred if isinstance(pred, Column) else true, survey)
    matrices: list[Field] = [column for column in columns if _may_score(column, pred) and holds_vectors(column)]
    matrices += _families([c for c in numeric if c.numbers], classes, single_label, pred is None)
    found = [FoundScores(field, _matrix_kind(field, single_label)) for field in matrices]
    if not any(each.kind for each in found) and isinstance(truth, Column):
        used = set(columns_of(*matrices))
        for column in (each for each in lone if each in extremes and each not in used):
            if column.role.role in _SCORE_ROLES or column.has_fractions or is_fractional(column):
                kind = _column_kind(column, extremes[column], classes, isinstance(pred, Column), options)
                found.append(FoundScores(column, kind))
    if not found:
        return FoundScores()
    best = next((same for kind in _PREFERENCE if (same := [each for each in found if each.kind == kind])), [])
    if len(best) == 1:
        return best[0]
    shown = "; ".join(described(each.field) for each in (best or found)[:4] if each.field)
    if pred is not None:
        kinds = f"{option('proba')}, {option('logits')}, {option('scores')} or {option('confidence')}"
        return FoundScores(note=f"Not used: {shown}. To count such scores, say what they are with {kinds}.")
    if best:
        raise InputError(f"Several columns could be the scores: {shown}. Choose with {option(str(best[0].kind))}.")
    answers = f" If they are answers, and some are no class, name them with {option('y_pred')}." * bool(options.unknown)
    raise InputError(
        f"The numbers in {shown} are neither labels nor clearly the probabilities of the classes.{answers} Name any "
        f"scores with {option('proba')}, {option('logits')} or {option('scores')}. If this is regression: offdiag "
        "evaluates only classifiers."
    )


def _extremes(
    numeric: list[Column], lone: list[Column], labels: Column, survey: Survey | None
) -> dict[Column, Extremes]:
    """Of each lone column that may hold scores: from all the rows if there is a survey, else from the head."""
    # Among the first rows of a sorted file, probabilities may all be 0.0 or 1.0.
    undecided = [
        c for c in numeric if "." in "".join(c.filled) and set(filter(math.isfinite, c.numbers or ())) <= {0, 1}
    ]
    measured = lone + [c for c in undecided if c not in lone]
    if (
        survey is not None
        and labels.storage != "list"
        and len(lone) <= _MOST_SURVEYED
        and survey.sees_more_than(labels)
    ):
        return survey.extremes(measured[:_MOST_SURVEYED], labels)
    said = np.array(list(map(spelt, labels.head)), object)
    found = {}
    for column in (each for each in lone if each.numbers):
        values = np.array(column.numbers)[: len(said)]
        found[column] = Extremes(values[~np.isnan(values)], said[: len(values)][~np.isnan(values)])
    return found


def _labels_in(field: Field | None) -> set[str]:
    if not isinstance(field, Column) or field.matrix is not None:
        return set()
    lists = [text for text in map(cells.plain, set(field.surveyed or field.head)) if cells.is_list(text)]
    return {item for text in lists for item in cells.items(text)} if lists else labels_in(field)


def _may_score(column: Column, pred: Field | None) -> bool:
    """By its name. An embedding beside the predictions is no score."""
    anonymous = not column.named or column.name in ("values", "p", "output", "outputs")
    return column.role.role in (*_SCORE_ROLES, "pred") or (anonymous and pred is None)


def _families(numeric: Sequence[Column], classes: set[str], single_label: bool, needed: bool) -> Iterator[Field]:
    """Sets of columns with one for each class: bare, or with a prefix or suffix."""
    classes = set(map(loosely, classes))
    affixes = Counter(affix for column in numeric if column.named for affix in affixes_of(column.name, classes))
    seen: list[set[Column]] = []
    for (prefix, suffix), _ in affixes.most_common(8):
        members = family(numeric, prefix, suffix)
        if not prefix + suffix and not (single_label and _sums_to_one(_matrix(members))):
            # Bare names stand among other columns, and the sample may not show every class.
            shares = {key: c for key, c in members.items() if loosely(key) in classes or _is_share(c)}
            known = {key: column for key, column in members.items() if loosely(key) in classes}
            members = shares if single_label and not _sums_to_one(_matrix(known)) else known
        elif not single_label:
            members = {
                key: column for key, column in members.items() if is_fractional(column) or loosely(key) in classes
            }
        named = parse_name(f"{prefix} {suffix}").role in _SCORE_ROLES
        fractional = any(map(is_fractional, members.values()))
        plausible = named or (fractional and (needed or _sums_to_one(_matrix(members))))
        if len(members) > 1 and plausible and not any(set(members.values()) & each for each in seen):
            seen.append(set(members.values()))
            yield members
    if not seen and (by_role := role_family(numeric, ("proba", "logits"))):
        signed = {_SIGNS.get(key.lower(), key): column for key, column in by_role.items()}
        yield signed if len(by_role) == 2 and classes <= signed.keys() == {"0", "1"} else by_role
    elif not seen and needed and len(numeric) > 1 and all(not c.named or c.name.isdigit() for c in numeric):
        yield tuple(numeric)


def affixes_of(name: str, classes: set[str]) -> set[tuple[str, str]]:
    """Each way to read the name as a prefix, a class and a suffix."""
    cuts = {0, len(name)} | {at for run in re.finditer(r"[\W_]|\d+|[A-Z]", name[:80]) for at in run.span()}
    spans = ((start, end) for start in cuts for end in cuts if start < end)
    return {(name[:start], name[end:]) for start, end in spans if loosely(_class_of(name[start:end])) in classes}


def _class_of(text: str) -> str:
    return str(cells.BOOLEANS.get(text.lower(), text))


def _is_share(column: Column) -> bool:
    return column.role.role is None and not any(value < 0 or value > 1 for value in column.numbers or ())


def _matrix(field: Field) -> Array:
    rows = _vectors(field) if isinstance(field, Column) else None
    return np.array([c.numbers or () for c in columns_of(field)], float).T if rows is None else rows


def _sums_to_one(matrix: Array) -> bool:
    if not matrix.size or (np.abs(matrix) > 2).any():
        return False
    return not (np.abs(matrix.sum(axis=1) - 1) > sum_tolerance(matrix.shape[1])).any()


def _matrix_kind(field: Field, single_label: bool) -> ScoreKind | None:
    roles = {column.role.role for column in columns_of(field)}
    matrix = _matrix(field)
    if roles == {"logits"}:
        return "logits"
    if not ((matrix < 0) | (matrix > 1 + 1e-6)).any() and (not single_label or _sums_to_one(matrix)):
        return "proba"
    return "scores" if roles == {"scores"} else None


def _column_kind(
    column: Column, extremes: Extremes, classes: set[str], beside_pred: bool, options: Options
) -> ScoreKind | None:
    """One column may be the positive class's probability, a margin, or the winner's confidence."""
    values, role = extremes.values, column.role.role
    share = not ((values < 0) | (values > 1 + 1e-6)).any()
    kind: ScoreKind | None = "logits" if role == "logits" else "proba" if share else None
    kind = kind or ("scores" if role == "scores" else None)
    speaks_for = _class_of(without_role(column.name))
    if classes <= {"0", "1"}:
        speaks_for = _SIGNS.get(speaks_for.lower(), speaks_for)
    positive = "1" if options.positive is None else _class_of(str(options.positive))
    if options.positive is None and speaks_for in classes and cells.number(speaks_for) is None:
        positive = speaks_for
    if column.role.rest and speaks_for in classes and speaks_for != positive:
        return None
    if not beside_pred:
        # `True_probability` may be the chance of the class True, or of whichever class is true.
        unclear = "true" in column.name.lower() and not all(each in ("0", "1") for each in classes)
        # In `label,score` with no score below a half, the label is the model's and the score its confidence.
        unclear = unclear or (role == "scores" and share and len(column.head) > 5 and not (values < 0.5).any())
        return "confidence" if role == "confidence" else None if unclear else kind
    said, known = extremes.said, extremes.said != ""
    above, below = values[known & (said == positive)], values[known & (said != positive)]
    ranks = len(classes) <= 2 and above.size and below.size and above.min() >= below.max()
    # The winner among K classes has at least 1/K.
    wins = (
        share and _OF_THE_WINNER.issuperset(column.role.rest) and not (values < 1 / max(len(classes), 2) - 0.01).any()
    )
    if role == "confidence" and share and not (ranks and not wins):
        return "confidence"
    if ranks and not wins:
        return kind
    return "confidence" if wins and not ranks and len(set(said)) > 1 and role != "logits" else None
