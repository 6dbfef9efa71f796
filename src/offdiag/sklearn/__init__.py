"""The classification metrics of `sklearn.metrics`, with its signatures and results, on offdiag's counting."""

from offdiag.sklearn.agreement import (
    accuracy_score,
    balanced_accuracy_score,
    cohen_kappa_score,
    confusion_matrix,
    matthews_corrcoef,
)
from offdiag.sklearn.areas import average_precision_score, roc_auc_score
from offdiag.sklearn.curves import precision_recall_curve, roc_curve
from offdiag.sklearn.exceptions import UndefinedMetricWarning
from offdiag.sklearn.per_class import (
    f1_score,
    fbeta_score,
    multilabel_confusion_matrix,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from offdiag.sklearn.report import classification_report

__all__ = [
    "UndefinedMetricWarning",
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "f1_score",
    "fbeta_score",
    "matthews_corrcoef",
    "multilabel_confusion_matrix",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
]
