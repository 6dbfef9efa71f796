"""Runs lm-evaluation-harness on local questions with scripted models. Usage: python run_lm_eval.py FOLDER"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from questions import MOODS, QUIZ, REMARKS, SKILL, SUMS, chosen, dice

BY_CHOICE = {"output_type": "multiple_choice", "doc_to_text": "{{question}}", "doc_to_choice": "choices"}
BY_MOOD = {"output_type": "multiple_choice", "doc_to_text": "{{text}}. Mood:", "doc_to_choice": MOODS}
WRITTEN = {"output_type": "generate_until", "generation_kwargs": {"until": ["\n"]}}
NORMS = ["acc", "acc_norm", "acc_bytes", "acc_mutual_info"]
FIRST = {"function": "take_first"}
FILTERS = [
    {"name": "strict", "filter": [{"function": "regex", "regex_pattern": r"^(\d+)$"}, FIRST]},
    {"name": "flexible", "filter": [{"function": "regex", "regex_pattern": r"(\d+)"}, FIRST]},
]
DIGITS = [{"question": f"Count the letters in {'x' * (1 + n % 3)} ({n}).", "count": str(1 + n % 3)} for n in range(9)]
GAPS = [{"starts": [f"Snow {n} is", f"Fire {n} is"], "end": "cold", "fits": 0} for n in range(6)]
# Each task's documents, metrics and other settings.
TASKS = {
    "quiz": (QUIZ, NORMS, BY_CHOICE | {"doc_to_target": "answer"}),
    "quiz_arrow": (QUIZ, ["acc_norm"], BY_CHOICE | {"doc_to_target": "answer", "target_delimiter": " ---> "}),
    "quiz_either": (QUIZ, ["acc"], BY_CHOICE | {"doc_to_target": "{{[answer, 2]}}"}),
    "letters": (QUIZ, ["acc"], BY_CHOICE | {"doc_to_choice": list("ABC"), "doc_to_target": "{{'ABC'[answer]}}"}),
    "digits": (DIGITS, ["acc"], BY_CHOICE | {"doc_to_choice": ["1", "2", "3"], "doc_to_target": "count"}),
    "gaps": (GAPS, ["acc"], BY_CHOICE | {"doc_to_text": "fits", "doc_to_choice": "starts", "doc_to_target": "end"}),
    "mood": (REMARKS, ["acc", "brier_score"], BY_MOOD | {"doc_to_target": "mood"}),
    "mood_mcc": (REMARKS, ["mcc"], BY_MOOD | {"doc_to_target": "mood"}),
    "mood_written": (REMARKS, ["exact_match"], WRITTEN | {"doc_to_text": "{{text}}", "doc_to_target": "mood"}),
    "sums": (
        SUMS,
        ["exact_match"],
        WRITTEN | {"doc_to_text": "question", "doc_to_target": "total", "filter_list": FILTERS},
    ),
}


def likelihood(model, request):
    context, continuation = request.args
    doc = request.doc
    right = doc.get("answer", MOODS.index(doc["mood"]) if "mood" in doc else 0)
    bonus = 3 * SKILL[model] if context and request.idx == right else 0
    return bonus - 3 - dice(model, context, continuation).uniform(0, 3) - 0.2 * len(continuation), False


def written(model, doc):
    if "mood" in doc:
        mood = chosen(model, doc["text"], doc["mood"], MOODS)
        return "I cannot say" if "box" in doc["text"] else mood
    total = chosen(model, doc["question"], doc["total"], ["7", "13"])
    return f"It is {total}." if int(doc["total"]) % 4 else total


def run(model, folder):
    from lm_eval import simple_evaluate
    from lm_eval.api.model import LM
    from lm_eval.loggers import EvaluationTracker
    from lm_eval.tasks import TaskManager

    class Scripted(LM):
        def loglikelihood(self, requests):
            return [likelihood(model, request) for request in requests]

        def generate_until(self, requests):
            return [written(model, request.doc) for request in requests]

        def loglikelihood_rolling(self, requests):
            raise NotImplementedError

    tracker = EvaluationTracker(output_path=str(folder))
    results = simple_evaluate(
        Scripted(),
        model_args=f"model={model}",
        tasks=list(TASKS) if model == "weak" else ["quiz", "mood", "sums"],
        task_manager=TaskManager(include_path="tasks", include_defaults=False),
        evaluation_tracker=tracker,
        bootstrap_iters=0,
    )
    samples = results.pop("samples")
    # The rest describes the machine.
    tracker.save_results_aggregated({key: results[key] for key in ("results", "n-samples")}, samples)
    for task in samples:
        tracker.save_results_samples(task, samples[task])


def write_tasks():
    Path("tasks").mkdir()
    for name, (docs, metrics, settings) in TASKS.items():
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, docs)))
        source = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": f"{name}.jsonl"}}}
        task = {"task": name, "test_split": "test", "metric_list": [{"metric": each} for each in metrics]}
        Path("tasks", f"{name}.yaml").write_text(json.dumps(task | source | settings))


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(HF_HOME=scratch, HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
        write_tasks()
        for model in SKILL:
            run(model, folder)
