"""Navmeshes that other tools made, under default settings; and scenery that is mistaken for one."""

import numpy as np
import pytest

from navkit import InputError, NavMesh
from tests.scenery import box, indexed, pane, sheet
from tests.surfaces import mesh_of, slab


def written(folder, *parts):
    vertices, faces = indexed(np.vstack(parts), "y")
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
    (folder / "level.obj").write_text("\n".join(["o all", *lines]))
    return folder / "level.obj"


@pytest.mark.parametrize(("gap", "step"), [(0, 0.01), (0.001, 0), (0.01, -0.05), (-0.5, 0.01)])
def test_cracks_steps_and_overlaps_at_a_seam_are_closed(gap, step):
    mesh = mesh_of(slab(0, 0, 10, 10) + slab(10 + gap, 0, 20, 10, step))
    assert mesh.find_path((1, 5, 0), (19, 5, step), radius=4.9).cost == pytest.approx(
        10.2, abs=0.01
    )
    assert len(mesh.heights_at((9.8, 5))) == 1


def test_a_vertex_above_the_middle_of_a_neighbours_edge():
    vertices = [(0, 0, 0), (10, 0, 0), (10, 1, 10), (0, 1, 10), (10, 0.9, 5), (20, 0.5, 5)]
    mesh = NavMesh.from_triangles(vertices, [(0, 1, 2), (0, 2, 3), (1, 5, 4), (4, 5, 2)], up="y")
    assert mesh.find_path((5, 0.5, 5), (15, 0.7, 5)).cost == pytest.approx(10)


def test_an_upright_sliver_joins_its_neighbours():
    a, b, peak = (10, 0, 0), (10, 10, 0), (10, 5, 1.5)
    faces = [*slab(0, 0, 10, 10), (a, b, peak), (a, (20, 5, 0), peak), (peak, (20, 5, 0), b)]
    assert mesh_of(faces).reachable((5, 5, 0), (15, 5, 0.75), radius=1)


def test_steep_faces_are_kept_unless_the_caller_says():
    faces = slab(0, 0, 9, 9) + slab(9, 0, 9.2, 9, 0, 1) + slab(9.2, 0, 20, 9, 1)
    assert mesh_of(faces).reachable((1, 1, 0), (19, 1, 1))
    assert not mesh_of(faces, max_slope=60).reachable((1, 1, 0), (19, 1, 1))


def test_a_low_stage_keeps_its_ledges_unless_max_step_allows():
    faces = slab(0, 0, 20, 10) + slab(0, 10, 4, 14) + slab(4, 10, 6, 14, 0, 0.5)
    faces += slab(6, 10, 20, 14, 0.5)
    ends = (18, 8, 0), (18, 12, 0.5)
    assert mesh_of(faces).find_path(*ends).cost > 25
    assert mesh_of(faces, max_step=0.4).find_path(*ends).cost > 24
    mesh = mesh_of(faces, max_step=0.5)
    assert mesh.find_path(*ends, radius=1).cost == pytest.approx(4)
    assert mesh.heights_at((18, 9.8)) == pytest.approx([0])
    assert not mesh_of(slab(0, 0, 9, 9) + slab(9, 0, 20, 9, 0.01), max_step=0).reachable(
        (1, 1, 0), (19, 1, 0)
    )


@pytest.mark.parametrize(
    "name",
    [
        "dungeon.tiled.poly",
        "nav_test.tiled.detail",
        "undulating.solo.detail",
        "undulating.solo.poly",
        "undulating.tiled.detail",
    ],
)
def test_recasts_bakes_have_all_of_detours_routes(data, name):
    folder = data / "levels3d/recast-baked"
    mesh = NavMesh.load(folder / f"{name}.obj")
    for start, end in mesh.walls[..., ::2]:
        aside = (end - start)[::-1] * (0.02, -0.02) / np.hypot(*(end - start))
        left, right = (mesh.heights_at((start + end) / 2 + side * aside) for side in (1, -1))
        is_open = len(left) == len(right) > 0 and np.abs(np.subtract(left, right)).max() < 0.9
        assert not is_open or np.hypot(*(end - start)) < 0.01
    for file in folder.glob(f"{name.rpartition('.')[0]}.queries.txt"):
        routes = np.loadtxt(file)
        routes = routes[routes[:, 6] > 0]
        costs = [path.cost for path in mesh.find_paths(routes[:, :3], routes[:, 3:6])]
        assert (costs / routes[:, 7]).max() < 1.1


@pytest.mark.parametrize(
    "thing",
    [
        box(5, 5, 0, 1, 1, 1),
        box(0, 0, -0.1, 900, 900, 0.1),
        np.delete(box(5, 5, 0, 1, 1, 1), [8, 9], axis=0),
        pane((5, 5), (9, 5), 0, 3),
    ],
    ids=["crate", "slab", "no bottom", "pane"],
)
def test_scenery_is_refused_unless_the_caller_says_how_to_read_it(tmp_path, thing):
    file = written(tmp_path, sheet(0, 0, 0, 900, 900), thing)
    with pytest.raises(InputError, match=r"is scenery.*NavMesh\.bake"):
        NavMesh.load(file)
    for options in ({"walkable": "all"}, {"max_slope": 60}, {"headroom": 2}, {"max_step": 0.3}):
        assert NavMesh.load(file, **options).contains((20, 0, -20))


def test_scenery_that_is_read_with_a_headroom_has_its_walls_and_kerbs():
    scenery = np.vstack([sheet(0, 0, 0, 20, 20), box(9, 5, 0, 2, 10, 3), box(14, 5, 0, 4, 9, 0.12)])
    path = mesh_of(scenery, headroom=1.8).find_path((5, 8, 0), (15, 8, 0.12))
    assert (path.cost, path.points[-1][2]) == pytest.approx((12, 0.12))


def test_public_scenery_is_told_from_public_navmeshes(data):
    for file in (data / "levels3d").rglob("*.*"):
        if (file.parent.name == "recast" and file.suffix == ".obj") or file.name == "level.obj":
            with pytest.raises(InputError, match="bake"):
                NavMesh.load(file)
        elif file.suffix in (".obj", ".glb", ".gltf"):
            assert NavMesh.load(file).area > 0
