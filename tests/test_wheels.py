"""The wheels workflow runs only at a release, so this notices early when a test has moved."""

import re
import tomllib

from tests.conftest import ROOT


def test_the_tests_that_each_wheel_runs_exist():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["cibuildwheel"]
    paths = re.findall(r"tests/\S+", " ".join(settings["test-command"]))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
