"""The help of the public names: every one has some, and its examples give what they show."""

import doctest
import inspect
import math
import shutil

import numpy as np
import pytest

import navkit
import navkit.debug
from tests.conftest import ROOT

PUBLIC = {
    name: getattr(package, name) for package in (navkit, navkit.debug) for name in package.__all__
}


def own_bases(kind):
    return [base for base in kind.__mro__ if base.__module__.startswith("navkit")]


def routines_of(kind):
    """Its public methods and properties, each under the name of the class that defines it."""
    return {
        f"{base.__name__}.{name}": getattr(base, name)
        for base in own_bases(kind)
        for name in vars(base)
        if not name.startswith("_")
        and (inspect.isroutine(getattr(base, name)) or inspect.isdatadescriptor(vars(base)[name]))
    }


def documented():
    found = {"navkit": navkit, "navkit.debug": navkit.debug} | PUBLIC
    for value in PUBLIC.values():
        found |= routines_of(value) if isinstance(value, type) else {}
    return found


EXAMPLES = {name: one.__doc__ for name, one in documented().items() if ">>>" in (one.__doc__ or "")}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")  # some read a level from there
    monkeypatch.chdir(tmp_path)  # and some write files
    scope = {"navkit": navkit, "np": np, "math": math}
    test = doctest.DocTestParser().get_doctest(EXAMPLES[name], scope, name, None, None)
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test, out=report.append).failed == 0, "".join(report)
