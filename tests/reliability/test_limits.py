"""Each limit in the manual is the one that the package enforces, under a cap on memory and time."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "limits.md").read_text("utf-8")
LIMITS = dict(re.findall(r"^\| (.*) \| ([\d,]+) \|$", PAGE, re.MULTILINE))
SCRIPT = Path(__file__).with_name("oversized.py")


@pytest.mark.skipif(
    sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="needs a cap on address space"
)
@pytest.mark.parametrize("what", LIMITS)
def test_one_too_many_is_refused(what, tmp_path):
    limit = int(LIMITS[what].replace(",", ""))
    message = subprocess.check_output(
        [sys.executable, "-P", SCRIPT, what, str(limit + 1)],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread takes address space
        text=True,
    )
    assert f"{limit:,}" in message or f"{limit:g}" in message
