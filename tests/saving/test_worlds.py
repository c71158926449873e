"""Snapshots, checkpoints and checksums, against a world that never stopped."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import navkit
from navkit import AgentState, InputError, NavkitError, NavMesh, World
from navkit.map.saving.archive import unpack
from tests.conftest import ROOT
from tests.games import ask_around, new_game, play

GAMES = pytest.mark.parametrize(
    ("seed", "kind"), [(seed, kind) for kind in ("mesh", "grid") for seed in range(4)]
)


@GAMES
def test_a_restored_world_goes_on_as_the_one_that_never_stopped(seed, kind):
    wanted, world = play(new_game(seed, kind), seed, 0, 160), new_game(seed, kind)
    for tick in range(0, 160, 8):
        saved = world.snapshot()
        world = World.restore(saved)
        assert world.snapshot() == saved
        assert play(world, seed, tick, tick + 8) == wanted[tick : tick + 8]


@GAMES
def test_a_rollback_undoes_another_future(seed, kind):
    wanted, world = play(new_game(seed, kind), seed, 0, 120), new_game(seed, kind)
    checkpoints = {}
    for tick in range(0, 120, 6):
        checkpoints[tick] = world.checkpoint()
        play(world, seed + 100, tick, tick + 5)
        world.rollback(checkpoints[tick])
        assert play(world, seed, tick, tick + 6) == wanted[tick : tick + 6]
    for tick in (30, 102, 0, 66):
        world.rollback(checkpoints[tick])
        assert play(world, seed, tick, tick + 10) == wanted[tick : tick + 10]


@GAMES
def test_queries_change_nothing(seed, kind):
    world, rng = new_game(seed, kind), np.random.default_rng(0)
    asking = play(world, seed, 0, 60, lambda tick: ask_around(world, rng))
    assert asking == play(new_game(seed, kind), seed, 0, 60)


def test_a_crowd_that_seeks_a_way_round_a_jam_can_be_saved_at_every_step():
    def jam():
        walls = [navkit.rect(19, 0, 2, 9), navkit.rect(19, 10.5, 2, 5), navkit.rect(19, 19, 2, 1)]
        world = World(NavMesh.from_polygons(navkit.rect(0, 0, 40, 20), walls))
        places = [(9 + index % 10, 4 + index // 10) for index in range(100)]
        world.add_agents(places, radius=0.4, max_speed=3).move_to((33, 9))
        return world

    world, twin, stages = jam(), jam(), set()
    for _ in range(250):
        saved = twin.snapshot()
        if diversion := (unpack(saved, "world")["planner"]["plan"] or {}).get("diversion"):
            stages.add(diversion["stage"])
            twin = World.restore(saved)
        for one in (world, twin):
            one.tick(work=60, dt=0.05)
        assert twin.checksum() == world.checksum()
    assert len(stages) >= 6


def test_another_process_with_another_hash_seed_and_more_workers_agrees():
    code = "from tests.games import *; print(play(new_game(1, 'mesh', workers=2), 1, 0, 80)[-1][0])"
    settings = {**os.environ, "PYTHONHASHSEED": "12345", "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=settings)
    assert int(printed) == play(new_game(1, "mesh"), 1, 0, 80)[-1][0]


def small_world():
    world = World(NavMesh.from_polygons(navkit.rect(0, 0, 20, 20), navkit.rect(8, 4, 2, 12)))
    squad = world.add_agents([(1, 1), (2, 1), (3, 1)], radius=0.3, max_speed=2)
    squad.move_to((18, 18))
    return world, squad, world.map.add_obstacle(navkit.rect(14, 8, 2, 2))


@pytest.mark.parametrize(
    "nudge",
    [
        lambda world, squad, crate: setattr(squad[1], "position", (2, np.nextafter(1, 2))),
        lambda world, squad, crate: squad[0].move_to((18, 17)),
        lambda world, squad, crate: setattr(crate, "enabled", False),
        lambda world, squad, crate: world.map.add_link((1, 1), (2, 2)),
        lambda world, squad, crate: world.map.add_area(navkit.rect(0, 0, 1, 1), "mud"),
        lambda world, squad, crate: world.map.prepare(),
        lambda world, squad, crate: world.request_path((1, 1), (2, 2)),
    ],
)
def test_the_checksum_tells_a_difference(nudge):
    parts = small_world()
    assert parts[0].checksum() == small_world()[0].checksum()
    nudge(*parts)
    assert parts[0].checksum() != small_world()[0].checksum()


def test_parts_are_found_again_by_id(tmp_path):
    world, squad, crate = small_world()
    job, called = world.request_path((1, 10), (19, 10), on_done=print), []
    squad[0].remove()
    world.save(tmp_path / "game")
    restored = World.load(tmp_path / "game")
    assert restored.find_agent(squad[1].id).position == (3, 1)
    assert restored.find_group(squad.id).positions.tolist() == [[2, 1], [3, 1]]
    assert restored.map.find_obstacle(crate.id).position == (15, 9)
    restored.find_job(job.id).on_done = lambda job: called.append(job.result().length)
    restored.tick(work=10_000, dt=0)
    assert called == [world.map.find_path((1, 10), (19, 10)).length]
    for find in (restored.find_agent, restored.find_group, restored.find_job):
        with pytest.raises(InputError, match="id 99"):
            find(99)


def test_handles_and_callbacks_survive_a_rollback():
    world, squad, crate = small_world()
    first, called = squad[0], []
    job = world.request_path((1, 10), (19, 10), on_done=called.append)
    checkpoint = world.checkpoint()
    world.tick(work=10_000, dt=0.1)
    first.remove()
    crate.remove()
    late = world.add_agents([(5, 5)] * 40, radius=0.3, max_speed=1)
    newcomer, late_job = late[0], world.request_path((1, 1), (2, 2))
    assert (len(squad), job.done) == (2, True)
    world.rollback(checkpoint)
    assert (squad[0] is first, first.position, first.state) == (True, (1, 1), AgentState.PLANNING)
    assert (len(late), newcomer.is_removed, len(world.agents)) == (0, True, 3)
    assert (crate.position, job.done, late_job.cancelled) == ((15, 9), False, True)
    world.tick(work=10_000, dt=0.1)
    assert called == [job, job]


def test_a_rollback_is_an_edit_to_another_world_on_the_map():
    world, _, crate = small_world()
    other, checkpoint = World(world.map), world.checkpoint()
    crate.remove()
    agent = other.add_agent((15, 9), radius=0.5, max_speed=1)
    world.rollback(checkpoint)
    other.tick(work=1, dt=0)
    assert world.map.contains(agent.position, radius=0.5)


def test_a_rollback_needs_its_own_world_between_ticks():
    world, _, _ = small_world()
    with pytest.raises(InputError, match="this world"):
        world.rollback(small_world()[0].checkpoint())
    checkpoint = world.checkpoint()
    world.request_path((1, 1), (2, 2), on_done=lambda job: world.rollback(checkpoint))
    with pytest.raises(NavkitError, match="during a tick"):
        world.tick(work=10_000, dt=0)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda state: pickle.loads(pickle.dumps(state))]
)
def test_a_copy_of_a_game_has_handles_of_its_own(duplicate):
    world, squad, crate = small_world()
    link = world.map.add_link((1, 2), (2, 2))
    world.tick(work=30, dt=0.1)
    twin, map, group, agent, obstacle, ladder = duplicate(
        (world, world.map, squad, squad[1], crate, link)
    )
    assert (twin.map is map, group[1] is agent, map.obstacles, map.links) == (
        True,
        True,
        [obstacle],
        [ladder],
    )
    for one in (world, twin):
        for _ in range(30):
            one.tick(work=30, dt=0.1)
    assert twin.checksum() == world.checksum()
    obstacle.remove()
    assert not crate.is_removed


def external_request(kind, world):
    graph = navkit.Graph([(node, node + 1, 1) for node in range(300)])
    if kind == "graph":
        return world.request_route(graph, 0, 300, priority=5)
    if kind == "puzzle":
        return world.request_solve(0, 10**9, lambda number: [(number + 1, 1)])
    return world.request_replan(graph.replanner(0, 300))


@pytest.mark.parametrize("kind", ["graph", "puzzle", "replanner"])
@pytest.mark.parametrize("first_tick", [None, {"work": 5}, {"budget_ms": 0}])
def test_a_request_that_no_snapshot_holds_is_cancelled_and_the_game_stays_in_step(kind, first_tick):
    host = new_game(0, "mesh", max_requests_per_tick=1)
    job = external_request(kind, host)
    if first_tick:
        host.tick(dt=0.05, **first_tick)
    host.agents.move_to(host.map.random_points(len(host.agents), radius=0.2, seed=9))
    guest = World.restore(World.restore(host.snapshot()).snapshot())
    assert (guest.jobs, guest.find_job(job.id).cancelled, job.done) == ([], True, False)
    with pytest.raises(navkit.CancelledError, match="snapshot cannot hold"):
        guest.find_job(job.id).result()
    for seen, wanted in zip(play(guest, 0, 0, 60), play(host, 0, 0, 60), strict=True):
        assert seen[:2] == wanted[:2]  # the checksum and the positions
    assert job.done == (kind != "puzzle")


def test_priorities_hold_across_kinds_of_request_under_the_clock():
    world, _, _ = small_world()
    graph, finished = navkit.Graph([(0, 1, 1)]), []
    world.tick(work=1, dt=0)
    jobs = [
        world.request_route(graph, 0, 1, priority=3, on_done=finished.append),
        world.request_path((1, 1), (2, 2), priority=2, on_done=finished.append),
        world.request_route(graph, 0, 1, priority=1, on_done=finished.append),
    ]
    world.tick(budget_ms=float("inf"), dt=0)
    assert finished == jobs
