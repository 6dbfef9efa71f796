"""What a column's name says about its role."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Role = Literal["truth", "label", "pred", "proba", "logits", "scores", "confidence", "id"]

# In order of precedence: `True_probability` is a score, and `predicted_target` a prediction.
ROLE_WORDS: dict[Role, str] = {
    "logits": "logit logits",
    "proba": "prob probs proba probas probability probabilities softmax",
    "confidence": "confidence confidences conf",
    "scores": "score scores margin",
    "pred": "pred preds predict predicts predicted prediction predictions ypred yhat hat assigned detected",
    "truth": "true truth actual actuals target targets obs observed gold gt groundtruth expected ytrue "
    "reference references",
    # The truth, unless a stronger name stands beside it.
    "label": "label labels class classes y category tags outcome",
    "id": "id ids uid uuid guid idx index key filename file path",
}
_ROLES = {role: frozenset(text.split()) for role, text in ROLE_WORDS.items()}
_FILLERS = _ROLES["label"] | {
    *("id", "ids", "idx", "index", "name", "names", "value", "values", "code", "str", "text", "num"),
    *("ground", "standard", "test", "val", "model", "result", "target"),
}
# A column with one of these in its name holds what some model gave.
MODEL_WORDS = frozenset({
    *("model", "clf", "classifier", "system", "baseline", "ensemble", "llm", "ai", "ml", "auto", "nn", "mlp", "cnn"),
    *("lr", "logreg", "svm", "knn", "rf", "forest", "tree", "gbm", "xgb", "xgboost", "lgb", "lgbm", "lightgbm"),
    *("catboost", "lstm", "resnet", "vit", "bert", "roberta", "gpt", "claude", "gemini", "llama", "mistral", "qwen"),
})  # fmt: skip
_CHINESE = {
    "真实": "true",
    "实际": "true",
    "预测": "pred",
    "概率": "proba",
    "置信度": "confidence",
    "得分": "score",
    "标签": "label",
    "类别": "class",
    "分类": "class",
    "结果": "result",
    "值": "value",
    "编号": "id",
    "序号": "id",
}
_NUMBER = re.compile(r"(?:(?<![^\W_])-)?\d+")
_BREAKS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\D)(?=\d)")


@dataclass(frozen=True)
class Name:
    role: Role | None
    # The words that say something else: ("cat",) of `cat_true`, none of `true_label_id`.
    rest: tuple[str, ...]


def words(name: str) -> tuple[str, ...]:
    return _words(name[:200])


# Finding a header asks about the same few cells again and again, in each shard.
@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFKC", name)
    for chinese, english in _CHINESE.items():
        text = text.replace(chinese, f" {english} ")
    return tuple(word.casefold() for word in _BREAKS.split(text) if word)


def parse_name(name: str) -> Name:
    found = words(name)
    for role, vocabulary in _ROLES.items():
        if not vocabulary.isdisjoint(found):
            return Name(role, tuple(w for w in found if w not in vocabulary and w not in _FILLERS))
    return Name(None, found)


def same_name(one: str, other: str) -> bool:
    """Whether two names differ only in case, spacing and punctuation, outside their numbers."""
    same_numbers = _NUMBER.findall(one[:200]) == _NUMBER.findall(other[:200])
    return one == other or (same_numbers and "".join(words(one)) == "".join(words(other)) != "")


def without_role(name: str) -> str:
    """The label that a wide column stands for: `cat` for `cat_true`, `y_pred_cat` or `predProba.cat`."""
    role = "|".join(word for role, text in ROLE_WORDS.items() if role != "id" for word in text.split())
    ends = rf"^(?:(?i:{role})(?:[\W_]+|(?=[A-Z])))+|(?:[\W_]+(?i:{role}))+$"
    return re.sub(ends, "", name[:200]) or name
