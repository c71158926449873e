"""The help of the public names: every one has some, and its examples give what they show."""

import ast
import doctest
import functools
import inspect
import itertools
import math
import pathlib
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


@functools.cache
def class_sources():
    """By name. Attributes have their help in the source alone, and compiled classes hide theirs."""
    found = {}
    for file in pathlib.Path(navkit.__file__).parent.rglob("*.py"):
        for node in ast.parse(file.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef):
                found.setdefault(node.name, []).append(node)
    return found


def assignments(body):
    """Each name that these statements assign, and whether a docstring follows."""
    for statement, after in itertools.zip_longest(body, body[1:]):
        targets = getattr(statement, "targets", [getattr(statement, "target", None)])
        has_help = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
        for target in targets if isinstance(statement, ast.Assign | ast.AnnAssign) else ():
            for part in getattr(target, "elts", [target]):
                yield ast.unparse(part), has_help


def help_in_source(node):
    """Whether each attribute, field or enum member that a class defines has help."""
    found = dict(assignments(node.body))
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            for name, has_help in assignments(member.body):
                if name.startswith("self."):
                    found[name[5:]] = has_help or found.get(name[5:], False)
    return found


def members_without_help(kind):
    has_help = {}
    for base in reversed(own_bases(kind)):
        is_compiled = "__pyx_vtable__" in vars(base)
        for node in class_sources()[base.__name__]:
            for name, found in help_in_source(node).items():
                if name in vars(base) or not is_compiled:  # Python cannot see a kernel's others
                    has_help[name] = found or has_help.get(name, False)
        for name, member in vars(base).items():
            is_field = name in has_help and not isinstance(member, property)
            if not is_field and f"{base.__name__}.{name}" in routines_of(base):
                has_help[name] = bool(getattr(base, name).__doc__) or has_help.get(name, False)
    return sorted(name for name, found in has_help.items() if not found and name[0] != "_")


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_and_its_members_have_help(name):
    if isinstance(PUBLIC[name], type):
        # Not `__doc__`, which dataclasses and named tuples make up.
        assert all(map(ast.get_docstring, class_sources()[name]))
        assert members_without_help(PUBLIC[name]) == []
    else:
        assert PUBLIC[name].__doc__


def test_a_lack_of_help_is_noticed():
    source = """
class Sample:
    told: int
    "Its help."
    untold = 1

    def __init__(self):
        self.first, self.second = 1, 2
"""
    found = help_in_source(ast.parse(source).body[0])
    assert found == {"told": True, "untold": False, "first": False, "second": False}
