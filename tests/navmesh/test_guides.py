"""Searches that lack landmarks for their costs pay for them, and lockstep games stay in step."""

import numpy as np
import pytest

from navkit import NavMesh, World, rect

FAR = (1, 1), (299, 280)
CHEAP = {"road": 0.5}
WORK = 40_000


def town(road_cost=1):
    blocks = [rect(x, y, 8, 8) for x in range(5, 300, 20) for y in range(5, 300, 20)]
    mesh = NavMesh.from_polygons(rect(0, 0, 300, 300), blocks)
    mesh.add_area([rect(x, 0, 4, 300) for x in range(18, 300, 100)], "road", cost=road_cost)
    return mesh


def play(world, ticks, costs=CHEAP):
    """Ask for a long path in each tick. Returns what the game sees."""
    seen = []
    for _ in range(ticks):
        job = world.request_path(*FAR, costs=costs)
        world.tick(work=WORK, dt=0)
        seen.append((job.done, job.result().expanded, job.result().points))
    return seen


def test_blocking_queries_pay_for_each_table_of_costs():
    mesh, tables = town(), [CHEAP, {"road": 0.2}]
    firsts = [mesh.find_path(*FAR, costs=costs) for costs in tables]
    for _ in range(60):
        lasts = [mesh.find_path(*FAR, costs=costs) for costs in tables]
    for first, last in zip(firsts, lasts, strict=True):
        assert last.expanded < first.expanded / 2
        assert last.cost == pytest.approx(first.cost, rel=0.02)
    assert World(mesh).snapshot() == World(town()).snapshot()


def test_ticks_by_the_clock_measure_what_blocking_queries_have_paid_for():
    world = World(mesh := town())
    expanded = []
    for _ in range(40):
        world.tick(np.inf, dt=0)
        expanded.append(mesh.find_path(*FAR, costs=CHEAP).expanded)
    assert expanded[-1] < expanded[0] / 2


def test_searches_recover_from_roads_that_come_and_go_during_play():
    world = World(mesh := town(0.5))
    swamp = mesh.add_area(rect(100, 100, 100, 100), "swamp", cost=5)
    for change in [lambda: mesh.add_area(rect(0, 138, 300, 4), "rail", cost=0.2), swamp.remove]:
        change()
        seen = play(world, 50, None)
        assert seen[-1][1] < seen[0][1] / 2


def test_areas_that_never_last_do_not_keep_the_roads_from_being_measured():
    world = World(mesh := town())
    fire, seen = mesh.add_area(rect(200, 14, 4, 4), "fire", cost=3), []
    for _ in range(25):
        seen += play(world, 2)
        fire.remove()
        fire = mesh.add_area(rect(200, 14, 4, 4), "fire", cost=3)
    assert seen[-1][1] < seen[0][1] / 2


def test_a_lockstep_game_is_the_same_after_queries_a_rollback_or_a_restore():
    world, ticks = World(town()), 40
    expected = play(world, ticks)
    assert expected[-1][1] < expected[0][1] / 2
    world = World(town())
    seen = []
    for _ in range(8):
        for _ in range(3):
            world.map.find_path(*FAR, costs={"road": 0.3})
        seen += play(world, 1)
    assert seen == expected[:8]
    assert seen[-1] == seen[0]  # the landmarks are only half measured
    checkpoint, snapshot = world.checkpoint(), world.snapshot()
    play(world, 2)
    for _ in range(2):
        world.rollback(checkpoint)
        assert play(world, ticks - 8) == expected[8:]
    assert play(World.restore(snapshot), ticks - 8) == expected[8:]
    assert play(World.restore(world.snapshot()), 1) == expected[-1:]


@pytest.mark.parametrize("costs", [None, {"road": 0.4}, {"road": 0.6}, {"rail": 0.45}])
def test_landmarks_for_other_costs_and_older_areas_mislead_no_search(costs):
    guided, plain = town(0.5), town(0.5)
    for mesh in (guided, plain):
        mesh.add_area(rect(130, 40, 80, 200), "swamp", cost=4)
    World(guided)
    for mesh in (guided, plain):
        mesh.add_area(rect(120, 134, 100, 10), "rail", cost=3.5)
    ends = guided.random_points(40, seed=1).reshape(2, -1, 2)
    ratios = [
        guided.find_path(*pair, costs=costs).cost / plain.find_path(*pair, costs=costs).cost
        for pair in zip(*ends, strict=True)
    ]
    assert max(ratios) < 1.03
