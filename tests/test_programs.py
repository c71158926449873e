"""Every sample in the docs. The tutorial's waits for a player, so `test_tutorial.py` runs it."""

import doctest
import re
import shutil

import pytest

from tests.conftest import ROOT

PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "```py" in page.read_text("utf-8") and page.name != "tutorial.md"
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_samples_in_the_docs(page, tmp_path, monkeypatch):
    """They run as in a checkout, but what they write goes elsewhere."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, sample in re.findall(
        r"```(python|pycon)\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    ):
        if kind == "python":
            exec(sample, names)
        else:
            test = doctest.DocTestParser().get_doctest(sample, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            names = test.globs
