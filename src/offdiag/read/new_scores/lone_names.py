"""What the name of a lone column of new scores says against the fit, which knows only its own kind and class."""

from __future__ import annotations

from offdiag.errors import quoted
from offdiag.maps import ScoreMap
from offdiag.read.names import MODEL_WORDS, parse_name, words
from offdiag.read.roles.by_values import are_text, are_yes_or_no

_OF_THE_TOP_CLASS = {"max", "maximum", "top", "best", "highest", "winner", "winning"}
# Beside `prob` these describe the score, and name no class.
_NO_CLASS = MODEL_WORDS | {
    *("p", "pr", "is", "of", "pos", "positive", "pred", "predict", "predicted", "prediction", "hat", "score"),
    *("new", "old", "raw", "final", "mean", "avg", "calibrated", "uncalibrated", "output", "oof", "cv", "v"),
}


def other_meaning(name: str, fitted: ScoreMap, shown: str) -> str | None:
    """What else the column may hold, if its name says so. `shown` is the display name of the fitted class."""
    parsed = parse_name(name)
    if parsed.role not in ("proba", "logits", "confidence") and words(name)[:1] not in [("p",), ("pr",), ("score",)]:
        return None
    own = {*words(str(fitted.positive)), *words(shown)} if fitted.classes else set()
    rest = [word for word in parsed.rest if word not in _NO_CLASS]
    if not own.isdisjoint(parsed.rest) and _OF_THE_TOP_CLASS.isdisjoint(set(rest) - own):
        return None
    if parsed.role == "confidence" or not _OF_THE_TOP_CLASS.isdisjoint(rest):
        return None if fitted.kind == "confidence" else "the score of whichever class is predicted"
    # In `model_2_prob` and `prob_v2`, a number counts the models.
    if len(words(name)) == 2 and words(name)[1].isdigit():
        is_true = fitted.positive is True and words(name)[1] == "1"
        return None if is_true else f"the score of a class {words(name)[1]}"
    # Where the classes are 0 and 1, or yes and no, `prob_fraud` says what the positive one stands for.
    classes = {str(label) for label in (fitted.positive, fitted.negative) if isinstance(label, str)}
    has_names = fitted.kind == "confidence" or (are_text(classes) and not are_yes_or_no(classes))
    others = [word for word in rest if not word.isdigit()]
    return f"the score of a class {quoted(' '.join(others))}" if others and has_names else None
