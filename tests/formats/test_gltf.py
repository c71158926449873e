import numpy as np
import pytest
import trimesh

from navkit import FormatError, Grid, InputError, NavMesh
from navkit.formats.reading import read_level
from tests.formats.gltf_files import SQUARE, Gltf, every_feature, instancing, sparse

QUARTER_TURN = [0, 0.5**0.5, 0, 0.5**0.5]  # about y: it takes z to x, and x to -z


@pytest.fixture(params=["a.gltf", "a.glb"])
def measure(request, tmp_path):
    """The area and the bounds of a file, in each of the two containers."""

    def measured(file, **options):
        mesh = NavMesh.load(file.write(tmp_path / request.param), **options)
        return pytest.approx((mesh.area, *mesh.bounds), abs=1e-6)

    return measured


def one_square(**content):
    file = Gltf(**content)
    file.add("nodes", mesh=file.square())
    return file


def corners_of(path):
    return read_level(path).ground.corners[..., (0, 2, 1)]


def assert_same_triangles(found, expected):
    assert found.shape == expected.shape
    along = np.array([1, np.e, np.pi])
    one, other = (np.sort(triangles.sum(axis=1) @ along) for triangles in (found, expected))
    assert np.allclose(one, other, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("dtype", "low", "high", "normalized", "expected"),
    [
        ("i1", -128, 127, True, (4, -1, -1, 1, 1)),  # the least integer is clamped to -1
        ("u1", 0, 255, True, (1, 0, 0, 1, 1)),
        ("i2", -32767, 32767, True, (4, -1, -1, 1, 1)),
        ("u2", 0, 65535, True, (1, 0, 0, 1, 1)),
        ("i2", -3, 7, False, (100, -3, -3, 7, 7)),
    ],
)
def test_quantised_positions(measure, dtype, low, high, normalized, expected):
    file = Gltf(extensionsRequired=["KHR_mesh_quantization"])
    positions = file.accessor(np.where(SQUARE, high, low), dtype, normalized=normalized)
    file.add("nodes", mesh=file.square(positions))
    assert measure(file) == expected


def test_interleaved_positions(measure):
    file = Gltf()
    view = file.view([(9, 9, *point) for point in SQUARE], "f4", byteStride=20)
    file.add("nodes", mesh=file.square(file.accessor(SQUARE, bufferView=view, byteOffset=8)))
    assert measure(file) == (1, 0, 0, 1, 1)


def test_sparse_positions(measure):
    file = Gltf()
    changes = sparse(file, [2, 3], [(3, 0, 1), (3, 0, 0)])
    file.add("nodes", mesh=file.square(file.accessor(SQUARE, sparse=changes)))
    assert measure(file) == (3, 0, 0, 3, 1)
    del file.content["accessors"][0]["bufferView"]  # the other rows are then zeros
    assert measure(file) == (1.5, 0, 0, 3, 1)


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize(
    ("mode", "order"),
    [(4, [0, 1, 2, 0, 2, 3, 0, 3, 4]), (5, [1, 0, 2, 4, 3]), (6, [0, 1, 2, 3, 4])],
)
def test_lists_strips_and_fans(measure, mode, order, is_indexed):
    house, file = np.array([(0, 0, 0), (0, 0, 2), (1, 0, 3), (2, 0, 2), (2, 0, 0)]), Gltf()
    part = {"attributes": {"POSITION": file.accessor(house if is_indexed else house[order])}}
    part |= {"indices": file.accessor(order, "u4")} if is_indexed else {}
    lines = {"attributes": {"POSITION": file.accessor(house + 9)}, "mode": 3}
    parts = [part | {"mode": mode}, lines, {"attributes": {}}]
    file.add("nodes", mesh=file.add("meshes", primitives=parts))
    assert measure(file) == (5, 0, 0, 2, 3)


def test_instances_are_placed_before_their_node_is(measure):
    file = Gltf(extensionsRequired=["EXT_mesh_gpu_instancing"])
    copies = instancing(
        TRANSLATION=file.accessor([(5, 0, 0), (10, 0, 0)]),
        ROTATION=file.accessor([(0, 0, 0, 1), QUARTER_TURN]),
        SCALE=file.accessor([(1, 1, 1), (3, 1, 1)]),
    )
    file.add("nodes", mesh=file.square(), extensions=copies, scale=[2, 2, 2])
    assert measure(file) == (16, 10, -6, 22, 2)


def test_cameras_names_and_mirrors_lose_no_node(measure):
    file = Gltf(cameras=[{"type": "perspective"}])
    file.add("nodes", name="world", children=[1, 2], scale=[2, 2, 2], translation=[100, 0, 0])
    file.add("nodes", name="a", mesh=file.square(), camera=0)
    file.add("nodes", name="a", mesh=0, scale=[-1, 1, 1])
    assert measure(file) == (8, 98, 0, 102, 2)


def test_shape_keys_have_their_default_weights(measure):
    file = Gltf()
    targets = [{"POSITION": file.accessor(np.multiply(SQUARE, (4, 0, 0)))}]
    file.add("nodes", mesh=file.square(primitive={"targets": targets}, weights=[0.5]))
    file.add("nodes", mesh=0, weights=[0], translation=[0, 0, 5])
    assert measure(file) == (4, 0, 0, 3, 6)


def test_a_skinned_mesh_follows_its_joints_and_not_its_node(measure):
    file = Gltf()
    joints = [file.add("nodes", translation=[x, 0, 0]) for x in (10, 18)]
    unbind = trimesh.transformations.translation_matrix((-4, 0, 0)).T.ravel()
    skin = file.add("skins", joints=joints, inverseBindMatrices=file.accessor([unbind] * 2))
    attributes = {
        "JOINTS_0": file.accessor([(0, 1, 0, 0)] * 4, "u1"),
        "WEIGHTS_0": file.accessor([(1, 0, 0, 0)] * 2 + [(0.5, 0.5, 0, 0)] * 2),
    }
    file.add("nodes", mesh=file.square(attributes=attributes), skin=skin, translation=[0, 0, 50])
    assert measure(file) == (5, 6, 0, 11, 1)


def named_scene():
    file = Gltf(scene=1, scenes=[{"nodes": [4, 5]}, {"nodes": [0, 3]}])
    floor, rock = file.square(name="Floor"), file.square(name="Rock")
    file.add("nodes", name="navmesh", children=[1], translation=[10, 0, 0])
    file.add("nodes", name="East", mesh=floor, children=[2])
    file.add("nodes", mesh=rock, translation=[2, 0, 0])
    file.add("nodes", name="West", mesh=floor)
    file.add("nodes", name="Cellar", mesh=floor, translation=[-5, 0, 0])
    file.add("nodes", name="Camera", camera=0)
    return file


@pytest.mark.parametrize(
    ("walkable", "expected"),
    [
        (None, (3, 0, 0, 13, 1)),
        ("navmesh", (2, 10, 0, 13, 1)),
        ("Floor", (2, 0, 0, 11, 1)),
        (["Rock", "West"], (2, 0, 0, 13, 1)),
        ("Cellar", (1, -5, 0, -4, 1)),
    ],
    ids=str,
)
def test_nodes_and_meshes_go_by_name(measure, walkable, expected):
    assert measure(named_scene(), walkable=walkable) == expected


def test_wrong_name_lists_the_nodes_and_meshes(measure):
    with pytest.raises(InputError, match=r"nodes: 'navmesh', 'East'.*meshes: 'Floor', 'Rock'"):
        measure(named_scene(), walkable="NavMesh")
    with pytest.raises(FormatError, match="walkable names has no faces"):
        measure(named_scene(), walkable="Camera")


def test_z_up_turns_the_scene(tmp_path):
    file = Gltf()
    file.add("nodes", mesh=file.square(), translation=[1, 7, 3], scale=[2, 1, 4])
    mesh = NavMesh.load(file.write(tmp_path / "a.glb"), up="z")
    assert (mesh.up, mesh.bounds, mesh.heights_at((2, -5))) == ("z", (1, -7, 3, -3), [7])
    assert Grid.load(tmp_path / "a.glb", up="z", cell_size=1).bounds == (1, -7, 3, -3)


@pytest.mark.parametrize("name", ["three-pathfinding/level.nav.glb", "yuka/complex/navmesh.glb"])
def test_public_navmeshes_are_the_same_with_z_up(data, name):
    y_up, z_up = (NavMesh.load(data / "levels3d" / name, up=up) for up in "yz")
    assert z_up.area == pytest.approx(y_up.area, rel=1e-6)
    assert all(z_up.contains((x, -z, y)) for x, y, z in y_up.random_points(50, seed=1))


def test_required_extensions_must_be_understood_or_move_nothing(measure):
    harmless = ["KHR_materials_unlit", "KHR_texture_basisu", "KHR_lights_punctual"]
    file = one_square(extensionsRequired=harmless, extensionsUsed=["ACME_terrain"])
    assert measure(file) == (1, 0, 0, 1, 1)
    with pytest.raises(FormatError, match="requires the extension ACME_terrain"):
        measure(one_square(extensionsRequired=["ACME_terrain"]))


@pytest.mark.parametrize(
    ("kind", "index", "change", "cause"),
    [
        ("nodes", 0, {"mesh": -1}, r"meshes\[-1\]"),
        ("nodes", 0, {"children": [0]}, "own ancestor"),
        ("nodes", 0, {"children": [0, 0]}, "two parents"),
        ("nodes", 0, {"scale": [1e300, 1, 1]}, "finite"),
        ("accessors", 0, {"count": 3}, "index 3, in a list of 3"),
        ("accessors", 0, {"count": 5}, "do not fit"),
        ("accessors", 0, {"byteOffset": -4}, "byteOffset is -4"),
        ("accessors", 0, {"type": "VEC2"}, "VEC3 is needed"),
        ("accessors", 1, {"count": 5}, "whole triangles"),
        ("bufferViews", 0, {"byteStride": 4}, "do not fit"),
        ("bufferViews", 0, {"byteLength": 999}, "cut off"),
    ],
    ids=str,
)
def test_bad_file_names_its_cause(measure, kind, index, change, cause):
    file = one_square()
    file.content[kind][index] |= change
    with pytest.raises(FormatError, match=cause):
        measure(file)


def test_other_versions_and_remote_buffers_are_refused(tmp_path):
    with pytest.raises(FormatError, match=r"glTF 1\.0"):
        NavMesh.load(one_square(asset={"version": "1.0"}).write(tmp_path / "a.gltf"))
    with pytest.raises(FormatError, match="from files only"):
        NavMesh.load(one_square(buffers=[{"uri": "asset://a.bin"}]).write(tmp_path / "a.gltf"))


def test_a_short_file_cannot_place_a_large_mesh_many_times(measure):
    file = Gltf()
    zeros = file.add("accessors", count=30_000, type="VEC3", componentType=5126)
    mesh = file.add("meshes", primitives=[{"attributes": {"POSITION": zeros}}])
    file.add("nodes", mesh=mesh, extensions=instancing(TRANSLATION=zeros))
    with pytest.raises(FormatError, match="limit"):
        measure(file)


def test_all_features_together_are_the_same_in_both_containers(tmp_path):
    one, other = (corners_of(every_feature().write(tmp_path / n)) for n in ("a.gltf", "a.glb"))
    assert len(one) == 8
    assert np.array_equal(one, other)


@pytest.mark.parametrize("seed", range(5))
def test_trees_of_nodes_are_placed_as_trimesh_places_them(tmp_path, seed):
    rng, file = np.random.default_rng(seed), Gltf(scenes=[{"nodes": [0]}])
    mesh = file.square(file.accessor(rng.normal(size=(4, 3))))
    for index in range(12):
        turn, matrix = rng.normal(size=4), np.c_[rng.normal(size=(4, 3)), (0, 0, 0, 1)]
        parts = {"rotation": (turn / np.linalg.norm(turn)).tolist()}
        parts |= {part: rng.uniform(-2, 2, 3).tolist() for part in ("translation", "scale")}
        file.add("nodes", mesh=mesh, **parts if index % 3 else {"matrix": matrix.ravel().tolist()})
        if index:
            file.content["nodes"][rng.integers(index)].setdefault("children", []).append(index)
    path = file.write(tmp_path / "a.glb")
    assert_same_triangles(corners_of(path), trimesh.load_scene(path).to_mesh().triangles)


def test_public_files_have_the_triangles_that_trimesh_reads(data):
    paths = [p for p in (data / "levels3d").rglob("*") if p.suffix in (".glb", ".gltf")]
    assert paths
    for path in paths:
        expected = trimesh.load_scene(path, skip_materials=True).to_mesh().triangles
        assert_same_triangles(corners_of(path), expected)
