"""The RTS example: minutes of its battle with no screen, and its mouse handling."""

import runpy
from collections import Counter

import numpy as np
import pytest
import shapely

from navkit import AgentState, EventKind
from tests.conftest import ROOT

pygame = pytest.importorskip("pygame")
RTS = runpy.run_path(str(ROOT / "examples" / "rts.py"))


def test_three_minutes_of_battle():
    battle, events, fighters = RTS["new_battle"](), Counter(), set()
    cliffs, loads = shapely.union_all(RTS["CLIFFS"]), Counter()
    for frame in range(3 * 60 * 30):
        for kind, agent in battle.advance(1 / 30, work=5000).events:
            events[kind] += 1
            unit = battle.units.get(agent)
            loads[unit and unit.side] += kind == EventKind.ARRIVED and bool(unit and unit.has_gold)
        if frame % 15 == 0:
            shooters = {start for start, _ in battle.shots}
            fighters |= {
                unit.kind for agent, unit in battle.units.items() if agent.position in shooters
            }
            walkers = battle.select(lambda unit: unit.kind is not RTS["BAT"])
            assert (
                shapely.distance(cliffs, shapely.points(walkers.positions)) > 0.99 * walkers.radii
            ).all()
    assert fighters == set(RTS["RECRUITS"])
    assert min(loads[side] for side in battle.sides) > 100
    assert events[EventKind.TARGET_LOST] > 100
    assert events[EventKind.NO_PATH] <= 0.01 * events[EventKind.ARRIVED]
    assert (battle.world.agents.states != AgentState.BLOCKED).mean() > 0.95


def test_drag_selects_and_right_click_sends(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    event = pygame.event.Event
    frames = iter(
        [
            *[[]] * 100,
            [event(pygame.MOUSEBUTTONDOWN, button=1, pos=(600, 700))],
            [event(pygame.MOUSEBUTTONUP, button=1, pos=(10, 10))],
            [event(pygame.KEYDOWN, key=pygame.K_2)],
            [event(pygame.MOUSEBUTTONDOWN, button=3, pos=(330, 500))],
            *[[]] * 300,
            [event(pygame.QUIT)],
        ]
    )
    monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
    monkeypatch.setattr(pygame.time, "Clock", type("Clock", (), {"tick": lambda self, rate: 33}))
    selection = RTS["main"]().selection
    assert len(selection) > 3
    assert np.linalg.norm(selection.positions - (330, 500), axis=1).max() < 60
