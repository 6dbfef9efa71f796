"""Which columns hold scores, and of what kind, where the user has named none."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.files import cells
from offdiag.files.fields import Field, columns_of, described, family, is_fractional, role_family, spellings
from offdiag.files.names import loosely, parse_name, without_role
from offdiag.files.table import Column
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.options import Options

_SCORE_ROLES = ("proba", "logits", "scores", "confidence")
_PREFERENCE = ("proba", "logits", "confidence", "scores")
_OF_THE_WINNER = {"pred", "predicted", "prediction", "max", "top", "1", "best"}
_SIGNS = {"neg": "0", "negative": "0", "no": "0", "pos": "1", "positive": "1", "yes": "1"}
_FLAGS = "--proba, --logits, --scores or --confidence"


@dataclass(frozen=True)
class FoundScores:
    field: Field | None = None
    kind: ScoreKind | None = None
    note: str | None = None


def holds_vectors(column: Column) -> bool:
    """Whether each cell is a list of scores, or an object from classes to scores."""
    if column.matrix is not None:
        return bool((column.matrix[:100] % 1).any()) if column.matrix.dtype.kind == "f" else False
    rows = _vectors(column)
    return rows is not None and rows.shape[1] > 1 and bool(np.nan_to_num(rows % 1).any())


def score_width(column: Column) -> int:
    """How many scores each cell holds."""
    if column.matrix is not None:
        return int(column.matrix.shape[1])
    text = next(iter(column.filled), "")
    return max(len(cells.entries(text) or cells.items(text)), 1) if cells.is_list(text) else 1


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


def find_scores(columns: Sequence[Column], truth: Field, pred: Field | None, options: Options) -> FoundScores:
    """Scores that are clearly the model's. Doubtful ones are an error, or a note if there are predictions."""
    single_label = isinstance(truth, Column) and truth.matrix is None and options.task != "multilabel"
    single_label = single_label and not any(map(cells.is_list, columns_of(truth)[0].filled[:1]))
    classes = set(truth) if isinstance(truth, dict) else {*_labels_in(truth), *_labels_in(pred)}
    matrices: list[Field] = [column for column in columns if holds_vectors(column) and _may_score(column, pred)]
    matrices += _families(columns, classes, single_label, pred is None)
    found = [FoundScores(field, _matrix_kind(field, single_label)) for field in matrices]
    if not any(each.kind for each in found) and isinstance(truth, Column):
        used = {column for field in matrices for column in columns_of(field)}
        singles = [c for c in columns if c not in used and c.numbers and (_may_score(c, pred) or len(columns) == 1)]
        singles = [column for column in singles if column.role.role in _SCORE_ROLES or is_fractional(column)]
        singles = [c for c in singles if pred is None or c.role.role in (*_SCORE_ROLES, "pred")]
        found += [FoundScores(column, _column_kind(column, classes, pred, options)) for column in singles]
    if not found:
        return FoundScores()
    best = next((same for kind in _PREFERENCE if (same := [each for each in found if each.kind == kind])), [])
    if len(best) == 1:
        return best[0]
    shown = "; ".join(described(each.field) for each in (best or found)[:4] if each.field)
    if pred is not None:
        return FoundScores(note=f"Not used: {shown}. To count such scores, say what they are with {_FLAGS}.")
    if best:
        raise InputError(f"Several columns could be the scores: {shown}. Choose with --{best[0].kind}.")
    raise InputError(
        f"The numbers in {shown} are neither labels nor clearly the probabilities of the classes. Name the "
        "scores with --proba, --logits or --scores. If this is regression: offdiag evaluates only classifiers."
    )


def _labels_in(field: Field | None) -> set[str]:
    if not isinstance(field, Column) or field.matrix is not None:
        return set()
    found = set(spellings(field)) - {""}
    lists = [text for text in set(field.filled) if cells.is_list(text)]
    return {item for text in lists for item in cells.items(text)} if lists else found


def _may_score(column: Column, pred: Field | None) -> bool:
    """By its name. An embedding beside the predictions is no score."""
    anonymous = not column.named or column.name in ("values", "p", "output", "outputs")
    return column.role.role in (*_SCORE_ROLES, "pred") or (anonymous and pred is None)


def _families(columns: Sequence[Column], classes: set[str], single_label: bool, needed: bool) -> Iterator[Field]:
    """Sets of columns with one for each class: bare, or with a prefix or suffix."""
    numeric = [column for column in columns if column.numbers]
    classes = set(map(loosely, classes))
    affixes = Counter(affix for column in numeric if column.named for affix in _affixes(column.name, classes))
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


def _affixes(name: str, classes: set[str]) -> set[tuple[str, str]]:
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
    return not (np.abs(matrix.sum(axis=1) - 1) > min(0.1, max(0.02, 0.005 * matrix.shape[1]))).any()


def _matrix_kind(field: Field, single_label: bool) -> ScoreKind | None:
    roles = {column.role.role for column in columns_of(field)}
    matrix = _matrix(field)
    if roles == {"logits"}:
        return "logits"
    if not ((matrix < 0) | (matrix > 1 + 1e-6)).any() and (not single_label or _sums_to_one(matrix)):
        return "proba"
    return "scores" if roles == {"scores"} else None


def _column_kind(column: Column, classes: set[str], pred: Field | None, options: Options) -> ScoreKind | None:
    """One column may be the positive class's probability, a margin, or the winner's confidence."""
    values, role = np.array(column.numbers), column.role.role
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
    if not isinstance(pred, Column):
        # `True_probability` may be the chance of the class True, or of whichever class is true.
        unclear = "true" in column.name.lower() and not all(each in ("0", "1") for each in classes)
        # In `label,score` with no score below a half, the label is the model's and the score its confidence.
        unclear = unclear or (role == "scores" and share and len(values) > 5 and not (values < 0.5).any())
        return "confidence" if role == "confidence" else None if unclear else kind
    said = np.array(spellings(pred), object)[: len(values)]
    known = ~np.isnan(values) & (said != "")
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
