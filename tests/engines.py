"""Runs arcade and Panda3D with no screen. Each owns its process, so each gets a new one."""

import ctypes.util
import os
import subprocess
import sys

import pytest

PRELUDE = """
import os, runpy
os.environ["ARCADE_HEADLESS"] = "1"
from panda3d.core import load_prc_file_data
for line in ("load-display p3tinydisplay", "window-type offscreen", "audio-library-name null"):
    load_prc_file_data("", line)
"""


def run_in_engine(code, folder):
    """Returns what it printed."""
    if "arcade" in code and not ctypes.util.find_library("EGL") and not os.environ.get("CI"):
        pytest.skip("arcade needs EGL to run with no screen")
    ended = subprocess.run(
        [sys.executable, "-c", PRELUDE + code], cwd=folder, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout
