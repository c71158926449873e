"""Queries on slivers, collinear runs, pinches and huge offsets, against oracles."""

import numpy as np
import pytest
import shapely

from navkit import Grid
from tests.grids import RULES, cheapest
from tests.reliability.degenerate import KINDS, SIDE, Level
from tests.reliability.effort import seeds
from tests.scenes import part_numbers

SLACK = 2e-4  # what the oracle's hairs and nudges add up to
OPEN_POINTS, AWKWARD_POINTS = 16, 40


def all_pairs(points):
    return np.repeat(points, len(points), axis=0), np.tile(points, (len(points), 1))


def assert_between(least, found, most, ends):
    is_right = (least - SLACK <= found) & (found <= most + SLACK)
    wrong = np.flatnonzero(~is_right)[:3]
    assert is_right.all(), [(*(end[n].tolist() for end in ends), least[n], found[n]) for n in wrong]


@seeds(len(KINDS), hard=(18, 40, 52, 83, 86, 235, 368, 443))
def test_paths_are_the_shortest(seed, record_property):
    level, rng = Level(seed), np.random.default_rng(seed)
    plain = level.open_points(rng, OPEN_POINTS)
    awkward, sides, owners = level.awkward_points(rng, AWKWARD_POINTS)
    firsts = np.append(np.arange(len(plain)), len(plain) + np.unique(owners, True)[1])
    # A point on a fence or in a pinch may count as on any of its sides.
    lengths = level.distances(np.concatenate([plain, sides]))
    least, most = (
        pick.reduceat(pick.reduceat(lengths, firsts), firsts, axis=1).ravel()
        for pick in (np.minimum, np.maximum)
    )
    ends = all_pairs(np.concatenate([plain, awkward]))
    starts, goals = map(level.placed, ends)
    built, edited = level.mesh(), level.mesh(by_edits=True)

    def check(found, longest=most):
        assert_between(least, found / level.scale, longest, ends)
        record_property("queries", len(found))

    check(built.find_paths(starts, goals).lengths)
    check(edited.find_paths(starts, goals).lengths)
    check(built.find_paths(starts, goals, algorithm="astar").lengths, 3 * most)
    points = goals[: len(firsts)]
    fields = [built.flow_field(goal).distances(points) for goal in points]
    check(np.transpose(fields).ravel(), 1.03 * most)
    built.prepare()
    check(built.find_paths(starts, goals).lengths)


@seeds(len(KINDS), hard=(18,))
def test_bodies_pass_the_gaps_that_fit_them(seed, record_property):
    level, rng = Level(seed), np.random.default_rng(seed)
    mesh, radius = level.mesh(by_edits=seed % 2), rng.choice([0.004, 0.1, 0.25, 0.5])
    tight, loose = (level.ground(radius * share, quad_segs=12) for share in (1.004, 0.996))
    points = level.open_points(rng, 200)
    starts, goals = all_pairs(points[shapely.contains_xy(tight, *points.T)][:16])
    paths = mesh.find_paths(level.placed(starts), level.placed(goals), radius=radius * level.scale)
    is_found = np.isfinite(paths.lengths)
    assert is_found[part_numbers(tight, starts) == part_numbers(tight, goals)].all()
    assert not is_found[part_numbers(loose, starts) != part_numbers(loose, goals)].any()
    room = level.ground(0.985 * radius, quad_segs=12)
    shapely.prepare(room)
    for path in paths:
        assert len(path.points) < 2 or room.covers(shapely.LineString(level.drawn(path.array)))
    record_property("queries", len(paths))


@seeds(len(KINDS))
def test_local_queries_agree_with_the_oracle_and_each_other(seed, record_property):
    level, rng = Level(seed), np.random.default_rng(seed)
    mesh, points = level.mesh(by_edits=seed % 2), rng.uniform(-1, SIDE + 1, (100, 2))
    gaps = shapely.distance(shapely.points(points), level.free)
    assert [mesh.contains(point) for point in level.placed(points)] == (gaps == 0).tolist()
    nearest = [mesh.nearest(point) for point in level.placed(points)]
    assert all(map(mesh.contains, nearest))
    assert (np.linalg.norm(level.drawn(nearest) - points, axis=1) <= gaps + SLACK).all()

    starts, ends = all_pairs(level.open_points(rng, 16))
    rays = list(zip(level.placed(starts), level.placed(ends), strict=True))
    assert [mesh.raycast(*ray) is None for ray in rays] == level.sights(starts, ends).tolist()
    for start, end in rays:
        stop = mesh.slide(start, end)
        assert mesh.reachable(start, stop), level.drawn([start, end, stop]).tolist()
    record_property("queries", 2 * len(points) + 2 * len(rays))


@seeds(len(RULES))
def test_grids_of_pinches_far_away(seed, record_property):
    rng, rule = np.random.default_rng(seed), list(RULES.values())[seed % len(RULES)]
    shape = rng.choice([1, 2, 9, 63, 64, 65], 2)
    stripes = np.tensordot(rng.integers(-1, 3, 2), np.indices(shape), 1) % rng.integers(2, 6)
    walkable = (stripes > 0) ^ (rng.random(shape) < 0.15)
    walkable.flat[0], size = True, rng.choice([1e-4, 0.1, 1, 1e3])
    origin = rng.choice([0, 1e3, -1e8], 2) * size
    grid = Grid(walkable, cell_size=size, origin=origin, **rule)
    centers = rng.choice(np.argwhere(walkable)[:, ::-1], 12) + 0.5
    columns, rows = centers.astype(int).T
    wanted = np.ravel([cheapest(walkable, start, **rule)[rows, columns] for start in centers])
    for algorithm in ("auto", "jps", "astar"):
        paths = grid.find_paths(*all_pairs(centers * size + origin), algorithm=algorithm)
        assert [path.cost / size for path in paths] == pytest.approx(wanted, rel=1e-6)
        record_property("queries", len(paths))
