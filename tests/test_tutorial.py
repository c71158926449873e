"""Follows the tutorial as a reader would, and plays its game with no screen."""

import itertools
import math
import re

import pygame
import pytest

import navkit
from tests.conftest import ROOT

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
GAME = (ROOT / "examples" / "coin_thief.py").read_text("utf-8")


def with_lines_added(program, diff):
    lines = diff.splitlines()
    before = "".join(f"\n{line[1:]}" for line in lines if not line.startswith("+")) + "\n"
    after = "".join(f"\n{line[1:]}" for line in lines) + "\n"
    assert program.count(before) == 1, f"a reader could not tell where this goes:\n{diff}"
    return program.replace(before, after)


def program_after_each_step():
    program = ""
    for step in re.split(r"^## \d", TUTORIAL, flags=re.MULTILINE)[1:]:
        for kind, code in re.findall(r"```(python|diff)\n(.*?)```", step, re.DOTALL):
            program = code if kind == "python" else with_lines_added(program, code)
        yield program


def click(position):
    return pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=position, button=pygame.BUTTON_LEFT)


@pytest.fixture
def play(monkeypatch):
    """Runs a program. `player(game)` gets its globals, and yields each frame's events."""

    def play(program, player):
        game = {}
        frames = itertools.chain(player(game), [[pygame.event.Event(pygame.QUIT)]])
        monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
        monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
        monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
        monkeypatch.setattr(pygame.time, "Clock", type("Clock", (), {"tick": lambda *_: 33}))
        exec(program, game)
        return game

    return play


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        yield []
    pytest.fail("it did not happen in 20 seconds of play")


def test_the_steps_add_up_to_the_example():
    assert [*program_after_each_step()][-1] == GAME


def test_the_game_runs_after_each_step(play):
    first, *later = program_after_each_step()
    assert not play(first, lambda game: [[]])["running"]
    for program in later:
        game = play(program, lambda game: [[click((60, 160))], *[[]] * 30])
        assert game["thief"].position == pytest.approx((60, 160))


def test_every_coin_can_be_collected(play):
    def player(game):
        game["guards"].remove()
        while coins := game["coins"]:
            yield [click(coins[0])]
            yield from wait_until(lambda: len(game["coins"]) < len(coins))

    assert play(GAME, player)["score"] == "You win!"


def test_guards_keep_patrolling(play):
    def player(game):
        guard = game["guards"][0]
        guard.move_to((740, 160))
        yield from wait_until(lambda: guard.waypoints not in ([], [(740, 160)]))

    assert play(GAME, player)["guards"][0].state != navkit.AgentState.ARRIVED


def test_the_door_hides_the_thief_until_it_opens(play):
    space = pygame.event.Event(pygame.KEYDOWN, key=pygame.K_SPACE)

    def player(game):
        thief, guard = game["thief"], game["guards"][0]
        game["guards"][1:].remove()
        thief.teleport((180, 290))
        guard.teleport((320, 290))
        guard.stop()
        yield from [[space], *[[]] * 30]
        assert not game["chasers"]
        yield [space]
        assert game["chasers"] == {guard}
        yield from wait_until(lambda: math.dist(thief.position, (180, 290)) > 100)

    assert play(GAME, player)["thief"].position == (60, 60)
