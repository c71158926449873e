"""Baking, judged by shapely and by capsules against the scenery's own triangles."""

import pickle
import threading

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import navkit
from navkit import InputError, NavMesh
from navkit.formats.scenery import read_scenery
from tests.scenery import (
    HEIGHT,
    STEP,
    Capsules,
    bake,
    box,
    building,
    indexed,
    pane,
    sheet,
    spiral_stairs,
    stairs,
    turned,
)

FLOOR = sheet(0, 0, 0, 20, 20)


def rewound(triangles, winding):
    """The same triangles: as they are, all reversed, or half reversed and shuffled."""
    generator = np.random.default_rng(1)
    if winding != "mixed":
        return triangles if winding == "outward" else triangles[:, ::-1]
    is_reversed = generator.random((len(triangles), 1, 1)) < 0.5
    return generator.permutation(np.where(is_reversed, triangles[:, ::-1], triangles))


WINDINGS = pytest.mark.parametrize("winding", ["outward", "inward", "mixed"])


@WINDINGS
@pytest.mark.parametrize(
    "solid",
    [
        box(9, 5, 0, 2, 10, 3),
        box(9, 5, -0.5, 2, 10, 4),
        box(9, 5, 0.8, 2, 10, 0.2),
        np.delete(box(9, 5, 0, 2, 10, 3), [8, 9], axis=0),
        np.vstack([box(9, 5, 0, 2, 7, 3), box(9, 8, 0, 2, 7, 4)]),
    ],
    ids=["wall", "sunk", "low slab", "no bottom", "overlapping"],
)
def test_paths_go_exactly_round_what_is_in_the_way(solid, winding):
    mesh = bake(rewound(np.vstack([FLOOR, solid]), winding))
    path = mesh.find_path((5, 9, 0), (15, 9, 0))
    assert path.array == pytest.approx(np.array([(5, 9, 0), (9, 5, 0), (11, 5, 0), (15, 9, 0)]))
    for y in (6, 10, 14):
        assert mesh.heights_at((10, y))[0] >= 1


@pytest.mark.parametrize(("room", "is_open"), [(HEIGHT, True), (HEIGHT - 0.01, False)])
def test_a_ceiling_must_be_as_high_as_the_agent(room, is_open):
    mesh = bake(FLOOR, sheet(8, -1, room, 4, 22))
    assert mesh.reachable((1, 10, 0), (19, 10, 0)) == is_open


def test_ground_ends_where_a_ramp_overhead_gets_too_low():
    mesh = bake(FLOOR, sheet(2, 5, 0, 12, 10, rise=6))
    assert mesh.heights_at((2 + 2 * HEIGHT - 0.02, 10)) == pytest.approx([HEIGHT - 0.01])
    assert mesh.heights_at((2 + 2 * HEIGHT + 0.02, 10)) == pytest.approx([0, HEIGHT + 0.01])
    assert mesh.find_path((1, 10, 0), (13, 10, 5.5), radius=0.4).cost == pytest.approx(12)


@pytest.mark.parametrize(("rise", "is_open"), [(0.12, True), (STEP, True), (STEP + 0.01, False)])
def test_a_kerb_is_climbed_up_to_max_step(rise, is_open):
    mesh = bake(FLOOR, box(8, 5, 0, 8, 8, rise))
    assert mesh.reachable((2, 9, 0), (12, 9, rise), radius=0.3) == is_open
    for x, height in ((7.8, 0), (2, 0), (8.01, rise), (12, rise)):
        assert mesh.heights_at((x, 9)) == pytest.approx([height])


@WINDINGS
@pytest.mark.parametrize("resolution", [None, 0.05, 0.6])
def test_stairs_are_climbed_from_their_foot(winding, resolution):
    scenery = np.vstack([FLOOR, stairs(5, 8, 0, 15), box(9.2, 8, 0, 4, 2, 2.7)])
    mesh = bake(rewound(scenery, winding), resolution=resolution)
    path = mesh.find_path((11, 3, 0), (11, 9, 2.7), radius=0.3)
    assert path.points[-1] == pytest.approx((11, 9, 2.7))
    assert path.array[:, 0].min() < 5.3
    assert Capsules(scenery).deepest_cut(path.array, 0.3) < 0.01
    assert mesh.heights_at((11, 9)) == pytest.approx([2.7])


@pytest.mark.parametrize("inner", [0.3, 0])
def test_spiral_stairs_wind_over_themselves(inner):
    scenery = np.vstack([FLOOR, spiral_stairs(10, 10, turns=3, inner=inner)])
    mesh = bake(scenery)
    path = mesh.find_path((1, 1, 0), (11.5, 9.7, 8.64), radius=0.3)
    assert path.points[-1] == pytest.approx((11.5, 9.7, 8.64))
    assert path.cost > 15
    assert len(mesh.heights_at((8.5, 10.3))) == 3


def test_a_stack_of_narrow_ledges_is_no_staircase():
    mesh = bake(FLOOR, *(box(8 + 0.03 * n, -1, 0.25 * n, 6, 22, 0.25) for n in range(8)))
    assert not mesh.reachable((2, 10, 0), (11, 10, 2))


@pytest.mark.parametrize("resolution", [None, 1])
@pytest.mark.parametrize("thickness", [0, 0.2])
@given(width=st.floats(0.3, 1.5), at=st.floats(3, 15), slope=st.floats(0, 1))
def test_a_doorway_is_as_wide_as_it_was_built(thickness, resolution, width, at, slope):
    spans = [(0, at), (at + width, 20)]
    walls = [
        box(10, a, 0, thickness, b - a, 3) if thickness else pane((10, a), (10, b), 0, 3)
        for a, b in spans
    ]
    mesh = bake(turned(np.vstack([FLOOR, *walls]), slope), resolution=resolution)
    ends = turned([(5, 10, 0), (15, 10, 0)], slope)
    assert mesh.reachable(*ends, radius=width / 2 - 0.005)
    assert not mesh.reachable(*ends, radius=width / 2 + 0.005)


@given(seed=st.integers(0, 10**6), is_rounded=st.booleans())
def test_no_point_slips_through_a_ring_of_thin_walls(seed, is_rounded):
    generator = np.random.default_rng(seed)
    angles = (np.arange(40) + generator.random(40)) * np.pi / 20
    posts = 10 + np.column_stack([np.cos(angles), np.sin(angles)]) * generator.uniform(
        5, 6, (40, 1)
    )
    posts = np.round(posts * 4) / 4 if is_rounded else posts
    misses = generator.normal(0, 1e-4, (40, 2))
    walls = [pane(posts[n - 1] + misses[n], posts[n], 0, 3) for n in range(40)]
    assert not bake(FLOOR, *walls).reachable((10, 10, 0), (0.5, 0.5, 0))


@given(seed=st.integers(0, 10**6))
def test_the_floor_is_what_shapely_leaves_between_crates(seed):
    generator = np.random.default_rng(seed)
    crates = []
    for _ in range(25):
        corner, size = generator.uniform(0, 18, 2), generator.uniform(0.05, 3, 2)
        crate = box(*corner, generator.uniform(-1, 1.5), *size, generator.uniform(1.5, 4))
        crates.append(turned(crate, generator.random(), corner))
    mesh = bake(FLOOR, *crates, resolution=0.02)
    taken = shapely.union_all([shapely.MultiPoint(c.reshape(-1, 3)).convex_hull for c in crates])
    ground = mesh.surface[mesh.surface[..., 2].max(axis=1) < 0.01]
    found = shapely.union_all(shapely.polygons(ground[..., :2]), grid_size=1e-6)
    expected = shapely.box(0, 0, 20, 20) - taken
    assert found.symmetric_difference(expected).area < 0.02


@pytest.mark.parametrize("gap", [0, 1e-4, 0.003, 0.05, -0.1])
@pytest.mark.parametrize("slope", [0, 0.23])
def test_cracks_between_paving_stones_are_closed(gap, slope):
    generator = np.random.default_rng(2)
    stones = [
        box(x + y % 2 * 0.4 * (y > 3), y, generator.uniform(-0.03, 0), 1 - gap, 1 - gap, 0.1)
        for x, y in np.ndindex(8, 8)
    ]
    mesh = bake(turned(np.vstack(stones), slope))
    assert mesh.wall_distance(turned((4.1, 4.1, 0.1), slope)) > 3.5


def test_a_gap_wider_than_the_resolution_stays_open():
    mesh = bake(sheet(0, 0, 0, 4, 4), sheet(4.3, 0, 0, 4, 4))
    assert not mesh.reachable((1, 1, 0), (7, 1, 0))


@pytest.mark.parametrize(("max_slope", "is_open"), [(45, True), (44, False)])
def test_max_slope(max_slope, is_open):
    parts = sheet(0, 0, 0, 4, 4), sheet(4, 0, 0, 3, 4, rise=3), sheet(7, 0, 3, 4, 4)
    assert bake(*parts, max_slope=max_slope).reachable((1, 1, 0), (9, 1, 3)) == is_open


def test_the_toe_of_a_steep_bank_is_not_ground():
    mesh = bake(FLOOR, sheet(10, 0, 0, 2, 20, rise=3))
    assert mesh.wall_distance((8, 10, 0)) == pytest.approx(2, abs=0.01)


@WINDINGS
def test_a_closed_room_round_its_furniture_is_no_solid(winding):
    mesh = bake(rewound(np.vstack([box(0, 0, 0, 10, 10, 4), box(4, 4, 0, 2, 2, 3)]), winding))
    assert mesh.find_path((1, 5, 0), (9, 5, 0)).cost > 8
    assert mesh.heights_at((5, 5)) == pytest.approx([4])


def test_a_room_wound_inside_out_is_no_solid():
    room = box(2, 2, 0.1, 10, 10, 4)[:, ::-1]
    mesh = bake(FLOOR, room, box(4, 4, 0.1, 1, 1, 1), box(15, 15, 0, 2, 2, 3))
    assert mesh.reachable((3, 3, 0.1), (11, 11, 0.1))
    assert bake(room).reachable((3, 3, 0.1), (11, 11, 0.1))


@given(seed=st.integers(0, 10**6))
def test_touching_boxes_keep_their_tops_however_each_is_wound(seed):
    generator = np.random.default_rng(seed)
    boxes = [box(2 * x, 2 * y, 0, 2, 2, 1 + x % 2) for x, y in np.ndindex(3, 3)]
    soup = np.vstack([part[:, :: generator.choice([1, -1])] for part in boxes])
    mesh = bake(FLOOR, generator.permutation(soup) if seed % 2 else soup)
    for x, y in np.ndindex(3, 3):
        assert mesh.heights_at((2 * x + 1, 2 * y + 1))[-1] == pytest.approx(1 + x % 2)


@pytest.mark.parametrize("is_interleaved", [False, True])
def test_faces_that_are_given_once_for_each_side(is_interleaved):
    front = np.vstack([sheet(0, 0, 0, 20, 20, rise=1), box(9, 5, 0, 2, 10, 1.5)])
    mesh = bake(np.stack([front, front[:, ::-1]], axis=int(is_interleaved)).reshape(-1, 3, 3))
    assert mesh.heights_at((10, 10)) == pytest.approx([1.5])
    assert mesh.find_path((5, 9, 0.25), (15, 9, 0.75)).cost == pytest.approx(2 + 8 * 2**0.5)


def test_a_vertex_that_no_face_uses_does_not_count():
    vertices, faces = indexed(FLOOR)
    scenery = np.vstack([vertices, (1e9, 0, 0)]), faces
    assert NavMesh.bake(scenery, agent_height=HEIGHT, max_step=STEP, up="z").area == pytest.approx(
        400
    )


@pytest.mark.parametrize("seed", range(4))
def test_no_path_through_a_building_cuts_it(seed):
    scenery = building(seed, columns=3, rows=2)
    mesh, capsules = bake(scenery), Capsules(scenery)
    points = mesh.random_points(40, radius=0.35, seed=seed)
    paths = [path for path in mesh.find_paths(points[:20], points[20:], radius=0.35) if path]
    assert len(paths) > 14
    assert max(np.ptp(path.array[:, 2]) for path in paths) > 6
    assert max(capsules.deepest_cut(path.array, 0.35) for path in paths) < 0.01


def test_the_capsule_judge_sees_a_cut():
    capsules = Capsules(np.vstack([FLOOR, box(9, 5, 1, 2, 10, 0.2)]))
    assert capsules.deepest_cut([(5, 10, 0), (15, 10, 0)], 0.3) == pytest.approx(0.3)
    assert capsules.deepest_cut([(5, 4.8, 0), (15, 4.8, 0)], 0.3) == pytest.approx(0.1)


@pytest.mark.parametrize("name", ["dungeon.tiled", "nav_test.tiled", "undulating.solo"])
def test_detours_routes_are_found(data, name):
    file = data / "levels3d/recast" / f"{name.split('.')[0]}.obj"
    mesh = NavMesh.bake(file, agent_height=2, max_step=0.9, resolution=0.3)
    routes = np.loadtxt(data / "levels3d/recast-baked" / f"{name}.queries.txt")
    routes = routes[routes[:, 6] > 0]
    paths = [path for path in mesh.find_paths(routes[:, :3], routes[:, 3:6], radius=0.6) if path]
    assert len(paths) >= 0.995 * len(routes)
    capsules = Capsules(read_scenery(file, "y").corners())
    for path in paths[:15]:
        assert capsules.deepest_cut(path.array[:, (0, 2, 1)], 0.6, 2, 0.9) < 0.02


@given(seed=st.integers(0, 10**6), grain=st.sampled_from([0, 0.25, 1]))
def test_any_soup_bakes_to_a_sound_mesh(seed, grain):
    generator = np.random.default_rng(seed)
    soup = generator.uniform(0, (12, 12, 4), (60, 1, 3)) + generator.normal(
        0, (2, 2, 0.6), (60, 3, 3)
    )
    soup = np.round(soup / grain) * grain if grain else soup
    mesh = pickle.loads(pickle.dumps(bake(FLOOR, soup)))
    feet = mesh.random_points(100, radius=0.15, seed=1)
    assert Capsules(soup).clearances(feet, STEP + 0.1, HEIGHT - STEP - 0.1, 0.01).min() > 0


@pytest.mark.parametrize(("scale", "offset"), [(100, 0), (0.01, 0), (1, 1e6)])
def test_units_and_place_do_not_matter(scale, offset):
    scenery = building(1, columns=2, rows=2, storeys=2)
    mesh = bake(scenery * scale + offset, agent_height=HEIGHT * scale, max_step=STEP * scale)
    assert mesh.area == pytest.approx(bake(scenery).area * scale**2, rel=1e-3)


def test_every_kind_of_scenery_gives_the_same_ground(tmp_path):
    trimesh = pytest.importorskip("trimesh")
    parts = [indexed(part, "y") for part in (FLOOR, box(9, 5, 0, 2, 10, 3))]
    meshes = [trimesh.Trimesh(*part) for part in parts]
    files = [tmp_path / "level.obj", tmp_path / "level.glb"]
    for file in files:
        trimesh.Scene(meshes).export(file)
    nested = [[parts[0]], [meshes[1], trimesh.Trimesh()]]
    lists = [(vertices.tolist(), faces.tolist()) for vertices, faces in parts]
    for scenery in (parts, tuple(lists), meshes, trimesh.Scene(meshes), nested, *files):
        mesh = NavMesh.bake(scenery, agent_height=HEIGHT, max_step=STEP)
        assert mesh.area == pytest.approx(400)
        assert mesh.heights_at((10, -10)) == pytest.approx([3])


def test_a_panda3d_node_is_baked_where_the_scene_shows_it():
    core = pytest.importorskip("panda3d.core")
    root = core.NodePath("root")
    root.set_pos(100, 0, 5)
    cards = [root.attach_new_node(core.CardMaker("card").generate()) for _ in range(3)]
    for card, x in zip(cards, (0, 10, 20), strict=True):
        card.set_pos_hpr_scale((x, 0, 0), (0, -90, 0), (10, 1, 4))
    cards[2].stash()
    options = {"agent_height": HEIGHT, "max_step": STEP, "up": "z"}
    assert NavMesh.bake(root, **options).bounds == pytest.approx((100, 0, 120, 4), abs=1e-4)
    assert NavMesh.bake(cards[1], **options).heights_at((115, 2)) == pytest.approx([5])


def test_progress_rises_to_one_also_in_a_job():
    scenery, shares = indexed(building(1)), []
    options = {"agent_height": HEIGHT, "max_step": STEP, "up": "z"}
    started, seen = threading.Event(), []

    def note(share):
        started.wait()
        shares.append(share)
        seen.append(job.progress)

    job = navkit.request_map(NavMesh.bake, scenery, progress=note, **options)
    started.set()
    assert job.result().area > 1000
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert len(set(shares)) > 4
    assert seen[1:] == shares[1:]


@pytest.mark.parametrize(
    ("scenery", "options", "message"),
    [
        ([], {}, "empty"),
        ((np.empty((0, 3)), []), {}, "empty"),
        (indexed(FLOOR + np.array([0, 0, np.nan])), {}, "finite"),
        (indexed(FLOOR * 1e5), {}, "raise resolution"),
        (indexed(FLOOR), {"resolution": 1e-6}, "raise resolution"),
        (indexed(FLOOR + 1e10), {}, "too far from the origin"),
        (indexed(FLOOR), {"up": "y"}, "check up="),
        (indexed(FLOOR * 0), {}, "no ground|slopes"),
        (indexed(FLOOR / 1000), {}, "lower resolution"),
        (indexed(FLOOR), {"agent_height": 0}, "agent_height"),
        (indexed(FLOOR), {"max_step": 2}, "max_step"),
        (indexed(FLOOR), {"max_slope": 90}, "max_slope"),
        (indexed(FLOOR), {"resolution": 0}, "resolution"),
        (indexed(FLOOR), {"up": "x"}, "up"),
        (indexed(FLOOR), {"progress": 3}, "progress"),
        ((FLOOR.reshape(-1, 3), [(0, 1, 9)]), {}, "vertex 9"),
        (7, {}, "scenery must be"),
        ("level.png", {}, r"\.obj"),
    ],
)
def test_bad_input_is_refused_with_the_mend(scenery, options, message):
    with pytest.raises(InputError, match=message):
        NavMesh.bake(scenery, **{"agent_height": HEIGHT, "max_step": STEP, "up": "z"} | options)
