"""Each example is played with no screen."""

import json
import runpy

import numpy as np
import pygame
import pytest
from scipy.spatial.distance import pdist

from tests.conftest import ROOT
from tests.engines import run_in_engine

EXAMPLES = ROOT / "examples"


def click(position, button=pygame.BUTTON_LEFT):
    return pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=position, button=button)


@pytest.fixture
def play(monkeypatch):
    def play(name, *frames):
        monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
        monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
        events = iter([*frames, [pygame.event.Event(pygame.QUIT)]])
        monkeypatch.setattr(pygame.event, "get", lambda: next(events))
        clock = type("Clock", (), {"tick": lambda self, rate: 33})
        monkeypatch.setattr(pygame.time, "Clock", clock)
        return runpy.run_path(str(EXAMPLES / name))["main"]()

    return play


def test_click_to_move(play):
    world = play("click_to_move.py", [click((790, 300))], *[[]] * 500)
    assert abs(world.agents.positions - (790, 300)).max() < 160


def test_driving(play):
    drag = [click((386, 300)), pygame.event.Event(pygame.MOUSEBUTTONUP, pos=(386, 250))]
    town = play("driving.py", drag, *[[]] * 600)
    assert (*town.player.position, *town.player.heading) == pytest.approx((386, 300, 0, -1))
    cars = town.world.agents[:9]
    for _minute in range(3):
        before = town.fares
        for _ in range(1800):
            town.update(1 / 30)
            assert pdist(cars.positions).min() >= 20
        assert town.fares > before + 20


def test_tiled_rpg(play):
    world = play("tiled_rpg.py", [click((200, 190))], *[[]] * 200)
    assert world.agents[0].position == pytest.approx((200, 190), abs=40)


def test_tower_defence_never_lets_the_way_be_sealed(play):
    wall = [[click((420, y))] for y in range(20, 600, 40)]
    scroll = [click((600, 100), pygame.BUTTON_WHEELUP)]
    game = play("tower_defence.py", *[[]] * 60, *wall, scroll, *[[]] * 450)
    assert len(game.towers) == len(wall) - 1
    assert game.leaks > 0
    assert game.grid.reachable((20, 300), (860, 300))


@pytest.mark.parametrize("tabs", [0, 1])
def test_tactics(play, tabs):
    tab = [pygame.event.Event(pygame.KEYDOWN, key=pygame.K_TAB)] * tabs
    board = play("tactics.py", tab).board
    cells = [(4, 6), (15, 9), (3, 6), (1, 3), *[(0, 3), (1, 3)] * 3, (1, 2)]
    game = play("tactics.py", tab, *([click(board.center_of(cell))] for cell in cells))
    assert (hasattr(board, "layout"), game.heroes) == (tabs, {"K": (1, 2), "R": (3, 6)})
    assert min(board.steps_between(orc, (3, 6)) for orc in game.orcs) == 1


def test_pymunk_bodies(play):
    bodies = play("pymunk_bodies.py", [click((720, 400))], *[[]] * 900)
    assert max(body.position.get_distance((720, 400)) for body in bodies) < 120


def test_server_repeats_itself(capsys):
    main = runpy.run_path(str(EXAMPLES / "server.py"))["main"]
    first, second = ((main(), capsys.readouterr().out)[1] for _ in range(2))
    assert first == second
    last = json.loads(first.splitlines()[-1])
    assert abs(np.subtract(last["red"], (1200, 760))).max() < 50
    assert abs(np.subtract(last["blue"], (220, 190))).max() < 50


def test_arcade_chase(tmp_path):
    code = f"""
import arcade
game = runpy.run_path({str(EXAMPLES / "arcade_chase.py")!r})["Chase"]()
assert not any(game.map.contains(wall.position) for wall in game.scene["Walls"])
game.on_key_press(arcade.key.LEFT, 0)
game.on_key_press(arcade.key.D, 0)
for frame in range(600):
    if frame % 15 == 0:
        game.hunt(0.5)
    game.on_update(1 / 30)
game.on_draw()
print(game.player.center_x, abs(game.ghosts.positions - game.player.position).max())
"""
    x, gap = map(float, run_in_engine(code, tmp_path).split())
    assert x == pytest.approx(24 + 9)
    assert gap < 120


def test_panda3d_patrol(tmp_path):
    code = f"""
from panda3d.core import ClockObject
game = runpy.run_path({str(EXAMPLES / "panda3d_patrol.py")!r})["Patrol"]()
clock = ClockObject.get_global_clock()
clock.mode, clock.dt = ClockObject.M_non_real_time, 0.1
for frame in range(20):
    game.task_mgr.step()
pairs = zip(game.bodies, game.posts)
print(sum((body.get_pos() - tuple(post)).length() > 2 for body, post in pairs))
"""
    assert int(run_in_engine(code, tmp_path).split()[-1]) >= 8


def test_ursina_click(tmp_path):
    code = f"""
import ursina
ursina.Ursina(window_type="offscreen")
game = runpy.run_path({str(EXAMPLES / "ursina_click.py")!r})["Game"]()
ursina.time.dt = 0.05
for goal in ((6, 3, 6), (-8, 0, -8)):
    game.send((goal[0], 20, goal[2]), (0, -1, 0))
    for frame in range(300):
        game.update()
    print(ursina.distance(game.body.position, goal))
"""
    assert max(map(float, run_in_engine(code, tmp_path).split()[-2:])) < 0.3
