"""Runs Inspect on local questions with scripted models. Usage: python run_inspect.py FOLDER"""

import os
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import inspect_ai
from inspect_ai import Epochs, Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelAPI, ModelOutput, ModelUsage, modelapi
from inspect_ai.scorer import Score, accuracy, choice, f1, includes, match, mean, scorer
from inspect_ai.solver import generate, multiple_choice, solver
from questions import MOODS, QUIZ, REMARKS, SUMS, chosen


@modelapi(name="scripted")
class Scripted(ModelAPI):
    """Says what `rehearse` left for it. It reports its own usage, so that no tokenizer is fetched."""

    async def generate(self, input, tools, tool_choice, config):
        output = ModelOutput.from_content(self.model_name, input[-1].metadata["line"])
        output.usage = ModelUsage()
        return output


@solver
def rehearse(form="{}", failing=()):
    async def solve(state, generate):
        if [state.sample_id, state.epoch] in failing:
            raise RuntimeError("The server is busy.")
        right = state.target.text
        options = "ABC" if state.choices else MOODS if right in MOODS else ["7", "13"]
        line = form.format(chosen(state.model.name, state.input_text, right, options, state.epoch))
        state.user_prompt.metadata = {"line": "I cannot say" if "box" in state.input_text else line}
        return state

    return solve


def by_position(values):
    async def score(state, target):
        return Score(value=values[(state.sample_id + len(state.model.name)) % len(values)])

    return score


@scorer(metrics=[accuracy()])
def graded():
    return by_position(["C", "P", "I", "C", "N", "P", "C"])


@scorer(metrics={"*": [mean()]})
def rubric():
    return by_position([{"polite": True, "words": 12}, {"polite": False, "words": 3}, {"polite": True, "words": 8}])


@scorer(metrics=[accuracy()])
def sometimes():
    return by_position([1, 0.0, "yes", float("nan"), True])


def quiz(failing=(), **settings):
    samples = [Sample(each["question"], each["choices"], "ABC"[each["answer"]]) for each in QUIZ]
    steps = [rehearse("ANSWER: {}", failing), multiple_choice()]
    return Task(samples, solver=steps, scorer=choice(), name="quiz", **settings)


def mood(form):
    samples = [
        Sample(each["text"], target=each["mood"], id=f"remark-{at}", metadata={"shop": each["shop"], "tags": ["x"]})
        for at, each in enumerate(REMARKS)
    ]
    return Task(samples, solver=[rehearse(form), generate()], scorer=[match(), includes()], name="mood")


def sums(scorers):
    samples = [Sample(each["question"], target=each["total"]) for each in SUMS]
    return Task(samples, solver=[rehearse("It is {}"), generate()], scorer=scorers, name="sums")


def runs():
    """Each log's file name, model and task."""
    yield "quiz_weak.eval", "weak", quiz()
    yield "quiz_weak.json", "weak", quiz()
    yield "quiz_strong.eval", "strong", quiz()
    yield "mood.eval", "weak", mood("The mood is {}.")
    yield "epochs.eval", "weak", quiz(epochs=3)
    yield "reducers.eval", "weak", quiz(epochs=Epochs(3, ["max", "pass_at_2", "mode"]))
    yield "errors.eval", "strong", quiz([[2, 1], [2, 2], [3, 1]], epochs=2, fail_on_error=False)
    yield "stopped.eval", "weak", quiz([[6, 1]])
    yield "scorers.eval", "weak", sums([match(numeric=True), graded(), rubric(), sometimes(), f1()])
    yield "partial.eval", "strong", sums(graded())


def scrubbed(content):
    """Without the paths of this machine, which tracebacks hold."""
    for path in (Path(__file__).parent, Path.cwd(), sys.prefix, sys.base_prefix):
        content = content.replace(str(path).encode(), b".")
    return content


def copy(log, target):
    if target.suffix == ".json":
        target.write_bytes(scrubbed(log.read_bytes()))
        return
    with zipfile.ZipFile(log) as original:
        members = [(info, original.read(info)) for info in original.infolist()]
    if all(scrubbed(content) == content for _, content in members):
        target.write_bytes(log.read_bytes())
        return
    with zipfile.ZipFile(target, "w") as archive:
        for info, content in members:
            archive.writestr(info.filename, scrubbed(content), info.compress_type)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(XDG_DATA_HOME=scratch, XDG_CACHE_HOME=scratch)
        for name, model, task in runs():
            format = name.partition(".")[2]
            quiet = {"display": "none", "ctl_server": False, "max_samples": 1}
            [log] = inspect_ai.eval(task, f"scripted/{model}", log_format=format, **quiet)
            copy(Path(log.location), folder / name)
