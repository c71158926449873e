"""A seeded game that uses every part of a world, for tests of saving and going back."""

import math

import numpy as np
import shapely

import navkit
from tests.editing import edit_at_random
from tests.scenes import SIZE, random_scene


def new_map(seed, kind):
    if kind == "mesh":
        return random_scene(seed, ("boxes", "blobs", "mixed")[seed % 3]).mesh
    rng = np.random.default_rng(seed)
    cost = rng.integers(1, 4, (SIZE, SIZE)) if seed % 4 == 3 else None
    return navkit.Grid(rng.random((SIZE, SIZE)) > 0.08, cost=cost)


def new_game(seed, kind, count=48, **settings):
    map = new_map(seed, kind)
    if seed % 4 == 1:
        map.add_area(navkit.rect(3, 3, 5, 4), "mud", cost=2)
        map.add_area(navkit.rect(12, 12, 3, 3), "pit", cost=math.inf)
    world = navkit.World(map, **settings)
    world.add_agents(map.random_points(count, radius=0.2, seed=seed), radius=0.2, max_speed=3)
    return world


def play(world, seed, first, stop, after_turn=lambda tick: None):
    """Returns what is seen after each tick. The turns depend only on the seed and the tick."""
    seen = []
    for tick in range(first, stop):
        rng = np.random.default_rng([seed, tick])
        after_turn(tick)
        report = world.tick(work=int(rng.choice([3, 20, 150])), dt=0.05)
        events = [(event.kind, event.agent.id) for event in report.events]
        seen.append((world.checksum(), world.agents.positions.tobytes(), report.pending, events))
        while rng.random() < 0.3:
            take_turn(world, rng)
    return seen


def take_turn(world, rng):
    map, agents = world.map, world.agents
    one, other = (agents[index] for index in rng.choice(len(agents), 2, replace=False))
    some = agents[rng.random(len(agents)) < rng.choice([0.15, 0.8])]
    here, there = (map.nearest(point, radius=0.2) for point in rng.uniform(0, SIZE, (2, 2)))
    costs = {"mud": 5} if map.areas and map.areas[0].name == "mud" and rng.random() < 0.3 else None
    turns = [
        *[lambda: edit_at_random(map, rng, "blobs", most=4)] * 4,
        *[lambda: one.move_to(there, queue=rng.random() < 0.3)] * 2,
        lambda: some.move_to(there, queue=rng.random() < 0.3),
        lambda: some.move_to(there),
        lambda: some[:9].move_to(there, formation=str(rng.choice(["box", "keep"]))),
        lambda: one.follow(other),
        lambda: some[:12].hold(),
        lambda: setattr(one, "costs", costs),
        lambda: setattr(one, "max_turn_rate", 3),
        lambda: one.teleport(here),
        lambda: one.remove() if len(agents) > 20 else None,
        lambda: world.add_agent(here, radius=rng.choice([0.1, 0.55]), max_speed=2),
        lambda: world.request_path(
            here, there, priority=rng.integers(3), anytime=rng.random() < 0.5, costs=costs
        ),
        lambda: world.request_flow_field(there if rng.random() < 0.5 else navkit.circle(there, 1)),
        lambda: world.request_prepare() if rng.random() < 0.3 else None,
        lambda: map.links[0].remove() if len(map.links) > 1 else map.add_link(here, there, cost=1),
        lambda: toggle_area(map, here) if rng.random() < 0.2 else None,
        lambda: (
            map.add_ground(shapely.Point(here).buffer(1.5, quad_segs=1))
            if rng.random() < 0.2
            else None
        ),
    ]
    turns[rng.integers(len(turns))]()


def toggle_area(map, center):
    if map.areas and map.areas[-1].name == "fire":
        map.areas[-1].remove()
    else:
        map.add_area(navkit.rect(*center, 2, 2), "fire", cost=math.inf)


def ask_around(world, rng):
    """Queries that must change nothing."""
    map, radius = world.map, rng.choice([0, 0.2, 0.6])
    start, goal = rng.uniform(0, SIZE, (2, 2))
    map.find_path(start, goal, radius=radius, partial=True)
    map.would_block(navkit.rect(*start, 2, 2), goal, (1, 1), radius=radius)
    agent = world.agents[rng.integers(len(world.agents))]
    if agent.field is not None:
        agent.field.distance(start)
    return agent.path and agent.path.is_valid, agent.constraints
