"""Every public name is documented, and every example in a docstring runs."""

import doctest
import inspect
import re
from importlib.util import find_spec

import pytest

import offdiag as od
from offdiag.pytest_plugin.checker import Checker


def members(owner):
    """The public methods and properties that offdiag defines on a class."""
    names = {name for base in owner.__mro__ if base.__module__.startswith("offdiag") for name in vars(base)}
    found = {name: getattr(owner, name, None) for name in sorted(names) if not name.startswith("_")}
    return {name: x for name, x in found.items() if inspect.isroutine(x) or hasattr(x, "__get__")}


EXPORTS = {name: getattr(od, name) for name in od.__all__}
CLASSES = {name: x for name, x in EXPORTS.items() if inspect.isclass(x)} | {"Checker": Checker}
MEMBERS = {f"{owner}.{name}": x for owner, each in CLASSES.items() for name, x in members(each).items()}
PUBLIC = EXPORTS | MEMBERS
MADE_BY_USERS = (od.Tally, od.ComparisonTally, od.Evaluator, od.TrainerMetrics, od.Estimate)


@pytest.mark.parametrize("name", [name for name, x in PUBLIC.items() if ">>>" in (x.__doc__ or "")])
def test_the_example_runs(name, offdiag, tmp_path, monkeypatch):
    docstring = inspect.getdoc(PUBLIC[name])
    if ">>> from torch" in docstring and not find_spec("torch"):
        pytest.skip("the example needs torch")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(docstring, {"od": od, "offdiag": offdiag}, name, None, 0)
    output = []
    assert doctest.DocTestRunner(verbose=False).run(example, out=output.append).failed == 0, "".join(output)


def parameters_of(target):
    """Users do not create results, so their constructors are not public."""
    if inspect.isclass(target) and target not in MADE_BY_USERS:
        return []
    return [name for name in inspect.signature(target).parameters if name != "self"] if callable(target) else []


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_a_docstring_that_names_each_parameter(name):
    docstring = inspect.getdoc(PUBLIC[name])
    assert docstring
    headings = re.findall(r"(?m)^(\*{0,2}\w[\w, ]*?)(?: : .*)?\n {4}\S", docstring)
    named = set(re.findall(r"\w+", " ".join(headings))) | set(re.findall(r"`(\w+)", docstring))
    assert [each for each in parameters_of(PUBLIC[name]) if each not in named] == []


@pytest.mark.parametrize("name", [name for name, x in EXPORTS.items() if inspect.isfunction(x) or x in MADE_BY_USERS])
def test_what_users_call_has_its_sections_and_no_open_keywords(name):
    target = EXPORTS[name]
    sections = re.findall(r"(?m)^(\w+)\n-+$", inspect.getdoc(target))
    assert {"Parameters", "Examples"} <= set(sections)
    assert "Returns" in sections or inspect.isclass(target)
    assert inspect.Parameter.VAR_KEYWORD not in [each.kind for each in inspect.signature(target).parameters.values()]
