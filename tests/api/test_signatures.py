"""The signatures, the flags and the options' defaults agree with the table of options."""

import dataclasses
import inspect
import re
import subprocess
import sys

import pytest
import typer

import offdiag as od
from offdiag.api.options_table import COLUMNS, FITTING, OPTIONS, READING, SETTINGS
from offdiag.cli.app import build_app
from offdiag.errors import option, options_as_flags
from offdiag.inputs.options import Options
from offdiag.pytest_plugin.checker import Checker
from offdiag.read import Reading

columns, settings, reading, fitting = ({each.name for each in group} for group in (COLUMNS, SETTINGS, READING, FITTING))
everything = columns | settings | reading
for_one_model = everything - {"model"}
for_a_stream = settings | {"label_separator", "ignore_case"}
for_a_batch = (columns | reading) - {"show", "model"}
structured = {"scheme", "strict", "class_axis"}
without_text = settings - {"extract"} - structured
without_slices = without_text - {"by_bins", "date_order"}
no_part_in_a_fit = {"by", "by_bins", "date_order", "run", "judge", "show", "exclude", "unknown", "extract", "matrix"}
no_part_in_a_fit |= {"class_weight", "costs", "metrics", "bins"}
TAKES = {
    od.evaluate: for_one_model,
    od.compare: everything,
    od.diagnose: everything - {"run", "judge"},
    od.compare_unpaired: for_one_model - {"run", "judge", "data", "show", "truth_file", "row_order"},
    od.choose_threshold: for_one_model - {"run", "judge", "scheme", "strict"},
    od.calibrate: for_one_model - structured - no_part_in_a_fit,
    od.from_confusion: without_slices,
    od.Tally: for_a_stream,
    od.ComparisonTally: for_a_stream,
    od.Tally.update: for_a_batch,
    od.Evaluator: for_a_stream,
    od.Evaluator.evaluate: for_a_batch - {"run", "judge"},
    od.Evaluator.update: for_a_batch - {"run", "judge"},
    od.TrainerMetrics: without_slices | structured,
    od.scorer: without_slices - {"metrics", "interval", "level"},
    od.cross_validate: without_text | fitting | {"by", "cluster", "sample_weight"},
    od.learning_curve: without_slices | fitting | {"cluster", "sample_weight"},
    Checker.check: for_one_model,
}
# These only share their name with an option.
OWN_PARAMETERS = {od.from_confusion: {"matrix"}}
BY_POSITION = {"self", "y_true", "y_pred", "metric", "label", "metrics", "estimator", "X", "y", "rules"}
BY_POSITION |= {"results"}
Y = [0, 1, 1]


@pytest.mark.parametrize("call", TAKES, ids=lambda call: call.__qualname__)
def test_a_signature_has_its_options_with_their_defaults(call):
    parameters = inspect.signature(call).parameters
    options = parameters.keys() & OPTIONS.keys() - OWN_PARAMETERS.get(call, set())
    assert options == TAKES[call]
    for name, parameter in parameters.items():
        assert parameter.kind == parameter.KEYWORD_ONLY or name in BY_POSITION | OWN_PARAMETERS.get(call, set())
        if name != "self":
            assert parameter.annotation is not parameter.empty
            assert not re.search(r"\bAny\b", parameter.annotation)
        if name in options and name not in ("estimator", "X", "y"):
            assert parameter.default == OPTIONS[name].default
        if name in options & (settings | reading):
            assert parameter.annotation == od.evaluate.__annotations__[name]


def test_a_parameter_named_like_an_option_keeps_its_own_meaning():
    assert "matrix : Values\n    The counts themselves" in od.from_confusion.__doc__
    assert "If the headings of a saved confusion matrix" in od.evaluate.__doc__
    assert od.from_confusion(matrix=[[3, 1], [0, 4]], truth="rows").n == 8


@pytest.mark.parametrize(("group", "holder"), [(SETTINGS, Options), (READING, Reading)])
def test_each_option_has_a_field_with_its_default(group, holder):
    # A field holds "nothing given" as None, () or False.
    held = {field.name: field.default or None for field in dataclasses.fields(holder)}
    assert held == {each.name: each.default or None for each in group}


def test_each_option_has_the_flag_that_errors_name():
    command = typer.main.get_command(build_app("report")).commands["report"]
    helps = {spelling: getattr(each, "help", None) for each in command.params for spelling in each.opts}
    with options_as_flags():
        found = {name: helps[option(name)] for name in everything - {"data"}}
    assert found == {name: OPTIONS[name].flag.help for name in found}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: od.evaluate(Y, Y, lables=Y), "There is no option 'lables'. Did you mean 'labels'?"),
        (lambda: od.evaluate(Y, Y, pos_label=1), "There is no option 'pos_label'. Did you mean 'positive'?"),
        (lambda: od.scorer("f1", pos_label=1), "Did you mean 'positive'?"),
        (lambda: od.Tally().update(Y, Y).update(Y, Y, labels=Y), "goes to Tally(), not to update()"),
        (lambda: od.Tally(by=Y), "goes to update(), not to Tally()"),
        (lambda: od.ComparisonTally(encoding="gbk"), "goes to update(), not to ComparisonTally()"),
        (lambda: od.Evaluator().evaluate(Y, Y, level=0.9), "goes to Evaluator(), not to evaluate()"),
        (lambda: od.from_confusion([[1]], truth="rows", by=Y), "by does not apply to from_confusion()"),
        (lambda: od.scorer("f1", level=0.9), "level does not apply to scorer()"),
        (lambda: od.Tally().update(Y, Y, show=Y), "show does not apply to Tally.update()"),
        (lambda: od.Evaluator().evaluate(Y, Y, show=Y), "show does not apply to Evaluator.evaluate()"),
        (lambda: od.TrainerMetrics(show=Y), "show does not apply to TrainerMetrics()"),
    ],
)
def test_a_wrong_keyword_gets_advice(call, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        call()


def test_the_baseline_is_the_model_written_first():
    old, new = {"old": [-1.0, 1.0, 2.0]}, {"new": [0.1, 0.2, 0.9]}
    assert od.compare(Y, logits=old, proba=new).baseline == "old"
    assert od.compare(Y, proba=new, logits=old).baseline == "new"
    assert od.ComparisonTally().update(Y, logits=old, proba=new).report().baseline == "old"


def test_the_library_runs_without_docstrings():
    script = "import offdiag as od; print(od.Tally().update([0], [0]).n, od.evaluate([0], [0]).n)"
    assert subprocess.check_output([sys.executable, "-OO", "-c", script], text=True).split() == ["1", "1"]
