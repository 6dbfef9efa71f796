"""Evaluate classifiers from their predictions: how good, where wrong, and is the new one really better?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that the command and the pytest plugin start quickly.
_HOMES = {
    "api.calibrate": ["calibrate"],
    "api.calibration": ["Calibration"],
    "api.calls": ["choose_threshold", "compare", "evaluate"],
    "api.diagnose": ["diagnose"],
    "api.matrix": ["from_confusion"],
    "api.shares": ["class_shares", "to_label"],
    "api.tally": ["ComparisonTally", "Tally"],
    "api.unpaired": ["compare_unpaired"],
    "errors": ["InputError"],
    "gates.checking": ["check", "require"],
    "intervals.estimate": ["Estimate"],
    "metrics.custom": ["metric"],
    "results.answers": ["Answers"],
    "results.change": ["Change"],
    "results.comparison": ["Comparison", "Difference"],
    "results.confusion": ["Confusion"],
    "results.curves": ["Curve"],
    "results.diagnosis": ["Diagnosis", "Finding"],
    "results.handoff": ["Handoff"],
    "results.history": ["BestEpoch", "History"],
    "results.judge": ["Judge"],
    "results.learning_curve": ["LearningCurve"],
    "results.model_ranking": ["ModelRanking", "RankedModel"],
    "results.report": ["Report"],
    "results.runs": ["Runs"],
    "results.segments": ["Segment"],
    "thresholds.policy": ["HandoffPolicy"],
    "results.shares": ["Shares"],
    "results.span_errors": ["SpanErrors"],
    "results.suspects": ["Suspects"],
    "results.threshold": ["ThresholdChoice"],
    "results.unpaired": ["UnpairedComparison", "UnpairedDifference"],
    "results.verdict": ["Verdict"],
    "training.evaluator": ["Evaluator"],
    "training.hugging_face": ["TrainerMetrics"],
    "training.learning": ["learning_curve"],
    "training.log": ["read_history"],
    "training.ranks": ["merge_ranks", "unpadded"],
    "training.scoring": ["scorer"],
    "training.validation": ["cross_validate"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)

if TYPE_CHECKING:
    from offdiag.api.calibrate import calibrate as calibrate
    from offdiag.api.calibration import Calibration as Calibration
    from offdiag.api.calls import choose_threshold as choose_threshold
    from offdiag.api.calls import compare as compare
    from offdiag.api.calls import evaluate as evaluate
    from offdiag.api.diagnose import diagnose as diagnose
    from offdiag.api.matrix import from_confusion as from_confusion
    from offdiag.api.shares import class_shares as class_shares
    from offdiag.api.shares import to_label as to_label
    from offdiag.api.tally import ComparisonTally as ComparisonTally
    from offdiag.api.tally import Tally as Tally
    from offdiag.api.unpaired import compare_unpaired as compare_unpaired
    from offdiag.errors import InputError as InputError
    from offdiag.gates.checking import check as check
    from offdiag.gates.checking import require as require
    from offdiag.intervals.estimate import Estimate as Estimate
    from offdiag.metrics.custom import metric as metric
    from offdiag.results.answers import Answers as Answers
    from offdiag.results.change import Change as Change
    from offdiag.results.comparison import Comparison as Comparison
    from offdiag.results.comparison import Difference as Difference
    from offdiag.results.confusion import Confusion as Confusion
    from offdiag.results.curves import Curve as Curve
    from offdiag.results.diagnosis import Diagnosis as Diagnosis
    from offdiag.results.diagnosis import Finding as Finding
    from offdiag.results.handoff import Handoff as Handoff
    from offdiag.results.history import BestEpoch as BestEpoch
    from offdiag.results.history import History as History
    from offdiag.results.judge import Judge as Judge
    from offdiag.results.learning_curve import LearningCurve as LearningCurve
    from offdiag.results.model_ranking import ModelRanking as ModelRanking
    from offdiag.results.model_ranking import RankedModel as RankedModel
    from offdiag.results.report import Report as Report
    from offdiag.results.runs import Runs as Runs
    from offdiag.results.segments import Segment as Segment
    from offdiag.results.shares import Shares as Shares
    from offdiag.results.span_errors import SpanErrors as SpanErrors
    from offdiag.results.suspects import Suspects as Suspects
    from offdiag.results.threshold import ThresholdChoice as ThresholdChoice
    from offdiag.results.unpaired import UnpairedComparison as UnpairedComparison
    from offdiag.results.unpaired import UnpairedDifference as UnpairedDifference
    from offdiag.results.verdict import Verdict as Verdict
    from offdiag.thresholds.policy import HandoffPolicy as HandoffPolicy
    from offdiag.training.evaluator import Evaluator as Evaluator
    from offdiag.training.hugging_face import TrainerMetrics as TrainerMetrics
    from offdiag.training.learning import learning_curve as learning_curve
    from offdiag.training.log import read_history as read_history
    from offdiag.training.ranks import merge_ranks as merge_ranks
    from offdiag.training.ranks import unpadded as unpadded
    from offdiag.training.scoring import scorer as scorer
    from offdiag.training.validation import cross_validate as cross_validate


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"{__name__}.{module}"), name))
    raise AttributeError(f"module 'offdiag' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
