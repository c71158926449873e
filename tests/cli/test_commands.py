import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from navkit.cli.main import main
from tests.conftest import ROOT
from tests.scenery import box, indexed, sheet

VILLAGE = str(ROOT / "examples" / "village.tmx")


@pytest.fixture
def ask(capsys):
    def ask(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return ask


def test_demo(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "a.gif")]) == 0
    assert "256 of 256 agents arrived" in capsys.readouterr().out
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames > 100


@pytest.mark.parametrize(
    "level",
    [
        "polygons/floorplans/BUW.wkt",
        "grids/Berlin_0_512.map",
        "meshes/scene_mp_2p_01.mesh",
        "tiled/tuxemon/maps/taba_town.tmx --solid Collisions",
    ],
)
def test_run_on_public_levels(data, tmp_path, ask, level):
    name, *options = level.split()
    out = tmp_path / "a.gif"
    facts = ask(
        "run", data / name, *options, "--agents=30", "--budget-ms=1", "--seconds=1", "--out", out
    )
    assert (facts["ticks"], facts["agents"], facts["tick_ms"]["budget"]) == (60, 30, 1)
    with Image.open(out) as film:
        assert film.n_frames > 15


def test_info_lists_the_layers_before_any_is_chosen(ask, capsys, tmp_path):
    facts = ask("info", VILLAGE, "--scale", 0.5)
    assert facts["choices"]["layers"] == ["Mud", "Water", "Walls", "Props"]
    assert (facts["area"], facts["bounds"]) == (704 * 480, [0, 0, 704, 480])
    assert main(["info", VILLAGE, "--walkable", "Mud", "--out", str(tmp_path / "a.svg")]) == 0
    assert "x from 576 to 800" in capsys.readouterr().out
    assert (tmp_path / "a.svg").read_text().startswith("<svg")


def test_path(ask, tmp_path, capsys):
    (tmp_path / "l.wkt").write_text("POLYGON ((-5 -5, 5 -5, 5 -1, -1 -1, -1 5, -5 5, -5 -5))")
    facts = ask("path", tmp_path / "l.wkt", 4, -3, -3, 4, "--out", tmp_path / "a.png")
    assert facts["points"] == [[4, -3], [-1, -1], [-3, 4]]
    assert facts["length"] == pytest.approx(10.770330)
    assert ask("path", tmp_path / "l.wkt", 4, -3, 9, 9)["status"] == "GOAL_OUTSIDE"
    assert (
        main(["path", VILLAGE, "600", "590", "700", "590", "--walkable=Mud", "--cost=Mud=3"]) == 0
    )
    assert capsys.readouterr().out == "COMPLETE: length 100, cost 300\n600 590\n700 590\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["run", "none.wkt"], 1, "[Errno 2]"),
        (["demo", "--out", "a.txt"], 1, ".gif"),
        (["demo", "--out", "none/a.gif"], 1, "does not exist"),
        (["run", "room.wkt", "--radius", "1"], 1, "do not fit"),
        (["run", VILLAGE], 1, "with --solid. Its layers: 'Mud'"),
        (["path", "room.wkt", "1", "1", "2", "nan"], 1, "goal"),
        (["path", "room.wkt", "1", "1"], 2, "X2, Y2"),
        (["info", "room.wkt", "--cost", "Mud"], 2, "Mud=3"),
        (["view", "room.wkt"], 1, "cannot open a window"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_take_one_line(tmp_path, arguments, status, cause):
    (tmp_path / "room.wkt").write_text("POLYGON ((0 0, 9 0, 9 9, 0 0))")
    ended = subprocess.run(
        [sys.executable, "-m", "navkit", *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"SDL_VIDEODRIVER": "none"},
    )
    assert (ended.returncode, ended.stderr.count("\n"), ended.stdout) == (status, 1, "")
    assert cause in ended.stderr
    assert os.listdir(tmp_path) == ["room.wkt"]


def test_a_name_that_the_output_cannot_encode_is_escaped(tmp_path):
    """Windows gives redirected output a code page such as this one."""
    for file in ROOT.glob("examples/village.*"):
        (tmp_path / file.name).write_bytes(file.read_bytes().replace(b'"Mud"', '"Ил"'.encode()))
    printed = subprocess.check_output(
        [sys.executable, "-m", "navkit", "info", "village.tmx"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert rb"'\u0418\u043b'" in printed


def test_a_level_can_be_read_as_a_grid(tmp_path, capsys):
    level = tmp_path / "bend.map"
    level.write_text("type octile\nheight 2\nwidth 3\nmap\n..@\n@..\n")
    picture = tmp_path / "path.svg"
    ends = ["0.5", "0.5", "2.5", "1.5"]
    assert main(["path", str(level), *ends, "--grid", "--algorithm=jps", f"--out={picture}"]) == 0
    assert "length 3," in capsys.readouterr().out
    assert "<svg" in picture.read_text()


@pytest.mark.parametrize("flags", [[], ["--grid"]])
def test_a_baked_level_gives_the_same_path(tmp_path, capsys, flags):
    level, baked = tmp_path / "bend.map", tmp_path / "bend.navkit"
    level.write_text("type octile\nheight 2\nwidth 3\nmap\n..@\n@..\n")
    assert main(["bake", str(level), "--out", str(baked), "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["is_prepared"]
    answers = []
    for file in level, baked:
        assert main(["path", str(file), "0.1", "0.9", "2.5", "1.9", "--json", *flags]) == 0
        answers.append(json.loads(capsys.readouterr().out)["points"])
    assert answers[0] == answers[1] != []


def test_path_on_a_surface_takes_three_numbers(tmp_path, ask, capsys):
    level = tmp_path / "ramp.obj"
    level.write_text("v 0 0 0\nv 4 3 0\nv 4 3 4\nv 0 0 4\nf 1 2 3 4\n")
    assert ask("path", level, 0, 0, 2, 4, 3, 2)["length"] == 5
    assert main(["path", str(level), "0", "2", "4", "2"]) != 0
    assert "3 numbers" in capsys.readouterr().err


def test_bake_finds_the_ground_in_scenery(tmp_path, ask, capsys):
    vertices, faces = indexed(np.vstack([sheet(0, 0, 0, 20, 20), box(9, 5, 0, 2, 10, 3)]), "y")
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
    level, out = tmp_path / "level.obj", tmp_path / "level.navkit"
    level.write_text("\n".join(lines))
    assert ask("bake", level, "--agent-height", 1.8, "--max-step", 0.3, "--out", out)["is_prepared"]
    assert ask("path", out, 5, 0, -8, 15, 0, -8)["length"] == pytest.approx(12)
    assert main(["bake", str(level), "--agent-height", "1.8", "--out", str(out)]) == 1
    assert "needs --max-step" in capsys.readouterr().err
