"""The manual against the package: its names and its links. `test_programs.py` runs its samples."""

import re

import pytest

import navkit
from navkit.debug import Drawing
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")
PUBLIC = {name: getattr(navkit, name) for name in navkit.__all__} | {"Drawing": Drawing}


def names_in(text):
    return set(re.findall(r"`(\w+)[`(]", text))


def members(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("navkit")]
    names = {name for base in own for name in [*vars(base), *getattr(base, "__annotations__", ())]}
    return {name for name in names if not name.startswith("_")}


def entry(name):
    """A class has a section of its own, or a row."""
    found = re.search(rf"^## `{name}`\n(?s:.*?)(?=^## )|^\| \[?`{name}`.*", REFERENCE, re.MULTILINE)
    return found[0] if found else ""


def test_the_reference_has_every_public_name():
    assert set(PUBLIC) - names_in(REFERENCE) == set()


@pytest.mark.parametrize("name", [name for name in PUBLIC if isinstance(PUBLIC[name], type)])
def test_the_reference_has_every_member(name):
    bases = [base.__name__ for base in PUBLIC[name].__mro__ if base in PUBLIC.values()]
    assert members(PUBLIC[name]) - names_in(" ".join(map(entry, bases))) == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
