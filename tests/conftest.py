import importlib
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public maps."""
    folder = Path(os.environ.get("NAVKIT_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public maps: set NAVKIT_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def pyrvo():
    if os.environ.get("CI"):
        return importlib.import_module("pyrvo")
    return pytest.importorskip("pyrvo", reason="needs pyrvo, which takes a C++ compiler")
