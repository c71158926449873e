"""The command, the examples, and every sample in the docs."""

import doctest
import os
import re
import runpy
import subprocess
import sys

import pygame
import pytest
from PIL import Image

from navkit.cli.main import main
from tests.conftest import ROOT


def test_demo(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "a.gif")]) == 0
    assert "256 of 256 agents arrived" in capsys.readouterr().out
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames > 100


@pytest.mark.parametrize(
    "level", ["polygons/floorplans/BUW.wkt", "grids/Berlin_0_512.map", "meshes/scene_mp_2p_01.mesh"]
)
def test_run_on_public_levels(data, tmp_path, capsys, level):
    out = tmp_path / "a.gif"
    assert (
        main(
            [
                "run",
                str(data / level),
                "--agents",
                "30",
                "--budget-ms",
                "1",
                "--seconds",
                "2",
                "--out",
                str(out),
            ]
        )
        == 0
    )
    assert "120 ticks with a budget of 1 ms" in capsys.readouterr().out
    with Image.open(out) as film:
        assert film.n_frames > 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "none.wkt"], "No such file"),
        (["demo", "--out", "a.txt"], ".gif"),
        (["demo", "--out", "none/a.gif"], "does not exist"),
        (["run", "room.wkt", "--radius", "1"], "do not fit"),
    ],
)
def test_errors_take_one_line(tmp_path, arguments, cause):
    (tmp_path / "room.wkt").write_text("POLYGON ((0 0, 9 0, 9 9, 0 0))")
    ended = subprocess.run(
        [sys.executable, "-m", "navkit", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1)
    assert cause in ended.stderr
    assert os.listdir(tmp_path) == ["room.wkt"]


def test_click_sends_the_example_crowd(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    click = pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=(790, 300))
    frames = iter([[click], *[[]] * 500, [pygame.event.Event(pygame.QUIT)]])
    monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
    monkeypatch.setattr(pygame.time, "Clock", type("Clock", (), {"tick": lambda self, rate: 33}))
    world = runpy.run_path(str(ROOT / "examples" / "click_to_move.py"))["main"]()
    assert abs(world.agents.positions - (790, 300)).max() < 160


PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "```py" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_samples_in_the_docs(page):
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
