"""Which calls make the edits that wait for a tick, and which leave them waiting."""

import copy
import math

import numpy as np
import pytest

from navkit import AgentState, Grid, NavMesh, World, rect

SIDE = 96
both_kinds = pytest.mark.parametrize("kind", ["mesh", "grid"])


def in_play(kind, **budget):
    cells = np.ones((SIDE, SIDE), bool)
    cells[2::8, 2::8] = False
    world = World(Grid(cells) if kind == "grid" else NavMesh.from_grid(Grid(cells)))
    world.tick(dt=0, **(budget or {"budget_ms": 2}))
    return world


def far_crates(map):
    return [map.add_obstacle(rect(x, 80, 1, 1)) for x in range(40, 90, 5)]


def waiting(world):
    return len(world.map._editor.edit_queue)


@both_kinds
def test_orders_agents_and_positions_leave_edits_waiting(kind):
    world = in_play(kind)
    crates = far_crates(world.map)
    walker = world.add_agent((5.5, 5.5), radius=0.3, max_speed=9)
    player = world.add_agent((7.5, 5.5), radius=0.3, max_speed=9, controlled=True)
    walker.move_to((45.5, 82.5))
    walker.teleport((6.5, 7.5))
    player.position = walker.position = (6.5, 7.7)
    assert waiting(world) == len(crates)
    player.remove()
    for _ in range(400):
        world.tick(work=5000, dt=0.05)
    assert walker.state == AgentState.ARRIVED


@both_kinds
def test_an_agent_can_be_put_where_a_waiting_edit_opens_the_ground(kind):
    world = in_play(kind)
    house = world.map.add_obstacle(rect(20, 20, 6, 6))
    world.tick(1000, 0)
    crates = far_crates(world.map)
    house.remove()
    assert world.add_agent((23.5, 23.5), radius=0.3, max_speed=1).position == (23.5, 23.5)
    assert waiting(world) == len(crates)


@both_kinds
def test_a_local_query_makes_only_the_edits_that_touch_it(kind):
    world = in_play(kind)
    map, crates = world.map, far_crates(world.map)
    for y in range(5):
        map.add_obstacle(rect(6, 4 + 8 * y, 1, 3))
    assert not map.contains((6.5, 5.5))
    assert map.raycast((4.5, 13.5), (8.5, 13.5)).point == pytest.approx((6, 13.5))
    assert map.wall_distance((5.5, 21.5)) == pytest.approx(0.5)
    assert map.slide((4.5, 29.5), (8.5, 29.5), radius=0.25) == pytest.approx((5.75, 29.5))
    assert map.find_path((5.5, 37.5), (7.5, 37.5)).length > 3.5
    assert waiting(world) == len(crates)


@both_kinds
@pytest.mark.parametrize("seed", range(3))
def test_previews_answer_as_the_edited_map_does_whatever_was_asked_before(kind, seed):
    rng, (busy, quiet) = np.random.default_rng(seed), (in_play(kind, work=1) for _ in range(2))
    eager = copy.deepcopy(in_play(kind).map)
    for _ in range(6):
        for box in rng.uniform((0, 0, 1, 1), (60, 60, 12, 12), (5, 4)):
            for map in (busy.map, quiet.map, eager):
                (map.add_obstacle, map.remove_ground, map.add_ground)[int(box[0]) % 3](rect(*box))
        for start in rng.uniform(0, 60, (8, 2)):
            goal = np.clip(start + rng.uniform(-9, 9, 2), 0, SIDE)
            assert busy.map.area == pytest.approx(eager.area)
            path = busy.map.find_path(start, goal)
            assert path.points == quiet.map.find_path(start, goal).points
            assert path.length == pytest.approx(eager.find_path(start, goal).length)
            assert busy.map.wall_distance(start) == pytest.approx(eager.wall_distance(start))
        for world in (busy, quiet):
            world.tick(work=1, dt=0)
        assert busy.snapshot() == quiet.snapshot()


def test_a_drawbridge_leaves_no_pile_of_shapes():
    world = in_play("mesh")
    mesh, area = world.map, world.map.area
    for use in range(40):
        (mesh.add_ground if use % 2 else mesh.remove_ground)(rect(20, 20, 4, 4))
        world.tick(work=1000, dt=0)
        assert mesh.area == pytest.approx(area - 16 * (use % 2 == 0))
    assert len(mesh._editor.applier.laid) == 2


def test_a_rollback_keeps_the_work_of_preparing_and_stays_in_step():
    rewound, steady = in_play("mesh", work=1), in_play("mesh", work=1)
    jobs = [world.request_prepare() for world in (rewound, steady)]
    while not jobs[1].done:
        checkpoint = rewound.checkpoint()
        for work in (3000, 7000):
            rewound.tick(work=work, dt=0)
        rewound.rollback(checkpoint)
        for world in (rewound, steady):
            world.tick(work=9000, dt=0)
        assert rewound.snapshot() == steady.snapshot()
    assert jobs[0].done
    assert rewound.map.is_prepared


NEAR, NEXT_DOOR = (4.5, 5.5), (8.5, 5.5)
LOCAL_QUERIES = {
    "reachable": lambda map: map.reachable(NEAR, NEXT_DOOR),
    "find_paths": lambda map: map.find_paths([NEAR] * 2, [NEXT_DOOR, (7.5, 6.5)])[0].cost,
    "find_nearest": lambda map: map.find_nearest(NEAR, [NEXT_DOOR, (90.5, 91.5)])[1].cost,
    "walking_distances": lambda map: map.walking_distances(NEAR, [NEXT_DOOR], within=12)[0],
    "to a thing": lambda map: map.find_path(NEAR, rect(9, 5, 1, 1), radius=0.25).cost,
    "random_points": lambda map: len(map.random_points(5, near=NEAR, within=4, seed=0)),
}


@both_kinds
@pytest.mark.parametrize("name", LOCAL_QUERIES)
def test_a_local_search_on_a_map_with_links_leaves_far_edits_waiting(kind, name):
    world = in_play(kind)
    map = world.map
    map.add_link((60.5, 60.5), (90.5, 4.5), cost=0)
    crates = far_crates(map)
    map.add_area(rect(70, 0, 2, SIDE), "road", cost=0.5)
    map.add_obstacle(rect(6, 4, 1, 3))
    answer = LOCAL_QUERIES[name](map)
    assert waiting(world) == len(crates) + 1
    world.tick(math.inf, 0)
    assert answer == pytest.approx(LOCAL_QUERIES[name](map), rel=1e-3)


@both_kinds
def test_a_question_about_walls_leaves_areas_waiting(kind):
    world = in_play(kind)
    world.map.add_area(rect(0, 0, SIDE, SIDE), "lava", cost=math.inf)
    assert world.map.raycast(NEAR, NEXT_DOOR) is None
    assert waiting(world) == 1
    assert not world.map.reachable(NEAR, NEXT_DOOR)


@both_kinds
@pytest.mark.parametrize("seed", range(2))
def test_local_searches_see_every_edit_that_links_and_roads_bring_near(kind, seed):
    rng, lazy = np.random.default_rng(seed), in_play(kind, work=1).map
    eager = copy.deepcopy(lazy)
    for start, end in rng.integers(0, 12, (12, 2, 2)) * 8 + 0.5:
        for map in (lazy, eager):
            map.add_link(start, np.add(end, (1, 0)), cost=seed)
    for number, box in enumerate(rng.integers((0, 0, 1, 1), (90, 90, 14, 14), (50, 4))):
        for map in (lazy, eager):
            if number % 5:
                map.add_obstacle(rect(*box))
            else:
                map.add_area(rect(*box), "road", cost=0.25)
    for start in rng.uniform(0, SIDE, (25, 2)):
        goals = np.clip(start + rng.uniform(-12, 12, (2, 2)), 0, SIDE)
        assert answers(lazy, start, goals) == pytest.approx(answers(eager, start, goals), rel=0.02)


def answers(map, start, goals):
    return [
        map.reachable(start, goals[0]),
        map.find_path(start, goals[0]).cost,
        map.find_paths([start] * 2, goals)[1].cost,
        map.find_nearest(start, goals)[1].cost,
        *map.walking_distances(start, goals, within=15),
    ]
