"""`prepare` changes how soon a path comes, and not its length."""

import numpy as np
import pytest
import shapely

import navkit
from navkit.map.saving import archive
from tests.scenes import random_scene


@pytest.mark.parametrize("seed", range(40))
def test_same_lengths(seed):
    scene = random_scene(seed, placed=seed % 2 == 1)
    mesh, radius = scene.mesh, 0.3 * scene.scale * (seed % 3 == 0)
    points = mesh.random_points(120, seed=seed)
    if not scene.lines:  # a corner of a thin wall is on either side of it
        points[::3] = np.random.default_rng(seed).choice(mesh.vertices, 40)
    starts, goals = points.reshape(2, -1, 2)
    before = mesh.find_paths(starts, goals, radius=radius).lengths
    mesh.prepare()
    after = mesh.find_paths(starts, goals, radius=radius)
    assert mesh.is_prepared
    # Paths that tie for a point may differ for a body.
    assert after.lengths == pytest.approx(
        before, rel=0.05 if radius else 1e-9, abs=1e-8 * scene.scale
    )
    if radius == 0:
        assert sum(path.expanded > 0 for path in after) <= 3


@pytest.mark.parametrize("seed", range(10))
def test_the_corridor_holds_the_path(seed):
    mesh = random_scene(seed).mesh
    mesh.prepare()
    faces = shapely.polygons(mesh.vertices[mesh.faces])
    for path in filter(None, mesh.find_paths(*mesh.random_points(20, seed=1).reshape(2, -1, 2))):
        corridor = shapely.union_all(faces[path.corridor]).buffer(1e-6)
        assert corridor.covers(shapely.LineString(path.points))


def test_published_optima(data):
    mesh = navkit.NavMesh.load(data / "meshes/scene_mp_2p_01.mesh")
    rows = np.loadtxt(data / "meshes/scene_mp_2p_01.mesh.scen", skiprows=1, usecols=range(4, 9))
    shares = []
    mesh.prepare(shares.append)
    assert mesh.is_prepared
    assert shares == sorted(shares)
    assert 0 <= shares[0] < 0.5
    assert shares[-1] == 1
    lengths = mesh.find_paths(rows[:, :2], rows[:, 2:4]).lengths
    assert lengths == pytest.approx(rows[:, 4], abs=1e-9)


def test_as_a_job():
    mesh, twin = random_scene(1).mesh, random_scene(1).mesh
    world = navkit.World(mesh)
    job = world.request_prepare()
    world.tick(work=10, dt=0)
    assert not mesh.is_prepared
    while world.tick(work=10, dt=0).pending:
        pass
    assert job.done
    assert mesh.is_prepared
    twin.prepare()
    ends = mesh.random_points(40, seed=1).reshape(2, -1, 2)
    assert [p.points for p in mesh.find_paths(*ends)] == [p.points for p in twin.find_paths(*ends)]


def test_a_map_with_no_corner_to_turn():
    mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 4, 4))
    mesh.prepare()
    assert mesh.find_path((0, 0), (3, 4)).length == 5


def square_among_pillars(seed):
    """Its few large faces see many corners, and so are cut into pieces."""
    places = np.random.default_rng(seed).uniform(0, 100, (260, 2))
    places = places[abs(places - 50).max(axis=1) > 30]
    pillars = shapely.buffer(shapely.points(places), 1.2, quad_segs=1 + seed % 2)
    return navkit.NavMesh.from_polygons(navkit.rect(0, 0, 100, 100), pillars)


@pytest.mark.parametrize("seed", range(3))
def test_large_faces_that_are_cut_into_pieces(seed, tmp_path):
    mesh = square_among_pillars(seed)
    sides = mesh.vertices[mesh.faces[:, :2]].mean(axis=1)  # where cuts end
    starts = np.concatenate([mesh.random_points(1500, seed=1), sides, mesh.vertices])
    goals = mesh.random_points(len(starts), seed=2)
    before = mesh.find_paths(starts, goals).lengths
    mesh.prepare()
    mesh.save(tmp_path / "mesh")
    for one in mesh, navkit.NavMesh.load(tmp_path / "mesh"):
        after = one.find_paths(starts, goals)
        assert after.lengths == pytest.approx(before, rel=1e-9)
        assert not any(path.expanded for path in after)


def test_a_cut_that_leads_back_to_itself_is_refused(tmp_path):
    mesh = square_among_pillars(0)
    mesh.prepare()
    mesh.save(tmp_path / "mesh")
    document = archive.unpack((tmp_path / "mesh").read_bytes(), "map")
    branches, cuts, _ = document["tables"]["labels"][1]
    assert len(cuts) > 0
    branches[len(mesh.faces)] = ~0
    (tmp_path / "mesh").write_bytes(archive.pack(document))
    with pytest.raises(navkit.FormatError, match="a cut"):
        navkit.NavMesh.load(tmp_path / "mesh")
