import numpy as np
import pygame
import pytest

import navkit
from navkit.cli.crowd_viewer import OVERLAYS, CrowdViewer
from navkit.cli.main import main
from navkit.cli.scenes import scatter_scene
from navkit.cli.search_viewer import SearchViewer
from navkit.debug import palette


@pytest.fixture
def viewer():
    mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 100, 100), navkit.rect(40, 20, 20, 60))
    viewer = CrowdViewer(scatter_scene(mesh, 12, 1.5, 30, 1), 2)
    viewer.resize((416, 416))  # four pixels to a unit, after the margin
    return viewer


def send(window, kind, **details):
    window.handle(pygame.event.Event(kind, details))


def drag(window, start, end, button=pygame.BUTTON_LEFT):
    send(window, pygame.MOUSEBUTTONDOWN, pos=start, button=button)
    send(window, pygame.MOUSEMOTION, pos=end)
    send(window, pygame.MOUSEBUTTONUP, pos=end, button=button)


def picture(window):
    screen = pygame.Surface((666, 700))
    window.draw(screen)
    return pygame.surfarray.array3d(screen)


def test_click_sends_everyone_and_a_drag_only_pans(viewer):
    drag(viewer, (88, 208), (88, 208))
    drag(viewer, (300, 300), (340, 300))
    for _ in range(300):
        viewer.advance(1 / 30)
    assert abs(viewer.world.agents.positions - (20, 50)).max() < 12
    assert viewer.view.to_map((48, 8)) == pytest.approx((0, 0))
    send(viewer, pygame.MOUSEWHEEL, y=3)
    assert viewer.view.zoom > 7
    assert viewer.view.to_map((340, 300)) == pytest.approx((73, 73))
    send(viewer, pygame.KEYDOWN, key=pygame.K_f)
    assert tuple(picture(viewer)[208, 208]) == palette.SOLID[:3]


def test_clearing_spawning_picking_and_pausing(viewer):
    send(viewer, pygame.KEYDOWN, key=pygame.K_c)
    drag(viewer, (9, 9), (9, 9))
    drag(viewer, (9, 9), (9, 9), pygame.BUTTON_RIGHT)
    assert (len(viewer.world.agents), viewer.picked) == (0, None)
    picture(viewer)
    send(viewer, pygame.MOUSEMOTION, pos=(88, 208))
    send(viewer, pygame.KEYDOWN, key=pygame.K_n)
    positions = viewer.world.agents.positions
    assert positions.mean(axis=0) == pytest.approx((20, 50))
    drag(viewer, (400, 400), (400, 400), pygame.BUTTON_RIGHT)
    assert viewer.picked.position == tuple(positions.max(axis=0))
    send(viewer, pygame.KEYDOWN, key=pygame.K_SPACE)
    drag(viewer, (400, 400), (400, 400))
    for _ in range(5):
        viewer.advance(0.1)
    assert np.array_equal(viewer.world.agents.positions, positions)


def test_keys_over_the_panel_put_nothing_on_the_level(viewer):
    send(viewer, pygame.MOUSEMOTION, pos=(420, 208))
    for key in pygame.K_n, pygame.K_w:
        send(viewer, pygame.KEYDOWN, key=key)
    assert (len(viewer.world.agents), viewer.world.map.obstacles) == (12, [])


def test_a_wall_is_dropped_and_lifted(viewer):
    send(viewer, pygame.KEYDOWN, key=pygame.K_c)
    send(viewer, pygame.MOUSEMOTION, pos=(88, 208))
    for is_dropped in True, False:
        send(viewer, pygame.KEYDOWN, key=pygame.K_w)
        assert viewer.world.map.contains((20, 50)) != is_dropped
        assert (tuple(picture(viewer)[90, 205]) == palette.SOLID[:3]) == is_dropped


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_each_overlay_changes_the_picture(viewer, overlay):
    drag(viewer, (88, 208), (88, 208))
    for _ in range(8):
        viewer.advance(1 / 30)
    before = picture(viewer)[:416]
    send(viewer, pygame.KEYDOWN, key=pygame.K_1 + OVERLAYS.index(overlay))
    assert (picture(viewer)[:416] != before).any()


def test_searches_run_side_by_side_and_start_over_when_a_wall_is_drawn():
    searches = SearchViewer()
    searches.resize((416, 700))
    blank = picture(searches)
    searches.advance(100)
    assert (picture(searches) != blank).any()
    counts = [stepper.expanded for stepper in searches.steppers.values()]
    assert counts[1] > counts[2] > 4 * counts[3] > 0
    assert (
        len({round(stepper.result().length, 9) for stepper in [*searches.steppers.values()][1:]})
        == 1
    )
    assert (19, 16) in set(searches.forced_neighbors())
    drag(searches, (9, 59), (39, 59))
    assert not searches.walkable[0, :6].any()
    assert all(stepper.expanded == 0 for stepper in searches.steppers.values())


@pytest.mark.parametrize("flags", [[], ["--searches"]])
def test_command_opens_and_closes(monkeypatch, flags):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    frames = [[], [], [pygame.event.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE)]]
    monkeypatch.setattr(pygame.event, "get", lambda: frames.pop(0))
    assert main(["view", *flags]) == 0
    assert frames == []
