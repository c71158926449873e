"""`orca_velocities`, against RVO2."""

import itertools

import numpy as np
import pytest
import shapely

from navkit import InputError, orca_velocities


def random_bodies(rng, walls, overlap):
    points, radii = rng.uniform(0, 30, (260, 2)), rng.uniform(0.3, 0.8, 260)
    gaps = np.linalg.norm(points - points[:, None], axis=2) - (radii + radii[:, None]) * (
        1 - overlap
    )
    kept = ~np.tril(gaps < 0, -1).any(axis=1)
    kept &= ~shapely.dwithin(
        shapely.GeometryCollection(walls), shapely.points(points), radii * (1 - overlap)
    )
    count = kept.sum()
    return (
        points[kept],
        radii[kept],
        rng.uniform(-1, 1, (count, 2)),
        rng.uniform(-2, 2, (count, 2)),
        rng.uniform(1.5, 2, count),
    )


def random_walls(rng):
    """Lines, convex shapes and stars. None overlap: RVO2 cuts those where they cross."""
    walls = []
    for center in itertools.product((5, 15, 25), repeat=2):
        angles = np.arange(7) * 2 * np.pi / 7
        star = center + rng.uniform(1, 4, (7, 1)) * np.column_stack(
            [np.cos(angles), np.sin(angles)]
        )
        kinds = (
            shapely.LineString(star[[0, 3]]),
            shapely.Polygon(star),
            shapely.Polygon(star).convex_hull,
        )
        walls.append(kinds[rng.integers(3)])
    return walls


def rvo_velocities(pyrvo, bodies, walls, neighbors):
    simulator = pyrvo.RVOSimulator()
    simulator.set_time_step(0.1)
    for point, radius, velocity, preferred_velocity, speed in zip(
        *(column.tolist() for column in bodies), strict=True
    ):
        agent = simulator.add_agent(point, 5, neighbors, 2, 1.5, radius, speed, velocity)
        simulator.set_agent_pref_velocity(agent, preferred_velocity)
    for wall in shapely.orient_polygons(walls):
        corners = shapely.get_coordinates(wall).tolist()
        simulator.add_obstacle(corners[:-1] if wall.area else corners)
    simulator.process_obstacles()
    simulator.do_step()
    return np.array([(v.x, v.y) for v in map(simulator.get_agent_velocity, range(len(bodies[0])))])


@pytest.mark.parametrize(("neighbors", "overlap"), [(10, 0), (3, 0), (40, 0), (0, 0), (10, 0.1)])
def test_velocities_are_rvo2s(pyrvo, neighbors, overlap):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        walls = random_walls(rng)
        bodies = points, radii, velocities, preferred, speeds = random_bodies(rng, walls, overlap)
        ours = orca_velocities(
            points,
            velocities,
            preferred,
            radius=radii,
            max_speed=speeds,
            dt=0.1,
            obstacles=walls,
            horizon=2,
            obstacle_horizon=1.5,
            neighbor_distance=5,
            max_neighbors=neighbors,
        )
        assert ours == pytest.approx(rvo_velocities(pyrvo, bodies, walls, neighbors), abs=1e-3), (
            seed
        )


def test_alone_it_keeps_its_preferred_velocity_up_to_its_speed():
    velocities = orca_velocities(
        [(0, 0), (99, 0)], np.zeros((2, 2)), [(0.3, 0.4), (3, 4)], radius=1, max_speed=1, dt=0.1
    )
    assert velocities == pytest.approx(np.array([(0.3, 0.4), (0.6, 0.8)]))


def test_two_on_one_point_part():
    zeros = np.zeros((2, 2))
    first, second = orca_velocities(zeros, zeros, zeros, radius=1, max_speed=1, dt=0.1)
    assert first == pytest.approx(-second)
    assert np.hypot(*first) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dt": 0}, "dt"),
        ({"radius": [1, 2]}, "radius"),
        ({"preferred": [(np.inf, 0)]}, "preferred"),
        ({"velocities": []}, "velocities"),
        ({"max_neighbors": 999}, "max_neighbors"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    one = [(0, 0)]
    sound = {
        "positions": one,
        "velocities": one,
        "preferred": one,
        "radius": 1,
        "max_speed": 1,
        "dt": 1,
    }
    with pytest.raises(InputError, match=cause):
        orca_velocities(**sound | change)
