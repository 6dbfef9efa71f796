"""Which columns hold the truth and the predictions: a guess from the names, checked against the values."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

from offdiag.errors import InputError, listed, option, quoted
from offdiag.inputs.batch import Batch, Outputs
from offdiag.read.fields import (
    Field,
    NoSuchColumnError,
    as_field,
    columns_of,
    described,
    is_copy,
    is_fractional,
    is_index,
    is_indicator,
    labels_in,
    look_up,
    one_column,
    role_family,
)
from offdiag.read.names import MODEL_WORDS, without_role, words
from offdiag.read.reading import Request
from offdiag.read.roles.by_names import (
    choose,
    is_openml,
    is_verdict,
    overlap,
    pred_candidates,
    truth_candidates,
    with_role,
)
from offdiag.read.roles.by_values import are_text, are_yes_or_no, following, holding
from offdiag.read.roles.scores import FoundScores, find_scores, holds_vectors
from offdiag.read.source import Column, Dataset, Inputs
from offdiag.read.survey import Survey

# These name the truth as often as the prediction, so they count only beside scores that the column follows.
_ANSWERS = {"response", "answer", "output", "decision", "result", "guess"}
# Where the user has said that the predictions are free text, these name it.
_FREE_ANSWERS = {"response", "output", "completion", "generation", "reply"}
# These hold the classes too, and are never the truth.
_OTHER_GUESSES = {"baseline", "second", "runner", "alternative", "previous"}


@dataclass(frozen=True)
class Roles:
    truth: Field
    pred: Field | None
    scores: FoundScores
    # The side that was taken on weak evidence, if one was: "y_true" or "y_pred".
    doubtful: str | None = None
    # Whether that side could be a mere feature, for all that its name and its values show.
    may_be_feature: bool = False


class RoleFinder:
    def __init__(
        self, inputs: Inputs, extras: Batch, survey: Survey, request: Request, is_large: Callable[[], bool]
    ) -> None:
        """`is_large` says whether scores beside predictions would be left out, and so are not worth a survey."""
        self.survey, self.needs_scores = survey, request.needs_scores
        self._inputs, self._request, self._is_large = inputs, request, is_large
        # Ids, weights and the like play no other part. A class can be a slice, though.
        self._reserved = {*inputs.ids, *columns_of(extras.sample_weight, extras.counts, extras.cluster)}
        self._reserved |= set(columns_of(extras.run, extras.model, extras.judge))
        self._reserved |= {column for column in columns_of(extras.by) if column.role.role in (None, "id")}
        if len(inputs.source.datasets) > 1 and not inputs.ids:
            self._reserved |= {column for column in inputs.source.columns if column.role.role == "id"}

    def _free(self, dataset: Dataset, *taken: Field | None) -> list[Column]:
        used = self._reserved | set(columns_of(*taken))
        return [column for column in dataset.columns if column not in used and not is_index(column, dataset)]

    def _has_truth(self, dataset: Dataset) -> bool:
        if self._request.given.truth is None:
            return len(self._free(dataset)) > 1 and bool(truth_candidates(self._free(dataset), dataset, None))
        try:
            return bool(look_up(self._request.given.truth, [dataset], "y_true"))
        except NoSuchColumnError:
            return False

    def _home_of_truth(self, own: Dataset) -> Dataset:
        """A model's file that lacks the truth takes it from the first that has it."""
        datasets = self._inputs.source.datasets
        if self._inputs.truth is not None or len(datasets) == 1:
            return self._inputs.truth or own
        return next(filter(self._has_truth, [own, *datasets]), own)

    def find(self, model: str, dataset: Dataset, given: Outputs) -> Roles:
        """The roles of one model, whose outputs are in `dataset`."""
        if self._request.given.marked:
            return self._marks(dataset, given)
        home = self._home_of_truth(dataset)
        truth = self._named_labels(self._request.given.truth, home, "y_true")
        pred = self._named_labels(given.pred, dataset, "y_pred")
        scores = self._named_scores(given, dataset)
        truth_named, doubtful = truth is not None, None
        has_threshold = self._request.options.for_model(model).threshold is not None
        seeks_pred = pred is None and scores.kind in (None, "confidence")
        if truth is None or seeks_pred:
            truth, pred = self._guessed_labels(dataset, home, truth, pred, scores.field, seeks_pred=seeks_pred)
            if not truth_named and home is dataset:
                doubtful = "y_true" if self._is_doubtful_truth(dataset, truth, pred) else None
        if seeks_pred and pred is None and not has_threshold:
            pred = self._pred_by_values(dataset, truth, scores.field, truth_named=truth_named)
            doubtful = "y_pred" if pred else doubtful
        if given.pred is None and given.kind is None:
            scores = self._guessed_scores(dataset, truth, pred)
            # A threshold asks for predictions that follow from the scores.
            if has_threshold and scores.kind not in (None, "confidence"):
                pred = None
        if pred is None and scores.kind in (None, "confidence"):
            remedy = f"{option('y_pred')}, or scores with {option('proba')}, {option('logits')} or {option('scores')}"
            raise _not_found("predictions", dataset, remedy)
        # A prediction found beside scores has shown that it follows them.
        if doubtful is None or (doubtful == "y_pred" and scores.kind not in (None, "confidence")):
            return Roles(truth, pred, scores, doubtful)
        side, other = (truth, pred) if doubtful == "y_true" else (pred, truth)
        return Roles(truth, pred, scores, doubtful, _may_be_feature(side, other))

    def survey_namesakes(self) -> None:
        """Each survey reads every model's file, so columns named like those surveyed so far are done in one."""
        columns = self._inputs.source.columns
        names = {column.name for column in columns if column.surveyed is not None}
        self.survey.labels([column for column in columns if column.name in names and not holds_vectors(column)])

    def _marks(self, dataset: Dataset, given: Outputs) -> Roles:
        """The marks stand in for the truth as well, which counting then disregards."""
        marks = one_column(given.pred, [dataset], "correct")
        if marks is None:
            raise _not_found("the marks", dataset, option("correct"))
        return Roles(marks, marks, self._named_scores(given, dataset))

    def _named_scores(self, given: Outputs, dataset: Dataset) -> FoundScores:
        names = given.scores
        if self._request.options_are_text and isinstance(names, list | str):
            names = stated_by_class(names, dataset)
        named = look_up(names, [dataset], given.kind or "")
        # A mapping says which class even a lone column speaks for.
        return (
            FoundScores(named if isinstance(names, Mapping) else as_field(named), given.kind)
            if named
            else FoundScores()
        )

    def _is_doubtful_truth(self, dataset: Dataset, truth: Field, pred: Field | None) -> bool:
        """`label` is also what some tools call their prediction."""
        if not isinstance(truth, Column) or truth.role.role == "truth" or words(truth.name) == ("y",):
            return False
        if truth.role.role is None and is_openml(dataset.columns):
            return False
        if truth.role.role is None:
            return not isinstance(pred, Column) or without_role(pred.name) != truth.name
        if not isinstance(pred, Column):
            return pred is None
        rivals = holding(labels_in(pred), _nameless(self._free(dataset, truth, pred)), None)
        return any(not is_copy(rival, truth) for rival in rivals)

    def _truth_by_values(self, free: Sequence[Column], pred: Field | None, scores: Field | None) -> list[Field]:
        """The one column that holds the classes that the model speaks of, whatever its name."""
        preds = [pred] if pred else [c for c in free if c.role.role == "pred" and not is_fractional(c)]
        said = [column for column in preds if isinstance(column, Column) and not holds_vectors(column)]
        named = scores if isinstance(scores, dict) else role_family(free, ("proba", "logits", "scores"))
        classes = {label for column in said for label in labels_in(column)} or set(map(str, named))
        # PyCaret puts its outputs right after the target, under names of its own.
        before = [column for column, after in pairwise(free) if after.name == "prediction_label"]
        if target := holding(classes, _nameless(before), self.survey):
            return list(target)
        found = holding(classes, _nameless(free), self.survey) if are_text(classes) else []
        found = [column for column in found if _OTHER_GUESSES.isdisjoint(words(column.name))]
        return list(found) if len(found) == 1 else []

    def _pred_by_values(
        self, dataset: Dataset, truth: Field, confidence: Field | None, *, truth_named: bool
    ) -> Column | None:
        """The one other column that holds the truth's classes and, if there are scores, follows them."""
        if not isinstance(truth, Column):
            return None
        answers = [c for c in self._free(dataset, truth) if not _FREE_ANSWERS.isdisjoint(words(c.name))]
        if self._request.options.unknown and len(answers) == 1 and answers[0].numbers is None:
            return answers[0]
        self.survey.labels([truth])
        classes, free = labels_in(truth), _nameless(self._free(dataset, truth, confidence))
        found = holding(classes, free, self.survey if are_text(classes) else None)
        found = [column for column in found if not is_copy(column, truth) or not are_text(classes)]
        weak = truth.role.role == "label" and not truth_named
        try:
            scores = FoundScores() if confidence else self._guessed_scores(dataset, truth, None)
        except InputError:
            if weak and (found or any(column.role.role == "scores" for column in dataset.columns)):
                raise _label_may_be_predicted(truth, found) from None
            scores = FoundScores()
        # Among more than two classes, one number a row can only be the winner's confidence.
        is_lone = isinstance(scores.field, Column) and not holds_vectors(scores.field)
        if scores.field is None or scores.kind == "confidence" or (is_lone and len(classes) > 2 and found):
            if weak and found and (scores.field or confidence):
                raise _label_may_be_predicted(truth, found)
            if len(found) != 1 or not are_text(classes):
                return None
            if weak and truth in dataset.columns:
                _check_which_is_true(truth, found[0])
            return found[0]
        found = [column for column in found if column not in columns_of(scores.field) and not _repeats(column, truth)]
        found = following(found, scores.field, self.survey.source, 0.8 if are_text(classes) else 0.97)
        if len(found) == 1 and (are_text(classes) or not _ANSWERS.isdisjoint(words(found[0].name))):
            return found[0]
        if found and (are_text(classes) or len(truth.head) >= 20):
            raise InputError(
                f"{described(tuple(found))} could be the prediction: it holds the classes, and follows the scores. "
                f"Name it with {option('y_pred')}; or name only the scores, with {option(str(scores.kind))}, to "
                "predict from them."
            )
        return None

    def _named_labels(self, given: Any, dataset: Dataset, what: str) -> Field | None:
        found = look_up(given, [dataset], what)
        columns = list(found.values())
        if len(columns) == 1 and self._request.options.task == "multilabel" and is_indicator(columns[0]):
            return found if columns[0].storage != "text" else columns[0]
        # In `cat_true` and `dog_true`, the labels are what lies between the shared affixes.
        bare = role_family(columns, ("truth", "label", "pred"))
        if len(bare) == len(found) and list(found) == [column.key for column in columns]:
            found = bare
        return as_field(found) if found else None

    def _guessed_labels(
        self,
        dataset: Dataset,
        home: Dataset,
        truth: Field | None,
        pred: Field | None,
        scores: Field | None,
        *,
        seeks_pred: bool,
    ) -> tuple[Field, Field | None]:
        free, free_at_home = (self._free(each, truth, pred, scores) for each in (dataset, home))
        apart = dataset is not home
        suspects = [
            c for c in free + free_at_home if c.role.role in ("truth", "label", "pred") and not holds_vectors(c)
        ]
        # Beside a file of the truth, a file's one or two columns may have any name.
        suspects += [c for own in (free, free_at_home) if apart and len(own) <= 2 for c in own if not holds_vectors(c)]
        self.survey.labels([*columns_of(truth, pred), *suspects])
        truths = [truth] if truth else truth_candidates(free_at_home, home, free if apart else None)
        if not truth and not apart and not _meets_any(truths, [pred] if pred else with_role(free, "pred", bare=True)):
            truths = self._truth_by_values(free, pred, scores) or truths
        if not truths:
            elsewhere = f", or give {option('truth_file')}" if self._inputs.source.has_places and not apart else ""
            raise _not_found("the truth", home, option("y_true") + elsewhere)
        preds = pred_candidates(free, truths, apart) if seeks_pred else [pred] if pred else []
        return choose(truths, preds, dataset)

    def _guessed_scores(self, dataset: Dataset, truth: Field, pred: Field | None) -> FoundScores:
        columns = self._free(dataset, truth, pred)
        self.survey.labels([field for field in (truth, pred) if isinstance(field, Column)])
        for column in columns:
            # Lists of scores may start long after the head.
            if column.role.role in ("proba", "logits", "scores") and column.storage != "number" and not column.filled:
                column.filled = list(filter(None, [self.survey.source.first(column)]))
        surveyed = None if pred is not None and self._is_large() else self.survey
        return find_scores(columns, truth, pred, self._request.options, surveyed)


def stated_by_class(names: str | list[str], dataset: Dataset) -> Any:
    """On a command line, `1=p` says that the column `p` speaks for class 1."""
    texts, columns = [names] if isinstance(names, str) else names, {column.name for column in dataset.columns}
    if any(text in columns or "=" not in text for text in texts):
        return names
    return dict(text.split("=", 1) for text in texts)


def _nameless(columns: Sequence[Column]) -> list[Column]:
    """Those whose names claim no other role."""
    found = [c for c in columns if c.role.role is None or (c.role.role in ("label", "id") and c.role.rest)]
    return [column for column in found if not (is_verdict(column) and are_yes_or_no(labels_in(column)))]


def _may_be_feature(side: Field | None, other: Field | None) -> bool:
    """Of a side that was taken on weak evidence."""
    if not isinstance(side, Column):
        return False
    classes = labels_in(side)
    if side.role.role != "label" or side.role.rest:
        return are_yes_or_no(classes) or not are_text(classes)
    if not isinstance(other, Column):
        return False
    # Another column holds the predicted classes too. A passenger's `class` lacks some of them.
    own = words(side.name)
    return "category" in own or ("label" not in own and not labels_in(other) <= classes)


def _meets_any(truths: Sequence[Field], preds: Sequence[Field]) -> bool:
    """Whether some truth is named as one, or shares a class with a prediction."""
    weak = all(isinstance(truth, Column) and truth.role.role == "label" for truth in truths)
    labels = [pred for pred in preds if not isinstance(pred, Column) or not is_fractional(pred)]
    return bool(truths) and (not weak or not labels or any(overlap(t, p) for t, p in product(truths, labels)))


def _repeats(column: Column, truth: Column) -> bool:
    return column.head == truth.head and len(set(truth.head)) > 1


def _label_may_be_predicted(label: Column, others: Sequence[Column]) -> InputError:
    such = f", such as {described(tuple(others))}," if others else ""
    return InputError(
        f"{described(label)} could be the truth, or the prediction that goes with the score beside it. Name the true "
        f"labels{such} with {option('y_true')}."
    )


def _check_which_is_true(label: Column, other: Column) -> None:
    """In `intent,label` either may be the model's. A swap keeps the accuracy, and trades precision for recall."""
    said_by_model = not (MODEL_WORDS | _ANSWERS | _FREE_ANSWERS).isdisjoint(words(other.name))
    if not (said_by_model or label.role.rest or words(label.name) == ("y",)):
        raise InputError(
            f"{described(label)} and {described(other)} hold the same classes, and either could be the truth. Name "
            f"them with {option('y_true')} and {option('y_pred')}."
        )


def _not_found(what: str, dataset: Dataset, remedy: str) -> InputError:
    columns = [
        f"{quoted(column.name) if column.named else column.name} (such as {listed(column.head[:1])})"
        for column in dataset.columns[:10]
    ]
    more = f" and {len(dataset.columns) - 10:,} more" if len(dataset.columns) > 10 else ""
    marks = [column.name for column in dataset.columns if is_verdict(column) and is_indicator(column)]
    instead = f" If only right or wrong is known, pass {option('correct', marks[0])}." if marks else ""
    return InputError(
        f"No column of {dataset.name} is clearly {what}. Its columns are {', '.join(columns)}{more}. "
        f"Name one with {remedy}.{instead}"
    )
