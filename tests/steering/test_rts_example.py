"""The mouse handling of the RTS example."""

import runpy

import numpy as np
import pytest

from navkit import AgentState
from tests.conftest import ROOT


def test_drag_selects_and_right_click_sends(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    event = pygame.event.Event
    frames = iter(
        [
            [event(pygame.MOUSEBUTTONDOWN, button=1, pos=(400, 200))],
            [event(pygame.MOUSEBUTTONUP, button=1, pos=(340, 100))],
            [event(pygame.KEYDOWN, key=pygame.K_2)],
            [event(pygame.MOUSEBUTTONDOWN, button=3, pos=(900, 500))],
            *[[]] * 5,
            [event(pygame.QUIT)],
        ]
    )
    monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
    game = runpy.run_path(str(ROOT / "examples" / "rts.py"))["main"]()
    assert (len(game.army), game.is_selected.sum()) == (3000, 48)
    assert np.array_equal(game.army.states != AgentState.IDLE, game.is_selected)
