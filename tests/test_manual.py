"""The manual against the package. `make docs` checks links, and `test_programs.py` samples."""

import os
import re

import pytest

import navkit
import navkit.debug
from tests.conftest import ROOT

SITE = ROOT / "build" / "site"
PUBLIC = [(module, name) for module in (navkit, navkit.debug) for name in module.__all__]


def members(kind):
    bases = getattr(kind, "__mro__", ())
    own = [base for base in bases if base.__module__.startswith("navkit")]
    names = {name for base in own for name in [*vars(base), *getattr(base, "__annotations__", ())]}
    return {name for name in names if not name.startswith("_")}


def test_the_index_has_every_public_name():
    index = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for _, name in PUBLIC if f"`{name}`" not in index] == []


def test_the_traces_for_contributors_name_code_that_exists():
    guide = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    places = re.findall(r"`(?:\w+\.)?(\w+)` in `([\w/]+\.py)`", guide)
    assert places
    for name, file in places:
        source = (ROOT / "navkit" / file).read_text("utf-8")
        assert re.search(rf"(?m)^ *(def |class )?{name}[ (:]", source), (name, file)


@pytest.mark.skipif(not SITE.is_dir() and "CI" not in os.environ, reason="needs `make docs`")
@pytest.mark.parametrize(("module", "name"), PUBLIC, ids=[name for _, name in PUBLIC])
def test_the_site_has_each_public_member_and_no_kernel(module, name):
    page = (SITE / "reference" / f"{name}.html").read_text("utf-8")
    headings = set(re.findall(r'<h\d id="(navkit[\w.]*)"', page))
    own, kind = f"{module.__name__}.{name}", getattr(module, name)
    expected = {own, *(f"{own}.{member}" for member in members(kind))}
    assert expected <= headings
    if hasattr(kind, "__pyx_vtable__"):  # a plain class may set more attributes in `__init__`
        assert headings == expected
    assert "kernel" not in page
