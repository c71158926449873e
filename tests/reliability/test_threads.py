"""Threads that share a map and a world take turns."""

import inspect
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from navkit import World
from tests.editing import random_shape
from tests.reliability.blueprints import BLUEPRINTS
from tests.reliability.effort import seeds
from tests.reliability.invariants import Referee
from tests.reliability.stage import MAPS, Stage, bound, calls_of
from tests.reliability.turns import Game, pick

CALLS_A_THREAD = 40
NEED_NO_TURN = {"Path.point_at", "on_done"}


def waits(call, lock):
    with ThreadPoolExecutor(1) as pool, lock:
        future = pool.submit(call)
        while not (future.done() or lock.waiting):
            time.sleep(1e-4)
        return not future.done()


@pytest.mark.parametrize("kind", MAPS)
def test_every_call_waits_its_turn(kind, tmp_path):
    stage, rude = Stage(kind, tmp_path), set()
    for subject in stage.on_map:
        for call in calls_of(subject):
            arguments = stage.sound_arguments(call)
            is_builder = inspect.isclass(getattr(call, "__self__", None))
            if not (is_builder or waits(bound(call, arguments), stage.map._lock)):
                rude.add(call.__qualname__)
            stage.world.rollback(stage.checkpoint)
    assert rude == NEED_NO_TURN


@pytest.fixture
def restless():
    """Python changes threads as often as it can."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def chores(game):
    world, map = game.world, game.map
    points = map.random_points(300, seed=0)
    field, kept_path = map.flow_field(points[0]), map.find_path(*points[:2])

    def tick(rng):
        world.tick(dt=0.05, **pick(rng, [{"work": 50}, {"budget_ms": 0.5}]))

    def edit(rng):
        obstacle = game.blueprint.random_obstacle(map, rng)
        map.would_block(random_shape(rng, "mixed"), *rng.choice(points, 2))
        obstacle.enabled = False
        if rng.random() < 0.7:
            obstacle.remove()

    def ask(rng):
        ends, options = rng.choice(points, (2, 40)), {"radius": pick(rng, [0, 0.3, 0.7])}
        map.find_paths(*ends, workers=pick(rng, [1, 2]), **options)
        map.find_path(*ends[:, 0], costs=game.costs(rng), **options)
        assert np.isfinite(field.directions(points)).all()
        assert kept_path.is_valid in (True, False)

    def command(rng):
        squad = world.add_agents(rng.choice(points, 20), radius=0.2, max_speed=2)
        squad.move_to(pick(rng, points))
        squad[0].move_to(pick(rng, points))
        world.request_path(*rng.choice(points, 2)).result()
        squad[1:].remove()

    def save(rng):
        World.restore(world.snapshot())

    return [tick, tick, edit, ask, ask, command, save]


@seeds(1)
@pytest.mark.parametrize("kind", BLUEPRINTS)
def test_overlapping_calls_leave_a_sound_game(kind, seed, restless):
    game, rng = Game(seed, kind), np.random.default_rng(seed)
    for _ in range(20):
        game.take_turn(rng)
    for job in game.world.jobs:  # their callbacks are written for one thread
        job.cancel()
    referee, tasks = Referee(game), chores(game)

    def work(own_rng):
        for _ in range(CALLS_A_THREAD):
            pick(own_rng, tasks)(own_rng)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, rng.spawn(3)))
    referee.check_answers(rng)
    referee.check_that_all_ends()
    referee.tick(3, work=1000, dt=0.05)
